// The table of targets. Code outside isa/ asks a target for its features and limits and never
// compares SM numbers, so a new target is a new row.
#ifndef ISA_TARGETS_TARGET_H
#define ISA_TARGETS_TARGET_H

#include <stdbool.h>

// Groups of instructions that arrive together. These are indices, not bits.
typedef enum Feature {
#define FEATURE(code, ...) FEATURE_##code,
#include "isa/targets/features.def"
#undef FEATURE
  FEATURE_COUNT
} Feature;

extern const char *const feature_names[FEATURE_COUNT];

enum { WARP_SIZE = 32, WARPGROUP_WARPS = 4, BARRIERS_PER_BLOCK = 16 };

// The blocks of a cluster: the most that always serve, and the most if a function opts in.
enum { PORTABLE_CLUSTER = 8, LARGEST_CLUSTER = 16 };

typedef struct Target {
  const char *name; // As in `.target`.
  const char *family;
  int major, minor;
  bool is_specific;          // An `a` target: its code loads on that GPU alone.
  bool is_family;            // An `f` target: its code loads on later GPUs of the same major too.
  bool lacks_tensor_cores;   // A GTX 16 card: it runs their instructions, but slowly.
  bool parameters_in_shared; // A kernel's, and 16 bytes more, come out of shared memory.
  int ptx_version;           // The lowest `.version` that names it, as 10 * major + minor.

  // Bytes. Above the default, a launch opts in.
  int shared_default, shared_per_block, shared_per_sm;
  int shared_reserved; // That the system keeps beside each block's own.
  int parameter_bytes; // Of a kernel, in any `.version`.
  int local_per_thread;
  int registers_per_thread, registers_per_block, registers_per_sm;
  int threads_per_block, threads_per_sm, blocks_per_sm;
  int block_limit[3], grid_limit[3]; // Along x, y and z.
} Target;

// In ascending order; of one number, the plain target, then `f`, then `a`.
enum { TARGET_COUNT = 44 };
extern const Target targets[];

// The sm_75 of GTX 16 cards, which is not among `targets`.
extern const Target target_without_tensor_cores;

// The best target for a GPU of this compute capability, or null.
const Target *target_of_capability(int major, int minor);

// The SM number, as in 86. For the tables in isa/, and for launchers to compare with a GPU's.
int target_number(const Target *target);

bool target_has(const Target *target, Feature feature);
const Target *target_first_with(Feature feature);

// Whether a GPU whose best target is `gpu` loads PTX written for `code`.
bool target_loads(const Target *gpu, const Target *code);

// The SM number of the last GPU that loads its code, be it one that is yet to come.
int target_last_gpu(const Target *code);

// The first and last SM numbers whose drivers may encode a small tensor's map wrongly, by the notes
// to NVIDIA's release 595.71.05.
enum { TARGET_FIRST_WITH_MAP_FAULT = 100, TARGET_LAST_WITH_MAP_FAULT = 121 };

// Positive if `a` is the better target for a GPU that loads both, and 0 if neither is.
int target_compare(const Target *a, const Target *b);

// The row of `targets` with the same number and no suffix.
const Target *target_plain(const Target *target);

// The target whose `compute_` name nvcc takes for this one.
const Target *target_virtual(const Target *target);

#endif
