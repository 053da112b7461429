// A rough model of time, by which the planner ranks its candidates. It adds up how long one grid
// point keeps each of an SM's units busy; the busiest sets the pace, and the others overlap it in
// part. The figures are round numbers that rank known plans correctly, and predict no speed.
#include "backends/plan/cost.h"

#include "backends/common/product.h"
#include "isa/targets/hardware.h"

#include <math.h>

typedef enum Unit { UNIT_MATRIX, UNIT_ISSUE, UNIT_SHARED, UNIT_GLOBAL, UNIT_COUNT } Unit;

// The model's weights, which are the same on every chip. A chip's own rate of multiplication, and
// its number of SMs, come from isa/targets/hardware.def.
enum {
  ISSUED_PER_CLOCK = 4,
  SHARED_BYTES_PER_CLOCK = 128,
  GLOBAL_BYTES_PER_CLOCK = 40,
  ROW_LOOKUP_BYTES = 8, // The lookup of a row's cache line takes as long as this many bytes.
  MEMORY_LATENCY = 600,
  SYNCHRONISATION_LATENCY = 40,
  FUNCTION_INSTRUCTIONS = 4,
  ACCESS_INSTRUCTIONS = 4, // With its address and its bounds.
  WARPS_TO_FILL = 8,
};

// Of one grid point.
typedef struct Clocks {
  double busy[UNIT_COUNT];
  double stalled; // The whole block waits; only other blocks can fill that time.
} Clocks;

static void add_issue(Clocks *clocks, double count) {
  clocks->busy[UNIT_ISSUE] += count / ISSUED_PER_CLOCK;
}

static void add_shared_traffic(Clocks *clocks, double bytes) {
  clocks->busy[UNIT_SHARED] += bytes / SHARED_BYTES_PER_CLOCK;
}

static void add_global_traffic(Clocks *clocks, double bytes) {
  clocks->busy[UNIT_GLOBAL] += bytes / GLOBAL_BYTES_PER_CLOCK;
}

// The bytes that all threads together hold, copies included.
static double held_bytes(const Layout *layout, Element element) {
  return ldexp(layout_size(layout) * element_info[element].bytes, layout->threads.count);
}

// The lane bits whose threads hold the same elements.
static uint32_t copying_lanes(const Layout *layout) {
  return linear_ignored(&layout->threads) & (WARP_SIZE - 1);
}

// ---- Products. In all that follows, `times` is how often an op runs for one grid point.

// Those that warps repeat count too, as do those that pad a small tile to the instruction's size.
static double count_multiplies(const Product *product) {
  const MatrixInstruction *row = product->instruction;
  int padding = larger(row->m / product->m, 1) * larger(row->n / product->n, 1);
  int thread_bits = product->result.threads.count;
  if (padding > 1) // The padding stands for the copies that lanes hold.
    thread_bits -= bits_count(copying_lanes(&product->result));
  double results = ldexp(layout_size(&product->result), thread_bits);
  return results * padding * product->k;
}

// The threads load a factor's fragments from its buffer, and perhaps widen them.
static void add_fragment_loads(Clocks *clocks, const Op *dot, DotOperand factor, double times) {
  const Product *product = op_product(dot);
  const ProductFactor *read = &product->factors[factor];
  Element stored = op_operand(dot, factor)->buffer->type.element;
  double bytes = held_bytes(&read->step, stored) * product->k / read->depth;
  add_issue(clocks, times * bytes / (WARP_SIZE * WIDEST_ACCESS));
  if (stored != product->instruction->operands[factor].element)
    add_issue(clocks, times * bytes / WARP_SIZE);
  if (copying_lanes(&read->step)) // They get one read between them, at best in pairs.
    bytes /= 2;
  add_shared_traffic(clocks, times * bytes);
}

