// When each buffer is in use, and by which role.
#ifndef BACKENDS_PLACE_LIFETIMES_H
#define BACKENDS_PLACE_LIFETIMES_H

#include "backends/common/lowering.h"

typedef struct Lifetime {
  const Role *role;      // The one that uses the buffer; null if none does.
  int first, last;       // Positions in that role's program.
  bool is_unbounded;     // TMA or a second role uses it too, and those keep their own time.
  bool is_between_roles; // It is in such a ring.
  bool follows_rings;    // It is first used when those rings are done with for good.
  const Op *exchange;    // The conversion whose scratch it is, if any.
} Lifetime;

// By buffer id.
const Lifetime *find_lifetimes(const Lowering *lowering);

// Whether two buffers may be in use at once.
bool lifetimes_overlap(const Lifetime *a, const Lifetime *b);

#endif
