// What the page draws of a prediction's timeline.
#include "tools/lib/report/column.h"

#include "tools/lib/time/forecast.h"
#include "tools/sim/report/report.h"

#include <math.h>

// Cut to the timeline, as a product may start before it or end after it.
static json_t *list_spans(Arena *arena, const Column *column, const Span *spans, int count) {
  double cycles = column->forecast->prediction.timeline_cycles;
  json_t *list = document_new(arena, "[]");
  for (const Span *span = spans; span < spans + count; span++) {
    double start = fmax(span->start, 0), end = fmin(span->end, cycles);
    if (start >= end)
      continue;
    json_t *record = document_new(arena, "{sf sf ss}", "start", start, "end", end, "activity",
                                  activity_terms[span->activity].name);
    const Source *import =
        module_import_numbered(arena, column->module, column->forecast->entry, span->file_number);
    document_set_line(arena, record, (Location){.line = span->source_line, .import = import});
    document_append(arena, list, "O", record);
  }
  return list;
}

static json_t *describe_role(Arena *arena, const Column *column, const RoleTimeline *role) {
  // The clock sees only the PTX, and cannot tell a converter from the other roles.
  const Role *converter = lowering_converter(column->lowering);
  bool is_converter = converter && converter->first_warp == role->first_warp;
  json_t *record = document_new(arena, "{}");
  document_set(arena, record, "first_warp", "i", role->first_warp);
  document_set(arena, record, "warps", "i", role->warp_count);
  document_set(arena, record, "producer", "b", role->is_producer && !is_converter);
  document_set(arena, record, "converter", "b", is_converter);
  document_set(arena, record, "spans", "O",
               list_spans(arena, column, role->spans, role->span_count));
  document_set(arena, record, "products", "O",
               list_spans(arena, column, role->products, role->product_count));
  return record;
}

json_t *describe_timeline(Arena *arena, const Column *column) {
  const Prediction *prediction = &column->forecast->prediction;
  double cycles = prediction->timeline_cycles;
  json_t *roles = document_new(arena, "[]");
  if (cycles > 0)
    for (int i = 0; i < prediction->role_count; i++)
      document_append(arena, roles, "O", describe_role(arena, column, &prediction->roles[i]));
  return document_new(arena, "{sf si sO}", "cycles", cycles, "turns", prediction->timeline_turns,
                      "roles", roles);
}

json_t *describe_activities(Arena *arena) {
  json_t *activities = document_new(arena, "{}");
  for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
    document_set(arena, activities, activity_terms[activity].name, "s",
                 activity_terms[activity].words);
  return activities;
}
