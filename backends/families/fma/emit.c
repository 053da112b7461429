#include "backends/families/fma/fma.h"
#include "backends/llvm/assembly.h"

// dp4a takes four steps of k at once, and fma.f16x2 two columns, with `a` in both halves.
static void multiply_packed(Emitter *emitter, Atom *atom) {
  const MatrixInstruction *instruction = atom->product->instruction;
  int count = instruction->n * instruction->k;
  if (instruction->n > 1)
    atom->a[1] = atom->a[0];
  Ref sum = word_pack(emitter, instruction->accumulator, atom->c, instruction->n);
  Assembly assembly = assembly_begin(emitter, emitter->i32, 1, NULL);
  assembly.is_pure = true;
  assembly_add_matrix(&assembly, atom->product, " %o, %v, %v, %v;", 0, 1,
                      word_pack(emitter, instruction->operand, atom->a, count),
                      word_pack(emitter, instruction->operand, atom->b, count), sum);
  assembly_finish(&assembly, &sum);
  word_unpack(emitter, instruction->accumulator, sum, atom->c, instruction->n);
}

static void multiply(Emitter *emitter, Atom *atom) {
  LLVMBuilderRef builder = emitter->builder;
  if (element_info[atom->product->instruction->operand].is_float)
    atom->c[0] = emit_multiply_add(emitter, atom->a[0], atom->b[0], atom->c[0]);
  else
    atom->c[0] =
        LLVMBuildAdd(builder, LLVMBuildMul(builder, atom->a[0], atom->b[0], ""), atom->c[0], "");
}

static void emit(Emitter *emitter, const Op *dot) {
  bool is_packed = element_info[dot->dot.product->instruction->operand].bytes < 4;
  emit_register_product(emitter, dot, is_packed ? multiply_packed : multiply);
}

const Family fma_family = {.arrange = fma_arrange, .emit = emit};
