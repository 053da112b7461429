// Searches for the `auto`s and overrides under which a kernel runs fastest.
#ifndef TOOLS_LIB_TIME_TUNE_H
#define TOOLS_LIB_TIME_TUNE_H

#include "tools/lib/time/bench.h"

// How a device times the candidates. The functions are false after reporting a failure.
typedef struct Stopwatch {
  void *context;
  bool (*time)(void *context, const Module *candidate, double *seconds);
  bool (*report)(void *context, const Module *fastest);
  bool predicts;
} Stopwatch;

// Starts from the compiler's choice, and leaves alone what the command line sets. Gives each
// candidate's time, then the fastest as flags, and has that one reported. False after a failure.
bool tune_kernel(const Bench *bench, const Stopwatch *stopwatch);

#endif
