// How near a run comes to a goal.
#ifndef TOOLS_LIB_VERIFY_DISTANCE_H
#define TOOLS_LIB_VERIFY_DISTANCE_H

#include "tools/lib/verify/coverage.h"

// 0 if the event happens at its op with these values; otherwise how far some number would have to
// move. For `n > 100` to be true with n = 3, that is 98.
double goal_gap(const Goal *goal, const Argument *arguments, ValueArrays values);

#endif
