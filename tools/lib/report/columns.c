// Turns the lists of the command line into columns, and compiles them.
#include "tools/lib/report/column.h"

#include <string.h>

enum { MOST_COLUMNS = 64 };

// An option that may have several values, such as `--mma fma,mma` or `-D BK=32,64`.
typedef struct Axis {
  const char *setting;
  const char *name; // The constant's, or else the option with its dashes.
  json_t *values;
} Axis;

typedef LIST(Axis) Axes;

typedef struct Variant {
  Request request;
  json_t *options, *varied; // By the axes' names: all values, and those that are one of several.
  const char *label;
} Variant;

typedef LIST(Variant) Variants;

static json_t *split_list(Arena *arena, const char *list) {
  json_t *items = json_array();
  for (size_t length;; list += length + 1) {
    length = strcspn(list, ",");
    document_add_once(items, json_string(document_clean(arena, arena_string(arena, list, length))));
    if (!list[length])
      return items;
  }
}

// As for other commands, an option that is given again replaces what it was.
static Axes list_axes(const Options *options) {
  Arena *arena = options->arena;
  Axes axes = {0};
  for (int i = 0; i < options->lists.count; i++) {
    Define list = options->lists.items[i];
    Axis axis = {.setting = list.name, .name = arena_format(arena, "--%s", list.name)};
    const char *equals = strchr(list.value, '=');
    if (!strcmp(list.name, "define") && equals) {
      axis.name = arena_string(arena, list.value, (size_t)(equals - list.value));
      list.value = equals + 1;
    }
    axis.name = document_clean(arena, axis.name);
    axis.values = split_list(arena, list.value);
    int place = 0;
    while (place < axes.count && strcmp(axes.items[place].name, axis.name) != 0)
      place++;
    if (place < axes.count)
      axes.items[place] = axis;
    else
      LIST_PUSH(arena, &axes, axis);
  }
  return axes;
}

static bool apply_value(Arena *arena, Variant *variant, const Axis *axis, json_t *value) {
  const char *word = json_string_value(value);
  const char *assignment = arena_format(arena, "%s=%s", axis->name + strspn(axis->name, "-"), word);
  const char *fault =
      request_set(arena, &variant->request, axis->setting, *axis->name == '-' ? word : assignment);
  variant->options = json_copy(variant->options);
  json_object_set(variant->options, axis->name, value);
  if (json_array_size(axis->values) > 1) {
    variant->varied = json_copy(variant->varied);
    json_object_set(variant->varied, axis->name, value);
    variant->label = arena_format(arena, "%s %s", variant->label, assignment);
  }
  return !fault || cli_error("%s", fault);
}

// Every combination of the axes' values. False after reporting wrong usage.
static bool list_variants(const Options *options, int gpu_count, Variants *variants) {
  Arena *arena = options->arena;
  Axes axes = list_axes(options);
  LIST_PUSH(arena, variants, (Variant){options->request, json_object(), json_object(), ""});
  for (int i = 0; i < axes.count; i++) {
    Variants longer = {0};
    for (int j = 0; j < variants->count; j++)
      FOR_EACH_ITEM (value, axes.items[i].values) {
        LIST_PUSH(arena, &longer, variants->items[j]);
        if (!apply_value(arena, &longer.items[longer.count - 1], &axes.items[i], value))
          return false;
      }
    *variants = longer;
    if (variants->count * gpu_count > MOST_COLUMNS)
      return cli_error("these lists make more than %d columns; shorten one", MOST_COLUMNS);
  }
  return true;
}

const Diagnostic *first_error(const Diagnostics *diagnostics) {
  for (int i = 0; i < diagnostics->list.count; i++)
    if (diagnostics->list.items[i].severity == SEVERITY_ERROR)
      return &diagnostics->list.items[i];
  return NULL;
}

static Column make_column(Arena *arena, const Gpu *gpu, const Variant *variant,
                          const Request *request, const Compilation *compilation) {
  const Target *target = gpu->target;
  const Module *module = compilation->modules.items;
  while (module->options.target != target)
    module++;
  Column column = {.request = *request, .gpu = gpu, .module = module};
  column.request.targets.items = arena_copy(arena, &target, sizeof target);
  column.request.targets.count = column.request.targets.capacity = 1;
  column.record = json_pack("{ss sn sn ss ss sb sO sO sn}", "label",
                            arena_format(arena, "%s%s", gpu->label, variant->label), "prediction",
                            "prediction_error", "target", target->name, "gpu",
                            gpu->product ? gpu->product : target->family, "lacks_tensor_cores",
                            target->lacks_tensor_cores, "options", variant->options, "variant",
                            variant->varied, "error");
  const Diagnostic *error = first_error(&module->diagnostics);
  if (module->text)
    column.lowering = module->kernels.items[0]->lowerings.items[0];
  else
    json_object_set(column.record, "error",
                    json_pack("{si ss}", "line", error ? error->location.line : 0, "message",
                              error ? document_clean(arena, error->message) : "out of memory"));
  return column;
}

