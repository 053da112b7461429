// Flattens a kernel's heading, the scalars of its top block and its plans.
#include "backends/host/tables.h"

#include "support/linear.h"

#include <string.h>

_Static_assert(LAUNCHER_MAX_RANK - MAX_RANK == 0, "a launcher takes every rank");

typedef struct Flattener {
  Arena *arena;
  const Kernel *kernel;
  LIST(LauncherValue) values; // Each after its operands.
  int *positions;             // By value id: one more than its index there, or 0.
  bool merges;                // A value that is there already is not added again.
} Flattener;

static bool lacks_position(void *context, const Value *value) {
  const Flattener *flattener = context;
  return !flattener->positions[value->id];
}

// Plans have most of their values in common. Only so many are compared, to bound the time.
static int find_equal_value(const Flattener *flattener, const LauncherValue *value) {
  enum { MOST_COMPARED = 256 };
  for (int i = 0; flattener->merges && i < smaller(flattener->values.count, MOST_COMPARED); i++) {
    const LauncherValue *other = &flattener->values.items[i];
    if (other->op == value->op && other->type == value->type &&
        !memcmp(other->operands, value->operands, sizeof value->operands) &&
        element_encode(ELEMENT_F64, other->number) == element_encode(ELEMENT_F64, value->number))
      return i;
  }
  return flattener->values.count;
}

static void append_value(void *context, Value *value) {
  Flattener *flattener = context;
  const Op *op = value->op;
  LauncherValue flat = {opcode_scalar(op->code), value->type.element, {0}, 0};
  if (op->code == OP_CONSTANT)
    flat.number = op->number;
  else if (op->code == OP_PARAMETER)
    flat.operands[0] = op->parameter;
  else if (op->code == OP_DIMENSION)
    flat.operands[0] = op->dimension;
  for (int i = 0; i < op->operands.count; i++)
    flat.operands[i] = flattener->positions[op_operand(op, i)->id] - 1;
  int index = find_equal_value(flattener, &flat);
  if (index == flattener->values.count)
    LIST_PUSH(flattener->arena, &flattener->values, flat);
  flattener->positions[value->id] = index + 1;
}

static int flatten_value(Flattener *flattener, Value *value) {
  walk_sources(&(SourceWalk){flattener->arena, lacks_position, append_value, .context = flattener},
               value);
  return flattener->positions[value->id] - 1;
}

static const LauncherParameter *flatten_parameters(Flattener *flattener) {
  const Kernel *kernel = flattener->kernel;
  LauncherParameter *flat =
      ARENA_ARRAY(flattener->arena, LauncherParameter, kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    flat[i] = (LauncherParameter){parameter->name,
                                  parameter->element,
                                  parameter->direction != DIRECTION_IN,
                                  parameter->rank,
                                  {0}};
    for (int axis = 0; axis < parameter->rank; axis++)
      flat[i].shape[axis] = flatten_value(flattener, parameter->shape[axis]);
  }
  return flat;
}

static const LauncherDimension *flatten_dimensions(Arena *arena, const Kernel *kernel) {
  LauncherDimension *flat = ARENA_ARRAY(arena, LauncherDimension, kernel->dimensions.count);
  for (int i = 0; i < kernel->dimensions.count; i++) {
    const Dimension *dimension = &kernel->dimensions.items[i];
    flat[i] = (LauncherDimension){dimension->name, dimension->parameter, dimension->axis};
  }
  return flat;
}

static void flatten_requirements(Flattener *flattener, LauncherKernel *flat) {
  LIST(LauncherRequirement) requirements = {0};
  for (const Op *op = flattener->kernel->top->first; op->code != OP_GRID; op = op->next)
    if (op->code == OP_REQUIRE)
      LIST_PUSH(
          flattener->arena, &requirements,
          (LauncherRequirement){op->requirement, flatten_value(flattener, op_operand(op, 0))});
  flat->requirements = requirements.items;
  flat->requirement_count = requirements.count;
}

// The driver's CUtensorMapSwizzle.
static int swizzle_code(int bytes) {
  switch (bytes) {
  case 32: return 1;
  case 64: return 2;
  case 128: return 3;
  default: return 0;
  }
}

static LauncherMap flatten_map(const Kernel *kernel, const TensorMap *map) {
  // A copy only moves bits, so the unsigned type of the same width serves every element.
  enum { UINT8 = 0, UINT16 = 1, UINT32 = 2, UINT64 = 4 };
  static const int by_bytes[] = {[1] = UINT8, [2] = UINT16, [4] = UINT32, [8] = UINT64};
  LauncherMap flat = {
      .parameter = map->parameter,
      .data_type = by_bytes[element_info[kernel->parameters.items[map->parameter].element].bytes],
      .swizzle = swizzle_code(map->swizzle)};
  memcpy(flat.box, map->box, sizeof flat.box);
  return flat;
}

