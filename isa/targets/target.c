// The table of targets, and what follows from their numbers.
//
// Limits are from the CUDA Programming Guide's "Compute Capabilities" and CCCL's arch_traits.h, and
// before 3.5 from second-hand copies of older guides. Versions are from the PTX manual's `.target`.
#include "isa/targets/target.h"

#include "support/arena.h"

#include <stdint.h>
#include <string.h>

enum { KIB = 1024, WIDEST_16_BITS = 65535 };

#define SUFFIX__ ""
#define SUFFIX_F "f"
#define SUFFIX_A "a"
enum { KIND__, KIND_F, KIND_A };

// The limits that all targets of a family have in common.
#define TESLA_LIMITS                                                                               \
  .shared_default = 16 * KIB, .parameter_bytes = 256, .parameters_in_shared = true,                \
  .local_per_thread = 16 * KIB, .threads_per_block = 512, .block_limit = {512, 512, 64},           \
  .grid_limit = {WIDEST_16_BITS, WIDEST_16_BITS, 1}
#define LATER_LIMITS(widest_grid)                                                                  \
  .shared_default = 48 * KIB, .parameter_bytes = 4 * KIB, .local_per_thread = 512 * KIB,           \
  .threads_per_block = 1024, .block_limit = {1024, 1024, 64},                                      \
  .grid_limit = {widest_grid, WIDEST_16_BITS, WIDEST_16_BITS}
#define KEPLER_LIMITS LATER_LIMITS(INT32_MAX)
#define AMPERE_LIMITS KEPLER_LIMITS, .shared_reserved = KIB

#define FAMILY_TESLA .family = "Tesla", TESLA_LIMITS
#define FAMILY_FERMI .family = "Fermi", LATER_LIMITS(WIDEST_16_BITS)
#define FAMILY_KEPLER .family = "Kepler", KEPLER_LIMITS
#define FAMILY_MAXWELL .family = "Maxwell", KEPLER_LIMITS
#define FAMILY_PASCAL .family = "Pascal", KEPLER_LIMITS
#define FAMILY_VOLTA .family = "Volta", KEPLER_LIMITS
#define FAMILY_TURING .family = "Turing", KEPLER_LIMITS
#define FAMILY_AMPERE .family = "Ampere", AMPERE_LIMITS
#define FAMILY_ADA .family = "Ada", AMPERE_LIMITS
#define FAMILY_HOPPER .family = "Hopper", AMPERE_LIMITS
#define FAMILY_BLACKWELL .family = "Blackwell", AMPERE_LIMITS
#define FAMILY_RUBIN .family = "Rubin", AMPERE_LIMITS

#define TARGET(number, suffix, family, version, block_kib, sm_kib, thread_registers,               \
               block_kiloregisters, sm_kiloregisters, sm_threads, sm_blocks)                       \
  .name = "sm_" #number SUFFIX_##suffix, FAMILY_##family, .major = (number) / 10,                  \
  .minor = (number) % 10, .is_specific = KIND_##suffix == KIND_A,                                  \
  .is_family = KIND_##suffix == KIND_F, .ptx_version = (version),                                  \
  .shared_per_block = (block_kib) * KIB, .shared_per_sm = (sm_kib) * KIB,                          \
  .registers_per_thread = (thread_registers), .registers_per_block = (block_kiloregisters) * KIB,  \
  .registers_per_sm = (sm_kiloregisters) * KIB, .threads_per_sm = (sm_threads),                    \
  .blocks_per_sm = (sm_blocks)

