// The hill climber, on a line whose costs are a table.
#include "support/climb.h"
#include "tests/unit/unit.h"

enum { LENGTH = 7 };

typedef struct Line {
  double costs[LENGTH];
  int stop_at; // The climb stops once it has tried so many points; 0 for no limit.
  int visits[LENGTH];
} Line;

static double cost_of(Climb *climb, const int *point) {
  Line *line = climb->context;
  line->visits[*point]++;
  climb->is_stopped = climb->tried.count == line->stop_at;
  return line->costs[*point];
}

static void try_step(Climb *climb, int step) {
  int *point = climb_copy_origin(climb);
  *point += step;
  if (*point >= 0 && *point < LENGTH)
    climb_try(climb, point);
}

static void try_adjacent(Climb *climb) {
  try_step(climb, -1);
  try_step(climb, 1);
}

static void try_leap(Climb *climb) {
  try_step(climb, 3);
}

// Returns where the climb ends.
static int climb_line(Climb climb, Line *line, int start) {
  static Neighbourhood *const neighbourhoods[] = {try_adjacent, try_leap};
  Arena arena = {0};
  climb.arena = &arena;
  climb.dimensions = 1;
  climb.cost_of = cost_of;
  climb.context = line;
  climb_try(&climb, &start);
  climb_run(&climb, neighbourhoods, COUNT_OF(neighbourhoods));
  int end = *climb.best;
  arena_free(&arena);
  for (int i = 0; i < LENGTH; i++)
    assert_true(line->visits[i] <= 1);
  return end;
}

UNIT_TEST(leaps_only_from_a_local_minimum_and_then_steps_again) {
  Line line = {.costs = {9, 8, 9, 9, 5, 4, 9}};
  assert_int_equal(climb_line((Climb){0}, &line, 0), 5);
  line = (Line){.costs = {9, 8, 7, 9, 1, 9, 9}};
  assert_int_equal(climb_line((Climb){0}, &line, 0), 2);
}

UNIT_TEST(takes_the_best_neighbour_or_else_the_first_better_one) {
  Line line = {.costs = {9, 9, 4, 5, 3, 9, 9}}, same = line;
  assert_int_equal(climb_line((Climb){0}, &line, 3), 4);
  assert_int_equal(climb_line((Climb){.moves_at_once = true}, &same, 3), 2);
}

UNIT_TEST(passes_over_a_small_gain) {
  Line line = {.costs = {100, 50, 49, 100, 100, 100, 100}};
  assert_int_equal(climb_line((Climb){.least_gain = 0.1}, &line, 0), 1);
}

UNIT_TEST(stops_when_told) {
  Line line = {.costs = {7, 6, 5, 4, 3, 2, 1}, .stop_at = 2};
  assert_int_equal(climb_line((Climb){0}, &line, 3), 3);
  assert_int_equal(line.visits[4], 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(leaps_only_from_a_local_minimum_and_then_steps_again),
      cmocka_unit_test(takes_the_best_neighbour_or_else_the_first_better_one),
      cmocka_unit_test(passes_over_a_small_gain),
      cmocka_unit_test(stops_when_told),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
