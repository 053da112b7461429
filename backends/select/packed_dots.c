// Packs the factors of a dot along k, as the instructions for packed types take them.
#include "backends/select/explain.h"
#include "backends/select/packed.h"
#include "backends/select/query.h"

enum { WORD_BYTES = 4 };

// For packing a loaded tile's columns. A thread takes a word's worth along both axes, and the lanes
// alternate between them, so that neither its reads nor its writes crowd into few banks.
static Layout column_packing_layout(const Lowering *lowering, Type type) {
  Coordinate within_thread =
      ROW(WORD_BYTES * element_packing(type.element) - 1) | COLUMN(WORD_BYTES - 1);
  int warps = lowering_main_role(lowering)->warps;
  int thread_bits = LANE_BITS + bits_log2(strip_width(warps));
  LinearMap threads = {0};
  for (int bit = 0; bit < thread_bits; bit++) {
    Coordinate undivided = type_bits(type) & ~type_strip_bits(type) & ~linear_reach(&threads);
    Coordinate on_either_axis = undivided & ~within_thread;
    Coordinate on_this_axis = on_either_axis & coordinate_axis(bit % 2);
    if (on_this_axis)
      linear_append(&threads, bits_lowest(on_this_axis));
    else if (on_either_axis)
      linear_append(&threads, bits_lowest(on_either_axis));
    else if (bit < LANE_BITS && (undivided & ALL_ROWS)) // It is too small for whole words.
      linear_append(&threads, bits_lowest(undivided & ALL_ROWS));
    else
      linear_append(&threads, bits_highest(undivided));
  }
  threads_add_strips(&threads, warps, type);
  return layout_of(threads, type);
}

// Each element's bits, with no sign above them, in an i32.
static Value *build_bits(Builder *at, Value *tile) {
  int mask = (1 << element_info[tile->type.element].bits) - 1;
  return build_with(at, OP_AND, build_cast(at, tile, ELEMENT_I32), mask);
}

Value *join_into_bytes(Builder *at, Value *bits, Element element) {
  int packing = element_packing(element);
  Value *bytes = NULL;
  for (int place = 0; place < packing; place++) {
    Value *picked = build_group_pick(at, bits, bits->type.columns / packing, 1, place);
    Value *part = build_with(at, OP_SHIFT_LEFT, picked, place * element_info[element].bits);
    bytes = bytes ? build_binary(at, OP_OR, bytes, part) : part;
  }
  return build_cast(at, bytes, element);
}

static Value *pack_rows(const Unpacker *unpacker, Value *tile) {
  if (value_is(tile, OP_LOAD) && loads_whole_bytes(unpacker, tile->op))
    return build_byte_load(unpacker, tile->op, 0);
  Builder at = builder_after_value(unpacker->lowering->kernel, tile);
  return join_into_bytes(&at, build_bits(&at, tile), tile->type.element);
}

// Each column of the tile becomes a row of bytes.
static Value *pack_columns(const Unpacker *unpacker, Value *tile) {
  Lowering *lowering = unpacker->lowering;
  if (value_is(tile, OP_TRANSPOSE))
    return pack_rows(unpacker, op_operand(tile->op, 0));
  Builder at = builder_after_value(lowering->kernel, tile);
  Value *turned = build_transpose(&at, build_bits(&at, tile));
  Value *bytes = join_into_bytes(&at, turned, tile->type.element);
  if (value_is(tile, OP_LOAD))
    bytes->layout = lowering_keep_layout(lowering, column_packing_layout(lowering, bytes->type));
  return bytes;
}

void pack_factors(const Unpacker *unpacker, Op *dot) {
  Lowering *lowering = unpacker->lowering;
  MatrixQuery query = dot_query(lowering, dot);
  if (element_info[query.left.element].is_float) // The choice of its instruction widens it.
    return;
  // A sparse dot is widened too, since only bytes have a 2:4 instruction.
  if (query_is_sparse(&query) || !matrix_select(&query)) {
    if (lowering->remarks)
      explain_unpacking(lowering, dot, &query, unpacked_element(query.left.element));
    return;
  }
  Builder at = builder_before(lowering->kernel, dot);
  op_set_operand(dot, DOT_LEFT, pack_rows(unpacker, dot_left(dot)));
  op_set_operand(dot, DOT_RIGHT, build_transpose(&at, pack_columns(unpacker, dot_right(dot))));
}
