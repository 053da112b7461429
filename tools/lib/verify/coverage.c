// Lists a kernel's goals, and measures how near a run comes to each.
#include "tools/lib/verify/coverage.h"

#include "tools/lib/run/sizes.h"
#include "tools/lib/verify/data_goals.h"
#include "tools/lib/verify/positions.h"

#include <math.h>
#include <stdlib.h>

// Conditions are taken apart this deep. They may share their parts, so the work can double with
// each level.
enum { MOST_CONDITION_DEPTH = 8 };

enum { LONG_LOOP = 7, LONG_AXIS = 19 };

// A guard such as `max(j, 0)` may have a side that nothing reaches. The cases then come near its
// edge, which they do not if they are only too small.
enum { NEAR_EDGE = 64 };

const Value *without_broadcasts(const Value *value) {
  while (value_is(value, OP_BROADCAST))
    value = op_operand(value->op, 0);
  return value;
}

const Value *condition_of(const Op *op) {
  return without_broadcasts(op_operand(op, 0));
}

// The least that makes a strict inequality hold.
static double least_step(const Op *comparison, double near) {
  bool is_float = element_info[op_operand(comparison, 0)->type.element].is_float;
  return is_float ? 0x1p-12 * fabs(near) + 0x1p-30 : 1;
}

static double gap_of_comparison(const Op *op, bool wanted, int corner, ValueArrays values) {
  double a = position_at(op_operand(op, 0), corner, values);
  double b = position_at(op_operand(op, 1), corner, values);
  bool is_strict = op->code == OP_LESS || op->code == OP_GREATER || op->code == OP_NOT_EQUAL;
  return fabs(a - b) + (is_strict == wanted ? least_step(op, b) : 0);
}

static double gap_of_condition(const Value *condition, bool wanted, int corner, ValueArrays values,
                               int depth) {
  const Op *op = condition->op;
  if ((position_at(condition, corner, values) != 0) == wanted)
    return 0;
  if (!op || depth == MOST_CONDITION_DEPTH)
    return 1;
  double gap = 1;
  if (op->code == OP_BROADCAST) {
    gap = gap_of_condition(op_operand(op, 0), wanted, corner, values, depth);
  } else if (op_is(op, COMPARISON)) {
    gap = gap_of_comparison(op, wanted, corner, values);
  } else if (op->code == OP_CAST && !wanted) {
    gap = fabs(position_at(op_operand(op, 0), corner, values));
  } else if (op->code == OP_NOT) {
    gap = gap_of_condition(op_operand(op, 0), !wanted, corner, values, depth + 1);
  } else if (op->code == OP_AND || op->code == OP_OR) {
    // A chain such as `a && b && c` leans to the left, and following that side doubles nothing.
    const Value *left = op_operand(op, 0), *right = op_operand(op, 1);
    bool is_chain = value_is(left, op->code) && !value_is(right, OP_AND) &&
                    !value_is(right, OP_OR) && !value_is(right, OP_NOT);
    double first = gap_of_condition(left, wanted, corner, values, depth + !is_chain);
    double second = gap_of_condition(right, wanted, corner, values, depth + 1);
    gap = (op->code == OP_AND) == wanted ? first + second : fmin(first, second);
  }
  return gap > 0 && isfinite(gap) ? gap : 0x1p200;
}

static double gap_of_access(const Op *op, Event event, const Argument *arguments,
                            ValueArrays values) {
  double gap = 0;
  for (int axis = 0; axis < op->slice.rank; axis++) {
    double start = *values[slice_start(op, axis)->id];
    double first = fmax(start, 0), end = start + fmax(op->slice.extents[axis], 1);
    double size = (double)arguments[op->slice.parameter].shape[axis];
    double wanted = event == EVENT_FILLS ? fmax(fmin(ceil((end - start) / 2), size), 1) : 1;
    gap += event == EVENT_FILLS ? first - start : fmax(first + 1 - end, 0);
    gap += fmax(first + wanted - size, 0) +
           fmax(first + wanted - *values[slice_limit(op, axis)->id], 0);
  }
  return gap;
}

