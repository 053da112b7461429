// The values that steer a kernel's loads.
#ifndef BACKENDS_SCHEDULE_STEERING_H
#define BACKENDS_SCHEDULE_STEERING_H

#include "backends/common/lowering.h"

// By id, the values that decide a load's address, or whether and how often it runs.
const bool *find_steering_values(const Lowering *lowering);

#endif
