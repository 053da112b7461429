// Which elements of each tile come from inside the tensors. The others are made from the zeros that
// reads out of range give, and what happens to them seldom reaches an output.
#ifndef TOOLS_LIB_VERIFY_INSIDE_H
#define TOOLS_LIB_VERIFY_INSIDE_H

#include "ir/observe.h"

typedef struct Interval {
  int first, end;
} Interval;

// Zeroed, it stands for all of a value that no load has a part in.
typedef struct Inside {
  bool is_loaded;
  Interval rows, columns;
} Inside;

// Follows an op as an Observer sees it. `insides` is by value id.
void insides_follow(Inside *insides, const Op *op, const Argument *arguments, ValueArrays values);

// Its intervals are set even if it is not loaded.
Inside inside_of(const Inside *insides, const Value *value);

#endif
