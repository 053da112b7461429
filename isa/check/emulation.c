// features.def lists each feature where it is native, so an instruction is emulated on a GPU that
// loads it and lacks its feature.
#include "isa/check/emulation.h"

#include "isa/instructions/matrix.h"

#include <string.h>

static bool is_emulated(const char *spelling, Feature feature, const char *ptx, const Target *gpu) {
  // Later GPUs lack the unfused `mad`, but run the fused one in its place.
  return feature != FEATURE_UNFUSED_MAD && !target_has(gpu, feature) && strstr(ptx, spelling);
}

const char *emulated_instruction(const char *ptx, const Target *target, const Target *gpu) {
  for (int i = 0; i < matrix_instruction_count; i++) {
    const Instruction *row = &matrix_instructions[i].base;
    if (target_has(target, row->feature) && is_emulated(row->spelling, row->feature, ptx, gpu))
      return row->spelling;
  }
  // DPX is not among these: where it is emulated, it costs what the plain arithmetic would.
  const Instruction others[] = {instructions[PTX_MULTIPLY_PAIR],
                                {.spelling = ".multicast::cluster", .feature = FEATURE_MULTICAST}};
  for (int i = 0; i < COUNT_OF(others); i++)
    if (is_emulated(others[i].spelling, others[i].feature, ptx, gpu))
      return others[i].spelling;
  return NULL;
}
