// Builders for the passes that rewrite a tile in terms of plainer ops.
#ifndef BACKENDS_SELECT_TILES_H
#define BACKENDS_SELECT_TILES_H

#include "backends/common/lowering.h"

// `value`, broadcast to the shape of `type` if that is a tile's.
Value *build_spread(Builder *at, Value *value, Type type);
Value *build_number(Builder *at, Type type, double number);
Value *build_with(Builder *at, Opcode code, Value *value, double number);
Value *build_cast(Builder *at, Value *value, Element element);
Value *build_transpose(Builder *at, Value *tile);

// Each element's column, as an i32.
Value *build_columns(Builder *at, Type type);

// An OP_PICK with this many columns.
Value *build_pick(Builder *at, Value *tile, int columns, int group, int index);

#endif
