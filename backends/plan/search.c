// The `auto`s climb from a middling start, one or two of them doubling or halving at each move.
// A plan that does not fit costs more than any that does, and the more the further it is from
// fitting, so the climb also finds its way out of those.
#include "backends/plan/search.h"

#include "backends/plan/limits.h"

#include <math.h>
#include <string.h>

enum { DEEPEST_RING = 4, LARGEST_AUTO = 2048, MOST_STARTS = 4096 };

// Loops within loops have no end of clocks, yet a slow plan must cost less than one that is
// refused.
static const double most_clocks = 1e40, unfit = 1e100, invalid = 1e200;

typedef struct Weighed {
  Choices choices;
  double cost;
  bool spills;
  int blocks, shared_blocks; // That an SM holds, and that its shared memory alone would.
} Weighed;

// Candidates are lowered in a scratch arena, so that memory does not grow with their number.
static Weighed weigh(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                     Choices choices) {
  const Lowering *lowering = lower(arena_open_scratch(arena), kernel, options, choices, NULL);
  Weighed weighed = {choices, fmin(lowering->estimate.clocks, most_clocks),
                     lowering->estimate.may_spill, lowering->entry.blocks_per_sm,
                     lowering->estimate.shared_blocks};
  if (lowering->entry.shared_bytes > shared_room(options->target))
    weighed.cost = unfit * lowering->entry.shared_bytes;
  else if (lowering_unmet_override(lowering))
    weighed.cost *= sqrt(unfit);
  arena_close_scratch(arena);
  return weighed;
}

static void keep_better(Weighed *best, Weighed other) {
  if (other.cost < best->cost)
    *best = other;
}

static CopyMethod best_copy(const BackendOptions *options) {
  Platform platform = {options->target, options->ptx_version};
  // A producer pays only where it feeds tensor cores.
  bool has_roles = instruction_is_legal(&instructions[PTX_COPY_TENSOR], platform) &&
                   options->matrix != MATRIX_FMA;
  return options->copy ? options->copy : has_roles ? COPY_TMA : COPY_ASYNC;
}

// Gives up a stage or, failing that, something else that takes shared memory. False if nothing is
// left.
static bool economise(Choices *choices, const BackendOptions *options) {
  bool can_shorten = !options->stages && choices->stages > 1;
  if (can_shorten && (choices->stages > 2 || !choices->widens))
    choices->stages--;
  else if (choices->widens)
    choices->widens = false;
  else if (choices->copy == COPY_TMA && !options->copy)
    choices->copy = COPY_ASYNC;
  else
    return false;
  return true;
}

static Weighed weigh_warps(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                           bool is_aligned, int warps) {
  CopyMethod copy = best_copy(options);
  bool has_async = instruction_is_legal(&instructions[PTX_COPY_ASYNC],
                                        (Platform){options->target, options->ptx_version});
  Choices choices = {.warps = warps,
                     .stages = options->stages                 ? options->stages
                               : has_async && copy > COPY_SYNC ? DEEPEST_RING
                                                               : 2,
                     .copy = has_async ? copy : COPY_SYNC,
                     .is_aligned = is_aligned,
                     .widens = options->copy <= COPY_SYNC,
                     .prefetches = true,
                     .overlaps = true};
  Weighed best = weigh(arena, kernel, options, choices);
  while (best.cost >= unfit && economise(&choices, options))
    keep_better(&best, weigh(arena, kernel, options, choices));
  if (best.spills && best.cost < unfit) {
    choices.prefetches = choices.overlaps = false;
    keep_better(&best, weigh(arena, kernel, options, choices));
  }
  return best;
}

static Weighed weigh_kernel(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                            bool is_aligned) {
  Weighed best =
      weigh_warps(arena, kernel, options, is_aligned, options->warps ? options->warps : 8);
  // More warps relieve the threads only if the block has registers left.
  bool has_room = options->target->registers_per_block > 16 * 1024;
  if (!options->warps && best.cost < unfit)
    keep_better(&best,
                weigh_warps(arena, kernel, options, is_aligned, best.spills && has_room ? 16 : 4));
  return best;
}

