// How many registers a thread's tiles take at most.
#ifndef BACKENDS_PLACE_PRESSURE_H
#define BACKENDS_PLACE_PRESSURE_H

#include "backends/common/lowering.h"

int register_pressure(const Lowering *lowering, const Role *role);

#endif
