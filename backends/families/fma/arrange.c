// FMA has no fragments, so the layout is ours to choose: each thread gets as square a block of
// the result as possible, placed so that its operands arrive by 128-bit loads.
#include "backends/families/fma/fma.h"

enum { LONGEST_RUN = 4, COLUMN_LANE_BITS = 3, KEPT_ROW_BITS = 4 };

// How many of the thread's bits select columns; the others select rows.
static int column_bits(const Product *product, const Arrangement *arrangement, int thread_bits) {
  int rows = bits_log2(product->m), columns = bits_log2(product->n / product->instruction->n);
  int wanted = arrangement->keeps_rows ? KEPT_ROW_BITS : (thread_bits + columns - rows) / 2;
  return smaller(smaller(larger(larger(wanted, thread_bits - rows), 0), columns), thread_bits);
}

void fma_arrange(Product *product, const Arrangement *arrangement) {
  int thread_bits = LANE_BITS + bits_log2(arrangement->warps);
  int left[2], extents[2] = {product->m, product->n};
  left[1] = column_bits(product, arrangement, thread_bits);
  left[0] = smaller(thread_bits - left[1], bits_log2(product->m));

  // An operand whose rows in memory run along k is read along k. Otherwise it is read along the
  // result's axis, so there a thread must own neighbours.
  bool is_along_k[2] = {!arrangement->transposes[0], arrangement->transposes[1]};
  int run = smaller(LONGEST_RUN, WIDEST_ACCESS / element_info[product->instruction->operand].bytes);
  int next[2] = {1, product->instruction->n}, depth = product->instruction->k;
  for (int axis = 0; axis < 2; axis++)
    next[axis] = is_along_k[axis] ? next[axis] : smaller(run, extents[axis] >> left[axis]);

  LinearMap threads = {0};

  while (threads.count < thread_bits) {
    // A swizzle spreads only 8 columns over the banks, so a fourth column bit takes the last lane.
    bool wants_column = threads.count < COLUMN_LANE_BITS ||
                        (arrangement->keeps_rows && threads.count == LANE_BITS - 1);
    int axis = left[1] && (wants_column || !left[0]);
    linear_append(&threads, !left[axis] ? 0 : axis ? COLUMN(next[axis]) : ROW(next[axis]));
    left[axis] -= left[axis] > 0;
    next[axis] *= 2;
  }
  product->result = layout_of(threads, (Type){.rows = product->m, .columns = product->n});
  for (int i = 0; i < 2; i++) {
    product_derive_operand(product, i, is_along_k[i] ? smaller(run * depth, product->k) : depth);
    product->operands[i].is_shared = true;
    product->operands[i].is_swizzled = is_along_k[i];
  }
}
