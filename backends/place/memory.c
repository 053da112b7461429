// Settles each buffer's address, and so the entry's shared memory.
#include "backends/place/allocator.h"
#include "backends/place/place.h"

enum { SWIZZLE_PERIOD = 1024 }; // The widest swizzle repeats after this many bytes.

// They follow the buffers, which end at `end`. Returns where they end in turn.
static int place_mbarriers(const Lowering *lowering, int end) {
  for (int i = 0; i < lowering->rings.count; i++) {
    Ring *ring = lowering->rings.items[i];
    if (!ring_joins_roles(ring))
      continue;
    ring->full_barriers = round_up(end, MBARRIER_BYTES);
    ring->empty_barriers = ring->full_barriers + ring->slots * MBARRIER_BYTES;
    end = ring->empty_barriers + ring->slots * MBARRIER_BYTES;
  }
  return end;
}

void allocate_buffers(Lowering *lowering) {
  const Lifetime *lifetimes = find_lifetimes(lowering);
  Space shared = {.storage = STORAGE_SHARED,
                  .capacity = lowering->platform.target->shared_per_block,
                  .unit = WIDEST_ACCESS,
                  .alignment = SWIZZLE_PERIOD};
  int end = allocate_space(lowering, lifetimes, shared);
  lowering->entry.shared_bytes = place_mbarriers(lowering, end);
}
