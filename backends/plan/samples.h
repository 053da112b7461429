// Launches that stand for all that a kernel may meet. Its plans are chosen to serve them well.
#ifndef BACKENDS_PLAN_SAMPLES_H
#define BACKENDS_PLAN_SAMPLES_H

#include "backends/common/lowering.h"
#include "backends/host/launcher/launcher.h"

typedef struct Sample {
  const int *sizes;    // By dimension; 0 for one that changes no grid or loop, or that is fixed.
  const int *row_bits; // By parameter: the lowest set bit of its rows' length in bits.
  bool has_odd_size;   // It was made so, to stand for tensors that are not aligned.
  double bytes;        // Of all its tensors.
} Sample;

typedef struct Samples {
  LIST(Sample) list;
  // What stands for a dimension that has no size, and for each scalar parameter.
  const double *dimensions, *scalars;
} Samples;

// What `--sizes` makes of the launch that the first plan is made for.
Expectation expect_first_launch(Arena *arena, const Kernel *kernel, const BackendOptions *options);

// The same in every run. Any first few of them are spread evenly too.
Samples draw_samples(Arena *arena, const Kernel *kernel, const BackendOptions *options);

// Finds a kernel's points and steps at any sizes.
typedef struct Gauge {
  const Kernel *kernel;
  Value *steps;
  double *top_values, *step_values;
} Gauge;

Gauge gauge_new(Arena *arena, const Kernel *kernel);

// `sizes` may be null. The bytes and the SMs are left 0.
LauncherWork gauge_work(const Gauge *gauge, const Samples *samples, const int *sizes);

#endif
