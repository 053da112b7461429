// The goals that the values in tensors decide: each side of a tile's choices, and the extremes at
// which a guard such as a softmax's maximum or a norm's epsilon comes to matter.
#ifndef TOOLS_LIB_VERIFY_DATA_GOALS_H
#define TOOLS_LIB_VERIFY_DATA_GOALS_H

#include "tools/lib/verify/coverage.h"

// An op that gets any has an EVENT_RUNS first. `around` is what decides whether it runs.
void data_goals_add(Arena *arena, Coverage *coverage, const Analysis *analysis, const Op *op,
                    Causes around);

// Whether it has just happened to an element from inside the tensors.
bool data_goal_happens(const Goal *goal, const Inside *insides, ValueArrays values);

#endif
