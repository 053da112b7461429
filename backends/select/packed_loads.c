// Turns a load of a packed type into loads of bytes, and a `pick` that unpacks them. A slice that
// may start or end within a byte needs arithmetic to take each element out of its byte.
#include "backends/select/packed.h"

Value *build_byte_position(Builder *at, Value *position, Element element) {
  return build_with(at, OP_SHIFT_RIGHT, position, bits_log2(element_packing(element)));
}

Value *build_low_element(Builder *at, Value *value, Element element) {
  int bits = element_info[element].bits;
  if (!element_info[element].is_signed || element_info[element].is_float)
    return build_with(at, OP_AND, value, (1 << bits) - 1);
  Value *at_top = build_with(at, OP_SHIFT_LEFT, value, 32 - bits);
  return build_with(at, OP_SHIFT_RIGHT, at_top, 32 - bits);
}

// The one along which elements are packed.
static int last_axis(const Op *access) {
  return access->slice.rank - 1;
}

static bool is_on_byte(const Unpacker *unpacker, const Value *position, Element element) {
  return unpacker->facts[position->id].zero_bits >= bits_log2(element_packing(element));
}

// An entry that counts on any alignment of the tensor asks for that too.
bool has_rows_of_whole_bytes(const Unpacker *unpacker, const Op *access) {
  int parameter = access->slice.parameter;
  return lowering_alignment(unpacker->lowering, parameter) ||
         is_on_byte(unpacker, unpacker->lengths[parameter],
                    lowering_tensor(unpacker->lowering, access)->element);
}

static bool has_own_limit(const Unpacker *unpacker, const Op *load) {
  return slice_limit(load, last_axis(load)) != unpacker->lengths[load->slice.parameter];
}

bool loads_whole_bytes(const Unpacker *unpacker, const Op *load) {
  Element element = op_result(load)->type.element;
  int last = last_axis(load);
  if (!has_rows_of_whole_bytes(unpacker, load))
    return false;
  if (has_own_limit(unpacker, load) && !is_on_byte(unpacker, slice_limit(load, last), element))
    return false;
  return load->slice.extents[last] >= element_packing(element) &&
         is_on_byte(unpacker, slice_start(load, last), element);
}

Value *build_byte_load(const Unpacker *unpacker, Op *load, int ahead) {
  Kernel *kernel = unpacker->lowering->kernel;
  const Parameter *tensor = lowering_tensor(unpacker->lowering, load);
  int last = last_axis(load), packing = element_packing(tensor->element);
  Builder at = builder_before(kernel, load);
  Value *first_byte = build_byte_position(&at, slice_start(load, last), tensor->element);
  Value *start = build_with(&at, OP_ADD, first_byte, ahead);
  // A limit that may fall within a byte is applied to the elements instead.
  Value *limit = tensor->shape[last];
  if (has_own_limit(unpacker, load) && loads_whole_bytes(unpacker, load))
    limit = build_byte_position(&at, slice_limit(load, last), tensor->element);

  Op *bytes = build_copy(&at, load, &(ValueMap){.arena = kernel->arena});
  op_set_operand(bytes, last, start);
  op_set_operand(bytes, tensor->rank + last, limit);
  bytes->slice.extents[last] = round_up(load->slice.extents[last], packing) / packing;
  op_result(bytes)->type = slice_type(kernel, &bytes->slice);
  return op_result(bytes);
}

// For each element of the slice, as an i32, the byte that it would be in if the slice started on a
// byte; or the one `ahead` of that.
static Value *build_repeated_bytes(const Unpacker *unpacker, Builder *at, Op *load, int ahead) {
  Value *bytes = build_cast(at, build_byte_load(unpacker, load, ahead), ELEMENT_I32);
  int columns = load->slice.extents[last_axis(load)];
  if (columns <= 1)
    return bytes;
  return build_group_pick(at, bytes, columns, columns / bytes->type.columns, 0);
}

// For each element of a slice: its byte, and which of that byte's elements it is.
typedef struct Positions {
  Value *byte, *place;
} Positions;

// A slice that starts within a byte moves each element along, perhaps into the next byte.
static Positions shift_by_start(const Unpacker *unpacker, Builder *at, Op *load, Positions from) {
  int packing = element_packing(op_result(load)->type.element);
  Value *shift = build_with(at, OP_AND, slice_start(load, last_axis(load)), packing - 1);
  Value *place = build_binary(at, OP_ADD, from.place, build_broadcast(at, shift, from.place->type));
  Value *next_byte = build_repeated_bytes(unpacker, at, load, 1);
  Value *byte = build_select(at, build_with(at, OP_LESS, place, packing), from.byte, next_byte);
  return (Positions){byte, build_with(at, OP_AND, place, packing - 1)};
}

Value *build_zeros_from(Builder *at, const Op *access, Value *end, Value *value) {
  Value *position = build_broadcast(at, slice_start(access, last_axis(access)), value->type);
  if (access->slice.extents[last_axis(access)])
    position = build_binary(at, OP_ADD, build_column_numbers(at, value->type), position);
  Value *is_before = build_binary(at, OP_LESS, position, build_broadcast(at, end, value->type));
  return build_select(at, is_before, value, build_number(at, value->type, 0));
}

static Value *unpack_whole_bytes(const Unpacker *unpacker, Builder *at, Op *load) {
  Type type = op_result(load)->type;
  Value *elements = build_group_pick(at, build_byte_load(unpacker, load, 0), type.columns,
                                     element_packing(type.element), 0);
  elements->type.element = unpacked_element(type.element);
  return elements;
}

Value *build_unpacked_load(const Unpacker *unpacker, Op *load) {
  Builder at = builder_before(unpacker->lowering->kernel, load);
  if (loads_whole_bytes(unpacker, load))
    return unpack_whole_bytes(unpacker, &at, load);
  Element element = op_result(load)->type.element;
  Type type = type_with(op_result(load)->type, ELEMENT_I32);
  int last = last_axis(load);

  Positions positions = {.byte = build_repeated_bytes(unpacker, &at, load, 0)};
  bool is_range = load->slice.extents[last] > 0;
  Value *column = is_range ? build_column_numbers(&at, type) : build_number(&at, type, 0);
  positions.place = build_with(&at, OP_AND, column, element_packing(element) - 1);
  if (!is_on_byte(unpacker, slice_start(load, last), element))
    positions = shift_by_start(unpacker, &at, load, positions);

  Value *first_bit = build_with(&at, OP_MULTIPLY, positions.place, element_info[element].bits);
  Value *shifted = build_binary(&at, OP_SHIFT_RIGHT, positions.byte, first_bit);
  Value *value = build_low_element(&at, shifted, element);
  // Elements beyond the limit, or beyond the tensor's end, can be in a byte that is in range.
  Value *length = unpacker->lengths[load->slice.parameter];
  Value *end = build_binary(&at, OP_MINIMUM, slice_limit(load, last), length);
  value = build_zeros_from(&at, load, end, value);
  if (element_info[element].is_float) // A cast to a packed type, or from one, only keeps the byte.
    value = build_cast(&at, value, element);
  return build_cast(&at, value, unpacked_element(element));
}
