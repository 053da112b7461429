// Settles the warps, stages and schedules of a kernel whose tiles are known. For a few counts of
// warps it starts from the most ambitious choices, and gives up what does not fit or does not pay.
// Each candidate costs a lowering, so none is weighed that has no hope of beating the best so far.
#include "backends/plan/search.h"

#include "backends/plan/candidate.h"
#include "backends/plan/concessions.h"
#include "isa/targets/occupancy.h"

#include <limits.h>
#include <math.h>

enum { ENOUGH_STAGES = 4, FIRST_STAGES = 3, FIRST_WARPS = 8, MOST_WARPS = 16 };

// The model is too rough to leave the usual counts of warps for a smaller gain.
static const double least_gain_of_most_warps = 0.05;
// What is further behind the best than these factors will not catch up.
static const double most_gain_of_concession = 1.6, most_gain_of_warps = 2;

typedef struct Search {
  Arena *arena;
  const Kernel *kernel;
  const BackendOptions *options;
  Aim aim;
  bool needs_only_cost;
  bool is_thorough; // It is the last for this kernel, so it also tries what seldom pays.
  double bound;     // Only a plan that costs less is of use.
  Candidate best;
  double foreseen;      // The least cost that any count of stages has promised.
  int fewest_registers; // That any candidate has needed.
} Search;

static CopyMethod best_copy_method(const BackendOptions *options) {
  Platform platform = {options->target, options->ptx_version};
  if (!instruction_is_legal(&instructions[PTX_COPY_ASYNC], platform))
    return COPY_SYNC;
  if (options->copy)
    return options->copy;
  // TMA takes a producer, which pays only where it feeds tensor cores.
  bool has_tma = instruction_is_legal(&instructions[PTX_COPY_TENSOR], platform);
  return has_tma && matrix_families_use_tensor_cores(options->matrix) ? COPY_TMA : COPY_ASYNC;
}

// All that the target and the options allow, before shared memory and registers have their say.
static Choices most_ambitious_choices(const BackendOptions *options, Aim aim, int warps) {
  CopyMethod copy = best_copy_method(options);
  int first_stages = copy > COPY_SYNC ? FIRST_STAGES : 2;
  return (Choices){.warps = warps,
                   .stages = options->stages ? options->stages : first_stages,
                   .copy = copy,
                   .sides = SIDES_ALL,
                   .aligned = aim.aligned,
                   .expected = aim.expected,
                   .widens = options->copy <= COPY_SYNC,
                   .prefetches = true,
                   .has_converter = true,
                   .overlap = OVERLAP_ACROSS_ITERATIONS};
}

static Candidate try_choices(Search *search, Choices choices) {
  Candidate candidate = weigh_candidate(search->arena, search->kernel, search->options, choices);
  if (candidate.cost < search->best.cost)
    search->best = candidate;
  search->bound = fmin(search->bound, candidate.cost);
  search->foreseen = fmin(search->foreseen, candidate.best_stages.cost);
  search->fewest_registers = smaller(search->fewest_registers, candidate.registers);
  return candidate;
}

// Weighs the choices, and then the same with the stages that promise most.
static Candidate try_with_best_stages(Search *search, Choices choices) {
  Candidate first = try_choices(search, choices), last = first;
  if (first.best_stages.count == choices.stages || first.best_stages.cost >= search->bound)
    return first;
  // The promise is then sure enough. With one stage the loop has another schedule.
  if (search->needs_only_cost && candidate_fits(&first) && first.best_stages.count > 1) {
    search->best.cost = search->bound = first.best_stages.cost;
    return first;
  }
  choices.stages = first.best_stages.count;
  do { // Buffers share bytes, so they may need more than was foreseen.
    last = try_choices(search, choices);
  } while (!candidate_fits(&last) && --choices.stages > 0);
  return first;
}

static bool is_far_behind(const Search *search, double hope) {
  return hope > most_gain_of_concession * search->bound;
}

static Shortage shortages_of(const Search *search, const Candidate *candidate) {
  return candidate->shortages | (search->bound >= oversized_cost ? SHORT_OF_ANY_PLAN : 0);
}

// A concession that is made for lack of room stays, and another only if it pays.
static Candidate try_warps(Search *search, int warps) {
  Candidate current =
      try_with_best_stages(search, most_ambitious_choices(search->options, search->aim, warps));
  Candidate first = current;
  for (int i = 0; i < concession_count; i++) {
    const Concession *concession = &concessions[i];
    if (!(current.open_concessions >> i & 1))
      continue;
    bool is_needed = concession->relieves & shortages_of(search, &current);
    bool may_pay = concession->pays >= (search->is_thorough ? PAYS_SELDOM : PAYS_OFTEN);
    if (is_needed ? current.hope >= search->bound : !may_pay || is_far_behind(search, current.hope))
      continue;
    Choices choices = current.choices;
    concession->make(&choices);
    Candidate next = try_with_best_stages(search, choices);
    if (is_needed || next.best_stages.cost < current.best_stages.cost)
      current = next;
  }
  return first;
}

// Whether another count of warps might do without spills, or with fewer.
static bool has_registers_for(const Search *search, const Candidate *known, int warps) {
  int limit = occupancy_register_limit(search->options->target, warps * WARP_SIZE, 1);
  double growth = known->repeats_products ? 1 : (double)known->choices.warps / warps;
  bool is_no_worse = limit >= known->register_limit * growth;
  return is_no_worse || known->registers * growth < 1.4 * limit;
}

