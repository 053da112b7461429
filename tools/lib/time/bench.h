// What `tilec bench` times, and its two ways of doing so.
#ifndef TOOLS_LIB_TIME_BENCH_H
#define TOOLS_LIB_TIME_BENCH_H

#include "tools/lib/report/document.h"
#include "tools/lib/time/forecast.h"

typedef struct Bench {
  const Options *options;
  const Source *source;
  const Module *module; // With one kernel.
  const Card *card;     // For a prediction.
  Given given;
  const double *sizes;
  json_t *record; // Gets the results. If it is null, they are printed as they come.
} Bench;

// These are false after reporting a failure.
bool bench_measure(const Bench *bench);
bool bench_predict(const Bench *bench);

#endif
