// The launch plan: all that a host must know to run a compiled kernel.
#ifndef BACKENDS_HOST_LAUNCH_H
#define BACKENDS_HOST_LAUNCH_H

#include "backends/host/launcher/plan.h"
#include "ir/evaluate.h"

// A tiled tensor map over a whole parameter, with its axes in reverse order (innermost first),
// element strides of 1, no interleave, and zeros out of range.
typedef struct TensorMap {
  int parameter;
  int box[MAX_RANK]; // In the parameter's own axis order.
  int swizzle;       // The span in bytes: 32, 64 or 128; 0 for none.
} TensorMap;

typedef LauncherArgument EntryArgument;
typedef LauncherCondition Condition;

// An entry runs on a one-dimensional grid of one-dimensional blocks. A block takes one grid point,
// so there are as many blocks as points, unless the entry is persistent: then any number of blocks
// is right, and `blocks_per_sm` for each SM is fastest, but no more than there are points, or than
// the clusters that fit at once hold.
typedef struct Entry {
  const char *name;
  LIST(Condition) conditions; // It applies when all hold.
  LIST(EntryArgument) arguments;
  LIST(TensorMap) maps;
  int threads, shared_bytes; // The shared memory is dynamic.
  bool is_persistent;
  int blocks_per_sm;
  int cluster; // The entry fixes this size itself; the number of blocks must be a multiple of it.
  // It waits for the previous grid before it touches memory, so it may be launched with
  // programmatic stream serialisation.
  bool can_overlap;
  bool asks_more_than_assumed; // Than `--assume-aligned` promises, so it cannot stand alone.
} Entry;

typedef struct LaunchPlan {
  const Kernel *kernel;  // Checked, with the `auto`s that were chosen.
  LIST(Entry *) entries; // The fastest first; a launch takes the first that applies.
} LaunchPlan;

#endif
