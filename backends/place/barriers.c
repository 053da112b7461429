// Places barriers from the accesses: two that conflict, in shared or global memory, may come from
// different threads, so a barrier must stand between them on every path.
//
// The things accessed are the tensors and the buffers; a ring's buffer counts as two, the slots
// being filled and the slots being read. Produced rings have their own mbarriers and do not count.
#include "backends/place/place.h"

#include <string.h>

typedef enum Access {
  READ = 1,
  WRITE = 2,
  MERGE = 4, // A write that its like never disturbs: an atomic add, or the fill of another slot.
} Access;

// For each thing, the kinds of access to it.
typedef unsigned char *Accesses;

typedef struct Summary {
  Accesses exposed; // Those that no barrier within precedes.
  Accesses tail;    // Those that no barrier within follows.
  bool is_sealed;   // Every path through has a barrier.
} Summary;

typedef struct Placer {
  Lowering *lowering;
  int first_tensor, count;
} Placer;

static Summary new_summary(const Placer *placer) {
  Accesses both = arena_allocate(placer->lowering->arena, 2 * (size_t)placer->count);
  return (Summary){both, both + placer->count, false};
}

static void merge(const Placer *placer, Accesses into, const unsigned char *from) {
  for (int i = 0; i < placer->count; i++)
    into[i] |= from[i];
}

static bool things_conflict(const Placer *placer, int a, Access earlier, int b, Access later) {
  if (a == b)
    return (earlier | later) != READ && (earlier | later) != MERGE;
  if ((earlier | later) == READ || a / 2 == b / 2 || larger(a, b) >= placer->first_tensor)
    return false;
  const Buffer *buffer = placer->lowering->buffers.items[a / 2];
  return buffer_overlaps(placer->lowering->buffers.items[b / 2], buffer->address,
                         buffer_bytes(buffer));
}

static bool conflict(const Placer *placer, const unsigned char *earlier, const unsigned char *later,
                     int count) {
  for (int b = 0; b < count; b++)
    for (int a = 0; later[b] && a < count; a++)
      if (earlier[a] && things_conflict(placer, a, earlier[a], b, later[b]))
        return true;
  return false;
}

static void touch(Summary *summary, int thing, Access access) {
  summary->exposed[thing] |= access;
  summary->tail[thing] |= access;
}

static bool counts(const Buffer *buffer) {
  return buffer && !(buffer->ring && ring_joins_roles(buffer->ring));
}

static int read_side(const Buffer *buffer) {
  return 2 * buffer->id;
}

static int fill_side(const Buffer *buffer) {
  return 2 * buffer->id + (buffer->ring->slots > 1);
}

static void summarise_shared(Op *op, Summary *summary) {
  for (int i = 0; i < op->operands.count; i++)
    if (counts(op_operand(op, i)->buffer))
      touch(summary, read_side(op_operand(op, i)->buffer), READ);
  if (op->code == OP_SHARE) {
    touch(summary, read_side(op_result(op)->buffer), WRITE);
    op->share.has_fence = op_result(op)->buffer->feeds_async;
  }
  if (op_attributes(op) == ATTRIBUTE_ACCUMULATOR_MOVE)
    touch(summary, read_side(op_buffer(op)), WRITE);
  if (op->code == OP_EXCHANGE) { // It has a barrier of its own, in the middle.
    summary->exposed[read_side(op_buffer(op))] = WRITE;
    summary->tail[read_side(op_buffer(op))] = READ;
    summary->is_sealed = true;
  }
  if ((op->code == OP_COPY || op->code == OP_PUT) && counts(op_buffer(op)))
    touch(summary, fill_side(op_buffer(op)), op_ring(op)->slots > 1 ? MERGE : WRITE);
  // Here the fills land, and the slots change sides.
  for (int i = 0; (op->code == OP_WAIT || op->code == OP_CLOSE) && i < op_ring(op)->buffers.count;
       i++) {
    const Buffer *buffer = op_ring(op)->buffers.items[i];
    if (counts(buffer)) {
      summary->tail[read_side(buffer)] = summary->tail[fill_side(buffer)] = WRITE;
      if (op->code == OP_WAIT)
        op->wait.has_fence |= buffer->feeds_async && !op_ring(op)->lands_with_next_loop;
    }
  }
}

static Summary summarise_block(const Placer *placer, Block *block);

static Summary summarise_loop(const Placer *placer, Op *loop) {
  Summary body = summarise_block(placer, loop_body(loop));
  // Grid points do not touch what others write.
  if (conflict(placer, body.tail, body.exposed,
               op_is_grid_loop(loop) ? placer->first_tensor : placer->count)) {
    Builder builder = builder_at_start(placer->lowering->kernel, loop_body(loop));
    build_op(&builder, OP_BARRIER);
    memset(body.exposed, 0, (size_t)placer->count);
  }
  body.is_sealed = false; // It may not run at all.
  return body;
}

static Summary summarise_op(const Placer *placer, Op *op) {
  if (op->code == OP_FOR)
    return summarise_loop(placer, op);
  if (op->code == OP_IF) {
    Summary taken = summarise_block(placer, branch_then(op));
    Summary other = summarise_block(placer, branch_else(op));
    merge(placer, taken.exposed, other.exposed);
    merge(placer, taken.tail, other.tail);
    taken.is_sealed &= other.is_sealed;
    return taken;
  }
  Summary summary = new_summary(placer);
  summarise_shared(op, &summary);
  if (op_is(op, ACCESS))
    touch(&summary, placer->first_tensor + op->slice.parameter,
          op->code == OP_STORE || op->code == OP_TENSOR_STORE ? WRITE
          : op->code == OP_ATOMIC_ADD                         ? MERGE
                                                              : READ);
  return summary;
}

static void seal(const Placer *placer, Summary *summary) {
  memset(summary->tail, 0, (size_t)placer->count);
  summary->is_sealed = true;
}

static Summary summarise_block(const Placer *placer, Block *block) {
  Summary whole = new_summary(placer);
  FOR_EACH_OP(op, block) {
    if (op_is(op, PURE) && !op_is(op, ANY_DOT))
      continue;
    Summary next = summarise_op(placer, op);
    if (conflict(placer, whole.tail, next.exposed, placer->count)) {
      Builder builder = builder_before(placer->lowering->kernel, op);
      build_op(&builder, OP_BARRIER);
      seal(placer, &whole);
    }
    if (!whole.is_sealed)
      merge(placer, whole.exposed, next.exposed);
    if (next.is_sealed)
      seal(placer, &whole);
    merge(placer, whole.tail, next.tail);
  }
  return whole;
}

void place_barriers(Lowering *lowering) {
  int first_tensor = 2 * lowering->buffers.count;
  Placer placer = {lowering, first_tensor, first_tensor + lowering->kernel->parameters.count};
  summarise_block(&placer, lowering_main_role(lowering)->region);
}
