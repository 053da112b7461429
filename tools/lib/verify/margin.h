// How far each single element of a right run may lie from the reference evaluator's: its margin.
//
// With x = 0.5 exactly, tanh(x) * 100 is 46.2117 give or take 0.0001, so its cast to i8 is 46 on
// every device, with a margin of 0. Only a value such as 46.00005 leaves a margin of 1 there. A
// constant has no margin and lends none to its neighbours, however large it is.
#ifndef TOOLS_LIB_VERIFY_MARGIN_H
#define TOOLS_LIB_VERIFY_MARGIN_H

#include "ir/observe.h"

// Infinite where only one is NaN, or the infinities differ.
double margin_between(double a, double b);

// The margins of a value's elements are its shadow; see Observer. An infinite one allows anything.
static inline double *margins_of(ValueArrays values, const Value *value) {
  return values[value->id] + evaluate_size(value->type);
}

// Sets the margins of the result of a pure op that has just run.
void margins_follow(const Op *op, ValueArrays values);

// What a device that flushes subnormals may lose of this value.
double margin_of_flushing(Element element, double value);

// What adding `term` into memory adds to the margin of the `total` there.
double margin_of_atomic(Element element, double term, double total);

#endif
