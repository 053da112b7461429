// Places buffers in a memory of any kind, given its description.
#ifndef BACKENDS_PLACE_ALLOCATOR_H
#define BACKENDS_PLACE_ALLOCATOR_H

#include "backends/place/lifetimes.h"

// The memory behind one storage. All sizes are in bytes.
typedef struct Space {
  Storage storage;
  int capacity;  // For one block.
  int unit;      // Every buffer starts on a multiple of this,
  int alignment; // and of the size of its slots, up to this.
} Space;

// Gives an address to each buffer of that storage, and returns how many bytes they span. That may
// exceed the capacity, which plan/limits.c reports.
int allocate_space(const Lowering *lowering, const Lifetime *lifetimes, Space space);

#endif
