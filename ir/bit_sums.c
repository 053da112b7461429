// Follows `iota` through the integer ops that keep a sum's form.
#include "ir/bit_sums.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_TERM = 1 << 24 }; // So that no sum of terms wraps.

// ---- Questions

int bit_sum_at(const BitSum *sum, Coordinate at) {
  int number = sum->constant;
  for (; at; at &= at - 1)
    number += sum->weights[bits_log2(at)];
  return number;
}

BitSum bit_sum_within(const BitSum *sum, TilePart part) {
  BitSum within = *sum;
  within.constant = bit_sum_at(sum, part.setting);
  for (Coordinate bits = part.fixed_bits; bits; bits &= bits - 1)
    within.weights[bits_log2(bits)] = 0;
  return within;
}

Coordinate bit_sum_bits(const BitSum *sum) {
  Coordinate bits = 0;
  for (int bit = 0; bit < COORDINATE_BITS; bit++)
    bits |= (Coordinate)(sum->weights[bit] != 0) << bit;
  return bits;
}

// What the strips of one axis add, of those that lie in the part.
static SumRange range_of_strips(const BitSum *sum, TilePart part, int axis) {
  Coordinate bits = type_strip_bits(part.type) & coordinate_axis(axis);
  SumRange range = {INT32_MAX, INT32_MIN};
  for (int strip = 0; strip < strip_count(axis ? part.type.columns : part.type.rows); strip++) {
    Coordinate at = bits_spread((uint32_t)strip, bits);
    if ((at ^ part.setting) & part.fixed_bits & bits)
      continue;
    int added = bit_sum_at(sum, at) - sum->constant;
    range = (SumRange){smaller(range.least, added), larger(range.most, added)};
  }
  return range;
}

SumRange bit_sum_range(const BitSum *sum, TilePart part) {
  Coordinate even = type_bits(part.type) & ~type_strip_bits(part.type);
  int base = bit_sum_at(sum, part.setting & even);
  SumRange rows = range_of_strips(sum, part, 0), columns = range_of_strips(sum, part, 1);
  SumRange range = {base + rows.least + columns.least, base + rows.most + columns.most};
  for (Coordinate bits = even & ~part.fixed_bits; bits; bits &= bits - 1) {
    range.least += smaller(sum->weights[bits_log2(bits)], 0);
    range.most += larger(sum->weights[bits_log2(bits)], 0);
  }
  return range;
}

bool bit_sum_is_below(const BitSum *sum, Type type, int end) {
  if (!sum || sum->has_offset)
    return false;
  SumRange range = bit_sum_range(sum, (TilePart){.type = type});
  return range.least >= 0 && range.most < end;
}

bool bit_sum_counts_along(const BitSum *sum, Type type, int axis) {
  BitSum counting = {0};
  for (int step = 1; step < type_extent(type, axis); step *= 2)
    counting.weights[bits_log2(coordinate_on(axis, step))] = step;
  return !memcmp(sum->weights, counting.weights, sizeof sum->weights);
}

bool bit_sum_is_binary(const BitSum *sum) {
  uint32_t taken = 0, inverted = 0;
  for (int bit = 0; bit < COORDINATE_BITS; bit++) {
    uint32_t size = (uint32_t)abs(sum->weights[bit]);
    if (bits_count(size) > 1 || size & taken)
      return false;
    taken |= size;
    inverted |= sum->weights[bit] < 0 ? size : 0;
  }
  return !sum->has_offset && sum->constant >= 0 && ((uint32_t)sum->constant & taken) == inverted;
}

// ---- Arithmetic. Each function changes `sum`, and returns false if the result has no such form.

static bool set_term(int *term, int64_t number) {
  *term = (int)number;
  return llabs(number) <= LARGEST_TERM;
}

// sum * factor + other
static bool scale_and_add(BitSum *sum, int64_t factor, const BitSum *other) {
  bool fits = set_term(&sum->constant, sum->constant * factor + other->constant);
  for (int bit = 0; bit < COORDINATE_BITS; bit++)
    fits &= set_term(&sum->weights[bit], sum->weights[bit] * factor + other->weights[bit]);
  sum->has_offset |= other->has_offset;
  return fits;
}

static bool scale(BitSum *sum, int64_t factor) {
  return scale_and_add(sum, factor, &(BitSum){0});
}

// The weights that are no multiples of the divisor must never carry into the quotient.
static bool divide(BitSum *sum, Type type, int divisor, bool gives_remainder) {
  TilePart whole = {.type = type};
  if (divisor < 1 || sum->has_offset || bit_sum_range(sum, whole).least < 0)
    return false;
  BitSum quotient = {0}, remainder = *sum;
  for (int bit = 0; bit < COORDINATE_BITS; bit++)
    if (sum->weights[bit] % divisor == 0) {
      quotient.weights[bit] = sum->weights[bit] / divisor;
      remainder.weights[bit] = 0;
    }
  SumRange range = bit_sum_range(&remainder, whole);
  quotient.constant = range.least / divisor;
  remainder.constant -= quotient.constant * divisor;
  *sum = gives_remainder ? remainder : quotient;
  return range.least >= 0 && range.most / divisor == quotient.constant;
}

