// Builders for the passes that rewrite a tile in terms of plainer ops. Most also take scalars.
#ifndef IR_BUILD_TILES_H
#define IR_BUILD_TILES_H

#include "ir/build.h"

// `value`, broadcast to the shape of `type` unless it has that already.
Value *build_broadcast(Builder *at, Value *value, Type type);

// `number` in every element.
Value *build_number(Builder *at, Type type, double number);

// A binary op whose second operand is `number`.
Value *build_with(Builder *at, Opcode code, Value *value, double number);

Value *build_select(Builder *at, Value *condition, Value *if_true, Value *if_false);
Value *build_cast(Builder *at, Value *value, Element element);
Value *build_transpose(Builder *at, Value *tile);

// Each element's column, as an i32.
Value *build_column_numbers(Builder *at, Type type);

// A `pick` with this many columns.
Value *build_pick(Builder *at, Value *tile, int columns, Pick pick);

#endif
