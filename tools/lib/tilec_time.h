// libtilec: timing a kernel, and comparing what it becomes on several GPUs.
#ifndef TILEC_TIME_H
#define TILEC_TIME_H

#include "tilec.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// ---- Timing and comparing. Later releases may add members at the end of these structs.

// The time of one launch.
typedef struct {
  const char *entry, *card; // What ran, and where.
  bool is_predicted;        // By the simulator. Otherwise it was measured.
  double seconds;           // If it was measured, the median of several batches of launches,
  double least_seconds, most_seconds; // and these are the fastest batch's and the slowest's.
  double flop, bytes;                 // Of the kernel's dots, and of its tensors.

  // These are 0 and NULL unless the device is "sim".
  double roofline_seconds; // The least that this work takes at the card's peaks.
  const char *bound;       // What holds the time up, named as in the JSON: "matrix", "dram", ...
} tilec_timing;

// A choice of tiles, stages, warps and cluster that "tune" has timed.
typedef struct {
  const char *flags; // As on the command line: "-D BM=128 --stages 3".
  double seconds;
} tilec_candidate;

// Called on a thread of the library's after compiling, and after each timing. `so_far` may be read
// as a result until the call returns. Its text and its messages only ever grow. The callback must
// not itself run, verify or time a kernel.
typedef void tilec_bench_progress(void *context, const tilec_result *so_far);

// `tilec bench`: compiles a kernel, and times it on the GPU; or, if the "device" is "sim", predicts
// its time. It also reads the options "bind", "seed", "gpu", "dependent-launch", "tune" and
// "explain". `progress` may be NULL.
int tilec_bench(const tilec_options *options, const char *name, const char *source, size_t length,
                tilec_bench_progress *progress, void *context, tilec_result **result);

// Once "tune" has ended, the timing is that of the fastest candidate. Each gives NULL if there is
// none.
const tilec_timing *tilec_bench_timing(const tilec_result *result);
const tilec_candidate *tilec_bench_candidate_at(const tilec_result *result, int index);
const tilec_candidate *tilec_bench_fastest(const tilec_result *result);

// `tilec compare`: compiles each kernel for each target, and for each value of the lists that
// ("vary", "stages=2,3") or ("vary", "define=BK=32,64") give. It also reads the options "bind",
// "no-time", "stats", "explain", "baseline" and "max-slowdown". The text keeps within the option
// "width", if that is set, and the switch "colour" adds a terminal's colours.
// If only some kernel or count fails, the result has the comparison whatever the status.
int tilec_compare(const tilec_options *options, const char *name, const char *source, size_t length,
                  tilec_result **result);

// The comparison in two more forms, beside the result's text and JSON. The page needs no other
// file.
const char *tilec_compare_markdown(const tilec_result *result);
const char *tilec_compare_html(const tilec_result *result);

// One kernel, compiled for one GPU with one value of each list.
typedef struct {
  const char *kernel, *target;
  const char *label;          // Unique within its kernel: "sm_80 BK=32".
  const char *refusal;        // Why it does not compile, or NULL.
  const tilec_timing *timing; // NULL if it has none.
} tilec_column;

// A way in which a column falls short of the baseline. It does not make tilec_compare fail.
typedef struct {
  bool is_regression; // Otherwise the baseline guards something that could not be checked.
  const char *kernel, *label, *message;
} tilec_baseline_finding;

// NULL past the last.
const tilec_column *tilec_compare_column_at(const tilec_result *result, int index);
const tilec_baseline_finding *tilec_compare_finding_at(const tilec_result *result, int index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
