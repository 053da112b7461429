// The releases of CUDA: which of them know a version of PTX, and which support a GPU.
#ifndef ISA_TARGETS_RELEASES_H
#define ISA_TARGETS_RELEASES_H

#include "isa/targets/target.h"
#include "support/arena.h"

// The releases that support a compute capability. CUDA 11.8 is 118.
typedef struct Lifetime {
  int first_cuda;
  int last_cuda, last_driver; // 0 while it is supported.
} Lifetime;

Lifetime target_lifetime(const Target *target);

typedef struct Release {
  int ptx_version, cuda, driver; // The first releases have no driver on record: 0.
} Release;

// The first release that knows both a version and, unless it is null, a target. Null if the
// version is newer than any that tilec knows.
const Release *release_first_with(int ptx_version, const Target *target);

// The newest `.version` that a GPU's last driver reads.
int release_last_version(const Target *gpu);

// Whether `version` (10 * major + minor) is a PTX ISA release.
bool is_ptx_version(int version);

// "8.7" for 87: a version of PTX or of CUDA.
const char *version_text(Arena *arena, int version);

// "CUDA 11.8 (driver r520)"
const char *release_text(Arena *arena, const Release *release);

#endif
