// The legality of instructions.
#include "isa/instructions/instruction.h"

const Instruction instructions[INSTRUCTION_COUNT] = {
#define INSTRUCTION(code, spelling, feature, ptx_version)                                          \
  {spelling, FEATURE_##feature, ptx_version},
#include "isa/instructions/instructions.def"
#undef INSTRUCTION
};

const char *const copy_method_names[COPY_METHOD_COUNT] = {"any", "sync", "async", "tma"};

const CopyInstruction copy_instructions[COPY_METHOD_COUNT] = {
    [COPY_SYNC] = {PTX_LOAD_GLOBAL, 1, true},
    [COPY_ASYNC] = {PTX_COPY_ASYNC, 4, false},
    [COPY_TMA] = {PTX_COPY_TENSOR, 16, false},
};

bool instruction_is_legal(const Instruction *instruction, Platform platform) {
  return target_has(platform.target, instruction->feature) &&
         (!platform.ptx_version || platform.ptx_version >= instruction->ptx_version);
}

// Why `target` lacks a feature, which `first` is the first to have.
static ObjectionKind why_lacking(const Target *target, const Target *first) {
  if (target->lacks_tensor_cores && target_loads(target, first))
    return OBJECTION_NEEDS_TENSOR_CORES;
  if (target_number(first) <= target_number(target) && !first->is_specific)
    return OBJECTION_ONLY_EMULATED;
  return OBJECTION_NEEDS_TARGET;
}

Objection instruction_objection(const Instruction *instruction, Platform platform) {
  if (instruction_is_legal(instruction, platform))
    return (Objection){.kind = OBJECTION_NONE};
  if (target_has(platform.target, instruction->feature))
    return (Objection){OBJECTION_NEEDS_PTX_VERSION,
                       .number = {instruction->ptx_version, platform.ptx_version}};
  const Target *first = target_first_with(instruction->feature);
  return (Objection){why_lacking(platform.target, first), .target = {first, platform.target}};
}
