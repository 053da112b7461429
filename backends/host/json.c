// Writes launch plans through jansson. Its constructors return null when memory runs out and take
// null as a failure, so one check at the end covers them all.
#include "backends/host/json.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

static void append(json_t **array, json_t *item) {
  if (json_array_append_new(*array, item)) {
    json_decref(*array);
    *array = NULL;
  }
}

static json_t *number_json(Element element, double number) {
  if (element == ELEMENT_I64) // Many readers of JSON would round these.
    return json_sprintf("%" PRId64, (int64_t)element_encode(element, number));
  if (element == ELEMENT_U64)
    return json_sprintf("%" PRIu64, element_encode(element, number));
  if (isnan(number)) // JSON has no such number, and no infinities.
    return json_string("nan");
  if (isinf(number))
    return json_string(number > 0 ? "inf" : "-inf");
  return element_info[element].is_float ? json_real(number) : json_integer((json_int_t)number);
}

static json_t *integers_json(const int *integers, int count) {
  json_t *list = json_array();
  for (int i = 0; i < count; i++)
    append(&list, json_integer(integers[i]));
  return list;
}

static json_t *value_json(const LauncherKernel *tables, const LauncherValue *value) {
  const OpcodeInfo *op = &opcode_info[value->op];
  const char *key = "name";
  json_t *detail;
  if (value->op == SCALAR_PARAMETER) {
    detail = json_string(tables->parameters[value->operands[0]].name);
  } else if (value->op == SCALAR_DIMENSION) {
    detail = json_string(tables->dimensions[value->operands[0]].name);
  } else if (value->op == SCALAR_CONSTANT) {
    key = "value";
    detail = number_json((Element)value->type, value->number);
  } else {
    key = "operands";
    detail = integers_json(value->operands, op->operand_count);
  }
  return json_pack("{ss ss so}", "op", op->name, "type", element_info[value->type].name, key,
                   detail);
}

static json_t *parameters_json(const Kernel *kernel, const LauncherKernel *tables) {
  static const char *const directions[] = {"in", "out", "inout"};
  json_t *list = json_array();
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const ElementInfo *element = &element_info[parameter->element];
    append(&list, json_pack("{ss ss ss si si so}", "name", parameter->name, "direction",
                            directions[parameter->direction], "type", element->name,
                            "element_bytes", element->bytes, "element_bits", element->bits, "shape",
                            integers_json(tables->parameters[i].shape, parameter->rank)));
  }
  return list;
}

static json_t *dimensions_json(const Kernel *kernel) {
  json_t *list = json_array();
  for (int i = 0; i < kernel->dimensions.count; i++) {
    const Dimension *dimension = &kernel->dimensions.items[i];
    append(&list,
           json_pack("{ss ss si so}", "name", dimension->name, "parameter",
                     kernel->parameters.items[dimension->parameter].name, "axis", dimension->axis,
                     "fixed", dimension->is_fixed ? json_integer(dimension->size) : json_null()));
  }
  return list;
}

static json_t *constants_json(const Kernel *kernel) {
  json_t *list = json_array();
  for (int i = 0; i < kernel->settings.count; i++) {
    const Setting *setting = &kernel->settings.items[i];
    append(&list, json_pack("{ss ss sb}", "name", setting->name, "value", setting->value, "auto",
                            setting->is_auto));
  }
  return list;
}

static json_t *requirements_json(const LauncherKernel *tables) {
  json_t *list = json_array();
  for (int i = 0; i < tables->requirement_count; i++) {
    const LauncherRequirement *requirement = &tables->requirements[i];
    json_t *text = json_string(requirement->text); // Null if a comment within it is not UTF-8.
    append(&list, json_pack("{so? si}", "text", text, "value", requirement->value));
  }
  return list;
}

static json_t *argument_json(const LauncherKernel *tables, const LauncherEntry *entry,
                             EntryArgument argument) {
  switch (argument.kind) {
  case LAUNCHER_ARGUMENT_ADDRESS:
  case LAUNCHER_ARGUMENT_SCALAR:
    return json_pack("{ss ss}", "kind",
                     argument.kind == LAUNCHER_ARGUMENT_ADDRESS ? "address" : "scalar", "name",
                     tables->parameters[argument.index].name);
  case LAUNCHER_ARGUMENT_STRIDE:
    return json_pack("{ss ss si}", "kind", "stride", "name",
                     tables->parameters[argument.index].name, "axis", argument.axis);
  case LAUNCHER_ARGUMENT_DIMENSION:
    return json_pack("{ss ss}", "kind", "dimension", "name",
                     tables->dimensions[argument.index].name);
  case LAUNCHER_ARGUMENT_TENSOR_MAP: break;
  }
  const LauncherMap *map = &entry->maps[argument.index];
  const LauncherParameter *tensor = &tables->parameters[map->parameter];
  return json_pack("{ss ss so si si}", "kind", "tensor_map", "name", tensor->name, "box",
                   integers_json(map->box, tensor->rank), "data_type", map->data_type, "swizzle",
                   map->swizzle);
}

static json_t *cost_json(LauncherCost cost) {
  return json_pack("[ff]", cost.fixed, cost.each);
}

