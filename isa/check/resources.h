// The part of the check that weighs a module's threads, registers and memory against a target.
#ifndef ISA_CHECK_RESOURCES_H
#define ISA_CHECK_RESOURCES_H

#include "isa/check/rule.h"

// Reports what exceeds the limits of `gpu`, and takes the targets that fall short out of
// `legality`. `declared` is the module's own target.
void check_resources(Diagnostics *diagnostics, const PtxModule *module, const Target *gpu,
                     const Target *declared, Legality *legality);

#endif
