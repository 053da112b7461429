// The kinds of case. No one is large in every way, which would be slow to simulate.
#ifndef TOOLS_LIB_VERIFY_CASES_H
#define TOOLS_LIB_VERIFY_CASES_H

#include "tools/lib/verify/extremes.h"
#include "tools/lib/verify/inputs.h"
#include "tools/lib/verify/scalars.h"
#include "tools/lib/verify/search.h"

enum { MOST_LEVELS = 11, EDGE_CASES = 12 };

// Sizes to aim for, if they cost no more than `budgets` times the budget.
typedef struct Level {
  int points, tiles, trips; // As in Extents.
  double budgets;
} Level;

typedef struct Case {
  Level levels[MOST_LEVELS]; // The first that is cheap enough is taken.
  Draw scalars;
  Values values; // The first to try.
  Edge edge;
  int most_blocks;  // If set, so that a persistent block takes several points.
  bool has_gaps;    // Between rows and around inputs, full of NaN.
  bool is_optional; // Left out where the kernel does not take it, or its points collide.
  bool is_quiet;    // Reported only if it is not right.
  Extreme extreme;  // With VALUES_EXTREME.
} Case;

extern const Case deep_case;                 // Long loops.
extern const Case wide_case;                 // Many grid points.
extern const Case small_case;                // Less than a tile.
extern const Case negative_case, large_case; // Of the scalars.
extern const Case hinted_case;               // See VALUES_HINTED.
extern const Case special_case, huge_case;   // See VALUES_SPECIAL and VALUES_HUGE.
extern const Case steered_case, empty_case;  // For sizes that the caller settles.

// A small case with some edge in its sizes or its values; the most revealing come first. It takes
// several tiles if they cost at most `usual_budgets`, or else one if that costs `most_budgets`.
Case edge_case(int index, double usual_budgets, double most_budgets);

Case extreme_case(Extreme extreme);

#endif
