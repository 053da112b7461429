// A tensor that is a transposed view has its last two axes the other way round in memory. This
// rewrites a kernel to name them in that order, so that no later step knows of views:
//
//     w[k +: 32, j +: 64]    becomes    transpose(w[j +: 64, k +: 32])
#include "ir/passes.h"

static Value *build_transposition(Builder at, Value *tile) {
  Type type = {tile->type.element, tile->type.columns, tile->type.rows};
  return build(&at, OP_TRANSPOSE, type, tile, NULL, NULL);
}

static void turn_result(Kernel *kernel, Op *access) {
  Value *tile = op_result(access);
  tile->type = (Type){tile->type.element, tile->type.columns, tile->type.rows};
  value_replace(tile, build_transposition(builder_after(kernel, access), tile));
}

static void turn_access(Kernel *kernel, Op *access) {
  int rank = access->slice.rank, *extents = access->slice.extents + rank - 2;
  op_swap_operands(access, rank - 2);     // The starts,
  op_swap_operands(access, 2 * rank - 2); // and the limits.
  int first = extents[0];
  extents[0] = extents[1];
  extents[1] = first;
  if (!extents[0] || !extents[1]) // The ranges are still in the same order.
    return;
  if (op_is(access, WRITES_TENSOR))
    op_set_operand(access, slice_operand_count(access),
                   build_transposition(builder_before(kernel, access), stored_value(access)));
  if (access->results.count)
    turn_result(kernel, access);
}

void ir_turn_views(Kernel *kernel) {
  WALK_OPS(op, kernel->top) {
    if (op_is(op, ACCESS) && kernel->parameters.items[op->slice.parameter].is_transposed)
      turn_access(kernel, op);
  }
  for (int i = 0; i < kernel->parameters.count; i++) {
    Parameter *tensor = &kernel->parameters.items[i];
    if (!tensor->is_transposed)
      continue;
    Value *last = tensor->shape[tensor->rank - 1];
    tensor->shape[tensor->rank - 1] = tensor->shape[tensor->rank - 2];
    tensor->shape[tensor->rank - 2] = last;
  }
}
