// Integer tiles that follow from `iota` and scalars alone, as the rows and columns in a mask do. A
// survey holds no tiles, but it can work out the corners of these.
#ifndef TOOLS_LIB_VERIFY_POSITIONS_H
#define TOOLS_LIB_VERIFY_POSITIONS_H

#include "ir/observe.h"

enum { CORNERS = 4 };

// Whether a value is such a tile, or an integer or bool scalar.
bool is_position(const Value *value);

// A scalar is the same at each corner.
double position_at(const Value *value, int corner, ValueArrays values);

#endif
