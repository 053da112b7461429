// A multiplication that a warp branches round if all its factors are 1.
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/ops.h"

static Ref emit_any_lane(Emitter *emitter, Ref condition) {
  Assembly assembly = assembly_begin(emitter, emitter->i1, 1, NULL);
  assembly_add(&assembly, NULL, PTX_ANY_LANE, " %o, %v, 0xffffffff;", 0, 1, condition);
  assembly_finish(&assembly, &condition);
  return condition;
}

// A NaN counts as other than 1.
static Ref emit_is_any_not_one(Emitter *emitter, const Value *tile) {
  Ref one = emit_number(emitter, ELEMENT_F32, 1), is_any = NULL;
  for (int i = 0; i < value_size(tile); i++) {
    Ref differs =
        emit_binary(emitter, OP_NOT_EQUAL, ELEMENT_F32, registers_of(emitter, tile)[i], one);
    is_any = is_any ? LLVMBuildOr(emitter->builder, is_any, differs, "") : differs;
  }
  return emit_any_lane(emitter, is_any);
}

void emit_rescale(Emitter *emitter, const Op *op) {
  const Value *factors = op_operand(op, 1);
  Ref *before = registers_of(emitter, op_operand(op, 0));
  Ref *after = define_registers(emitter, op_result(op));
  emit_comment(emitter, "rescale, unless every factor is 1");
  Ref is_needed = emit_is_any_not_one(emitter, op_operand(factors->op, 0));
  LLVMBasicBlockRef skipping = LLVMGetInsertBlock(emitter->builder);
  LLVMBasicBlockRef done = emit_branch(emitter, is_needed);
  LLVMBasicBlockRef scaling = LLVMGetInsertBlock(emitter->builder);
  for (int i = 0; i < value_size(factors); i++)
    after[i] = LLVMBuildFMul(emitter->builder, before[i], registers_of(emitter, factors)[i], "");
  emit_join(emitter, done);
  for (int i = 0; i < value_size(factors); i++) {
    after[i] = new_phi(emitter, after[i], scaling);
    LLVMAddIncoming(after[i], &before[i], &skipping, 1);
  }
}
