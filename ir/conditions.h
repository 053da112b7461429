// Finds the iterations of a loop in which a condition is true in every element, or false in every
// element. In a loop over i from 0, `64 * i + iota(64) < n` is all true up to i = n / 64.
#ifndef IR_CONDITIONS_H
#define IR_CONDITIONS_H

#include "ir/ranges.h"

typedef struct Conditions {
  Formulas formulas;
  const Op *loop;
  int comparisons;           // Turned into formulas so far.
  LIST(struct Term *) terms; // By value: what has been found so far.
} Conditions;

Conditions conditions_of(Kernel *kernel, Op *loop);

Span condition_span(Conditions *conditions, Value *condition, bool truth);
Range condition_range(Conditions *conditions, Value *integer);

// Whether a condition depends on the loop's index, or differs between elements.
bool condition_varies(Conditions *conditions, Value *condition);

// What `value` is a copy of, through the ops that only repeat or move elements.
Value *value_origin(Value *value);
bool op_only_moves(const Op *op);

bool value_is_quotient(const Value *value); // Of a division or a shift.

#endif
