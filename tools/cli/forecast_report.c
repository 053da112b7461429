#include "tools/cli/forecast_report.h"

#include "support/source.h"
#include "tools/lib/verify/causes.h"
#include "tools/sim/report/report.h"

#include <stdlib.h>

static const char *text_of(Arena *arena, const Source *source, const Wait *wait) {
  const char *start = source_start(source);
  size_t length = source->length - (size_t)(start - source->text);
  return report_source_line(arena, arena_string(arena, start, length), wait->origin.source_line);
}

static json_t *name_random_tensors(const Forecast *forecast) {
  json_t *names = json_array();
  for (int i = 0; i < forecast->kernel->parameters.count; i++)
    if (forecast->random_tensors & causes_bit(i))
      json_array_append(names, json_string(forecast->kernel->parameters.items[i].name));
  return names;
}

const char *forecast_random_sentence(Arena *arena, const json_t *names) {
  return arena_format(
      arena, "Random values of %s steer the kernel; NAME=LOW..HIGH or NAME=FILE.npy gives others.",
      document_join(arena, names, ", "));
}

void forecast_append(Text *out, const Forecast *forecast, const Source *source) {
  const Prediction *prediction = &forecast->prediction;
  Report report = {prediction,
                   forecast->multiprocessors,
                   forecast->flop,
                   forecast->touched_bytes,
                   forecast->roofline_seconds,
                   .bytes_are = "of tensors"};
  for (int i = 0; i < prediction->wait_count; i++)
    report.source_texts[i] = text_of(out->arena, source, &prediction->waits[i]);
  report_append(out, &report, "");
  if (forecast->random_tensors)
    text_format(out, "%s\n", forecast_random_sentence(out->arena, name_random_tensors(forecast)));
}

json_t *forecast_json_figure(Arena *arena, double number) {
  json_t *figure = json_real(strtod(arena_format(arena, "%.6g", number), NULL));
  return figure ? figure : json_null();
}

static json_t *wait_json(Arena *arena, const Source *source, const Wait *wait) {
  const char *text = text_of(arena, source, wait);
  int line = wait->origin.source_line;
  return json_pack("{so ss so ss? si ss}", "share", forecast_json_figure(arena, wait->share), "for",
                   activity_terms[wait->activity].name, "line",
                   line ? json_integer(line) : json_null(), "text",
                   text ? document_clean(arena, text) : NULL, "ptx_line", wait->origin.ptx_line,
                   "instruction", wait->instruction);
}

json_t *forecast_json(Arena *arena, const Forecast *forecast, const Source *source) {
  const Prediction *prediction = &forecast->prediction;
  const Assembly *assembly = &prediction->assembly;
  json_t *busy = json_object(), *waits = json_array();
  for (int unit = 0; unit < UNIT_COUNT; unit++)
    json_object_set(busy, unit_terms[unit].name,
                    forecast_json_figure(arena, prediction->busy[unit]));
  for (int i = 0; i < prediction->wait_count; i++)
    json_array_append(waits, wait_json(arena, source, &prediction->waits[i]));

  json_t *record = json_object();
#define FIELD(name, value) json_object_set(record, name, value)
#define FIGURE(name, number) FIELD(name, forecast_json_figure(arena, number))
  FIELD("entry", json_string(forecast->entry->name));
  FIELD("predicted", json_true());
  FIGURE("seconds", prediction->seconds);
  FIELD("flop", json_real(forecast->flop));
  FIELD("bytes", json_real(forecast->bytes));
  FIELD("touched_bytes", json_real(forecast->touched_bytes));
  FIELD("random_tensors", name_random_tensors(forecast));
  FIGURE("roofline_seconds", forecast->roofline_seconds);
  FIELD("card", json_string(prediction->card->name));
  FIELD("calibrated", json_boolean(prediction->card->is_calibrated));
  FIELD("sms", json_integer(forecast->multiprocessors));
  FIGURE("megahertz", prediction->megahertz);
  FIELD("bound", json_string(report_bound(prediction).name));
  FIELD("verdict", json_string(report_bound_sentence(arena, prediction)));
  FIELD("busy", busy);
  FIELD("waits", waits);
  FIELD("dram_bytes", json_real(round(prediction->dram_bytes)));
  FIELD("l2_bytes", json_real(round(prediction->l2_bytes)));
  FIELD("blocks", json_integer((json_int_t)prediction->blocks));
  FIELD("resident_blocks", json_integer(prediction->resident_blocks));
  FIGURE("waves", prediction->waves);
  FIGURE("sm_share", prediction->sm_share);
  FIELD("registers", json_integer(prediction->registers));
  FIELD("registers_from", json_string(assembly->registers ? "ptxas" : "estimate"));
  FIELD("spill_bytes",
        assembly->registers ? json_integer(assembly->spill_store_bytes) : json_null());
  FIGURE("timed_share", prediction->timed_share);
#undef FIGURE
#undef FIELD
  return record;
}
