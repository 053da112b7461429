// The launch plan: all that a host must know to run a compiled kernel.
#ifndef BACKENDS_HOST_LAUNCH_H
#define BACKENDS_HOST_LAUNCH_H

#include "backends/host/launcher/plan.h"
#include "ir/evaluate.h"
#include "ir/expectation.h"

// A tiled tensor map over a whole parameter, with its axes in reverse order (innermost first),
// element strides of 1, no interleave, and zeros out of range.
typedef struct TensorMap {
  int parameter;
  int box[MAX_RANK]; // In the parameter's own axis order.
  int swizzle;       // The span in bytes: 32, 64 or 128; 0 for none.
} TensorMap;

typedef LauncherArgument EntryArgument;
typedef LauncherCondition Condition;

// What a launch estimates an entry's time from.
typedef struct Outlook {
  LauncherTimes times;
  LauncherEdge edges[LAUNCHER_MAX_EDGES];
} Outlook;

// An entry runs on a one-dimensional grid of one-dimensional blocks. A block takes one grid point,
// so there are as many blocks as points, unless the entry is persistent: then any number of blocks
// is right, and `blocks_per_sm` for each SM is fastest, but no more than there are points, or than
// the clusters that fit at once hold.
typedef struct Entry {
  const char *name;
  const struct LaunchPlan *plan;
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
  bool can_split;  // A point may take a cluster of any size, whose blocks share its loop.
  Outlook outlook; // Zeros if the kernel has one plan.
  bool asks_more_than_assumed; // Than `--assume-aligned` promises, so it cannot stand alone.
} Entry;

typedef struct LaunchPlan {
  const Kernel *kernel;  // Checked, with the `auto`s that were chosen.
  LIST(Entry *) entries; // The fastest first; a launch takes the first that applies.
  Value *steps;          // See ir_count_steps. Null if the kernel has one plan.
  Expectation expected;  // The launch that it was made for.
  int number;            // Among its kernel's plans.
  bool is_optional;      // An earlier plan takes all that it does. It then has one entry.
  int image;             // Of its module.
  int split; // If not 0, a launch by this plan alone splits its loop among so many blocks.
  // The first plan lists the rest, and a launch by it takes the fastest of them all.
  LIST(const struct LaunchPlan *) others;
} LaunchPlan;

// The entry's plan alone, without the entries before it.
static inline LaunchPlan launch_plan_from(const Entry *entry) {
  LaunchPlan plan = *entry->plan;
  plan.others.count = 0;
  for (; plan.entries.items[0] != entry; plan.entries.count--)
    plan.entries.items++;
  return plan;
}

static inline int launch_plan_count(const LaunchPlan *first) {
  return 1 + first->others.count;
}

static inline const LaunchPlan *launch_plan_at(const LaunchPlan *first, int index) {
  return index ? first->others.items[index - 1] : first;
}

#endif
