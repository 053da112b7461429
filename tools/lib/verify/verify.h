// Tries each entry of a compiled kernel on a device, against the reference evaluator.
#ifndef TOOLS_LIB_VERIFY_VERIFY_H
#define TOOLS_LIB_VERIFY_VERIFY_H

#include "tools/lib/run/device.h"
#include "tools/lib/verify/given.h"
#include "tools/lib/verify/judge.h"

// What became of one case. Its strings last only while it is reported.
typedef struct Finding {
  Verdict verdict;
  const char *name; // Of the entry, or else the kernel.
  const char *text;
} Finding;

typedef struct Verification {
  const Source *source;
  const BackendOptions *options;
  const LaunchPlan *plan;
  Given given;
  Device *device; // With the plan's module loaded.
  bool is_simulated;
  bool is_quick; // Smaller sizes.
  uint64_t seed;
  void (*report)(void *context, const Finding *finding);
  void *context;
  Diagnostics *diagnostics; // Gets a warning for whatever could not be checked.
} Verification;

// False at the first case that is wrong, or after an error in the diagnostics.
bool verify_kernel(Arena *arena, const Verification *verification);

#endif
