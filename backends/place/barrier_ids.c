// Gives out a block's named barriers. plan/limits.c refuses an entry that needs more than there
// are.
#include "backends/place/place.h"

// Returns the first of `count` ids.
static int take_barriers(Lowering *lowering, int count) {
  int first = lowering->barrier_count;
  lowering->barrier_count += count;
  return first;
}

static void number_role(Lowering *lowering, Role *role) {
  if (role->is_one_thread)
    return;
  role->barrier = take_barriers(lowering, 1);
  role->takes_turns = block_has(role->region, OP_PASS_TURN);
  if (role->takes_turns)
    role->first_turn_barrier = take_barriers(lowering, role_warpgroups(role));
}

void number_barriers(Lowering *lowering) {
  Op *split = lowering->kernel->top->last;
  if (split->code == OP_ROLES)
    split->roles.barrier = take_barriers(lowering, 1);
  for (int i = 0; i < lowering->roles.count; i++)
    number_role(lowering, lowering->roles.items[i]);
}
