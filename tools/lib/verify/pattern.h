// Rounding tips an element over here and there. Where the elements that differ have in common a
// column or a row of the tiles, a direction, or their places in another case, something else is at
// work.
#ifndef TOOLS_LIB_VERIFY_PATTERN_H
#define TOOLS_LIB_VERIFY_PATTERN_H

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum { LONGEST_PERIOD = 1024 };

// Counts by position along an axis, modulo the longest period.
typedef struct Tally {
  int64_t written[LONGEST_PERIOD], excused[LONGEST_PERIOD];
} Tally;

// The elements of one output that were written, and those of them that were excused.
typedef struct Census {
  int64_t written, too_high, too_large;
  LIST(int64_t) excused; // Their indices, ascending.
  Tally rows, columns;
} Census;

// Such as "in column 63 of each 64"; null if chance explains where the excused elements are.
const char *pattern_find(Arena *arena, const Census *census);

// Whether two runs on different values excused the same elements more often than by chance.
bool pattern_repeats(const Census *first, const Census *second);

#endif
