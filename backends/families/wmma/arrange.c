// Each warp takes whole blocks of the result, and loads both factors from shared memory.
#include "backends/common/tiling.h"
#include "backends/families/wmma/family.h"

void wmma_arrange(Product *product, const DotContext *context) {
  product_tile(product, context->keeps_rows, WMMA_SIDE);
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    product_set_step(product, factor, WMMA_SIDE);
    product->factors[factor].is_shared = true;
    product->factors[factor].panel_columns = WMMA_SIDE;
  }
}