static void try_most_warps(Search *search) {
  if (search->best.choices.warps != FIRST_WARPS ||
      MOST_WARPS * WARP_SIZE > search->options->target->threads_per_block ||
      !has_registers_for(search, &search->best, MOST_WARPS))
    return;
  Search trial = *search;
  try_warps(&trial, MOST_WARPS);
  if (trial.best.cost < search->best.cost * (1 - least_gain_of_most_warps))
    *search = trial;
}

// Whether more warps would have more registers in all.
static bool leaves_registers_idle(const Search *search, const Candidate *candidate) {
  int threads = 2 * candidate->choices.warps * WARP_SIZE;
  int limit = occupancy_register_limit(search->options->target, threads, 1);
  return 2 * limit > candidate->register_limit + 4 * REGISTER_GRANULARITY;
}

// Its tiles take twice the registers then, and its addresses and indices no more. But loads of
// whole tiles may take far more than they are counted for.
static bool has_room_for_half_the_warps(const Candidate *candidate) {
  enum { MOST_REGISTERS = 170, MOST_BESIDE_LOADS = 88 };
  return candidate->registers <= (candidate->loads_tiles ? MOST_BESIDE_LOADS : MOST_REGISTERS);
}

// Halves the warps, and again if that has paid and has left them room. If a product is too small to
// give each of the first warps a part, the second halving may gain as much as the first. A stream
// is not halved again: its many small blocks would crowd each other out of the caches, which the
// model cannot see.
static void try_fewer_warps(Search *search, const Candidate *first) {
  Candidate fewer = try_warps(search, FIRST_WARPS / 2);
  double next_hope = fewer.hope * (first->repeats_products ? fewer.hope / first->hope : 1);
  bool has_paid = fewer.hope < first->hope && !is_far_behind(search, next_hope);
  if (has_paid && !first->only_streams && has_room_for_half_the_warps(&fewer))
    try_warps(search, FIRST_WARPS / 4);
}

// A tile of 192 rows can be shared by 12, 6 or 3 warps.
static void try_strips_of_warps(Search *search, int strips) {
  int most = smaller(MOST_WARPS, search->options->target->threads_per_block / WARP_SIZE);
  for (int warps = strips * (int)bits_highest(most / strips); warps >= strips; warps /= 2)
    try_warps(search, warps);
}

static void run_search(Search *search) {
  search->best.cost = search->foreseen = INFINITY;
  search->fewest_registers = INT_MAX;
  if (search->options->warps) {
    try_warps(search, search->options->warps);
    return;
  }
  Candidate first = try_warps(search, FIRST_WARPS);
  if (first.strips > 1)
    try_strips_of_warps(search, first.strips);
  bool is_hopeless = search->foreseen > most_gain_of_warps * search->bound &&
                     !first.repeats_products && !(first.shortages & SHORT_OF_REGISTERS);
  if (is_hopeless || search->foreseen >= oversized_cost)
    return;
  first.registers = search->fewest_registers;
  bool wants_more = first.shortages & SHORT_OF_REGISTERS && leaves_registers_idle(search, &first);
  if (wants_more)
    try_warps(search, MOST_WARPS);
  // Needs do not always double as the warps halve, so fewer are the last resort against a spill.
  bool is_last_resort = !search->needs_only_cost && search->best.shortages & SHORT_OF_REGISTERS;
  if (is_last_resort || (!wants_more && has_registers_for(search, &first, FIRST_WARPS / 2)))
    try_fewer_warps(search, &first);
  if (search->is_thorough && candidate_fits(&search->best))
    try_most_warps(search);
}

// The finishing schedules may take shared memory, but not cause a spill or cost the SM a block.
// They are worth more than the stages past the first few.
static Choices try_finishing_schedules(const Search *search) {
  const Candidate *plain = &search->best;
  Choices choices = plain->choices;
  choices.has_finishing_schedules = true;
  int fewest_stages =
      search->options->stages ? choices.stages : smaller(choices.stages, ENOUGH_STAGES);
  for (; choices.stages >= fewest_stages; choices.stages--) {
    Candidate finished = weigh_candidate(search->arena, search->kernel, search->options, choices);
    if (finished.shortages & ~plain->shortages & SHORT_OF_REGISTERS)
      break;
    if (candidate_fits(&finished) && finished.shared_blocks >= plain->blocks)
      return choices;
  }
  return plain->choices;
}

double search_general_excess(Arena *arena, const Kernel *kernel, const BackendOptions *options) {
  Search search = {arena, kernel, options, .needs_only_cost = true, .bound = INFINITY};
  search.best.cost = search.foreseen = INFINITY;
  try_warps(&search, options->warps ? options->warps : FIRST_WARPS);
  return candidate_fits(&search.best) ? 0 : search.best.cost;
}

double search_cost(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                   Expectation expected, double bound) {
  Search search = {arena,         kernel, options, {ALIGNED_ALL, expected}, .needs_only_cost = true,
                   .bound = bound};
  run_search(&search);
  return search.best.cost;
}

Choices search_choices(Arena *arena, const Kernel *kernel, const BackendOptions *options, Aim aim) {
  bool is_aligned = aim.aligned != ALIGNED_NONE;
  Search search = {arena, kernel, options, aim, .is_thorough = is_aligned, .bound = INFINITY};
  run_search(&search);
  if (is_aligned && candidate_fits(&search.best))
    return try_finishing_schedules(&search);
  return search.best.choices;
}