// Each instruction reads its part of a factor from the buffer by itself.
static void add_direct_reads(Clocks *clocks, const Op *dot, DotOperand factor, double times) {
  const Product *product = op_product(dot);
  Element stored = op_operand(dot, factor)->buffer->type.element;
  int uses_of_element = factor == DOT_LEFT ? product->instruction_n : product->instruction->m;
  double bytes = count_multiplies(product) / uses_of_element * element_info[stored].bytes;
  add_shared_traffic(clocks, times * bytes);
}

static void add_product(Clocks *clocks, const Lowering *lowering, const Op *dot, double times) {
  const Product *product = op_product(dot);
  const MatrixInstruction *row = product->instruction;
  double multiplies = times * count_multiplies(product);
  clocks->busy[UNIT_MATRIX] += multiplies / matrix_rate(row, lowering->platform.target);
  // Where each thread multiplies on its own, one instruction of a warp does as many as it has
  // lanes.
  int per_instruction = larger(row->m * product->instruction_n * row->k, WARP_SIZE);
  add_issue(clocks, multiplies / per_instruction);
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    if (!value_is_shared(op_operand(dot, factor)))
      continue;
    if (op_is(dot, STARTED_DOT))
      add_direct_reads(clocks, dot, factor, times);
    else
      add_fragment_loads(clocks, dot, factor, times);
  }
}

// ---- Accesses to tensors

static bool completes_by(const Op *op, Completion completion) {
  return op_ring(op) && op_ring(op)->completion == completion;
}

// Whether the threads wait for the data on the spot. A guarded load is one that runs ahead.
static bool is_awaited(const Op *access) {
  if (access->code == OP_LOAD)
    return !access->slice.is_guarded;
  return completes_by(access, COMPLETION_STORES);
}

static void add_access(Clocks *clocks, const Lowering *lowering, const Op *access, double times) {
  Type type = slice_type(lowering->kernel, &access->slice);
  int element_bytes = element_info[type.element].bytes;
  double rows = larger(type.rows, 1);
  double bytes = (double)larger(type.rows * type.columns, 1) * element_bytes;
  const Buffer *buffer = op_buffer(access);

  double own_portion = buffer && buffer->is_multicast ? 1.0 / lowering->entry.cluster : 1;
  double traffic = fmax(bytes, rows * SECTOR_BYTES) + rows * ROW_LOOKUP_BYTES;
  add_global_traffic(clocks, times * own_portion * traffic);
  if (buffer)
    add_shared_traffic(clocks, times * buffer_slot_bytes(buffer));
  if (completes_by(access, COMPLETION_BYTE_COUNT)) // TMA does the rest.
    return;

  double pieces = bytes / (access->slice.width * element_bytes);
  double warp_accesses = fmax(pieces / WARP_SIZE, lowering_role(lowering, access)->warps);
  add_issue(clocks, times * ACCESS_INSTRUCTIONS * warp_accesses);
  if (is_awaited(access))
    clocks->stalled += times * MEMORY_LATENCY;
}

// ---- Other ops

static bool needs_no_instructions(const Op *op) {
  return op->code == OP_CONSTANT || op->code == OP_BROADCAST || op->code == OP_DOT_WAIT ||
         op->code == OP_YIELD || op_has_regions(op) || op_is(op, CURSOR);
}

// The tile in registers that an op works through, one register at a time; null if there is none.
static const Value *worked_tile(const Op *op) {
  const Value *value = NULL;
  if (op->code == OP_REDUCE || op->code == OP_SHARE)
    value = op_operand(op, 0);
  else if (op->results.count)
    value = op_result(op);
  return value && value->layout ? value : NULL;
}

static bool touches_shared(const Op *op) {
  return op_buffer(op) || op->code == OP_SHARE || op->code == OP_UNSHARE || op->code == OP_FETCH;
}

