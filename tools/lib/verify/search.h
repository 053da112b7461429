// Chooses the sizes and scalars that the user left open.
#ifndef TOOLS_LIB_VERIFY_SEARCH_H
#define TOOLS_LIB_VERIFY_SEARCH_H

#include "backends/host/launch.h"
#include "tools/lib/verify/given.h"
#include "tools/lib/verify/random.h"

// Where a dimension ends within its last tile.
typedef enum Edge {
  EDGE_RAGGED, // Somewhere odd, and in the second half if there is one tile.
  EDGE_WHOLE,
  EDGE_JUST_OVER, // After one element.
  EDGE_JUST_SHORT,
  EDGE_ANY, // Anywhere, and after any number of tiles up to those wished for.
} Edge;

// The size that a dimension should have, by how the kernel's slices move along it.
typedef struct Extents {
  int points; // The least size where the grid steps by single elements, as along a batch.
  int tiles; // The tiles, the last one ragged, where it steps by ranges. 0 asks for a few elements.
  int trips; // The tiles or elements where a loop steps.
  int round; // If set, the very size in place of `tiles` and `trips`.
  Edge edge;
} Extents;

typedef LIST(const double *) SizesList;

typedef struct Wish {
  Extents extents;
  int integer;        // The value of integer scalars; a bool takes its last bit.
  double real;        // And of the others.
  const Entry *entry; // Rows should be as long as this entry asks, if it is set.
  bool is_optional;   // Give up early.

  // Each of these may be null or empty.
  const double *numbers; // By index: wishes in place of those above, where they are not NaN.
  const Given *given;    // Its ranges and its tensors' shapes are kept.
  SizesList earlier;     // Scalars should differ from these.
} Wish;

// Settles each NaN of `sizes` (see sizes.h), as near to the wish as `require` allows. False if
// nothing was found that it allows; then `sizes` holds the nearest miss.
bool search_sizes(Arena *arena, const Kernel *kernel, const Wish *wish, Random *random,
                  double *sizes);

// The sizes for one launch that is timed or counted: search_sizes on a copy of `open`, with the
// wish's `round` halved until the tensors have no more than `most_bytes`.
const double *search_sizes_within(Arena *arena, const Kernel *kernel, Wish wish, Random *random,
                                  const double *open, double most_bytes);

// Whether settled sizes meet `require`, the wish's entry and the given shapes.
bool search_allows(Arena *arena, const Kernel *kernel, const Wish *wish, double *sizes);

#endif
