// Places each role's barriers from its accesses: two that conflict, in shared or global memory, may
// come from different threads, so a barrier must stand between them on every path.
//
// The areas accessed are the tensors and the buffers. A ring's buffer counts as two: the slots
// being filled, and the slots being read. A ring between roles has its own mbarriers, and does not
// count.
#include "backends/place/place.h"

#include <string.h>

typedef enum Access {
  READ = 1,
  WRITE = 2,
  MERGE = 4,  // A write that its like never disturbs: an atomic add, or one to another place.
  RAISE = 8,  // Likewise an atomic maximum,
  LOWER = 16, // and a minimum.
} Access;

// For each area, the kinds of access to it. Each buffer's two areas come first, then the tensors.
typedef unsigned char *Accesses;

enum { AREAS_PER_BUFFER = 2 };

// What an op or a block accesses.
typedef struct Summary {
  Accesses head;    // Those that no barrier within precedes.
  Accesses tail;    // Those that no barrier within follows.
  bool has_barrier; // On every path through it.
} Summary;

typedef struct Placer {
  Lowering *lowering;
  int buffer_areas, all_areas;
} Placer;

// ---- Areas

static bool is_tracked(const Buffer *buffer) {
  return buffer && !(buffer->ring && ring_joins_roles(buffer->ring));
}

static int read_area(const Buffer *buffer) {
  return AREAS_PER_BUFFER * buffer->id;
}

// In a ring of one slot, the two are the same.
static int fill_area(const Buffer *buffer) {
  return buffer->ring->slots > 1 ? read_area(buffer) + 1 : read_area(buffer);
}

static int tensor_area(const Placer *placer, const Op *access) {
  return placer->buffer_areas + access->slice.parameter;
}

// Null for a tensor.
static const Buffer *area_buffer(const Placer *placer, int area) {
  if (area >= placer->buffer_areas)
    return NULL;
  return placer->lowering->buffers.items[area / AREAS_PER_BUFFER];
}

// Whether two different areas have been given some of the same bytes.
static bool areas_overlap(const Placer *placer, int a, int b) {
  const Buffer *first = area_buffer(placer, a), *second = area_buffer(placer, b);
  if (!first || !second || first == second || first->storage != second->storage)
    return false;
  return buffer_overlaps(second, first->address, buffer_bytes(first));
}

static bool accesses_conflict(const Placer *placer, int a, Access earlier, int b, Access later) {
  if ((earlier | later) == READ)
    return false;
  unsigned both = earlier | later;
  return a == b ? both != MERGE && both != RAISE && both != LOWER : areas_overlap(placer, a, b);
}

// Among the first `area_count` areas.
static bool any_conflict(const Placer *placer, const Summary *earlier, const Summary *later,
                         int area_count) {
  for (int b = 0; b < area_count; b++) {
    if (!later->head[b])
      continue;
    for (int a = 0; a < area_count; a++)
      if (earlier->tail[a] && accesses_conflict(placer, a, earlier->tail[a], b, later->head[b]))
        return true;
  }
  return false;
}

// ---- Single ops

static Summary new_summary(const Placer *placer) {
  Accesses both = arena_allocate(placer->lowering->arena, 2 * (size_t)placer->all_areas);
  return (Summary){.head = both, .tail = both + placer->all_areas};
}

static void note(Summary *summary, int area, Access access) {
  summary->head[area] |= access;
  summary->tail[area] |= access;
}

// It writes its scratch, passes a barrier of its own, and reads the scratch.
static void note_exchange(Summary *summary, const Op *exchange) {
  summary->head[read_area(op_buffer(exchange))] = WRITE;
  summary->tail[read_area(op_buffer(exchange))] = READ;
  summary->has_barrier = true;
}

static void note_fill(Summary *summary, const Buffer *buffer) {
  if (is_tracked(buffer))
    note(summary, fill_area(buffer), buffer->ring->slots > 1 ? MERGE : WRITE);
}

// The fills land, and the slots change areas.
static void note_landing(Summary *summary, const Ring *ring) {
  for (int i = 0; i < ring->buffers.count; i++) {
    const Buffer *buffer = ring->buffers.items[i];
    if (is_tracked(buffer))
      summary->tail[read_area(buffer)] = summary->tail[fill_area(buffer)] = WRITE;
  }
}

// A tile that has left its wait to this loop lands with the loop's first fills.
static void note_earlier_landings(Summary *summary, const Op *wait) {
  if (!op_ring(wait)->runs_ahead)
    return;
  WALK_OPS(op, wait->block) {
    for (int i = 0; i < op->operands.count; i++) {
      const Buffer *buffer = op_operand(op, i)->buffer;
      if (buffer && buffer->ring && buffer->ring->lands_with_next_loop)
        note_landing(summary, buffer->ring);
    }
  }
}

static void note_buffer_writes(Summary *summary, const Op *op) {
  if (op->code == OP_SHARE)
    note(summary, read_area(op_result(op)->buffer), WRITE);
  else if (op->code == OP_EXCHANGE)
    note_exchange(summary, op);
  else if (op->code == OP_COPY || op->code == OP_PUT)
    note_fill(summary, op_buffer(op));
  else if (op->code == OP_WAIT || op->code == OP_CLOSE)
    note_landing(summary, op_ring(op));
  else if (op_buffer(op) && !op_is(op, WRITES_TENSOR)) // There each warp keeps to its own part.
    note(summary, read_area(op_buffer(op)), WRITE);
  if (op->code == OP_WAIT)
    note_earlier_landings(summary, op);
}

