// A `var` that starts at zero, and that a loop only scales and adds a reduction to, is a sum of the
// lanes' own shares. So each lane keeps its share, and they are added up once, after the loop.
//
// That reorders the sum, which the language allows. A factor, though, then meets each share instead
// of their sum: shares of 1 and 0 times infinity make NaN, and a large factor magnifies shares that
// should have cancelled. So a factor is taken only where it can change nothing but the rounding.
#include "backends/layout/layout.h"
#include "ir/bounds.h"

// What `update` adds to `total`, or to a multiple of it; null if it does something else.
static Value *addend_of(const Op *update, const Value *total) {
  if (update->code != OP_ADD && update->code != OP_MULTIPLY_ADD)
    return NULL;
  if (op_operand(update, 0) != total && op_operand(update, 1) != total)
    return NULL;
  bool comes_last = update->code == OP_ADD && op_operand(update, 1) == total;
  return comes_last ? op_operand(update, 0) : op_last_operand(update);
}

// What a sum adds up. A sum that spans warps is a chain of reductions and conversions.
static const Value *terms_of(const Op *sum) {
  const Value *terms = op_operand(sum, 0);
  while (value_has_trait(terms, CONVERSION) ||
         (value_is(terms, OP_REDUCE) && terms->op->reduction.combine == OP_ADD))
    terms = op_operand(terms->op, 0);
  return terms;
}

// A constant may move, if it magnifies nothing. A run-time factor also needs terms that can neither
// cancel nor overflow.
static bool can_scale_shares(const Op *update, const Value *total, const Op *sum) {
  if (update->code == OP_ADD)
    return true;
  const Value *factor = op_operand(update, op_operand(update, 0) == total);
  return value_is_fraction(factor) && (value_constant(factor) || value_is_fraction(terms_of(sum)));
}

// The reduction that the loop adds to its carried value of this index, if nothing else sees either.
static Op *find_sum(Lowering *lowering, const Op *loop, int index) {
  const Block *body = loop_body(loop);
  Carried carried = loop_carried(loop, index);
  const Value *total = carried.current, *next = carried.next;
  const Value *addend = next->op ? addend_of(next->op, total) : NULL;
  if (!addend || !value_is(addend, OP_REDUCE) || addend->op->reduction.combine != OP_ADD ||
      addend->op->block != body || !value_is_number(carried.initial, 0))
    return NULL;
  bool is_private = total->use_count == 1 && next->use_count == 1 && addend->use_count == 1;
  // A narrower sum is rounded once, so its shares must not be.
  bool is_wide = element_info[total->type.element].bytes >= 4;
  if (!is_private || !is_wide || !reduction_lanes(addend->op))
    return NULL;
  if (can_scale_shares(next->op, total, addend->op))
    return addend->op;
  decline(lowering, addend->op, SUBJECT_TOTALS, REASON_UNBOUNDED_TERMS);
  return NULL;
}

static void finish_after(Lowering *lowering, Op *loop, int index, Op *sum) {
  Builder after = builder_after(lowering->kernel, loop);
  after.location = sum->location;
  Value *shares = loop->results.items[index];
  Value *total = build(&after, OP_REDUCE, shares->type, shares, NULL, NULL);
  sum->reduction.late_lanes = reduction_lanes(sum);
  total->op->reduction = sum->reduction;
  total->layout = shares->layout;
  value_replace(shares, total);
  remark_applied(lowering, sum, SUBJECT_TOTALS);
}

void defer_totals(Lowering *lowering) {
  if (!lowering_uses(lowering, SCHEDULE_TOTALS))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    for (int i = 0; op->code == OP_FOR && i < op->results.count; i++) {
      Op *sum = find_sum(lowering, op, i);
      if (sum)
        finish_after(lowering, op, i, sum);
    }
  }
}
