// bench on the simulator, whose clock predicts the time. Nothing is run, so no result is checked.
#include "tools/cli/forecast_report.h"
#include "tools/lib/time/bench.h"
#include "tools/lib/time/tune.h"

static bool forecast_module(const Bench *bench, const Module *module, Forecast *forecast) {
  ForecastRequest request = {.source = bench->source,
                             .module = module,
                             .plan = &module->kernels.items[0]->launch,
                             .sizes = bench->sizes,
                             .card = bench->card,
                             .seed = bench->options->seed,
                             .given = &bench->given,
                             .values_of = bench->module->kernels.items[0]->launch.kernel};
  return forecast_kernel(bench->options->arena, &request, forecast) &&
         (forecast->entry || cli_error("the grid is empty, so there is nothing to time"));
}

static bool time_candidate(void *context, const Module *module, double *seconds) {
  Forecast forecast;
  bool is_well = forecast_module(context, module, &forecast);
  *seconds = forecast.prediction.seconds;
  return is_well;
}

static bool report_module(void *context, const Module *module) {
  const Bench *bench = context;
  Arena *arena = bench->options->arena;
  Forecast forecast;
  if (!forecast_module(bench, module, &forecast))
    return false;
  if (bench->record)
    return !json_object_update(bench->record, forecast_json(arena, &forecast, bench->source));
  Text text = {.arena = arena};
  text_format(&text, "%s for %s: %s\n", forecast.entry->name, module->options.target->name,
              sizes_describe(arena, module->kernels.items[0]->launch.kernel, bench->sizes));
  forecast_append(&text, &forecast, bench->source);
  fputs(text_string(&text), stdout);
  return true;
}

bool bench_predict(const Bench *bench) {
  Bench context = *bench;
  Stopwatch stopwatch = {&context, time_candidate, report_module, .predicts = true};
  return report_module(&context, bench->module) &&
         (!bench->options->wants_tuning || tune_kernel(bench, &stopwatch));
}
