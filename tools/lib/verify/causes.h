// Which arguments each value of a kernel can change with.
#ifndef TOOLS_LIB_VERIFY_CAUSES_H
#define TOOLS_LIB_VERIFY_CAUSES_H

#include "ir/ir.h"

// What a value can change with: a bit for each dimension, modulo 64, and for each parameter.
typedef struct Causes {
  uint64_t dimensions, parameters;
  bool has_index; // Of the grid or a loop.
} Causes;

static inline uint64_t causes_bit(int index) {
  return UINT64_C(1) << index % 64;
}

Causes causes_joined(Causes a, Causes b);
bool causes_are_none(Causes causes);

typedef struct Analysis {
  const Kernel *kernel;
  Causes *causes;    // By value id,
  double *constants; // as are the values of scalars, NaN unless they follow from constants.
  bool has_changed;
} Analysis;

Analysis causes_analyse(Arena *arena, const Kernel *kernel);

// An op's first operands decide what it does. The others are what it stores, carries or selects.
int deciding_operand_count(const Op *op);

// Of those first operands, and of the shape of a tensor that it accesses.
Causes causes_of_op(const Analysis *analysis, const Op *op);

// Whether constants alone keep a region from running.
bool causes_rule_out(const Analysis *analysis, const Block *region);

#endif
