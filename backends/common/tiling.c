// Repeats an instruction's fragments over a whole product.
#include "backends/common/tiling.h"

// What a warp pays for each row of the left factor, or each column of the right one.
static int price_of(const Product *product, DotOperand factor) {
  return 1 + 2 * product->factors[factor].conversion_cost;
}

void product_tile(Product *product, bool keeps_rows, int least_columns) {
  const MatrixInstruction *instruction = product->instruction;
  int thread_bits = LANE_BITS + bits_log2(product->query.warps);
  LinearMap threads = instruction->accumulator.fragment.threads;
  int rows = product->m, columns = product->n; // Of one warp's part so far.
  while (threads.count < thread_bits) {
    bool can_halve_rows = rows > instruction->m;
    bool can_halve_columns = columns > least_columns;
    bool prefers_rows =
        keeps_rows || rows * price_of(product, DOT_LEFT) >= columns * price_of(product, DOT_RIGHT);
    if (can_halve_rows && (prefers_rows || !can_halve_columns)) {
      rows /= 2;
      linear_append(&threads, ROW(rows));
    } else if (can_halve_columns) {
      columns /= 2;
      linear_append(&threads, COLUMN(columns));
    } else {
      linear_append(&threads, 0); // These warps repeat the others' work.
    }
  }
  product->result = layout_of(threads, (Type){.rows = product->m, .columns = product->n});
}

void product_set_step(Product *product, DotOperand factor, int depth) {
  product->factors[factor].step = product_factor_layout(product, factor, depth);
  product->factors[factor].depth = depth;
}
