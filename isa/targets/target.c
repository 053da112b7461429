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

// The limits that changed only with Fermi or Kepler follow from the number.
#define TARGET(number, suffix, family_name, version, block_kib, sm_kib, thread_registers,          \
               block_kiloregisters, sm_kiloregisters, sm_threads, sm_blocks, sms, fma, tensor)     \
  .name = "sm_" #number SUFFIX_##suffix, .family = (family_name), .major = (number) / 10,          \
  .minor = (number) % 10, .is_specific = KIND_##suffix == KIND_A,                                  \
  .is_family = KIND_##suffix == KIND_F, .ptx_version = (version),                                  \
  .shared_default = ((number) < 20 ? 16 : 48) * KIB, .shared_per_block = (block_kib) * KIB,        \
  .shared_per_sm = (sm_kib) * KIB, .parameter_bytes = (number) < 20 ? 256 : 4 * KIB,               \
  .parameters_in_shared = (number) < 20, .local_per_thread = ((number) < 20 ? 16 : 512) * KIB,     \
  .registers_per_thread = (thread_registers), .registers_per_block = (block_kiloregisters) * KIB,  \
  .registers_per_sm = (sm_kiloregisters) * KIB, .threads_per_block = (number) < 20 ? 512 : 1024,   \
  .threads_per_sm = (sm_threads), .blocks_per_sm = (sm_blocks),                                    \
  .block_limit = {(number) < 20 ? 512 : 1024, (number) < 20 ? 512 : 1024, 64},                     \
  .grid_limit = {(number) < 30 ? WIDEST_16_BITS : INT32_MAX, WIDEST_16_BITS,                       \
                 (number) < 20 ? 1 : WIDEST_16_BITS},                                              \
  .sm_count = (sms), .fma_rate = (fma), .tensor_rate = (tensor)

