// Spells a product as wmma.mma: at each step of k, a warp loads its blocks of both factors, and
// multiplies each pair.
#include "backends/families/wmma/blocks.h"
#include "backends/families/wmma/family.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/products.h"
#include "backends/llvm/shared.h"

#include <string.h>

// This warp's blocks of a factor at one step of k, by their place along the result's axis.
static BlockWords *load_factor(Emitter *emitter, const Op *dot, DotOperand factor, int k) {
  const Product *product = op_product(dot);
  FactorView view = dot->dot.views[factor];
  SharedTile tile = shared_factor(emitter, product, factor, op_operand(dot, factor), view);
  Holder holder = {product->factors[factor].step, emitter->thread};
  int count = (factor == DOT_LEFT ? product->m : product->n) / WMMA_SIDE;
  BlockWords *blocks = ARENA_ARRAY(emitter->arena, BlockWords, count);
  for (int i = 0; i < count; i++) {
    Coordinate at = factor == DOT_LEFT ? ROW(i * WMMA_SIDE) : COLUMN(i * WMMA_SIDE);
    bool is_another_warps = at & ~product->result.registers;
    if (is_another_warps)
      continue;
    SharedAddress address =
        wmma_block_address(emitter, &tile, holder, at | product_depth(product, factor, k));
    blocks[i] = wmma_load_block(emitter, product, factor, view.is_transposed, address);
  }
  return blocks;
}

static void multiply(Emitter *emitter, const Product *product, const BlockWords *left,
                     const BlockWords *right, Ref sums[BLOCK_SUMS]) {
  Assembly assembly = assembly_begin(emitter, LLVMTypeOf(sums[0]), BLOCK_SUMS, NULL);
  assembly_add_matrix(&assembly, product, " %o,\n\t\t%l,\n\t\t%l,\n\t\t%l;", 0, BLOCK_SUMS,
                      left->items, left->count, right->items, right->count, sums, BLOCK_SUMS);
  assembly_finish(&assembly, sums);
}

static void emit_step(Emitter *emitter, const Op *dot, int k, Ref *sums) {
  const Product *product = op_product(dot);
  const Layout *result = &product->result;
  const BlockWords *left = load_factor(emitter, dot, DOT_LEFT, k);
  const BlockWords *right = load_factor(emitter, dot, DOT_RIGHT, k);
  // In ascending order, as the moves of an accumulator keep a block's registers.
  Coordinate block_bits = linear_reach(&product->instruction->accumulator.fragment.registers);
  LinearMap within_block = linear_spread(block_bits);
  for (int i = 0; i < layout_size(result); i++) {
    Coordinate at = layout_coordinate(result, i);
    bool starts_block = !(at & block_bits);
    if (!starts_block)
      continue;
    Ref block[BLOCK_SUMS];
    gather_fragment(result, sums, &within_block, at, block);
    multiply(emitter, product, &left[coordinate_row(at) / WMMA_SIDE],
             &right[coordinate_column(at) / WMMA_SIDE], block);
    scatter_fragment(result, sums, &within_block, at, block);
  }
}

void wmma_emit_dot(Emitter *emitter, const Op *dot) {
  const Product *product = op_product(dot);
  Ref *sums = define_registers(emitter, op_result(dot));
  memcpy(sums, registers_of(emitter, dot_accumulator(dot)),
         layout_size(&product->result) * sizeof *sums);
  for (int k = 0; k < product->k; k += WMMA_SIDE)
    emit_step(emitter, dot, k, sums);
}
