// Times launches with events. They take turns among copies of the tensors, so that none finds its
// data in L2. A function that returns false has failed the device's task.
#ifndef TOOLS_LIB_TIME_TIMER_H
#define TOOLS_LIB_TIME_TIMER_H

#include "tools/lib/run/resident.h"

typedef struct Timer {
  const Workload *workload;
  Device *device;
  Resident *copies;
  int copy_count, turn;
  void *start, *end;
  const Entry *entry; // Of the last launch.
} Timer;

// Of one launch, in seconds, over several batches.
typedef struct LaunchTimes {
  double least, median, most;
} LaunchTimes;

// Either way, timer_close releases it.
bool timer_open(Timer *timer, const Workload *workload, Device *device);
void timer_close(Timer *timer);

// The plan's module must be the one that is loaded.
bool timer_measure(Timer *timer, const LaunchPlan *plan, LaunchTimes *times);

#endif
