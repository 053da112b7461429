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

Value *build_reduction(Builder *at, Opcode combine, Value *tile, int axis);

// Each element's column, as an i32.
Value *build_column_numbers(Builder *at, Type type);

// The i32 column that numbers a type's rows (axis 0), or the row that numbers its columns (1).
Value *build_numbers_along(Builder *at, Type type, int axis);

// Whether the position along the axis has this bit, for each element of a tile of that type.
Value *build_has_bit(Builder *at, Type type, int axis, int bit);

// What a read out of range gives: the number whose bits are all 0.
Value *build_cleared(Builder *at, Type type);

// The positions broadcast together, and give the result its shape.
Value *build_take(Builder *at, Value *tile, Value *rows, Value *columns);

Value *build_pick(Builder *at, Value *tile, Type type, Pick pick);

// The result's columns fall into groups of `group_columns`, and the tile's into as many. Each group
// of the result repeats one `column` of the tile's group.
Value *build_group_pick(Builder *at, Value *tile, int columns, int group_columns, int column);

#endif
