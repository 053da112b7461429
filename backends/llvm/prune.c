// Removes the instructions whose values nothing uses. The emitter unpacks each word that it loads,
// though most are only packed again, and LLVM would take them through several passes.
#include "backends/llvm/prune.h"

bool only_gives_value(Ref instruction) {
  if (called_assembly(instruction))
    return !LLVMGetInlineAsmHasSideEffects(called_assembly(instruction));
  return !LLVMIsACallInst(instruction) && !LLVMIsATerminatorInst(instruction) &&
         !LLVMIsAStoreInst(instruction);
}

// Backward, so that a whole chain goes in one walk.
void prune_unused(const Emitter *emitter) {
  for (LLVMBasicBlockRef block = LLVMGetLastBasicBlock(emitter->function); block;
       block = LLVMGetPreviousBasicBlock(block)) {
    for (Ref instruction = LLVMGetLastInstruction(block), previous; instruction;
         instruction = previous) {
      previous = LLVMGetPreviousInstruction(instruction);
      if (!LLVMGetFirstUse(instruction) && only_gives_value(instruction))
        LLVMInstructionEraseFromParent(instruction);
    }
  }
}
