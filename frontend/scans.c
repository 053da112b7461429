// `cumsum`, `argmax`, `argmin` and `argsort`, in terms of reductions and takes. Each of those takes
// only rearranges the bits of a position, so it stays within a thread, or is a shuffle, wherever
// the layout has that bit.
#include "frontend/builtin.h"

#include "support/linear.h"

#include <math.h>

typedef struct Lines {
  Value *tile; // Null after an error.
  int axis, extent;
} Lines;

static Lines check_lines(Checker *checker, const Invocation *call) {
  const char *role = arena_format(checker->arena, "the first argument of `%s`", call->name.text);
  Operand tile = need_tile(checker, call->arguments[0], role);
  int axis;
  if (!need_axis(checker, call->arguments[1], line_axis_meaning, &axis) ||
      tile.kind == OPERAND_ERROR)
    return (Lines){0};
  if (call->code != OP_ADD && !element_info[tile.type.element].has_arithmetic)
    tile = apply_cast(checker, tile, accumulator_element(tile.type.element), call->name.location);
  tile = need_reducible(checker, call, tile, axis);
  if (tile.kind == OPERAND_ERROR)
    return (Lines){0};
  return (Lines){tile.value, axis, type_extent(tile.type, axis)};
}

// The first `extent` elements of each line, with zeros beyond its end.
static Value *build_resized(Builder *at, Value *tile, int axis, int extent) {
  return build_stepped_part(at, tile, axis, 0, 1, extent);
}

// ---- Running sums

// For each element, the sum of those before it: those before its pair, and the pair's first if it
// is the second.
static Value *build_earlier_sums(Builder *at, Value *tile, int axis) {
  int extent = type_extent(tile->type, axis), pairs = extent / 2;
  if (extent == 1)
    return build_number(at, tile->type, 0);
  if (extent % 2) {
    Value *padded = build_resized(at, tile, axis, bits_ceiling(extent));
    return build_resized(at, build_earlier_sums(at, padded, axis), axis, extent);
  }
  Value *first = build_stepped_part(at, tile, axis, 0, 2, pairs);
  Value *second = build_stepped_part(at, tile, axis, 1, 2, pairs);
  Value *before_first = build_earlier_sums(at, build_binary(at, OP_ADD, first, second), axis);
  Value *before_second = build_repeat(at, build_binary(at, OP_ADD, before_first, first), 2, axis);
  before_first = build_repeat(at, before_first, 2, axis);
  return build_select(at, build_has_bit(at, tile->type, axis, 1), before_second, before_first);
}

Operand check_cumsum(Checker *checker, const Invocation *call) {
  Location location = call->name.location;
  Lines lines = check_lines(checker, call);
  if (!lines.tile)
    return silent_error;
  Element element = lines.tile->type.element;
  Operand terms =
      apply_cast(checker, operand_of(lines.tile, location), accumulator_element(element), location);
  Builder *at = builder_for(checker, location);
  Value *earlier = build_earlier_sums(at, terms.value, lines.axis);
  return apply_cast(checker, operand_of(build_binary(at, OP_ADD, earlier, terms.value), location),
                    element, location);
}

// ---- The first extreme

Operand check_extreme_position(Checker *checker, const Invocation *call) {
  Lines lines = check_lines(checker, call);
  if (!lines.tile)
    return silent_error;
  Builder *at = builder_for(checker, call->name.location);
  Type type = type_with(lines.tile->type, ELEMENT_I32);
  Value *extreme = build_reduction(at, call->code, lines.tile, lines.axis);
  Value *is_extreme = build_binary(at, OP_EQUAL, lines.tile, build_broadcast(at, extreme, type));
  Value *numbers = build_broadcast(at, build_numbers_along(at, type, lines.axis), type);
  int none = bits_ceiling(lines.extent); // It stays if all are NaN, and the mask makes it 0.
  Value *candidates = build_select(at, is_extreme, numbers, build_number(at, type, none));
  Value *first = build_reduction(at, OP_MINIMUM, candidates, lines.axis);
  return operand_of(build_with(at, OP_AND, first, none - 1), call->name.location);
}

