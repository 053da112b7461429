// A `var` that starts at zero, and that a loop only scales and adds a reduction to, is a sum of the
// lanes' own parts. So each lane keeps its part, and they are added up once, after the loop.
//
// That reorders the sum, which the language allows. A factor, though, then meets each part instead
// of their sum: parts of 1 and 0 times infinity make NaN, and a large factor magnifies parts that
// should have cancelled. So a factor is taken only where it can change nothing but the rounding.
#include "backends/layout/layout.h"
#include "ir/bounds.h"
#include "ir/carried.h"

// next = current * factor + addend
typedef struct Update {
  const Value *factor; // Null if there is none.
  const Value *addend; // Null if the loop does something else to the value.
} Update;

static Update read_update(Carried carried) {
  bool is_scaled = value_is(carried.next, OP_MULTIPLY_ADD);
  if (!is_scaled && !value_is(carried.next, OP_ADD))
    return (Update){0};
  const Op *op = carried.next->op;
  const Value *left = op_operand(op, 0), *right = op_operand(op, 1);
  if (left != carried.current && right != carried.current)
    return (Update){0};
  const Value *other = left == carried.current ? right : left;
  if (is_scaled)
    return (Update){.factor = other, .addend = op_last_operand(op)};
  return (Update){.addend = other};
}

static bool is_sum(const Value *value) {
  return value_is(value, OP_REDUCE) && value->op->reduction.combine == OP_ADD;
}

// Whether `addend` is a sum across lanes in the loop's own body, which nothing else uses.
static bool is_private_lane_sum(const Op *loop, const Value *addend) {
  return is_sum(addend) && addend->op->block == loop_body(loop) && addend->use_count == 1 &&
         reduction_lanes(addend->op);
}

// What a sum adds up. A sum that spans warps is a chain of reductions and conversions.
static const Value *terms_of(const Value *sum) {
  while (is_sum(sum) || value_has_trait(sum, CONVERSION))
    sum = op_operand(sum->op, 0);
  return sum;
}

// A constant may move, if it magnifies nothing. A run-time factor also needs terms that can neither
// cancel nor overflow.
static bool can_scale_parts(Update update) {
  return value_is_fraction(update.factor) &&
         (value_constant(update.factor) || value_is_fraction(terms_of(update.addend)));
}

// Has `sum` leave out its lanes, and a second reduction add them up after the loop.
static void finish_after_loop(Kernel *kernel, Value *parts, Op *sum) {
  Builder after = builder_after_value(kernel, parts);
  after.location = sum->location;
  Value *total = build(&after, OP_REDUCE, parts->type, parts, NULL, NULL);
  sum->reduction.late_lanes = reduction_lanes(sum);
  total->op->reduction = sum->reduction;
  total->layout = parts->layout;
  value_replace(parts, total);
}

static void defer_total(Lowering *lowering, const Op *loop, Carried carried) {
  // A narrower sum is rounded once, so its parts must not be.
  bool is_wide = element_info[carried.current->type.element].bytes >= 4;
  if (!is_wide || !carried_is_private(carried) || !value_is_number(carried.initial, 0))
    return;
  Update update = read_update(carried);
  if (!update.addend || !is_private_lane_sum(loop, update.addend))
    return;
  Op *sum = update.addend->op;
  if (update.factor && !can_scale_parts(update)) {
    decline(lowering, sum, SUBJECT_TOTALS, REASON_UNBOUNDED_TERMS);
    return;
  }
  finish_after_loop(lowering->kernel, carried.result, sum);
  remark_applied(lowering, sum, SUBJECT_TOTALS);
}

void defer_totals(Lowering *lowering) {
  if (!lowering_uses(lowering, SCHEDULE_TOTALS))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code != OP_FOR)
      continue;
    for (int i = 0; i < loop_carried_count(op); i++)
      defer_total(lowering, op, loop_carried(op, i));
  }
}
