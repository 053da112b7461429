// Builds ops whose types follow from their operands'.
#include "ir/build_tiles.h"

#include "ir/pick.h"

Value *build_broadcast(Builder *at, Value *value, Type type) {
  if (type_same_shape(value->type, type))
    return value;
  return build(at, OP_BROADCAST, type_with(type, value->type.element), value, NULL, NULL);
}

Value *build_number(Builder *at, Type type, double number) {
  return build_broadcast(at, build_constant(at, type.element, number), type);
}

Value *build_with(Builder *at, Opcode code, Value *value, double number) {
  return build_binary(at, code, value, build_number(at, value->type, number));
}

Value *build_select(Builder *at, Value *condition, Value *if_true, Value *if_false) {
  return build(at, OP_SELECT, if_true->type, condition, if_true, if_false);
}

Value *build_cast(Builder *at, Value *value, Element element) {
  return build(at, OP_CAST, type_with(value->type, element), value, NULL, NULL);
}

Value *build_transpose(Builder *at, Value *tile) {
  Type type = {tile->type.element, tile->type.columns, tile->type.rows};
  return build(at, OP_TRANSPOSE, type, tile, NULL, NULL);
}

Value *build_reduction(Builder *at, Opcode combine, Value *tile, int axis) {
  Value *result = build(at, OP_REDUCE, type_resized(tile->type, axis, 1), tile, NULL, NULL);
  result->op->reduction = (Reduction){.combine = combine, .axis = axis};
  return result;
}

Value *build_numbers_along(Builder *at, Type type, int axis) {
  Value *row =
      build(at, OP_IOTA, (Type){ELEMENT_I32, 1, type_extent(type, axis)}, NULL, NULL, NULL);
  return axis ? row : build_transpose(at, row);
}

Value *build_column_numbers(Builder *at, Type type) {
  return build_broadcast(at, build_numbers_along(at, type, 1), type);
}

Value *build_has_bit(Builder *at, Type type, int axis, int bit) {
  Value *own = build_with(at, OP_AND, build_numbers_along(at, type, axis), bit);
  return build_broadcast(at, build_with(at, OP_NOT_EQUAL, own, 0), type);
}

Value *build_cleared(Builder *at, Type type) {
  return build_number(at, type, element_decode(type.element, 0));
}

Value *build_take(Builder *at, Value *tile, Value *rows, Value *columns) {
  Type type = {tile->type.element, larger(rows->type.rows, columns->type.rows),
               larger(rows->type.columns, columns->type.columns)};
  rows = build_broadcast(at, rows, type);
  return build(at, OP_TAKE, type, tile, rows, build_broadcast(at, columns, type));
}

Value *build_pick(Builder *at, Value *tile, Type type, Pick pick) {
  Value *picked = build(at, OP_PICK, type, tile, NULL, NULL);
  picked->op->pick = pick;
  return picked;
}

Value *build_group_pick(Builder *at, Value *tile, int columns, int group_columns, int column) {
  Pick pick = {.origin = COLUMN(column)};
  for (int row = 1; row < tile->type.rows; row *= 2)
    pick_set_source(&pick, ROW(row), ROW(row));
  int source = tile->type.columns / (columns / group_columns);
  for (int group = group_columns; group < columns; group *= 2, source *= 2)
    pick_set_source(&pick, COLUMN(group), COLUMN(source));
  return build_pick(at, tile, (Type){tile->type.element, tile->type.rows, columns}, pick);
}
