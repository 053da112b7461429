// Counts the arithmetic and the bytes of each op, and adds them up over blocks and loops.
#include "backends/common/work.h"

#include "backends/common/product.h"

#include <math.h>

static double type_elements(Type type) {
  return larger(type.rows * type.columns, 1);
}

static double type_bytes(Type type) {
  return type_elements(type) * element_info[type.element].bytes;
}

static bool is_arithmetic(const Op *op) {
  if (op->code != OP_REDUCE && !op_is(op, ELEMENTWISE))
    return false;
  Type type = op_operand(op, 0)->type;
  return type_is_tile(type) && element_info[type.element].is_float && op->code != OP_CAST &&
         !op_is(op, COMPARISON);
}

// Without its regions. What the producer copies is counted where the consumers wait for it.
static Work op_work(const Lowering *lowering, const Op *op) {
  Work work = {0};
  const Product *product = op_product(op);
  if (product) // Its `k` may be one step of the query's, and counts a packed type in bytes.
    work.product_flop =
        2.0 * product->m * product->n * product->k * element_packing(product->query.left.element);
  if (is_arithmetic(op)) {
    int flop_per_element = op->code == OP_MULTIPLY_ADD ? 2 : 1;
    work.other_flop = flop_per_element * type_elements(op_operand(op, 0)->type);
  }
  if (op_is(op, ACCESS))
    work.global_bytes = type_bytes(slice_type(lowering->kernel, &op->slice));
  if (op->code == OP_WAIT && op_ring(op)->completion == COMPLETION_BYTE_COUNT)
    for (int i = 0; i < op_ring(op)->buffers.count; i++)
      work.global_bytes += type_bytes(op_ring(op)->buffers.items[i]->type);
  return work;
}

static void add_work(Work *sum, Work part, double times) {
  sum->product_flop += times * part.product_flop;
  sum->other_flop += times * part.other_flop;
  sum->global_bytes += times * part.global_bytes;
}

// How often an op runs its regions, if it is a loop with constant bounds; else 1.
static double constant_trips(const Op *op) {
  if (op->code != OP_FOR || op_is_grid_loop(op) || !value_is(loop_from(op), OP_CONSTANT) ||
      !value_is(loop_to(op), OP_CONSTANT))
    return 1;
  return fmax(loop_to(op)->op->number - loop_from(op)->op->number, 0);
}

Work block_work(const Lowering *lowering, const Block *block) {
  Work work = {0};
  for (const Op *op = block->first; op; op = op->next) {
    add_work(&work, op_work(lowering, op), 1);
    FOR_EACH_REGION (region, op) {
      add_work(&work, block_work(lowering, region), constant_trips(op));
    }
  }
  return work;
}

typedef struct Heaviest {
  const Op *loop;
  double weight;
} Heaviest;

// A rough measure, only good for ranking loops. No op is free.
static double op_weight(const Lowering *lowering, const Op *op) {
  Work work = op_work(lowering, op);
  return work.product_flop + work.other_flop + work.global_bytes + 1;
}

// For a block that runs so many times, notes its heaviest loop, and returns the weight of the ops
// that lie in no loop.
static double weigh_loops(const Lowering *lowering, const Block *block, double times,
                          Heaviest *heaviest) {
  double weight = 0;
  for (const Op *op = block->first; op; op = op->next) {
    if (op_is(op, CURSOR))
      continue;
    weight += times * op_weight(lowering, op);
    if (op->code == OP_FOR && !op_is_grid_loop(op)) {
      double inner = weigh_loops(lowering, loop_body(op), times * op->loop.trips, heaviest);
      if (inner > heaviest->weight)
        *heaviest = (Heaviest){op, inner};
      continue;
    }
    FOR_EACH_REGION (region, op) {
      weight += weigh_loops(lowering, region, times, heaviest);
    }
  }
  return weight;
}

static const Op *find_grid_loop(const Block *block) {
  for (const Op *op = block->first; op; op = op->next)
    if (op_is_grid_loop(op))
      return op;
  return NULL;
}

const Op *main_loop(const Lowering *lowering) {
  const Block *region = lowering_main_role(lowering)->region;
  Heaviest heaviest = {0};
  double outside_loops = weigh_loops(lowering, region, 1, &heaviest);
  bool is_minor = outside_loops > 4 * heaviest.weight; // Beside the code around it.
  return heaviest.loop && !is_minor ? heaviest.loop : find_grid_loop(region);
}
