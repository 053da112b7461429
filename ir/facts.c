// What can be told of scalars without running the kernel. Divisibility and dependence start from
// the best case and are weakened until they hold round every loop.
#include "ir/bearing.h"
#include "ir/evaluate.h"
#include "ir/passes.h"
#include "support/linear.h"

#include <math.h>

enum { ALL_ZERO = 32 }; // The zero bits of the i32 0, which is a multiple of everything.

// Of scalars that only a launch knows.
enum {
  TYPICAL_SIZE = 4096,   // Of a dimension.
  TYPICAL_LENGTH = 2048, // Of a range that a loop walks, unless a tensor of fixed size tells.
  TYPICAL_DIVISOR = 8,   // The number of parts into which such a range is split.
  TYPICAL_SCALAR = 256,  // Of one that bears on no loop.
  PROBED_LENGTH = 1 << 20,
};

// An axis of even extent has two middle points.
typedef enum Middle { MIDDLE_UPPER, MIDDLE_LOWER } Middle;

// What all the analyses of one kernel start from.
typedef struct Premises {
  const Kernel *kernel;
  const Bearing *bearings;
  Expectation expected;
} Premises;

typedef struct Analysis {
  Fact *facts;
  const Premises *premises;
  double length; // Of a range that only a launch knows.
  Middle middle; // The grid point that stands for all.
  bool has_changed;
} Analysis;

static void weaken(Analysis *analysis, const Value *value, int zero_bits, uint32_t axes) {
  Fact *fact = &analysis->facts[value->id];
  analysis->has_changed |= zero_bits < fact->zero_bits || axes & ~fact->axes;
  fact->zero_bits = smaller(fact->zero_bits, zero_bits);
  fact->axes |= axes;
}

// `to` may take the value of `from`, and whether it does depends on `control_axes`.
static void flow(Analysis *analysis, const Value *from, const Value *to, uint32_t control_axes) {
  Fact fact = analysis->facts[from->id];
  weaken(analysis, to, fact.zero_bits, fact.axes | control_axes);
  analysis->facts[to->id].typical = fact.typical;
}

// A count that is negative, or too long, shifts every bit out.
static int shift_count(const Value *constant) {
  double count = constant->op->number;
  return count >= 0 && count < ALL_ZERO ? (int)count : ALL_ZERO;
}

// Among the low 32 bits, of an integer that has as many.
static int zero_bits_of(const Fact *facts, const Op *op) {
  Element element = op_result(op)->type.element;
  if (element_info[element].is_float || element_info[element].bits < 32)
    return 0;
  if (op->code == OP_CONSTANT) {
    uint32_t low = (uint32_t)element_encode(element, op->number);
    return low ? bits_log2(low) : ALL_ZERO;
  }
  if (!op_is(op, ELEMENTWISE))
    return 0;
  // A select gives one of its last two operands.
  const Value *first = op->code == OP_SELECT ? op_operand(op, 1) : op_operand(op, 0);
  const Value *last = op_last_operand(op);
  int a = facts[first->id].zero_bits, b = facts[last->id].zero_bits;
  switch (op->code) {
  case OP_CAST: return a;
  case OP_MULTIPLY: return a + b;
  case OP_AND: return larger(a, b);
  case OP_SHIFT_LEFT: return a + (value_is(last, OP_CONSTANT) ? shift_count(last) : 0);
  case OP_SHIFT_RIGHT: return value_is(last, OP_CONSTANT) ? larger(a - shift_count(last), 0) : 0;
  case OP_ADD:
  case OP_SUBTRACT:
  case OP_REMAINDER: // By zero, it is zero.
  case OP_MINIMUM:
  case OP_MAXIMUM:
  case OP_NEGATE:
  case OP_SELECT: return smaller(a, b);
  default: return 0;
  }
}

static double typical_result(const Fact *facts, const Op *elementwise) {
  double operands[3] = {0};
  for (int i = 0; i < elementwise->operands.count; i++)
    operands[i] = facts[op_operand(elementwise, i)->id].typical;
  return evaluate_element(elementwise->code, op_result(elementwise)->type.element,
                          op_last_operand(elementwise)->type.element, operands);
}

