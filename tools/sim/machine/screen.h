// A quick test that a batch cannot race with the earlier ones of its cluster, wherever its pieces
// lie: its bytes have had no access that conflicts from another warp since the last barrier, nor
// from another lane since the whole warp last met. Most clusters never fail it, and so never need
// the clocks and the records of global_shadow.h.
#ifndef TOOLS_SIM_MACHINE_SCREEN_H
#define TOOLS_SIM_MACHINE_SCREEN_H

#include "tools/sim/machine/batch.h"

// Aligned spans of memory by address, in a form that is quick to empty.
typedef struct SpanSet {
  LIST(struct MemorySpan *) spans;
  int used;                  // The spans after these are spare.
  struct MemorySpan **slots; // A hash table of those in use.
  size_t capacity;           // A power of two.
} SpanSet;

// A host thread uses one for all its clusters. A zeroed Screen is empty and ready.
typedef struct Screen {
  Arena arena;
  SpanSet recent;  // All accesses since the last barrier.
  SpanSet lasting; // Those that a barrier does not settle: asynchronous ones, and polls.
} Screen;

// Notes the batch of a warp whose lanes have all met so many times. After it has returned false,
// the screen is of no use until it is cleared.
bool screen_passes(Screen *screen, const Batch *batch, uint32_t meetings);

// All the cluster's threads have met at a barrier.
void screen_forget_recent(Screen *screen);
void screen_clear(Screen *screen);

#endif
