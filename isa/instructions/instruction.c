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

const char *instruction_objection(Arena *arena, const Instruction *instruction, Platform platform) {
  if (instruction_is_legal(instruction, platform))
    return NULL;
  if (!arena)
    return "";
  if (target_has(platform.target, instruction->feature))
    return arena_format(arena, "needs PTX %d.%d or later, not %d.%d", instruction->ptx_version / 10,
                        instruction->ptx_version % 10, platform.ptx_version / 10,
                        platform.ptx_version % 10);
  const Target *first = target_first_with(instruction->feature);
  if (platform.target->lacks_tensor_cores && target_loads(platform.target, first))
    return "needs tensor cores, which this GPU lacks";
  if (target_number(first) <= target_number(platform.target) && !first->is_specific)
    return arena_format(arena, "is only emulated on %s", platform.target->name);
  return arena_format(arena, "needs %s%s, not %s", first->name,
                      first->is_specific ? "" : " or later", platform.target->name);
}
