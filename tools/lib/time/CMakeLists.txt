target_sources(tilec_cli PRIVATE
  forecast.c
  measure.c
  predict.c
  sample.c
  timer.c
  tune.c
)
