// Checks a full-size run, of which the reference evaluator can afford only a few grid points.
#ifndef TOOLS_LIB_TIME_SAMPLE_H
#define TOOLS_LIB_TIME_SAMPLE_H

#include "tools/lib/run/resident.h"
#include "tools/lib/verify/inputs.h"

typedef struct SampleCheck {
  const Entry *entry;             // That ran.
  int64_t checked_points, points; // Of the grid.
  const char *verdict;            // In words.
} SampleCheck;

// Runs the workload once. False after failing the device's task, as a wrong result does.
bool sample_check(const Workload *workload, const double *sizes, const Survey *survey,
                  const LaunchPlan *plan, Device *device, Random *random, SampleCheck *check);

bool fail_for_empty_grid(Task *task);

#endif
