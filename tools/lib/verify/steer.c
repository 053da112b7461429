// A survey measures how narrowly a launch misses the goal: how many loops and branches it still had
// to enter, and the gap at the one that stopped it. The search then turns one knob at a time, be it
// a dimension, a scalar or an element that was loaded on the way, and keeps what narrows the miss.
// With n = 3, `if n > 100` has a gap of 98, and the first try is n = 3 + 98.
#include "tools/lib/verify/steer.h"

#include "tools/lib/verify/positions.h"
#include "tools/lib/verify/search.h"

#include <string.h>

enum {
  MOST_HINTS = 12,
  MOST_TRIES = 16 + 8 * MOST_HINTS, // For one knob in one place.
  EFFORT_PER_GOAL = 300000,
  EFFORT_OF_REPAIR = 2000, // A search of sizes takes as long as a survey of this many ops.
};
static const double most_bytes = 0x1p26;

typedef struct Miss {
  int steps_left; // After the one with the gap.
  double gap;
} Miss;

// An element of a tensor or, with no `parameter`, one of the sizes.
typedef struct Knob {
  int parameter;
  int64_t index;
} Knob;

// Arguments, of which only the tensors that scalars are loaded from have memory.
typedef struct Position {
  double *sizes;
  Workload workload;
  Miss miss;
  int64_t *loaded; // For each load, the element that it had last read at that miss, or -1.
} Position;

typedef struct Climb {
  Arena *arena;
  Steering *steering;
  const Goal *goal;
  LIST(Goal) steps;       // What must happen on the way, from the goal outwards.
  LIST(const Op *) loads; // Of scalars that the goal may depend on.
  LIST(double) hints;     // The constants on the way.
  int64_t effort;
  Position best;

  Position *surveyed; // While a survey runs,
  int64_t *loaded;    // and as in Position.
} Climb;

bool steer_can_move(const Kernel *kernel, const Given *given, const Goal *goal) {
  if (goal->is_on_data) // A survey holds no tiles.
    return false;
  for (int i = 0; i < kernel->dimensions.count; i++)
    if (goal->causes.dimensions & causes_bit(i) && isnan(given->sizes[i]))
      return true;
  for (int i = 0; i < kernel->parameters.count; i++)
    if (goal->causes.parameters & causes_bit(i) && given_leaves_open(given, kernel, i))
      return true;
  return false;
}

static bool is_narrower(Miss a, Miss b) {
  return a.steps_left != b.steps_left ? a.steps_left < b.steps_left : a.gap < b.gap * (1 - 0x1p-40);
}

static bool is_hit(Miss miss) {
  return miss.steps_left == 0 && miss.gap == 0;
}

static void see(void *context, const Op *op, ValueArrays values) {
  Climb *climb = context;
  Position *position = climb->surveyed;
  const Argument *arguments = position->workload.arguments;
  climb->effort--;
  Window window;
  for (int i = 0; op->code == OP_LOAD && i < climb->loads.count; i++)
    if (op == climb->loads.items[i])
      climb->loaded[i] = evaluate_window(op, arguments, values, &window) ? window.origin : -1;
  int steps = op_has_regions(op) ? climb->steps.count : 1;
  for (int i = 0; i < steps; i++) {
    if (op != climb->steps.items[i].op)
      continue;
    Miss miss = {i, goal_gap(&climb->steps.items[i], arguments, values)};
    if (is_narrower(miss, position->miss)) {
      position->miss = miss;
      memcpy(position->loaded, climb->loaded, sizeof *climb->loaded * climb->loads.count);
    }
  }
}

static Survey new_survey(const Climb *climb) {
  return (Survey){.product_cost = climb->steering->product_cost,
                  .cost_limit = climb->steering->cost_limit};
}

