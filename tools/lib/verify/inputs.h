// Random contents for a workload's tensors.
#ifndef TOOLS_LIB_VERIFY_INPUTS_H
#define TOOLS_LIB_VERIFY_INPUTS_H

#include "tools/lib/verify/given.h"
#include "tools/lib/verify/random.h"
#include "tools/lib/verify/survey.h"

typedef enum Values {
  VALUES_INTEGER,  // From -3 to 3, which keeps most arithmetic exact.
  VALUES_REAL,     // From -1 to 1.
  VALUES_MIDDLE,   // The same, with unsigned integers near the middle of their range, as exponents
                   // are.
  VALUES_POSITIVE, // For logarithms and roots.
  VALUES_TINY,     // For what overflows on the others.

  // Harsh ones, for what values near 1 cannot show.
  VALUES_WIDE,    // From -8 to 8, and integers of any size.
  VALUES_SCALED,  // Each row by its own power of two: an epsilon counts.
  VALUES_FAR,     // All near -100: a maximum must not start from 0.
  VALUES_HINTED,  // Many at or near the scalars that the kernel compares tiles with.
  VALUES_SPECIAL, // Whole rows and single elements of the zero, infinity or NaN that it tests for.
  VALUES_HUGE,    // Up to 2^24: a quotient that is cast to an integer is no longer 0.
  VALUES_EXTREME, // Real, for extremes_apply to change.
  VALUES_COUNT
} Values;

extern const char *const values_names[VALUES_COUNT];

// Fills every tensor that has memory, an `out` one with values that stand out from results.
// Integers that the kernel uses as positions or lengths get values that suit their tensors and, if
// that can be done, have it write something and keep grid points from writing the same element.
// `given` may be null. Leaves the survey of the filled workload in `survey`.
void inputs_fill(const Workload *workload, Values values, const Given *given, Random *random,
                 Survey *survey);

// Whether these values are any different from VALUES_REAL for this kernel.
bool inputs_differ(Arena *arena, const Kernel *kernel, Values values);

#endif
