// Atomic adds into global memory: one instruction or, on targets before it, a loop that swaps the
// sum in until no other thread has come between.
#include "backends/llvm/assembly.h"
#include "backends/llvm/ops.h"

static InstructionCode add_instruction(Element element) {
  if (element == ELEMENT_I32)
    return PTX_ADD_GLOBAL_I32;
  return element == ELEMENT_F32 ? PTX_ADD_GLOBAL_F32 : PTX_ADD_GLOBAL_F64;
}

void emit_atomic_add(Emitter *emitter, Element element, Ref guard, Ref address, int offset,
                     Ref value) {
  int bits = 8 * element_info[element].bytes;
  InstructionCode code = add_instruction(element);
  if (can_use(emitter, code)) {
    emit_instruction(emitter, guard, code, " [%v+%d], %v;", address, offset, value);
    return;
  }
  Assembly assembly = assembly_begin(emitter, NULL, 0, NULL);
  assembly_append(&assembly,
                  "{\n\t.reg .b%d seen, expected, sum;\n\t.reg .pred differs;\n\t@!%v bra done;"
                  "\n\tmov.b%d seen, 0;\n\tretry:\n\tmov.b%d expected, seen;"
                  "\n\tadd.rn.f%d sum, expected, %v;",
                  bits, guard, bits, bits, bits, value);
  assembly_add(&assembly, NULL, PTX_SWAP_GLOBAL, ".b%d seen, [%v+%d], expected, sum;", bits,
               address, offset);
  assembly_append(&assembly,
                  "\n\tsetp.ne.b%d differs, seen, expected;\n\t@differs bra retry;\n\tdone:\n\t}",
                  bits);
  assembly_finish(&assembly, NULL);
}
