// The reference evaluator: it interprets the checked IR, and so defines what a kernel means.
// Every op rounds its result to its element type; a dot or a sum is formed in double first.
#ifndef IR_EVALUATE_H
#define IR_EVALUATE_H

#include "ir/operands.h"

// What a launch gives for one parameter: a scalar's `number`, or a tensor. Strides count elements.
typedef struct Argument {
  double number;
  void *data;
  int64_t shape[MAX_RANK], stride[MAX_RANK];
} Argument;

// One element of an elementwise op. `operand` is the element type of its last operand. There are at
// least two `operands`; an op with one takes 0 or a copy of it for the second.
double evaluate_element(Opcode code, Element result, Element operand, const double *operands);

// A constant or an elementwise op of the top block, from the values of its operands by id.
double evaluate_scalar(const Op *op, const double *values);

// Runs the whole kernel on host memory. The arguments must suit it, as the launcher checks.
void evaluate_kernel(Arena *arena, const Kernel *kernel, const Argument *arguments);

#endif