// clang-format off
const Target targets[] = {
    // After the family: the PTX version; KiB of shared memory for a block and an SM; registers for
    // a thread and, in K, for a block and an SM; and an SM's threads and blocks.
    {TARGET( 10, _, TESLA,     10,  16,  16, 124,  8,   8,  768,  8)},
    {TARGET( 11, _, TESLA,     10,  16,  16, 124,  8,   8,  768,  8)},
    {TARGET( 12, _, TESLA,     12,  16,  16, 124, 16,  16, 1024,  8)},
    {TARGET( 13, _, TESLA,     12,  16,  16, 124, 16,  16, 1024,  8)},
    {TARGET( 20, _, FERMI,     20,  48,  48,  63, 32,  32, 1536,  8)},
    {TARGET( 21, _, FERMI,     20,  48,  48,  63, 32,  32, 1536,  8)},
    {TARGET( 30, _, KEPLER,    30,  48,  48,  63, 64,  64, 2048, 16)},
    {TARGET( 32, _, KEPLER,    40,  48,  48, 255, 32,  64, 2048, 16)},
    {TARGET( 35, _, KEPLER,    31,  48,  48, 255, 64,  64, 2048, 16)},
    {TARGET( 37, _, KEPLER,    41,  48, 112, 255, 64, 128, 2048, 16)},
    {TARGET( 50, _, MAXWELL,   40,  48,  64, 255, 64,  64, 2048, 32)},
    {TARGET( 52, _, MAXWELL,   41,  48,  96, 255, 64,  64, 2048, 32)},
    {TARGET( 53, _, MAXWELL,   42,  48,  64, 255, 32,  64, 2048, 32)},
    {TARGET( 60, _, PASCAL,    50,  48,  64, 255, 64,  64, 2048, 32)},
    {TARGET( 61, _, PASCAL,    50,  48,  96, 255, 64,  64, 2048, 32)},
    {TARGET( 62, _, PASCAL,    50,  48,  64, 255, 32,  64, 2048, 32)},
    {TARGET( 70, _, VOLTA,     60,  96,  96, 255, 64,  64, 2048, 32)},
    {TARGET( 72, _, VOLTA,     61,  96,  96, 255, 64,  64, 2048, 32)},
    {TARGET( 75, _, TURING,    63,  64,  64, 255, 64,  64, 1024, 16)},
    {TARGET( 80, _, AMPERE,    70, 163, 164, 255, 64,  64, 2048, 32)},
    {TARGET( 86, _, AMPERE,    71,  99, 100, 255, 64,  64, 1536, 16)},
    {TARGET( 87, _, AMPERE,    74, 163, 164, 255, 64,  64, 1536, 16)},
    {TARGET( 88, _, AMPERE,    90,  99, 100, 255, 64,  64, 1536, 16)},
    {TARGET( 89, _, ADA,       78,  99, 100, 255, 64,  64, 1536, 24)},
    {TARGET( 90, _, HOPPER,    78, 227, 228, 255, 64,  64, 2048, 32)},
    {TARGET( 90, A, HOPPER,    80, 227, 228, 255, 64,  64, 2048, 32)},
    {TARGET(100, _, BLACKWELL, 86, 227, 228, 255, 64,  64, 2048, 32)},
    {TARGET(100, F, BLACKWELL, 88, 227, 228, 255, 64,  64, 2048, 32)},
    {TARGET(100, A, BLACKWELL, 86, 227, 228, 255, 64,  64, 2048, 32)},
    {TARGET(103, _, BLACKWELL, 88, 227, 228, 255, 64,  64, 2048, 32)},
    {TARGET(103, F, BLACKWELL, 88, 227, 228, 255, 64,  64, 2048, 32)},
    {TARGET(103, A, BLACKWELL, 88, 227, 228, 255, 64,  64, 2048, 32)},
    {TARGET(107, _, RUBIN,     94, 227, 228, 255, 64,  64, 1024, 16)},
    {TARGET(107, F, RUBIN,     94, 227, 228, 255, 64,  64, 1024, 16)},
    {TARGET(107, A, RUBIN,     94, 227, 228, 255, 64,  64, 1024, 16)},
    {TARGET(110, _, BLACKWELL, 90, 227, 228, 255, 64,  64, 1536, 24)},
    {TARGET(110, F, BLACKWELL, 90, 227, 228, 255, 64,  64, 1536, 24)},
    {TARGET(110, A, BLACKWELL, 90, 227, 228, 255, 64,  64, 1536, 24)},
    {TARGET(120, _, BLACKWELL, 87,  99, 100, 255, 64,  64, 1536, 24)},
    {TARGET(120, F, BLACKWELL, 88,  99, 100, 255, 64,  64, 1536, 24)},
    {TARGET(120, A, BLACKWELL, 87,  99, 100, 255, 64,  64, 1536, 24)},
    {TARGET(121, _, BLACKWELL, 88,  99, 100, 255, 64,  64, 1536, 24)},
    {TARGET(121, F, BLACKWELL, 88,  99, 100, 255, 64,  64, 1536, 24)},
    {TARGET(121, A, BLACKWELL, 88,  99, 100, 255, 64,  64, 1536, 24)},
};