static double gap_of_limit(const Goal *goal, const Argument *arguments, ValueArrays values) {
  const Op *op = goal->op;
  int axis = goal->axis;
  double limit = *values[slice_limit(op, axis)->id];
  double end = *values[slice_start(op, axis)->id] + fmax(op->slice.extents[axis], 1);
  return fmax(limit + 1 - fmin(end, (double)arguments[op->slice.parameter].shape[axis]), 0);
}

static double gap_of_grid(const Goal *goal, ValueArrays values) {
  double gap = 0;
  for (int axis = 0; axis < goal->op->operands.count; axis++) {
    int wanted = goal->event == EVENT_SPREADS ? 2 : LONG_AXIS;
    gap += fmax((axis == goal->axis && goal->event != EVENT_RUNS ? wanted : 1) -
                    *values[op_operand(goal->op, axis)->id],
                0);
  }
  return gap;
}

static double gap_at_corner(const Op *op, Event event, int corner, ValueArrays values) {
  if (event == EVENT_TRUE || event == EVENT_FALSE)
    return gap_of_condition(op_is(op, COMPARISON) ? op_result(op) : condition_of(op),
                            event == EVENT_TRUE, corner, values, 0);
  double second = position_at(op_operand(op, 1), corner, values);
  double rise = second - position_at(op_operand(op, 0), corner, values);
  if (!isfinite(rise))
    return 0x1p200;
  switch (event) {
  case EVENT_RUNS: return fmax(1 - rise, 0);
  case EVENT_SKIPS: return fmax(rise, 0);
  case EVENT_REPEATS: return fmax(2 - rise, 0);
  case EVENT_GOES_ROUND: return fmax(LONG_LOOP - rise, 0);
  case EVENT_BY_ZERO: return fabs(second);
  case EVENT_BELOW: return rise > 0 ? 0 : least_step(op, second) - rise;
  case EVENT_ABOVE: return rise < 0 ? 0 : least_step(op, second) + rise;
  case EVENT_JUST_BELOW: return fabs(rise - 1);
  case EVENT_JUST_ABOVE: return fabs(rise + 1);
  default: return fabs(rise);
  }
}

static bool is_on_tiles(const Op *op) {
  return op_is(op, ELEMENTWISE) &&
         type_is_tile((op->code == OP_SELECT ? condition_of(op) : op_result(op))->type);
}

bool goal_is_on_tiles(const Goal *goal) {
  return is_on_tiles(goal->op);
}

double goal_gap(const Goal *goal, const Argument *arguments, ValueArrays values) {
  const Op *op = goal->op;
  if (op->code == OP_GRID)
    return gap_of_grid(goal, values);
  if (goal->event == EVENT_CUTS)
    return gap_of_limit(goal, arguments, values);
  if (op_is(op, ACCESS))
    return gap_of_access(op, goal->event, arguments, values);
  double gap = gap_at_corner(op, goal->event, 0, values);
  for (int corner = 1; corner < CORNERS && is_on_tiles(op); corner++)
    gap = (goal->is_whole ? fmax : fmin)(gap, gap_at_corner(op, goal->event, corner, values));
  return gap;
}

// The reference has whole tiles, so it also sees what happens between their corners.
static bool happens_in_tile(const Goal *goal, ValueArrays values) {
  const Op *op = goal->op;
  if (!is_on_tiles(op))
    return false;
  const double *first = values[op_operand(op, 0)->id], *second = values[op_operand(op, 1)->id];
  const double *truths = op->code == OP_SELECT ? first : values[op_result(op)->id];
  for (int i = 0; i < evaluate_size(op_result(op)->type); i++)
    if ((goal->event == EVENT_TRUE && truths[i] != 0) ||
        (goal->event == EVENT_FALSE && truths[i] == 0) ||
        (goal->event == EVENT_BELOW && first[i] < second[i]) ||
        (goal->event == EVENT_ABOVE && first[i] > second[i]))
      return true;
  return false;
}

Goal goal_of_region(const Block *region) {
  const Op *op = region->owner;
  Event side = region == op_region(op, 0) ? EVENT_TRUE : EVENT_FALSE;
  return (Goal){.op = op, .event = op->code == OP_IF ? side : EVENT_RUNS};
}

