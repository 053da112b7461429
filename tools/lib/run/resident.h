// Takes a workload to a device, runs it there, and brings it back. A function that returns false
// has failed the device's task.
#ifndef TOOLS_LIB_RUN_RESIDENT_H
#define TOOLS_LIB_RUN_RESIDENT_H

#include "tools/lib/run/device.h"
#include "tools/lib/run/workload.h"

// A copy of a workload on a device.
typedef struct Resident {
  DeviceAddress *addresses;
  tilec_argument *arguments;
} Resident;

// Either way, workload_release frees the copy.
bool workload_upload(const Workload *workload, Device *device, Resident *resident);
// Starts the kernel on the copy, and gives the entry that it took, if the grid is not empty.
bool workload_start(const Workload *workload, const LaunchPlan *plan, Device *device,
                    const Resident *resident, const Entry **entry);
void workload_release(const Workload *workload, Device *device, Resident *resident);

// Runs the workload once on a device and brings every allocation back, giving the entry that ran,
// if any did.
bool workload_run(const Workload *workload, const LaunchPlan *plan, Device *device,
                  const Entry **entry);

#endif
