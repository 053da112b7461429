// The values of a tensor parameter, from the .npy file or the array that the options bind to it.
#ifndef TOOLS_LIB_RUN_TENSORS_H
#define TOOLS_LIB_RUN_TENSORS_H

#include "tools/lib/call/options.h"
#include "tools/lib/run/npy.h"

// Null unless the name is bound to an array. Its bound value is then "the array", for messages.
const tilec_array *tensor_bound_array(const tilec_options *options, const char *name);

// The name must be bound. Returns null, or why its file or array cannot be read.
const char *tensor_read_bound(Arena *arena, const tilec_options *options, const char *name,
                              NpyArray *array);

// The parameter must be bound. Returns null, or why its file or array cannot serve as this tensor.
const char *tensor_read(Arena *arena, const tilec_options *options, const Parameter *parameter,
                        NpyArray *array);

#endif
