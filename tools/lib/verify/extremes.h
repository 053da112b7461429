// Values far from the usual ones, in series that each push the inputs one way, step by step.
#ifndef TOOLS_LIB_VERIFY_EXTREMES_H
#define TOOLS_LIB_VERIFY_EXTREMES_H

#include "tools/lib/verify/causes.h"
#include "tools/lib/verify/given.h"
#include "tools/lib/verify/random.h"
#include "tools/lib/verify/survey.h"

// In the order in which they are tried.
typedef enum Push {
  // The first tensor has positive, negative and mixed rows. The others are positive, so that its
  // products with them have such rows too.
  PUSH_LARGE = 1,
  PUSH_SMALL = 2,
  PUSH_ALL_LARGE = 4, // Each tensor has such rows, and the float scalars grow too.
  PUSH_SPECIAL = 8,   // Some rows are all zero, infinite or NaN.
  PUSH_SHIFTED = 16,  // Large but close together, so that a softmax of them has no zeros.
  PUSH_ANY = 31,
} Push;

typedef unsigned Pushes;

typedef struct Extreme {
  Push push;
  int step;
  uint64_t parameters; // The tensors to change, as in Causes.
  int exponent;        // Elements are up to 2 to this power, as far as their type goes.
} Extreme;

// Sets `exponent` from the other fields. False if the series has no such step.
bool extremes_settle(const Kernel *kernel, Extreme *extreme);

// `steering` is what bounds the kernel's loops and places its slices.
bool extremes_may_change(const Kernel *kernel, Causes steering, const Given *given, int parameter);

// Changes a workload that inputs_fill has filled and surveyed, and surveys it again.
void extremes_apply(const Workload *workload, Extreme extreme, Causes steering, const Given *given,
                    Random *random, Survey *survey);

#endif
