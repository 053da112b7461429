// Gives each slot of a ring between roles back to its writer, after the slot's last use.
//
// A slot's tiles are the results of a wait. If a product uses them an iteration late, they enter a
// loop, go round it or leave it as carried values, and the slot is released where they end up.
#include "backends/schedule/schedule.h"

// The tiles of one slot: those of `values` that lie in the ring.
typedef struct Slot {
  Ring *ring;
  const ValueList *values;
} Slot;

static Ring *ring_between_roles(const Value *value) {
  Ring *ring = value->buffer ? value->buffer->ring : NULL;
  return ring && ring_joins_roles(ring) ? ring : NULL;
}

static bool uses_slot(const Op *op, Slot slot) {
  for (int i = 0; i < slot.values->count; i++)
    if (ring_between_roles(slot.values->items[i]) == slot.ring &&
        op_uses(op, slot.values->items[i]))
      return true;
  return false;
}

static bool is_passed_on(Slot slot) {
  for (int i = 0; i < slot.values->count; i++) {
    if (ring_between_roles(slot.values->items[i]) != slot.ring)
      continue;
    FOR_EACH_USE (use, slot.values->items[i]) {
      if (use->user->code == OP_YIELD || use->user->code == OP_FOR)
        return true;
    }
  }
  return false;
}

// `start` is just after the tiles' definition.
static void release_after_last_use(Builder start, Slot slot) {
  if (slot.ring->is_released_late || is_passed_on(slot))
    return;
  Builder end = start;
  bool has_newer = false, frees_older = false;
  for (Op *op = start.before; op; op = op->next) {
    has_newer |= op->code == OP_WAIT && op_ring(op) == slot.ring;
    if (uses_slot(op, slot)) {
      end = builder_after(start.kernel, op);
      frees_older = has_newer;
    }
  }
  build_ring_op(&end, OP_RELEASE, slot.ring)->release.frees_older = frees_older;
}

static void release_slots_among(Builder start, const ValueList *values) {
  for (int i = 0; i < values->count; i++) {
    Ring *ring = ring_between_roles(values->items[i]);
    bool is_first_of_ring = ring != NULL;
    for (int j = 0; is_first_of_ring && j < i; j++)
      is_first_of_ring = ring_between_roles(values->items[j]) != ring;
    if (is_first_of_ring)
      release_after_last_use(start, (Slot){ring, values});
  }
}

// Whether each lane loads from the slot for itself. An asynchronous product does not, and the wait
// for one is over for a whole warp at once.
static bool reads_by_lanes(const Op *op) {
  return !op_is(op, STARTED_DOT) && op->code != OP_DOT_WAIT && op->code != OP_YIELD &&
         op->code != OP_FOR;
}

// TMA's next write is ordered after such loads only by a proxy fence.
static void note_reads(const Op *op, RingRelease *needs) {
  for (int i = 0; reads_by_lanes(op) && i < op->operands.count; i++) {
    const Value *tile = op_operand(op, i);
    const Ring *ring = ring_between_roles(tile);
    if (!ring)
      continue;
    needs[ring->id].gathers_lanes = true;
    needs[ring->id].has_fence |= tile->buffer->box_rows > 0;
  }
}

void place_releases(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  RingRelease *needs = ARENA_ARRAY(lowering->arena, RingRelease, lowering->rings.count); // By ring.
  WALK_OPS(op, kernel->top) {
    release_slots_among(builder_after(kernel, op), &op->results);
    if (op->code == OP_FOR)
      release_slots_among(builder_at_start(kernel, loop_body(op)), &loop_body(op)->arguments);
    note_reads(op, needs);
  }
  WALK_OPS(op, kernel->top) {
    if (op->code != OP_RELEASE)
      continue;
    op->release.gathers_lanes = needs[op_ring(op)->id].gathers_lanes;
    op->release.has_fence = needs[op_ring(op)->id].has_fence;
  }
}
