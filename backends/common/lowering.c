#include "backends/common/lowering.h"

#include <string.h>

static bool is_in_loop(const Op *op) {
  for (const Op *owner = op->block->owner; owner; owner = owner->block->owner)
    if (owner->code == OP_FOR)
      return true;
  return false;
}

bool *find_askable_tensors(const Kernel *kernel, Aligned aligned) {
  bool *may_ask = ARENA_ARRAY(kernel->arena, bool, kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++)
    may_ask[i] = aligned == ALIGNED_ALL && !kernel->parameters.items[i].alignment;
  if (aligned != ALIGNED_STREAMS)
    return may_ask;
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_LOAD && is_in_loop(op))
      may_ask[op->slice.parameter] = !kernel->parameters.items[op->slice.parameter].alignment;
  }
  return may_ask;
}

Lowering *lowering_new(Kernel *kernel, const BackendOptions *options, Choices choices,
                       Remarks *remarks) {
  Lowering *lowering = ARENA_NEW(kernel->arena, Lowering);
  *lowering = (Lowering){.arena = kernel->arena,
                         .kernel = kernel,
                         .options = options,
                         .platform = {options->target, options->ptx_version},
                         .choices = choices,
                         .remarks = remarks};
  lowering_add_role(lowering, "consumers", choices.warps);
  lowering->may_ask = find_askable_tensors(kernel, choices.aligned);
  return lowering;
}

int lowering_free_shared(const Lowering *lowering) {
  enum { ROOM_FOR_THE_REST = 1024 };
  int64_t room = lowering->platform.target->shared_per_block - ROOM_FOR_THE_REST;
  for (int i = 0; i < lowering->buffers.count; i++)
    room -= buffer_bytes(lowering->buffers.items[i]);
  return room > 0 ? (int)room : 0;
}

Buffer *lowering_add_buffer(Lowering *lowering, Type type) {
  Buffer *buffer = ARENA_NEW(lowering->arena, Buffer);
  *buffer = (Buffer){.id = lowering->buffers.count, .storage = STORAGE_SHARED, .type = type};
  LIST_PUSH(lowering->arena, &lowering->buffers, buffer);
  return buffer;
}

Buffer *lowering_copy_buffer(Lowering *lowering, const Buffer *buffer) {
  Buffer *copy = lowering_add_buffer(lowering, buffer->type);
  int id = copy->id;
  *copy = *buffer;
  copy->id = id;
  return copy;
}

const Layout *lowering_keep_layout(Lowering *lowering, Layout layout) {
  return arena_copy(lowering->arena, &layout, sizeof layout);
}

bool lowering_has(const Lowering *lowering, Opcode code) {
  return block_has(lowering->kernel->top, code);
}

Role *lowering_add_role(Lowering *lowering, const char *name, int warps) {
  Role *role = ARENA_NEW(lowering->arena, Role);
  *role =
      (Role){.name = name, .warps = warps, .region = lowering->kernel->top, .barrier = NO_BARRIER};
  LIST_PUSH(lowering->arena, &lowering->roles, role);
  return role;
}

Ring *lowering_add_ring(Lowering *lowering, const Role *writer, const Role *reader,
                        Completion completion, int slots) {
  Ring *ring = ARENA_NEW(lowering->arena, Ring);
  *ring = (Ring){.id = lowering->rings.count,
                 .writer = writer,
                 .reader = reader,
                 .completion = completion,
                 .slots = slots};
  LIST_PUSH(lowering->arena, &lowering->rings, ring);
  return ring;
}

int lowering_deepest_ring(const Lowering *lowering) {
  int slots = 0;
  for (int i = 0; i < lowering->rings.count; i++)
    slots = larger(slots, lowering->rings.items[i]->slots);
  return slots;
}

const Role *lowering_producer(const Lowering *lowering) {
  for (int i = 0; i < lowering->rings.count; i++)
    if (lowering->rings.items[i]->completion == COMPLETION_BYTE_COUNT)
      return lowering->rings.items[i]->writer;
  return NULL;
}

const Role *lowering_converter(const Lowering *lowering) {
  for (int i = 1; i < lowering->roles.count; i++)
    if (lowering->roles.items[i] != lowering_producer(lowering))
      return lowering->roles.items[i];
  return NULL;
}

CopyMethod ring_copy_method(const Ring *ring) {
  static const CopyMethod methods[] = {[COMPLETION_STORES] = COPY_SYNC,
                                       [COMPLETION_COPY_GROUPS] = COPY_ASYNC,
                                       [COMPLETION_BYTE_COUNT] = COPY_TMA};
  return methods[ring->completion];
}

bool access_has_limit(const Lowering *lowering, const Op *access) {
  for (int axis = 0; axis < access->slice.rank; axis++)
    if (slice_limit(access, axis) != lowering_tensor(lowering, access)->shape[axis])
      return true;
  return false;
}

TensorMap tensor_map_of(const Op *access) {
  const Buffer *buffer = op_buffer(access);
  TensorMap map = {.parameter = access->slice.parameter, .swizzle = buffer->panels.row_bytes};
  for (int axis = 0; axis < access->slice.rank; axis++)
    map.box[axis] = access->slice.extents[axis] ? buffer->box_rows : 1;
  map.box[access->slice.rank - 1] =
      buffer->panels.row_bytes / element_info[buffer->type.element].bytes;
  return map;
}

int entry_find_map(const Entry *entry, const TensorMap *map) {
  for (int i = 0; i < entry->maps.count; i++)
    if (!memcmp(&entry->maps.items[i], map, sizeof *map))
      return i;
  return -1;
}