// A launch that costs too much, or whose result is not defined, misses by the most there is.
static void measure(Climb *climb, Position *position) {
  Workload workload = position->workload;
  workload.arena = arena_open_scratch(climb->arena);
  Miss widest = {climb->steps.count, INFINITY};
  position->miss = widest;
  position->loaded = ARENA_ARRAY(climb->arena, int64_t, climb->loads.count);
  climb->surveyed = position;
  for (int i = 0; i < climb->loads.count; i++)
    position->loaded[i] = climb->loaded[i] = -1;
  Survey survey = new_survey(climb);
  survey.observer = (Observer){.see = see, .context = climb};
  survey_run(&survey, &workload);
  climb->effort -= workload.kernel->value_count;
  bool is_defined = true;
  if (survey.cost <= survey.cost_limit && is_hit(position->miss)) {
    survey = new_survey(climb);
    survey.finds_conflicts = true;
    survey_run(&survey, &workload);
    is_defined = !survey.conflict && !survey.has_wild_start && workload_is_taken(&workload);
    if (!survey.has_written && goal_needs_output(climb->goal))
      position->miss.gap = 0.5;
  }
  if (survey.cost > survey.cost_limit || !is_defined)
    position->miss = widest;
  arena_close_scratch(climb->arena);
}

// Gives the position fresh tensors for its sizes. False if they are too large.
static bool make_tensors(Climb *climb, Position *position) {
  const Steering *steering = climb->steering;
  Workload *workload = &position->workload;
  *workload = workload_new(climb->arena, steering->source, steering->kernel, position->sizes);
  if (workload_bytes(workload) > most_bytes)
    return false;
  for (int i = 0; i < climb->loads.count; i++) {
    int parameter = climb->loads.items[i]->slice.parameter;
    if (!workload->arguments[parameter].data) {
      workload_place(workload, parameter, (Placement){0});
      climb->effort -= workload_count(workload, parameter) / 4;
    }
  }
  if (climb->loads.count) {
    Survey survey = new_survey(climb);
    survey.finds_conflicts = true;
    inputs_fill(workload, VALUES_REAL, steering->given, steering->random, &survey);
    climb->effort -= EFFORT_OF_REPAIR;
  }
  return true;
}

static Element element_of(const Climb *climb, Knob knob) {
  const Kernel *kernel = climb->steering->kernel;
  int64_t parameter = knob.parameter >= 0 ? knob.parameter : knob.index - kernel->dimensions.count;
  return parameter < 0 ? ELEMENT_I32 : kernel->parameters.items[parameter].element;
}

static double read_knob(const Climb *climb, Knob knob) {
  if (knob.parameter < 0)
    return climb->best.sizes[knob.index];
  return element_read(element_of(climb, knob), climb->best.workload.arguments[knob.parameter].data,
                      knob.index);
}

static bool keep_if_narrower(Climb *climb, Position *position) {
  measure(climb, position);
  if (!is_narrower(position->miss, climb->best.miss))
    return false;
  climb->best = *position;
  return true;
}

static bool try_element(Climb *climb, Knob knob, double number) {
  Position position = climb->best;
  void *data = position.workload.arguments[knob.parameter].data;
  double previous = read_knob(climb, knob);
  element_write(element_of(climb, knob), data, knob.index, number);
  if (keep_if_narrower(climb, &position))
    return true;
  element_write(element_of(climb, knob), data, knob.index, previous);
  return false;
}

static bool try_size(Climb *climb, int64_t index, double number) {
  const Steering *steering = climb->steering;
  const Kernel *kernel = steering->kernel;
  Position position = climb->best;
  position.sizes = arena_copy(climb->arena, position.sizes, sizeof(double) * sizes_count(kernel));
  position.sizes[index] = number;
  if (isnan(number) || (index < kernel->dimensions.count && (number < 1 || number > most_bytes)))
    return false;
  Wish wish = {.entry = steering->entry, .is_optional = true, .given = steering->given};
  if (!search_allows(climb->arena, kernel, &wish, position.sizes)) {
    wish.numbers = position.sizes;
    position.sizes =
        arena_copy(climb->arena, steering->given->sizes, sizeof(double) * sizes_count(kernel));
    climb->effort -= EFFORT_OF_REPAIR;
    search_sizes(climb->arena, kernel, &wish, steering->random, position.sizes);
    if (!search_allows(climb->arena, kernel, &wish, position.sizes))
      return false;
  }
  if (memcmp(position.sizes, climb->best.sizes, sizeof(double) * kernel->dimensions.count) != 0)
    return make_tensors(climb, &position) && keep_if_narrower(climb, &position);
  Argument *arguments = arena_copy(climb->arena, position.workload.arguments,
                                   sizeof(Argument) * kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++)
    arguments[i].number = position.sizes[sizes_of_scalar(kernel, i)];
  position.workload.arguments = arguments;
  return keep_if_narrower(climb, &position);
}

