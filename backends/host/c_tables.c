// The launcher's tables as C initialisers, in the order of their members in launcher/plan.h.
#include "backends/host/c_writer.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

// C99 promises strings of 4,095 characters and no more.
enum { LONGEST_STRING = 4000, BYTES_PER_LINE = 24 };

// Where rows are being written. Arrays are named `launcher_`, then `scope`, then what they hold.
typedef struct Writer {
  Text *out;
  const char *scope;
  const LauncherKernel *kernel;
} Writer;

static Writer within(Writer writer, const char *kind, int index) {
  writer.scope = arena_format(writer.out->arena, "%s%s%d_", writer.scope, kind, index);
  return writer;
}

// Returns the array's name; or "NULL" if it has no rows, as C has no such arrays.
static const char *write_array(Writer writer, const char *type, const char *what, Text rows) {
  if (!rows.length)
    return "NULL";
  const char *name = arena_format(writer.out->arena, "launcher_%s%s", writer.scope, what);
  text_format(writer.out, "static const %s %s[] = {\n%s};\n", type, name, text_string(&rows));
  return name;
}

static Text no_rows(Writer writer) {
  return (Text){.arena = writer.out->arena};
}

static const char *enumerator(Writer writer, const char *prefix, const char *name) {
  char *spelt = arena_format(writer.out->arena, "LAUNCHER_%s_%s", prefix, name);
  for (char *letter = spelt; *letter; letter++)
    *letter = (char)toupper((unsigned char)*letter);
  return spelt;
}

static const char *integers(Writer writer, const int *items, int count) {
  Text text = no_rows(writer);
  for (int i = 0; i < count; i++)
    text_format(&text, "%s%d", i ? ", " : "", items[i]);
  return count ? text_string(&text) : "0";
}

static const char *truth(bool value) {
  return value ? "true" : "false";
}

static const char *number(Writer writer, double value) {
  if (isnan(value))
    return "(double)NAN";
  if (isinf(value))
    return value > 0 ? "HUGE_VAL" : "-HUGE_VAL";
  const char *digits = arena_format(writer.out->arena, "%.17g", value);
  return strpbrk(digits, ".e") ? digits : arena_format(writer.out->arena, "%s.0", digits);
}

// Empty unless it is a dimension or a parameter.
static const char *value_name(const LauncherKernel *kernel, const LauncherValue *value) {
  if (value->op == SCALAR_DIMENSION)
    return kernel->dimensions[value->operands[0]].name;
  return value->op == SCALAR_PARAMETER ? kernel->parameters[value->operands[0]].name : "";
}

static const char *write_values(Writer writer) {
  const LauncherKernel *kernel = writer.kernel;
  Text rows = no_rows(writer);
  for (int i = 0; i < kernel->value_count; i++) {
    const LauncherValue *value = &kernel->values[i];
    const char *name = value_name(kernel, value);
    int count = opcode_info[value->op].operand_count;
    text_format(&rows, "  {%s, %s, {%s}, %s}, // %d%s%s\n",
                enumerator(writer, "SCALAR", opcode_info[value->op].name),
                enumerator(writer, "ELEMENT", element_info[value->type].name),
                integers(writer, value->operands, count ? count : 1), number(writer, value->number),
                i, *name ? ": " : "", name);
  }
  return write_array(writer, "LauncherValue", "values", rows);
}

static const char *write_parameters(Writer writer) {
  Text rows = no_rows(writer);
  for (int i = 0; i < writer.kernel->parameter_count; i++) {
    const LauncherParameter *each = &writer.kernel->parameters[i];
    text_format(&rows, "  {\"%s\", %s, %s, %d, {%s}},\n", each->name,
                enumerator(writer, "ELEMENT", element_info[each->type].name),
                truth(each->is_written), each->rank, integers(writer, each->shape, each->rank));
  }
  return write_array(writer, "LauncherParameter", "parameters", rows);
}

static const char *write_dimensions(Writer writer) {
  Text rows = no_rows(writer);
  for (int i = 0; i < writer.kernel->dimension_count; i++) {
    const LauncherDimension *each = &writer.kernel->dimensions[i];
    text_format(&rows, "  {\"%s\", %d, %d},\n", each->name, each->parameter, each->axis);
  }
  return write_array(writer, "LauncherDimension", "dimensions", rows);
}

