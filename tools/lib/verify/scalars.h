// The values that a case wishes for the scalar parameters. No two are equal, so that code which
// takes one for another is wrong.
#ifndef TOOLS_LIB_VERIFY_SCALARS_H
#define TOOLS_LIB_VERIFY_SCALARS_H

#include "tools/lib/verify/given.h"
#include "tools/lib/verify/random.h"

// Which scalars are negative, counting those of one kind from 0.
typedef enum Signs { SIGNS_NONE = 0, SIGNS_EVEN = 1, SIGNS_ODD = 2, SIGNS_ALL = 3 } Signs;

// The whole numbers from `low` to `high`, or further if there are many scalars, times `unit`.
typedef struct Pool {
  double low, high, unit;
  Signs signs;
} Pool;

typedef struct Draw {
  Pool integers, reals;
  bool is_descending; // In size, from the first parameter to the last.
  int turn;           // Successive turns give the bools other combinations.
} Draw;

// By the index of sizes.h, with NaN for whatever is not an open scalar.
double *scalars_draw(Arena *arena, const Kernel *kernel, const Given *given, Draw draw,
                     Random *random);

// How many integer or float scalars are open.
int scalars_count(const Kernel *kernel, const Given *given, bool are_floats);

#endif
