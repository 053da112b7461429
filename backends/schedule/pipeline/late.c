// Runs a product an iteration late if one of its factors is computed in the loop and no other
// product waits for it. The tensor cores then work on it while the threads compute that factor for
// the next iteration: attention's probabilities, or weights that must be converted.
//
// All that depends on a late node is late too, in later iterations as well.
#include "backends/common/product.h"
#include "backends/schedule/pipeline/placement.h"

enum {
  LEAST_SLOTS_TO_WAIT_LATE = 2, // With one, the writer could not reach the next iteration's fills.
  LEAST_SLOTS_TO_HOLD_TWO = 3,  // With two, no fill would run ahead.
};

// One product's attempt, which can be taken back.
typedef struct Attempt {
  Graph *graph;
  Nodes marked;
} Attempt;

// The node whose work in registers gives this factor; null if the loop does not compute it.
static const Node *computer_of(const Graph *graph, const Value *factor) {
  if (value_is(factor, OP_SHARE) && value_block(factor) == graph->block)
    factor = op_operand(factor->op, 0);
  const Node *node = graph_definer(graph, factor);
  return node && node->unit == UNIT_THREADS ? node : NULL;
}

static bool has_early_factor(const Graph *graph, const Op *dot) {
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    const Node *computer = computer_of(graph, op_operand(dot, factor));
    if (computer && computer->lag != LAG_LATE)
      return true;
  }
  return false;
}

static void mark(Attempt *attempt, Node *node) {
  if (node->lag == LAG_LATE)
    return;
  node->lag = LAG_LATE;
  LIST_PUSH(attempt->graph->lowering->arena, &attempt->marked, node);
}

// A `share` has one buffer, which the next iteration would overwrite; so it is late too.
static void mark_dependents(Attempt *attempt, Node *product) {
  mark(attempt, product);
  for (int next = 0; next < attempt->marked.count; next++) {
    const Node *node = attempt->marked.items[next];
    for (int i = 0; i < node->successors.count; i++)
      mark(attempt, node->successors.items[i].node);
    for (int i = 0; i < node->inputs.count; i++)
      if (value_is(node->inputs.items[i], OP_SHARE))
        mark(attempt, graph_definer(attempt->graph, node->inputs.items[i]));
  }
}

static bool has_only_late_successors(const Node *node) {
  for (int i = 0; i < node->successors.count; i++)
    if (node->successors.items[i].node->lag != LAG_LATE)
      return false;
  return node->successors.count > 0;
}

// What only takes a tile for late nodes is late too, so that the tile need not be held meanwhile.
static void mark_takers(Attempt *attempt) {
  const Nodes *nodes = &attempt->graph->nodes;
  for (int i = nodes->count - 1; i >= 0; i--) {
    Node *node = nodes->items[i];
    if (!node->op || node->keeps_lag || !has_only_late_successors(node))
      continue;
    bool reads_tile = node->op->code == OP_UNSHARE && !node->feeds_factor;
    if (node->op->code == OP_WAIT || node->unit == UNIT_NONE || reads_tile)
      mark(attempt, node);
  }
}

static ReasonKind reason_against_node(const Graph *graph, const Node *node) {
  if (node->keeps_lag)
    return REASON_OWN_RING;
  for (int i = 0; i < node->inputs.count; i++) {
    const Value *tile = node->inputs.items[i];
    if (!value_is(tile, OP_WAIT))
      continue;
    const Ring *ring = op_ring(tile->op);
    if (!ring_joins_roles(ring))
      return REASON_OWN_RING;
    bool is_waited_late = graph_definer(graph, tile)->lag == LAG_LATE;
    if (ring->slots < (is_waited_late ? LEAST_SLOTS_TO_WAIT_LATE : LEAST_SLOTS_TO_HOLD_TWO))
      return REASON_FEW_SLOTS;
  }
  return REASON_NONE;
}

static ReasonKind try_late(Attempt *attempt, Node *product) {
  const Graph *graph = attempt->graph;
  for (int i = 0; i < graph->nodes.count; i++)
    if (graph->nodes.items[i]->is_fence)
      return REASON_NESTED_PRODUCTS;
  mark_dependents(attempt, product);
  if (!has_early_factor(graph, product->op))
    return REASON_FEEDS_NEXT_FACTOR;
  mark_takers(attempt);
  for (int i = 0; i < attempt->marked.count; i++) {
    ReasonKind reason = reason_against_node(graph, attempt->marked.items[i]);
    if (reason != REASON_NONE)
      return reason;
  }
  bool is_allowed = graph->lowering->choices.overlap == OVERLAP_ACROSS_ITERATIONS;
  return is_allowed ? REASON_NONE : REASON_NO_REGISTERS;
}

static void place_product(Graph *graph, Node *product) {
  Lowering *lowering = graph->lowering;
  Attempt attempt = {.graph = graph};
  ReasonKind reason = try_late(&attempt, product);
  if (reason == REASON_NONE) {
    remark_applied(lowering, product->op, SUBJECT_OVERLAP);
    return;
  }
  for (int i = 0; i < attempt.marked.count; i++)
    attempt.marked.items[i]->lag = 0;
  decline(lowering, product->op, SUBJECT_OVERLAP, reason);
}

void place_late_products(Graph *graph) {
  for (int i = 0; i < graph->nodes.count; i++) {
    Node *node = graph->nodes.items[i];
    if (node->unit != UNIT_MATRIX || node->feeds_factor)
      continue;
    if (!graph->loop)
      decline(graph->lowering, node->op, SUBJECT_OVERLAP, REASON_NESTED_PRODUCTS);
    else if (has_early_factor(graph, node->op))
      place_product(graph, node);
  }
}
