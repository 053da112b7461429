// Gives each slot of a ring between roles back to its writer, after the slot's last use.
#include "backends/schedule/schedule.h"

static bool uses_slot(const Op *op, const Op *wait) {
  for (int i = 0; i < wait->results.count; i++)
    if (op_uses(op, wait->results.items[i]))
      return true;
  return false;
}

static void release_after_last_use(Kernel *kernel, Op *wait) {
  Op *last = wait;
  for (Op *op = wait->next; op; op = op->next)
    if (uses_slot(op, wait))
      last = op;
  Builder builder = builder_after(kernel, last);
  build_ring_op(&builder, OP_RELEASE, op_ring(wait));
}

// Whether each lane loads from the tile for itself. An asynchronous product does not, and the wait
// for one is over for a whole warp at once.
static bool is_read_by_lanes(const Value *tile) {
  FOR_EACH_USE (use, tile) {
    if (!op_is(use->user, STARTED_DOT) && use->user->code != OP_DOT_WAIT)
      return true;
  }
  return false;
}

// TMA's next write is ordered after such loads only by a proxy fence.
static void note_reads(const Op *wait, RingRelease *needs) {
  for (int i = 0; i < wait->results.count; i++) {
    const Value *tile = wait->results.items[i];
    if (!is_read_by_lanes(tile))
      continue;
    needs->gathers_lanes = true;
    needs->has_fence |= tile->buffer->box_rows > 0;
  }
}

void place_releases(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  RingRelease *needs = ARENA_ARRAY(lowering->arena, RingRelease, lowering->rings.count); // By ring.
  WALK_OPS(op, kernel->top) {
    if (op->code != OP_WAIT || !ring_joins_roles(op_ring(op)))
      continue;
    note_reads(op, &needs[op_ring(op)->id]);
    if (!op_ring(op)->is_released_late)
      release_after_last_use(kernel, op);
  }
  WALK_OPS(op, kernel->top) {
    if (op->code != OP_RELEASE)
      continue;
    op->release.gathers_lanes = needs[op_ring(op)->id].gathers_lanes;
    op->release.has_fence = needs[op_ring(op)->id].has_fence;
  }
}
