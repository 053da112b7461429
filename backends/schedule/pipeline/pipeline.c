// The scheduler. For each block with a product, and each loop that loads, it builds the dependence
// graph, has the policies place its nodes, and expands the result. graph.h explains the terms.
#include "backends/common/product.h"
#include "backends/schedule/pipeline/placement.h"
#include "backends/schedule/schedule.h"

// Among a block's own ops.
typedef struct Contents {
  bool has_async_product, has_ring_ahead, has_load;
} Contents;

static Contents contents_of(const Block *block) {
  Contents contents = {0};
  for (const Op *op = block->first; op; op = op->next) {
    contents.has_async_product |= is_async_dot(op);
    contents.has_ring_ahead |= op->code == OP_WAIT && op_ring(op)->runs_ahead;
    contents.has_load |= op->code == OP_LOAD;
  }
  return contents;
}

// Whether it makes each loaded element feed many operations, as a product does.
static bool spreads_load(const Op *op) {
  return op->code == OP_BROADCAST && value_is(op_operand(op, 0), OP_LOAD) &&
         type_is_tile(op_operand(op, 0)->type);
}

// An outer loop's iterations are too long for the latency of a load to matter. A loop that only
// streams is left alone if its plan has given up rings for its loads, to make room for more blocks.
static bool is_worth_prefetching(const Lowering *lowering, Block *body) {
  bool has_work = false;
  WALK_OPS(op, body) {
    if (op->code == OP_FOR)
      return false;
    has_work |= op_product(op) || op_ring(op) || spreads_load(op);
  }
  return has_work || lowering->choices.sides == SIDES_ALL;
}

static bool has_late_node(const Graph *graph) {
  for (int i = 0; i < graph->nodes.count; i++)
    if (graph->nodes.items[i]->lag == LAG_LATE)
      return true;
  return false;
}

// Returns whether any product is late.
static bool place_async_products(Graph *graph) {
  if (loop_around(graph->block))
    place_late_products(graph);
  if (graph->lowering->choices.overlap != OVERLAP_NONE)
    sequence_products(graph);
  return has_late_node(graph);
}

static void schedule_block(Lowering *lowering, Block *block) {
  const Op *owner = block->owner;
  bool is_loop = owner && owner == loop_around(block);
  Contents contents = contents_of(block);
  bool may_overlap = contents.has_async_product && lowering_uses(lowering, SCHEDULE_OVERLAP);
  bool may_prefetch = is_loop && contents.has_load && lowering->choices.stages > 1 &&
                      is_worth_prefetching(lowering, block);
  const Op *last_step = is_loop ? split_into_steps(lowering, owner) : NULL;
  if (!may_overlap && !may_prefetch && !last_step && !contents.has_ring_ahead)
    return;

  Graph *graph = graph_new(lowering, block);
  if (contents.has_ring_ahead)
    place_fills_ahead(graph);
  if (last_step)
    place_last_step(graph, last_step);
  bool has_late_product = may_overlap && place_async_products(graph);
  if (may_prefetch)
    place_loads_ahead(graph);
  const Op *loop = expand(graph);
  if (has_late_product && lowering_uses(lowering, SCHEDULE_PING_PONG))
    take_turns(lowering, loop);
}

static void schedule_within(Lowering *lowering, Block *block) {
  FOR_EACH_OP(op, block) {
    FOR_EACH_REGION (region, op) {
      schedule_within(lowering, region);
    }
  }
  schedule_block(lowering, block);
}

void pipeline_loops(Lowering *lowering) {
  schedule_within(lowering, lowering->kernel->top);
}
