// Random numbers, the same ones in every run. Each source file has its own sequence.
#ifndef TESTS_UNIT_RANDOM_H
#define TESTS_UNIT_RANDOM_H

#include <stdint.h>

static inline uint32_t random_bits(void) {
  static uint64_t state;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(state >> 32);
}

static inline int random_below(int end) {
  return (int)((uint64_t)random_bits() * (uint64_t)end >> 32);
}

#endif
