// Copies whole allocations, with what surrounds each tensor, so that a stray write comes back too.
#include "tools/lib/run/resident.h"

bool workload_upload(const Workload *workload, Device *device, Resident *resident) {
  int count = workload->kernel->parameters.count;
  *resident = (Resident){.addresses = ARENA_ARRAY(workload->arena, DeviceAddress, count),
                         .arguments = workload_launcher_arguments(workload)};
  for (int i = 0; i < count; i++) {
    const Allocation *allocation = &workload->allocations[i];
    DeviceAddress *address = &resident->addresses[i];
    if (!allocation->size)
      continue;
    if (DEVICE_TRY(device, cuMemAlloc_v2, address, allocation->size))
      return device_check(
          device, launcher_fail(TILEC_ERROR_DRIVER, "no room for the %.4g GB of '%s': %s",
                                (double)allocation->size / 1e9,
                                workload->kernel->parameters.items[i].name, launcher_message()));
    if (allocation->bytes &&
        !DEVICE_CALL(device, cuMemcpyHtoD_v2, *address, allocation->bytes, allocation->size))
      return false;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a device address, which the host never follows.
    resident->arguments[i].tensor.data = (void *)(uintptr_t)(*address + allocation->offset);
  }
  return true;
}

bool workload_start(const Workload *workload, const LaunchPlan *plan, Device *device,
                    const Resident *resident, const Entry **entry) {
  LauncherCall call = {.arguments = resident->arguments};
  int status = device_launch(device, plan, &call, entry);
  if (status == TILEC_ERROR_ARGUMENT)
    return workload_report_refusal(device->task, workload, &call);
  return device_check(device, status);
}

void workload_release(const Workload *workload, Device *device, Resident *resident) {
  if (!resident->addresses)
    return;
  for (int i = 0; i < workload->kernel->parameters.count; i++)
    if (resident->addresses[i])
      DEVICE_TRY(device, cuMemFree_v2, resident->addresses[i]);
  resident->addresses = NULL;
}

static bool download(const Workload *workload, Device *device, const Resident *resident) {
  for (int i = 0; i < workload->kernel->parameters.count; i++) {
    const Allocation *allocation = &workload->allocations[i];
    if (allocation->bytes && !DEVICE_CALL(device, cuMemcpyDtoH_v2, allocation->bytes,
                                          resident->addresses[i], allocation->size))
      return false;
  }
  return true;
}

bool workload_run(const Workload *workload, const LaunchPlan *plan, Device *device,
                  const Entry **entry) {
  Resident resident;
  *entry = NULL;
  bool has_run = workload_upload(workload, device, &resident) &&
                 workload_start(workload, plan, device, &resident, entry) &&
                 device_synchronize(device) && download(workload, device, &resident);
  workload_release(workload, device, &resident);
  return has_run;
}
