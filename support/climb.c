// Hill climbing over several neighbourhoods, also known as variable neighbourhood descent.
#include "support/climb.h"

#include <string.h>

static size_t point_bytes(const Climb *climb) {
  return sizeof(int) * (size_t)climb->dimensions;
}

static bool was_tried(const Climb *climb, const int *point) {
  for (int i = 0; i < climb->tried.count; i++)
    if (!memcmp(climb->tried.items[i], point, point_bytes(climb)))
      return true;
  return false;
}

void climb_try(Climb *climb, const int *point) {
  if (climb->is_stopped || was_tried(climb, point))
    return;
  const int *kept = arena_copy(climb->arena, point, point_bytes(climb));
  LIST_PUSH(climb->arena, &climb->tried, kept);

  double cost = climb->cost_of(climb, kept);
  if (climb->best && cost >= climb->best_cost * (1 - climb->least_gain))
    return;
  climb->best = kept;
  climb->best_cost = cost;
  if (climb->moves_at_once)
    climb->origin = kept;
}

int *climb_copy_origin(Climb *climb) {
  return memcpy(climb->neighbour, climb->origin, point_bytes(climb));
}

void climb_run(Climb *climb, Neighbourhood *const *neighbourhoods, int count) {
  climb->neighbour = ARENA_ARRAY(climb->arena, int, climb->dimensions);
  int turn = 0;
  while (turn < count && !climb->is_stopped) {
    const int *best_before = climb->best;
    climb->origin = best_before;
    neighbourhoods[turn](climb);
    bool has_gained = climb->best != best_before;
    turn = has_gained ? 0 : turn + 1;
  }
}