static bool is_computed(const Value *value) {
  return !value_is(value, OP_CONSTANT) && !value_is(value, OP_PARAMETER) &&
         !value_is(value, OP_LOAD);
}

// The edges of what a parameter decides are worth a case each: a wrong `<=` shows only there.
static void list_edges(const Op *op, const Causes *causes, Event *events, int *count) {
  bool is_float = element_info[op_operand(op, 0)->type.element].is_float;
  if (op->code == OP_MINIMUM || op->code == OP_MAXIMUM) {
    events[(*count)++] = EVENT_BELOW;
    events[(*count)++] = EVENT_ABOVE;
  } else if (op->code == OP_DIVIDE || op->code == OP_REMAINDER || op->code == OP_CEIL_DIVIDE) {
    if (!is_float && causes[op_operand(op, 1)->id].parameters)
      events[(*count)++] = EVENT_BY_ZERO;
  } else if (op_is(op, COMPARISON)) {
    events[(*count)++] = EVENT_TRUE;
    events[(*count)++] = EVENT_FALSE;
    // Rounding decides whether floats that were computed are level.
    if (!is_float || (!is_computed(op_operand(op, 0)) && !is_computed(op_operand(op, 1))))
      events[(*count)++] = EVENT_LEVEL;
    if (!is_float && (op->code == OP_LESS || op->code == OP_GREATER_EQUAL))
      events[(*count)++] = EVENT_JUST_BELOW;
    if (!is_float && (op->code == OP_GREATER || op->code == OP_LESS_EQUAL))
      events[(*count)++] = EVENT_JUST_ABOVE;
  }
}

// The cases are steered to the goal itself, and there is a warning unless they come within `slack`.
static void add_far_goal(Arena *arena, Coverage *coverage, Goal goal, double slack) {
  goal.is_far = true;
  LIST_PUSH(arena, &coverage->goals, goal);
  if (isfinite(slack))
    LIST_PUSH(arena, &coverage->goals,
              (Goal){goal.op, goal.event, goal.axis, true, goal.causes, .slack = slack});
}

// `L` for `L - 1 + 128`.
static const Value *without_offsets(const Value *value) {
  for (;;) {
    bool is_sum = value_is(value, OP_ADD);
    if ((is_sum || value_is(value, OP_SUBTRACT)) && value_is(op_operand(value->op, 1), OP_CONSTANT))
      value = op_operand(value->op, 0);
    else if (is_sum && value_is(op_operand(value->op, 0), OP_CONSTANT))
      value = op_operand(value->op, 1);
    else
      return value;
  }
}

// As `column < 300` does. Unlike `column < N`, it has both sides within tensors that are large
// enough.
static bool compares_with_constant(const Value *condition) {
  const Op *op = condition->op;
  for (int i = 0; op && op_is(op, COMPARISON) && i < op->operands.count; i++)
    if (value_is(without_broadcasts(op_operand(op, i)), OP_CONSTANT))
      return true;
  return false;
}

// Both sides of a choice that sizes or positions decide. False if the op is none.
static bool add_position_goals(Arena *arena, Coverage *coverage, const Op *op, Causes own,
                               Causes all) {
  bool is_clamp = op->code == OP_MINIMUM || op->code == OP_MAXIMUM;
  if ((!is_clamp && op->code != OP_SELECT && !op_is(op, COMPARISON)) || causes_are_none(own))
    return false;
  if (is_clamp && without_offsets(op_operand(op, 0)) == without_offsets(op_operand(op, 1)))
    return false; // Constants alone decide.
  bool is_tile = is_on_tiles(op);
  if ((own.parameters && !is_tile && !is_clamp) ||
      !is_position(op->code == OP_SELECT ? condition_of(op) : op_result(op)))
    return false;
  double slack = is_clamp || is_tile ? NEAR_EDGE : INFINITY;
  if (op->code == OP_SELECT) // With whole tiles, a mask such as `column < N` misses by 1.
    slack = is_tile;
  Goal goal = {op, is_clamp ? EVENT_BELOW : EVENT_TRUE, .causes = all,
               .is_inside =
                   op->code == OP_SELECT && is_tile && compares_with_constant(condition_of(op))};
  add_far_goal(arena, coverage, goal, slack);
  goal.event = is_clamp ? EVENT_ABOVE : EVENT_FALSE;
  add_far_goal(arena, coverage, goal, slack);
  // `max(n, 1)` is there for n = 0, which other values below 1 say nothing of.
  if (is_clamp && !is_tile && own.parameters && value_is(op_operand(op, 1), OP_CONSTANT))
    LIST_PUSH(
        arena, &coverage->goals,
        (Goal){op, op->code == OP_MAXIMUM ? EVENT_JUST_BELOW : EVENT_JUST_ABOVE, .causes = all});
  return true;
}

