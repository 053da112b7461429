// Searches for arguments that reach a goal which the ordinary cases missed.
#ifndef TOOLS_LIB_VERIFY_STEER_H
#define TOOLS_LIB_VERIFY_STEER_H

#include "tools/lib/verify/coverage.h"
#include "tools/lib/verify/inputs.h"

typedef struct Steering {
  const Source *source;
  const Kernel *kernel;
  const Entry *entry; // The sizes must suit it.
  const Given *given;
  double multiply_add_cost, cost_limit; // As in Survey.
  Random *random;
  int64_t effort; // The ops that searches may still survey.
} Steering;

// Whether the cases are free to change anything that the goal depends on.
bool steer_can_move(const Kernel *kernel, const Given *given, const Goal *goal);

// Starts from the sizes of an earlier case. If it succeeds, `found` settles all the sizes, and the
// tensors whose elements decide the way.
bool steer_to(Arena *arena, Steering *steering, const Goal *goal, const double *start,
              Given *found);

#endif
