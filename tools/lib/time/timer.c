// A batch is as many launches as fill some milliseconds, with no pause between them.
#include "tools/lib/time/timer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_COPIES = 256, BATCHES = 9, MOST_LAUNCHES = 1000 };
static const double batch_seconds = 0.02;

bool timer_open(Timer *timer, const Workload *workload, Device *device) {
  // Enough copies to fill L2 twice over.
  double bytes = fmax(workload_bytes(workload), 1);
  int count = (int)fmin(floor(2.0 * device->l2_bytes / bytes) + 1, MOST_COPIES);
  *timer =
      (Timer){workload, device, ARENA_ARRAY(workload->arena, Resident, count), .copy_count = count};
  for (int i = 0; i < count; i++)
    if (!workload_upload(workload, device, &timer->copies[i]))
      return false;
  return DEVICE_CALL(device, cuEventCreate, &timer->start, 0) &&
         DEVICE_CALL(device, cuEventCreate, &timer->end, 0);
}

void timer_close(Timer *timer) {
  for (int i = 0; i < timer->copy_count; i++)
    workload_release(timer->workload, timer->device, &timer->copies[i]);
  if (timer->start)
    DEVICE_TRY(timer->device, cuEventDestroy_v2, timer->start);
  if (timer->end)
    DEVICE_TRY(timer->device, cuEventDestroy_v2, timer->end);
}

// Gives the seconds of one launch.
static bool time_batch(Timer *timer, const LaunchPlan *plan, int launches, double *seconds) {
  Device *device = timer->device;
  if (!DEVICE_CALL(device, cuEventRecord, timer->start, NULL))
    return false;
  for (int i = 0; i < launches; i++) {
    const Resident *copy = &timer->copies[timer->turn];
    timer->turn = (timer->turn + 1) % timer->copy_count;
    if (!workload_start(timer->workload, plan, device, copy, &timer->entry))
      return false;
  }
  float milliseconds = 0;
  if (!DEVICE_CALL(device, cuEventRecord, timer->end, NULL) || !device_synchronize(device) ||
      !DEVICE_CALL(device, cuEventElapsedTime, &milliseconds, timer->start, timer->end))
    return false;
  *seconds = (double)milliseconds / launches / 1e3;
  return true;
}

static int compare_numbers(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

bool timer_measure(Timer *timer, const LaunchPlan *plan, LaunchTimes *times) {
  // The first launch may load the code, so the estimate comes from two more.
  double estimate = 0, ignored = 0;
  if (!time_batch(timer, plan, 1, &ignored) || !time_batch(timer, plan, 2, &estimate))
    return false;
  int launches = (int)fmin(ceil(batch_seconds / estimate), MOST_LAUNCHES);
  if (!time_batch(timer, plan, launches, &ignored)) // It warms the GPU up.
    return false;

  double seconds[BATCHES];
  for (int i = 0; i < BATCHES; i++)
    if (!time_batch(timer, plan, launches, &seconds[i]))
      return false;
  qsort(seconds, BATCHES, sizeof *seconds, compare_numbers);
  *times = (LaunchTimes){seconds[0], seconds[BATCHES / 2], seconds[BATCHES - 1]};
  return true;
}
