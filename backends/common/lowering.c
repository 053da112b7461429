#include "backends/common/lowering.h"

#include <string.h>

Lowering *lowering_new(Kernel *kernel, const BackendOptions *options, Choices choices,
                       Remarks *remarks) {
  Lowering *lowering = ARENA_NEW(kernel->arena, Lowering);
  *lowering = (Lowering){.arena = kernel->arena,
                         .kernel = kernel,
                         .options = options,
                         .platform = {options->target, options->ptx_version},
                         .choices = choices,
                         .remarks = remarks};
  return lowering;
}

Buffer *lowering_add_buffer(Lowering *lowering, Type type) {
  Buffer *buffer = ARENA_NEW(lowering->arena, Buffer);
  *buffer = (Buffer){.id = lowering->buffers.count, .type = type};
  LIST_PUSH(lowering->arena, &lowering->buffers, buffer);
  return buffer;
}

const Layout *lowering_keep_layout(Lowering *lowering, Layout layout) {
  return arena_copy(lowering->arena, &layout, sizeof layout);
}

bool lowering_has(const Lowering *lowering, Opcode code) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == code)
      return true;
  }
  return false;
}

Block *consumer_block(const Lowering *lowering) {
  Block *top = lowering->kernel->top;
  return lowering->has_producer ? op_region(top->last, ROLE_CONSUMERS) : top;
}

TensorMap tensor_map_of(const Op *access) {
  const Buffer *buffer = op_buffer(access);
  TensorMap map = {.parameter = access->slice.parameter, .swizzle = buffer->span};
  for (int axis = 0; axis < access->slice.rank; axis++)
    map.box[axis] = access->slice.extents[axis] ? buffer->box_rows : 1;
  map.box[access->slice.rank - 1] = buffer->span / element_info[buffer->type.element].bytes;
  return map;
}

int entry_find_map(const Entry *entry, const TensorMap *map) {
  for (int i = 0; i < entry->maps.count; i++)
    if (!memcmp(&entry->maps.items[i], map, sizeof *map))
      return i;
  return -1;
}
