// Places the buffers in shared memory. Two may share bytes if they are never live together.
#include "backends/place/place.h"

#include <limits.h>

enum { WIDEST_ALIGNMENT = 1024, ROOM_FOR_SCRATCH = 32 * 1024, MOST_ROUND_BITS = 5 };

typedef struct Lifetime {
  int first, last; // Positions in program order; 0 if nothing mentions the buffer.
  bool is_placed;
  const Op *conversion; // If it is a scratch.
} Lifetime;

typedef struct Allocator {
  Lowering *lowering;
  Lifetime *lifetimes;
  LIST(Buffer *) placed; // By address.
  int position, end;
} Allocator;

static void mention(Allocator *allocator, const Buffer *buffer) {
  if (!buffer)
    return;
  Lifetime *lifetime = &allocator->lifetimes[buffer->id];
  lifetime->first = lifetime->first ? lifetime->first : allocator->position;
  lifetime->last = larger(lifetime->last, allocator->position);
  if (buffer->box_rows) // TMA keeps its own time.
    *lifetime = (Lifetime){.first = 1, .last = INT_MAX};
}

static void find_lifetimes(Allocator *allocator, const Block *block) {
  for (const Op *op = block->first; op; op = op->next) {
    int start = ++allocator->position;
    mention(allocator, op_buffer(op));
    if (op->code == OP_EXCHANGE)
      allocator->lifetimes[op_buffer(op)->id].conversion = op;
    for (int i = 0; op_ring(op) && i < op_ring(op)->buffers.count; i++)
      mention(allocator, op_ring(op)->buffers.items[i]);
    for (int i = 0; i < op->operands.count; i++)
      mention(allocator, op_operand(op, i)->buffer);
    for (int i = 0; i < op->results.count; i++)
      mention(allocator, op->results.items[i]->buffer);
    FOR_EACH_REGION (region, op) {
      find_lifetimes(allocator, region);
    }
    // What a loop takes from outside must last through all of it.
    for (int i = 0; op->code == OP_FOR && i < allocator->lowering->buffers.count; i++)
      if (allocator->lifetimes[i].first < start && allocator->lifetimes[i].last > start)
        mention(allocator, allocator->lowering->buffers.items[i]);
  }
}

static int lowest_free_address(const Allocator *allocator, const Buffer *buffer) {
  const Lifetime *own = &allocator->lifetimes[buffer->id];
  int alignment = larger(smaller(buffer_slot_bytes(buffer), WIDEST_ALIGNMENT), WIDEST_ACCESS);
  int address = 0, bytes = buffer_bytes(buffer);
  for (int i = 0; i < allocator->placed.count; i++) {
    const Buffer *other = allocator->placed.items[i];
    const Lifetime *its = &allocator->lifetimes[other->id];
    if (its->first <= own->last && own->first <= its->last &&
        buffer_overlaps(other, address, bytes))
      address = round_up(other->address + buffer_bytes(other), alignment);
  }
  return address;
}

static void place(Allocator *allocator, Buffer *buffer) {
  buffer->address = lowest_free_address(allocator, buffer);
  allocator->lifetimes[buffer->id].is_placed = true;
  allocator->end = larger(allocator->end, buffer->address + buffer_bytes(buffer));
  LIST_PUSH(allocator->lowering->arena, &allocator->placed, buffer);
  Buffer **placed = allocator->placed.items;
  for (int i = allocator->placed.count - 1; i && placed[i - 1]->address > buffer->address; i--) {
    placed[i] = placed[i - 1];
    placed[i - 1] = buffer;
  }
}

// A conversion takes more rounds rather than much more memory than the kernel needs anyway.
static void size_scratch(const Allocator *allocator, Buffer *buffer, const Op *conversion) {
  int limit = allocator->lowering->platform.target->shared_per_block - WIDEST_ALIGNMENT;
  int most = smaller(MOST_ROUND_BITS, bits_count(type_bits(buffer->type)));
  for (int round_bits = 0; round_bits <= most; round_bits++) {
    buffer_arrange_scratch(buffer, op_operand(conversion, 0)->layout, op_result(conversion)->layout,
                           round_bits);
    int end = lowest_free_address(allocator, buffer) + buffer_bytes(buffer);
    if (end <= allocator->end || (end <= limit && buffer_bytes(buffer) <= ROOM_FOR_SCRATCH))
      return;
  }
}

// TMA's first, then the largest; scratch, whose size can yield, comes last.
static Buffer *next_to_place(const Allocator *allocator) {
  Buffer *best = NULL;
  int64_t best_rank = -1;
  for (int i = 0; i < allocator->lowering->buffers.count; i++) {
    Buffer *buffer = allocator->lowering->buffers.items[i];
    const Lifetime *lifetime = &allocator->lifetimes[i];
    if (!lifetime->first || lifetime->is_placed)
      continue;
    int64_t tier = lifetime->last == INT_MAX ? 2 : !lifetime->conversion;
    int64_t rank = tier << 32 | buffer_bytes(buffer);
    if (rank > best_rank) {
      best = buffer;
      best_rank = rank;
    }
  }
  return best;
}

static void suit_writers(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    Buffer *buffer = op->code == OP_SHARE  ? op_result(op)->buffer
                     : op->code == OP_COPY ? op_buffer(op)
                                           : NULL;
    if (!buffer || buffer->feeds_async || buffer->box_rows)
      continue;
    Layout layout = op->code == OP_SHARE ? *op_operand(op, 0)->layout
                                         : layout_blocked(buffer->type, op->slice.width,
                                                          lowering_role(lowering, op)->warps);
    buffer_suit_writer(buffer, &layout);
  }
}

void allocate_buffers(Lowering *lowering) {
  suit_writers(lowering);
  Allocator allocator = {.lowering = lowering,
                         .lifetimes =
                             ARENA_ARRAY(lowering->arena, Lifetime, lowering->buffers.count)};
  find_lifetimes(&allocator, lowering_main_role(lowering)->region);
  // Past this nothing fits anyway, and stopping keeps the sums within an int.
  int hopeless = 64 * lowering->platform.target->shared_per_block;
  for (Buffer *buffer; allocator.end < hopeless && (buffer = next_to_place(&allocator));) {
    Lifetime *lifetime = &allocator.lifetimes[buffer->id];
    if (lifetime->conversion)
      size_scratch(&allocator, buffer, lifetime->conversion);
    place(&allocator, buffer);
  }
  for (int i = 0; i < lowering->rings.count; i++) {
    Ring *ring = lowering->rings.items[i];
    if (ring_joins_roles(ring)) {
      ring->full_barriers = round_up(allocator.end, MBARRIER_BYTES);
      ring->empty_barriers = ring->full_barriers + ring->slots * MBARRIER_BYTES;
      allocator.end = ring->empty_barriers + ring->slots * MBARRIER_BYTES;
    }
  }
  lowering->entry.shared_bytes = allocator.end;
}
