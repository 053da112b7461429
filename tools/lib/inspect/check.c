// tilec_check_ptx: judges PTX, and words the verdict as text and as JSON.
#include "isa/check/check.h"
#include "isa/targets/releases.h"
#include "tools/lib/call/document.h"
#include "tools/lib/call/task.h"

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
  VersionRange range = legality_on(&verdict->legality, target);
  return range.first <= range.last;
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
static const char *as_unicode(Arena *arena, const char *text) {
  if (document_new(arena, "s", text))
    return text;
  char *ascii = arena_format(arena, "%s", text);
  for (char *at = ascii; *at; at++)
    if (*at & 0x80)
      *at = '?';
  return ascii;
}

static json_t *header_json(Arena *arena, const Target *target, int version) {
  const Release *release = release_first_with(version, target);
  return document_new(
      arena, "{ss ss ss? ss?}", "target", target->name, "ptx_version", version_text(arena, version),
      "cuda", release ? version_text(arena, release->cuda) : NULL, "driver",
      release && release->driver ? arena_format(arena, "r%d", release->driver) : NULL);
}

static json_t *diagnostics_json(Arena *arena, const Diagnostics *diagnostics) {
  static const char *const severities[] = {"note", "warning", "error"};
  json_t *list = document_new(arena, "[]");
  for (int i = 0; i < diagnostics->list.count; i++) {
    const Diagnostic *item = &diagnostics->list.items[i];
    document_append(arena, list, "{ss si si ss}", "severity", severities[item->severity], "line",
                    item->location.line, "column", item->location.column, "message",
                    as_unicode(arena, item->message));
  }
  return list;
}

// The first version for each target that serves.
static json_t *serving_json(Arena *arena, const Verdict *verdict) {
  json_t *serving = document_new(arena, "{}");
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++)
    if (serves(verdict, target))
      document_set(arena, serving, target->name, "s",
                   version_text(arena, first_version(verdict, target)));
  return serving;
}

static json_t *report_json(const Report *report) {
  Arena *arena = report->arena;
  const Verdict *verdict = &report->verdict;
  const Target *lowest = verdict_lowest_target(verdict);
  json_t *declares =
      verdict->target ? header_json(arena, verdict->target, verdict->ptx_version) : NULL;
  json_t *needs = lowest ? header_json(arena, lowest, first_version(verdict, lowest)) : NULL;
  json_t *serving = lowest ? serving_json(arena, verdict) : document_new(arena, "{}");
  return document_new(
      arena, "{ss sb ss? sO si sO? sO? sO}", "file",
      as_unicode(arena, report->diagnostics.source->name), "ok", !report->diagnostics.error_count,
      "gpu", report->gpu ? report->gpu->name : NULL, "diagnostics",
      diagnostics_json(arena, &report->diagnostics), "unknown_instructions", verdict->unknown_count,
      "declares", declares, "needs", needs, "targets", serving);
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
  task->json = document_file(task->arena, report_json(&report));
  if (report.diagnostics.error_count)
    task->status = TILEC_ERROR_SOURCE;
  return !report.diagnostics.error_count;
}

int tilec_check_ptx(const tilec_options *options, const char *name, const char *ptx, size_t length,
                    tilec_result **result) {
  return task_run(options, check, &(Source){name ? name : "<ptx>", ptx, length}, result);
}
