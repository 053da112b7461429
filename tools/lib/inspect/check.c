// tilec_check_ptx: judges PTX, and words the verdict as text and as JSON.
#include "isa/check/check.h"
#include "isa/targets/releases.h"
#include "tools/lib/json.h"

#include <stdlib.h>
#include <string.h>

typedef struct Report {
  Arena *arena;
  Diagnostics diagnostics;
  const Target *gpu; // Null if no target is set.
  Verdict verdict;
} Report;

static int compare_places(const void *left, const void *right) {
  const Diagnostic *a = left, *b = right;
  if (a->location.line != b->location.line)
    return a->location.line - b->location.line;
  if (a->location.column != b->location.column)
    return a->location.column - b->location.column;
  return strcmp(a->message, b->message);
}

static bool serves(const Verdict *verdict, const Target *target) {
  Span span = legality_on(&verdict->legality, target);
  return span.first <= span.last;
}

static int first_version(const Verdict *verdict, const Target *target) {
  return legality_on(&verdict->legality, target).first;
}

static void write_header(Text *out, const char *label, const Target *target, int version) {
  Arena *arena = out->arena;
  const Release *release = release_first_with(version, target);
  text_format(out, "%s .target %s and .version %s: ", label, target->name,
              version_text(arena, version));
  if (release)
    text_format(out, "%s or later\n", release_text(arena, release));
  else
    text_append(out, "a CUDA release newer than tilec knows\n");
}

static void write_summary(Text *out, const Report *report) {
  int errors = report->diagnostics.error_count;
  text_format(out, "%s: ", report->diagnostics.source->name);
  if (errors)
    text_format(out, "%d error%s", errors, errors > 1 ? "s" : "");
  else
    text_append(out, "legal");
  if (report->gpu)
    text_format(out, "; it %s on %s", errors ? "does not load" : "loads", report->gpu->name);
  text_append(out, "\n");
}

static void write_needs(Text *out, const Report *report) {
  const Verdict *verdict = &report->verdict;
  const Target *gpu = report->gpu, *lowest = verdict_lowest_target(verdict);
  write_header(out, "declares", verdict->target, verdict->ptx_version);
  bool fails_on_another_gpu = report->diagnostics.error_count && gpu && gpu != verdict->target;
  if (fails_on_another_gpu && !verdict->unknown_count && serves(verdict, gpu))
    write_header(out, "would serve with", gpu, first_version(verdict, gpu));
  if (verdict->unknown_count)
    text_format(out, "has %d unknown instruction%s, which the next line leaves out\n",
                verdict->unknown_count, verdict->unknown_count > 1 ? "s" : "");
  if (lowest)
    write_header(out, "needs at least", lowest, first_version(verdict, lowest));
  else
    text_append(out, "needs more than any one target and version give\n");
}

static const char *report_text(const Report *report) {
  Text text = {.arena = report->arena};
  write_summary(&text, report);
  if (report->verdict.target)
    write_needs(&text, report);
  return text_string(&text);
}

// A path or a quoted token need not be UTF-8, which JSON must be.
static json_t *json_text(Arena *arena, const char *text) {
  json_t *string = json_string(text);
  char *ascii = arena_format(arena, "%s", string ? "" : text);
  for (char *at = ascii; *at; at++)
    *at = *at & 0x80 ? '?' : *at;
  return string ? string : json_string(ascii);
}

static json_t *header_json(Arena *arena, const Target *target, int version) {
  const Release *release = release_first_with(version, target);
  return json_pack("{ss ss ss? ss?}", "target", target->name, "ptx_version",
                   version_text(arena, version), "cuda",
                   release ? version_text(arena, release->cuda) : NULL, "driver",
                   release && release->driver ? arena_format(arena, "r%d", release->driver) : NULL);
}

static json_t *report_json(const Report *report) {
  static const char *const severities[] = {"note", "warning", "error"};
  Arena *arena = report->arena;
  const Verdict *verdict = &report->verdict;
  const Target *lowest = verdict_lowest_target(verdict);
  json_t *diagnostics = json_array(), *serving = json_object();
  for (int i = 0; i < report->diagnostics.list.count; i++) {
    const Diagnostic *item = &report->diagnostics.list.items[i];
    json_array_append_new(diagnostics,
                          json_pack("{ss si si so}", "severity", severities[item->severity], "line",
                                    item->location.line, "column", item->location.column, "message",
                                    json_text(arena, item->message)));
  }
  for (const Target *target = targets; lowest && target < targets + TARGET_COUNT; target++)
    if (serves(verdict, target))
      json_object_set_new(serving, target->name,
                          json_string(version_text(arena, first_version(verdict, target))));
  return json_pack(
      "{so sb ss? so si so? so? so}", "file", json_text(arena, report->diagnostics.source->name),
      "ok", !report->diagnostics.error_count, "gpu", report->gpu ? report->gpu->name : NULL,
      "diagnostics", diagnostics, "unknown_instructions", verdict->unknown_count, "declares",
      verdict->target ? header_json(arena, verdict->target, verdict->ptx_version) : NULL, "needs",
      lowest ? header_json(arena, lowest, first_version(verdict, lowest)) : NULL, "targets",
      serving);
}

static bool check(Task *task, void *context) {
  const Source *given = context;
  const Request *request = &task->options->request;
  if (!given->text)
    return task_fail(task, TILEC_ERROR_ARGUMENT, "the PTX is NULL");
  if (given->length > TILEC_MOST_PTX_BYTES)
    return task_fail(task, TILEC_ERROR_ARGUMENT, "%s passes the limit of %d MiB", given->name,
                     TILEC_MOST_PTX_BYTES >> 20);
  if (request->targets.count > 1)
    return task_fail(task, TILEC_ERROR_USAGE, "a check takes one target, not %d",
                     request->targets.count);

  Source source = {given->name, arena_string(task->arena, given->text, given->length),
                   given->length};
  while (source.length && !source.text[source.length - 1]) // NVRTC counts its terminator.
    source.length--;
  Report report = {.arena = task->arena,
                   .diagnostics = {.arena = task->arena, .source = &source},
                   .gpu = request->targets.count ? request->targets.items[0] : NULL};
  report.verdict = check_ptx(&report.diagnostics, report.gpu);
  if (report.diagnostics.list.count)
    qsort(report.diagnostics.list.items, (size_t)report.diagnostics.list.count, sizeof(Diagnostic),
          compare_places);

  task_report(task, &report.diagnostics);
  task->text = report_text(&report);
  task_set_json(task, report_json(&report));
  if (report.diagnostics.error_count)
    task->status = TILEC_ERROR_SOURCE;
  return !report.diagnostics.error_count;
}

int tilec_check_ptx(const tilec_options *options, const char *name, const char *ptx, size_t length,
                    tilec_result **result) {
  return task_run(options, check, &(Source){name ? name : "<ptx>", ptx, length}, result);
}
