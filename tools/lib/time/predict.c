// The stopwatch of the simulator, whose clock predicts the time. Nothing is run, so no result is
// checked.
#include "tools/lib/time/bench.h"

#include "tools/lib/time/forecast_report.h"

static bool forecast_module(const Bench *bench, const Module *module, Forecast *forecast) {
  ForecastRequest request = {.source = &bench->request.source,
                             .module = module,
                             .plan = only_plan(module),
                             .sizes = bench->sizes,
                             .card = bench->card,
                             .seed = bench->task->options->seed,
                             .given = &bench->given,
                             .values_of = only_plan(bench->module)->kernel};
  if (!forecast_kernel(bench->task, &request, forecast))
    return false;
  return forecast->entry || fail_for_empty_grid(bench->task);
}

static bool time_only(void *context, const Module *module, double *seconds) {
  Forecast forecast;
  if (!forecast_module(context, module, &forecast))
    return false;
  *seconds = forecast.prediction.seconds;
  return true;
}

static bool time_fully(void *context, const Module *module, Timing *timing) {
  const Bench *bench = context;
  Forecast *forecast = ARENA_NEW(bench->task->arena, Forecast);
  if (!forecast_module(bench, module, forecast))
    return false;
  *timing = (Timing){.figures = forecast_timing(forecast),
                     .plan = forecast->entry->plan->number,
                     .forecast = forecast};
  return true;
}

bool bench_predict(Bench *bench) {
  return time_and_tune(bench, &(Stopwatch){bench, time_fully, time_only});
}
