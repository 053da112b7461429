// The two ways to replace a group of loads by the ops of their ring.
#ifndef BACKENDS_SCHEDULE_FILLS_H
#define BACKENDS_SCHEDULE_FILLS_H

#include "backends/common/lowering.h"

// In order: one for each of a ring's buffers.
typedef LIST(Op *) Loads;

// The fill stays where the loads were, and only the wait moves down to their first use.
void fill_in_place(Lowering *lowering, const Loads *loads, Ring *ring, Op *first_user);

// The loads are in a loop's body, or under its `if`s. Their fill and their wait move to its
// top, and the ring is marked to run ahead.
void fill_ahead_of_loop(Lowering *lowering, const Loads *loads, Ring *ring);

#endif
