#include "backends/layout/convert.h"

#include "backends/common/product.h"

static LinearMap map_to_source(const Op *op, LinearMap map) {
  for (int i = 0; i < map.count; i++)
    map.images[i] = layout_source(op, map.images[i]);
  return map;
}

const Layout *layout_through(Lowering *lowering, const Op *op, const Layout *layout,
                             const Value *to) {
  if (!layout || op_is(op, ELEMENTWISE))
    return layout;
  LinearMap blocks = map_to_source(op, layout->blocks);
  LinearMap threads = map_to_source(op, layout->threads);
  return lowering_keep_layout(lowering, layout_across_blocks(blocks, threads, to->type));
}

// The lanes of each warp hold its elements in order.
static const Layout *table_layout(Lowering *lowering, const Op *take) {
  Type type = take_source(take)->type;
  LinearMap threads = linear_spread(type_bits(type));
  threads.count = thread_bit_count(lowering_role(lowering, take)->warps);
  return lowering_keep_layout(lowering, layout_of(threads, type));
}

const Layout *index_layout(Lowering *lowering, const Op *access, int axis) {
  Type type = slice_start(access, axis)->type;
  if (access->code == OP_COPY) {
    Type copied = slice_type(lowering->kernel, &access->slice);
    Layout layout = layout_of_copy(access, copied, lowering_role(lowering, access)->warps);
    return lowering_keep_layout(lowering, layout_of(layout.threads, type));
  }
  const Layout *layout = accessed_tile(access)->layout;
  return layout ? lowering_keep_layout(lowering, layout_of(layout->threads, type)) : NULL;
}

const Layout *needed_layout(Lowering *lowering, const Op *op, int index) {
  switch (op->code) {
  case OP_DOT:
  case OP_SPARSE_DOT: return lowering_keep_layout(lowering, product_layout(op_product(op), index));
  case OP_FOR: return loop_carried(op, index - LOOP_FIRST_INITIAL).result->layout;
  case OP_YIELD: return op->block->owner->results.items[index]->layout;
  case ELEMENTWISE_OPS:
  case OP_TRANSPOSE:
  case OP_BROADCAST:
    return layout_through(lowering, op, op_result(op)->layout, op_operand(op, index));
  case OP_PICK: return layout_before_pick(lowering, op);
  case OP_TAKE:
  case OP_LOOK_UP: return index == TAKE_SOURCE ? table_layout(lowering, op) : op_result(op)->layout;
  case OP_LOAD:
  case OP_COPY:
  case OP_STORE:
  case OP_ATOMIC:
    if (index < op->slice.rank)
      return index_layout(lowering, op, index);
    return old_values(op) ? old_values(op)->layout : NULL;
  // These take any layout.
  case OP_REDUCE:
  case OP_PRINT:
  case OP_ASSERT:
  case OP_SHARE:
  case OP_PUT:
  // These have no tile in registers among their operands.
  case OP_CONSTANT:
  case OP_PARAMETER:
  case OP_DIMENSION:
  case OP_IOTA:
  case OP_EXPAND:
  case OP_REQUIRE:
  case OP_GRID:
  case OP_IF:
  case OP_BLOCK_INDEX:
  case OP_CLUSTER_RANK:
  case OP_CLUSTER_SIZE:
  case OP_ROLES:
  // These have none either, or are made once layouts are assigned.
  case OP_RESCALE:
  case OP_DUPLICATE:
  case OP_RAMP:
  case OP_SHUFFLE:
  case OP_EXCHANGE:
  case OP_UNSHARE:
  case OP_FETCH:
  case OP_TO_ACCUMULATOR:
  case OP_FROM_ACCUMULATOR:
  case OP_TENSOR_STORE:
  case OP_BULK_ADD:
  case OP_DOT_START:
  case OP_SPARSE_DOT_START:
  case OP_DOT_WAIT:
  case OP_BARRIER:
  case OP_CLUSTER_SUM:
  case OP_TAKE_TURN:
  case OP_PASS_TURN:
  case OP_OPEN:
  case OP_ACQUIRE:
  case OP_COMMIT:
  case OP_WAIT:
  case OP_RELEASE:
  case OP_CLOSE:
  case OP_DRAIN:
  case OP_ADVANCE:
  case OP_EMPTY_BARRIER: return NULL;
  }
  return NULL;
}

const Layout *default_layout(Lowering *lowering, const Op *user, Type type, int width) {
  const Role *role = lowering_role(lowering, user);
  int strip_elements = strip_width(type.rows) * strip_width(type.columns);
  int for_each_thread = larger(strip_elements / strip_width(role_threads(role)), 1);
  width = smaller(smaller(width, for_each_thread), strip_width(type.columns));
  return lowering_keep_layout(lowering, layout_blocked(type, width, role->warps));
}

Value *build_exchange(Lowering *lowering, Builder *builder, Value *value, const Layout *layout) {
  Value *converted = build(builder, OP_EXCHANGE, value->type, value, NULL, NULL);
  converted->layout = layout;
  converted->op->scratch = lowering_add_buffer(lowering, value->type);
  return converted;
}

Value *build_conversion(Lowering *lowering, Builder *builder, Value *value, const Layout *layout) {
  if (layout_equal(value->layout, layout))
    return value;
  if (!has_shuffles(lowering) || !layout_is_shuffle(value->layout, layout))
    return build_exchange(lowering, builder, value, layout);
  Value *converted = build(builder, OP_SHUFFLE, value->type, value, NULL, NULL);
  converted->layout = layout;
  return converted;
}
