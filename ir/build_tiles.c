// Builds ops whose types follow from their operands'.
#include "ir/build_tiles.h"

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

Value *build_column_numbers(Builder *at, Type type) {
  Value *row = build(at, OP_IOTA, (Type){ELEMENT_I32, 1, type.columns}, NULL, NULL, NULL);
  return build_broadcast(at, row, type);
}

Value *build_pick(Builder *at, Value *tile, int columns, Pick pick) {
  Type type = {tile->type.element, tile->type.rows, columns};
  Value *picked = build(at, OP_PICK, type, tile, NULL, NULL);
  picked->op->pick = pick;
  return picked;
}
