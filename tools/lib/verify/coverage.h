// What a kernel's cases should make its source do, and which of that they have done.
#ifndef TOOLS_LIB_VERIFY_COVERAGE_H
#define TOOLS_LIB_VERIFY_COVERAGE_H

#include "tools/lib/verify/causes.h"
#include "tools/lib/verify/extremes.h"
#include "tools/lib/verify/inside.h"

typedef enum Event {
  EVENT_TRUE, // The condition of an `if`, a `where` or a comparison, in some element.
  EVENT_FALSE,
  EVENT_RUNS,    // The grid has a point, a loop makes a trip, or an access has an element in range.
  EVENT_SKIPS,   // A loop makes none,
  EVENT_REPEATS, // several,
  EVENT_WRAPS_RING,     // or more than a ring has slots.
  EVENT_FILLS,          // An access starts in range, and stays there for half its extent if it can.
  EVENT_SEVERAL_POINTS, // An axis of the grid has several points,
  EVENT_LONG_AXIS,      // or more than a schedule takes as one group.
  EVENT_BELOW,          // The first operand of a comparison, `min` or `max` is below the second,
  EVENT_ABOVE,
  EVENT_JUST_BELOW, // or an integer that is less by 1.
  EVENT_JUST_ABOVE,
  EVENT_EQUAL,
  EVENT_CUTS,    // A `limit` keeps an access from an element of its tensor.
  EVENT_BY_ZERO, // An integer division or remainder.

  // These happen only to data.
  EVENT_STEEP,     // The operand of an `exp` or a `tanh` is far from 0.
  EVENT_LOWERS,    // The subtraction in `exp(x - m)` keeps it from overflowing,
  EVENT_RAISES,    // or from vanishing.
  EVENT_SATURATES, // A cast meets the end of its type's range.
  EVENT_OUTWEIGHS, // A scalar is larger than the data that it is added to, as an epsilon seldom is.
} Event;

typedef struct Goal {
  const Op *op;
  Event event;
  int axis;          // Of the grid, or of a `limit`.
  bool is_required;  // If it is never reached, some of the source is not verified.
  Causes causes;     // Of the event, and of the loops and branches around it.
  bool may_be_large; // It may take large sizes, and is worth a costly case if no other reaches it.
  bool is_whole;     // It must hold for all of a tile.
  bool is_inside;    // It must hold for an element from inside the tensors.
  double slack;      // A gap of no more than this counts as reaching it.

  bool is_on_data;   // See data_goals.h. The rest is for these alone.
  Pushes pushes;     // That may reach it.
  bool is_threshold; // If no extreme reaches it, then nothing between them does.
  int operand;       // The one that outweighs.
  double bound;      // Where a cast saturates, or an `exp` overflows.
} Goal;

typedef struct Coverage {
  LIST(Goal) goals;   // In the source's order.
  const Goal **by_op; // Sorted by the op's address.
  Causes grid_causes;
  Causes steering_causes; // Of the loops' bounds and the slices' places.
  Causes *output_causes;  // By parameter: of the values that are written to it.
} Coverage;

// Leaves out what constants alone rule out, as no code is made for that.
Coverage coverage_new(Arena *arena, const Kernel *kernel);

// What must happen at the grid, a loop or a branch for this region of it to run.
Goal goal_of_region(const Block *region);

// Sets the flag of each goal that `op` reaches.
void coverage_note(const Coverage *coverage, const Op *op, const Argument *arguments,
                   const Inside *insides, ValueArrays values, bool *reached);

// Whether a goal is only there for the warning about the large goal before it.
bool goal_is_for_warning(const Coverage *coverage, int index);

// Whether a case checks this goal only if it writes something. One that skips code does without.
bool goal_needs_output(const Goal *goal);

// Of a required goal that was missed, such as "this loop never ran".
const char *goal_describe_miss(const Goal *goal);

#endif
