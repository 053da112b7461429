// Only the reference sees these goals reached, as a survey holds no tiles.
#include "tools/lib/verify/data_goals.h"

#include "tools/lib/verify/choices.h"
#include "tools/lib/verify/positions.h"

#include <math.h>

// An `exp` or `exp2` overflows or vanishes in an f32 before the first. Exponents as far apart as
// the second also overflow if a wrong element is taken for the maximum. From the third on, they
// may be the constants of a mask.
static const double overflowing_exponent = 160, steep_exponent = 1024, masking_exponent = 8192;

// With this operand, its result is too large for an f16 or an 8-bit float.
static const double narrowly_overflowing_exponent = 20;

static bool is_float(const Value *value) {
  return element_info[value->type.element].is_float;
}

static bool depends_on_tensors(const Analysis *analysis, const Value *value) {
  const Kernel *kernel = analysis->kernel;
  for (int i = 0; i < kernel->parameters.count; i++)
    if (kernel->parameters.items[i].rank && analysis->causes[value->id].parameters & causes_bit(i))
      return true;
  return false;
}

// The same for a whole tile.
static bool is_uniform(const Value *value) {
  return !type_is_tile(value_unbroadcast(value)->type);
}

// Of `exp((x - m) * c)`, where tensors decide both x and m.
typedef struct Shift {
  const Op *subtraction; // Null if the exponent has another form.
  double factor;         // NaN unless it is a constant.
} Shift;

static Shift find_shift(const Analysis *analysis, const Value *exponent) {
  double factor = 1;
  while (value_is(exponent, OP_CAST) || value_is(exponent, OP_MULTIPLY) ||
         value_is(exponent, OP_DIVIDE)) {
    const Op *op = exponent->op;
    exponent = op_operand(op, 0);
    if (op->code == OP_CAST)
      continue;
    const Value *other = op_operand(op, 1);
    if (op->code == OP_MULTIPLY && is_uniform(exponent)) { // As in `c * (x - m)`.
      other = exponent;
      exponent = op_operand(op, 1);
    }
    double constant = analysis->constants[value_unbroadcast(other)->id];
    factor *= op->code == OP_DIVIDE ? 1 / constant : constant;
  }
  bool is_shift = value_is(exponent, OP_SUBTRACT) &&
                  depends_on_tensors(analysis, op_operand(exponent->op, 0)) &&
                  depends_on_tensors(analysis, op_operand(exponent->op, 1));
  return (Shift){is_shift ? exponent->op : NULL, factor};
}

static bool can_saturate(const Op *cast) {
  Element to = op_result(cast)->type.element;
  return is_float(op_operand(cast, 0)) && to != ELEMENT_BOOL &&
         (!element_info[to].is_float || element_info[to].bytes == 1);
}

// Floats are seldom equal but for zero, the infinities and NaN.
static Pushes pushes_for_choice(const Op *op) {
  if (op->code == OP_SELECT && condition_of(op)->op)
    op = condition_of(op)->op;
  return op_is_equality(op) && is_float(op_operand(op, 0)) ? PUSH_SPECIAL : PUSH_ANY;
}

typedef struct Lister {
  Arena *arena;
  Coverage *coverage;
  Causes causes;
} Lister;

static void add(const Lister *lister, const Op *op, Goal goal) {
  Coverage *coverage = lister->coverage;
  int count = coverage->goals.count;
  if (!count || coverage->goals.items[count - 1].op != op)
    LIST_PUSH(lister->arena, &coverage->goals, (Goal){op, EVENT_RUNS, .is_on_data = true});
  goal.op = op;
  goal.causes = lister->causes;
  goal.is_on_data = true;
  LIST_PUSH(lister->arena, &coverage->goals, goal);
}

static void add_sides(const Lister *lister, const Op *op) {
  bool is_clamp = op_is_clamp(op);
  Goal goal = {.is_required = true,
               .is_threshold = op->code != OP_SELECT && !op_is_equality(op),
               .pushes = pushes_for_choice(op)};
  goal.event = is_clamp ? EVENT_BELOW : EVENT_TRUE;
  add(lister, op, goal);
  goal.event = is_clamp ? EVENT_ABOVE : EVENT_FALSE;
  add(lister, op, goal);
}

// The operand from which an exponential surely overflows, in the narrowest type that it is cast to.
static double find_overflow(const Op *exponential) {
  for (const Op *op = exponential->next; op; op = op->next) {
    if (op->code != OP_CAST || op_operand(op, 0) != op_result(exponential))
      continue;
    const ElementInfo *to = &element_info[op_result(op)->type.element];
    if (to->is_float && to->exponent_bits <= element_info[ELEMENT_F16].exponent_bits)
      return narrowly_overflowing_exponent;
  }
  return overflowing_exponent;
}

