// tilec compare: how fast a source's kernels would run on several GPUs or with several options,
// and what they become there.
#include "tools/cli/files.h"
#include "tools/lib/report/baseline.h"
#include "tools/lib/report/column.h"
#include "tools/lib/report/table.h"
#include "tools/lib/verify/bindings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

typedef enum Format { FORMAT_TEXT, FORMAT_MARKDOWN, FORMAT_JSON, FORMAT_HTML, FORMAT_COUNT } Format;

// -1 after reporting an unknown one.
static int choose_format(const Options *options) {
  static const char *const names[FORMAT_COUNT] = {"text", "markdown", "json", "html"};
  static const char *const extensions[FORMAT_COUNT] = {".txt", ".md", ".json", ".html"};
  if (options->format)
    return options_choose(options->arena, "format", options->format, names, FORMAT_COUNT);
  const char *extension = options->output ? strrchr(options->output, '.') : NULL;
  for (Format format = 0; extension && format < FORMAT_COUNT; format++)
    if (!strcmp(extension, extensions[format]))
      return (int)format;
  return FORMAT_TEXT;
}

static bool is_to_file(const Options *options) {
  return options->output && strcmp(options->output, "-") != 0;
}

// In percent; NaN if the option's value is not one.
static double most_slowdown(const Options *options) {
  const char *word = options->max_slowdown ? options->max_slowdown : "5";
  char *end = NULL;
  double percent = strtod(word, &end);
  return end > word && percent >= 0 && (!*end || !strcmp(end, "%")) ? percent : NAN;
}

static bool check_usage(const Options *options) {
  if (isnan(most_slowdown(options)))
    return cli_error("--max-slowdown takes a percentage, such as 5, not '%s'",
                     options->max_slowdown);
  if (options->max_slowdown && (!options->baseline || options->omits_time))
    return cli_error("--max-slowdown is for times that are held against a --baseline");
  if (is_to_file(options) && options->baseline && file_is_same(options->baseline, options->output))
    return cli_error("-o %s would replace the baseline; leave --baseline out to renew it",
                     options->output);
  return cli_check_targets(options, true) &&
         (!is_to_file(options) || cli_spares_source(options, options->output));
}

static const Column *first_compiled(const Columns *columns) {
  for (int i = 0; i < columns->count; i++)
    if (columns->items[i].lowering)
      return &columns->items[i];
  return NULL;
}

// A kernel that no column takes is at fault, and gets the diagnostics that `compile` would give.
// Returns how many kernels are left.
static int report_refused(const Comparison *comparison) {
  Diagnostics all = {.arena = comparison->arena, .source = &comparison->source};
  int left = 0;
  for (int i = 0; i < comparison->kernels.count; i++) {
    const Columns *columns = &comparison->kernels.items[i];
    left += first_compiled(columns) != NULL;
    for (int j = 0; !first_compiled(columns) && j < columns->count; j++) {
      const Diagnostics *own = &columns->items[j].module->diagnostics;
      for (int k = 0; k < own->list.count; k++)
        diagnose(&all, own->list.items[k].severity, own->list.items[k].location, "%s",
                 own->list.items[k].message);
    }
  }
  cli_report(comparison->arena, &all);
  return left;
}

static Status read_bindings(const Options *options, const Comparison *comparison) {
  Module all = {0};
  for (int i = 0; i < comparison->kernels.count; i++) {
    const Column *column = first_compiled(&comparison->kernels.items[i]);
    if (column)
      LIST_PUSH(options->arena, &all.kernels, column->module->kernels.items[0]);
  }
  Status status = bindings_check(cli_task, &all) ? STATUS_OK : STATUS_USAGE;
  for (int i = 0; i < comparison->kernels.count; i++)
    for (int j = 0; !status && j < comparison->kernels.items[i].count; j++) {
      Column *column = &comparison->kernels.items[i].items[j];
      if (column->lowering)
        status = bindings_read(cli_task, column_plan(column)->kernel, &column->given)
                     ? STATUS_OK
                     : STATUS_FAULT;
    }
  return status;
}

static void describe_code(Arena *arena, const Column *column) {
  describe_plan(arena, column);
  describe_loop(arena, column);
  json_object_update(column->record, json_pack("{sn sn}", "assembly", "assembly_error"));
}

// False if no column takes the sizes that were given, or if a run for --stats failed.
static bool describe_columns(const Options *options, const Columns *columns) {
  bool has_sizes = choose_entries(options, columns), is_well = has_sizes;
  if (!options->omits_time)
    describe_times(options, columns);
  for (const Column *column = columns->items; column < columns->items + columns->count; column++) {
    if (!column->lowering)
      continue;
    describe_code(options->arena, column);
    is_well &= !options->wants_stats || (has_sizes && describe_run(options, column));
  }
  return is_well;
}

// Where these sizes take another entry than the baseline describes, that one is described as well,
// so that the baseline still guards it.
static void describe_baseline_entry(Arena *arena, const Column *column, const json_t *before) {
  const PlannedKernel *planned = column->module->kernels.items[0];
  for (int i = 0; i < planned->lowerings.count; i++) {
    Column other = *column;
    other.lowering = planned->lowerings.items[i];
    if (other.lowering == column->lowering ||
        strcmp(other.lowering->entry.name, document_text(before, "entry")) != 0)
      continue;
    other.record = json_pack("{sO}", "label", document_get(column->record, "label"));
    describe_code(arena, &other);
    Comparison alone = {.arena = arena};
    LIST_PUSH(arena, &alone.kernels, (Columns){.items = &other, .count = 1});
    describe_assemblies(&alone);
    json_object_set(column->record, "baseline_entry", other.record);
  }
}

