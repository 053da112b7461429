// wgmma: warpgroups take rows first, and each instruction is as wide as the warpgroup's part.
#include "backends/families/wgmma/wgmma.h"

void wgmma_arrange(Product *product, const Arrangement *arrangement) {
  const MatrixInstruction *instruction = product->instruction;
  Arrangement by_rows = *arrangement;
  by_rows.keeps_rows = true;
  // A descriptor starts on a whole panel of b; only 16-bit types have panels along n.
  product_tile(product, &by_rows, WIDEST_SWIZZLE / element_info[ELEMENT_F16].bytes);
  Coordinate split = layout_warp_bits(&product->result) & ALL_COLUMNS;
  // One instruction's accumulators cannot spill, and past two warpgroups each has fewer registers.
  int widest = instruction->widest_n / larger(arrangement->warps / (2 * WARPGROUP_WARPS), 1);
  product->instruction_n = smaller(product->n >> bits_count(split), widest);
  product_derive_operand(product, 0, instruction->k);
  product->operands[0].is_shared = split || !(instruction->a_places & IN_REGISTERS);
  product->operands[1].is_shared = true;
  product->operands[0].is_swizzled = product->operands[1].is_swizzled = true;
}
