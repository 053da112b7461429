// Counts the instructions that an op becomes, and the bytes that it moves through shared memory.
// The counts follow from its layouts, so work that warps repeat or pad counts too. They are rough
// where the emitter has a choice of sequences. arithmetic.c counts the elementwise ops.
#include "backends/plan/demand.h"

#include "backends/common/product.h"
#include "backends/plan/counter.h"
#include "ir/pick.h"

#include <math.h>

// Instructions.
enum {
  ACCESS_ARITHMETIC = 2, // For the address and the bounds of one access.
  HANDSHAKE = 10,        // To wait for a slot or release it, with its cursors.
};

enum { LINE_BYTES = 128 }; // L1 looks up one line in a clock.

void demand_add(Demand *sum, const Demand *part, double times) {
  for (Unit unit = 0; unit < UNIT_COUNT; unit++)
    sum->busy[unit] += times * part->busy[unit];
  sum->multiply_adds += times * part->multiply_adds;
  sum->products += times * part->products;
}

// ---- Shared memory

// The bytes that all threads together hold, copies included.
static double held_bytes(const Counter *counter, const Layout *layout, Element element) {
  return (double)layout_size(layout) * element_info[element].bytes * counter->warps * WARP_SIZE;
}

// The lane bits whose threads hold the same elements.
static uint32_t copying_lanes(const Layout *layout) {
  return linear_ignored(&layout->threads) & (WARP_SIZE - 1);
}

// The threads move a tile of this layout between their registers and a buffer, so many times.
static void add_moves(Counter *counter, const Layout *layout, Element element, double times) {
  double bytes = times * held_bytes(counter, layout, element);
  add_issue(counter, bytes / (counter->warps * WARP_SIZE * WIDEST_ACCESS));
  // Two lanes that hold copies get one read between them, if they are in the same four.
  add_shared_bytes(counter, copying_lanes(layout) & 3 ? bytes / 2 : bytes);
}

// Bytes that do not fill a word of a thread's are moved in pieces of their own. But pairs that the
// first lanes take from rows below each other move as a turned matrix does, in whole words.
static double count_narrow_pieces(const Value *tile) {
  int run = layout_run(tile->layout, 4);
  bool is_turned_matrix = run == 2 && tile->layout->threads.images[0] & ALL_ROWS;
  bool is_narrow = element_info[tile->type.element].bytes == 1 && run < 4 && !is_turned_matrix;
  return is_narrow ? (double)layout_size(tile->layout) / run : 0;
}

static void add_tile_moves(Counter *counter, const Value *tile, double times) {
  if (tile->layout) {
    add_moves(counter, tile->layout, tile->type.element, times);
    double pieces = times * count_narrow_pieces(tile);
    add_issue(counter, pieces);
    counter->demand.busy[UNIT_SHARED] += pieces * counter->warps;
  }
  counter->demand.latency = times * counter->chip->latency.shared;
}

// Fragments are read in whole words, whichever way they run.
static void add_fetch(Counter *counter, const Value *fragments) {
  add_moves(counter, fragments->layout, fragments->type.element, 1);
  counter->demand.latency = counter->chip->latency.shared;
}

static void add_exchange(Counter *counter, const Op *exchange) {
  const Chip *chip = counter->chip;
  add_tile_moves(counter, op_result(exchange), 2);
  int rounds = 1 << bits_count(exchange->scratch->rounds);
  counter->demand.latency = rounds * 2 * (chip->latency.shared + chip->latency.barrier);
}

static void add_shuffle(Counter *counter, const Value *tile) {
  double bytes = held_bytes(counter, tile->layout, tile->type.element);
  double words = bytes / (counter->warps * WARP_SIZE * 4);
  add_logic(counter, 2 * words); // They select what to send, and where to keep what comes.
  add_issue(counter, words);
  add_shared_bytes(counter, bytes);
  counter->demand.latency = counter->chip->latency.shuffle;
}

// A shuffle or a load for each `run` of elements.
static void add_scattered_reads(Counter *counter, const Value *tile, int run, int wavefronts) {
  add_issue(counter, held_elements(tile) / run);
  counter->demand.busy[UNIT_SHARED] += held_elements(tile) / run * wavefronts * counter->warps;
  counter->demand.latency = counter->chip->latency.shared;
}

// Such positions become constants, or are worked out once for a thread.
static bool is_fixed_position(const Value *value) {
  return type_is_tile(value->type) && !element_info[value->type.element].is_float &&
         value_follows_from_iota(value);
}

