// The series of cases that tries each entry of a kernel against the reference evaluator.
#ifndef TOOLS_LIB_VERIFY_SERIES_H
#define TOOLS_LIB_VERIFY_SERIES_H

#include "tools/lib/verify/verification.h"

// False at the first case that is wrong, or after an error in the diagnostics.
bool series_run(Arena *arena, const Verification *verification);

#endif