// The nearest that the knob can be set to.
static double settable(const Climb *climb, Knob knob, double number) {
  const Steering *steering = climb->steering;
  int64_t index =
      knob.parameter < 0 ? knob.index : sizes_of_scalar(steering->kernel, knob.parameter);
  Element element = element_of(climb, knob);
  number = range_clamp(steering->given->ranges[index], number);
  return element_round(element, element_info[element].is_float ? number : round(number));
}

static bool try_number(Climb *climb, Knob knob, double number) {
  return knob.parameter < 0 ? try_size(climb, knob.index, number)
                            : try_element(climb, knob, number);
}

static bool is_done(const Climb *climb) {
  return climb->effort <= 0 || is_hit(climb->best.miss);
}

// The numbers worth trying in place of `now`, the likeliest first.
static int list_tries(const Climb *climb, Knob knob, double now, double *tries) {
  double gap = isfinite(climb->best.miss.gap) ? climb->best.miss.gap : 1;
  // A float goes well past an edge, as one that is barely above 0 would hide what it multiplies.
  double first = element_info[element_of(climb, knob)].is_float ? 2 : 1;
  const double by_gap[] = {now + first * gap, now - first * gap, now + 2 / first * gap,
                           now - 2 / first * gap};
  const double blind[] = {2 * now, -now, now / 2, 16 * now, 0, now + 1, now - 1, 1, NAN};
  memcpy(tries, by_gap, sizeof by_gap);
  int count = COUNT_OF(by_gap);
  for (int i = 0; i < climb->hints.count; i++) {
    double hint = climb->hints.items[i];
    const double by_hint[] = {hint,
                              hint + 1,
                              hint - 1,
                              now + hint,
                              now + gap * hint,
                              now - gap * hint,
                              now + gap / hint,
                              now - gap / hint};
    memcpy(tries + count, by_hint, sizeof by_hint);
    count += COUNT_OF(by_hint);
  }
  memcpy(tries + count, blind, sizeof blind);
  return count + COUNT_OF(blind);
}

static bool is_among(double number, const double *numbers, int count) {
  for (int i = 0; i < count; i++)
    if (numbers[i] == number || (isnan(number) && isnan(numbers[i])))
      return true;
  return false;
}

// Whether some setting of the knob narrows the miss.
static bool turn(Climb *climb, Knob knob) {
  double now = read_knob(climb, knob), tries[MOST_TRIES];
  Miss before = climb->best.miss;
  int count = list_tries(climb, knob, now, tries);
  for (int i = 0; i < count && !is_done(climb); i++) {
    tries[i] = settable(climb, knob, tries[i]);
    if (tries[i] == now || is_among(tries[i], tries, i) || !try_number(climb, knob, tries[i]))
      continue;
    // Go on as far as a straight line through the two gaps suggests.
    Miss after = climb->best.miss;
    if (!is_done(climb) && after.steps_left == before.steps_left && isfinite(tries[i] - now))
      try_number(
          climb, knob,
          settable(climb, knob, now + (tries[i] - now) * before.gap / (before.gap - after.gap)));
    return true;
  }
  return false;
}

static bool turn_all(Climb *climb) {
  const Kernel *kernel = climb->steering->kernel;
  const Given *given = climb->steering->given;
  Causes causes = climb->goal->causes;
  bool has_narrowed = false;
  for (int i = 0; i < kernel->parameters.count; i++)
    if (!kernel->parameters.items[i].rank && causes.parameters & causes_bit(i) &&
        given_leaves_open(given, kernel, i))
      has_narrowed |= turn(climb, (Knob){-1, sizes_of_scalar(kernel, i)});
  for (int i = 0; i < climb->loads.count; i++) {
    int parameter = climb->loads.items[i]->slice.parameter;
    if (climb->best.loaded[i] >= 0 && causes.parameters & causes_bit(parameter) &&
        given_leaves_open(given, kernel, parameter))
      has_narrowed |= turn(climb, (Knob){parameter, climb->best.loaded[i]});
  }
  // New sizes bring new tensors, which would undo what was found for their elements.
  for (int i = 0; i < kernel->dimensions.count && !has_narrowed; i++)
    if (causes.dimensions & causes_bit(i) && isnan(given->sizes[i]))
      has_narrowed |= turn(climb, (Knob){-1, i});
  return has_narrowed;
}

