// Instructions that a later GPU still takes, but only emulates, so that old code is slow there.
#ifndef ISA_CHECK_EMULATION_H
#define ISA_CHECK_EMULATION_H

#include "isa/targets/target.h"

// The spelling of such an instruction in PTX that tilec wrote for `target`, or null if `gpu` has
// them all.
const char *emulated_instruction(const char *ptx, const Target *target, const Target *gpu);

#endif
