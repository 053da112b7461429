// A left factor in registers. Nothing may touch those, even to read them, until the wait. Other
// values may be in the same ones, so the instructions get copies. ptxas removes the moves.
#ifndef BACKENDS_FAMILIES_WGMMA_LEFT_H
#define BACKENDS_FAMILIES_WGMMA_LEFT_H

#include "backends/llvm/assembly.h"

// Declares the copies and fills them. The assembly must have a scope open.
void wgmma_copy_left(Assembly *assembly, const Op *dot);

// Appends the copy of the fragment for the result's rows at `at`, and this step of k.
void wgmma_append_left(Assembly *assembly, const Op *dot, Coordinate at, int k);

#endif
