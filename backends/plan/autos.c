// Settles the `auto`s. They climb from a middling start, by doubling and halving, and each set of
// them costs what search.c's best plan for it does.
#include "backends/plan/autos.h"

#include "backends/plan/search.h"
#include "support/climb.h"

#include <math.h>

enum { LARGEST_AUTO = 16384, MOST_STARTS = 4096 };

static const double invalid_cost = 1e200; // Of `auto`s that the checker refuses.
static const double least_gain = 0.002;

typedef struct AutoSearch {
  const KernelSource *source;
  const BackendOptions *options;
  Expectation expected;
  const int *start;   // Null for the likeliest that the checker takes.
  size_t work_limit;  // Of the climb's arena.
  bool minds_general; // The general entry must fit too.
} AutoSearch;

// Between two powers of two, an `auto` with a step takes only the size half-way. Finer ones win by
// how they happen to fit one launch, which the model is too rough to be trusted with.
static bool is_too_fine(const Climb *climb, const int *autos) {
  for (int i = 0; i < climb->dimensions; i++)
    if (climb->steps[i] && strip_count(autos[i] / climb->steps[i]) > 3)
      return true;
  return false;
}

static double cost_of_autos(Climb *climb, const int *autos) {
  AutoSearch *search = climb->context;
  if (climb->best && climb->best_cost < invalid_cost && is_too_fine(climb, autos))
    return INFINITY;
  Arena *scratch = arena_open_scratch(climb->arena);
  Diagnostics ignored = {.arena = scratch};
  const Kernel *kernel = search->source->check(search->source->context, scratch, autos, &ignored);
  double bound = climb->best ? climb->best_cost : INFINITY;
  double cost = kernel ? search_cost(scratch, kernel, search->options, search->expected, bound)
                       : invalid_cost;
  if (kernel && search->minds_general && cost < bound)
    cost = fmax(cost, search_general_excess(scratch, kernel, search->options));
  arena_close_scratch(climb->arena);
  climb->is_stopped = climb->arena->work > search->work_limit;
  return cost;
}

// The likeliest first.
static const int start_sizes[] = {64, 32, 128, 16, 256, 8, 4, 2, 1, 512, 1024};
enum { START_SIZE_COUNT = COUNT_OF(start_sizes) };

// The first starts give all `auto`s the same size. The rest, for kernels that tie one `auto` to
// another, count through every mixture: each digit of the mixture's number picks a size.
static void fill_start(int *autos, int count, int start) {
  if (start < START_SIZE_COUNT) {
    for (int i = 0; i < count; i++)
      autos[i] = start_sizes[start];
    return;
  }
  int mixture = start - START_SIZE_COUNT;
  for (int i = 0; i < count; i++) {
    autos[i] = start_sizes[mixture % START_SIZE_COUNT];
    mixture /= START_SIZE_COUNT;
  }
}

// Whether the checker takes some start.
static bool find_valid_start(Climb *climb) {
  int *autos = ARENA_ARRAY(climb->arena, int, climb->dimensions);
  for (int start = 0; start < MOST_STARTS; start++) {
    fill_start(autos, climb->dimensions, start);
    for (int i = 0; i < climb->dimensions; i++)
      autos[i] = round_up(autos[i], larger(climb->steps[i], 1));
    climb_try(climb, autos);
    if (climb->best_cost < invalid_cost)
      return true;
  }
  return false;
}

typedef enum Resize { RESIZE_DOUBLE, RESIZE_HALVE, RESIZE_COUNT } Resize;

// False if the size leaves the range of an `auto`.
static bool resize(int *size, Resize how) {
  *size = how == RESIZE_DOUBLE ? *size * 2 : *size / 2;
  return *size >= 1 && *size <= LARGEST_AUTO;
}

static void try_resizing_one(Climb *climb) {
  for (int i = 0; i < climb->dimensions; i++)
    for (Resize how = 0; how < RESIZE_COUNT; how++) {
      int *autos = climb_copy_origin(climb);
      if (resize(&autos[i], how))
        climb_try(climb, autos);
    }
}

