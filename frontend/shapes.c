// `reshape`, `concat` and `repeat`. Each is a `take` whose positions follow from `iota`, which the
// back end turns into a change of layout.
#include "frontend/builtin.h"

#include "support/linear.h"

const char line_axis_meaning[] = "0 runs down its columns, and 1 along its rows";

Value *build_take_along(Builder *at, Value *tile, int axis, Value *positions) {
  Value *lines = build_numbers_along(at, tile->type, 1 - axis);
  return axis ? build_take(at, tile, lines, positions) : build_take(at, tile, positions, lines);
}

Value *build_stepped_part(Builder *at, Value *tile, int axis, int first, int step, int extent) {
  if (first == 0 && step == 1 && extent == type_extent(tile->type, axis))
    return tile;
  Value *numbers = build_numbers_along(at, type_resized(tile->type, axis, extent), axis);
  Value *steps = build_with(at, OP_MULTIPLY, numbers, step);
  return build_take_along(at, tile, axis, build_with(at, OP_ADD, steps, first));
}

Value *build_repeat(Builder *at, Value *tile, int count, int axis) {
  int extent = type_extent(tile->type, axis);
  Type type = type_resized(tile->type, axis, extent * count);
  if (extent == 1 || count == 1)
    return build_broadcast(at, tile, type);
  Value *numbers = build_numbers_along(at, type, axis);
  return build_take_along(at, tile, axis, build_with(at, OP_DIVIDE, numbers, count));
}

bool need_result_shape(Checker *checker, const Invocation *call, Type type) {
  int extent = larger(type.rows, type.columns);
  if (extent <= MAX_TILE_EXTENT)
    return need_size_within_limit(checker, type, call->name.location);
  refuse_with_advice(checker, call->name.location, "loop over smaller tiles",
                     "a tile's extent must be from 1 to %d, but `%s` gives one of %d",
                     MAX_TILE_EXTENT, call->name.text, extent);
  return false;
}

Operand check_reshape(Checker *checker, const Invocation *call) {
  Location location = call->name.location;
  Operand tile = need_tile(checker, call->arguments[0], "what is reshaped");
  Type type = {.element = ELEMENT_I32};
  bool is_sound = need_extent(checker, call->arguments[1], &type.rows);
  is_sound &= need_extent(checker, call->arguments[2], &type.columns);
  if (!is_sound || tile.kind == OPERAND_ERROR)
    return silent_error;
  if (type.rows * type.columns != tile.type.rows * tile.type.columns)
    return refuse_with_advice(checker, location, NULL,
                              "`reshape` keeps every element, but %s has %d, and [%d, %d] has %d",
                              describe(checker, tile), tile.type.rows * tile.type.columns,
                              type.rows, type.columns, type.rows * type.columns);
  if (type_same_shape(type, tile.type))
    return tile;
  Builder *at = builder_for(checker, location);
  Value *row_starts = build_with(at, OP_MULTIPLY, build_numbers_along(at, type, 0), type.columns);
  row_starts = build_broadcast(at, row_starts, type);
  Value *places = build_binary(at, OP_ADD, row_starts, build_column_numbers(at, type));
  Value *rows = build_with(at, OP_DIVIDE, places, tile.type.columns);
  Value *columns = build_with(at, OP_REMAINDER, places, tile.type.columns);
  return operand_of(build_take(at, tile.value, rows, columns), location);
}

// The tile, with its first element at `first` among `numbers`. Elsewhere the result is anything,
// and repeats the tile where that is cheapest.
static Value *build_placed(Builder *at, Value *tile, int axis, Value *numbers, int first) {
  int extent = type_extent(tile->type, axis);
  if (first % extent == 0 && bits_count((uint32_t)extent) == 1)
    return build_take_along(at, tile, axis, build_with(at, OP_AND, numbers, extent - 1));
  return build_take_along(at, tile, axis, build_with(at, OP_SUBTRACT, numbers, first));
}

Operand check_concat(Checker *checker, const Invocation *call) {
  Location location = call->name.location;
  Operand a = need_tile(checker, call->arguments[0], "an operand of `concat`");
  Operand b = need_tile(checker, call->arguments[1], "an operand of `concat`");
  int axis;
  if (!need_axis(checker, call->arguments[2], line_axis_meaning, &axis) ||
      a.kind == OPERAND_ERROR || b.kind == OPERAND_ERROR)
    return silent_error;
  if (a.type.element != b.type.element)
    return refuse(checker, location,
                  "the operands of `concat` must have one type, but they are %s and %s; cast one",
                  element_info[a.type.element].name, element_info[b.type.element].name);
  if (type_extent(a.type, 1 - axis) != type_extent(b.type, 1 - axis))
    return refuse_with_advice(
        checker, location, NULL,
        "`concat` cannot join [%d, %d] and [%d, %d] along axis %d: they need as many %s",
        a.type.rows, a.type.columns, b.type.rows, b.type.columns, axis, axis ? "rows" : "columns");
  int seam = type_extent(a.type, axis);
  Type type = type_resized(a.type, axis, seam + type_extent(b.type, axis));
  if (!need_result_shape(checker, call, type))
    return silent_error;
  Builder *at = builder_for(checker, location);
  Value *numbers = build_numbers_along(at, type, axis);
  Value *is_first = build_broadcast(at, build_with(at, OP_LESS, numbers, seam), type);
  Value *first = build_placed(at, a.value, axis, numbers, 0);
  Value *second = build_placed(at, b.value, axis, numbers, seam);
  return operand_of(build_select(at, is_first, first, second), location);
}

Operand check_repeat(Checker *checker, const Invocation *call) {
  Location location = call->name.location;
  Operand tile = need_tile(checker, call->arguments[0], "what is repeated");
  int64_t count;
  int axis;
  bool is_sound = need_integer_constant(checker, call->arguments[1], "a count of repeats", &count);
  is_sound &= need_axis(checker, call->arguments[2], line_axis_meaning, &axis);
  if (!is_sound || tile.kind == OPERAND_ERROR)
    return silent_error;
  if (count < 1 || count > MAX_TILE_EXTENT)
    return refuse_with_advice(checker, call->arguments[1].location, NULL,
                              "a count of repeats must be from 1 to %d, but this is %s",
                              MAX_TILE_EXTENT, constant_text(checker, call->arguments[1]));
  Type type = type_resized(tile.type, axis, type_extent(tile.type, axis) * (int)count);
  if (!need_result_shape(checker, call, type))
    return silent_error;
  return operand_of(build_repeat(builder_for(checker, location), tile.value, (int)count, axis),
                    location);
}
