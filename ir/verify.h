// The verifier. It runs before LLVM sees a kernel, and in the tests after every pass, so that a
// pass's mistake is an error message. Each function gives null, or else the first broken rule.
#ifndef IR_VERIFY_H
#define IR_VERIFY_H

#include "ir/operands.h"

// Of a checked kernel or a lowered one.
const char *ir_verify(const Kernel *kernel);

// The rules of this op's own kind, given that it has the right number of operands.
const char *ir_verify_op(const Kernel *kernel, const Op *op);

// The words of a broken rule, with the op that breaks it and its line.
const char *ir_fault(const Kernel *kernel, const Op *op, const char *rule);

#endif
