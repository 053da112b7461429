#include "backends/common/product.h"

const Family *product_family(const Product *product) {
  static const Family *const families[MATRIX_FAMILY_COUNT] = {[MATRIX_FMA] = &fma_family,
                                                              [MATRIX_WMMA] = &wmma_family,
                                                              [MATRIX_MMA] = &mma_family,
                                                              [MATRIX_WGMMA] = &wgmma_family};
  return families[product->instruction->family];
}

void product_tile(Product *product, const Arrangement *arrangement, int least_columns) {
  const MatrixInstruction *instruction = product->instruction;
  LinearMap threads = instruction->c.threads;
  int rows = product->m, columns = product->n;
  while (threads.count < LANE_BITS + bits_log2(arrangement->warps)) {
    bool rows_split = rows > instruction->m, columns_split = columns > least_columns;
    if (rows_split && (!columns_split || arrangement->keeps_rows || rows >= columns))
      linear_append(&threads, ROW(rows /= 2));
    else
      linear_append(&threads, columns_split ? COLUMN(columns /= 2) : 0);
  }
  product->result = layout_of(threads, (Type){.rows = product->m, .columns = product->n});
}

// The warps beyond a fragment's own divide an operand as they divide that axis of the result.
static Layout operand_layout(const Product *product, const Fragment *fragment, int axis,
                             Coordinate depth) {
  LinearMap threads = fragment->threads;
  while (threads.count < product->result.threads.count)
    linear_append(&threads, product->result.threads.images[threads.count] & coordinate_axis(axis));
  return layout_of(threads, (Type){.rows = axis ? coordinate_row(depth) : product->m,
                                   .columns = axis ? product->n : coordinate_column(depth)});
}

void product_derive_operand(Product *product, int index, int depth) {
  const MatrixInstruction *instruction = product->instruction;
  product->operands[index].step = operand_layout(product, index ? &instruction->b : &instruction->a,
                                                 index, product_depth(product, index, depth));
  product->operands[index].depth = depth;
}

Layout product_layout(const Product *product, int index) {
  const MatrixInstruction *instruction = product->instruction;
  if (index == DOT_INDICES)
    return operand_layout(product, &instruction->indices, 0,
                          COLUMN(product->k / SPARSE_WORD_COLUMNS));
  return index ? product->result
               : operand_layout(product, &instruction->a, 0, product_depth(product, 0, product->k));
}
