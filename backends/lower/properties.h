// What can be true of a kernel between two passes. The passes state their order in these terms.
#ifndef BACKENDS_LOWER_PROPERTIES_H
#define BACKENDS_LOWER_PROPERTIES_H

#include "backends/common/lowering.h"

// A set of the bits below. properties.c says what each means, and checks it.
typedef uint64_t Properties;

enum {
  // True of a checked kernel, until a pass ends them.
  HAS_GRID = UINT64_C(1) << 0,
  HAS_ONE_COPY = UINT64_C(1) << 1,
  HAS_WHOLE_DOTS = UINT64_C(1) << 2,
  HAS_UNPLACED_BUFFERS = UINT64_C(1) << 3,
  CHECKED_PROPERTIES = HAS_GRID | HAS_ONE_COPY | HAS_WHOLE_DOTS | HAS_UNPLACED_BUFFERS,

  // Given by passes.
  HAS_PADDED_EXTENTS = UINT64_C(1) << 4,
  HAS_NORMAL_LOOPS = UINT64_C(1) << 5,
  HAS_NO_REPEATS = UINT64_C(1) << 6,
  HAS_SEPARATE_AXES = UINT64_C(1) << 7,
  HAS_EARLY_TRANSPOSES = UINT64_C(1) << 8,
  HAS_DIRECT_CASTS = UINT64_C(1) << 9,
  HAS_PLACED_INPUTS = UINT64_C(1) << 10,
  HAS_LIMITS = UINT64_C(1) << 11,
  HAS_BYTES = UINT64_C(1) << 12,
  HAS_FUSED_SUMS = UINT64_C(1) << 13,
  HAS_ORDERED_FACTORS = UINT64_C(1) << 14,
  HAS_UNROLLED_LOOPS = UINT64_C(1) << 15,
  HAS_FACTS = UINT64_C(1) << 16,
  HAS_PRODUCTS = UINT64_C(1) << 17,
  HAS_DENSE_TILES = UINT64_C(1) << 18,
  HAS_WIDTHS = UINT64_C(1) << 19,
  HAS_BUFFERS = UINT64_C(1) << 20,
  HAS_GRID_ORDER = UINT64_C(1) << 21,
  HAS_RINGS = UINT64_C(1) << 22,
  HAS_CLUSTER = UINT64_C(1) << 23,
  HAS_BLOCKS = UINT64_C(1) << 24,
  HAS_ROLES = UINT64_C(1) << 25,
  HAS_LAYOUTS = UINT64_C(1) << 26,
  HAS_BULK_ADDS = UINT64_C(1) << 27,
  HAS_TENSOR_STORES = UINT64_C(1) << 28,
  HAS_COALESCED_ACCESSES = UINT64_C(1) << 29,
  HAS_ACCUMULATORS = UINT64_C(1) << 30,
  HAS_STARTED_DOTS = UINT64_C(1) << 31,
  HAS_RELEASES = UINT64_C(1) << 32,
  HAS_ADDRESSES = UINT64_C(1) << 33,
  HAS_BARRIERS = UINT64_C(1) << 34,
  HAS_REGISTERS = UINT64_C(1) << 35,
  HAS_ENTRY = UINT64_C(1) << 36,
  HAS_BARRIER_IDS = UINT64_C(1) << 37,
  HAS_CURSORS = UINT64_C(1) << 38,
  HAS_LOOP_DIRECTIONS = UINT64_C(1) << 39,
  HAS_PICKS = UINT64_C(1) << 40,
  HAS_PLAIN_ACCESSES = UINT64_C(1) << 41,
  HAS_AXES_AS_STORED = UINT64_C(1) << 42,
  HAS_SPLIT_LOOP = UINT64_C(1) << 43,
  HAS_CLUSTER_SUMS = UINT64_C(1) << 44,
};

// The meaning of the set's first property, as in "each dot has its instruction".
const char *property_meaning(Properties properties);

// Null if the kernel is well formed and has all these properties, else what is wrong.
const char *verify_lowering(const Lowering *lowering, Properties properties);

#endif
