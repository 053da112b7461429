// Spells one multiply-add.
#include "backends/families/fma/family.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/products.h"
#include "backends/llvm/words.h"

// dp4a takes four steps of k at once, and fma.f16x2 two columns, with the left factor in both
// halves.
static void multiply_packed(Emitter *emitter, const Product *product, Fragments *fragments) {
  const MatrixInstruction *row = product->instruction;
  int count = row->n * row->k;
  if (row->n > 1)
    fragments->left[1] = fragments->left[0];
  Ref sum = word_pack(emitter, row->accumulator.element, fragments->sums, row->n);
  Assembly assembly = assembly_begin(emitter, emitter->i32, 1, NULL);
  assembly.is_pure = true;
  assembly_add_matrix(&assembly, product, " %o, %v, %v, %v;", 0, 1,
                      word_pack(emitter, row->left.element, fragments->left, count),
                      word_pack(emitter, row->right.element, fragments->right, count), sum);
  assembly_finish(&assembly, &sum);
  word_unpack(emitter, row->accumulator.element, sum, fragments->sums, row->n);
}

static void multiply_single(Emitter *emitter, const Product *product, Fragments *fragments) {
  LLVMBuilderRef builder = emitter->builder;
  Ref left = fragments->left[0], right = fragments->right[0], *sum = &fragments->sums[0];
  if (element_info[product->instruction->accumulator.element].is_float)
    *sum = emit_multiply_add(emitter, left, right, *sum);
  else
    *sum = LLVMBuildAdd(builder, LLVMBuildMul(builder, left, right, ""), *sum, "");
}

void fma_emit_dot(Emitter *emitter, const Op *dot) {
  const MatrixInstruction *row = op_product(dot)->instruction;
  bool is_packed = row->n * row->k > 1;
  emit_register_product(emitter, dot, is_packed ? multiply_packed : multiply_single);
}
