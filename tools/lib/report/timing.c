// Predicts each column's time, and ranks the columns by it.
#include "tools/lib/report/column.h"

#include "tools/lib/time/forecast_report.h"
#include "tools/sim/report/report.h"

#include <stdlib.h>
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

typedef struct ForecastAttempt {
  ForecastRequest request;
  Forecast forecast;
} ForecastAttempt;

static bool try_forecast(Task *task, void *context) {
  ForecastAttempt *attempt = context;
  return forecast_kernel(task, &attempt->request, &attempt->forecast);
}

static void clear_task(void *task) {
  task_clear(task);
}

// Returns null, or why there is no forecast. It is a task apart, so that sizes that outgrow the
// host's memory spoil only this column.
static const char *forecast_column(Task *task, const Columns *columns, Column *column) {
  Arena *arena = task->arena;
  ForecastAttempt *attempt = ARENA_NEW(arena, ForecastAttempt);
  attempt->request = (ForecastRequest){.source = &column->request.source,
                                       .module = column->module,
                                       .plan = column_plan(column),
                                       .sizes = column->sizes,
                                       .card = column->gpu->card,
                                       .given = &column->given,
                                       .values_of = source_of_values(arena, columns, column)};
  Task *apart = ARENA_NEW(task->scratch, Task);
  arena_defer(task->scratch, clear_task, apart);
  bool is_predicted = task_attempt(apart, task->options, try_forecast, attempt);
  for (int i = 0; i < apart->diagnostics.count; i++) // What the simulator had to say.
    if (apart->diagnostics.items[i].severity == TILEC_SEVERITY_NOTE)
      task_quote(task, apart->diagnostics.items[i].message);
  if (is_predicted) {
    column->forecast = &attempt->forecast;
    return NULL;
  }
  const char *error = task_first_error(apart); // A driver's log may follow its first line.
  return document_clean(arena, arena_string(arena, error, strcspn(error, "\n")));
}

// With the tensors that were given values, as times compare only if those are alike too.
static const char *describe_sizes(Task *task, const Column *column) {
  const Kernel *kernel = column_plan(column)->kernel;
  Text text = {.arena = task->arena};
  text_append(&text, sizes_describe(text.arena, kernel, column->sizes));
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *tensor = &kernel->parameters.items[i];
    if (tensor->rank && given_has_elements(&column->given, kernel, i))
      text_format(&text, "%s%s=%s", text.length ? " " : "", tensor->name,
                  options_bound_value(task->options, tensor->name));
  }
  return document_clean(text.arena, text_string(&text));
}

// What `bench` gives, and the table's figures. Those are stored as they are shown, so that a
// baseline's differ only if the kernel does.
static json_t *prediction_record(Task *task, const Column *column) {
  Arena *arena = task->arena;
  const Forecast *forecast = column->forecast;
  const char *stood_for = column->gpu->stood_for;
  double seconds = forecast->prediction.seconds;
  json_t *record = document_new(arena, "{}");
  document_set(arena, record, "predicted", "b", true);
  document_set_figure(arena, record, "seconds", seconds);
  document_set(arena, record, "bottleneck", "s", report_bound(&forecast->prediction).words);
  document_set(arena, record, "over_fastest", "n"); // Until rank_columns knows it.
  document_set_figure(arena, record, "teraflops",
                      forecast->flop > 0 ? forecast->flop / seconds / 1e12 : NAN);
  document_set_figure(arena, record, "gigabytes_per_second",
                      forecast->touched_bytes / seconds / 1e9);
  document_set_figure(arena, record, "roofline_share", forecast->roofline_seconds / seconds);
  document_set(arena, record, "sizes", "s", describe_sizes(task, column));
  document_set(arena, record, "stands_for", "s?",
               stood_for ? document_clean(arena, stood_for) : NULL);
  document_merge(arena, record, forecast_json(arena, forecast, &column->request.source));
  return record;
}

void describe_times(Task *task, const Columns *columns) {
  for (int i = 0; i < columns->compiled.count; i++) {
    Column *column = columns->compiled.items[i];
    const char *why_not =
        column->no_launch ? column->no_launch : forecast_column(task, columns, column);
    if (why_not)
      document_set(task->arena, column->record, "prediction_error", "s", why_not);
    else
      document_set(task->arena, column->record, "prediction", "O", prediction_record(task, column));
  }
}

static double seconds_of(const Column *column) {
  return document_number(column->record, "prediction.seconds");
}

// Ties keep the order of the table.
static int compare_times(const void *left, const void *right) {
  const Column *a = *(Column *const *)left, *b = *(Column *const *)right;
  if (seconds_of(a) != seconds_of(b))
    return seconds_of(a) < seconds_of(b) ? -1 : 1;
  return (int)(a - b);
}

json_t *rank_columns(Arena *arena, const Columns *columns) {
  ColumnList timed = {0};
  NameList sizes = {0};
  for (Column *column = columns->items; column < columns->items + columns->count; column++)
    if (column->forecast) {
      LIST_PUSH(arena, &timed, column);
      name_list_add_once(arena, &sizes, document_text(column->record, "prediction.sizes"));
    }
  json_t *ranking = document_new(arena, "[]");
  if (timed.count < 2 || sizes.count > 1)
    return ranking;
  qsort((void *)timed.items, (size_t)timed.count, sizeof(Column *), compare_times);
  for (int i = 0; i < timed.count; i++) {
    json_t *record = timed.items[i]->record;
    double ratio = seconds_of(timed.items[i]) / seconds_of(timed.items[0]);
    document_set_figure(arena, document_get(record, "prediction"), "over_fastest", ratio);
    document_append(arena, ranking, "O", document_get(record, "label"));
  }
  return ranking;
}
