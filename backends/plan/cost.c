// A rough model of time, by which the planner ranks its candidates. It adds up how long one grid
// point keeps each of an SM's units busy; the busiest sets the pace, and the others overlap it in
// part. The figures are round numbers that rank known plans correctly, and predict no speed.
#include "backends/plan/cost.h"
#include "backends/common/product.h"
#include "isa/targets/hardware.h"

#include <math.h>

typedef enum Unit { UNIT_MATRIX, UNIT_ISSUE, UNIT_SHARED, UNIT_GLOBAL, UNIT_COUNT } Unit;

enum {
  ISSUED_PER_CLOCK = 4,
  SHARED_BYTES_PER_CLOCK = 128,
  GLOBAL_BYTES_PER_CLOCK = 40,
  MEMORY_LATENCY = 600,
  SYNCHRONISATION_LATENCY = 40,
  FUNCTION_INSTRUCTIONS = 4,
  WARPS_TO_FILL = 8,
};

typedef struct Clocks {
  double busy[UNIT_COUNT];
  double stalled; // The whole block waits; only other blocks can fill that time.
} Clocks;

static double tile_bytes(Type type) {
  return (double)larger(type.rows * type.columns, 1) * element_info[type.element].bytes;
}

// The bytes that all threads together hold, copies included.
static double held_bytes(const Layout *layout, Element element) {
  return ldexp(layout_size(layout) * element_info[element].bytes, layout->threads.count);
}

static void add_product(Clocks *clocks, const Lowering *lowering, const Op *dot, double times) {
  const Product *product = dot->dot.product;
  const MatrixInstruction *instruction = product->instruction;
  int padding = larger(instruction->m / product->m, 1) * larger(instruction->n / product->n, 1);
  double results =
      ldexp(layout_size(&product->result),
            product->result.threads.count -
                bits_count(linear_ignored(&product->result.threads) & (padding > 1 ? 31 : 0)));
  double multiplies = results * padding * product->k;
  clocks->busy[UNIT_MATRIX] +=
      times * multiplies / matrix_rate(instruction, lowering->platform.target);
  double per_instruction = instruction->m * product->instruction_n * instruction->k;
  clocks->busy[UNIT_ISSUE] +=
      times * multiplies / fmax(per_instruction, WARP_SIZE) / ISSUED_PER_CLOCK;
  for (int i = 0; i < 2; i++) {
    const Buffer *buffer = op_operand(dot, i)->buffer;
    if (!buffer)
      continue;
    const Operand *operand = &product->operands[i];
    double bytes = multiplies / (i ? instruction->m : product->instruction_n) *
                   element_info[buffer->type.element].bytes;
    if (op_is(dot,
              WHOLE_DOT)) { // Lanes that read the same address share the read, at best in pairs.
      bytes = held_bytes(&operand->step, buffer->type.element) * product->k / operand->depth;
      clocks->busy[UNIT_ISSUE] += times * bytes / (WARP_SIZE * WIDEST_ACCESS) / ISSUED_PER_CLOCK;
      if (buffer->type.element != instruction->operand)
        clocks->busy[UNIT_ISSUE] += times * bytes / WARP_SIZE / ISSUED_PER_CLOCK;
      bytes /= linear_ignored(&operand->step.threads) % WARP_SIZE ? 2 : 1;
    }
    clocks->busy[UNIT_SHARED] += times * bytes / SHARED_BYTES_PER_CLOCK;
  }
}

static void add_access(Clocks *clocks, const Lowering *lowering, const Op *op, double times) {
  Type type = slice_type(lowering->kernel, &op->slice);
  double bytes = tile_bytes(type), rows = larger(type.rows, 1);
  double share = op_buffer(op) && op_buffer(op)->is_multicast ? 1.0 / lowering->entry.cluster : 1;
  // Short rows waste part of each sector, and of each cache line's tag lookup.
  clocks->busy[UNIT_GLOBAL] +=
      times * share * (fmax(bytes, rows * 32) + rows * 8) / GLOBAL_BYTES_PER_CLOCK;
  if (op_buffer(op))
    clocks->busy[UNIT_SHARED] += times * buffer_slot_bytes(op_buffer(op)) / SHARED_BYTES_PER_CLOCK;
  if (op_ring(op) && op_ring(op)->completion == COMPLETION_BYTE_COUNT)
    return;
  double pieces = bytes / (op->slice.width * element_info[type.element].bytes);
  clocks->busy[UNIT_ISSUE] +=
      times * 4 * fmax(pieces / WARP_SIZE, lowering_role(lowering, op)->warps) / ISSUED_PER_CLOCK;
  bool is_awaited = op->code == OP_LOAD
                        ? !op->slice.is_guarded
                        : op_ring(op) && op_ring(op)->completion == COMPLETION_STORES;
  clocks->stalled += is_awaited ? times * MEMORY_LATENCY : 0;
}

