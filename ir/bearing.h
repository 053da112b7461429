// How each scalar bears on the lengths of loops. A scalar that only a launch knows, such as a
// length in memory, gets its typical value from that.
#ifndef IR_BEARING_H
#define IR_BEARING_H

#include "ir/ir.h"

enum {
  BEARING_LENGTHENS = 1 << 0, // Some loop is the longer, the larger it is.
  BEARING_SHORTENS = 1 << 1,
  BEARING_DIVIDES = 1 << 2, // It is the divisor in some loop's bound.
};

typedef unsigned Bearing; // A set of those.

// For each value, by id.
const Bearing *ir_find_bearings(const Kernel *kernel);

#endif
