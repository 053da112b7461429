// Chooses a call's plan and entry, and counts its blocks. Each plan offers the first of its entries
// whose conditions the tensors meet, and the one that promises the least time is taken.
#include "backends/host/launcher/launcher.h"

#include <float.h>

// Whether `count` items of `bits` make a whole number of `bytes`, which is a power of two.
static bool launcher_is_multiple(int64_t count, int bits, int bytes) {
  return !bytes || ((uint64_t)count * (uint64_t)bits & (UINT64_C(8) * (uint64_t)bytes - 1)) == 0;
}

// What the tensor lacks, in words that go on with `*bytes`; NULL if the condition holds.
static const char *launcher_lack(const LauncherCall *call, int plan,
                                 const LauncherCondition *condition, int *bytes) {
  const LauncherParameter *parameter = &call->kernel->parameters[condition->parameter];
  const tilec_tensor *tensor = &call->arguments[condition->parameter].tensor;
  int bits = element_info[parameter->type].bits;
  int contiguous = launcher_stored_axis(call, plan, condition->parameter, parameter->rank - 1);
  *bytes = condition->row_alignment;
  if (!launcher_is_multiple(tensor->shape[contiguous], bits, *bytes))
    return "rows whose length is a multiple of";
  *bytes = condition->alignment;
  if (!launcher_is_multiple((int64_t)(uintptr_t)tensor->data, 8, *bytes))
    return "an address that is a multiple of";
  for (int axis = 0; axis < parameter->rank; axis++) {
    int64_t stride = tensor->stride[axis];
    bool matters = axis != contiguous && tensor->shape[axis] > 1;
    if (matters && !launcher_is_multiple(stride, bits, *bytes))
      return "strides that are multiples of";
    bool is_mappable =
        !matters || (stride > 0 && (double)stride * bits < (double)(INT64_C(8) << 40));
    if (condition->is_mapped && (!tensor->shape[axis] || !is_mappable))
      return "no empty axis, and positive strides below 2^40 that are multiples of";
  }
  return NULL;
}

// The first of the entry's conditions that does not hold; NULL if it applies.
static const LauncherCondition *launcher_unmet(const LauncherCall *call, int plan,
                                               const LauncherEntry *entry) {
  int bytes = 0;
  for (int i = 0; i < entry->condition_count; i++)
    if (launcher_lack(call, plan, &entry->conditions[i], &bytes))
      return &entry->conditions[i];
  return NULL;
}

// From `first` on; -1 if none applies.
static int launcher_find_entry(const LauncherCall *call, int plan, int first) {
  const LauncherPlan *offered = &call->kernel->plans[plan];
  for (int entry = first; entry < offered->entry_count; entry++)
    if (!launcher_unmet(call, plan, &offered->entries[entry]))
      return entry;
  return -1;
}