// clang-format off
const Target targets[] = {
    // After the family: the PTX version; KiB of shared memory for a block and an SM; registers for
    // a thread and, in K, for a block and an SM; an SM's threads and blocks; and for ranking plans,
    // the SMs and the rates.
    {TARGET( 10, _,   "Tesla",     10,  16,  16, 124,  8,   8,  768,  8,  16,   8,    0)},
    {TARGET( 11, _,   "Tesla",     10,  16,  16, 124,  8,   8,  768,  8,  16,   8,    0)},
    {TARGET( 12, _,   "Tesla",     12,  16,  16, 124, 16,  16, 1024,  8,  12,   8,    0)},
    {TARGET( 13, _,   "Tesla",     12,  16,  16, 124, 16,  16, 1024,  8,  30,   8,    0)},
    {TARGET( 20, _,   "Fermi",     20,  48,  48,  63, 32,  32, 1536,  8,  16,  32,    0)},
    {TARGET( 21, _,   "Fermi",     20,  48,  48,  63, 32,  32, 1536,  8,   8,  48,    0)},
    {TARGET( 30, _,   "Kepler",    30,  48,  48,  63, 64,  64, 2048, 16,   8, 192,    0)},
    {TARGET( 32, _,   "Kepler",    40,  48,  48, 255, 32,  64, 2048, 16,   1, 192,    0)},
    {TARGET( 35, _,   "Kepler",    31,  48,  48, 255, 64,  64, 2048, 16,  15, 192,    0)},
    {TARGET( 37, _,   "Kepler",    41,  48, 112, 255, 64, 128, 2048, 16,  13, 192,    0)},
    {TARGET( 50, _,   "Maxwell",   40,  48,  64, 255, 64,  64, 2048, 32,   5, 128,    0)},
    {TARGET( 52, _,   "Maxwell",   41,  48,  96, 255, 64,  64, 2048, 32,  16, 128,    0)},
    {TARGET( 53, _,   "Maxwell",   42,  48,  64, 255, 32,  64, 2048, 32,   2, 128,    0)},
    {TARGET( 60, _,   "Pascal",    50,  48,  64, 255, 64,  64, 2048, 32,  56,  64,    0)},
    {TARGET( 61, _,   "Pascal",    50,  48,  96, 255, 64,  64, 2048, 32,  20, 128,    0)},
    {TARGET( 62, _,   "Pascal",    50,  48,  64, 255, 32,  64, 2048, 32,   2, 128,    0)},
    {TARGET( 70, _,   "Volta",     60,  96,  96, 255, 64,  64, 2048, 32,  80,  64,  512)},
    {TARGET( 72, _,   "Volta",     61,  96,  96, 255, 64,  64, 2048, 32,   8,  64,  512)},
    {TARGET( 75, _,   "Turing",    63,  64,  64, 255, 64,  64, 1024, 16,  40,  64,  512)},
    {TARGET( 80, _,   "Ampere",    70, 163, 164, 255, 64,  64, 2048, 32, 108,  64, 1024)},
    {TARGET( 86, _,   "Ampere",    71,  99, 100, 255, 64,  64, 1536, 16,  82, 128,  512)},
    {TARGET( 87, _,   "Ampere",    74, 163, 164, 255, 64,  64, 1536, 16,  16, 128, 1024)},
    {TARGET( 88, _,   "Ampere",    90,  99, 100, 255, 64,  64, 1536, 16,  12, 128,  512)},
    {TARGET( 89, _,   "Ada",       78,  99, 100, 255, 64,  64, 1536, 24, 128, 128,  512)},
    {TARGET( 90, _,   "Hopper",    78, 227, 228, 255, 64,  64, 2048, 32, 132, 128, 1280)},
    {TARGET( 90, A,   "Hopper",    80, 227, 228, 255, 64,  64, 2048, 32, 132, 128, 1280)},
    {TARGET(100, _,   "Blackwell", 86, 227, 228, 255, 64,  64, 2048, 32, 148, 128, 1024)},
    {TARGET(100, F,   "Blackwell", 88, 227, 228, 255, 64,  64, 2048, 32, 148, 128, 1024)},
    {TARGET(100, A,   "Blackwell", 86, 227, 228, 255, 64,  64, 2048, 32, 148, 128, 1024)},
    {TARGET(103, _,   "Blackwell", 88, 227, 228, 255, 64,  64, 2048, 32, 148, 128, 1024)},
    {TARGET(103, F,   "Blackwell", 88, 227, 228, 255, 64,  64, 2048, 32, 148, 128, 1024)},
    {TARGET(103, A,   "Blackwell", 88, 227, 228, 255, 64,  64, 2048, 32, 148, 128, 1024)},
    {TARGET(107, _,   "Rubin",     94, 227, 228, 255, 64,  64, 1024, 16, 224, 128, 1024)},
    {TARGET(107, F,   "Rubin",     94, 227, 228, 255, 64,  64, 1024, 16, 224, 128, 1024)},
    {TARGET(107, A,   "Rubin",     94, 227, 228, 255, 64,  64, 1024, 16, 224, 128, 1024)},
    {TARGET(110, _,   "Blackwell", 90, 227, 228, 255, 64,  64, 1536, 24,  20, 128, 1024)},
    {TARGET(110, F,   "Blackwell", 90, 227, 228, 255, 64,  64, 1536, 24,  20, 128, 1024)},
    {TARGET(110, A,   "Blackwell", 90, 227, 228, 255, 64,  64, 1536, 24,  20, 128, 1024)},
    {TARGET(120, _,   "Blackwell", 87,  99, 100, 255, 64,  64, 1536, 24, 170, 128,  512)},
    {TARGET(120, F,   "Blackwell", 88,  99, 100, 255, 64,  64, 1536, 24, 170, 128,  512)},
    {TARGET(120, A,   "Blackwell", 87,  99, 100, 255, 64,  64, 1536, 24, 170, 128,  512)},
    {TARGET(121, _,   "Blackwell", 88,  99, 100, 255, 64,  64, 1536, 24,  48, 128,  512)},
    {TARGET(121, F,   "Blackwell", 88,  99, 100, 255, 64,  64, 1536, 24,  48, 128,  512)},
    {TARGET(121, A,   "Blackwell", 88,  99, 100, 255, 64,  64, 1536, 24,  48, 128,  512)},
};

const Target target_without_tensor_cores = {
     TARGET( 75, _,   "Turing",    63,  64,  64, 255, 64,  64, 1024, 16,  22,  64,    0),
     .lacks_tensor_cores = true};
// clang-format on

typedef enum Unit { UNIT_ANY, UNIT_TENSOR, UNIT_SUFFIXED } Unit;

static const struct {
  Unit unit;
  struct {
    int first, last;
  } spans[2];
} features[FEATURE_COUNT] = {
#define ONLY(first, last) {first, last}
#define FROM(first) {first, INT32_MAX}
#define FEATURE(code, name, unit, ...) {UNIT_##unit, {__VA_ARGS__}},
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

const Target *target_family_leader(const Target *target) {
  const Target *leader = target;
  for (int i = 0; i < TARGET_COUNT; i++)
    if (!strcmp(targets[i].family, target->family) && targets[i].sm_count > leader->sm_count)
      leader = &targets[i];
  return target_of_capability(leader->major, leader->minor);
}

int target_number(const Target *target) {
  return 10 * target->major + target->minor;
}

bool target_has(const Target *target, Feature feature) {
  Unit unit = features[feature].unit;
  if ((unit == UNIT_TENSOR && target->lacks_tensor_cores) ||
      (unit == UNIT_SUFFIXED && !target->is_specific && !target->is_family))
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
  return code->is_specific ? target_number(code)
         : code->is_family ? 10 * code->major + 9
                           : BEYOND_ANY;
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
