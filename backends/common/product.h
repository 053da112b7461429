// A product is a dot with the instruction chosen for it, and says how that instruction covers it.
#ifndef BACKENDS_COMMON_PRODUCT_H
#define BACKENDS_COMMON_PRODUCT_H

#include "backends/common/family.h"
#include "backends/common/lowering.h"

// How a product reads one of its two factors.
typedef struct ProductFactor {
  Layout step;       // The fragments that a thread holds at a time, if it holds any.
  int depth;         // How much of k those span.
  bool is_shared;    // The dot takes it from shared memory,
  bool is_swizzled;  // and wants it swizzled there,
  int widest_panel;  // if not 0, in panels of at most this many columns,
  int panel_columns; // or else, if not 0, in plain panels of just this width.

  // If it is converted in the registers of its fragments (select/converted.h): roughly, the
  // instructions for each element. Else 0.
  int conversion_cost;
} ProductFactor;

typedef struct Product {
  const MatrixInstruction *instruction; // A row of the table, perhaps with its axes relabelled.
  const Family *family;                 // Of that row.
  MatrixQuery query;                    // That found it.
  const char *spelling;
  LinearMap depth_order; // If k is relabelled: for each of its low bits, the instruction's own.
  int m, n, k;
  int instruction_n; // How many columns one instruction gives.
  Layout result;
  ProductFactor factors[DOT_FACTOR_COUNT];
} Product;

static inline bool is_async_dot(const Op *op) {
  return op_is(op, WHOLE_DOT) && op_product(op)->instruction->is_async;
}

// The type that arithmetic is done in: narrow floats are computed in f32 and rounded back.
static inline Element working_element(Element element) {
  return element_info[element].is_float && element_info[element].bytes <= 4 ? ELEMENT_F32 : element;
}

// The coordinate bits that a factor has in common with the result.
static inline Coordinate factor_result_bits(DotOperand factor) {
  return factor == DOT_LEFT ? ALL_ROWS : ALL_COLUMNS;
}

// Those that count along k.
static inline Coordinate factor_depth_bits(DotOperand factor) {
  return factor == DOT_LEFT ? ALL_COLUMNS : ALL_ROWS;
}

// Where position `k` is in a factor. A sparse left one holds only half of the columns.
static inline Coordinate product_depth(const Product *product, DotOperand factor, int k) {
  if (factor == DOT_RIGHT)
    return ROW(k);
  return COLUMN(matrix_is_sparse(product->instruction) ? k / 2 : k);
}

// How many of the result's rows (for the left factor) or columns (the right) each warp has.
int product_warp_extent(const Product *product, DotOperand factor);

// The layout of a factor's first `depth` positions along k.
Layout product_factor_layout(const Product *product, DotOperand factor, int depth);

// The layout in which a dot takes a whole operand from registers.
Layout product_layout(const Product *product, DotOperand operand);

#endif
