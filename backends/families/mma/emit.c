#include "backends/families/mma/mma.h"
#include "backends/llvm/assembly.h"

enum { MOST_WORDS = 8 };

static void append_operand(Assembly *assembly, Element element, const Fragment *fragment,
                           const Ref *elements) {
  Piece piece = piece_of(assembly->emitter, element, 1 << fragment->registers.count);
  Ref words[MOST_WORDS];
  piece_pack(assembly->emitter, &piece, elements, words);
  assembly_append(assembly, piece.word_count > 1 ? ", %l" : ", {%l}", words, piece.word_count);
}

static void multiply(Emitter *emitter, Atom *atom) {
  const MatrixInstruction *instruction = atom->product->instruction;
  Piece sums = piece_of(emitter, instruction->accumulator, 1 << instruction->c.registers.count);
  Assembly assembly = assembly_begin(emitter, sums.word, sums.word_count, NULL);
  assembly_add_matrix(&assembly, atom->product, " %o", 0, sums.word_count);
  append_operand(&assembly, instruction->operand, &instruction->a, atom->a);
  append_operand(&assembly, instruction->operand, &instruction->b, atom->b);
  append_operand(&assembly, instruction->accumulator, &instruction->c, atom->c);
  if (instruction->is_sparse) // The 0 says which lanes' indices count, where not all do.
    assembly_append(&assembly, ", %v, 0", atom->indices);
  assembly_append(&assembly, ";");
  Ref words[MOST_WORDS];
  assembly_finish(&assembly, words);
  piece_unpack(emitter, &sums, words, atom->c);
}

static void emit(Emitter *emitter, const Op *dot) {
  emit_register_product(emitter, dot, multiply);
}

const Family mma_family = {.arrange = mma_arrange, .emit = emit};
