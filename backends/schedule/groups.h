// What the pass `rings` gathers before it makes a ring.
#ifndef BACKENDS_SCHEDULE_GROUPS_H
#define BACKENDS_SCHEDULE_GROUPS_H

#include "backends/schedule/fills.h"
#include "backends/schedule/foresight.h"

// Loads that can go in one ring. All have these same properties.
typedef struct Group {
  Loads loads;
  int side_count; // So many of the last loads are side loads, which TMA never moves.
  const Role *reader;
  CopyMethod method;
  bool runs_ahead;
  Op *first_user, *last_user; // Among the ops of the loads' block.
} Group;

typedef LIST(Group) Groups;

// A loop's body, or a side of an `if` in one, or a block outside all loops.
typedef struct Scope {
  Block *block;
  const Foresight *foresight; // Of the innermost loop; null if there is none.
  ReasonKind obstacle;        // Why it cannot be known early whether the block runs, if so.
  Groups in_place;            // Those whose fills stay in the block.
  Groups *ahead;              // Those whose fills run ahead of the loop; all its scopes have these.
  Loads sides;                // The loads into registers that have found no ring yet.
} Scope;

#endif
