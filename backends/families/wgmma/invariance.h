// ptxas up to 13.0, and so the drivers up to 580, can lose a left factor that a loop does not
// change. It takes the factor's registers for free once its product has landed, and gives them to
// a later product of the same loop. From the second iteration on, the sums are then wrong.
#ifndef BACKENDS_FAMILIES_WGMMA_INVARIANCE_H
#define BACKENDS_FAMILIES_WGMMA_INVARIANCE_H

#include "ir/ir.h"

// For a started product whose left factor is in registers: the innermost loop around it in which
// that could happen. Null if there is none.
const Op *wgmma_loop_that_may_lose_left(const Op *dot);

#endif
