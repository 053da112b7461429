// What all the cases of one kernel, on one target, have in common.
#ifndef TOOLS_LIB_VERIFY_VERIFICATION_H
#define TOOLS_LIB_VERIFY_VERIFICATION_H

#include "tools/lib/run/device.h"
#include "tools/lib/tilec.h"
#include "tools/lib/verify/given.h"

// The findings of a whole call, and who hears of each.
typedef struct Findings {
  LIST(tilec_finding) list;
  tilec_callback *callback; // May be null.
  void *context;
} Findings;

typedef struct Verification {
  Task *task; // Its options give the kind of device, the seed, and whether to be quick.
  const Source *source;
  const BackendOptions *options; // That the plan was made by.
  const LaunchPlan *plan;
  Given given;
  Device *device; // With the plan's module loaded.
  Findings *findings;
  Diagnostics *diagnostics; // Gets a warning for whatever could not be checked.
} Verification;

// Adds the target, the kernel and the text to a copy of `draft`, and passes that on.
void verification_report(const Verification *verification, tilec_finding draft);

bool verification_is_simulated(const Verification *verification);

// What a usual case may cost, and what a multiply-add of a dot does: in the units of Survey.cost.
double verification_budget(const Verification *verification);
double verification_multiply_add_cost(const Verification *verification);

#endif