static bool has_limit(const Analysis *analysis, const Op *op, int axis) {
  const Value *limit = slice_limit(op, axis);
  return limit != analysis->kernel->parameters.items[op->slice.parameter].shape[axis] &&
         !(analysis->constants[limit->id] >= MAX_DIMENSION);
}

static void add_goals(Arena *arena, Coverage *coverage, const Analysis *analysis, const Op *op,
                      Causes around) {
  Causes own = causes_of_op(analysis, op);
  Causes all = causes_joined(own, around);
  if (add_position_goals(arena, coverage, op, own, all))
    return;
  data_goals_add(arena, coverage, analysis, op, around);
  Event events[4];
  int count = 0, required = 0;
  bool is_choice = op->code == OP_SELECT && !is_on_tiles(op) && own.parameters;
  if (is_choice || (op->code == OP_IF && !causes_are_none(own))) {
    events[count++] = EVENT_TRUE;
    events[count++] = EVENT_FALSE;
    required = count;
  } else if (op_is(op, ACCESS) ||
             (op->code == OP_FOR && !causes_rule_out(analysis, loop_body(op)))) {
    events[count++] = EVENT_RUNS;
    required = count;
    if (op_is(op, ACCESS) && own.parameters)
      events[count++] = EVENT_FILLS;
    if (op->code == OP_FOR && own.parameters) {
      events[count++] = EVENT_GOES_ROUND;
      events[count++] = EVENT_REPEATS;
      events[count++] = EVENT_SKIPS;
    }
  } else if (op_is(op, ELEMENTWISE) && own.parameters && !type_is_tile(op_result(op)->type)) {
    list_edges(op, analysis->causes, events, &count);
  }
  for (int i = 0; i < count; i++)
    LIST_PUSH(arena, &coverage->goals, (Goal){op, events[i], 0, i < required, .causes = all});
  for (int axis = 0; op_is(op, ACCESS) && !causes_are_none(own) && axis < op->slice.rank; axis++)
    if (has_limit(analysis, op, axis))
      add_far_goal(arena, coverage, (Goal){op, EVENT_CUTS, axis, .causes = all}, NEAR_EDGE);
}

// Schedules reorder the last two axes, which are the rows and columns of a product's tiles.
static void add_grid_goals(Arena *arena, Coverage *coverage, const Analysis *analysis) {
  const Op *grid = analysis->kernel->top->last;
  for (int axis = 0; axis < grid_rank(grid); axis++) {
    Causes causes = analysis->causes[grid_extent(grid, axis)->id];
    coverage->grid_causes = causes_joined(coverage->grid_causes, causes);
    LIST_PUSH(arena, &coverage->goals, (Goal){grid, EVENT_SPREADS, axis, .causes = causes});
    if (axis == grid_rank(grid) - 2)
      LIST_PUSH(arena, &coverage->goals, (Goal){grid, EVENT_STRETCHES, axis, .causes = causes});
  }
}

static int compare_ops(const void *a, const void *b) {
  uintptr_t first = (uintptr_t)(*(const Goal *const *)a)->op;
  uintptr_t second = (uintptr_t)(*(const Goal *const *)b)->op;
  return (first > second) - (first < second);
}

static Causes *find_output_causes(Arena *arena, const Analysis *analysis) {
  Causes *causes = ARENA_ARRAY(arena, Causes, analysis->kernel->parameters.count);
  WALK_OPS(op, analysis->kernel->top) {
    if (op_is(op, ACCESS) && op->code != OP_LOAD)
      causes[op->slice.parameter] =
          causes_joined(causes[op->slice.parameter], analysis->causes[op_last_operand(op)->id]);
  }
  return causes;
}

