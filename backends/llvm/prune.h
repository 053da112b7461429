// Two clean-ups of a finished entry, which leave its work as it is and give LLVM less to do.
#ifndef BACKENDS_LLVM_PRUNE_H
#define BACKENDS_LLVM_PRUNE_H

#include "backends/llvm/emitter.h"

// The inline assembly that an instruction calls; null if it is no such call.
static inline Ref called_assembly(Ref instruction) {
  return LLVMIsACallInst(instruction) ? LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)) : NULL;
}

// Whether all that an instruction does is to give a value.
bool only_gives_value(Ref instruction);

// prune.c
void prune_unused(const Emitter *emitter);

// merge.c
void merge_assembly(Emitter *emitter);

#endif
