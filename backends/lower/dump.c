// Prints an entry in three parts: `#` lines for what the planner and the passes have decided
// outside the IR; its roles, rings and buffers; and its ops. What is not yet decided is left out,
// so the difference between two passes' dumps is the second one's work.
#include "backends/lower/dump.h"

#include "backends/common/product.h"
#include "backends/lower/lower.h"
#include "ir/print.h"

#include <string.h>

static void print_flag(Text *out, bool is_set, const char *words) {
  if (is_set)
    text_format(out, ", %s", words);
}

// ---- The plan

static void print_choices(Text *out, const Choices *choices) {
  text_format(out, "# choices: warps %d, stages %d, copy %s", choices->warps, choices->stages,
              copy_method_names[choices->copy]);
  print_flag(out, choices->aligned == ALIGNED_ALL, "aligned");
  print_flag(out, choices->aligned == ALIGNED_STREAMS, "aligned streams");
  print_flag(out, choices->widens, "widen early");
  print_flag(out, choices->copies_parts, "copy parts");
  print_flag(out, choices->never_adapts, "never adapt");
  print_flag(out, choices->prefetches, "prefetch");
  print_flag(out, choices->overlap >= OVERLAP_WITHIN_ITERATIONS, "overlap");
  print_flag(out, choices->overlap == OVERLAP_ACROSS_ITERATIONS, "late products");
  print_flag(out, choices->has_finishing_schedules, "finishing schedules");
  text_append(out, "\n");
}

static void print_grid(Text *out, const Lowering *lowering) {
  text_format(out, "# grid: %s %.0f", lowering->typical.is_grid_fixed ? "size" : "typical size",
              lowering->typical.points);
  print_flag(out, lowering->order.is_uneven, "uneven points");
  print_flag(out, lowering->order.is_banded, "in bands");
  for (uint32_t axes = lowering->order.reversed; axes; axes ^= bits_lowest(axes))
    text_format(out, ", axis %d reversed", bits_log2(bits_lowest(axes)));
  if (lowering->entry.cluster > 1)
    text_format(out, ", clusters of %d blocks", lowering->entry.cluster);
  print_flag(out, lowering->entry.is_persistent, "persistent");
  text_append(out, "\n");
}

// ---- Products

static void print_factor(Text *out, const char *side, const ProductFactor *factor) {
  text_format(out, "#   %s: %s", side,
              factor->is_shared ? "in shared memory" : "may be in registers");
  print_flag(out, factor->is_shared && factor->is_swizzled, "swizzled");
  if (factor->panel_columns)
    text_format(out, ", in panels of %d columns", factor->panel_columns);
  if (factor->step.threads.count) {
    text_format(out, ", %d deep at a time as ", factor->depth);
    layout_print(out, &factor->step);
  }
  text_append(out, "\n");
}

static const char *describe_product(Arena *arena, const Op *dot) {
  const Product *product = op_product(dot);
  Text text = {.arena = arena};
  text_format(&text, "# product on %s: m %d, n %d, k %d, n of an instruction %d",
              location_line_text(arena, dot->location), product->m, product->n, product->k,
              product->instruction_n);
  print_flag(&text, product->depth_order.count > 0, "k relabelled");
  text_append(&text, "\n");
  print_factor(&text, "left", &product->factors[DOT_LEFT]);
  print_factor(&text, "right", &product->factors[DOT_RIGHT]);
  return text_string(&text);
}

// Schedules make copies of a dot, and one description serves for them all.
static void print_products(Text *out, const Kernel *kernel) {
  Text products = {.arena = out->arena};
  WALK_OPS(op, kernel->top) {
    if (!op_product(op))
      continue;
    const char *description = describe_product(out->arena, op);
    if (!strstr(text_string(&products), description))
      text_append(&products, description);
  }
  text_append(out, text_string(&products));
}

// ---- The launch

static void print_resources(Text *out, const Lowering *lowering) {
  const Entry *entry = &lowering->entry;
  if (entry->shared_bytes)
    text_format(out, "# shared memory: %d bytes\n", entry->shared_bytes);
  if (lowering->barrier_count)
    text_format(out, "# named barriers: %d\n", lowering->barrier_count);
  if (!entry->threads)
    return;
  text_format(out, "# blocks: %d on an SM, of %d threads", entry->blocks_per_sm, entry->threads);
  if (lowering->entry_registers)
    text_format(out, " that start with %d registers", lowering->entry_registers);
  print_flag(out, entry->can_overlap, "may start before the previous grid ends");
  text_append(out, "\n");
}

