// Random layouts, the same ones in every run.
#ifndef TESTS_UNIT_RANDOM_LAYOUT_H
#define TESTS_UNIT_RANDOM_LAYOUT_H

#include "ir/layout.h"
#include "tests/unit/random.h"

// Each input bit takes one of `bits` for itself, while they last.
static inline LinearMap random_plain_map(Coordinate bits, int count) {
  LinearMap map = {0};
  while (map.count < count) {
    Coordinate left = bits & ~linear_reach(&map);
    linear_append(&map, left ? bits_spread(1U << random_below(bits_count(left)), left) : 0);
  }
  return map;
}

// Adds images to one another, which keeps their span. An image of 0 becomes a dependent one.
static inline void skew_randomly(LinearMap *map) {
  for (int steps = 1 + random_below(2 * map->count); steps > 0; steps--) {
    int to = random_below(map->count), from = random_below(map->count);
    if (to != from)
      map->images[to] ^= map->images[from];
  }
}

// Half of these have copies, and three in four are skewed.
static inline Layout random_layout(Type type, int thread_bits, int block_bits) {
  LinearMap holders = random_plain_map(type_bits(type), thread_bits + block_bits);
  while (random_below(2))
    holders.images[random_below(holders.count)] = 0;
  if (random_below(4))
    skew_randomly(&holders);
  LinearMap blocks = {0}, threads = {0};
  for (int i = 0; i < holders.count; i++)
    linear_append(i < thread_bits ? &threads : &blocks, holders.images[i]);
  return layout_across_blocks(blocks, threads, type);
}

#endif
