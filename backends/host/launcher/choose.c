// Chooses the first entry whose conditions a call's tensors meet, and counts its blocks.
#include "backends/host/launcher/launcher.h"

// Whether `count` items of `bits` make a whole number of `bytes`.
static bool launcher_is_multiple(int64_t count, int bits, int bytes) {
  return !bytes || count % (INT64_C(8) * bytes) * bits % (INT64_C(8) * bytes) == 0;
}

// What the tensor lacks, in words that go on with `*bytes`; NULL if the condition holds.
static const char *launcher_lack(const LauncherCall *call, const LauncherCondition *condition,
                                 int *bytes) {
  const LauncherParameter *parameter = &call->kernel->parameters[condition->parameter];
  const tilec_tensor *tensor = &call->arguments[condition->parameter].tensor;
  int bits = element_info[parameter->type].bits, last = parameter->rank - 1;
  *bytes = condition->row_alignment;
  if (!launcher_is_multiple(tensor->shape[last], bits, *bytes))
    return "rows whose length is a multiple of";
  *bytes = condition->alignment;
  if (!launcher_is_multiple((int64_t)(uintptr_t)tensor->data, 8, *bytes))
    return "an address that is a multiple of";
  for (int axis = 0; axis <= last; axis++) {
    int64_t stride = tensor->stride[axis];
    bool matters = axis < last && tensor->shape[axis] > 1;
    if (matters && !launcher_is_multiple(stride, bits, *bytes))
      return "strides that are multiples of";
    bool is_mappable = !matters || (stride > 0 && stride < (INT64_C(8) << 40) / bits);
    if (condition->is_mapped && (!tensor->shape[axis] || !is_mappable))
      return "no empty axis, and positive strides below 2^40 that are multiples of";
  }
  return NULL;
}

static int launcher_choose_entry(LauncherCall *call) {
  const LauncherKernel *kernel = call->kernel;
  const char *lack = "";
  int parameter = 0, bytes = 0;
  for (; call->entry < kernel->entry_count; call->entry++) {
    const LauncherEntry *entry = &kernel->entries[call->entry];
    lack = NULL;
    for (int i = 0; i < entry->condition_count && !lack; i++) {
      parameter = entry->conditions[i].parameter;
      lack = launcher_lack(call, &entry->conditions[i], &bytes);
    }
    if (!lack)
      return TILEC_OK;
  }
  launcher_fail(TILEC_ERROR_ARGUMENT,
                "`%s` must have %s %d bytes; compile without --assume-aligned to take any tensor",
                kernel->parameters[parameter].name, lack, bytes);
  return launcher_blame(call, parameter);
}

static int launcher_check_address(const LauncherParameter *parameter, const tilec_tensor *tensor) {
  int bytes = element_info[parameter->type].bits / 8;
  if (!parameter->rank || launcher_is_empty(parameter, tensor))
    return TILEC_OK;
  if (!tensor->data)
    return launcher_fail(TILEC_ERROR_ARGUMENT, "`%s` has elements, but its address is NULL",
                         parameter->name);
  if (!launcher_is_multiple((int64_t)(uintptr_t)tensor->data, 8, bytes))
    return launcher_fail(TILEC_ERROR_ARGUMENT,
                         "the address of `%s` must be a multiple of its elements' %d bytes",
                         parameter->name, bytes);
  return TILEC_OK;
}

// The whole clusters that run at once, but at least one.
static int launcher_persistent_blocks(const LauncherEntry *entry, int resident, int sm_count) {
  int wanted = sm_count * entry->blocks_per_sm;
  int clusters = (wanted < resident ? wanted : resident) / entry->cluster;
  return (clusters ? clusters : 1) * entry->cluster;
}

int launcher_choose(LauncherCall *call, const LauncherLoaded *loaded, int sm_count,
                    unsigned *blocks) {
  const LauncherKernel *kernel = call->kernel;
  double points = 1;
  *blocks = 0;
  for (int i = 0; i < kernel->grid_rank; i++) {
    if (call->values[kernel->grid[i]].number < 1) {
      call->entry = -1;
      return TILEC_OK;
    }
    points *= call->values[kernel->grid[i]].number;
  }
  if (points > (double)LAUNCHER_MAX_POINTS)
    return launcher_fail(
        TILEC_ERROR_ARGUMENT,
        "the grid has %.0f points, and a launch takes at most %d; use larger tiles", points,
        LAUNCHER_MAX_POINTS);
  for (int i = 0; i < kernel->parameter_count; i++)
    if (launcher_check_address(&kernel->parameters[i], &call->arguments[i].tensor))
      return launcher_blame(call, i);
  if (launcher_choose_entry(call))
    return TILEC_ERROR_ARGUMENT;
  const LauncherEntry *entry = &kernel->entries[call->entry];
  int count = (int)points;
  int most = launcher_persistent_blocks(entry, loaded->resident_blocks[call->entry], sm_count);
  if (entry->is_persistent && most < count)
    count = most;
  *blocks = (unsigned)((count + entry->cluster - 1) / entry->cluster * entry->cluster);
  return TILEC_OK;
}