LauncherEntry tables_of_entry(Arena *arena, const Kernel *kernel, const Entry *entry) {
  LauncherMap *maps = ARENA_ARRAY(arena, LauncherMap, entry->maps.count);
  for (int i = 0; i < entry->maps.count; i++)
    maps[i] = flatten_map(kernel, &entry->maps.items[i]);
  LauncherEntry flat = {.name = entry->name,
                        .threads = entry->threads,
                        .shared_bytes = entry->shared_bytes,
                        .is_persistent = entry->is_persistent,
                        .blocks_per_sm = entry->blocks_per_sm,
                        .cluster = entry->cluster,
                        .can_overlap = entry->can_overlap,
                        .can_split = entry->can_split,
                        .times = entry->outlook.times,
                        .condition_count = entry->conditions.count,
                        .argument_count = entry->arguments.count,
                        .map_count = entry->maps.count,
                        .conditions = entry->conditions.items,
                        .arguments = entry->arguments.items,
                        .maps = maps};
  memcpy(flat.edges, entry->outlook.edges, sizeof flat.edges);
  return flat;
}

// What is flattened from now on belongs to another kernel, which has at most so many values.
static void turn_to_values(Flattener *flattener, int count) {
  flattener->positions = ARENA_ARRAY(flattener->arena, int, count);
  flattener->merges = true;
}

static LauncherPlan flatten_plan(Flattener *flattener, const LaunchPlan *plan) {
  Arena *arena = flattener->arena;
  const Kernel *kernel = plan->kernel;
  const Op *grid = kernel_grid(kernel);
  int *extents = ARENA_ARRAY(arena, int, grid_rank(grid));
  for (int axis = 0; axis < grid_rank(grid); axis++)
    extents[axis] = flatten_value(flattener, grid_extent(grid, axis));
  LauncherEntry *entries = ARENA_ARRAY(arena, LauncherEntry, plan->entries.count);
  for (int i = 0; i < plan->entries.count; i++)
    entries[i] = tables_of_entry(arena, kernel, plan->entries.items[i]);
  LauncherPlan flat = {.grid = extents,
                       .is_optional = plan->is_optional,
                       .image = plan->image,
                       .entry_count = plan->entries.count,
                       .entries = entries};
  for (int i = 0; i < kernel->parameters.count; i++)
    flat.transposed |= (uint64_t)kernel->parameters.items[i].is_transposed << i;
  if (plan->steps) {
    turn_to_values(flattener, plan->steps->id + 1); // Operands come before their users.
    flat.steps = flatten_value(flattener, plan->steps);
  }
  return flat;
}

LauncherKernel tables_of_kernel(Arena *arena, const LaunchPlan *first) {
  const Kernel *kernel = first->kernel;
  Flattener flattener = {arena, kernel, .positions = ARENA_ARRAY(arena, int, kernel->value_count)};
  LauncherPlan *plans = ARENA_ARRAY(arena, LauncherPlan, launch_plan_count(first));
  LauncherKernel flat = {.name = kernel->name,
                         .parameter_count = kernel->parameters.count,
                         .dimension_count = kernel->dimensions.count,
                         .grid_rank = grid_rank(kernel_grid(kernel)),
                         .plan_count = launch_plan_count(first),
                         .parameters = flatten_parameters(&flattener),
                         .dimensions = flatten_dimensions(arena, kernel),
                         .plans = plans};
  flatten_requirements(&flattener, &flat);
  for (int i = 0; i < flat.plan_count; i++) {
    const LaunchPlan *plan = launch_plan_at(first, i);
    if (i > 0)
      turn_to_values(&flattener, plan->kernel->value_count);
    plans[i] = flatten_plan(&flattener, plan);
  }
  flat.values = flattener.values.items;
  flat.value_count = flattener.values.count;
  return flat;
}

static LauncherImage flatten_image(Arena *arena, const Image *image) {
  const char *pieces[] = {image->ptx, NULL};
  return (LauncherImage){.ptx = arena_copy(arena, pieces, sizeof pieces),
                         .cubin =
                             image->cubin.length ? (const unsigned char *)image->cubin.bytes : NULL,
                         .cubin_size = image->cubin.length};
}

LauncherModule tables_of_module(Arena *arena, const ModulePlan *module) {
  LauncherKernel *kernels = ARENA_ARRAY(arena, LauncherKernel, module->kernels.count);
  for (int i = 0; i < module->kernels.count; i++)
    kernels[i] = tables_of_kernel(arena, module->kernels.items[i]);
  LauncherImage *images = ARENA_ARRAY(arena, LauncherImage, module->images.count);
  for (int i = 0; i < module->images.count; i++)
    images[i] = flatten_image(arena, &module->images.items[i]);
  return (LauncherModule){
      .target = arena_format(arena, "%s%s", module->target->name,
                             module->is_fallback ? " (fallback)" : ""),
      .first_gpu = target_number(module->target),
      .last_gpu = module->last_gpu ? module->last_gpu : target_last_gpu(module->target),
      .map_fault_gpus = {TARGET_FIRST_WITH_MAP_FAULT, TARGET_LAST_WITH_MAP_FAULT},
      .kernels = kernels,
      .image_count = module->images.count,
      .images = images};
}

// How many modules go before this one. Of equals the earlier does, as fallbacks are listed last.
static int rank_of(ModulePlans modules, int index) {
  int rank = 0;
  for (int i = 0; i < modules.count; i++) {
    int order = target_compare(modules.items[i]->target, modules.items[index]->target);
    if (order > 0 || (order == 0 && i < index))
      rank++;
  }
  return rank;
}

LauncherModule *tables_of_modules(Arena *arena, ModulePlans modules) {
  LauncherModule *tables = ARENA_ARRAY(arena, LauncherModule, modules.count);
  for (int i = 0; i < modules.count; i++)
    tables[rank_of(modules, i)] = tables_of_module(arena, modules.items[i]);
  return tables;
}
