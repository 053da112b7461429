// Questions about roles and rings, and the making of their ops.
#include "ir/lowered.h"

void ring_add_buffer(Arena *arena, Ring *ring, Buffer *buffer) {
  buffer->ring = ring;
  LIST_PUSH(arena, &ring->buffers, buffer);
}

Ring *op_ring(const Op *op) {
  switch (op_attributes(op)) {
  case ATTRIBUTE_RING: return op->ring;
  case ATTRIBUTE_COMMIT: return op->commit.ring;
  case ATTRIBUTE_WAIT: return op->wait.ring;
  case ATTRIBUTE_RELEASE: return op->release.ring;
  case ATTRIBUTE_PUT:
  case ATTRIBUTE_TRANSFER: return op_buffer(op)->ring;
  default: return NULL;
  }
}

const Role *block_role(const Block *block) {
  for (; block->owner; block = block->owner->block)
    if (block->owner->code == OP_ROLES)
      return block->owner->roles.list.items[block->index];
  return NULL;
}

const Role *ring_op_side(const Op *op) {
  bool reads = op->code == OP_WAIT || op->code == OP_RELEASE;
  return reads ? op_ring(op)->reader : op_ring(op)->writer;
}

const Role *op_given_role(const Op *op) {
  if (op->role)
    return op->role;
  return op_ring(op) ? ring_op_side(op) : NULL;
}

const Role *op_role(const Op *op) {
  const Role *around = block_role(op->block);
  return around ? around : op_given_role(op);
}

static Buffer **buffer_attribute(Op *op) {
  switch (op_attributes(op)) {
  case ATTRIBUTE_SCRATCH: return &op->scratch;
  case ATTRIBUTE_ACCUMULATOR_MOVE: return &op->accumulator_move.scratch;
  case ATTRIBUTE_TRANSFER: return &op->transfer.buffer;
  case ATTRIBUTE_PUT: return &op->put.buffer;
  default: return NULL;
  }
}

Buffer *op_buffer(const Op *op) {
  Buffer **attribute = buffer_attribute((Op *)op);
  return attribute ? *attribute : NULL;
}

const Buffer *filled_buffer(const Op *op) {
  if (op->code == OP_COPY)
    return op_buffer(op);
  const Use *use = op->code == OP_LOAD ? op_result(op)->uses : NULL;
  return use && use->user->code == OP_PUT ? op_buffer(use->user) : NULL;
}

void op_set_buffer(Op *op, Buffer *buffer) {
  *buffer_attribute(op) = buffer;
}

Op *build_ring_op(Builder *builder, Opcode code, Ring *ring) {
  Op *op = build_op(builder, code);
  if (code == OP_COMMIT)
    op->commit.ring = ring;
  else if (code == OP_WAIT)
    op->wait.ring = ring;
  else if (code == OP_RELEASE)
    op->release.ring = ring;
  else
    op->ring = ring;
  return op;
}

Op *build_put(Builder *builder, Value *tile, Buffer *buffer) {
  Op *put = build_op(builder, OP_PUT);
  put->put.buffer = buffer;
  op_add_operand(builder->kernel, put, tile);
  return put;
}

Value *ring_op_slot(const Op *op) {
  bool writes_buffer = op->code == OP_COPY || op->code == OP_PUT;
  return writes_buffer ? op_last_operand(op) : op_operand(op, 0);
}

Value *release_guard(const Op *release) {
  return release->release.is_guarded ? op_operand(release, 0) : NULL;
}

bool value_fits_storage(const Value *tile, Storage storage) {
  bool is_uniform = value_is(tile, OP_BROADCAST) && !type_is_tile(op_operand(tile->op, 0)->type);
  return tile->storage == storage || (storage == STORAGE_OPAQUE && is_uniform);
}

unsigned reduction_lanes(const Op *op) {
  const LinearMap *from = &op_operand(op, 0)->layout->threads,
                  *to = &op_result(op)->layout->threads;
  unsigned lanes = 0;
  for (int lane = 0; lane < LANE_BITS; lane++)
    if (from->images[lane] & coordinate_axis(op->reduction.axis) && !to->images[lane])
      lanes |= 1U << lane;
  return lanes ^ op->reduction.late_lanes; // The second of the pair has no others.
}
