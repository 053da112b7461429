// SplitMix64, so that a seed gives the same numbers on every machine.
#ifndef TOOLS_LIB_VERIFY_RANDOM_H
#define TOOLS_LIB_VERIFY_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct Random {
  uint64_t state;
} Random;

// From `low` to just below `high`.
static inline double random_real(Random *random, double low, double high) {
  uint64_t bits = random->state += UINT64_C(0x9E3779B97F4A7C15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
  double fraction = (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
  return isfinite(high - low) ? low + (high - low) * fraction
                              : low * (1 - fraction) + high * fraction;
}

// A whole number from `low` to `high`, both included.
static inline double random_whole(Random *random, double low, double high) {
  return floor(random_real(random, ceil(low), floor(high) + 1));
}

#endif