static const char *write_requirements(Writer writer) {
  Text rows = no_rows(writer);
  for (int i = 0; i < writer.kernel->requirement_count; i++) {
    const LauncherRequirement *each = &writer.kernel->requirements[i];
    text_append(&rows, "  {");
    c_append_string(&rows, each->text, strnlen(each->text, LONGEST_STRING));
    text_format(&rows, ", %d},\n", each->value);
  }
  return write_array(writer, "LauncherRequirement", "requirements", rows);
}

static const char *times_text(Writer writer, const LauncherTimes *times) {
  const LauncherCost costs[] = {times->alone, times->beside, times->join,
                                times->edge,  times->matrix, times->cache,
                                times->dram,  times->reread, times->power};
  Text text = no_rows(writer);
  text_format(&text, "{%s, %s", number(writer, times->start), number(writer, times->byte));
  for (int i = 0; i < COUNT_OF(costs); i++)
    text_format(&text, ",\n    {%s, %s}", number(writer, costs[i].fixed),
                number(writer, costs[i].each));
  text_append(&text, "}");
  return text_string(&text);
}

static const char *edges_text(Writer writer, const LauncherEdge *edges) {
  Text text = no_rows(writer);
  for (int i = 0; i < LAUNCHER_MAX_EDGES; i++)
    text_format(&text, "%s{%d, %d, %d, %d, %d}", i ? ", " : "{", edges[i].parameter, edges[i].axis,
                edges[i].extent, edges[i].piece, edges[i].rows);
  text_append(&text, "}");
  return text_string(&text);
}

static void write_entry(Writer writer, const LauncherEntry *entry, Text *entries) {
  static const char *const kinds[] = {"ADDRESS", "STRIDE", "SCALAR", "DIMENSION", "TENSOR_MAP"};
  Text conditions = no_rows(writer), arguments = conditions, maps = conditions;
  for (int i = 0; i < entry->condition_count; i++) {
    const LauncherCondition *each = &entry->conditions[i];
    text_format(&conditions, "  {%d, %d, %d, %s},\n", each->parameter, each->alignment,
                each->row_alignment, truth(each->is_mapped));
  }
  for (int i = 0; i < entry->argument_count; i++) {
    const LauncherArgument *each = &entry->arguments[i];
    text_format(&arguments, "  {LAUNCHER_ARGUMENT_%s, %d, %d},\n", kinds[each->kind], each->index,
                each->axis);
  }
  for (int i = 0; i < entry->map_count; i++) {
    const LauncherMap *each = &entry->maps[i];
    text_format(&maps, "  {%d, %d, %d, {%s}},\n", each->parameter, each->data_type, each->swizzle,
                integers(writer, each->box, writer.kernel->parameters[each->parameter].rank));
  }
  text_format(entries, "  {\"%s\", %d, %d, %s, %d, %d, %s, %s,\n   %s,\n   %s, %d, %d, %d",
              entry->name, entry->threads, entry->shared_bytes, truth(entry->is_persistent),
              entry->blocks_per_sm, entry->cluster, truth(entry->can_overlap),
              truth(entry->can_split), times_text(writer, &entry->times),
              edges_text(writer, entry->edges), entry->condition_count, entry->argument_count,
              entry->map_count);
  text_format(entries, ",\n   %s",
              write_array(writer, "LauncherCondition", "conditions", conditions));
  text_format(entries, ",\n   %s", write_array(writer, "LauncherArgument", "arguments", arguments));
  text_format(entries, ",\n   %s},\n", write_array(writer, "LauncherMap", "maps", maps));
}

static void write_plan(Writer writer, const LauncherPlan *plan, Text *plans) {
  Text grid = no_rows(writer), entries = grid;
  text_format(&grid, "  %s\n", integers(writer, plan->grid, writer.kernel->grid_rank));
  for (int i = 0; i < plan->entry_count; i++)
    write_entry(within(writer, "entry", i), &plan->entries[i], &entries);
  text_format(plans, "  {%s, %d, UINT64_C(%" PRIu64 "), %s, %d, %d",
              write_array(writer, "int", "grid", grid), plan->steps, plan->transposed,
              truth(plan->is_optional), plan->image, plan->entry_count);
  text_format(plans, ",\n   %s},\n", write_array(writer, "LauncherEntry", "entries", entries));
}

