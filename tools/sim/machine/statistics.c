// Counts instructions, bank conflicts and sectors, and prints them.
#include "tools/sim/machine/statistics.h"

#include <inttypes.h>
#include <stdio.h>

enum { BANKS = 32, BANK_BYTES = 4, SECTOR_BYTES = 32 };

const char *const counter_names[COUNTER_COUNT] = {
    [CATEGORY_INTEGER] = "integer",
    [CATEGORY_FLOAT] = "float",
    [CATEGORY_TRANSCENDENTAL] = "transcendental",
    [CATEGORY_CONVERSION] = "conversion",
    [CATEGORY_MOVE] = "move",
    [CATEGORY_MATRIX] = "matrix",
    [CATEGORY_GLOBAL] = "global",
    [CATEGORY_SHARED] = "shared",
    [CATEGORY_OTHER_MEMORY] = "other_memory",
    [CATEGORY_ASYNC_COPY] = "async_copy",
    [CATEGORY_WARP] = "warp",
    [CATEGORY_SYNCHRONISATION] = "synchronisation",
    [CATEGORY_CONTROL] = "control",
    [COUNTER_INSTRUCTIONS] = "instructions",
    [COUNTER_MATRIX_PRODUCTS] = "matrix_products",
    [COUNTER_SHARED_WAVEFRONTS] = "shared_wavefronts",
    [COUNTER_BANK_CONFLICTS] = "bank_conflicts",
    [COUNTER_SECTORS_TOUCHED] = "sectors_touched",
    [COUNTER_SECTORS_NEEDED] = "sectors_needed",
    [COUNTER_GLOBAL_READ] = "global_bytes_read",
    [COUNTER_GLOBAL_WRITTEN] = "global_bytes_written",
    [COUNTER_SHARED_READ] = "shared_bytes_read",
    [COUNTER_SHARED_WRITTEN] = "shared_bytes_written",
    [COUNTER_BARRIERS] = "barriers",
    [COUNTER_MBARRIER_PHASES] = "mbarrier_phases",
    [COUNTER_ARITHMETIC] = "arithmetic",
    [COUNTER_OVERLAPPED] = "arithmetic_overlapped",
    [COUNTER_TRANSCENDENTAL_OVERLAPPED] = "transcendental_overlapped",
    [COUNTER_BLOCKS] = "blocks",
};

void statistics_count_instruction(Statistics *statistics, const Instruction *instruction,
                                  bool is_overlapped) {
  Category category = instruction->category;
  bool is_arithmetic = category <= CATEGORY_CONVERSION;
  if (category == CATEGORY_MATRIX) // Its `count` is a warp's multiply-adds.
    statistics->counts[COUNTER_MATRIX_PRODUCTS] += (uint64_t)instruction->count;
  statistics->counts[category]++;
  statistics->counts[COUNTER_INSTRUCTIONS]++;
  statistics->counts[COUNTER_ARITHMETIC] += is_arithmetic;
  statistics->counts[COUNTER_OVERLAPPED] += is_arithmetic && is_overlapped;
  statistics->counts[COUNTER_TRANSCENDENTAL_OVERLAPPED] +=
      category == CATEGORY_TRANSCENDENTAL && is_overlapped;
}

// Lists the distinct values of address / unit among the lanes, and returns their number.
static int distinct_units(const Footprint *footprint, LaneMask lanes, uint64_t unit,
                          uint64_t units[WARP_SIZE]) {
  int count = 0;
  FOR_EACH_LANE (lane, lanes) {
    int seen = 0;
    units[count] = footprint->addresses[lane] / unit;
    while (units[seen] != units[count])
      seen++;
    count += seen == count;
  }
  return count;
}

// The banks serve 128 bytes at once: a whole warp's words, or 8 lanes' 16-byte accesses. Lanes
// that are served together conflict if they want different words of one bank.
void statistics_count_shared(Statistics *statistics, const Footprint *footprint, bool is_write) {
  if (!statistics || !footprint->lanes)
    return;
  int unit = footprint->bytes < BANK_BYTES ? BANK_BYTES : footprint->bytes;
  int together = BANKS * BANK_BYTES / unit;
  for (int first = 0; first < WARP_SIZE; first += together) {
    uint64_t units[WARP_SIZE];
    LaneMask lanes = footprint->lanes & ALL_LANES >> (WARP_SIZE - together) << first;
    int count = distinct_units(footprint, lanes, (uint64_t)unit, units);
    unsigned depths[BANKS] = {0}, deepest = 0;
    for (int i = 0; i < count; i++) {
      unsigned depth = ++depths[units[i] % (unsigned)together];
      deepest = depth > deepest ? depth : deepest;
    }
    statistics->counts[COUNTER_SHARED_WAVEFRONTS] += deepest;
    statistics->counts[COUNTER_BANK_CONFLICTS] += deepest ? deepest - 1 : 0;
  }
  statistics->counts[is_write ? COUNTER_SHARED_WRITTEN : COUNTER_SHARED_READ] +=
      (uint64_t)(__builtin_popcount(footprint->lanes) * footprint->bytes);
}

static void count_sectors(Statistics *statistics, uint64_t touched, uint64_t bytes, bool is_write) {
  statistics->counts[COUNTER_SECTORS_TOUCHED] += touched;
  statistics->counts[COUNTER_SECTORS_NEEDED] += (bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
  statistics->counts[is_write ? COUNTER_GLOBAL_WRITTEN : COUNTER_GLOBAL_READ] += bytes;
}

void statistics_count_global(Statistics *statistics, const Footprint *footprint, bool is_write) {
  if (!statistics || !footprint->lanes)
    return;
  uint64_t units[WARP_SIZE], size = (uint64_t)footprint->bytes;
  int touched = distinct_units(footprint, footprint->lanes, SECTOR_BYTES, units);
  int accesses = distinct_units(footprint, footprint->lanes, size, units);
  count_sectors(statistics, (uint64_t)touched, (uint64_t)accesses * size, is_write);
}

void statistics_count_range(Statistics *statistics, uint64_t address, uint64_t bytes,
                            bool is_write) {
  if (statistics && bytes)
    count_sectors(statistics, (address + bytes - 1) / SECTOR_BYTES - address / SECTOR_BYTES + 1,
                  bytes, is_write);
}

void statistics_print(FILE *log, const Statistics *statistics, const char *kernel) {
  const uint64_t *counts = statistics->counts;
  fprintf(log, "tilec sim: statistics of kernel '%s'\n", kernel);
  for (int counter = COUNTER_INSTRUCTIONS; counter < COUNTER_COUNT; counter++) {
    fprintf(log, "  %-26s %12" PRIu64, counter_names[counter], counts[counter]);
    if (counter == COUNTER_OVERLAPPED && counts[COUNTER_ARITHMETIC])
      fprintf(log, "  (%.1f%%)",
              100 * (double)counts[counter] / (double)counts[COUNTER_ARITHMETIC]);
    fputc('\n', log);
    for (int i = 0; counter == COUNTER_INSTRUCTIONS && i < CATEGORY_COUNT; i++)
      if (counts[i])
        fprintf(log, "    %-24s %12" PRIu64 "\n", counter_names[i], counts[i]);
  }
}
