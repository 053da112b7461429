// How many blocks an SM holds at a time, and how many clusters a GPU does.
#ifndef ISA_TARGETS_OCCUPANCY_H
#define ISA_TARGETS_OCCUPANCY_H

#include "isa/targets/target.h"

typedef struct Occupancy {
  int blocks;        // 0 if not even one fits.
  const char *limit; // What it runs out of: "threads", "blocks", "registers" or "shared memory".
} Occupancy;

// For a block of `threads` that use `registers` each, and `shared_bytes` together.
Occupancy occupancy_of(const Target *target, int threads, int registers, int shared_bytes);

// The clusters of `size` blocks that a GPU holds at a time, if each of its SMs holds `blocks`.
int occupancy_of_clusters(const Target *target, int sm_count, int blocks, int size);

#endif
