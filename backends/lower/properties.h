// What can be true of a kernel between two passes. The passes state their order in these terms.
#ifndef BACKENDS_LOWER_PROPERTIES_H
#define BACKENDS_LOWER_PROPERTIES_H

#include "backends/common/lowering.h"

// A set of the bits below. properties.c says what each means, and checks it.
typedef unsigned Properties;

enum {
  // True of a checked kernel, until a pass ends them.
  HAS_GRID = 1 << 0,
  HAS_ONE_COPY = 1 << 1,
  HAS_WHOLE_DOTS = 1 << 2,
  HAS_UNPLACED_BUFFERS = 1 << 3,
  CHECKED_PROPERTIES = HAS_GRID | HAS_ONE_COPY | HAS_WHOLE_DOTS | HAS_UNPLACED_BUFFERS,

  // Given by passes.
  HAS_NORMAL_LOOPS = 1 << 4,
  HAS_NO_REPEATS = 1 << 5,
  HAS_BYTES = 1 << 6,
  HAS_FUSED_SUMS = 1 << 7,
  HAS_FACTS = 1 << 8,
  HAS_PRODUCTS = 1 << 9,
  HAS_DENSE_TILES = 1 << 10,
  HAS_WIDTHS = 1 << 11,
  HAS_BUFFERS = 1 << 12,
  HAS_GRID_ORDER = 1 << 13,
  HAS_RINGS = 1 << 14,
  HAS_CLUSTER = 1 << 15,
  HAS_BLOCKS = 1 << 16,
  HAS_ROLES = 1 << 17,
  HAS_LAYOUTS = 1 << 18,
  HAS_TENSOR_STORES = 1 << 19,
  HAS_COALESCED_ACCESSES = 1 << 20,
  HAS_ACCUMULATORS = 1 << 21,
  HAS_STARTED_DOTS = 1 << 22,
  HAS_RELEASES = 1 << 23,
  HAS_ADDRESSES = 1 << 24,
  HAS_BARRIERS = 1 << 25,
  HAS_REGISTERS = 1 << 26,
  HAS_ENTRY = 1 << 27,
  HAS_BARRIER_IDS = 1 << 28,
  HAS_CURSORS = 1 << 29,
};

// The meaning of the set's first property, as in "each dot has its instruction".
const char *property_meaning(Properties properties);

// Null if the kernel is well formed and has all these properties, else what is wrong.
const char *verify_lowering(const Lowering *lowering, Properties properties);

#endif