static void add_exponential(const Lister *lister, const Analysis *analysis, const Op *op) {
  Shift shift = find_shift(analysis, op_operand(op, 0));
  // `exp(top - peak)` only moves a running total to the maximum that another `exp` has.
  if (shift.subtraction && !op_operand(shift.subtraction, 0)->op)
    return;
  Pushes upwards = PUSH_LARGE | PUSH_ALL_LARGE;
  add(lister, op, (Goal){.event = EVENT_STEEP, .pushes = upwards});
  if (!shift.subtraction)
    return;
  upwards |= PUSH_SHIFTED;
  add(lister, shift.subtraction,
      (Goal){.event = EVENT_LOWERS,
             .is_required = true,
             .is_threshold = true,
             .pushes = upwards,
             .bound = shift.factor > 0 ? find_overflow(op) / shift.factor : overflowing_exponent});
  add(lister, shift.subtraction, (Goal){.event = EVENT_RAISES, .pushes = upwards});
}

// A number that is added to data, as an epsilon is, counts only where the data is small.
static void add_epsilons(const Lister *lister, const Analysis *analysis, const Op *sum) {
  for (int i = 0; i < sum->operands.count; i++)
    if (!depends_on_tensors(analysis, op_operand(sum, i)) && is_uniform(op_operand(sum, i)))
      add(lister, sum, (Goal){.event = EVENT_OUTWEIGHS, .operand = i, .pushes = PUSH_SMALL});
}

void data_goals_add(Arena *arena, Coverage *coverage, const Analysis *analysis, const Op *op,
                    Causes around) {
  if (!op_is(op, ELEMENTWISE))
    return;
  Causes own = causes_of_op(analysis, op);
  Lister lister = {arena, coverage, causes_joined(own, around)};
  if (op_is_choice(op)) {
    if (op_decides_on_tiles(op) && !causes_are_none(own) && !is_position(decision_of(op)))
      add_sides(&lister, op);
    return;
  }
  if (!depends_on_tensors(analysis, op_result(op)))
    return;

  if (op->code == OP_EXP || op->code == OP_EXP2)
    add_exponential(&lister, analysis, op);
  if (op->code == OP_TANH)
    add(&lister, op, (Goal){.event = EVENT_STEEP, .pushes = PUSH_LARGE});
  if (op->code == OP_CAST && can_saturate(op))
    add(&lister, op,
        (Goal){.event = EVENT_SATURATES,
               .pushes = PUSH_LARGE,
               .bound = element_round(op_result(op)->type.element, INFINITY)});
  if (op->code == OP_ADD && is_float(op_result(op)))
    add_epsilons(&lister, analysis, op);
}

// Of the op's first and last operands, and its result.
static bool happens_to(const Goal *goal, double first, double last, double result) {
  const Op *op = goal->op;
  switch (goal->event) {
  case EVENT_TRUE: return (op->code == OP_SELECT ? first : result) != 0;
  case EVENT_FALSE:
    if (op->code == OP_SELECT)
      return first == 0;
    return result == 0 && (op_is_equality(op) || !isunordered(first, last));
  case EVENT_BELOW: return first < last;
  case EVENT_ABOVE: return first > last;
  case EVENT_STEEP: return fabs(first) >= steep_exponent && fabs(first) < masking_exponent;
  case EVENT_LOWERS: return first >= goal->bound && isfinite(result);
  case EVENT_RAISES: return last <= -overflowing_exponent && last > -masking_exponent;
  case EVENT_SATURATES: return isfinite(first) && fabs(first) >= goal->bound;
  case EVENT_OUTWEIGHS: {
    double addend = goal->operand ? last : first, data = goal->operand ? first : last;
    return addend == 0 || (data != 0 && fabs(data) <= fabs(addend));
  }
  default: return true;
  }
}

bool data_goal_happens(const Goal *goal, const Inside *insides, ValueArrays values) {
  const Op *op = goal->op;
  bool is_by_condition = op->code == OP_SELECT && goal->is_on_data;
  Inside inside = inside_of(insides, is_by_condition ? op_operand(op, 0) : op_result(op));
  const double *first = values[op_operand(op, 0)->id], *last = values[op_last_operand(op)->id];
  const double *results = values[op_result(op)->id];
  for (int row = inside.rows.first; row < inside.rows.end; row++)
    for (int column = inside.columns.first; column < inside.columns.end; column++) {
      int i = row * op_result(op)->type.columns + column;
      if (happens_to(goal, first[i], last[i], results[i]))
        return true;
    }
  return false;
}