Choices search_choices(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                       bool is_aligned) {
  Weighed best = weigh_kernel(arena, kernel, options, is_aligned);
  // A shallower ring may let another block onto the SM.
  for (Choices choices = best.choices; !options->stages && --choices.stages > 1;)
    keep_better(&best, weigh(arena, kernel, options, choices));
  // The finishing schedules may take shared memory, but not a block's place on the SM.
  Choices polished = best.choices;
  polished.polishes = true;
  if (!is_aligned || best.cost >= unfit)
    return best.choices;
  Weighed finished = weigh(arena, kernel, options, polished);
  return finished.cost < unfit && finished.spills <= best.spills &&
                 finished.shared_blocks >= best.blocks
             ? polished
             : best.choices;
}

typedef struct Climb {
  Arena *arena;
  const KernelSource *source;
  const BackendOptions *options;
  LIST(int *) tried;
  int *best;
  double best_cost;
  size_t work_before;
} Climb;

static bool is_tired(const Climb *climb) {
  return climb->arena->work - climb->work_before > MOST_PLANNING_WORK;
}

// Returns whether these `auto`s are the best so far.
static bool try_autos(Climb *climb, const int *autos) {
  size_t size = sizeof *autos * climb->source->auto_count;
  if (is_tired(climb))
    return false;
  for (int i = 0; i < climb->tried.count; i++)
    if (!memcmp(climb->tried.items[i], autos, size))
      return false;
  int *kept = arena_copy(climb->arena, autos, size);
  LIST_PUSH(climb->arena, &climb->tried, kept);
  Arena *scratch = arena_open_scratch(climb->arena);
  Diagnostics ignored = {.arena = scratch};
  const Kernel *kernel = climb->source->check(climb->source->context, scratch, autos, &ignored);
  double cost = kernel ? weigh_kernel(scratch, kernel, climb->options, true).cost : invalid;
  arena_close_scratch(climb->arena);
  if (climb->best && cost >= climb->best_cost)
    return false;
  climb->best = kept;
  climb->best_cost = cost;
  return true;
}

// All alike first; then, for kernels that tie one `auto` to another, each mixture in turn.
static void find_start(Climb *climb, int *autos) {
  static const int sizes[] = {64, 32, 128, 16, 256, 8, 4, 2, 1, 512, 1024};
  int count = climb->source->auto_count;
  for (int start = 0; start < MOST_STARTS && (!climb->best || climb->best_cost >= invalid);
       start++) {
    for (int i = 0, digits = start - COUNT_OF(sizes); i < count; i++, digits /= COUNT_OF(sizes))
      autos[i] = sizes[start < COUNT_OF(sizes) ? start : digits % COUNT_OF(sizes)];
    try_autos(climb, autos);
  }
}

// Move 2i doubles `auto` i, and move 2i + 1 halves it.
static bool apply_move(int *autos, int move) {
  int *size = &autos[move / 2];
  *size = move % 2 ? *size / 2 : *size * 2;
  return *size >= 1 && *size <= LARGEST_AUTO;
}

static bool improve(Climb *climb, int *autos, bool in_pairs) {
  int moves = 2 * climb->source->auto_count;
  const int *from = climb->best;
  for (int first = 0; first < moves; first++)
    for (int second = in_pairs ? first / 2 * 2 + 2 : moves - 1; second < moves; second++) {
      memcpy(autos, from, sizeof *autos * climb->source->auto_count);
      if (apply_move(autos, first) && (!in_pairs || apply_move(autos, second)))
        try_autos(climb, autos);
    }
  return climb->best != from;
}

const int *search_autos(Arena *arena, const KernelSource *source, const BackendOptions *options) {
  int *autos = ARENA_ARRAY(arena, int, source->auto_count);
  if (!source->auto_count)
    return autos;
  Climb climb = {.arena = arena, .source = source, .options = options, .work_before = arena->work};
  find_start(&climb, autos);
  while (climb.best_cost < invalid &&
         (improve(&climb, autos, false) || improve(&climb, autos, true)))
    continue;
  return climb.best;
}
