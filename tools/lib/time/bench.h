// The parts of tilec_bench: what is timed, the two ways of timing it, and what comes of that.
#ifndef TOOLS_LIB_TIME_BENCH_H
#define TOOLS_LIB_TIME_BENCH_H

#include "tools/lib/tilec.h"
#include "tools/lib/time/forecast.h"
#include "tools/lib/time/sample.h"

// One compilation's time, with all that a report says of it.
typedef struct Timing {
  tilec_timing figures;     // Its `entry` is null until it has been timed.
  const Forecast *forecast; // On the simulator.
  SampleCheck check;        // On a GPU; and
  bool fits_in_l2;          // whether even all the copies of the tensors do.
  int plan;                 // The number of the one that the launch took.
} Timing;

typedef struct Bench {
  Task *task;
  tilec_callback *callback; // May be null.
  void *callback_context;

  // What is timed.
  Request request;
  const Module *module; // With one kernel.
  const Card *card;     // For a prediction.
  Given given;
  const double *sizes;

  // The results, in the order in which they come.
  Timing untuned;
  LIST(tilec_candidate) candidates;
  const tilec_candidate *fastest; // Null until tuning has ended.
  Timing tuned;
} Bench;

static inline const LaunchPlan *only_plan(const Module *module) {
  return &module->kernels.items[0]->launch;
}

// How a device times compilations of the kernel. The functions are false after task_fail.
typedef struct Stopwatch {
  void *context;
  bool (*time_fully)(void *context, const Module *module, Timing *timing);
  // For a candidate of tuning, whose result is not checked.
  bool (*time_only)(void *context, const Module *module, double *seconds);
} Stopwatch;

// measure.c and predict.c: each sets a stopwatch up, and passes it to time_and_tune.
bool bench_measure(Bench *bench);
bool bench_predict(Bench *bench);

// tune.c: times the kernel as it was compiled; and then, if the options ask for it, searches for
// the `auto`s and overrides under which it is fastest.
bool time_and_tune(Bench *bench, const Stopwatch *stopwatch);

// bench_report.c: words the results so far as the task's text, and calls `callback`.
void bench_report_progress(const Bench *bench);
void bench_report_json(const Bench *bench);

// The last that has been timed, or null.
const Timing *bench_last_timing(const Bench *bench);

// "no flags" in place of none.
const char *flags_in_words(const char *flags);

#endif