// ---- Sorting

// Integers in the order of the floats, where both zeros are equal, and all NaNs are equal and last.
static Value *build_float_keys(Builder *at, Value *floats) {
  bool is_double = floats->type.element == ELEMENT_F64;
  if (!is_double)
    floats = build_cast(at, floats, ELEMENT_F32);
  Element element = is_double ? ELEMENT_I64 : ELEMENT_I32;
  Value *bits = build_bitcast(at, floats, element);
  Value *sign = build_number(at, bits->type, element_round(element, -INFINITY));
  Value *size = build_binary(at, OP_AND, bits, build(at, OP_NOT, sign->type, sign, NULL, NULL));
  Value *negated = build(at, OP_NEGATE, size->type, size, NULL, NULL);
  Value *keys = build_select(at, build_with(at, OP_LESS, bits, 0), negated, size);
  Value *last = build_number(at, keys->type, element_round(element, INFINITY));
  return build_select(at, build_binary(at, OP_EQUAL, floats, floats), keys, last);
}

typedef struct Sorter {
  Builder *at;
  int axis;
  Value *keys, *positions; // The positions settle ties, so no two elements are equal.
  Value *numbers;          // Along the axis.
} Sorter;

// Each element meets the one whose place differs in `flipped`, and the lesser takes the lower
// place.
static void compare_and_swap(Sorter *sorter, int flipped) {
  Builder *at = sorter->at;
  Value *partners = build_with(at, OP_XOR, sorter->numbers, flipped);
  Value *keys = build_take_along(at, sorter->keys, sorter->axis, partners);
  Value *positions = build_take_along(at, sorter->positions, sorter->axis, partners);
  Value *ties = build_binary(at, OP_EQUAL, keys, sorter->keys);
  ties = build_binary(at, OP_AND, ties, build_binary(at, OP_LESS, positions, sorter->positions));
  Value *is_less = build_binary(at, OP_OR, ties, build_binary(at, OP_LESS, keys, sorter->keys));
  Value *is_upper =
      build_has_bit(at, keys->type, sorter->axis, (int)bits_highest((uint32_t)flipped));
  Value *swaps = build_binary(at, OP_XOR, is_less, is_upper);
  sorter->keys = build_select(at, swaps, keys, sorter->keys);
  sorter->positions = build_select(at, swaps, positions, sorter->positions);
}

// Batcher's bitonic network, in the form in which every run ascends.
Operand check_argsort(Checker *checker, const Invocation *call) {
  Lines lines = check_lines(checker, call);
  if (!lines.tile)
    return silent_error;
  Builder *at = builder_for(checker, call->name.location);
  int axis = lines.axis, padded = bits_ceiling(lines.extent);
  Value *keys = element_info[lines.tile->type.element].is_float ? build_float_keys(at, lines.tile)
                                                                : lines.tile;
  keys = build_resized(at, keys, axis, padded);
  Type type = keys->type;
  Value *numbers = build_numbers_along(at, type, axis);
  if (padded > lines.extent) {
    Value *is_given = build_broadcast(at, build_with(at, OP_LESS, numbers, lines.extent), type);
    Value *last = build_number(at, type, element_round(type.element, INFINITY));
    keys = build_select(at, is_given, keys, last);
  }
  Sorter sorter = {at, axis, keys, build_broadcast(at, numbers, type), numbers};
  for (int run = 2; run <= padded; run *= 2) {
    compare_and_swap(&sorter, run - 1);
    for (int distance = run / 4; distance; distance /= 2)
      compare_and_swap(&sorter, distance);
  }
  return operand_of(build_resized(at, sorter.positions, axis, lines.extent), call->name.location);
}