// A load or a parameter gets the value that gives its loops a fair length, so that neither the
// order of the loads nor their places in a tensor matter.
static double typical_unknown(const Analysis *analysis, Bearing bearing) {
  if (bearing & BEARING_LENGTHENS)
    return bearing & BEARING_SHORTENS ? ceil(analysis->length / 2) : analysis->length;
  if (bearing & BEARING_SHORTENS)
    return 0;
  return bearing & BEARING_DIVIDES ? TYPICAL_DIVISOR : TYPICAL_SCALAR;
}

static double typical_dimension(Expectation expected, int dimension, Bearing bearing) {
  if (expected.sizes && expected.sizes[dimension])
    return expected.sizes[dimension];
  return bearing == BEARING_DIVIDES ? TYPICAL_DIVISOR : TYPICAL_SIZE;
}

static double typical_of(const Analysis *analysis, const Op *op) {
  Expectation expected = analysis->premises->expected;
  Bearing bearing = analysis->premises->bearings[op_result(op)->id];
  switch (op->code) {
  case OP_CONSTANT: return op->number;
  case OP_DIMENSION: return typical_dimension(expected, op->dimension, bearing);
  case OP_CLUSTER_RANK: return 0;
  case OP_CLUSTER_SIZE: return expected.split;
  case ELEMENTWISE_OPS: return typical_result(analysis->facts, op);
  default: return element_round(op_result(op)->type.element, typical_unknown(analysis, bearing));
  }
}

static void analyse_index(Analysis *analysis, const Value *index, uint32_t axes, double middle) {
  weaken(analysis, index, 0, axes);
  analysis->facts[index->id].typical = floor(middle);
}

static uint32_t axes_of_operands(const Analysis *analysis, const Op *op, int count) {
  uint32_t axes = 0;
  for (int i = 0; i < count; i++)
    axes |= analysis->facts[op_operand(op, i)->id].axes;
  return axes;
}

// The axes on which it depends whether, or how often, an op's regions run.
static uint32_t control_axes_of(const Analysis *analysis, const Op *op) {
  return axes_of_operands(analysis, op,
                          op->code == OP_FOR ? LOOP_FIRST_INITIAL : op->operands.count);
}

static void analyse_grid(Analysis *analysis, const Op *grid) {
  for (int axis = 0; axis < grid_rank(grid); axis++) {
    double extent = analysis->facts[grid_extent(grid, axis)->id].typical;
    double middle = (analysis->middle == MIDDLE_UPPER ? extent : extent - 1) / 2;
    analyse_index(analysis, grid_index(grid, axis), UINT32_C(1) << axis % 32, middle);
  }
}

static void analyse_loop(Analysis *analysis, const Op *loop) {
  const Fact *facts = analysis->facts;
  double middle = (facts[loop_from(loop)->id].typical + facts[loop_to(loop)->id].typical) / 2;
  analyse_index(analysis, loop_index(loop), control_axes_of(analysis, loop), middle);
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    flow(analysis, carried.initial, carried.current, 0);
    flow(analysis, carried.initial, carried.result, 0);
  }
}

static void analyse_yield(Analysis *analysis, const Op *yield) {
  const Op *owner = yield->block->owner;
  uint32_t control_axes = control_axes_of(analysis, owner);
  for (int i = 0; i < yield->operands.count; i++) {
    flow(analysis, op_operand(yield, i), owner->results.items[i], control_axes);
    if (owner->code == OP_FOR)
      flow(analysis, op_operand(yield, i), loop_carried(owner, i).current, 0);
  }
}

static void analyse_scalar(Analysis *analysis, const Op *op) {
  weaken(analysis, op_result(op), zero_bits_of(analysis->facts, op),
         axes_of_operands(analysis, op, op->operands.count));
  analysis->facts[op_result(op)->id].typical = typical_of(analysis, op);
}

static void analyse_op(Analysis *analysis, const Op *op) {
  switch (op->code) {
  case OP_GRID: analyse_grid(analysis, op); break;
  case OP_FOR: analyse_loop(analysis, op); break;
  case OP_IF: break; // Its yields give its results their facts.
  case OP_YIELD: analyse_yield(analysis, op); break;
  default:
    if (op->results.count && type_is_tile(op_result(op)->type)) // It may index, or give a scalar.
      weaken(analysis, op_result(op), 0, axes_of_operands(analysis, op, op->operands.count));
    else if (op->results.count)
      analyse_scalar(analysis, op);
  }
}

