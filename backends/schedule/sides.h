// Sends the loads of a loop that are no product's factors through its rings too.
#ifndef BACKENDS_SCHEDULE_SIDES_H
#define BACKENDS_SCHEDULE_SIDES_H

#include "backends/schedule/groups.h"

// Adds each of the scope's side loads to a group, or remarks why not. In a side of an `if` it
// leaves those in the list that the enclosing scope may yet take.
void group_side_loads(Lowering *lowering, Scope *scope, const bool *steers);

#endif
