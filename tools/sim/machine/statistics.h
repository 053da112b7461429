// What a launch did, counted for `--stats`. Instructions count once for each warp.
#ifndef TOOLS_SIM_MACHINE_STATISTICS_H
#define TOOLS_SIM_MACHINE_STATISTICS_H

#include "tools/sim/machine/kernel.h"

#include <stdio.h>

// The first counters are the instructions of each Category.
typedef enum Counter {
  COUNTER_INSTRUCTIONS = CATEGORY_COUNT,
  COUNTER_MATRIX_PRODUCTS,
  COUNTER_SHARED_WAVEFRONTS,
  COUNTER_BANK_CONFLICTS,
  COUNTER_SECTORS_TOUCHED,
  COUNTER_SECTORS_NEEDED,
  COUNTER_GLOBAL_READ,
  COUNTER_GLOBAL_WRITTEN,
  COUNTER_SHARED_READ,
  COUNTER_SHARED_WRITTEN,
  COUNTER_BARRIERS,
  COUNTER_MBARRIER_PHASES,
  COUNTER_ARITHMETIC,
  COUNTER_OVERLAPPED,
  COUNTER_TRANSCENDENTAL_OVERLAPPED,
  COUNTER_BLOCKS,
  COUNTER_COUNT
} Counter;

typedef struct Statistics {
  uint64_t counts[COUNTER_COUNT];
} Statistics;

// The addresses at which a warp's lanes each access `bytes` bytes.
typedef struct Footprint {
  LaneMask lanes;
  int bytes;
  uint64_t addresses[WARP_SIZE];
} Footprint;

extern const char *const counter_names[COUNTER_COUNT];

// `statistics` may be null in these four.
static inline void statistics_add(Statistics *statistics, Counter counter, uint64_t amount) {
  if (statistics)
    statistics->counts[counter] += amount;
}
void statistics_count_shared(Statistics *statistics, const Footprint *footprint, bool is_write);
void statistics_count_global(Statistics *statistics, const Footprint *footprint, bool is_write);
void statistics_count_range(Statistics *statistics, uint64_t address, uint64_t bytes,
                            bool is_write);

void statistics_count_instruction(Statistics *statistics, const Instruction *instruction,
                                  bool is_overlapped);
void statistics_print(FILE *log, const Statistics *statistics, const char *kernel);

#endif
