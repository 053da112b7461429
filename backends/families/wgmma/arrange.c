// Warpgroups divide the rows, then the columns. Each instruction is as wide as a warpgroup's part.
#include "backends/common/relabel.h"
#include "backends/common/tiling.h"
#include "backends/families/wgmma/family.h"

// One instruction's accumulators cannot spill, and past two warpgroups each has fewer registers.
static int widest_instruction(const Product *product) {
  int warpgroup_pairs = larger(product->query.warps / (2 * WARPGROUP_WARPS), 1);
  return product->instruction->widest_n / warpgroup_pairs;
}

// Whether the right factor's panels divide n. One that the instruction cannot read so is turned.
static bool has_panels_along_n(const Product *product) {
  return product->instruction->right.major == ANY_MAJOR && product->query.right.major != K_MAJOR;
}

static void lay_out(Product *product) {
  product_tile(product, true, product->instruction->n);
  int column_parts = 1 << bits_count(layout_warp_bits(&product->result) & ALL_COLUMNS);
  product->instruction_n = smaller(product->n / column_parts, widest_instruction(product));

  product_set_step(product, DOT_LEFT, product->instruction->k);
  product->factors[DOT_LEFT].is_shared = column_parts > 1;
  product->factors[DOT_LEFT].is_swizzled = true;
  product->factors[DOT_RIGHT].is_shared = true;
  product->factors[DOT_RIGHT].is_swizzled = true;
  if (column_parts > 1 && has_panels_along_n(product)) // A descriptor starts on a whole panel.
    product->factors[DOT_RIGHT].widest_panel = product->n / column_parts;
}

void wgmma_arrange(Product *product, const DotContext *context) {
  lay_out(product);
  if (product_follow_source(product, context))
    lay_out(product);
}
