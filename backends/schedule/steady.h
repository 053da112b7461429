// A steady state: a copy of a loop that is made cheaper by assumptions, and so is right only for
// the iterations in which they all hold. peel.c makes it, and these simplify it.
#ifndef BACKENDS_SCHEDULE_STEADY_H
#define BACKENDS_SCHEDULE_STEADY_H

#include "backends/common/lowering.h"
#include "ir/conditions.h"

typedef struct Steady {
  Lowering *lowering;
  Op *loop;
  Conditions conditions;
  Span span;       // Where the assumptions hold.
  int assumptions; // How many. Each has made the loop simpler.
} Steady;

static inline void steady_assume(Steady *steady, Span span) {
  steady->span = span_both(&steady->conditions.formulas, steady->span, span);
  steady->assumptions++;
}

// A tile of the shape and the layout of `like`. Operands that the op does not have are null.
static inline Value *build_like(Builder *at, const Value *like, Opcode code, Value *a, Value *b) {
  Value *value = build(at, code, like->type, a, b, NULL);
  value->layout = like->layout;
  return value;
}

static inline Value *fill_like(Builder *at, const Value *like, double number) {
  return build_like(at, like, OP_BROADCAST, build_constant(at, like->type.element, number), NULL);
}

static inline bool is_filled_with(Value *value, double number) {
  return value_is_number(value_origin(value), number);
}

void drop_masks(Steady *steady);
void drop_bounds_checks(Steady *steady);
void fold_scales(Steady *steady);
void form_ramps(Steady *steady);

// Puts the ops of one of an `if`'s regions in its place.
void inline_region(Kernel *kernel, Op *branch, Block *region);

#endif
