// Lays tensors out in host memory, and asks the launcher whether the kernel takes them.
#include "tools/lib/run/workload.h"

#include "tools/lib/run/sizes.h"

#include <limits.h>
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
  for (int place = parameter->rank - 1; place >= 0; place--) {
    int axis = parameter_stored_axis(parameter, place);
    double extent = (double)tensor->shape[axis];
    is_empty |= extent <= 0;
    tensor->stride[axis] = (int64_t)(fmin(stride / size, too_many_bytes));
    span += (extent - 1) * stride;
    double units = ceil(fmax(extent, 1) * stride / unit);
    if (placement.gap_units)
      units += placement.gap_units + fmod(units, 2);
    stride = unit * units;
  }
  return is_empty ? 0 : ceil(span);
}

Workload workload_new(Arena *arena, const Source *source, const Kernel *kernel,
                      const double *sizes) {
  int count = kernel->parameters.count;
  Workload workload = {arena, kernel, source, ARENA_ARRAY(arena, Argument, count),
                       ARENA_ARRAY(arena, Allocation, count)};
  double *values = sizes_new_values(arena, kernel);
  sizes_evaluate(kernel, sizes, values);
  for (int i = 0; i < count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    Argument *argument = &workload.arguments[i];
    argument->number = sizes[sizes_of_scalar(kernel, i)];
    argument->rest = sizes[sizes_of_rest(kernel, i)];
    for (int axis = 0; axis < parameter->rank; axis++)
      argument->shape[axis] = (int64_t)values[parameter->shape[axis]->id];
    set_strides(parameter, argument, (Placement){0});
  }
  return workload;
}

tilec_argument *workload_launcher_arguments(const Workload *workload) {
  int count = workload->kernel->parameters.count;
  tilec_argument *arguments = ARENA_ARRAY(workload->arena, tilec_argument, count);
  for (int i = 0; i < count; i++) {
    arguments[i].number = workload->arguments[i].number;
    memcpy(arguments[i].tensor.shape, workload->arguments[i].shape, sizeof arguments->tensor.shape);
    memcpy(arguments[i].tensor.stride, workload->arguments[i].stride,
           sizeof arguments->tensor.stride);
    if (!parameter_of(workload, i)->rank)
      arguments[i].tensor.shape[0] = (int64_t)workload->arguments[i].rest;
  }
  return arguments;
}

static Location find_fault(const Workload *workload, const LauncherCall *call) {
  if (call->faulty_parameter)
    return parameter_of(workload, call->faulty_parameter - 1)->location;
  const Block *top = workload->kernel->top;
  int requirements = 0;
  for (const Op *op = top->first; op; op = op->next) {
    if (op->code != OP_REQUIRE)
      continue;
    if (++requirements == call->faulty_requirement)
      return op->location;
  }
  return top->last->location; // The grid's.
}

bool workload_report_refusal(Task *task, const Workload *workload, const LauncherCall *call) {
  Diagnostics diagnostics = {.arena = workload->arena, .source = workload->source};
  diagnose(&diagnostics, SEVERITY_ERROR, find_fault(workload, call), "%s", launcher_message());
  task_report(task, &diagnostics);
  if (task->status == TILEC_OK)
    task->status = TILEC_ERROR_ARGUMENT;
  return false;
}

// A call for the launcher to check, and never to launch: each tensor lies at one aligned address.
static LauncherCall dry_call(const Workload *workload, const LaunchPlan *plan) {
  _Alignas(1024) static char anywhere;
  LauncherKernel *tables = ARENA_NEW(workload->arena, LauncherKernel);
  *tables = tables_of_kernel(workload->arena, plan);
  tilec_argument *arguments = workload_launcher_arguments(workload);
  for (int i = 0; i < workload->kernel->parameters.count; i++)
    arguments[i].tensor.data = &anywhere;
  return (LauncherCall){.arguments = arguments,
                        .kernel = tables,
                        .values =
                            ARENA_ARRAY(workload->arena, LauncherResult, tables->value_count)};
}

bool workload_is_taken(const Workload *workload) {
  LauncherCall call = dry_call(workload, &(LaunchPlan){.kernel = workload->kernel});
  return launcher_check(&call) == TILEC_OK;
}

bool workload_check(Task *task, const Workload *workload) {
  LauncherCall call = dry_call(workload, &(LaunchPlan){.kernel = workload->kernel});
  return launcher_check(&call) == TILEC_OK || workload_report_refusal(task, workload, &call);
}

static bool choose_entry(LauncherCall *call, int sm_count) {
  LauncherGpu gpu = {.sm_count = sm_count, .shared_bytes = INT_MAX};
  return launcher_check(call) == TILEC_OK && launcher_choose(call, &gpu, NULL) == TILEC_OK;
}

bool workload_choose(const Workload *workload, const LaunchPlan *plan, int sm_count,
                     LaunchPlan *chosen) {
  LauncherCall call = dry_call(workload, plan);
  bool is_taken = choose_entry(&call, sm_count);
  *chosen = (LaunchPlan){0};
  if (is_taken && call.entry >= 0) {
    *chosen = launch_plan_from(launch_plan_at(plan, call.plan)->entries.items[call.entry]);
    chosen->split = call.split;
  }
  return is_taken;
}

bool workload_check_launch(Task *task, const Workload *workload, const LaunchPlan *plan) {
  LauncherCall call = dry_call(workload, plan);
  return choose_entry(&call, 1) || workload_report_refusal(task, workload, &call);
}

// An atomic on half a word may swap the whole word, which a GPU's allocations always hold.
static bool needs_whole_words(const Workload *workload, int parameter) {
  WALK_OPS(op, workload->kernel->top) {
    if (op->code == OP_ATOMIC && op->slice.parameter == parameter)
      return true;
  }
  return false;
}

static void lay_out(Workload *workload, int parameter, Placement placement) {
  Argument *tensor = &workload->arguments[parameter];
  Allocation *allocation = &workload->allocations[parameter];
  double span = set_strides(parameter_of(workload, parameter), tensor, placement);
  // The driver allocates nothing that is empty.
  allocation->size =
      (size_t)fmin(fmax(placement.before + span + placement.after, 1), too_many_bytes);
  if (needs_whole_words(workload, parameter))
    allocation->size += -allocation->size % sizeof(uint32_t);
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
  Workload copy = {arena, workload->kernel, workload->source,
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

Workload workload_as_stored(const Workload *workload) {
  int count = workload->kernel->parameters.count;
  Workload stored = *workload;
  stored.arguments =
      arena_copy(workload->arena, workload->arguments, sizeof(Argument) * (size_t)count);
  for (int i = 0; i < count; i++)
    for (int place = 0; place < parameter_of(workload, i)->rank; place++) {
      int axis = parameter_stored_axis(parameter_of(workload, i), place);
      stored.arguments[i].shape[place] = workload->arguments[i].shape[axis];
      stored.arguments[i].stride[place] = workload->arguments[i].stride[axis];
    }
  return stored;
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

uint64_t workload_read_bits(const Workload *workload, int parameter, int64_t index) {
  return element_read_bits(parameter_of(workload, parameter)->element,
                           workload->arguments[parameter].data,
                           workload_offset(workload, parameter, index));
}

void workload_write_bits(const Workload *workload, int parameter, int64_t index, uint64_t bits) {
  element_write_bits(parameter_of(workload, parameter)->element,
                     workload->arguments[parameter].data,
                     workload_offset(workload, parameter, index), bits);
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