static void try_resizing_pairs(Climb *climb, Resize first_how, Resize second_how) {
  for (int first = 0; first < climb->dimensions; first++)
    for (int second = first + 1; second < climb->dimensions; second++) {
      int *autos = climb_copy_origin(climb);
      if (resize(&autos[first], first_how) && resize(&autos[second], second_how))
        climb_try(climb, autos);
    }
}

static void try_trading(Climb *climb) {
  try_resizing_pairs(climb, RESIZE_DOUBLE, RESIZE_HALVE);
  try_resizing_pairs(climb, RESIZE_HALVE, RESIZE_DOUBLE);
}

// Doubles two, and halves the rest to make room. The way there may lead through worse tiles.
static void try_leaping(Climb *climb) {
  for (int first = 0; first < climb->dimensions; first++)
    for (int second = first + 1; second < climb->dimensions; second++) {
      int *autos = climb_copy_origin(climb);
      bool is_in_range = true;
      for (int i = 0; i < climb->dimensions; i++)
        is_in_range &= resize(&autos[i], i == first || i == second ? RESIZE_DOUBLE : RESIZE_HALVE);
      if (is_in_range)
        climb_try(climb, autos);
    }
}

// The kernel may tie two `auto`s, or the grid's size make either alone a step back.
static void try_resizing_together(Climb *climb) {
  for (Resize how = 0; how < RESIZE_COUNT; how++)
    try_resizing_pairs(climb, how, how);
}

// The size between may be worse than both: half of a tile that is far longer than its tensor, or
// one that has lost a stage and not yet made up for it.
static void try_resizing_one_twice(Climb *climb) {
  for (int i = 0; i < climb->dimensions; i++)
    for (Resize how = 0; how < RESIZE_COUNT; how++) {
      int *autos = climb_copy_origin(climb);
      resize(&autos[i], how);
      if (resize(&autos[i], how))
        climb_try(climb, autos);
    }
}

static void try_sizes_between(Climb *climb) {
  climb_try_sizes_between(climb, climb->dimensions);
}

static const int *climb_autos(Arena *arena, AutoSearch *search) {
  static Neighbourhood *const neighbourhoods[] = {
      try_resizing_one,       try_trading,      try_leaping, try_resizing_together,
      try_resizing_one_twice, try_sizes_between};
  // A start that has served similar sizes needs no leaps.
  static Neighbourhood *const nearby[] = {try_resizing_one, try_trading, try_sizes_between};
  search->work_limit = arena->work + MOST_PLANNING_WORK;
  Climb climb = {.arena = arena,
                 .dimensions = search->source->auto_count,
                 .steps = search->source->steps,
                 .cost_of = cost_of_autos,
                 .least_gain = least_gain,
                 .moves_at_once = true,
                 .context = search};
  if (search->start)
    climb_try(&climb, search->start);
  if (search->start || find_valid_start(&climb))
    climb_run(&climb, search->start ? nearby : neighbourhoods,
              search->start ? COUNT_OF(nearby) : COUNT_OF(neighbourhoods));
  return climb.best;
}

static bool overfills_general_entry(Arena *arena, const AutoSearch *search, const int *autos) {
  Arena *scratch = arena_open_scratch(arena);
  Diagnostics ignored = {.arena = scratch};
  const Kernel *kernel = search->source->check(search->source->context, scratch, autos, &ignored);
  bool overfills = kernel && search_general_excess(scratch, kernel, search->options) > 0;
  arena_close_scratch(arena);
  return overfills;
}

// Both entries take the same `auto`s. The general one seldom needs more memory than the other, so
// the first climb leaves it out.
const int *search_autos(Arena *arena, const KernelSource *source, const BackendOptions *options,
                        Expectation expected) {
  if (!source->auto_count)
    return ARENA_ARRAY(arena, int, 0);
  AutoSearch search = {.source = source, .options = options, .expected = expected};
  const int *autos = climb_autos(arena, &search);
  search.minds_general = overfills_general_entry(arena, &search, autos);
  return search.minds_general ? climb_autos(arena, &search) : autos;
}

const int *search_autos_from(Arena *arena, const KernelSource *source,
                             const BackendOptions *options, Expectation expected,
                             const int *start) {
  return climb_autos(arena, &(AutoSearch){source, options, expected, .start = start});
}