static json_t *times_json(const LauncherTimes *times) {
  return json_pack("{sf sf so so so so so so so so so}", "start", times->start, "byte", times->byte,
                   "alone", cost_json(times->alone), "beside", cost_json(times->beside), "join",
                   cost_json(times->join), "edge", cost_json(times->edge), "matrix",
                   cost_json(times->matrix), "cache", cost_json(times->cache), "dram",
                   cost_json(times->dram), "reread", cost_json(times->reread), "power",
                   cost_json(times->power));
}

static json_t *edges_json(const LauncherKernel *tables, const LauncherEdge *edges) {
  json_t *list = json_array();
  for (const LauncherEdge *edge = edges; edge < edges + LAUNCHER_MAX_EDGES; edge++)
    if (edge->rows)
      append(&list, json_pack("{ss si si si si}", "name", tables->parameters[edge->parameter].name,
                              "axis", edge->axis, "extent", edge->extent, "piece", edge->piece,
                              "rows", edge->rows));
  return list;
}

static json_t *entry_json(const LauncherKernel *tables, const LauncherEntry *entry) {
  json_t *conditions = json_array(), *arguments = json_array();
  for (int i = 0; i < entry->condition_count; i++) {
    const Condition *condition = &entry->conditions[i];
    append(&conditions,
           json_pack("{ss si si sb}", "name", tables->parameters[condition->parameter].name,
                     "alignment", condition->alignment, "row_alignment", condition->row_alignment,
                     "mapped", condition->is_mapped));
  }
  for (int i = 0; i < entry->argument_count; i++)
    append(&arguments, argument_json(tables, entry, entry->arguments[i]));
  return json_pack("{ss so so si si sb si si sb sb so so}", "name", entry->name, "conditions",
                   conditions, "slots", arguments, "threads", entry->threads, "shared_bytes",
                   entry->shared_bytes, "persistent", entry->is_persistent, "blocks_per_sm",
                   entry->blocks_per_sm, "cluster", entry->cluster, "can_overlap",
                   entry->can_overlap, "can_split", entry->can_split, "times",
                   times_json(&entry->times), "edges", edges_json(tables, entry->edges));
}

static json_t *entries_json(const LauncherKernel *tables, const LauncherPlan *plan) {
  json_t *list = json_array();
  for (int i = 0; i < plan->entry_count; i++)
    append(&list, entry_json(tables, &plan->entries[i]));
  return list;
}

static json_t *plan_json(const ModulePlan *module, const Kernel *kernel,
                         const LauncherKernel *tables, const LauncherPlan *plan) {
  json_t *transposed = json_array();
  for (int i = 0; i < tables->parameter_count; i++)
    if (plan->transposed >> i & 1)
      append(&transposed, json_string(tables->parameters[i].name));
  const char *ptx = plan->image ? module->images.items[plan->image].ptx : NULL;
  return json_pack("{so so si so so ss?}", "constants", constants_json(kernel), "grid",
                   integers_json(plan->grid, tables->grid_rank), "steps", plan->steps, "transposed",
                   transposed, "entries", entries_json(tables, plan), "ptx", ptx);
}

// The first plan stands in the kernel's own keys too, for readers that know of no others. Those
// know of no transposed views either, so they must find no entry that takes one.
static json_t *kernel_json(const ModulePlan *module, const LaunchPlan *first,
                           const LauncherKernel *tables) {
  const Kernel *kernel = first->kernel;
  json_t *values = json_array(), *plans = json_array();
  for (int i = 0; i < tables->value_count; i++)
    append(&values, value_json(tables, &tables->values[i]));
  for (int i = 0; i < tables->plan_count; i++)
    append(&plans, plan_json(module, launch_plan_at(first, i)->kernel, tables, &tables->plans[i]));
  json_t *entries = tables->plans->transposed ? json_array() : entries_json(tables, tables->plans);
  return json_pack(
      "{ss so so so so so so so so}", "name", kernel->name, "constants", constants_json(kernel),
      "parameters", parameters_json(kernel, tables), "dimensions", dimensions_json(kernel),
      "values", values, "requires", requirements_json(tables), "grid",
      integers_json(tables->plans->grid, tables->grid_rank), "entries", entries, "plans", plans);
}

const char *plan_to_json(Arena *arena, const ModulePlan *module) {
  // An exhausted arena jumps away, which must not happen while jansson holds memory.
  LauncherModule tables = tables_of_module(arena, module);
  const char *version =
      arena_format(arena, "%d.%d", module->ptx_version / 10, module->ptx_version % 10);

  json_t *kernels = json_array();
  for (int i = 0; i < module->kernels.count; i++)
    append(&kernels, kernel_json(module, module->kernels.items[i], &tables.kernels[i]));
  json_t *root = json_pack("{ss si ss ss so ss}", "format", "tilec-launch-plan", "version",
                           PLAN_FORMAT_VERSION, "target", module->target->name, "ptx_version",
                           version, "kernels", kernels, "ptx", module_plan_ptx(module));
  char *dumped = json_dumps(root, JSON_INDENT(2));
  json_decref(root);
  if (!dumped)
    return NULL;

  jmp_buf on_exhaustion, *outer = arena->on_exhaustion;
  const char *volatile text = NULL;
  arena->on_exhaustion = &on_exhaustion;
  if (!setjmp(on_exhaustion))
    text = arena_format(arena, "%s\n", dumped);
  arena->on_exhaustion = outer;
  free(dumped);
  return text;
}