static void add_plain_op(Clocks *clocks, const Lowering *lowering, const Op *op, double times) {
  const Value *tile = worked_tile(op);
  double count = tile ? layout_size(tile->layout) : 1;
  if (op_is(op, FUNCTION))
    count *= FUNCTION_INSTRUCTIONS;
  add_issue(clocks, times * count * lowering_role(lowering, op)->warps);
  if (tile && touches_shared(op)) // It is written there, and read back.
    add_shared_traffic(clocks, times * 2 * held_bytes(tile->layout, tile->type.element));
}

// The deeper the ring, the less often its data is late. Plain loads have stalled already.
static double ring_wait_stall(const Ring *ring) {
  return ring->completion == COMPLETION_STORES ? 0 : MEMORY_LATENCY / pow(ring->slots, 2.5);
}

static double dot_wait_stall(const Op *wait) {
  bool drains_tensor_cores = wait->dot_wait.pending == 0 && wait->results.count > 0;
  return (drains_tensor_cores ? 3 : 0.5) * SYNCHRONISATION_LATENCY;
}

static double stall_of(const Op *op) {
  switch (op->code) {
  case OP_WAIT: return ring_wait_stall(op_ring(op));
  case OP_DOT_WAIT: return dot_wait_stall(op);
  case OP_EXCHANGE: return 2 * SYNCHRONISATION_LATENCY << bits_count(op->scratch->rounds);
  case OP_REDUCE:
  case OP_BARRIER: return SYNCHRONISATION_LATENCY;
  default: return 0;
  }
}

// ---- The kernel

static void add_op(Clocks *clocks, const Lowering *lowering, const Op *op, double times) {
  clocks->stalled += times * stall_of(op);
  if (op_product(op))
    add_product(clocks, lowering, op, times);
  else if (op_is(op, ACCESS))
    add_access(clocks, lowering, op, times);
  else if (!needs_no_instructions(op))
    add_plain_op(clocks, lowering, op, times);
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
    if (!only_issues || op->code == OP_COPY)
      add_op(clocks, lowering, op, times);
    FOR_EACH_REGION (region, op) {
      add_block(clocks, lowering, region, times * repeats_of(op));
    }
  }
}

// Whether the last wave of blocks is full is chance, unless the grid's size is fixed.
static double points_per_sm(const Lowering *lowering) {
  double points = fmax(lowering->points / card_typical(lowering->platform.target)->sm_count, 1);
  return lowering->is_grid_fixed ? ceil(points) : points;
}

// What one grid point adds to the time of an SM that runs `blocks` blocks at once.
static double point_clocks(const Lowering *lowering, double blocks) {
  Clocks clocks = {.stalled = lowering->entry.is_persistent ? 0 : MEMORY_LATENCY};
  add_block(&clocks, lowering, lowering->kernel->top, 1);
  double busiest = 0, sum = 0;
  for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
    busiest = fmax(busiest, clocks.busy[unit]);
    sum += clocks.busy[unit];
  }
  // Few warps hide little of one unit's work behind another's.
  double warps = blocks * lowering_main_role(lowering)->warps;
  double exposed = (lowering->is_overlapped ? 0.15 : 0.25) * fmax(WARPS_TO_FILL / warps, 1);
  if (lowering->is_overlapped) // One warpgroup's products fill the other's waits.
    clocks.stalled /= 4;
  return busiest + fmin(exposed, 1) * (sum - busiest) + clocks.stalled / blocks;
}

// The count of registers is rough, so a plan that comes near the limit is taken to spill.
static void add_spills(Estimate *estimate) {
  double spilled = estimate->registers - 0.9 * estimate->register_limit;
  estimate->may_spill = spilled > 0;
  if (estimate->may_spill)
    estimate->clocks *= 2 + spilled / 16;
  if (estimate->registers > estimate->register_limit)
    estimate->clocks *= 4;
}

void estimate_time(Lowering *lowering) {
  double points = points_per_sm(lowering);
  double blocks = fmin(lowering->entry.blocks_per_sm, points);
  lowering->estimate.clocks = points * point_clocks(lowering, blocks);
  add_spills(&lowering->estimate);
}
