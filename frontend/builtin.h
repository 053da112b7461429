// What the rules of the built-in functions share. builtin.c has their table.
#ifndef FRONTEND_BUILTIN_H
#define FRONTEND_BUILTIN_H

#include "frontend/checker.h"
#include "ir/build_tiles.h"

typedef struct Invocation {
  const Expression *syntax;
  Name name;
  Opcode code; // From the table.
  int count;
  Operand arguments[5];
} Invocation;

static const Operand silent_error = {.kind = OPERAND_ERROR};

// builtin.c

Element accumulator_element(Element element);
// `meaning` says what 0 and 1 would do.
bool need_axis(Checker *checker, Operand operand, const char *meaning, int *axis);
extern const char line_axis_meaning[]; // For a built-in that works along each row or column.
// A tile whose elements `call->code` can combine. Bools become i32.
Operand need_reducible(Checker *checker, const Invocation *call, Operand tile, int axis);
Operand check_dot(Checker *checker, const Invocation *call);

// shapes.c

// The tile's elements at `positions` along one axis, in each line across it.
Value *build_take_along(Builder *at, Value *tile, int axis, Value *positions);
// `extent` of its elements along one axis, from `first` on and `step` apart.
Value *build_stepped_part(Builder *at, Value *tile, int axis, int first, int step, int extent);
Value *build_repeat(Builder *at, Value *tile, int count, int axis);
// False, after an error, if a tile cannot be so large.
bool need_result_shape(Checker *checker, const Invocation *call, Type type);
Operand check_reshape(Checker *checker, const Invocation *call);
Operand check_concat(Checker *checker, const Invocation *call);
Operand check_repeat(Checker *checker, const Invocation *call);

// bitcast.c

// To a type that is as wide.
Value *build_bitcast(Builder *at, Value *value, Element element);
Operand check_bitcast(Checker *checker, const Invocation *call);

// scans.c

Operand check_cumsum(Checker *checker, const Invocation *call);
Operand check_extreme_position(Checker *checker, const Invocation *call); // `argmax` and `argmin`.
Operand check_argsort(Checker *checker, const Invocation *call);

// scaled_dot.c

Operand check_scaled_dot(Checker *checker, const Invocation *call);

#endif
