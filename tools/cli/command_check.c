// tilec check: judges a PTX file, and says the least that it needs.
#include "tools/cli/cli.h"

#include "isa/check/check.h"
#include "isa/targets/architecture.h"
#include "tools/cli/files.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PTX_BYTES = 32 << 20 };

typedef struct Report {
  Arena *arena;
  Diagnostics diagnostics;
  const Target *gpu;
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

static void print_header(Arena *arena, const char *label, const Target *target, int version) {
  const Release *release = release_first_with(version, target);
  printf("%s .target %s and .version %s: %s\n", label, target->name, version_text(arena, version),
         release ? arena_format(arena, "%s or later", release_text(arena, release))
                 : "a CUDA release newer than tilec knows");
}

static void print_text(const Report *report) {
  Arena *arena = report->arena;
  const Verdict *verdict = &report->verdict;
  const Target *gpu = report->gpu, *lowest = verdict_lowest_target(verdict);
  int errors = report->diagnostics.error_count;
  cli_report(arena, &report->diagnostics);
  printf("%s: ", report->diagnostics.source->name);
  if (errors)
    printf("%d error%s%s%s\n", errors, errors > 1 ? "s" : "", gpu ? "; it does not load on " : "",
           gpu ? gpu->name : "");
  else
    printf("legal%s%s\n", gpu ? "; it loads on " : "", gpu ? gpu->name : "");
  if (!verdict->target)
    return;
  print_header(arena, "declares", verdict->target, verdict->ptx_version);
  if (errors && gpu && gpu != verdict->target && !verdict->unknown_count && serves(verdict, gpu))
    print_header(arena, "would serve with", gpu, first_version(verdict, gpu));
  if (verdict->unknown_count)
    printf("has %d unknown instruction%s, which the next line leaves out\n", verdict->unknown_count,
           verdict->unknown_count > 1 ? "s" : "");
  if (lowest)
    print_header(arena, "needs at least", lowest, first_version(verdict, lowest));
  else
    puts("needs more than any one target and version give");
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

static void print_json(const Report *report) {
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
  json_t *root = json_pack(
      "{so sb ss? so si so? so? so}", "file", json_text(arena, report->diagnostics.source->name),
      "ok", !report->diagnostics.error_count, "gpu", report->gpu ? report->gpu->name : NULL,
      "diagnostics", diagnostics, "unknown_instructions", verdict->unknown_count, "declares",
      verdict->target ? header_json(arena, verdict->target, verdict->ptx_version) : NULL, "needs",
      lowest ? header_json(arena, lowest, first_version(verdict, lowest)) : NULL, "targets",
      serving);
  json_dumpf(root, stdout, JSON_INDENT(2));
  putchar('\n');
  json_decref(root);
}

static Status check(const Options *options) {
  static const char *const formats[] = {"text", "json"};
  Arena *arena = options->arena;
  int format = options_choose(arena, "format", options->format ? options->format : "text", formats,
                              COUNT_OF(formats));
  if (format < 0 || (options->request.targets.count && !cli_check_targets(options, false)))
    return STATUS_USAGE;
  if (options->words.count != 1) {
    cli_error("name one PTX file, or - for standard input");
    return STATUS_USAGE;
  }
  const char *path = options->words.items[0];
  Source source;
  if (!file_read_source(arena, path, MOST_PTX_BYTES, &source)) {
    cli_error("cannot read %s: %s", path, strerror(errno));
    return STATUS_FAULT;
  }
  if (source.length > MOST_PTX_BYTES) {
    cli_error("%s passes the limit of %d MiB", path, MOST_PTX_BYTES >> 20);
    return STATUS_FAULT;
  }
  while (source.length && !source.text[source.length - 1]) // NVRTC counts its terminator.
    source.length--;
  Report report = {.arena = arena,
                   .diagnostics = {.arena = arena, .source = &source},
                   .gpu =
                       options->request.targets.count ? options->request.targets.items[0] : NULL};
  report.verdict = check_ptx(&report.diagnostics, report.gpu);
  if (report.diagnostics.list.count)
    qsort(report.diagnostics.list.items, (size_t)report.diagnostics.list.count, sizeof(Diagnostic),
          compare_places);
  (format == 0 ? print_text : print_json)(&report);
  return report.diagnostics.error_count ? STATUS_FAULT : STATUS_OK;
}

const Command command_check = {
    .name = "check",
    .summary = "judge any PTX file, and say what it needs",
    .synopsis = "FILE.ptx [--target T] [--format text|json]",
    .description =
        "Holds each instruction to the file's .target and .version, and its threads, registers\n"
        "and memory to their limits. With --target, also says whether it loads on that GPU. Ends\n"
        "with the lowest target and version that would serve. It needs no CUDA toolkit.",
    .example = "check kernel.ptx --target \"RTX 3060\"",
    .groups = TAKES_TARGET | TAKES_FORMAT | TAKES_WORDS,
    .run = check,
};
