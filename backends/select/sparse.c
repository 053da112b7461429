// Rewrites each `expand` that no sparse instruction has taken as selects among picked columns.
#include "backends/select/select.h"
#include "backends/select/tiles.h"

enum { GROUP = 4 };

Value *build_spread(Builder *at, Value *value, Type type) {
  if (type_same_shape(value->type, type))
    return value;
  return build(at, OP_BROADCAST, type_with(type, value->type.element), value, NULL, NULL);
}

Value *build_number(Builder *at, Type type, double number) {
  return build_spread(at, build_constant(at, type.element, number), type);
}

Value *build_with(Builder *at, Opcode code, Value *value, double number) {
  return build_binary(at, code, value, build_number(at, value->type, number));
}

Value *build_cast(Builder *at, Value *value, Element element) {
  return build(at, OP_CAST, type_with(value->type, element), value, NULL, NULL);
}

Value *build_transpose(Builder *at, Value *tile) {
  Type type = {tile->type.element, tile->type.columns, tile->type.rows};
  return build(at, OP_TRANSPOSE, type, tile, NULL, NULL);
}

Value *build_columns(Builder *at, Type type) {
  Value *row = build(at, OP_IOTA, (Type){ELEMENT_I32, 1, type.columns}, NULL, NULL, NULL);
  return build_spread(at, row, type);
}

Value *build_pick(Builder *at, Value *tile, int columns, int group, int index) {
  Value *picked =
      build(at, OP_PICK, (Type){tile->type.element, tile->type.rows, columns}, tile, NULL, NULL);
  picked->op->pick = (Pick){.group_columns = group, .column = index};
  return picked;
}

static Value *build_expansion(Builder *at, Value *values, Value *indices, Type type) {
  Value *column = build_columns(at, type), *place = build_with(at, OP_AND, column, GROUP - 1);
  Value *word =
      build_pick(at, build_cast(at, indices, ELEMENT_I32), type.columns, SPARSE_WORD_COLUMNS, 0);
  // A group of four columns has four bits of the word.
  Value *fields = build_binary(at, OP_SHIFT_RIGHT, word,
                               build_with(at, OP_AND, column, SPARSE_WORD_COLUMNS - GROUP));
  Value *dense = build_number(at, type, 0);
  for (int i = 0; i < 2; i++) {
    Value *field = build_with(at, OP_AND, build_with(at, OP_SHIFT_RIGHT, fields, 2 * i), GROUP - 1);
    dense = build(at, OP_SELECT, type, build_binary(at, OP_EQUAL, field, place),
                  build_pick(at, values, type.columns, GROUP, i), dense);
  }
  return dense;
}

void expand_sparse_tiles(Lowering *lowering) {
  if (!lowering_has(lowering, OP_EXPAND))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code != OP_EXPAND)
      continue;
    Builder at = builder_before(lowering->kernel, op);
    value_replace(op_result(op),
                  build_expansion(&at, op_operand(op, 0), op_operand(op, 1), op_result(op)->type));
  }
  ir_remove_dead(lowering->kernel);
}
