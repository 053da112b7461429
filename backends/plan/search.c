// Settles what the user left open. A candidate is lowered, which is cheap without LLVM, and its
// cost is the estimate of its time. The search has two levels: the `auto`s climb from a middling
// start, and for each set of them a few choices of warps, stages and schedules are weighed.
#include "backends/plan/search.h"

#include "backends/lower/lower.h"
#include "backends/plan/cost.h"
#include "backends/plan/limits.h"
#include "backends/plan/overrides.h"
#include "support/climb.h"

#include <math.h>

enum { MOST_USEFUL_STAGES = 4, LARGEST_AUTO = 2048, MOST_STARTS = 4096 };

// Costs fall into bands, so that a plan that can be used always beats one that cannot.
static const double most_clocks = 1e40; // Loops within loops have no end of clocks.
static const double unmet_override_factor = 1e50;
// For each byte of a plan that has too much shared memory, so a climb finds its way out of those.
static const double oversized_cost = 1e100;
static const double invalid_cost = 1e200; // Of `auto`s that the checker refuses.

// ---- Warps, stages and schedules

typedef struct Candidate {
  Choices choices;
  double cost;
  bool may_spill;
  int blocks, shared_blocks; // That an SM holds, and that its shared memory alone would.
} Candidate;

static bool fits(const Candidate *candidate) {
  return candidate->cost < oversized_cost;
}

static double cost_of_lowering(const Lowering *lowering) {
  if (lowering->entry.shared_bytes > shared_room(lowering->options->target))
    return oversized_cost * lowering->entry.shared_bytes;
  double clocks = fmin(lowering->estimate.clocks, most_clocks);
  return lowering_unmet_override(lowering) ? clocks * unmet_override_factor : clocks;
}

// Candidates are lowered in a scratch arena, so that memory does not grow with their number.
static Candidate weigh(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                       Choices choices) {
  Lowering *lowering = lower(arena_open_scratch(arena), kernel, options, choices);
  estimate_time(lowering);
  Candidate candidate = {.choices = choices,
                         .cost = cost_of_lowering(lowering),
                         .may_spill = lowering->estimate.may_spill,
                         .blocks = lowering->entry.blocks_per_sm,
                         .shared_blocks = lowering->estimate.shared_blocks};
  arena_close_scratch(arena);
  return candidate;
}

static void keep_better(Candidate *best, Candidate other) {
  if (other.cost < best->cost)
    *best = other;
}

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
static Choices most_ambitious_choices(const BackendOptions *options, bool is_aligned, int warps) {
  CopyMethod copy = best_copy_method(options);
  int useful_stages = copy > COPY_SYNC ? MOST_USEFUL_STAGES : 2;
  return (Choices){.warps = warps,
                   .stages = options->stages ? options->stages : useful_stages,
                   .copy = copy,
                   .sides = SIDES_ALL,
                   .is_aligned = is_aligned,
                   .widens = options->copy <= COPY_SYNC,
                   .prefetches = true,
                   .has_converter = true,
                   .overlap = OVERLAP_ACROSS_ITERATIONS};
}

// Gives up one thing that takes shared memory, the least valuable first. False if nothing is left.
static bool use_less_shared_memory(Choices *choices, const BackendOptions *options) {
  // Double buffering is worth more than widening.
  int fewest_stages = choices->widens ? 2 : 1;
  bool can_drop_stage = !options->stages && choices->stages > fewest_stages;
  if (choices->sides != SIDES_NONE && (choices->stages <= 2 || !can_drop_stage))
    choices->sides--;
  else if (can_drop_stage)
    choices->stages--;
  else if (choices->has_converter && choices->stages > 1)
    choices->has_converter = false;
  else if (choices->widens)
    choices->widens = false;
  else if (choices->copy == COPY_TMA && !options->copy)
    choices->copy = COPY_ASYNC;
  else
    return false;
  return true;
}

