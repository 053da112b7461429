// A buffer lives from the first op that mentions it to the last, in the order of the program.
#include "backends/place/lifetimes.h"

typedef struct Walk {
  const Lowering *lowering;
  Lifetime *lifetimes;
  const Role *role;
  int position;
} Walk;

static void mention(Walk *walk, const Buffer *buffer) {
  if (!buffer)
    return;
  Lifetime *lifetime = &walk->lifetimes[buffer->id];
  if (!lifetime->role) {
    lifetime->role = walk->role;
    lifetime->first = walk->position;
  }
  lifetime->last = walk->position;
  lifetime->is_between_roles = buffer->ring && ring_joins_roles(buffer->ring);
  if (buffer->box_rows || lifetime->role != walk->role)
    lifetime->is_unbounded = true;
}

static void mention_buffers_of(Walk *walk, const Op *op) {
  mention(walk, op_buffer(op));
  if (op->code == OP_BULK_ADD) // TMA reads on after the op.
    walk->lifetimes[op_buffer(op)->id].is_unbounded = true;
  if (op->code == OP_CLUSTER_SUM)
    walk->lifetimes[op_buffer(op)->id].follows_rings = true;
  const Ring *ring = op_ring(op);
  if (ring)
    for (int i = 0; i < ring->buffers.count; i++)
      mention(walk, ring->buffers.items[i]);
  for (int i = 0; i < op->operands.count; i++)
    mention(walk, op_operand(op, i)->buffer);
  for (int i = 0; i < op->results.count; i++)
    mention(walk, op->results.items[i]->buffer);
}

// What a loop takes from outside must last through all of it.
static void extend_through_loop(Walk *walk, int loop_start) {
  for (int i = 0; i < walk->lowering->buffers.count; i++) {
    Lifetime *lifetime = &walk->lifetimes[i];
    if (lifetime->first < loop_start && lifetime->last > loop_start)
      lifetime->last = walk->position;
  }
}

static void walk_block(Walk *walk, const Block *block) {
  for (const Op *op = block->first; op; op = op->next) {
    int start = ++walk->position;
    mention_buffers_of(walk, op);
    if (op->code == OP_EXCHANGE)
      walk->lifetimes[op_buffer(op)->id].exchange = op;
    FOR_EACH_REGION (region, op) {
      walk_block(walk, region);
    }
    if (op_repeats(op))
      extend_through_loop(walk, start);
  }
}

const Lifetime *find_lifetimes(const Lowering *lowering) {
  Walk walk = {.lowering = lowering,
               .lifetimes = ARENA_ARRAY(lowering->arena, Lifetime, lowering->buffers.count)};
  for (int i = 0; i < lowering->roles.count; i++) {
    walk.role = lowering->roles.items[i];
    walk_block(&walk, walk.role->region);
  }
  return walk.lifetimes;
}

bool lifetimes_overlap(const Lifetime *a, const Lifetime *b) {
  if ((a->follows_rings && b->is_between_roles) || (b->follows_rings && a->is_between_roles))
    return false;
  if (a->is_unbounded || b->is_unbounded || a->role != b->role)
    return true;
  return a->first <= b->last && b->first <= a->last;
}
