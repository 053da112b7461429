// The arguments of a case: its sizes, where its tensors lie, and the values that they hold.
#ifndef TOOLS_LIB_VERIFY_SETUP_H
#define TOOLS_LIB_VERIFY_SETUP_H

#include "tools/lib/verify/trial.h"

enum { ALIGNMENT_TURNS = 4 }; // So many cases in a row give each tensor every alignment.

typedef struct Setup {
  const Trial *trial;
  double *sizes;
  Workload workload;
  Values values;
  Survey survey;
  Reference wanted; // Once the reference has run.
} Setup;

// Of a setup that has only its `trial`. False if the kernel takes no sizes for this case.
bool setup_choose_arguments(Arena *arena, Setup *setup);

// Takes the first values on which the reference is finite often enough, or else the best. False
// for extreme values that do not serve, as their case is for nothing else.
bool setup_choose_values(Setup *setup);

void setup_fill(Setup *setup, Values values);
bool setup_has_harsh_values(const Setup *setup);
void setup_run_reference(Setup *setup);

// Once the reference has run: whether enough of each output can show an error, and whether all can.
bool setup_is_checkable(const Setup *setup);
bool setup_is_fully_checkable(const Setup *setup);

#endif
