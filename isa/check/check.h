// Judges a PTX module: whether it is legal for its own `.target` and `.version`, whether a GPU
// loads it, and the least that it needs. The types and number of operands are left to ptxas.
#ifndef ISA_CHECK_CHECK_H
#define ISA_CHECK_CHECK_H

#include "isa/check/rule.h"

typedef struct Verdict {
  const Target *target; // As the module declares them. Null if that could not be read.
  int ptx_version;
  int unknown_count; // Of instructions, which `legality` leaves out.
  Legality legality; // What its header could say instead.
} Verdict;

// Reads `diagnostics->source` and reports to `diagnostics`. `gpu` may be null.
Verdict check_ptx(Diagnostics *diagnostics, const Target *gpu);

// The first target that serves, or null.
const Target *verdict_lowest_target(const Verdict *verdict);

#endif
