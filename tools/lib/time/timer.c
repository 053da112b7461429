// A batch is as many launches as fill some milliseconds, with no pause between them.
#include "tools/lib/time/timer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_COPIES = 256, BATCHES = 9, MOST_LAUNCHES = 1000 };
static const double batch_milliseconds = 20;

bool timer_open(Timer *timer, const Workload *workload, Device *device) {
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

static bool time_batch(Timer *timer, const LaunchPlan *plan, int launches, double *milliseconds) {
  Device *device = timer->device;
  float elapsed = 0;
  bool is_well = DEVICE_CALL(device, cuEventRecord, timer->start, NULL);
  for (int i = 0; i < launches && is_well; i++)
    if (!workload_start(timer->workload, plan, device,
                        &timer->copies[timer->turn++ % timer->copy_count], &timer->entry))
      return false;
  is_well = is_well && DEVICE_CALL(device, cuEventRecord, timer->end, NULL) &&
            device_synchronize(device) &&
            DEVICE_CALL(device, cuEventElapsedTime, &elapsed, timer->start, timer->end);
  *milliseconds = (double)elapsed / launches;
  return is_well;
}

static int compare_numbers(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

bool timer_measure(Timer *timer, const LaunchPlan *plan, Timing *timing) {
  // The first launch may load the code, and the first batch warms the GPU up.
  double times[BATCHES], estimate = 0;
  if (!time_batch(timer, plan, 1, &estimate) || !time_batch(timer, plan, 2, &estimate))
    return false;
  int launches = (int)fmin(ceil(batch_milliseconds / estimate), MOST_LAUNCHES);
  for (int i = -1; i < BATCHES; i++)
    if (!time_batch(timer, plan, launches, i < 0 ? &estimate : &times[i]))
      return false;
  qsort(times, BATCHES, sizeof *times, compare_numbers);
  *timing = (Timing){times[0], times[BATCHES / 2], times[BATCHES - 1]};
  return true;
}
