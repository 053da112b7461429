// What describes a compute capability but does not shape code: the units in an SM, and the
// releases of CUDA and of the driver that support it.
#ifndef ISA_TARGETS_ARCHITECTURE_H
#define ISA_TARGETS_ARCHITECTURE_H

#include "isa/targets/target.h"
#include "support/arena.h"

typedef struct Architecture {
  int number;
  int f64_units, special_function_units, schedulers; // Those for f32 are the target's fma_rate.
  int tensor_cores, tensor_generation;
  int first_cuda, last_cuda, last_driver; // CUDA 11.8 is 118. The last are 0 while it is supported.
  const char *tensor_types;               // Separated by spaces.
} Architecture;

Architecture architecture_of(const Target *target);

typedef struct Release {
  int ptx_version, cuda, driver; // The first releases have no driver on record: 0.
} Release;

// The first release that knows both a version and, unless it is null, a target. Null if the
// version is newer than any that tilec knows.
const Release *release_first_with(int ptx_version, const Target *target);

// The newest `.version` that a GPU's last driver reads.
int release_last_version(const Target *gpu);

// "8.7" for 87: a version of PTX or of CUDA.
const char *version_text(Arena *arena, int version);

// "CUDA 11.8 (driver r520)"
const char *release_text(Arena *arena, const Release *release);

#endif
