// Lays tensors out in host memory, and runs a kernel on them.
#include "tools/lib/run/workload.h"

#include "tools/cli/cli.h"
#include "tools/lib/run/sizes.h"

#include <math.h>
#include <string.h>

// Beyond any machine's memory, and small enough that no product of strides overflows.
static const double too_many_bytes = 0x1p62;

static const Parameter *parameter_of(const Workload *workload, int index) {
  return &workload->kernel->parameters.items[index];
}

// Sets the strides, and returns the bytes from the first element to the end of the last.
static double set_strides(const Parameter *parameter, Argument *tensor, Placement placement) {
  const ElementInfo *element = &element_info[parameter->element];
  double size = element->bits / 8.0, unit = fmax(placement.stride_unit, element->bytes);
  double stride = size, span = size;
  bool is_empty = false;
  for (int axis = parameter->rank - 1; axis >= 0; axis--) {
    double extent = (double)tensor->shape[axis];
    is_empty |= extent <= 0;
    tensor->stride[axis] = (int64_t)(fmin(stride / size, too_many_bytes));
    span += (extent - 1) * stride;
    double units = ceil(fmax(extent, 1) * stride / unit);
    stride = unit * (placement.gap_units ? units + placement.gap_units + fmod(units, 2) : units);
  }
  return is_empty ? 0 : ceil(span);
}

Workload workload_new(Arena *arena, const Source *source, const Kernel *kernel,
                      const double *sizes) {
  int count = kernel->parameters.count;
  Workload workload = {arena, kernel, ARENA_NEW(arena, Diagnostics),
                       ARENA_ARRAY(arena, Argument, count), ARENA_ARRAY(arena, Allocation, count)};
  *workload.diagnostics = (Diagnostics){.arena = arena, .source = source};
  double *values = ARENA_ARRAY(arena, double, kernel->value_count);
  sizes_evaluate(kernel, sizes, values);
  for (int i = 0; i < count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    Argument *argument = &workload.arguments[i];
    argument->number = sizes[sizes_of_scalar(kernel, i)];
    for (int axis = 0; axis < parameter->rank; axis++)
      argument->shape[axis] = (int64_t)values[parameter->shape[axis]->id];
    set_strides(parameter, argument, (Placement){0});
  }
  return workload;
}

static tilec_argument *launcher_arguments(const Workload *workload) {
  int count = workload->kernel->parameters.count;
  tilec_argument *arguments = ARENA_ARRAY(workload->arena, tilec_argument, count);
  for (int i = 0; i < count; i++) {
    arguments[i].number = workload->arguments[i].number;
    memcpy(arguments[i].tensor.shape, workload->arguments[i].shape, sizeof arguments->tensor.shape);
    memcpy(arguments[i].tensor.stride, workload->arguments[i].stride,
           sizeof arguments->tensor.stride);
  }
  return arguments;
}

// The launcher's message, at the place in the source that the arguments do not suit.
static bool report(const Workload *workload, const LauncherCall *call) {
  const Op *op = workload->kernel->top->first;
  for (int seen = 0; op->code != OP_GRID; op = op->next)
    if (op->code == OP_REQUIRE && ++seen == call->faulty_requirement)
      break;
  Location location = call->faulty_parameter
                          ? parameter_of(workload, call->faulty_parameter - 1)->location
                          : op->location;
  diagnose(workload->diagnostics, SEVERITY_ERROR, location, "%s", launcher_message());
  cli_report(workload->arena, workload->diagnostics);
  return false;
}

static bool check(const Workload *workload, bool reports) {
  LauncherKernel tables =
      tables_of_kernel(workload->arena, &(LaunchPlan){.kernel = workload->kernel});
  LauncherCall call = {.arguments = launcher_arguments(workload),
                       .kernel = &tables,
                       .values = ARENA_ARRAY(workload->arena, LauncherResult, tables.value_count)};
  return !launcher_check(&call) || (reports && report(workload, &call));
}

bool workload_is_taken(const Workload *workload) {
  return check(workload, false);
}

bool workload_check(const Workload *workload) {
  return check(workload, true);
}

bool workload_find_entry(const Workload *workload, const LaunchPlan *plan, bool reports,
                         int *entry) {
  _Alignas(1024) static char anywhere;
  LauncherKernel tables = tables_of_kernel(workload->arena, plan);
  tilec_argument *arguments = launcher_arguments(workload);
  for (int i = 0; i < workload->kernel->parameters.count; i++)
    arguments[i].tensor.data = &anywhere;
  LauncherCall call = {.arguments = arguments,
                       .kernel = &tables,
                       .values = ARENA_ARRAY(workload->arena, LauncherResult, tables.value_count)};
  bool is_taken =
      !launcher_check(&call) && !launcher_choose(&call, &(LauncherLoaded){0}, 1, &(unsigned){0});
  *entry = call.entry;
  return is_taken || (reports && report(workload, &call));
}

static void lay_out(Workload *workload, int parameter, Placement placement) {
  Argument *tensor = &workload->arguments[parameter];
  Allocation *allocation = &workload->allocations[parameter];
  double span = set_strides(parameter_of(workload, parameter), tensor, placement);
  // The driver allocates nothing that is empty.
  allocation->size =
      (size_t)fmin(fmax(placement.before + span + placement.after, 1), too_many_bytes);
  allocation->offset = (size_t)placement.before;
}

void workload_reserve(Workload *workload, int parameter) {
  lay_out(workload, parameter, (Placement){0});
}

