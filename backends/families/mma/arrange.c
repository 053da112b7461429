// mma.sync: each warp repeats the fragment over its own part of the result.
#include "backends/families/mma/mma.h"

// A thread that holds all of an instruction's k can read several steps of it at once.
static int step_depth(const Product *product, const Fragment *fragment, int index) {
  const MatrixInstruction *instruction = product->instruction;
  if (linear_reach(&fragment->threads) & coordinate_axis(!index))
    return instruction->k;
  return smaller(WIDEST_ACCESS / element_info[instruction->operand].bytes, product->k);
}

void mma_arrange(Product *product, const Arrangement *arrangement) {
  const MatrixInstruction *instruction = product->instruction;
  product_tile(product, arrangement, instruction->n);
  for (int i = 0; i < 2; i++) {
    product_derive_operand(product, i,
                           step_depth(product, i ? &instruction->b : &instruction->a, i));
    product->operands[i].is_swizzled = true;
  }
  // An operand that several warps or lanes need is cheaper to share than to compute in each.
  product->operands[0].is_shared =
      layout_warp_bits(&product->result) & ALL_COLUMNS || linear_ignored(&instruction->a.threads);
  product->operands[1].is_shared = true;
}
