// A dot, and how its instruction covers it. Each family of instructions has a folder that says
// what it does differently: arrange.c before layouts are assigned, emit.c after.
#ifndef BACKENDS_COMMON_PRODUCT_H
#define BACKENDS_COMMON_PRODUCT_H

#include "backends/common/lowering.h"

typedef struct Operand {
  Layout step;      // The fragments that a thread holds at a time, if it holds any.
  int depth;        // How much of k those span.
  bool is_shared;   // The dot takes it from shared memory,
  bool is_swizzled; // and wants it swizzled there,
  int panel;        // or else, if not 0, in plain panels of this many columns.
} Operand;

typedef struct Product {
  const MatrixInstruction *instruction; // A row of the table, perhaps with its axes relabelled.
  MatrixQuery query;                    // That found it.
  const char *spelling;
  LinearMap depth_order; // If k is relabelled: for each of its low bits, the instruction's own.
  int m, n, k;
  int instruction_n;
  Layout result;
  Operand operands[2];
} Product;

typedef struct Arrangement {
  int warps;
  bool keeps_rows; // Later ops want each row within one warp.
  bool transposes[2];
} Arrangement;

struct Emitter;

typedef struct Family {
  void (*arrange)(Product *product, const Arrangement *arrangement);
  void (*emit)(struct Emitter *emitter, const Op *dot);
  bool is_async;
} Family;

extern const Family fma_family, wmma_family, mma_family, wgmma_family;

// What to ask the table about a dot whose operands are still in registers.
MatrixQuery product_query(const Lowering *lowering, const Op *dot);

const Family *product_family(const Product *product);

static inline bool is_async_dot(const Op *op) {
  return op_is(op, WHOLE_DOT) && product_family(op_product(op))->is_async;
}

// The type that arithmetic is done in: narrow floats are computed in f32 and rounded back.
static inline Element working_element(Element element) {
  return element_info[element].is_float && element_info[element].bytes <= 4 ? ELEMENT_F32 : element;
}

// Sets the result's layout by repeating the instruction's fragment, first in registers and then
// over warps, which share the columns only down to `least_columns` each.
void product_tile(Product *product, const Arrangement *arrangement, int least_columns);

// Sets an operand's step from the instruction's fragment and the result's layout.
void product_derive_operand(Product *product, int index, int depth);

// Relabels the bits of k and of the columns, where that spares an operand from being reordered.
// Returns whether it did, in which case the product must be arranged anew.
bool product_relabel(Arena *arena, Product *product, const Op *dot);

// The layout in which a dot takes a whole operand from registers.
Layout product_layout(const Product *product, int index);

// Where position `k` is in operand `index`. A sparse first operand holds only half.
static inline Coordinate product_depth(const Product *product, int index, int k) {
  return index ? ROW(k) : COLUMN(k >> product->instruction->is_sparse);
}

#endif
