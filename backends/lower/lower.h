// Lowering: a list of passes takes a checked kernel, in place, to the form that llvm/ can emit.
#ifndef BACKENDS_LOWER_LOWER_H
#define BACKENDS_LOWER_LOWER_H

#include "backends/lower/properties.h"

typedef struct Pass {
  const char *name; // As in `--emit lowered:NAME`.
  void (*run)(Lowering *lowering);
  Properties needs, gives;
  Properties ends; // They held before it, and no longer do.
} Pass;

// Passes to run in turn, on a kernel that has the properties `before`.
typedef struct Passes {
  const Pass *items;
  int count;
  Properties before;
} Passes;

Passes all_passes(void);

// The two parts of that list on either side of the end of a pass, which must exist.
Passes passes_through(const char *name);
Passes passes_after(const char *name);

// Null if each pass finds what it needs, else the first that does not.
const char *check_pass_order(Arena *arena, Passes passes);

void run_passes(Lowering *lowering, Passes passes);

// Verifies the result and, if the options ask, each step on the way. Null if all is well; else what
// is wrong, and after which pass.
const char *run_and_verify(Lowering *lowering, Passes passes);

// Lowers a copy of a checked kernel far enough to weigh it, with no remarks. The result may exceed
// the target's limits.
Lowering *lower(Arena *arena, const Kernel *checked, const BackendOptions *options,
                Choices choices);

#endif
