// How many blocks an SM holds at a time, and how many clusters a GPU does.
#ifndef ISA_TARGETS_OCCUPANCY_H
#define ISA_TARGETS_OCCUPANCY_H

#include "isa/targets/target.h"

enum { REGISTER_GRANULARITY = 8 }; // A thread is granted registers in multiples of this.

typedef struct Occupancy {
  int blocks;        // 0 if not even one fits.
  const char *limit; // What it runs out of: "threads", "blocks", "registers" or "shared memory".
} Occupancy;

// For a block of `threads` that use `registers` each, and `shared_bytes` together. With 0
// registers, they set no limit.
Occupancy occupancy_of(const Target *target, int threads, int registers, int shared_bytes);

// The blocks that an SM's shared memory alone has room for.
int occupancy_by_shared(const Target *target, int shared_bytes);

// The most registers that each of a block's `threads` can have, if an SM is to hold `blocks`.
int occupancy_register_limit(const Target *target, int threads, int blocks);

// The clusters of `size` blocks that a GPU holds at a time, if each of its SMs holds `blocks`.
int occupancy_of_clusters(const Target *target, int sm_count, int blocks, int size);

#endif
