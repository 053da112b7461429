// Makes the waits of a block's one-slot rings, within one role, wait for as little as they can.
#ifndef BACKENDS_SCHEDULE_WAITS_H
#define BACKENDS_SCHEDULE_WAITS_H

#include "ir/lowered.h"

void relax_waits(Kernel *kernel, Block *block);

#endif