static Causes find_steering_causes(const Analysis *analysis) {
  Causes causes = {0};
  WALK_OPS(op, analysis->kernel->top) {
    if (op->code == OP_FOR || op_is(op, ACCESS))
      causes = causes_joined(causes, causes_of_op(analysis, op));
  }
  return causes;
}

Coverage coverage_new(Arena *arena, const Kernel *kernel) {
  Analysis analysis = causes_analyse(arena, kernel);
  Coverage coverage = {.steering_causes = find_steering_causes(&analysis),
                       .output_causes = find_output_causes(arena, &analysis)};
  const Block *body = grid_body(kernel_grid(kernel));
  WALK_OPS(op, body) {
    Causes around = {0};
    const Block *block = op->block;
    for (; block != body && !causes_rule_out(&analysis, block); block = block->owner->block)
      around = causes_joined(around, causes_of_op(&analysis, block->owner));
    if (block == body)
      add_goals(arena, &coverage, &analysis, op, around);
  }
  add_grid_goals(arena, &coverage, &analysis);
  coverage.by_op = ARENA_ARRAY(arena, const Goal *, coverage.goals.count);
  for (int i = 0; i < coverage.goals.count; i++)
    coverage.by_op[i] = &coverage.goals.items[i];
  qsort(coverage.by_op, (size_t)coverage.goals.count, sizeof *coverage.by_op, compare_ops);
  return coverage;
}

void coverage_note(const Coverage *coverage, const Op *op, const Argument *arguments,
                   const Inside *insides, ValueArrays values, bool *reached) {
  const Goal *key = &(Goal){.op = op}, *goals = coverage->goals.items;
  const Goal **found = bsearch(&key, coverage->by_op, (size_t)coverage->goals.count,
                               sizeof *coverage->by_op, compare_ops);
  if (!found)
    return;
  while (found > coverage->by_op && found[-1]->op == op)
    found--;
  for (; found < coverage->by_op + coverage->goals.count && (*found)->op == op; found++) {
    const Goal *goal = *found;
    bool *flag = &reached[goal - goals];
    if (*flag)
      continue;
    if (goal->is_on_data || goal->is_inside)
      *flag = data_goal_happens(goal, insides, values);
    else
      *flag = goal_gap(goal, arguments, values) <= goal->slack || happens_in_tile(goal, values);
  }
}

bool goal_is_companion(const Coverage *coverage, int index) {
  const Goal *goals = coverage->goals.items;
  return index > 0 && goals[index].is_required && goals[index - 1].is_far &&
         goals[index - 1].op == goals[index].op;
}

bool goal_needs_output(const Goal *goal) {
  if (goal->op->code != OP_IF)
    return goal->is_required || (goal->is_far && goal->event != EVENT_CUTS);
  const Block *side = op_region(goal->op, goal->event == EVENT_FALSE);
  return side->first != side->last;
}

const char *goal_describe_miss(const Goal *goal) {
  if (goal->event == EVENT_CUTS)
    return "this `limit` never cut anything off";
  if (goal->event == EVENT_LOWERS)
    return "this subtraction never kept an `exp` from overflowing";
  if (op_is(goal->op, COMPARISON))
    return goal->event == EVENT_TRUE ? "this comparison was never true"
                                     : "this comparison was never false";
  switch (goal->op->code) {
  case OP_MINIMUM: return "this `min` never took one of its values";
  case OP_MAXIMUM: return "this `max` never took one of its values";
  case OP_FOR: return "this loop never ran";
  case OP_LOAD: return "this load never read an element";
  case OP_STORE: return "this store never wrote an element";
  case OP_ATOMIC_ADD: return "this atomic_add never wrote an element";
  case OP_SELECT:
    return goal->event == EVENT_TRUE ? "this `where` never took its first value"
                                     : "this `where` never took its second value";
  default:
    return goal->event == EVENT_TRUE ? "the true side of this `if` never ran"
                                     : "the false side of this `if` never ran";
  }
}
