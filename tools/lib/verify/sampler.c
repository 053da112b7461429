// Large tensors of 16-bit floats pick from a palette of encoded values; others draw each one.
#include "tools/lib/verify/sampler.h"

#include <string.h>

enum { PALETTE_SIZE = 2048 };

static double draw(Spread spread, Random *random) {
  return spread.is_whole ? random_whole(random, spread.low, spread.high)
                         : random_real(random, spread.low, spread.high);
}

// Only 16-bit floats get a palette. They have few values anyway, and make up most large tensors.
Sampler sampler_new(Arena *arena, Element element, Spread spread, int64_t count, Random random) {
  const ElementInfo *info = &element_info[element];
  if (!info->is_float || info->bytes != sizeof(uint16_t) || count / 2 < PALETTE_SIZE)
    return (Sampler){element, spread, NULL};
  uint16_t *palette = ARENA_ARRAY(arena, uint16_t, PALETTE_SIZE);
  for (int i = 0; i < PALETTE_SIZE; i++)
    element_write(element, palette, i, draw(spread, &random));
  return (Sampler){element, spread, palette};
}

void sampler_fill(const Sampler *sampler, void *data, int64_t first, int64_t count,
                  Random *random) {
  for (int64_t i = first; i < first + count; i++)
    if (sampler->palette)
      memcpy((char *)data + i * sizeof(uint16_t),
             &sampler->palette[(int)random_real(random, 0, PALETTE_SIZE)], sizeof(uint16_t));
    else
      element_write(sampler->element, data, i, draw(sampler->spread, random));
}