static Access tensor_access(const Op *op) {
  if (old_values(op)) // They show the order.
    return WRITE;
  if (op_is_atomic(op) && op->slice.combine != OP_ADD)
    return op->slice.combine == OP_MAXIMUM ? RAISE : LOWER;
  if (op_is_atomic(op) || op->slice.is_alone)
    return MERGE;
  return op_is(op, WRITES_TENSOR) ? WRITE : READ;
}

static Summary summarise_single_op(const Placer *placer, const Op *op) {
  Summary summary = new_summary(placer);
  for (int i = 0; i < op->operands.count; i++)
    if (is_tracked(op_operand(op, i)->buffer))
      note(&summary, read_area(op_operand(op, i)->buffer), READ);
  note_buffer_writes(&summary, op);
  if (op_is(op, ACCESS))
    note(&summary, tensor_area(placer, op), tensor_access(op));
  return summary;
}

// ---- Regions. These functions place the barriers within what they summarise.

static Summary summarise_block(const Placer *placer, Block *block);

static void merge(const Placer *placer, Accesses into, const unsigned char *from) {
  for (int i = 0; i < placer->all_areas; i++)
    into[i] |= from[i];
}

static Summary summarise_loop(const Placer *placer, Op *loop) {
  Summary body = summarise_block(placer, loop_body(loop));
  // Grid points do not touch what others write.
  int area_count = op_is_grid_loop(loop) ? placer->buffer_areas : placer->all_areas;
  if (any_conflict(placer, &body, &body, area_count)) {
    Builder builder = builder_at_start(placer->lowering->kernel, loop_body(loop));
    build_op(&builder, OP_BARRIER);
    memset(body.head, 0, (size_t)placer->all_areas);
  }
  body.has_barrier = false; // It may not run at all.
  return body;
}

static Summary summarise_branch(const Placer *placer, Op *branch) {
  Summary either = summarise_block(placer, branch_then(branch));
  Summary otherwise = summarise_block(placer, branch_else(branch));
  merge(placer, either.head, otherwise.head);
  merge(placer, either.tail, otherwise.tail);
  either.has_barrier &= otherwise.has_barrier;
  return either;
}

static Summary summarise_op(const Placer *placer, Op *op) {
  switch (op_flow(op)) {
  case FLOW_LOOP: return summarise_loop(placer, op);
  case FLOW_BRANCH: return summarise_branch(placer, op);
  case FLOW_PARALLEL: // No role's region holds one.
  case FLOW_STRAIGHT: break;
  }
  return summarise_single_op(placer, op);
}

static void pass_barrier(const Placer *placer, Summary *summary) {
  memset(summary->tail, 0, (size_t)placer->all_areas);
  summary->has_barrier = true;
}

static Summary summarise_block(const Placer *placer, Block *block) {
  Summary so_far = new_summary(placer);
  FOR_EACH_OP(op, block) {
    if (op_is(op, PURE) && !op_is(op, ANY_DOT))
      continue;
    Summary next = summarise_op(placer, op);
    if (any_conflict(placer, &so_far, &next, placer->all_areas)) {
      Builder builder = builder_before(placer->lowering->kernel, op);
      build_op(&builder, OP_BARRIER);
      pass_barrier(placer, &so_far);
    }
    if (!so_far.has_barrier)
      merge(placer, so_far.head, next.head);
    if (next.has_barrier)
      pass_barrier(placer, &so_far);
    merge(placer, so_far.tail, next.tail);
  }
  return so_far;
}

// ---- Fences

static bool ring_feeds_async(const Ring *ring) {
  for (int i = 0; i < ring->buffers.count; i++)
    if (ring->buffers.items[i]->feeds_async)
      return true;
  return false;
}

// What threads write is ordered before an asynchronous product's reads only by a proxy fence, which
// the writers must pass before they meet the readers.
static void place_fences(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    const Ring *ring = op_ring(op);
    if (op->code == OP_SHARE)
      op->share.has_fence = op_result(op)->buffer->feeds_async;
    if (op->code == OP_WAIT && !ring_joins_roles(ring))
      op->wait.has_fence = ring_feeds_async(ring) && !ring->lands_with_next_loop;
    if (op->code == OP_COMMIT && ring_joins_roles(ring))
      op->commit.has_fence = ring_feeds_async(ring) && ring->completion != COMPLETION_BYTE_COUNT;
  }
}

void place_barriers(Lowering *lowering) {
  int buffer_areas = AREAS_PER_BUFFER * lowering->buffers.count;
  Placer placer = {lowering, buffer_areas, buffer_areas + lowering->kernel->parameters.count};
  for (int i = 0; i < lowering->roles.count; i++)
    if (!lowering->roles.items[i]->is_one_thread)
      summarise_block(&placer, lowering->roles.items[i]->region);
  place_fences(lowering);
}