static void describe_baseline_entries(Arena *arena, const Columns *columns,
                                      const json_t *baseline) {
  for (const Column *column = columns->items; column < columns->items + columns->count; column++)
    if (column->lowering)
      describe_baseline_entry(arena, column,
                              baseline_find(baseline, columns->kernel, column->record));
}

static json_t *make_document(const Comparison *comparison, const char *assembler) {
  json_t *kernels = json_array();
  for (int i = 0; i < comparison->kernels.count; i++) {
    const Columns *columns = &comparison->kernels.items[i];
    json_t *records = json_array();
    for (int j = 0; j < columns->count; j++)
      json_array_append(records, columns->items[j].record);
    json_array_append(kernels,
                      json_pack("{ss so so so}", "name", columns->kernel, "ranking",
                                rank_columns(comparison->arena, columns), "columns", records,
                                "reasons", list_reasons(comparison->arena, columns)));
  }
  return json_pack("{ss si ss ss? so}", "format", COMPARISON_FORMAT, "version", COMPARISON_VERSION,
                   "source", document_clean(comparison->arena, comparison->source.name), "ptxas",
                   assembler, "kernels", kernels);
}

// A file or a pipe has no width, unless $COLUMNS gives it one.
static void write_text(const Options *options, const Report *report, Text *out) {
  const char *columns = getenv("COLUMNS"), *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");
  bool is_terminal = !is_to_file(options) && isatty(STDOUT_FILENO);
  long width = columns ? strtol(columns, NULL, 10) : 0;
  struct winsize size = {0};
  if (width <= 0 || width > INT16_MAX)
    width = !is_terminal                                              ? 0
            : !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col
                                                                      : 80;
  report_write_text(out, report, (int)width,
                    is_terminal && !(no_colour && *no_colour) && !(term && !strcmp(term, "dumb")));
}

static bool write_output(const Options *options, const Comparison *comparison,
                         const json_t *document, const json_t *baseline) {
  OutputFile file = {options->output ? options->output : "-", {.arena = options->arena}};
  Report report = report_build(options->arena, document, baseline);
  switch (choose_format(options)) {
  case FORMAT_MARKDOWN: report_write_markdown(&file.contents, &report); break;
  case FORMAT_JSON: text_format(&file.contents, "%s\n", document_dump(document, true)); break;
  case FORMAT_HTML: report_write_html(&file.contents, &report, comparison); break;
  default: write_text(options, &report, &file.contents);
  }
  return files_replace(options->arena, &file, 1);
}

// Whether the list is empty.
static bool report_findings(const json_t *findings, const char *kind) {
  fflush(stdout);
  FOR_EACH_ITEM (finding, findings) {
    cli_error("%s: %s, %s: %s", kind, document_text(finding, "kernel"),
              document_text(finding, "column"), document_text(finding, "text"));
  }
  return !json_array_size(findings);
}

static Status compare_compiled(const Options *options, const Comparison *comparison,
                               const json_t *baseline) {
  int left = report_refused(comparison);
  if (!left)
    return STATUS_FAULT;
  Status status = read_bindings(options, comparison);
  if (status)
    return status;
  bool is_well = left == comparison->kernels.count;
  for (int i = 0; i < comparison->kernels.count; i++) {
    is_well &= describe_columns(options, &comparison->kernels.items[i]);
    describe_baseline_entries(options->arena, &comparison->kernels.items[i], baseline);
  }
  json_t *document = make_document(comparison, describe_assemblies(comparison));
  if (baseline)
    json_object_set(document, "baseline",
                    baseline_judge(options->arena, document, baseline, most_slowdown(options)));
  is_well &= write_output(options, comparison, document, baseline);
  is_well &= report_findings(document_get(document, "baseline.unchecked"), "not checked");
  is_well &= report_findings(document_get(document, "baseline.regressions"), "regression");
  return is_well ? STATUS_OK : STATUS_FAULT;
}

static Status compare_in_task(const Options *options, const Compilation *unused) {
  (void)unused;
  if (choose_format(options) < 0 || !check_usage(options))
    return STATUS_USAGE;
  document_use_arena(options->arena);
  const json_t *baseline =
      options->baseline ? baseline_read(options->arena, options->baseline) : NULL;
  if (options->baseline && !baseline)
    return STATUS_FAULT;
  Comparison comparison;
  Status status = comparison_compile(&comparison, options);
  if (status == STATUS_OK)
    status = compare_compiled(options, &comparison, baseline);
  comparison_free(&comparison);
  return status;
}

static Status compare(const Options *options) {
  return cli_in_task(options, NULL, compare_in_task);
}

const Command command_compare = {
    .name = "compare",
    .summary = "show how fast kernels would run on each target, and why",
    .synopsis = "SRC --target T[,T...] [NAME=VALUE...] [--format F] [-o FILE] [OPTION...]",
    .description =
        "Prints a table for each kernel of SRC, with a column for each target or product: its\n"
        "predicted time and bottleneck, the code behind them, and the reasons for the "
        "differences.\n"
        "NAME=NUMBER sets a scalar or a dimension; tiled dimensions default to 4096.\n"
        "NAME=FILE.npy or NAME=LOW..HIGH gives a tensor its values. --target all takes one target\n"
        "of each generation. A list in -D, --mma, --copy, --warps, --stages, --cluster or\n"
        "--ptx-version gives a column for each value. F is text, markdown, json or html, and\n"
        "follows the extension of FILE. Registers, spills and occupancy need ptxas, on the PATH\n"
        "or in TILEC_PTXAS.",
    .example = "compare attention --target sm_61,t4,a100,h100",
    .groups = TAKES_SOURCE | TAKES_TARGET | TAKES_OUTPUT | TAKES_FORMAT | TAKES_STATS |
              TAKES_BINDINGS | TAKES_LISTS,
    .run = compare,
};
