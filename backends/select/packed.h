// What the files of the pass in packed.c have in common.
#ifndef BACKENDS_SELECT_PACKED_H
#define BACKENDS_SELECT_PACKED_H

#include "backends/common/lowering.h"
#include "ir/build_tiles.h"

typedef struct Unpacker {
  Lowering *lowering;
  const Fact *facts;
  int value_count; // Before the pass.
  Value **lengths; // For each packed tensor, of its last axis in elements.
} Unpacker;

// The type that holds one element of a packed type in a byte.
static inline Element unpacked_element(Element element) {
  if (element == ELEMENT_E2M1)
    return ELEMENT_E2M1_BYTE;
  return element_info[element].is_signed ? ELEMENT_I8 : ELEMENT_U8;
}

// packed_loads.c

// The byte that holds the element at `position`.
Value *build_byte_position(Builder *at, Value *position, Element element);

// The element in the low bits of an i32, extended over the others. A float is left as its bits.
Value *build_low_element(Builder *at, Value *value, Element element);

// Whether the slice starts on a byte, and each byte is wholly in range or wholly out.
bool loads_whole_bytes(const Unpacker *unpacker, const Op *load);
bool has_rows_of_whole_bytes(const Unpacker *unpacker, const Op *access);

// A load of the bytes that the slice starts in, or of those `ahead` of them.
Value *build_byte_load(const Unpacker *unpacker, Op *load, int ahead);

// `value`, which has an i32 for each element of an access, with zeros from `end` on along its rows.
Value *build_zeros_from(Builder *at, const Op *access, Value *end, Value *value);

// The load's tile, with a byte for each element.
Value *build_unpacked_load(const Unpacker *unpacker, Op *load);

// packed_dots.c

// Joins the bits of neighbours in a row, each in an i32, into bytes of `element`.
Value *join_into_bytes(Builder *at, Value *bits, Element element);

// Packs a dot's factors along k, if some instruction takes them so.
void pack_factors(const Unpacker *unpacker, Op *dot);

// packed_stores.c

// Has a store write bytes. Its value has a byte for each element.
void pack_store(const Unpacker *unpacker, Op *store);

#endif