// Fixed columns mostly lie side by side, but not on a word. Lanes that each hold several words of a
// row then meet in the banks.
static void add_look_up(Counter *counter, const Op *op) {
  const Value *tile = op_result(op);
  if (op->code == OP_TAKE || !is_fixed_position(take_positions(op, 1))) {
    add_scattered_reads(counter, tile, 1, 1);
    return;
  }
  int bytes = element_info[tile->type.element].bytes;
  int words = layout_run(tile->layout, WARP_SIZE) * bytes / 4;
  add_scattered_reads(counter, tile, layout_run(tile->layout, bytes == 1 ? 2 : 1),
                      larger(words, 1));
}

static void add_pick(Counter *counter, const Op *pick) {
  PickedThreads picked = picked_threads(pick);
  if ((picked.fixed | picked.flipped) & (WARP_SIZE - 1))
    add_scattered_reads(counter, op_result(pick), 1, 1);
}

// ---- Products

// Those that warps repeat count too, as do those that pad a small tile to the instruction's size.
static double count_multiplies(const Product *product) {
  const MatrixInstruction *row = product->instruction;
  int padding = larger(row->m / product->m, 1) * larger(row->n / product->n, 1);
  int threads = product->query.warps * WARP_SIZE;
  if (padding > 1) // The padding stands for the copies that lanes hold.
    threads >>= bits_count(copying_lanes(&product->result));
  return (double)layout_size(&product->result) * threads * padding * product->k;
}

static void add_factor_reads(Counter *counter, const Op *dot, DotOperand factor) {
  const Product *product = op_product(dot);
  Element stored = op_operand(dot, factor)->buffer->type.element;
  if (op_is(dot, STARTED_DOT)) { // Each instruction reads its part of the buffer by itself.
    int uses = factor == DOT_LEFT ? product->instruction_n : product->instruction->m;
    add_shared_bytes(counter, count_multiplies(product) / uses * element_info[stored].bytes);
    return;
  }
  const ProductFactor *read = &product->factors[factor];
  double steps = (double)product->k / read->depth;
  add_moves(counter, &read->step, stored, steps);
  Element wanted = product->instruction->operands[factor].element;
  if (element_info[stored].bytes < element_info[wanted].bytes)
    add_cast(counter, stored, wanted, steps * layout_size(&read->step));
}

static void add_product(Counter *counter, const Op *dot) {
  const Chip *chip = counter->chip;
  const Product *product = op_product(dot);
  const MatrixInstruction *row = product->instruction;
  double multiplies = count_multiplies(product), steps = (double)product->k / row->k;
  double clocks = multiplies / matrix_rate(row, counter->lowering->platform.target);
  double per_instruction = row->m * product->instruction_n * row->k;
  counter->demand.products += multiplies;
  if (!matrix_uses_tensor_cores(row)) {
    double count = multiplies / (per_instruction * WARP_SIZE);
    add_issue(counter, count / counter->warps);
    clocks = fmax(clocks, count * chip->operand_cycles / chip->schedulers);
    counter->demand.busy[UNIT_FLOAT] += clocks;
    counter->demand.multiply_adds += clocks;
    counter->demand.latency = chip->latency.shared + steps * chip->latency.arithmetic;
  } else if (op_is(dot, STARTED_DOT)) {
    double count = multiplies / per_instruction;
    add_logic(counter, count * WARPGROUP_WARPS / counter->warps); // With its descriptors.
    counter->demand.busy[UNIT_MATRIX] += fmax(clocks, count * chip->least_product_cycles);
  } else {
    add_issue(counter, multiplies / per_instruction / counter->warps);
    counter->demand.busy[UNIT_MATRIX] += clocks;
    counter->demand.latency = steps * chip->latency.warp_product; // Each sum is one chain.
  }
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++)
    if (value_is_shared(op_operand(dot, factor)))
      add_factor_reads(counter, dot, factor);
}

// ---- Accesses to tensors

