// What a launch is taken to be like, by whoever weighs a kernel's costs.
#ifndef IR_EXPECTATION_H
#define IR_EXPECTATION_H

#include <stdbool.h>

// Zeros stand for a large launch.
typedef struct Expectation {
  const int *sizes;     // Null, or by dimension; 0 where nothing is expected.
  bool is_exact;        // No other sizes are expected.
  bool has_whole_tiles; // Costs are for tiles that open dimensions do not cut short.
  int split;            // The most blocks of a cluster that share a loop; 0 if none is split.
} Expectation;

#endif
