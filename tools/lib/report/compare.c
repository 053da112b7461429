// tilec_compare: compiles a column for each kernel, GPU and variant, has the other files of this
// folder describe each, and makes one JSON document of that. Every other form is worded from the
// document, so a stored baseline reads like a fresh result.
#include "tools/lib/call/file.h"
#include "tools/lib/report/baseline.h"
#include "tools/lib/report/column.h"
#include "tools/lib/report/table.h"
#include "tools/lib/time/forecast_report.h"
#include "tools/lib/verify/bindings.h"

#include <stdlib.h>
#include <string.h>

// ---- The options

// In percent; NaN if the option's value is not one.
static double most_slowdown(const tilec_options *options) {
  const char *word = options->max_slowdown ? options->max_slowdown : "5";
  char *unit = NULL;
  double percent = strtod(word, &unit);
  bool is_percentage = unit > word && (!*unit || !strcmp(unit, "%"));
  return is_percentage && percent >= 0 ? percent : NAN;
}

static bool check_options(Task *task) {
  const tilec_options *options = task->options;
  if (isnan(most_slowdown(options)))
    return task_fail(task, TILEC_ERROR_USAGE,
                     "--max-slowdown takes a percentage, such as 5, not '%s'",
                     options->max_slowdown);
  if (options->max_slowdown && (!options->baseline || options->omits_time))
    return task_fail(task, TILEC_ERROR_USAGE,
                     "--max-slowdown is for times that are held against a --baseline");
  if (!options->request.targets.count)
    return task_fail(task, TILEC_ERROR_USAGE, "compare takes at least one target");
  return true;
}

static bool read_baseline(Comparison *comparison) {
  Task *task = comparison->task;
  const char *path = task->options->baseline;
  if (!path)
    return true;
  Text text = {.arena = task->arena};
  const char *fault = text_read_file(path, &text);
  if (fault)
    return task_fail(task, TILEC_ERROR_FAILED, "cannot read %s: %s", path, fault);
  fault = baseline_parse(task->arena, text_string(&text), text.length, &comparison->baseline);
  return !fault || task_fail(task, TILEC_ERROR_FAILED, "%s is no baseline: %s", path, fault);
}

// ---- Describing the columns

// A kernel that no column takes is at fault, and gets the diagnostics that compiling would give.
static void report_refused_kernels(const Comparison *comparison) {
  Task *task = comparison->task;
  Diagnostics all = {.arena = task->arena, .source = &comparison->source};
  for (int i = 0; i < comparison->kernels.count; i++) {
    const Columns *columns = &comparison->kernels.items[i];
    if (columns->compiled.count)
      continue;
    task->status = TILEC_ERROR_SOURCE;
    for (int j = 0; j < columns->count; j++) {
      const Diagnostics *own = &columns->items[j].module->diagnostics;
      for (int k = 0; k < own->list.count; k++) {
        const Diagnostic *each = &own->list.items[k];
        diagnose(&all, each->severity, each->location, "%s", each->message);
      }
    }
  }
  task_report(task, &all);
}

// A binding need suit only one of the kernels.
static bool read_bindings(const Comparison *comparison) {
  Task *task = comparison->task;
  Module all = {0};
  for (int i = 0; i < comparison->kernels.count; i++) {
    const ColumnList *compiled = &comparison->kernels.items[i].compiled;
    if (compiled->count)
      LIST_PUSH(task->arena, &all.kernels, compiled->items[0]->module->kernels.items[0]);
  }
  if (!bindings_check(task, &all))
    return false;
  for (int i = 0; i < comparison->compiled.count; i++) {
    Column *column = comparison->compiled.items[i];
    if (!bindings_read(task, column_plan(column)->kernel, &column->given))
      return false;
  }
  return true;
}

static void describe_code(Arena *arena, const Column *column) {
  describe_plan(arena, column);
  describe_loop(arena, column);
  document_set(arena, column->record, "assembly", "n");
  document_set(arena, column->record, "assembly_error", "n");
}