// Says what keeps the call from the plan's last entry, which asks the least.
static int launcher_refuse(LauncherCall *call, int plan) {
  const LauncherPlan *refused = &call->kernel->plans[plan];
  const LauncherCondition *unmet =
      launcher_unmet(call, plan, &refused->entries[refused->entry_count - 1]);
  int bytes = 0;
  const char *lack = launcher_lack(call, plan, unmet, &bytes);
  launcher_fail(
      TILEC_ERROR_ARGUMENT,
      "`%s` must have %s %d bytes; compile without --assume-aligned or `align` to take any tensor",
      call->kernel->parameters[unmet->parameter].name, lack, bytes);
  return launcher_blame(call, unmet->parameter);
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

// 0 if an extent is below 1, or has overflowed.
static double launcher_count_points(const LauncherCall *call, int plan) {
  double points = 1;
  for (int i = 0; i < call->kernel->grid_rank; i++) {
    const LauncherResult *extent = &call->values[call->kernel->plans[plan].grid[i]];
    if (extent->number < 1 || extent->has_overflowed)
      return 0;
    points *= extent->number;
  }
  return points;
}

static double launcher_count_steps(const LauncherCall *call, const LauncherPlan *plan) {
  const LauncherResult *steps = &call->values[plan->steps];
  if (steps->has_overflowed)
    return INT32_MAX;
  return steps->number > 0 ? steps->number : 0;
}

static double launcher_count_bytes(const LauncherCall *call) {
  double bits = 0;
  for (int i = 0; i < call->kernel->parameter_count; i++) {
    const LauncherParameter *parameter = &call->kernel->parameters[i];
    double own = element_info[parameter->type].bits;
    for (int axis = 0; axis < parameter->rank; axis++)
      own *= (double)call->arguments[i].tensor.shape[axis];
    bits += own;
  }
  return bits / 8;
}

static int launcher_count_outside_rows(const LauncherCall *call, const LauncherEntry *entry) {
  int rows = 0;
  for (const LauncherEdge *edge = entry->edges;
       edge < entry->edges + LAUNCHER_MAX_EDGES && edge->rows; edge++)
    rows += launcher_outside_rows(edge, call->arguments[edge->parameter].tensor.shape[edge->axis]);
  return rows;
}

static bool launcher_suits_views(const LauncherCall *call, const LauncherPlan *plan) {
  return !(call->transposed & ~plan->transposed) && !(call->untransposed & plan->transposed);
}

// An optional plan may have been made for a GPU with more shared memory, or have too many points.
static bool launcher_can_take(const LauncherPlan *plan, const LauncherGpu *gpu, double points) {
  return !plan->is_optional || (plan->entries->shared_bytes <= gpu->shared_bytes && points > 0 &&
                                points <= (double)LAUNCHER_MAX_POINTS);
}

// A plan that the call could take.
typedef struct LauncherOffer {
  int plan, entry;
  LauncherWork work;
  LauncherBound bound;
} LauncherOffer;

// Gives their number. Leaves the call's `plan` at the first that suits its views.
static int launcher_list_offers(LauncherCall *call, const LauncherGpu *gpu, LauncherOffer *offers) {
  double bytes = launcher_count_bytes(call);
  int count = 0;
  call->plan = -1;
  for (int index = 0; index < call->kernel->plan_count; index++) {
    const LauncherPlan *plan = &call->kernel->plans[index];
    LauncherWork work = {launcher_count_points(call, index), launcher_count_steps(call, plan),
                         bytes, 0, gpu->sm_count};
    if (!launcher_suits_views(call, plan) || !launcher_can_take(plan, gpu, work.points))
      continue;
    call->plan = call->plan < 0 ? index : call->plan;
    // The conditions take longer than the estimate, so a lone entry's come second.
    int entry = plan->is_optional ? 0 : launcher_find_entry(call, index, 0);
    if (entry < 0)
      continue;
    LauncherOffer offer = {index, entry, work, launcher_bound(&plan->entries[entry], &work)};
    offers[count++] = offer;
  }
  return count;
}

// Leaves the call's `entry` at -1 if none applies. The likeliest goes first, to rule out the rest.
static void launcher_choose_fastest(LauncherCall *call, const LauncherGpu *gpu) {
  LauncherOffer offers[LAUNCHER_MAX_PLANS];
  double least = DBL_MAX;
  call->entry = -1;
  for (int count = launcher_list_offers(call, gpu, offers); count > 0; count--) {
    LauncherOffer *offer = offers;
    for (LauncherOffer *other = offers + 1; other < offers + count; other++)
      offer = other->bound.whole < offer->bound.whole ? other : offer;
    if (offer->bound.whole >= least)
      return;
    const LauncherPlan *plan = &call->kernel->plans[offer->plan];
    const LauncherEntry *entry = &plan->entries[offer->entry];
    offer->work.outside_rows = launcher_count_outside_rows(call, entry);
    double time = least;
    int split = launcher_find_split(entry, &offer->work, offer->bound, &time);
    if (split && !(plan->is_optional && launcher_unmet(call, offer->plan, entry))) {
      least = time;
      call->plan = offer->plan;
      call->entry = offer->entry;
      call->split = split;
    }
    *offer = offers[count - 1];
  }
}

static void launcher_choose_again(LauncherCall *call, const LauncherGpu *gpu,
                                  LauncherMemory *memory) {
  uint64_t hash = launcher_hash_call(call, gpu);
  if (launcher_recall(memory, hash, call))
    return;
  launcher_choose_fastest(call, gpu);
  if (call->entry >= 0)
    launcher_remember(memory, hash, call);
}

int launcher_choose(LauncherCall *call, const LauncherGpu *gpu, LauncherMemory *memory) {
  const LauncherKernel *kernel = call->kernel;
  if (!launcher_count_points(call, call->is_given ? call->plan : 0)) {
    call->entry = -1;
    return TILEC_OK;
  }
  if (call->is_given)
    call->entry = launcher_find_entry(call, call->plan, call->entry);
  else if (memory && kernel->plan_count > 1)
    launcher_choose_again(call, gpu, memory);
  else
    launcher_choose_fastest(call, gpu);
  double points = launcher_count_points(call, call->plan);
  if (points > (double)LAUNCHER_MAX_POINTS)
    return launcher_fail(
        TILEC_ERROR_ARGUMENT,
        "the grid has %.0f points, and a launch takes at most %d; use larger tiles", points,
        LAUNCHER_MAX_POINTS);
  for (int i = 0; i < kernel->parameter_count; i++)
    if (launcher_check_address(&kernel->parameters[i], &call->arguments[i].tensor))
      return launcher_blame(call, i);
  return call->entry < 0 ? launcher_refuse(call, call->plan) : TILEC_OK;
}

const LauncherEntry *launcher_chosen_entry(const LauncherCall *call) {
  return &call->kernel->plans[call->plan].entries[call->entry];
}

// The whole clusters that run at once, but at least one.
static int launcher_persistent_blocks(const LauncherEntry *entry, int resident, int sm_count) {
  int wanted = sm_count * entry->blocks_per_sm;
  int clusters = (wanted < resident ? wanted : resident) / entry->cluster;
  return (clusters ? clusters : 1) * entry->cluster;
}

unsigned launcher_count_blocks(const LauncherCall *call, int resident, int sm_count) {
  const LauncherEntry *entry = launcher_chosen_entry(call);
  int count = (int)launcher_count_points(call, call->plan) * call->split;
  int most = launcher_persistent_blocks(entry, resident, sm_count);
  if (entry->is_persistent && most < count)
    count = most;
  return (unsigned)((count + entry->cluster - 1) / entry->cluster * entry->cluster);
}
