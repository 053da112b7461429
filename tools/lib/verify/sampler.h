// Writes random elements into a tensor's memory.
#ifndef TOOLS_LIB_VERIFY_SAMPLER_H
#define TOOLS_LIB_VERIFY_SAMPLER_H

#include "support/arena.h"
#include "support/element.h"
#include "tools/lib/verify/random.h"

typedef struct Spread {
  double low, high;
  bool is_whole;
} Spread;

typedef struct Sampler {
  Element element;
  Spread spread;
  const uint16_t *palette; // If set, elements are picked from it, as encoding each one is slow.
} Sampler;

// For about `count` elements.
Sampler sampler_new(Arena *arena, Element element, Spread spread, int64_t count, Random random);

void sampler_fill(const Sampler *sampler, void *data, int64_t first, int64_t count, Random *random);

#endif
