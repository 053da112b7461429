// Checks a full-size run, of which the reference evaluator can afford only a few grid points.
#ifndef TOOLS_LIB_TIME_SAMPLE_H
#define TOOLS_LIB_TIME_SAMPLE_H

#include "tools/lib/run/resident.h"
#include "tools/lib/verify/inputs.h"

// Returns lines that say what was checked, or null after reporting a wrong result.
const char *sample_check(const Workload *workload, const double *sizes, const Survey *survey,
                         const LaunchPlan *plan, Device *device, Random *random);

#endif