// What fails here fails the task, but leaves the rest of the comparison standing.
static void describe_kernel(Task *task, const Columns *columns) {
  bool has_sizes = choose_entries(task, columns);
  if (!task->options->omits_time)
    describe_times(task, columns);
  for (int i = 0; i < columns->compiled.count; i++) {
    describe_code(task->arena, columns->compiled.items[i]);
    if (task->options->wants_stats && has_sizes)
      describe_run(task, columns->compiled.items[i]);
  }
}

// Where these sizes take another entry than the baseline describes, that one is described as well,
// so that the baseline still guards it. Returns it as a column apart, or null.
static Column *describe_baseline_entry(Arena *arena, const Column *column, const json_t *baseline) {
  const json_t *before = baseline_find(baseline, column_plan(column)->kernel->name, column->record);
  const Lowering *lowering = column_find_lowering(column, document_text(before, "entry"));
  if (!lowering || lowering == column->lowering)
    return NULL;
  Column *other = arena_copy(arena, column, sizeof *column);
  other->lowering = lowering;
  other->record = document_new(arena, "{sO}", "label", document_get(column->record, "label"));
  describe_code(arena, other);
  document_set(arena, column->record, "baseline_entry", "O", other->record);
  return other;
}

// Returns the release of ptxas, or null if it does not run.
static const char *describe_columns(const Comparison *comparison) {
  Arena *arena = comparison->task->arena;
  for (int i = 0; i < comparison->kernels.count; i++)
    describe_kernel(comparison->task, &comparison->kernels.items[i]);
  ColumnList to_assemble = {0};
  for (int i = 0; i < comparison->compiled.count; i++) {
    Column *column = comparison->compiled.items[i];
    LIST_PUSH(arena, &to_assemble, column);
    Column *other = describe_baseline_entry(arena, column, comparison->baseline);
    if (other)
      LIST_PUSH(arena, &to_assemble, other);
  }
  return describe_assemblies(arena, &to_assemble);
}

// ---- The document

static json_t *kernel_record(Arena *arena, const Columns *columns) {
  json_t *records = document_new(arena, "[]");
  for (int i = 0; i < columns->count; i++)
    document_append(arena, records, "O", columns->items[i].record);
  json_t *kernel = document_new(arena, "{}");
  document_set(arena, kernel, "name", "s", columns->kernel);
  document_set(arena, kernel, "ranking", "O", rank_columns(arena, columns));
  document_set(arena, kernel, "columns", "O", records);
  document_set(arena, kernel, "reasons", "O", list_reasons(arena, columns));
  return kernel;
}

static json_t *make_document(const Comparison *comparison, const char *ptxas_release) {
  Arena *arena = comparison->task->arena;
  json_t *kernels = document_new(arena, "[]");
  for (int i = 0; i < comparison->kernels.count; i++)
    document_append(arena, kernels, "O", kernel_record(arena, &comparison->kernels.items[i]));
  json_t *document = document_new(arena, "{}");
  document_set(arena, document, "format", "s", COMPARISON_FORMAT);
  document_set(arena, document, "version", "i", COMPARISON_VERSION);
  document_set(arena, document, "source", "s", document_clean(arena, comparison->source.name));
  document_set(arena, document, "ptxas", "s?", ptxas_release);
  document_set(arena, document, "kernels", "O", kernels);
  if (comparison->baseline)
    document_set(arena, document, "baseline", "O",
                 baseline_judge(arena, document, comparison->baseline,
                                most_slowdown(comparison->task->options)));
  return document;
}

// ---- What the caller gets

typedef struct Outcome {
  LIST(tilec_column) columns;
  LIST(tilec_baseline_finding) findings;
  const char *markdown, *html;
  NameList import_paths;
} Outcome;

