// What the form of an i32 proves about its size, at every launch.
#ifndef IR_INTERVALS_H
#define IR_INTERVALS_H

#include "ir/operands.h"

enum { LARGEST_DIMENSION = 1 << 30 };

typedef struct Interval {
  double least, most;
} Interval;

// Of a scalar. It is all of i32 where there is no proof, or where the value may have wrapped.
Interval value_interval(const Value *integer);

#endif
