// What the families' emitters have in common.
#ifndef BACKENDS_LLVM_PRODUCTS_H
#define BACKENDS_LLVM_PRODUCTS_H

#include "backends/llvm/shared.h"
#include "backends/llvm/words.h"

// What one thread gives to one instruction, in the order of the instruction's fragments.
typedef struct Fragments {
  Ref left[16], right[16], sums[8];
  Ref indices;
} Fragments;

// Spells one instruction, and replaces the sums by its results.
typedef void Multiply(Emitter *emitter, const Product *product, Fragments *fragments);

// The whole of a dot whose instruction takes its operands in registers.
void emit_register_product(Emitter *emitter, const Op *dot, Multiply *multiply);

// The word of a sparse dot's indices for the instruction at these rows and this step of k.
Ref gather_indices(Emitter *emitter, const Op *dot, Coordinate rows, int k);

static inline WordFormat fragment_format(Emitter *emitter, const MatrixOperand *operand) {
  return word_format(emitter, operand->element, 1 << operand->fragment.registers.count);
}

// Between a tile's registers and an instruction's list. Coordinates beyond a small tile's edge wrap
// round, which pads it with copies.
void gather_fragment(const Layout *layout, const Ref *values, const LinearMap *fragment,
                     Coordinate origin, Ref *list);
void scatter_fragment(const Layout *layout, Ref *values, const LinearMap *fragment,
                      Coordinate origin, const Ref *list);

SharedTile shared_factor(Emitter *emitter, const Product *product, DotOperand factor,
                         const Value *tile, FactorView view);

#endif
