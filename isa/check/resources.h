// The part of the check that weighs a module's threads, registers and memory against a target.
#ifndef ISA_CHECK_RESOURCES_H
#define ISA_CHECK_RESOURCES_H

#include "isa/check/check.h"

// Reports what exceeds the limits of `gpu`, and takes from the verdict the targets that fall short.
void check_resources(Diagnostics *diagnostics, const PtxModule *module, const Target *gpu,
                     Verdict *verdict);

#endif
