#include "backends/llvm/listing.h"

#include <string.h>

static const char *describe_condition(Arena *arena, const Condition *condition) {
  if (condition->alignment == 1) // Only a packed tensor can fail that.
    return "rows of whole bytes";
  const char *rows = condition->row_alignment == condition->alignment ? ", strides and row length"
                                                                      : " and strides";
  return arena_format(arena, "address%s in multiples of %d bytes%s", rows, condition->alignment,
                      condition->is_mapped ? ", and not empty" : "");
}

const char *listing_conditions(Arena *arena, const Lowering *lowering) {
  const Entry *entry = &lowering->entry;
  Text text = {.arena = arena};
  for (int i = 0; i < entry->conditions.count; i++) {
    const Condition *condition = &entry->conditions.items[i];
    const char *description = describe_condition(arena, condition);
    bool is_last = i + 1 == entry->conditions.count;
    text_append(&text, lowering->kernel->parameters.items[condition->parameter].name);
    if (!is_last && !strcmp(description, describe_condition(arena, condition + 1)))
      text_append(&text, ", ");
    else
      text_format(&text, " with %s%s", description, is_last ? "" : "; ");
  }
  return entry->conditions.count ? text_string(&text) : "any tensors";
}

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
      text_format(out, "stride of %s along axis %d, in elements", parameter->name, argument->axis);
    else
      text_format(out, "%s%s (%s)", parameter->rank ? "address of " : "", parameter->name,
                  element_info[parameter->element].name);
  }
}

static void describe_entry_point(Text *out, const Lowering *lowering) {
  const Entry *entry = &lowering->entry;
  text_format(out, "//\n// entry %s\n//   for     %s\n", entry->name,
              listing_conditions(out->arena, lowering));
  if (entry->is_persistent)
    text_format(out, "//   grid    any number of blocks along x; best %d for each SM\n",
                entry->blocks_per_sm);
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

static void describe_kernel(Text *out, const Kernel *kernel) {
  text_format(out, "//\n// kernel %s", kernel->name);
  for (int i = 0; i < kernel->settings.count; i++)
    text_format(out, "%s%s = %s", i ? ", " : "<", kernel->settings.items[i].name,
                kernel->settings.items[i].value);
  text_append(out, kernel->settings.count ? ">\n" : "\n");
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

static void append_body(Text *out, const char *line, Lowering *const *lowerings) {
  while (*line) {
    if (starts_with(line, ".reqntid"))
      append_cluster(out, &(*lowerings++)->entry);
    size_t length = strcspn(line, "\n");
    bool is_ours = starts_with(line, "// line ");
    bool is_whole = is_ours || starts_with(line, ".file"); // A path may hold two slashes.
    const char *comment = line;
    while (comment < line + length && (is_whole || strncmp(comment, "//", 2) != 0))
      comment++;
    size_t kept = is_for_dwarf(line) ? 0 : (size_t)(comment - line);
    while (kept && strchr(" \t", line[kept - 1]))
      kept--;
    text_append(out, is_ours || starts_with(line, ".visible") || starts_with(line, ".extern") ? "\n"
                                                                                              : "");
    text_append_bytes(out, line, kept);
    text_append(out, kept ? "\n" : "");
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
    if (lowerings[i]->choices.is_aligned)
      describe_kernel(&out, lowerings[i]->kernel);
    describe_entry_point(&out, lowerings[i]);
  }
  text_format(&out, "\n.version %d.%d\n.target %s\n", platform.ptx_version / 10,
              platform.ptx_version % 10, platform.target->name);
  append_body(&out, strstr(ptx, ".address_size"), lowerings);
  return text_string(&out);
}
