// Questions about the IR. build.c changes it.
#include "ir/operands.h"
#include "support/linear.h"

const OpcodeInfo opcode_info[OPCODE_COUNT] = {
#define OP(code, name, operand_count, traits, attributes)                                          \
  {name, operand_count, traits, ATTRIBUTE_##attributes},
#include "ir/ops.def"
#undef OP
};

#define OP(code, ...)                                                                              \
  _Static_assert(OP_##code >= OP_IOTA, #code " must follow IOTA, where ELEMENTWISE_OPS ends");
#define SCALAR_OP(code, ...)                                                                       \
  _Static_assert(OP_##code == (int)SCALAR_##code,                                                  \
                 "support/scalar.h lists " #code " at the same place");
#include "ir/ops.def"
#undef OP

static Op *first_in_regions(const Op *op, int from) {
  for (int i = from; i < op->regions.count; i++)
    if (op_region(op, i)->first)
      return op_region(op, i)->first;
  return NULL;
}

Op *op_walk_across(const Op *op, const Block *root) {
  Op *next = first_in_regions(op, 0);
  while (!next) {
    if (op->next || op->block == root)
      return op->next;
    const Op *owner = op->block->owner;
    next = first_in_regions(owner, op->block->index + 1);
    op = owner;
  }
  return next;
}

int slice_axis(const Slice *slice, int tile_axis) {
  int to_skip = 1 - tile_axis;
  for (int axis = slice->rank - 1; axis >= 0; axis--)
    if (slice->extents[axis] && to_skip-- == 0)
      return axis;
  return -1;
}

Type slice_type_of(Element element, const Slice *slice) {
  int row_axis = slice_axis(slice, 0), column_axis = slice_axis(slice, 1);
  if (column_axis < 0)
    return (Type){element, slice->index_rows, slice->index_columns};
  int rows = row_axis < 0 ? larger(slice->index_rows, 1) : slice->extents[row_axis];
  return (Type){element, rows, slice->extents[column_axis]};
}

Type slice_type(const Kernel *kernel, const Slice *slice) {
  return slice_type_of(kernel->parameters.items[slice->parameter].element, slice);
}

int loop_find_carried(const Op *loop, const Value *current) {
  for (int i = 0; i < loop_carried_count(loop); i++)
    if (loop_carried(loop, i).current == current)
      return i;
  return -1;
}

int value_result_index(const Value *value) {
  int index = 0;
  while (value->op->results.items[index] != value)
    index++;
  return index;
}

Value *value_unbroadcast(const Value *value) {
  while (value_is(value, OP_BROADCAST))
    value = op_operand(value->op, 0);
  return (Value *)value;
}

const Op *value_constant(const Value *value) {
  value = value_unbroadcast(value);
  return value_is(value, OP_CONSTANT) ? value->op : NULL;
}

bool value_is_number(const Value *value, double number) {
  const Op *constant = value_constant(value);
  return constant && constant->number == number;
}

// `visits` bounds the search, since values that are used twice could make it exponential.
static bool follows_from_iota(const Value *value, int *visits) {
  if (value_is(value, OP_CONSTANT) || value_is(value, OP_IOTA))
    return true;
  if (!value_has_trait(value, PURE) || !value->op->operands.count || --*visits < 0)
    return false;
  for (int i = 0; i < value->op->operands.count; i++)
    if (!follows_from_iota(op_operand(value->op, i), visits))
      return false;
  return true;
}

bool value_follows_from_iota(const Value *value) {
  enum { MOST_VISITS = 64 };
  return follows_from_iota(value, &(int){MOST_VISITS});
}

bool block_contains(const Block *outer, const Block *inner) {
  while (inner != outer && inner->owner)
    inner = inner->owner->block;
  return inner == outer;
}

bool block_has(const Block *block, Opcode code) {
  WALK_OPS(op, block) {
    if (op->code == code)
      return true;
  }
  return false;
}

// The op after `inner`, among `outer` and the ops in its regions; null after the last.
static const Op *next_within(const Op *outer, const Op *inner) {
  const Op *next = op_walk_next(inner, outer->block);
  return next == outer->next ? NULL : next;
}

bool op_uses(const Op *op, const Value *value) {
  for (const Op *inner = op; inner; inner = next_within(op, inner))
    for (int i = 0; i < inner->operands.count; i++)
      if (op_operand(inner, i) == value)
        return true;
  return false;
}

bool op_has_effect(const Op *op) {
  if (!op_has_regions(op))
    return op_is(op, EFFECT);
  for (const Op *inner = op; inner; inner = next_within(op, inner))
    if (op_is(inner, EFFECT))
      return true;
  return false;
}

void walk_sources(SourceWalk *walk, Value *root) {
  if (walk->is_pending(walk->context, root))
    LIST_PUSH(walk->arena, &walk->path, root);
  while (walk->path.count) {
    Value *value = walk->path.items[walk->path.count - 1], *source = NULL;
    for (int i = 0; !source && value->op && i < value->op->operands.count; i++)
      if (walk->is_pending(walk->context, op_operand(value->op, i)))
        source = op_operand(value->op, i);
    if (source) {
      LIST_PUSH(walk->arena, &walk->path, source);
    } else {
      walk->path.count--;
      walk->visit(walk->context, value);
    }
  }
}
