// The numbers that settle a call's shapes and scalars, as one array of doubles: first the kernel's
// dimensions, then one for each parameter, which only a scalar uses. NaN marks one still open.
#ifndef TOOLS_LIB_RUN_SIZES_H
#define TOOLS_LIB_RUN_SIZES_H

#include "tools/cli/options.h"

enum { MAX_DIMENSION = 1 << 30 };

static inline int sizes_count(const Kernel *kernel) {
  return kernel->dimensions.count + kernel->parameters.count;
}

static inline int sizes_of_scalar(const Kernel *kernel, int parameter) {
  return kernel->dimensions.count + parameter;
}

// The name of a dimension or a scalar; null for a tensor.
const char *sizes_name(const Kernel *kernel, int index);

// Whether each NAME=VALUE names a dimension or a parameter of one of the module's kernels. False
// after reporting wrong usage.
bool sizes_check_bindings(const Options *options, const Module *module);

// What -D and NAME=NUMBER settle. Null after reporting wrong usage.
double *sizes_given(Arena *arena, const Kernel *kernel, const Options *options);

// Evaluates the top block into `values`, by id, and checks nothing.
void sizes_evaluate(const Kernel *kernel, const double *sizes, double *values);

// Such as "M=3 K=5 scale=0.5".
const char *sizes_describe(Arena *arena, const Kernel *kernel, const double *sizes);

#endif