static bool is_definable(Arena *arena, const Program *program, int kernel, const char *name) {
  int count = 0;
  const char **names = frontend_definable_names(arena, program, kernel, &count);
  while (count && strcmp(names[count - 1], name) != 0)
    count--;
  return count > 0;
}

// Kernels compile one by one, so that a refusal spoils only its own column. Each is spared the
// defines that are meant for others.
static Request request_for(Arena *arena, Request request, const Program *program, int kernel) {
  DefineList kept = {0};
  for (int i = 0; i < request.defines.count; i++) {
    const char *name = request.defines.items[i].name;
    bool is_for_some = false;
    for (int j = 0; !request.kernel && j < frontend_kernel_count(program); j++)
      is_for_some |= is_definable(arena, program, j, name);
    if (!is_for_some || is_definable(arena, program, kernel, name))
      LIST_PUSH(arena, &kept, request.defines.items[i]);
  }
  request.defines = kept;
  request.kernel = frontend_kernel_name(program, kernel);
  return request;
}

// Null after reporting a fault that is no target's own, such as a misspelt name.
static const tilec_program *compile(Comparison *comparison, Request *request) {
  const Source *source = &comparison->source;
  request->source = *source;
  request->artifact = ARTIFACT_PTX;
  request->overrides.has_line_info = true;
  tilec_program *program = NULL;
  int status = program_compile(request, &program);
  LIST_PUSH(comparison->arena, &comparison->programs, program);
  if (status && status != TILEC_ERROR_SOURCE)
    cli_error("%s", tilec_error());
  else if (!program->compilation.modules.count)
    fputs(tilec_messages(program), stderr);
  else
    return program;
  return NULL;
}

static bool compile_kernel(Comparison *comparison, const Options *options, const Variants *variants,
                           const Program *program, int kernel) {
  Arena *arena = comparison->arena;
  int count = variants->count * comparison->gpus.count;
  Columns columns = {frontend_kernel_name(program, kernel), ARENA_ARRAY(arena, Column, count),
                     count};
  for (int i = 0; i < variants->count; i++) {
    Request request = request_for(arena, variants->items[i].request, program, kernel);
    const tilec_program *compiled = compile(comparison, &request);
    if (!compiled)
      return false;
    fputs(options->wants_remarks ? tilec_remarks(compiled) : "", stderr);
    for (int j = 0; j < comparison->gpus.count; j++)
      columns.items[j * variants->count + i] = make_column(
          arena, &comparison->gpus.items[j], &variants->items[i], &request, &compiled->compilation);
  }
  LIST_PUSH(arena, &comparison->kernels, columns);
  return true;
}

Status comparison_compile(Comparison *comparison, const Options *options) {
  Arena *arena = options->arena;
  Variants variants = {0};
  *comparison = (Comparison){.arena = arena, .gpus = list_gpus(options)};
  if (!list_variants(options, comparison->gpus.count, &variants))
    return STATUS_USAGE;
  if (!cli_read_source(arena, options->source, &comparison->source))
    return STATUS_FAULT;
  Diagnostics ignored = {.arena = arena, .source = &comparison->source};
  const Program *program = frontend_parse(arena, &ignored);
  const char *wanted = options->request.kernel;
  for (int i = 0; program && i < frontend_kernel_count(program); i++)
    if ((!wanted || !strcmp(wanted, frontend_kernel_name(program, i))) &&
        !compile_kernel(comparison, options, &variants, program, i))
      return STATUS_FAULT;
  if (comparison->kernels.count)
    return STATUS_OK;
  Request request = options->request;
  compile(comparison, &request); // It says why there is no kernel.
  return STATUS_FAULT;
}

void comparison_free(Comparison *comparison) {
  for (int i = 0; i < comparison->programs.count; i++)
    tilec_program_free(comparison->programs.items[i]);
}