void workload_place(Workload *workload, int parameter, Placement placement) {
  Allocation *allocation = &workload->allocations[parameter];
  lay_out(workload, parameter, placement);
  allocation->bytes = arena_allocate(workload->arena, allocation->size);
  if (placement.filler)
    memset(allocation->bytes, placement.filler, allocation->size);
  workload->arguments[parameter].data = allocation->bytes + allocation->offset;
}

Workload workload_copy(Arena *arena, const Workload *workload) {
  size_t count = (size_t)workload->kernel->parameters.count;
  Workload copy = {arena, workload->kernel, workload->diagnostics,
                   arena_copy(arena, workload->arguments, count * sizeof(Argument)),
                   arena_copy(arena, workload->allocations, count * sizeof(Allocation))};
  for (size_t i = 0; i < count; i++) {
    Allocation *allocation = &copy.allocations[i];
    if (!allocation->bytes)
      continue;
    allocation->bytes = arena_copy(arena, allocation->bytes, allocation->size);
    copy.arguments[i].data = allocation->bytes + allocation->offset;
  }
  return copy;
}

int64_t workload_count(const Workload *workload, int parameter) {
  int rank = parameter_of(workload, parameter)->rank;
  double count = rank > 0;
  for (int axis = 0; axis < rank; axis++)
    count *= (double)workload->arguments[parameter].shape[axis];
  return (int64_t)fmin(count, too_many_bytes);
}

int64_t workload_offset(const Workload *workload, int parameter, int64_t index) {
  const Argument *tensor = &workload->arguments[parameter];
  int64_t offset = 0;
  for (int axis = parameter_of(workload, parameter)->rank - 1; axis > 0; axis--) {
    offset += index % tensor->shape[axis] * tensor->stride[axis];
    index /= tensor->shape[axis];
  }
  return offset + index * tensor->stride[0];
}

double workload_bytes(const Workload *workload) {
  double bytes = 0;
  for (int i = 0; i < workload->kernel->parameters.count; i++)
    bytes += (double)workload_count(workload, i) *
             element_info[workload->kernel->parameters.items[i].element].bits / 8;
  return bytes;
}

void *workload_address(const Workload *workload, int parameter, int64_t index) {
  int bits = element_info[parameter_of(workload, parameter)->element].bits;
  return (char *)workload->arguments[parameter].data +
         workload_offset(workload, parameter, index) * bits / 8;
}

double workload_read(const Workload *workload, int parameter, int64_t index) {
  return element_read(parameter_of(workload, parameter)->element,
                      workload->arguments[parameter].data,
                      workload_offset(workload, parameter, index));
}

void workload_write(const Workload *workload, int parameter, int64_t index, double value) {
  element_write(parameter_of(workload, parameter)->element, workload->arguments[parameter].data,
                workload_offset(workload, parameter, index), value);
}

bool workload_evaluate(const Workload *workload) {
  if (!workload_check(workload))
    return false;
  evaluate_kernel(workload->arena, workload->kernel, workload->arguments);
  return true;
}

static bool device_failed(const Device *device) {
  return cli_error("%s", device->error);
}

bool workload_upload(const Workload *workload, Device *device, Resident *resident) {
  Arena *arena = workload->arena;
  int count = workload->kernel->parameters.count;
  *resident = (Resident){.addresses = ARENA_ARRAY(arena, DeviceAddress, count),
                         .arguments = launcher_arguments(workload)};
  for (int i = 0; i < count; i++) {
    const Allocation *allocation = &workload->allocations[i];
    DeviceAddress *address = &resident->addresses[i];
    if (!allocation->size)
      continue;
    if (!DEVICE_CALL(device, cuMemAlloc_v2, address, allocation->size))
      return cli_error("no room for the %.4g GB of '%s': %s", (double)allocation->size / 1e9,
                       workload->kernel->parameters.items[i].name, device->error);
    if (allocation->bytes &&
        !DEVICE_CALL(device, cuMemcpyHtoD_v2, *address, allocation->bytes, allocation->size))
      return device_failed(device);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a device address, which the host never follows.
    resident->arguments[i].tensor.data = (void *)(uintptr_t)(*address + allocation->offset);
  }
  return true;
}

bool workload_start(const Workload *workload, const LaunchPlan *plan, Device *device,
                    const Resident *resident, const Entry **entry) {
  LauncherCall call = {.arguments = resident->arguments};
  int status = device_launch(device, plan, &call);
  *entry = !status && call.entry >= 0 ? plan->entries.items[call.entry] : NULL;
  return !status ||
         (status == TILEC_ERROR_ARGUMENT ? report(workload, &call) : device_failed(device));
}

void workload_release(const Workload *workload, Device *device, Resident *resident) {
  for (int i = 0; resident->addresses && i < workload->kernel->parameters.count; i++)
    if (resident->addresses[i])
      DEVICE_CALL(device, cuMemFree_v2, resident->addresses[i]);
  resident->addresses = NULL;
}

// Waits for the kernel, and brings every allocation back.
static bool finish(const Workload *workload, Device *device, const Resident *resident) {
  if (!device_synchronize(device))
    return device_failed(device);
  for (int i = 0; i < workload->kernel->parameters.count; i++) {
    const Allocation *allocation = &workload->allocations[i];
    if (allocation->bytes && !DEVICE_CALL(device, cuMemcpyDtoH_v2, allocation->bytes,
                                          resident->addresses[i], allocation->size))
      return device_failed(device);
  }
  return true;
}

bool workload_run(const Workload *workload, const LaunchPlan *plan, Device *device,
                  const Entry **entry) {
  Resident resident;
  *entry = NULL;
  bool has_run = workload_upload(workload, device, &resident) &&
                 workload_start(workload, plan, device, &resident, entry) &&
                 finish(workload, device, &resident);
  workload_release(workload, device, &resident);
  return has_run;
}
