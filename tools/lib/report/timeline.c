// What the page draws of a prediction's timeline.
#include "tools/lib/report/column.h"

#include "tools/lib/time/forecast.h"
#include "tools/sim/report/report.h"

#include <math.h>

// Cut to the timeline, as a product may start before it or end after it.
static json_t *list_spans(const Span *spans, int count, double cycles) {
  json_t *list = json_array();
  for (const Span *span = spans; span < spans + count; span++) {
    double start = fmax(span->start, 0), end = fmin(span->end, cycles);
    if (start < end)
      json_array_append(list,
                        json_pack("{sf sf ss si}", "start", start, "end", end, "activity",
                                  activity_terms[span->activity].name, "line", span->source_line));
  }
  return list;
}

json_t *describe_timeline(const Column *column) {
  const Prediction *prediction = &column->forecast->prediction;
  double cycles = prediction->timeline_cycles;
  json_t *roles = json_array();
  for (int i = 0; i < prediction->role_count && cycles > 0; i++) {
    const RoleTimeline *role = &prediction->roles[i];
    json_array_append(roles,
                      json_pack("{si si sb so so}", "first_warp", role->first_warp, "warps",
                                role->warp_count, "producer", role->is_producer, "spans",
                                list_spans(role->spans, role->span_count, cycles), "products",
                                list_spans(role->products, role->product_count, cycles)));
  }
  return json_pack("{sf si so}", "cycles", cycles, "turns", prediction->timeline_turns, "roles",
                   roles);
}

json_t *describe_activities(void) {
  json_t *activities = json_object();
  for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
    json_object_set(activities, activity_terms[activity].name,
                    json_string(activity_terms[activity].words));
  return activities;
}
