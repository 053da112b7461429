// Spells one mma.sync.
#include "backends/families/mma/family.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/products.h"
#include "backends/llvm/words.h"

enum { MOST_WORDS = 8 };

static void append_operand(Assembly *assembly, const MatrixOperand *operand, const Ref *elements) {
  WordFormat format = fragment_format(assembly->emitter, operand);
  Ref words[MOST_WORDS];
  words_pack(assembly->emitter, &format, elements, words);
  assembly_append(assembly, format.word_count > 1 ? ", %l" : ", {%l}", words, format.word_count);
}

static void multiply(Emitter *emitter, const Product *product, Fragments *fragments) {
  const MatrixInstruction *row = product->instruction;
  WordFormat sums = fragment_format(emitter, &row->accumulator);
  Assembly assembly = assembly_begin(emitter, sums.word, sums.word_count, NULL);
  assembly_add_matrix(&assembly, product, " %o", 0, sums.word_count);
  append_operand(&assembly, &row->left, fragments->left);
  append_operand(&assembly, &row->right, fragments->right);
  append_operand(&assembly, &row->accumulator, fragments->sums);
  if (matrix_is_sparse(row)) // The 0 says which lanes' indices count, where not all do.
    assembly_append(&assembly, ", %v, 0", fragments->indices);
  assembly_append(&assembly, ";");
  Ref words[MOST_WORDS];
  assembly_finish(&assembly, words);
  words_unpack(emitter, &sums, words, fragments->sums);
}

void mma_emit_dot(Emitter *emitter, const Op *dot) {
  emit_register_product(emitter, dot, multiply);
}
