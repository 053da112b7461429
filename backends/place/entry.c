// Reads off the lowered kernel what a launch must pass to it, and must first check.
#include "backends/place/place.h"

static void note_access(Lowering *lowering, const Op *access, Condition *condition) {
  int bytes =
      access_sure_width(access) * element_info[lowering_tensor(lowering, access)->element].bytes;
  condition->alignment = larger(condition->alignment, bytes);
  bool is_mapped = op_buffer(access) && op_buffer(access)->box_rows;
  // TMA's loads stop at the very end of a row, but its stores only at the next 16 bytes, as
  // does the warp that fetches a tile whose rows a limit takes whole.
  int last = access->slice.rank - 1;
  bool cuts_rows = access_has_limit(lowering, access) &&
                   slice_limit(access, last) == lowering_tensor(lowering, access)->shape[last];
  if (!is_mapped || access->code == OP_TENSOR_STORE || cuts_rows)
    condition->row_alignment = larger(condition->row_alignment, bytes);
  if (!is_mapped)
    return;
  condition->is_mapped = true;
  TensorMap map = tensor_map_of(access);
  if (entry_find_map(&lowering->entry, &map) < 0)
    LIST_PUSH(lowering->arena, &lowering->entry.maps, map);
}

// `--assume-aligned` promises nothing of the target of an atomic add, or of a lone row beside a
// product. Nor does it promise that a tensor which is read up to a limit is not empty.
static bool asks_more_than_assumed(const Lowering *lowering, const Op *access, bool has_product) {
  if (access_sure_width(access) == 1)
    return false;
  bool is_asked = lowering->may_ask[access->slice.parameter];
  if (op_is(access, WRITES_TENSOR))
    return is_asked && op_is_atomic(access);
  bool is_mapped = op_buffer(access) && op_buffer(access)->box_rows;
  bool is_row = slice_type(lowering->kernel, &access->slice).rows <= 1;
  return (is_mapped && access_has_limit(lowering, access)) || (is_asked && is_row && has_product);
}

static void compare_with_assumption(Lowering *lowering) {
  bool has_product = false;
  WALK_OPS(op, lowering->kernel->top) {
    has_product |= op_product(op) != NULL;
  }
  WALK_OPS(op, lowering->kernel->top) {
    if (op_is(op, ACCESS) && asks_more_than_assumed(lowering, op, has_product))
      lowering->entry.asks_more_than_assumed = true;
  }
}

static void list_conditions(Lowering *lowering) {
  const Kernel *kernel = lowering->kernel;
  for (int i = 0; i < kernel->parameters.count; i++) {
    int bytes = element_info[kernel->parameters.items[i].element].bytes;
    int declared = larger(kernel->parameters.items[i].alignment, bytes);
    Condition condition = {i, declared, declared, false};
    WALK_OPS(op, kernel->top) {
      if (op_is(op, ACCESS) && op->slice.parameter == i)
        note_access(lowering, op, &condition);
    }
    bool needs_whole_bytes =
        lowering_alignment(lowering, i) && element_is_packed(kernel->parameters.items[i].element);
    if (condition.alignment > bytes || needs_whole_bytes)
      LIST_PUSH(lowering->arena, &lowering->entry.conditions, condition);
  }
}

static void list_arguments(Arena *arena, const Kernel *kernel, Entry *entry) {
  for (int i = 0; i < kernel->parameters.count; i++) {
    int rank = kernel->parameters.items[i].rank;
    LIST_PUSH(arena, &entry->arguments,
              (EntryArgument){rank ? LAUNCHER_ARGUMENT_ADDRESS : LAUNCHER_ARGUMENT_SCALAR, i, 0});
    for (int axis = 0; axis < rank - 1; axis++)
      LIST_PUSH(arena, &entry->arguments, (EntryArgument){LAUNCHER_ARGUMENT_STRIDE, i, axis});
  }
  for (int i = 0; i < kernel->dimensions.count; i++)
    if (!kernel->dimensions.items[i].is_fixed)
      LIST_PUSH(arena, &entry->arguments, (EntryArgument){LAUNCHER_ARGUMENT_DIMENSION, i, 0});
  for (int i = 0; i < entry->maps.count; i++)
    LIST_PUSH(arena, &entry->arguments, (EntryArgument){LAUNCHER_ARGUMENT_TENSOR_MAP, i, 0});
}

void describe_entry(Lowering *lowering) {
  lowering->entry.can_overlap =
      instruction_is_legal(&instructions[PTX_AWAIT_PRIOR_GRID], lowering->platform);
  list_conditions(lowering);
  compare_with_assumption(lowering);
  list_arguments(lowering->arena, lowering->kernel, &lowering->entry);
}
