// A product does not care in which order k is summed, nor which row or column of the result is
// called which, as long as its operands agree. Such relabellings of an instruction's fragments let
// factors that do not have 16 bits stay as they come.
//
// Each takes an arranged product, and returns whether it changed the instruction. If so, the
// product must be arranged anew.
#ifndef BACKENDS_COMMON_RELABEL_H
#define BACKENDS_COMMON_RELABEL_H

#include "backends/common/product.h"

// Gives the left factor's lanes the columns that they hold of the earlier product's result, so that
// the one feeds the other with no move at all.
bool product_follow_source(Product *product, const DotContext *context);

// Of 64-bit elements, the banks serve 32 bytes of each of four rows together. In the swizzle that
// TMA writes, those must not be neighbouring rows, so has the lanes take every other one first.
bool product_rotate_rows(Product *product, const DotContext *context);

// ldmatrix transposes pairs of bytes, so has each instruction take every other column.
bool product_interleave_columns(Product *product, const DotContext *context);

// These two come before the product is arranged. They give each thread neighbours along the
// result's axis, so that ldmatrix can transpose a converted factor's raw tile: a `run` of columns,
// one for each of as many instructions; or the two rows that it has in one instruction.
void product_space_columns(Product *product, const DotContext *context, int run);
void product_pair_rows(Product *product, const DotContext *context);

#endif
