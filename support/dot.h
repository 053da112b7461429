// The operands of `accumulator + left * right`, as the IR and the table of instructions both number
// them. The left operand is m x k and the right one k x n; these two are the factors.
#ifndef SUPPORT_DOT_H
#define SUPPORT_DOT_H

#include <stdbool.h>

typedef enum DotOperand {
  DOT_LEFT,
  DOT_RIGHT,
  DOT_ACCUMULATOR,
  DOT_INDICES,     // Of a sparse left factor's kept values.
  DOT_LEFT_SCALES, // Of a block-scaled factor: one for each run of elements along k.
  DOT_RIGHT_SCALES,
  DOT_OPERAND_COUNT
} DotOperand;

enum { DOT_FACTOR_COUNT = DOT_RIGHT + 1 };

static inline DotOperand other_factor(DotOperand factor) {
  return factor == DOT_LEFT ? DOT_RIGHT : DOT_LEFT;
}

// Which way a factor's neighbours in memory run: along k, or along the result's axis.
typedef enum Major { ANY_MAJOR, K_MAJOR, RESULT_MAJOR } Major;

// Of a factor that is a tile stored row by row, or the transpose of one.
static inline Major factor_major(DotOperand factor, bool is_transposed) {
  if (factor == DOT_LEFT)
    return is_transposed ? RESULT_MAJOR : K_MAJOR;
  return is_transposed ? K_MAJOR : RESULT_MAJOR;
}

#endif
