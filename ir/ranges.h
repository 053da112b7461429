// The least and the greatest element of an i32 in each iteration of a loop, and the iterations in
// which one such range lies below another. Both are formulas: scalars that are built before the
// loop. Iterations are numbered from 0.
#ifndef IR_RANGES_H
#define IR_RANGES_H

#include "ir/build.h"

// The iterations from `first` to just before `end`. A null bound is open.
typedef struct Span {
  bool is_known; // If not, it has no iterations.
  bool is_exact; // What holds within it holds in no other iteration.
  Value *first, *end;
} Span;

static const Span every_iteration = {.is_known = true, .is_exact = true};

// In iteration t, each element is one of `low` .. `high`, plus step * t, plus count * symbol. All
// of this wraps as i32 does, so `high` may be below `low`.
typedef struct Range {
  Span span; // Where it holds.
  Value *low, *high;
  int spread; // At least high - low. A scalar's is 0.
  int step;
  const Value *symbol; // A scalar of which nothing is known, but which may cancel.
  int count;
} Range;

// The formulas about one loop.
typedef struct Formulas {
  Builder at;
  Value *trips;
  // Every span rests on these: no range that was compared wraps in the first `formulas_reach`
  // iterations if `never_wraps` is true.
  Value *never_wraps;
  int largest_step;
} Formulas;

Formulas formulas_before(Kernel *kernel, Op *loop);
int formulas_reach(const Formulas *formulas);

// Scalar ops, folded where their operands are constants.
Value *formula_number(Formulas *formulas, int number);
Value *formula(Formulas *formulas, Opcode code, Value *a, Value *b);
Value *formula_select(Formulas *formulas, Value *condition, Value *if_true, Value *if_false);

// All iterations if a bool from before the loop is true, and else none.
Span span_if(Formulas *formulas, Value *condition);
Span span_both(Formulas *formulas, Span a, Span b);
Span span_either(Formulas *formulas, Span a, Span b); // Where they do not join, the longer.
Span span_clamp(Formulas *formulas, Span span);       // Closed, with 0 <= first <= end <= trips.

Range range_of_scalar(Value *fixed);
Range range_add(Formulas *formulas, Range a, Range b);
Range range_times(Formulas *formulas, Range range, double factor);
Range range_scale(Formulas *formulas, Range range, Value *fixed);
Range range_divide(Formulas *formulas, Opcode code, Range range, Value *fixed); // Or shift right.
Range range_remainder(Formulas *formulas, Range range, Value *fixed);
Range range_extreme(Formulas *formulas, Opcode code, Range a, Range b); // Minimum or maximum.
Range range_select(Formulas *formulas, Value *fixed_condition, Range a, Range b);

// For each quotient, the least number that gives it: x / fixed < q just if x is below q's.
Range range_least_dividends(Formulas *formulas, Opcode code, Range quotients, Value *fixed);

// Where each element of `a`, plus a gap of 0 or 1, is at most each of `b`.
Span span_below(Formulas *formulas, Range a, int gap, Range b);

#endif
