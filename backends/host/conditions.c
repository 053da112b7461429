#include "backends/host/conditions.h"

#include <string.h>

static const char *describe_condition(Arena *arena, const Condition *condition) {
  if (condition->alignment == 1) // Only a packed tensor can fail that.
    return "rows of whole bytes";
  const char *rows = condition->row_alignment == condition->alignment ? ", strides and row length"
                                                                      : " and strides";
  return arena_format(arena, "address%s in multiples of %d bytes%s", rows, condition->alignment,
                      condition->is_mapped ? ", and not empty" : "");
}

const char *conditions_text(Arena *arena, const Kernel *kernel, const Entry *entry) {
  Text text = {.arena = arena};
  for (int i = 0; i < entry->conditions.count; i++) {
    const Condition *condition = &entry->conditions.items[i];
    const char *description = describe_condition(arena, condition);
    bool is_last = i + 1 == entry->conditions.count;
    text_append(&text, kernel->parameters.items[condition->parameter].name);
    if (!is_last && !strcmp(description, describe_condition(arena, condition + 1)))
      text_append(&text, ", ");
    else
      text_format(&text, " with %s%s", description, is_last ? "" : "; ");
  }
  return entry->conditions.count ? text_string(&text) : "any tensors";
}

const char *plan_purpose_text(Arena *arena, const LaunchPlan *plan) {
  const Kernel *kernel = plan->kernel;
  const int *sizes = plan->expected.sizes;
  Text sized = {.arena = arena}, views = sized;
  for (int i = 0; sizes && i < kernel->dimensions.count; i++)
    if (sizes[i])
      text_format(&sized, "%s%s = %d", sized.length ? ", " : "", kernel->dimensions.items[i].name,
                  sizes[i]);
  for (int i = 0; i < kernel->parameters.count; i++)
    if (kernel->parameters.items[i].is_transposed)
      text_format(&views, "%s%s", views.length ? ", " : ", with ",
                  kernel->parameters.items[i].name);
  return arena_format(arena, "made for %s%s%s", sized.length ? text_string(&sized) : "large sizes",
                      text_string(&views), views.length ? " transposed" : "");
}