static Fact *analyse(const Premises *premises, double length, Middle middle) {
  const Kernel *kernel = premises->kernel;
  Analysis analysis = {.facts = ARENA_ARRAY(kernel->arena, Fact, kernel->value_count),
                       .premises = premises,
                       .length = length,
                       .middle = middle};
  for (int i = 0; i < kernel->value_count; i++)
    analysis.facts[i].zero_bits = ALL_ZERO;
  do {
    analysis.has_changed = false;
    WALK_OPS(op, kernel->top) {
      analyse_op(&analysis, op);
    }
  } while (analysis.has_changed);
  return analysis.facts;
}

// ---- Ranges in memory, where they walk a tensor of fixed size

static bool loads_length(const Kernel *kernel, const Bearing *bearings) {
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_LOAD && bearings[op_result(op)->id] & BEARING_LENGTHENS)
      return true;
  }
  return false;
}

// How many ranges lie end to end: one for each grid point that loads a start of its own.
static double count_ranges(const Kernel *kernel, const Bearing *bearings, const Fact *facts) {
  uint32_t axes = 0;
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_LOAD && bearings[op_result(op)->id] == BEARING_SHORTENS)
      axes |= facts[op_result(op)->id].axes;
  }
  const Op *grid = kernel_grid(kernel);
  double count = 1;
  for (int axis = 0; axis < grid_rank(grid); axis++)
    if (axes >> axis % 32 & 1 && value_is(grid_extent(grid, axis), OP_CONSTANT))
      count *= fmax(grid_extent(grid, axis)->op->number, 1);
  return count;
}

// The length at which a range would run off an axis of fixed size; infinite if there is none.
// An access's typical start is half-way, so it moves half as far as its end when the range grows.
static double longest_range(const Kernel *kernel, const Fact *facts, const Fact *probed) {
  double longest = INFINITY;
  WALK_OPS(op, kernel->top) {
    for (int axis = 0; op_is(op, ACCESS) && axis < op->slice.rank; axis++) {
      const Value *extent = kernel->parameters.items[op->slice.parameter].shape[axis];
      int start = slice_start(op, axis)->id;
      double moved = 2 * (probed[start].typical - facts[start].typical);
      if (moved <= 0 || !value_is(extent, OP_CONSTANT))
        continue;
      // Rounded, so that it is the same for all sizes of tile.
      double length_per_position = exp2(round(log2(PROBED_LENGTH / moved)));
      longest = fmin(longest, extent->op->number * length_per_position);
    }
  }
  return longest;
}

static double typical_length(const Premises *premises) {
  const Kernel *kernel = premises->kernel;
  const Bearing *bearings = premises->bearings;
  if (!loads_length(kernel, bearings))
    return TYPICAL_LENGTH;
  const Fact *facts = analyse(premises, TYPICAL_LENGTH + 1, MIDDLE_UPPER);
  const Fact *probed = analyse(premises, PROBED_LENGTH, MIDDLE_UPPER);
  double longest = longest_range(kernel, facts, probed);
  if (longest > PROBED_LENGTH)
    return TYPICAL_LENGTH;
  return ceil(longest / count_ranges(kernel, bearings, facts));
}

// ---- The whole analysis

static bool has_uneven_loop(const Kernel *kernel, const Fact *facts) {
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_FOR && facts[loop_from(op)->id].axes | facts[loop_to(op)->id].axes)
      return true;
  }
  return false;
}

// A loop whose length differs from point to point gets the mean of two guesses, as either alone is
// half a tile off: one of each middle point, and one whose range just starts or just fills a tile.
Fact *ir_analyse_expecting(const Kernel *kernel, Expectation expected) {
  Premises premises = {kernel, ir_find_bearings(kernel), expected};
  double length = typical_length(&premises);
  Fact *facts = analyse(&premises, length + 1, MIDDLE_UPPER);
  if (!has_uneven_loop(kernel, facts))
    return facts;
  const Fact *lower = analyse(&premises, length, MIDDLE_LOWER);
  for (int i = 0; i < kernel->value_count; i++)
    facts[i].typical = (facts[i].typical + lower[i].typical) / 2;
  return facts;
}