static double stall_of(const Op *op) {
  switch (op->code) {
  case OP_WAIT: // The deeper the ring, the less often its data is late.
    return op_ring(op)->completion == COMPLETION_STORES
               ? 0
               : MEMORY_LATENCY / pow(op_ring(op)->slots, 2.5);
  case OP_DOT_WAIT:
    return (op->dot_wait.pending || op->results.count == 0 ? 0.5 : 3) * SYNCHRONISATION_LATENCY;
  case OP_EXCHANGE: return 2 * SYNCHRONISATION_LATENCY << bits_count(op->scratch->rounds);
  case OP_REDUCE:
  case OP_BARRIER: return SYNCHRONISATION_LATENCY;
  default: return 0;
  }
}

static void add_op(Clocks *clocks, const Lowering *lowering, const Op *op, double times) {
  clocks->stalled += times * stall_of(op);
  if (op_product(op)) {
    add_product(clocks, lowering, op, times);
  } else if (op_is(op, ACCESS)) {
    add_access(clocks, lowering, op, times);
  } else if (op->code != OP_CONSTANT && op->code != OP_BROADCAST && !op_has_regions(op) &&
             op->code != OP_DOT_WAIT && op->code != OP_YIELD) {
    const Value *tile = op->code == OP_REDUCE || op->code == OP_SHARE ? op_operand(op, 0)
                        : op->results.count                           ? op_result(op)
                                                                      : NULL;
    double count = tile && tile->layout ? layout_size(tile->layout) : 1;
    count *= op_is(op, FUNCTION) ? FUNCTION_INSTRUCTIONS : 1;
    clocks->busy[UNIT_ISSUE] +=
        times * count * lowering_role(lowering, op)->warps / ISSUED_PER_CLOCK;
    if (tile && tile->layout &&
        (op_buffer(op) || op->code == OP_SHARE || op->code == OP_UNSHARE || op->code == OP_FETCH))
      clocks->busy[UNIT_SHARED] +=
          times * 2 * held_bytes(tile->layout, tile->type.element) / SHARED_BYTES_PER_CLOCK;
  }
}

// How often each of an op's regions runs.
static double repeats_of(const Op *op) {
  if (op->code == OP_FOR)
    return op->loop.trips;
  return op->code == OP_IF && !op->branch.is_likely ? 0.5 : 1;
}

static void add_block(Clocks *clocks, const Lowering *lowering, const Block *block, double times) {
  bool only_issues = block_role(block) && block_role(block)->is_one_thread;
  for (const Op *op = block->first; op; op = op->next) {
    if (only_issues ? op->code == OP_COPY : !op_is(op, CURSOR))
      add_op(clocks, lowering, op, times);

    FOR_EACH_REGION (region, op) {
      add_block(clocks, lowering, region, times * repeats_of(op));
    }
  }
}

void estimate_time(Lowering *lowering) {
  Clocks clocks = {.stalled = lowering->entry.is_persistent ? 0 : MEMORY_LATENCY};
  add_block(&clocks, lowering, lowering->kernel->top, 1);
  double busiest = 0, sum = 0;
  for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
    busiest = fmax(busiest, clocks.busy[unit]);
    sum += clocks.busy[unit];
  }
  // Whether the last wave of blocks is full is chance, unless the grid's size is fixed.
  double per_sm = fmax(lowering->points / card_typical(lowering->platform.target)->sm_count, 1);
  per_sm = lowering->is_grid_fixed ? ceil(per_sm) : per_sm;
  double blocks = fmin(lowering->entry.blocks_per_sm, per_sm);
  double warps = blocks * lowering_main_role(lowering)->warps;
  // Few warps hide little of one unit's work behind another's.
  double exposed = (lowering->is_overlapped ? 0.15 : 0.25) * fmax(WARPS_TO_FILL / warps, 1);
  // One warpgroup's products fill the other's waits.
  clocks.stalled /= lowering->is_overlapped ? 4 : 1;
  double point = busiest + fmin(exposed, 1) * (sum - busiest) + clocks.stalled / blocks;
  Estimate *estimate = &lowering->estimate;
  // The count of registers is rough, so a plan that comes near the limit is taken to spill.
  double spilled = fmax(estimate->registers - 0.9 * estimate->register_limit, 0);
  estimate->may_spill = spilled > 0;
  estimate->clocks = per_sm * point * (spilled ? 2 + spilled / 16 : 1);
  estimate->clocks *= estimate->registers > estimate->register_limit ? 4 : 1;
}