static bool apply_mask(BitSum *sum, Opcode code, int mask) {
  if (!bit_sum_is_binary(sum) || (mask < 0 && code != OP_AND))
    return false;
  for (int bit = 0; bit < COORDINATE_BITS; bit++) {
    bool is_in_mask = abs(sum->weights[bit]) & mask;
    if (code == OP_XOR && is_in_mask)
      sum->weights[bit] = -sum->weights[bit];
    else if (code != OP_XOR && is_in_mask == (code == OP_OR))
      sum->weights[bit] = 0;
  }
  sum->constant = (int)scalar_apply_to_integers(opcode_scalar(code), sum->constant, mask);
  return true;
}

static bool apply_constant(BitSum *sum, const Op *op, int number) {
  Type type = op_result(op)->type;
  int power = number >= 0 && number <= bits_log2(LARGEST_TERM) ? 1 << number : 0;
  switch (op->code) {
  case OP_MULTIPLY: return scale(sum, number);
  case OP_SHIFT_LEFT: return power && scale(sum, power);
  case OP_SHIFT_RIGHT: return divide(sum, type, power, false);
  case OP_DIVIDE: return divide(sum, type, number, false);
  case OP_REMAINDER: return divide(sum, type, number, true);
  case OP_AND:
  case OP_OR:
  case OP_XOR: return apply_mask(sum, op->code, number);
  default: return false;
  }
}

static bool is_constant(const BitSum *sum) {
  return !sum->has_offset && !bit_sum_bits(sum);
}

// `sum` starts as the first operand's, and `last` is the last one's.
static bool apply_elementwise(BitSum *sum, const Op *op, const BitSum *last) {
  if (op->code == OP_ADD)
    return scale_and_add(sum, 1, last);
  if (op->code == OP_NEGATE)
    return scale(sum, -1);
  if (op->code == OP_SUBTRACT)
    return scale(sum, -1) && scale_and_add(sum, 1, last) && scale(sum, -1);
  if (op->operands.count != 2)
    return false;
  if (!bit_sum_bits(sum) && !bit_sum_bits(last) && (sum->has_offset || last->has_offset)) {
    *sum = (BitSum){.has_offset = true};
    return true;
  }
  return is_constant(last) && apply_constant(sum, op, last->constant);
}

static void transpose(BitSum *sum) {
  BitSum before = *sum;
  for (int bit = 0; bit < COORDINATE_BITS; bit++)
    sum->weights[bits_log2(coordinate_transpose(UINT32_C(1) << bit))] = before.weights[bit];
}

// ---- The kernel

static bool find_sum(const Value *value, const BitSum *const *sums, BitSum *sum) {
  const Op *op = value->op;
  *sum = (BitSum){0};
  if (value_is(value, OP_CONSTANT))
    return set_term(&sum->constant, (int64_t)op->number);
  if (!type_is_tile(value->type)) {
    sum->has_offset = true;
    return true;
  }
  if (value_is(value, OP_IOTA)) {
    for (int bit = 0; 1 << bit < value->type.columns; bit++)
      sum->weights[bit] = 1 << bit;
    return true;
  }
  if (!value_has_trait(value, PURE) || !sums[op_operand(op, 0)->id] ||
      !sums[op_last_operand(op)->id])
    return false;
  *sum = *sums[op_operand(op, 0)->id];
  if (op->code == OP_TRANSPOSE)
    transpose(sum);
  if (op_is(op, ELEMENTWISE))
    return apply_elementwise(sum, op, sums[op_last_operand(op)->id]);
  return op->code == OP_TRANSPOSE || op->code == OP_BROADCAST;
}

static void find_sums_of(Arena *arena, const ValueList *values, const BitSum **sums) {
  for (int i = 0; i < values->count; i++) {
    const Value *value = values->items[i];
    BitSum sum;
    if (value->type.element == ELEMENT_I32 && find_sum(value, sums, &sum))
      sums[value->id] = arena_copy(arena, &sum, sizeof sum);
  }
}

const BitSum *const *find_bit_sums(const Kernel *kernel) {
  const BitSum **sums = ARENA_ARRAY(kernel->arena, const BitSum *, kernel->value_count);
  WALK_OPS(op, kernel->top) {
    find_sums_of(kernel->arena, &op->results, sums);
    FOR_EACH_REGION (region, op) {
      find_sums_of(kernel->arena, &region->arguments, sums);
    }
  }
  return sums;
}