static const char *parameter_name(const Kernel *kernel, int index) {
  return kernel->parameters.items[index].name;
}

static void print_argument(Text *out, const Kernel *kernel, const EntryArgument *argument) {
  int index = argument->index;
  switch (argument->kind) {
  case LAUNCHER_ARGUMENT_ADDRESS:
  case LAUNCHER_ARGUMENT_SCALAR: text_append(out, parameter_name(kernel, index)); break;
  case LAUNCHER_ARGUMENT_STRIDE:
    text_format(out, "%s.stride%d", parameter_name(kernel, index), argument->axis);
    break;
  case LAUNCHER_ARGUMENT_DIMENSION: text_append(out, kernel->dimensions.items[index].name); break;
  case LAUNCHER_ARGUMENT_TENSOR_MAP: text_format(out, "map%d", index); break;
  }
}

static void print_map(Text *out, const Kernel *kernel, int index, const TensorMap *map) {
  text_format(out, "# map%d: %s in boxes of ", index, parameter_name(kernel, map->parameter));
  for (int axis = 0; axis < kernel->parameters.items[map->parameter].rank; axis++)
    text_format(out, "%s%d", axis ? " x " : "", map->box[axis]);
  if (map->swizzle)
    text_format(out, ", swizzled over %d bytes", map->swizzle);
  text_append(out, "\n");
}

static void print_condition(Text *out, const Kernel *kernel, const Condition *condition) {
  text_format(out, "# condition: %s is aligned to %d bytes, and its rows' ends to %d",
              parameter_name(kernel, condition->parameter), condition->alignment,
              condition->row_alignment);
  print_flag(out, condition->is_mapped, "fit for a tensor map");
  text_append(out, "\n");
}

static void print_interface(Text *out, const Kernel *kernel, const Entry *entry) {
  text_append(out, "# arguments:");
  for (int i = 0; i < entry->arguments.count; i++) {
    text_append(out, i ? ", " : " ");
    print_argument(out, kernel, &entry->arguments.items[i]);
  }
  text_append(out, "\n");
  for (int i = 0; i < entry->maps.count; i++)
    print_map(out, kernel, i, &entry->maps.items[i]);
  for (int i = 0; i < entry->conditions.count; i++)
    print_condition(out, kernel, &entry->conditions.items[i]);
}

// ---- The whole

static void print_decisions(Text *out, const Lowering *lowering) {
  print_choices(out, &lowering->choices);
  if (lowering->facts)
    print_grid(out, lowering);
  print_products(out, lowering->kernel);
  print_resources(out, lowering);
  if (lowering->entry.arguments.count)
    print_interface(out, lowering->kernel, &lowering->entry);
}

static void print_declarations(Text *out, const Lowering *lowering) {
  for (int i = 0; i < lowering->roles.count; i++)
    ir_print_role(out, lowering->roles.items[i]);
  for (int i = 0; i < lowering->rings.count; i++)
    ir_print_ring(out, lowering->rings.items[i]);
  for (int i = 0; i < lowering->buffers.count; i++)
    ir_print_buffer(out, lowering->buffers.items[i]);
}

// The same plan again, as far as the pass that the user wants to see.
static const Lowering *lower_to_shown_pass(Arena *arena, const Kernel *checked,
                                           const Lowering *finished) {
  const BackendOptions *options = finished->options;
  Lowering *partial = lowering_new(kernel_copy(arena, checked), options, finished->choices, NULL);
  run_passes(partial, passes_through(options->shown_pass));
  return partial;
}

static const char *product_name(const Product *product) {
  return product->spelling;
}

void dump_entry(Text *out, const Kernel *checked, const Lowering *finished) {
  const Lowering *shown =
      finished->options->shown_pass ? lower_to_shown_pass(out->arena, checked, finished) : finished;
  text_format(out, "%s# entry %s for %s\n", out->length ? "\n" : "", finished->entry.name,
              finished->platform.target->name);
  print_decisions(out, shown);
  print_declarations(out, shown);
  ir_print(out, shown->kernel, product_name);
}
