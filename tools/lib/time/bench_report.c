// Words the results of tilec_bench, as text and as JSON. docs/commands.md has the fields.
#include "tools/lib/time/bench.h"

#include "tools/lib/time/forecast_report.h"
#include "tools/sim/report/report.h"

const Timing *bench_last_timing(const Bench *bench) {
  if (bench->tuned.figures.entry)
    return &bench->tuned;
  return bench->untuned.figures.entry ? &bench->untuned : NULL;
}

const char *flags_in_words(const char *flags) {
  return *flags ? flags : "no flags";
}

// ---- Text

static void append_measurement(Text *out, const Timing *timing) {
  const tilec_timing *figures = &timing->figures;
  text_format(out, "%s%.4f ms (from %.4f to %.4f)", figures->is_predicted ? "predicted " : "",
              1e3 * figures->seconds, 1e3 * figures->least_seconds, 1e3 * figures->most_seconds);
  if (figures->flop > 0)
    text_format(out, ", %.1f TFLOP/s", figures->flop / figures->seconds / 1e12);
  text_format(out, ", %.1f GB/s of tensors%s\n", figures->bytes / figures->seconds / 1e9,
              timing->fits_in_l2 ? ", which fit in L2" : "");
}

// As much of it as is known.
static void append_timing(Text *out, const Bench *bench, const Timing *timing) {
  const char *sizes = sizes_describe(out->arena, only_plan(bench->module)->kernel, bench->sizes);
  if (timing->forecast) {
    text_format(out, "%s for %s: %s\n", timing->figures.entry, bench->module->options.target->name,
                sizes);
    forecast_append(out, timing->forecast, &bench->request.source);
    return;
  }
  const SampleCheck *check = &timing->check;
  if (check->entry) {
    text_format(out, "%s on %s: %s\n", check->entry->name, timing->figures.card, sizes);
    text_format(out, "checked %lld of %lld grid points: %s\n", (long long)check->checked_points,
                (long long)check->points, check->verdict);
  }
  if (timing->figures.entry)
    append_measurement(out, timing);
}

static void append_candidate(Text *out, const tilec_candidate *candidate, bool is_predicted) {
  if (is_predicted)
    text_format(out, "  predicted %7s", report_duration(out->arena, candidate->seconds));
  else
    text_format(out, "%10.4f ms", 1e3 * candidate->seconds);
  text_format(out, "  %s\n", flags_in_words(candidate->flags));
}

void bench_report_progress(const Bench *bench) {
  Text text = {.arena = bench->task->arena};
  append_timing(&text, bench, &bench->untuned);
  for (int i = 0; i < bench->candidates.count; i++)
    append_candidate(&text, &bench->candidates.items[i], bench->untuned.figures.is_predicted);
  if (bench->fastest) {
    text_format(&text, "fastest: %s\n", flags_in_words(bench->fastest->flags));
    append_timing(&text, bench, &bench->tuned);
  }
  bench->task->text = text_string(&text);
  if (bench->callback)
    bench->callback(bench->callback_context, bench->task);
}

// ---- JSON

static json_t *sizes_json(Arena *arena, const Kernel *kernel, const double *sizes) {
  json_t *object = document_new(arena, "{}");
  for (int i = 0; i < sizes_count(kernel); i++) {
    const char *name = sizes_name(kernel, i);
    if (!name || !isfinite(sizes[i]))
      continue;
    if (sizes[i] == floor(sizes[i]) && fabs(sizes[i]) <= INT32_MAX)
      document_set(arena, object, name, "i", (int)sizes[i]);
    else
      document_set(arena, object, name, "f", sizes[i]);
  }
  return object;
}

static json_t *measurement_json(Arena *arena, const tilec_timing *figures) {
  json_t *record = document_new(arena, "{}");
  document_set(arena, record, "entry", "s", figures->entry);
  document_set(arena, record, "predicted", "b", figures->is_predicted);
  document_set_figure(arena, record, "seconds", figures->seconds);
  document_set_figure(arena, record, "least_seconds", figures->least_seconds);
  document_set_figure(arena, record, "most_seconds", figures->most_seconds);
  document_set(arena, record, "flop", "f", figures->flop);
  document_set(arena, record, "bytes", "f", figures->bytes);
  document_set(arena, record, "card", "s", document_clean(arena, figures->card));
  return record;
}

static json_t *candidates_json(Arena *arena, const Bench *bench) {
  json_t *list = document_new(arena, "[]");
  for (int i = 0; i < bench->candidates.count; i++) {
    const tilec_candidate *candidate = &bench->candidates.items[i];
    json_t *item = document_new(arena, "{ss}", "flags", candidate->flags);
    document_set_figure(arena, item, "seconds", candidate->seconds);
    document_append(arena, list, "O", item);
  }
  return list;
}

void bench_report_json(const Bench *bench) {
  Arena *arena = bench->task->arena;
  const Kernel *kernel = only_plan(bench->module)->kernel;
  json_t *record = document_new(arena, "{}");
  document_set(arena, record, "kernel", "s", kernel->name);
  document_set(arena, record, "target", "s", bench->module->options.target->name);
  document_set(arena, record, "sizes", "O", sizes_json(arena, kernel, bench->sizes));

  const Timing *timing = bench_last_timing(bench);
  if (timing->forecast)
    document_merge(arena, record, forecast_json(arena, timing->forecast, &bench->request.source));
  else
    document_merge(arena, record, measurement_json(arena, &timing->figures));
  if (bench->fastest) {
    document_set(arena, record, "flags", "s", bench->fastest->flags);
    document_set(arena, record, "candidates", "O", candidates_json(arena, bench));
  }
  bench->task->json = arena_format(
      arena, "%s\n", document_dump(arena, record, JSON_INDENT(2) | JSON_REAL_PRECISION(15)));
}
