// Puts our own header before LLVM's PTX, and tidies its body line by line.
#include "backends/llvm/listing.h"

#include "backends/host/conditions.h"

#include <string.h>

static void describe_map(Text *out, const Kernel *kernel, const TensorMap *map) {
  const Parameter *tensor = &kernel->parameters.items[map->parameter];
  text_format(out, "tensor map of %s, box ", tensor->name);
  for (int axis = 0; axis < tensor->rank; axis++)
    text_format(out, "%s%d", axis ? " x " : "", map->box[axis]);
  text_format(out, ", %d-byte swizzle", map->swizzle);
}

static void describe_argument(Text *out, const Lowering *lowering, const EntryArgument *argument) {
  const Kernel *kernel = lowering->kernel;
  if (argument->kind == LAUNCHER_ARGUMENT_TENSOR_MAP) {
    describe_map(out, kernel, &lowering->entry.maps.items[argument->index]);
  } else if (argument->kind == LAUNCHER_ARGUMENT_DIMENSION) {
    text_format(out, "dimension %s", kernel->dimensions.items[argument->index].name);
  } else {
    const Parameter *parameter = &kernel->parameters.items[argument->index];
    if (argument->kind == LAUNCHER_ARGUMENT_STRIDE)
      text_format(out, "stride of %s along axis %d, in elements", parameter->name,
                  parameter_stored_axis(parameter, argument->axis));
    else
      text_format(out, "%s%s (%s)", parameter->rank ? "address of " : "", parameter->name,
                  element_info[parameter->declared_element].name);
  }
}

static void describe_entry_point(Text *out, const Lowering *lowering) {
  const Entry *entry = &lowering->entry;
  text_format(out, "//\n// entry %s\n//   for     %s\n", entry->name,
              conditions_text(out->arena, lowering->kernel, &lowering->entry));
  if (entry->is_persistent)
    text_format(out, "//   grid    any number of blocks along x; best %d for each SM\n",
                entry->blocks_per_sm);
  else if (entry->can_split)
    text_format(out, "//   grid    one cluster along x for each grid point, of 1 to %d blocks\n",
                LAUNCHER_MAX_SPLIT);
  else
    text_append(out, "//   grid    one block along x for each grid point\n");
  if (entry->cluster > 1)
    text_format(out, "//   cluster %d blocks, which must divide their number\n", entry->cluster);
  text_format(out, "//   block   %d threads\n//   shared  %d bytes, dynamic\n", entry->threads,
              entry->shared_bytes);
  for (int i = 0; i < entry->arguments.count; i++) {
    text_format(out, "//   param %-2d ", i);
    describe_argument(out, lowering, &entry->arguments.items[i]);
    text_append(out, "\n");
  }
}

// A reader that knows of only one plan passes over the others: it has found an entry before them.
static void describe_plan(Text *out, const Lowering *lowering) {
  const Kernel *kernel = lowering->kernel;
  const LaunchPlan *plan = lowering->entry.plan;
  if (plan && plan->number)
    text_format(out, "//\n// plan %d of %s", plan->number, kernel->name);
  else
    text_format(out, "//\n// kernel %s", kernel->name);
  for (int i = 0; i < kernel->settings.count; i++)
    text_format(out, "%s%s = %s", i ? ", " : "<", kernel->settings.items[i].name,
                kernel->settings.items[i].value);
  text_append(out, kernel->settings.count ? ">\n" : "\n");
  if (plan && (plan->expected.sizes || kernel_has_views(kernel)))
    text_format(out, "//   %s\n", plan_purpose_text(out->arena, plan));
}

static bool starts_with(const char *line, const char *prefix) {
  return !strncmp(line + strspn(line, " \t"), prefix, strlen(prefix));
}

// LLVM 19 cannot print these directives.
static void append_cluster(Text *out, const Entry *entry) {
  if (entry->cluster > 1)
    text_format(out, ".explicitcluster\n.reqnctapercluster %d, 1, 1\n", entry->cluster);
}

// With line information, LLVM prints labels and empty sections for the DWARF that it leaves out.
static bool is_for_dwarf(const char *line) {
  return starts_with(line, "$L__tmp") || starts_with(line, "$L__func_") ||
         starts_with(line, ".section");
}

static bool is_our_comment(const char *line) {
  return starts_with(line, "// line ");
}

// The length of a line without LLVM's comment and the blanks at its end.
static size_t length_to_keep(const char *line, size_t length) {
  if (is_for_dwarf(line))
    return 0;
  size_t kept = length;
  bool is_path = starts_with(line, ".file"); // It may hold two slashes.
  if (!is_our_comment(line) && !is_path) {
    kept = 0;
    while (kept < length && strncmp(line + kept, "//", 2) != 0)
      kept++;
  }
  while (kept && strchr(" \t", line[kept - 1]))
    kept--;
  return kept;
}

static void append_line(Text *out, const char *line, size_t length) {
  if (is_our_comment(line) || starts_with(line, ".visible") || starts_with(line, ".extern"))
    text_append(out, "\n");
  size_t kept = length_to_keep(line, length);
  if (kept) {
    text_append_bytes(out, line, kept);
    text_append(out, "\n");
  }
}

static void append_body(Text *out, const char *line, Lowering *const *lowerings) {
  int entry = 0;
  while (*line) {
    if (starts_with(line, ".reqntid")) // Each entry has one.
      append_cluster(out, &lowerings[entry++]->entry);
    size_t length = strcspn(line, "\n");
    append_line(out, line, length);
    line += length + (line[length] == '\n');
  }
}

const char *listing_finish(Arena *arena, Lowering *const *lowerings, int count, Platform platform,
                           const char *ptx) {
  Text out = {.arena = arena};
  text_format(
      &out,
      "// Generated by tilec for %s. A launch takes the first entry of its kernel that applies.\n",
      platform.target->name);
  for (int i = 0; i < count; i++) {
    if (i == 0 || lowerings[i]->entry.plan != lowerings[i - 1]->entry.plan)
      describe_plan(&out, lowerings[i]);
    describe_entry_point(&out, lowerings[i]);
  }
  text_format(&out, "\n.version %d.%d\n.target %s\n", platform.ptx_version / 10,
              platform.ptx_version % 10, platform.target->name);
  append_body(&out, strstr(ptx, ".address_size"), lowerings);
  return text_string(&out);
}
