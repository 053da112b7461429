target_sources(tilec_lib PRIVATE
  bench.c
  bench_report.c
  environment.c
  forecast.c
  forecast_report.c
  measure.c
  predict.c
  sample.c
  timer.c
  tune.c
)