const Target target_without_tensor_cores = {
     TARGET( 75, _, TURING,    63,  64,  64, 255, 64,  64, 1024, 16),
     .lacks_tensor_cores = true};
// clang-format on

// What a target needs for a feature, beyond a number within one of its spans.
typedef enum Condition { CONDITION_ANY, CONDITION_TENSOR, CONDITION_SUFFIXED } Condition;

static const struct {
  Condition condition;
  struct {
    int first, last;
  } spans[2];
} features[FEATURE_COUNT] = {
#define ONLY(first, last) {first, last}
#define FROM(first) {first, INT32_MAX}
#define FEATURE(code, name, condition, ...) {CONDITION_##condition, {__VA_ARGS__}},
#include "isa/targets/features.def"
#undef FEATURE
};

const char *const feature_names[FEATURE_COUNT] = {
#define FEATURE(code, name, ...) name,
#include "isa/targets/features.def"
#undef FEATURE
};

_Static_assert(COUNT_OF(targets) == TARGET_COUNT, "a new target changes TARGET_COUNT");

const Target *target_of_capability(int major, int minor) {
  for (int i = TARGET_COUNT - 1; i >= 0; i--)
    if (targets[i].major == major && targets[i].minor == minor)
      return &targets[i];
  return NULL;
}

int target_number(const Target *target) {
  return 10 * target->major + target->minor;
}

bool target_has(const Target *target, Feature feature) {
  Condition condition = features[feature].condition;
  if (condition == CONDITION_TENSOR && target->lacks_tensor_cores)
    return false;
  if (condition == CONDITION_SUFFIXED && !target->is_specific && !target->is_family)
    return false;
  for (int i = 0; i < COUNT_OF(features[feature].spans); i++)
    if (features[feature].spans[i].first <= target_number(target) &&
        target_number(target) <= features[feature].spans[i].last)
      return true;
  return false;
}

const Target *target_first_with(Feature feature) {
  for (int i = 0; i < TARGET_COUNT; i++)
    if (target_has(&targets[i], feature))
      return &targets[i];
  return NULL;
}

int target_last_gpu(const Target *code) {
  enum { BEYOND_ANY = 9999 };
  if (code->is_specific)
    return target_number(code);
  if (code->is_family)
    return 10 * code->major + 9;
  return BEYOND_ANY;
}

bool target_loads(const Target *gpu, const Target *code) {
  return target_number(code) <= target_number(gpu) && target_number(gpu) <= target_last_gpu(code);
}

int target_compare(const Target *a, const Target *b) {
  int gap = target_number(a) - target_number(b);
  return gap ? gap : target_last_gpu(b) - target_last_gpu(a);
}

const Target *target_plain(const Target *target) {
  const Target *row = targets;
  while (target_number(row) != target_number(target))
    row++;
  return row;
}

const Target *target_virtual(const Target *target) {
  return target_number(target) == 21 ? target_of_capability(2, 0) : target;
}