static void add_columns(Arena *arena, Outcome *outcome, const Columns *columns) {
  for (const Column *column = columns->items; column < columns->items + columns->count; column++) {
    tilec_column item = {.kernel = columns->kernel,
                         .target = column->gpu->target->name,
                         .label = document_text(column->record, "label"),
                         .refusal = document_string(column->record, "error.message")};
    if (column->forecast) {
      tilec_timing timing = forecast_timing(column->forecast);
      item.timing = arena_copy(arena, &timing, sizeof timing);
    }
    LIST_PUSH(arena, &outcome->columns, item);
  }
}

static void add_findings(Arena *arena, Outcome *outcome, const json_t *findings,
                         bool are_regressions) {
  FOR_EACH_ITEM (finding, findings) {
    LIST_PUSH(arena, &outcome->findings,
              (tilec_baseline_finding){.is_regression = are_regressions,
                                       .kernel = document_text(finding, "kernel"),
                                       .label = document_text(finding, "column"),
                                       .message = document_text(finding, "text")});
  }
}

static void write_forms(const Comparison *comparison, const json_t *document, Outcome *outcome) {
  Task *task = comparison->task;
  Arena *arena = task->arena;
  Report report = report_build(arena, document, comparison->baseline);
  Text text = {.arena = arena}, markdown = {.arena = arena}, html = {.arena = arena};
  report_write_text(&text, &report, task->options->width, task->options->wants_colour);
  report_write_markdown(&markdown, &report);
  report_write_html(&html, &report, comparison);
  size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(COMPARISON_DIGITS);
  task->json = arena_format(arena, "%s\n", document_dump(arena, document, flags));
  task->text = text_string(&text);
  outcome->markdown = text_string(&markdown);
  outcome->html = text_string(&html);
}

static bool compare(Task *task, void *source) {
  Comparison comparison = {.task = task, .source = *(const Source *)source};
  if (!comparison.source.text)
    return task_fail(task, TILEC_ERROR_ARGUMENT, "the source is NULL");
  if (!check_options(task) || !read_baseline(&comparison) || !compile_columns(&comparison))
    return false;
  report_refused_kernels(&comparison);
  if (!comparison.compiled.count || !read_bindings(&comparison))
    return false;
  const json_t *document = make_document(&comparison, describe_columns(&comparison));

  Arena *arena = task->arena;
  Outcome *outcome = ARENA_NEW(arena, Outcome);
  outcome->import_paths = comparison.import_paths;
  for (int i = 0; i < comparison.kernels.count; i++)
    add_columns(arena, outcome, &comparison.kernels.items[i]);
  add_findings(arena, outcome, document_get(document, "baseline.unchecked"), false);
  add_findings(arena, outcome, document_get(document, "baseline.regressions"), true);
  write_forms(&comparison, document, outcome);
  task->data = outcome;
  return task->status == TILEC_OK;
}

int tilec_compare(const tilec_options *options, const char *name, const char *source, size_t length,
                  tilec_result **result) {
  return task_run(options, compare, &(Source){name ? name : "<source>", source, length}, result);
}

const char *tilec_compare_markdown(const tilec_result *result) {
  const Outcome *outcome = task_data(result, compare);
  return outcome ? outcome->markdown : NULL;
}

const char *tilec_compare_html(const tilec_result *result) {
  const Outcome *outcome = task_data(result, compare);
  return outcome ? outcome->html : NULL;
}

const tilec_column *tilec_compare_column_at(const tilec_result *result, int index) {
  const Outcome *outcome = task_data(result, compare);
  return outcome ? ITEM_OR_NULL(outcome->columns, index) : NULL;
}

const tilec_baseline_finding *tilec_compare_finding_at(const tilec_result *result, int index) {
  const Outcome *outcome = task_data(result, compare);
  return outcome ? ITEM_OR_NULL(outcome->findings, index) : NULL;
}

const char *tilec_compare_import_path_at(const tilec_result *result, int index) {
  const Outcome *outcome = task_data(result, compare);
  const char *const *path = outcome ? ITEM_OR_NULL(outcome->import_paths, index) : NULL;
  return path ? *path : NULL;
}