static void add_access(Counter *counter, const Op *access) {
  Type type = slice_type(counter->lowering->kernel, &access->slice);
  double rows = larger(type.rows, 1), columns = larger(type.columns, 1);
  double row_bytes = columns * element_info[type.element].bytes;
  const Buffer *buffer = op_buffer(access);
  const Ring *ring = op_ring(access);
  if (buffer)
    add_shared_bytes(counter, rows * columns * element_info[buffer->type.element].bytes);
  if (ring && buffer && buffer->box_rows) // TMA fills it.
    return;
  if (buffer && op_is(access, WRITES_TENSOR)) { // TMA reads each round before the next is written.
    add_moves(counter, stored_value(access)->layout, type.element, 1);
    counter->demand.latency = ((1 << bits_count(buffer->rounds)) - 1) * counter->chip->latency.l2;
    return;
  }

  double elements = fmax(rows * columns / (counter->warps * WARP_SIZE), 1); // Of one thread.
  if (!buffer)
    elements = held_elements(accessed_tile(access));
  int width = larger(access_sure_width(access), 1);
  if (access_adapts(access)) // It is taken to move words.
    width = larger(width, smaller(access->slice.width, 4 / element_info[type.element].bytes));
  double pieces = fmax(elements / width, 1);
  add_issue(counter, pieces);
  add_logic(counter, ACCESS_ARITHMETIC * pieces);
  double lines = rows * ceil(row_bytes / LINE_BYTES);
  double lookups = fmax(lines, pieces * counter->warps);
  double *shared = &counter->demand.busy[UNIT_SHARED];
  bool is_direct = ring && ring->completion != COMPLETION_STORES; // It passes through once.
  *shared = is_direct ? fmax(*shared, lookups) : *shared + lookups;
  if (buffer && buffer->type.element != type.element)
    add_cast(counter, type.element, buffer->type.element, elements);
}

static void add_put(Counter *counter, const Op *put) {
  const Value *tile = op_operand(put, 0);
  Element stored = op_buffer(put)->type.element;
  add_moves(counter, tile->layout, stored, 1);
  if (stored != tile->type.element)
    add_cast(counter, tile->type.element, stored, held_elements(tile));
}

// Lanes that divide the words of a tile among them each read those whole, in wide pieces.
static void add_unshare(Counter *counter, const Value *tile) {
  const Layout *layout = tile->layout;
  int per_word = 4 / element_info[tile->type.element].bytes;
  bool is_wide = layout && per_word > 1 && layout->registers & COLUMN(per_word);
  int lanes = is_wide ? 1 << bits_count(layout_lane_bits(layout) & COLUMN(per_word - 1)) : 1;
  if (lanes > 1)
    add_moves(counter, layout, tile->type.element, lanes);
  else
    add_tile_moves(counter, tile, 1);
}

static void add_other(Counter *counter, const Op *op) {
  switch (op->code) {
  case OP_REDUCE: add_reduction(counter, op); break;
  case OP_SHUFFLE: add_shuffle(counter, op_result(op)); break;
  case OP_EXCHANGE: add_exchange(counter, op); break;
  case OP_SHARE: add_tile_moves(counter, op_operand(op, 0), 1); break;
  case OP_UNSHARE: add_unshare(counter, op_result(op)); break;
  case OP_PICK: add_pick(counter, op); break;
  case OP_TAKE:
  case OP_LOOK_UP: add_look_up(counter, op); break;
  case OP_FETCH: add_fetch(counter, op_result(op)); break;
  case OP_TO_ACCUMULATOR: add_tile_moves(counter, op_operand(op, 0), 2); break;
  case OP_FROM_ACCUMULATOR: add_tile_moves(counter, op_result(op), 2); break;
  case OP_PUT: add_put(counter, op); break;
  case OP_WAIT:
  case OP_RELEASE:
  case OP_YIELD: add_logic(counter, HANDSHAKE); break;
  case OP_BARRIER: counter->demand.latency = counter->chip->latency.barrier; break;
  case OP_CONSTANT:
  case OP_BROADCAST:
  case OP_TRANSPOSE:
  case OP_DOT_WAIT: break;
  default:
    if (op->results.count && !op_has_regions(op))
      add_logic(counter, held_elements(op_result(op)));
  }
}

Demand demand_of(const Lowering *lowering, const Chip *chip, const Role *role, const Op *op) {
  Counter counter = {.lowering = lowering, .chip = chip, .warps = role->warps};
  if (op_product(op))
    add_product(&counter, op);
  else if (op_is(op, ACCESS))
    add_access(&counter, op);
  else if (!op_is(op, ELEMENTWISE))
    add_other(&counter, op);
  else if (!is_fixed_position(op_result(op)))
    add_elementwise(&counter, op);
  return counter.demand;
}