static Candidate best_with_warps(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                                 bool is_aligned, int warps) {
  Choices choices = most_ambitious_choices(options, is_aligned, warps);
  Candidate best = weigh(arena, kernel, options, choices);
  while (!fits(&best)) {
    if (!use_less_shared_memory(&choices, options))
      return best;
    keep_better(&best, weigh(arena, kernel, options, choices));
  }
  if (best.may_spill) {
    // These schedules take registers.
    choices.has_converter = false;
    choices.prefetches = false;
    choices.overlap = OVERLAP_NONE;
    keep_better(&best, weigh(arena, kernel, options, choices));
  }
  return best;
}

// Weighs 8 warps, and then either 16 or 4.
static Candidate best_for_kernel(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                                 bool is_aligned) {
  if (options->warps)
    return best_with_warps(arena, kernel, options, is_aligned, options->warps);
  Candidate best = best_with_warps(arena, kernel, options, is_aligned, 8);
  if (!fits(&best))
    return best;
  // More warps relieve the threads only if the block has registers left.
  bool has_registers_left = options->target->registers_per_block > 16 * 1024;
  int other_warps = best.may_spill && has_registers_left ? 16 : 4;
  keep_better(&best, best_with_warps(arena, kernel, options, is_aligned, other_warps));
  return best;
}

// Fewer stages may let another block onto the SM.
static Candidate try_fewer_stages(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                                  Candidate best) {
  Choices choices = best.choices;
  while (choices.stages > 2) {
    choices.stages--;
    keep_better(&best, weigh(arena, kernel, options, choices));
  }
  return best;
}

// The finishing schedules may take shared memory, but not cause a spill or cost the SM a block.
static Candidate try_finishing_schedules(Arena *arena, const Kernel *kernel,
                                         const BackendOptions *options, Candidate plain) {
  Choices choices = plain.choices;
  choices.has_finishing_schedules = true;
  Candidate finished = weigh(arena, kernel, options, choices);
  bool adds_spill = finished.may_spill && !plain.may_spill;
  bool loses_block = finished.shared_blocks < plain.blocks;
  return fits(&finished) && !adds_spill && !loses_block ? finished : plain;
}

Choices search_choices(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                       bool is_aligned) {
  Candidate best = best_for_kernel(arena, kernel, options, is_aligned);
  if (!options->stages)
    best = try_fewer_stages(arena, kernel, options, best);
  if (is_aligned && fits(&best))
    best = try_finishing_schedules(arena, kernel, options, best);
  return best.choices;
}

// ---- The `auto`s

typedef struct AutoSearch {
  const KernelSource *source;
  const BackendOptions *options;
  size_t work_limit; // Of the climb's arena.
} AutoSearch;

static double cost_of_autos(Climb *climb, const int *autos) {
  const AutoSearch *search = climb->context;
  Arena *scratch = arena_open_scratch(climb->arena);
  Diagnostics ignored = {.arena = scratch};
  const Kernel *kernel = search->source->check(search->source->context, scratch, autos, &ignored);
  double cost =
      kernel ? best_for_kernel(scratch, kernel, search->options, true).cost : invalid_cost;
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

static void try_resizing_with_a_later_one(Climb *climb, int first, Resize first_how) {
  for (int second = first + 1; second < climb->dimensions; second++)
    for (Resize second_how = 0; second_how < RESIZE_COUNT; second_how++) {
      int *autos = climb_copy_origin(climb);
      if (resize(&autos[first], first_how) && resize(&autos[second], second_how))
        climb_try(climb, autos);
    }
}

static void try_resizing_two(Climb *climb) {
  for (int first = 0; first < climb->dimensions; first++)
    for (Resize how = 0; how < RESIZE_COUNT; how++)
      try_resizing_with_a_later_one(climb, first, how);
}

const int *search_autos(Arena *arena, const KernelSource *source, const BackendOptions *options) {
  static Neighbourhood *const neighbourhoods[] = {try_resizing_one, try_resizing_two};
  if (!source->auto_count)
    return ARENA_ARRAY(arena, int, 0);
  AutoSearch search = {source, options, .work_limit = arena->work + MOST_PLANNING_WORK};
  Climb climb = {.arena = arena,
                 .dimensions = source->auto_count,
                 .cost_of = cost_of_autos,
                 .context = &search};
  if (find_valid_start(&climb))
    climb_run(&climb, neighbourhoods, COUNT_OF(neighbourhoods));
  return climb.best;
}
