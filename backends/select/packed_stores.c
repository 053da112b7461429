// Turns a store of a packed type into one of bytes. The checker has seen that the slice starts on a
// byte, and ends on one or at its row's end, so no other slice has a share in those bytes.
#include "backends/select/packed.h"

// The rest of a row's last byte is written as zeros.
static Value *zero_beyond_row(const Unpacker *unpacker, Builder *at, const Op *store, Value *bits) {
  if (has_rows_of_whole_bytes(unpacker, store))
    return bits;
  return build_zeros_from(at, store, unpacker->lengths[store->slice.parameter], bits);
}

static Value *build_byte_limit(const Unpacker *unpacker, Builder *at, const Op *store) {
  const Parameter *tensor = lowering_tensor(unpacker->lowering, store);
  int last = tensor->rank - 1;
  Value *length = unpacker->lengths[store->slice.parameter];
  if (slice_limit(store, last) == length)
    return tensor->shape[last];
  Value *end = build_binary(at, OP_MINIMUM, slice_limit(store, last), length);
  Value *rounded_up = build_with(at, OP_ADD, end, element_packing(tensor->element) - 1);
  return build_byte_position(at, rounded_up, tensor->element);
}

void pack_store(const Unpacker *unpacker, Op *store) {
  Element element = lowering_tensor(unpacker->lowering, store)->element;
  int last = store->slice.rank - 1, packing = element_packing(element);
  Builder at = builder_before(unpacker->lowering->kernel, store);
  Value *elements = stored_value(store);
  if (element_info[element].is_float) // A cast to a packed type, or from one, only keeps the byte.
    elements = build_cast(&at, elements, element);
  Value *bits = build_with(&at, OP_AND, build_cast(&at, elements, ELEMENT_I32),
                           (1 << element_info[element].bits) - 1);
  Value *bytes = store->slice.extents[last] > 1
                     ? join_into_bytes(&at, zero_beyond_row(unpacker, &at, store, bits), element)
                     : build_cast(&at, bits, element);
  op_set_operand(store, slice_operand_count(store), bytes);
  op_set_operand(store, store->slice.rank + last, build_byte_limit(unpacker, &at, store));
  op_set_operand(store, last, build_byte_position(&at, slice_start(store, last), element));
  store->slice.extents[last] = round_up(store->slice.extents[last], packing) / packing;
}
