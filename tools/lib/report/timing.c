// Predicts each column's time, and ranks the columns by it.
#include "tools/lib/report/column.h"

#include "tools/cli/forecast_report.h"
#include "tools/sim/report/report.h"

#include <string.h>

static bool have_like_tensors(Arena *arena, const Column *column, const Column *other) {
  Workload own = column_workload(arena, column, column->sizes);
  Workload others = column_workload(arena, other, other->sizes);
  for (int i = 0; i < own.kernel->parameters.count; i++)
    if (own.kernel->parameters.items[i].element != others.kernel->parameters.items[i].element ||
        own.arguments[i].number != others.arguments[i].number ||
        memcmp(own.arguments[i].shape, others.arguments[i].shape, sizeof own.arguments->shape) != 0)
      return false;
  return true;
}

// Random lengths and positions depend on the tile, so like columns all take those of the first.
static const Kernel *source_of_values(Arena *arena, const Columns *columns, const Column *column) {
  for (const Column *other = columns->items; other < column; other++)
    if (other->lowering && !other->no_launch && have_like_tensors(arena, column, other))
      return column_plan(other)->kernel;
  return NULL;
}

typedef struct Attempt {
  const ForecastRequest *request;
  Forecast *forecast;
} Attempt;

// In a task apart, so that sizes that outgrow the host's memory spoil only this forecast.
static bool try_forecast(Task *task, void *context) {
  const Attempt *attempt = context;
  cli_task = task;
  return forecast_kernel(task->scratch, attempt->request, attempt->forecast);
}

static const char *forecast_column(Arena *arena, const Columns *columns, Column *column) {
  Forecast *forecast = ARENA_NEW(arena, Forecast);
  ForecastRequest request = {.source = &column->request.source,
                             .module = column->module,
                             .plan = column_plan(column),
                             .sizes = column->sizes,
                             .card = column->gpu->card,
                             .given = &column->given,
                             .values_of = source_of_values(arena, columns, column)};
  Task task, *outer = cli_task;
  bool is_well = task_attempt(&task, outer->options, try_forecast, &(Attempt){&request, forecast});
  cli_task = outer;
  const char *failure = is_well ? NULL : text_string(&task.errors);
  if (failure)
    failure = document_clean(arena, arena_string(arena, failure, strcspn(failure, "\n")));
  else
    column->forecast = forecast;
  task_clear(&task);
  return failure;
}

// With the tensors that were given values, as times compare only if those are alike too.
static const char *describe_sizes(const Options *options, const Column *column) {
  const Kernel *kernel = column_plan(column)->kernel;
  Text text = {.arena = options->arena};
  text_append(&text, sizes_describe(text.arena, kernel, column->sizes));
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *tensor = &kernel->parameters.items[i];
    if (tensor->rank && given_has_elements(&column->given, kernel, i))
      text_format(&text, "%s%s=%s", text.length ? " " : "", tensor->name,
                  options_binding(options, tensor->name));
  }
  return document_clean(text.arena, text_string(&text));
}

// What `bench` gives, and the table's figures. Those are stored as they are shown, so that a
// baseline's differ only if the kernel does.
static json_t *prediction_record(const Options *options, const Column *column) {
  Arena *arena = options->arena;
  const Forecast *forecast = column->forecast;
  const char *sizes = describe_sizes(options, column);
  const char *stood_for = column->gpu->stood_for;
  double seconds = forecast->prediction.seconds;
  json_t *record = json_pack(
      "{sb so ss sn so so so ss ss?}", "predicted", true, "seconds",
      forecast_json_figure(arena, seconds), "bottleneck", report_bound(&forecast->prediction).words,
      "over_fastest", "teraflops",
      forecast->flop > 0 ? forecast_json_figure(arena, forecast->flop / seconds / 1e12)
                         : json_null(),
      "gigabytes_per_second", forecast_json_figure(arena, forecast->touched_bytes / seconds / 1e9),
      "roofline_share", forecast_json_figure(arena, forecast->roofline_seconds / seconds), "sizes",
      sizes, "stands_for", stood_for ? document_clean(arena, stood_for) : NULL);
  json_object_update(record, forecast_json(arena, forecast, &column->request.source));
  return record;
}

void describe_times(const Options *options, const Columns *columns) {
  for (Column *column = columns->items; column < columns->items + columns->count; column++) {
    if (!column->lowering)
      continue;
    const char *why_not =
        column->no_launch ? column->no_launch : forecast_column(options->arena, columns, column);
    if (why_not)
      json_object_set(column->record, "prediction_error", json_string(why_not));
    else
      json_object_set(column->record, "prediction", prediction_record(options, column));
  }
}

static double seconds_of(const json_t *record) {
  return document_number(record, "prediction.seconds");
}

json_t *rank_columns(Arena *arena, const Columns *columns) {
  json_t *records = json_array(), *ranking = json_array(), *sizes = json_array();
  for (int i = 0; i < columns->count; i++) {
    json_t *record = columns->items[i].record;
    if (!columns->items[i].forecast)
      continue;
    size_t place = json_array_size(records);
    while (place && seconds_of(json_array_get(records, place - 1)) > seconds_of(record))
      place--;
    json_array_insert(records, place, record);
    document_add_once(sizes, document_get(record, "prediction.sizes"));
  }
  if (json_array_size(records) < 2 || json_array_size(sizes) > 1)
    return ranking;
  FOR_EACH_ITEM (record, records) {
    double ratio = seconds_of(record) / seconds_of(json_array_get(records, 0));
    json_object_set(document_get(record, "prediction"), "over_fastest",
                    forecast_json_figure(arena, ratio));
    json_array_append(ranking, document_get(record, "label"));
  }
  return ranking;
}
