// Copies a left factor into registers of its own, in ways that keep ptxas from serialising the
// products or losing the factor.
#include "backends/families/wgmma/left.h"

#include "backends/families/wgmma/invariance.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/products.h"
#include "backends/llvm/words.h"

enum { HALF_ONES = 0x3C003C00, FRAGMENT_WORDS = 4 };

// For the result of a loop or a branch, or a value that a loop carries: what the region gives it.
static const Value *yielded_for(const Value *tile) {
  if (tile->op)
    return region_yielded(op_region(tile->op, 0), value_result_index(tile));
  const Op *loop = tile->block->owner;
  return loop_carried(loop, loop_find_carried(loop, tile)).next;
}

// Whether a tile may still be in the registers that a product accumulated it in.
static bool was_accumulated(const Value *tile) {
  while (!tile->op || op_has_regions(tile->op)) {
    tile = yielded_for(tile);
    if (!tile->op)
      return false;
  }
  return value_is(tile, OP_DOT_WAIT);
}

static void gather_words(Emitter *emitter, const Op *dot, Coordinate origin,
                         Ref words[FRAGMENT_WORDS]) {
  const MatrixOperand *operand = &op_product(dot)->instruction->left;
  const Value *left = dot_left(dot);
  Ref elements[WIDEST_ACCESS];
  gather_fragment(left->layout, registers_of(emitter, left), &operand->fragment.registers, origin,
                  elements);
  WordFormat format = fragment_format(emitter, operand);
  words_pack(emitter, &format, elements, words);
  // If an accumulator's register is a factor, ptxas serialises the products. It cannot see through
  // a multiplication by one.
  if (was_accumulated(left) || left == dot_accumulator(dot))
    for (int i = 0; i < FRAGMENT_WORDS; i++)
      words[i] = emit_pure(emitter, emitter->i32, PTX_MULTIPLY_PAIR, "%v, %v;", words[i],
                           emit_int(emitter, HALF_ONES));
}

// A warpgroup's rows fall into blocks, one for each instruction. Here each has a register.
static Layout blocks_of(const Product *product) {
  Layout blocks = product->result;
  blocks.registers &=
      ALL_ROWS & ~linear_reach(&product->instruction->accumulator.fragment.registers);
  return blocks;
}

static int block_count(const Product *product) {
  Layout blocks = blocks_of(product);
  return layout_size(&blocks);
}

// The copies lie step by step along k, and block by block within a step.
static int first_copy(const Product *product, int block, int k) {
  int step = k / product->instruction->k;
  return (step * block_count(product) + block) * FRAGMENT_WORDS;
}

// A zero that ptxas takes to change with each iteration of a loop that may lose the factor. Null
// if there is no such loop.
static Ref emit_changing_zero(Emitter *emitter, const Op *dot) {
  const Op *loop = wgmma_loop_that_may_lose_left(dot);
  if (!loop)
    return NULL;
  Ref index = scalar_of(emitter, loop_index(loop));
  Ref zero = emit_hidden_zero(emitter, op_result(dot)->id);
  return LLVMBuildMul(emitter->builder, zero, index, "");
}

// Unless `changing_zero` is null, each word passes through an `or` with it.
static void copy_fragment(Assembly *assembly, const Op *dot, int block, int k, Ref changing_zero) {
  Emitter *emitter = assembly->emitter;
  const Product *product = op_product(dot);
  Layout blocks = blocks_of(product);
  Coordinate rows = layout_coordinate(&blocks, block);
  Ref words[FRAGMENT_WORDS];
  gather_words(emitter, dot, rows | product_depth(product, DOT_LEFT, k), words);
  // If all rows are alike, ptxas merges the blocks' instructions, and must then serialise them.
  if (block > 0 && k == 0)
    words[0] = LLVMBuildOr(emitter->builder, words[0], emit_hidden_zero(emitter, block), "");
  for (int i = 0; changing_zero && i < FRAGMENT_WORDS; i++)
    words[i] = LLVMBuildOr(emitter->builder, words[i], changing_zero, "");
  for (int i = 0; i < FRAGMENT_WORDS; i++)
    assembly_add(assembly, NULL, PTX_MOVE, " left%d, %v;", first_copy(product, block, k) + i,
                 words[i]);
}

// A factor that an earlier iteration rounded for this product has registers of its own already.
// Behind a branch, ptxas would keep some of the copies.
static bool needs_no_copy(const Op *dot) {
  const Value *left = dot_left(dot);
  if (left->op || left->block != dot->block || block_count(op_product(dot)) > 1 ||
      !value_is(yielded_for(left), OP_CAST) || !block_has(dot->block, OP_RESCALE) ||
      wgmma_loop_that_may_lose_left(dot))
    return false;
  FOR_EACH_USE (use, left) {
    if (use->user->code != OP_DOT_WAIT && (use->user != dot || use->operand != DOT_LEFT))
      return false;
  }
  return true;
}

void wgmma_copy_left(Assembly *assembly, const Op *dot) {
  if (needs_no_copy(dot))
    return;
  const Product *product = op_product(dot);
  int copy_count = first_copy(product, 0, product->k);
  assembly_append(assembly, "\n\t.reg .b32 left<%d>;", copy_count);
  Ref changing_zero = emit_changing_zero(assembly->emitter, dot);
  for (int k = 0; k < product->k; k += product->instruction->k)
    for (int block = 0; block < block_count(product); block++)
      copy_fragment(assembly, dot, block, k, changing_zero);
}

void wgmma_append_left(Assembly *assembly, const Op *dot, Coordinate at, int k) {
  const Product *product = op_product(dot);
  if (needs_no_copy(dot)) {
    Ref words[FRAGMENT_WORDS];
    gather_words(assembly->emitter, dot, product_depth(product, DOT_LEFT, k), words);
    assembly_append(assembly, "%l", words, FRAGMENT_WORDS);
    return;
  }
  Layout blocks = blocks_of(product);
  int first = first_copy(product, layout_register(&blocks, at), k);
  assembly_append(assembly, "{left%d, left%d, left%d, left%d}", first, first + 1, first + 2,
                  first + 3);
}