static const char *write_plans(Writer writer) {
  Text rows = no_rows(writer);
  for (int i = 0; i < writer.kernel->plan_count; i++)
    write_plan(within(writer, "plan", i), &writer.kernel->plans[i], &rows);
  return write_array(writer, "LauncherPlan", "plans", rows);
}

static void write_kernel(Writer writer, Text *kernels) {
  static const char *(*const parts[])(Writer) = {write_parameters, write_dimensions, write_values,
                                                 write_requirements, write_plans};
  const LauncherKernel *kernel = writer.kernel;
  text_format(kernels, "  {\"%s\", %d, %d, %d, %d, %d, %d", kernel->name, kernel->parameter_count,
              kernel->dimension_count, kernel->value_count, kernel->requirement_count,
              kernel->grid_rank, kernel->plan_count);
  for (int i = 0; i < COUNT_OF(parts); i++)
    text_format(kernels, ",\n   %s", parts[i](writer));
  text_append(kernels, "},\n");
}

// With its newline; or as much of a longer line as one string holds.
static size_t line_length(const char *text) {
  size_t length = strcspn(text, "\n");
  if (length >= LONGEST_STRING)
    return LONGEST_STRING;
  return text[length] == '\n' ? length + 1 : length;
}

// One literal for each line. C joins those with no comma between them into one string.
static const char *write_ptx(Writer writer, const char *ptx) {
  Text rows = no_rows(writer);
  size_t joined_length = 0;
  while (*ptx) {
    size_t length = line_length(ptx);
    if (joined_length + length > LONGEST_STRING) {
      text_append(&rows, ",");
      joined_length = 0;
    }
    text_append(&rows, rows.length ? "\n  " : "  ");
    c_append_string(&rows, ptx, length);
    joined_length += length;
    ptx += length;
  }
  text_append(&rows, ",\n  NULL\n");
  return write_array(writer, "char *const", "ptx", rows);
}

static const char *write_cubin(Writer writer, const LauncherImage *image) {
  Text rows = no_rows(writer);
  for (size_t i = 0; i < image->cubin_size; i++) {
    bool ends_line = (i + 1) % BYTES_PER_LINE == 0 || i + 1 == image->cubin_size;
    text_format(&rows, "%s%d,%s", i % BYTES_PER_LINE ? "" : "  ", image->cubin[i],
                ends_line ? "\n" : "");
  }
  return write_array(writer, "unsigned char", "cubin", rows);
}

static const char *write_images(Writer writer, const LauncherModule *module) {
  Text rows = no_rows(writer);
  for (int i = 0; i < module->image_count; i++) {
    const LauncherImage *image = &module->images[i];
    Writer inner = within(writer, "image", i);
    text_format(&rows, "  {%s", write_ptx(inner, image->ptx[0]));
    text_format(&rows, ", %s, %zu},\n", write_cubin(inner, image), image->cubin_size);
  }
  return write_array(writer, "LauncherImage", "images", rows);
}

static void write_module(Writer writer, const LauncherModule *module, int kernel_count,
                         Text *modules) {
  Text kernels = no_rows(writer);
  for (int i = 0; i < kernel_count; i++) {
    writer.kernel = &module->kernels[i];
    text_format(writer.out, "\n// ---- The plans of %s for %s\n\n", writer.kernel->name,
                module->target);
    write_kernel(within(writer, "kernel", i), &kernels);
  }
  text_format(modules, "  {\"%s\", %d, %d, {%s}, %s", module->target, module->first_gpu,
              module->last_gpu, integers(writer, module->map_fault_gpus, 2),
              write_array(writer, "LauncherKernel", "kernels", kernels));
  text_format(writer.out, "\n// ---- The code for %s\n\n", module->target);
  text_format(modules, ", %d, %s},\n", module->image_count, write_images(writer, module));
}

void c_write_modules(Text *out, const LauncherModule *modules, int count, int kernel_count) {
  Writer writer = {out, "", NULL};
  Text rows = no_rows(writer);
  for (int i = 0; i < count; i++)
    write_module(within(writer, "module", i), &modules[i], kernel_count, &rows);
  text_append(out, "\n// ---- The modules, the best first\n\n");
  write_array(writer, "LauncherModule", "modules", rows);
}