// A dimension that does not matter can use up the effort on long surveys. So each first gets one
// try, which stands only if it closes most of the gap. The inner ones, which tiles span, go first.
static void leap(Climb *climb) {
  const Steering *steering = climb->steering;
  for (int i = steering->kernel->dimensions.count - 1; i >= 0 && !is_done(climb); i--) {
    Position before = climb->best;
    Knob knob = {-1, i};
    if (climb->goal->causes.dimensions & causes_bit(i) && isnan(steering->given->sizes[i]) &&
        try_size(climb, i, settable(climb, knob, before.sizes[i] + before.miss.gap)) &&
        climb->best.miss.gap > before.miss.gap / 8)
      climb->best = before;
  }
}

// Breadth first from the steps, so that the constants nearest to them come first.
static void find_hints(Climb *climb) {
  bool *is_listed = ARENA_ARRAY(climb->arena, bool, climb->steering->kernel->value_count);
  LIST(const Op *) queue = {0};
  for (int i = 0; i < climb->steps.count; i++)
    LIST_PUSH(climb->arena, &queue, climb->steps.items[i].op);
  for (int next = 0; next < queue.count && climb->hints.count < MOST_HINTS; next++) {
    const Op *op = queue.items[next];
    if (op->code == OP_CONSTANT && op->number != 0 &&
        !is_among(op->number, climb->hints.items, climb->hints.count))
      LIST_PUSH(climb->arena, &climb->hints, op->number);
    for (int i = 0; i < op->operands.count; i++) {
      const Value *operand = op_operand(op, i);
      bool is_known =
          !type_is_tile(operand->type) || value_is(operand, OP_BROADCAST) || is_position(operand);
      if (operand->op && is_known && !is_listed[operand->id])
        LIST_PUSH(climb->arena, &queue, operand->op);
      is_listed[operand->id] = true;
    }
  }
}

static Given settle(Arena *arena, const Climb *climb) {
  const Kernel *kernel = climb->steering->kernel;
  const Given *given = climb->steering->given;
  const Workload *workload = &climb->best.workload;
  Contents *contents =
      arena_copy(arena, given->contents, sizeof(Contents) * kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++) {
    if (!workload->arguments[i].data)
      continue;
    int64_t count = workload_count(workload, i);
    double *items = ARENA_ARRAY(arena, double, count + 1);
    for (int64_t j = 0; j < count; j++)
      items[j] = workload_read(workload, i, j);
    contents[i].items = items;
    memcpy(contents[i].shape, workload->arguments[i].shape, sizeof contents[i].shape);
  }
  return (Given){arena_copy(arena, climb->best.sizes, sizeof(double) * sizes_count(kernel)),
                 given->ranges, contents};
}

bool steer_to(Arena *arena, Steering *steering, const Goal *goal, const double *start,
              Given *found) {
  const Kernel *kernel = steering->kernel;
  Arena *scratch = arena_open_scratch(arena);
  int64_t effort = steering->effort < EFFORT_PER_GOAL ? steering->effort : EFFORT_PER_GOAL;
  Climb climb = {scratch, steering, goal, .effort = effort};
  LIST_PUSH(scratch, &climb.steps, *goal);
  for (const Block *block = goal->op->block; block->owner; block = block->owner->block)
    LIST_PUSH(scratch, &climb.steps, goal_of_region(block));
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_LOAD && !type_is_tile(op_result(op)->type))
      LIST_PUSH(scratch, &climb.loads, op);
  }
  climb.loaded = ARENA_ARRAY(scratch, int64_t, climb.loads.count);
  find_hints(&climb);

  climb.best.sizes = arena_copy(scratch, start, sizeof(double) * sizes_count(kernel));
  bool is_found = effort > 0 && make_tensors(&climb, &climb.best);
  if (is_found) {
    measure(&climb, &climb.best);
    if (goal->is_far)
      leap(&climb);
    while (!is_done(&climb) && turn_all(&climb)) {
    }
    is_found = is_hit(climb.best.miss);
  }
  if (is_found)
    *found = settle(arena, &climb);
  steering->effort -= effort - climb.effort;
  arena_close_scratch(arena);
  return is_found;
}
