// Lowers a candidate, which is cheap without LLVM, and gives it a cost. Other counts of stages
// change little but the depth of the rings and the blocks on an SM, so their costs are foreseen
// from the same lowering.
#include "backends/plan/candidate.h"

#include "backends/common/product.h"
#include "backends/lower/lower.h"
#include "backends/place/place.h"
#include "backends/plan/concessions.h"
#include "backends/plan/cost.h"
#include "backends/plan/limits.h"
#include "backends/plan/outlook.h"
#include "backends/plan/overrides.h"

#include <math.h>

enum { MOST_STAGES = 8 };

// Costs fall into bands, so that a plan that can be used always beats one that cannot.
static const double most_microseconds = 1e37; // Loops within loops have no end of them.
static const double unmet_override_factor = 1e50;

static const double least_gain_of_stage = 0.005;
// The model hopes that warpgroups fill each other's waits. With no overlap, all hangs on that.
static const double no_overlap_factor = 1.04;

// Candidates are weighed before their loops are peeled. That takes the checks off asynchronous
// copies, but not if they have a single slot.
static const double one_slot_factor = 1.05;
// Near the limit of registers, the cursors of each slot raise the risk of a small spill.
static const double risk_of_slot = 0.02;

// A risk of spills keeps the planner from a choice far more than it slows an entry that has none
// left.
static const double most_rated_factor = 1.25;

// It grows with the registers, so that a climb finds its way out.
static double spill_factor(const Lowering *lowering) {
  const Estimate *estimate = &lowering->estimate;
  if (!estimate->may_spill)
    return estimate->is_near_limit ? 1 + risk_of_slot * lowering_deepest_ring(lowering) : 1;
  double excess = (double)estimate->registers / estimate->register_limit;
  double certainty = excess > 1 ? 4 : 1; // Past the limit it is no mere risk.
  return 4 * certainty * pow(fmax(excess, 0.9), 4);
}

static bool fits_shared_memory(const Lowering *lowering) {
  return lowering->entry.shared_bytes <= shared_room(lowering->platform.target);
}

// For what the model of time does not see.
static double factor_of(const Lowering *lowering) {
  double factor = lowering->choices.overlap == OVERLAP_NONE ? no_overlap_factor : 1;
  if (lowering->choices.copy != COPY_SYNC && lowering_deepest_ring(lowering) == 1)
    factor *= one_slot_factor;
  return factor * spill_factor(lowering);
}

static double cost_of(const TimeModel *model, double factor) {
  const Lowering *lowering = model->lowering;
  if (!fits_shared_memory(lowering))
    return oversized_cost * lowering->entry.shared_bytes;
  return fmin(launch_microseconds(model), most_microseconds) * factor_of(lowering) * factor;
}

// ---- Other counts of stages

// The rings and the shared memory as they were lowered.
typedef struct Depths {
  int *slots;
  int shared_bytes;
} Depths;

// A fill by the threads' own stores is over within its iteration, so more slots would gain nothing.
static bool can_deepen(const Lowering *lowering, const Ring *ring, int slots) {
  return slots >= lowering->choices.stages && slots > 2 && ring->completion != COMPLETION_STORES;
}

// With one stage, tiles that are used in turn can have the same bytes.
static int bytes_shared_at_best(const Ring *ring) {
  int sum = 0, largest = 0;
  for (int i = 0; i < ring->buffers.count; i++) {
    sum += buffer_slot_bytes(ring->buffers.items[i]);
    largest = larger(largest, buffer_slot_bytes(ring->buffers.items[i]));
  }
  return ring_joins_roles(ring) ? 0 : sum - largest;
}

// Leaves the ops as they are, so the lowering is then only good for its estimate.
static void pretend_stages(Lowering *lowering, Depths lowered, int stages) {
  int64_t bytes = lowered.shared_bytes;
  for (int i = 0; i < lowering->rings.count; i++) {
    Ring *ring = lowering->rings.items[i];
    int slots = lowered.slots[i];
    bool deepens = can_deepen(lowering, ring, slots);
    ring->slots = deepens ? stages : smaller(slots, stages);
    for (int j = 0; j < ring->buffers.count; j++)
      bytes += (int64_t)(ring->slots - slots) * buffer_slot_bytes(ring->buffers.items[j]);
    if (slots > 1 && stages == 1 && lowered.shared_bytes > shared_room(lowering->platform.target))
      bytes -= bytes_shared_at_best(ring);
  }
  lowering->entry.shared_bytes = (int)fmin(fmax((double)bytes, 0), INT32_MAX / 2);
  fit_blocks(lowering);
}

static Depths note_depths(const Lowering *lowering) {
  Depths depths = {ARENA_ARRAY(lowering->arena, int, lowering->rings.count),
                   lowering->entry.shared_bytes};
  for (int i = 0; i < lowering->rings.count; i++)
    depths.slots[i] = lowering->rings.items[i]->slots;
  return depths;
}

static void foresee_stages(Candidate *candidate, Lowering *lowering, Depths lowered,
                           const TimeModel *model, double factor) {
  int most = 0;
  for (int i = 0; i < lowering->rings.count; i++) {
    const Ring *ring = lowering->rings.items[i];
    most = larger(most, can_deepen(lowering, ring, ring->slots) ? MOST_STAGES : ring->slots);
  }
  for (int stages = 1; stages <= most && most > 1; stages++) {
    pretend_stages(lowering, lowered, stages);
    double cost = cost_of(model, factor);
    if (stages == 1 || cost < candidate->best_stages.cost * (1 - least_gain_of_stage)) {
      candidate->best_stages.count = stages;
      candidate->best_stages.cost = cost;
    }
    if (stages == 2 && fits_shared_memory(lowering))
      candidate->shortages &= ~SHORT_OF_MEMORY;
    if (!fits_shared_memory(lowering))
      break;
  }
}

// ---- The candidate

static bool repeats_products(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op_product(op) && layout_copy_bits(&op_product(op)->result) >> LANE_BITS)
      return true;
  }
  return false;
}

static bool pads_products(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    const Product *product = op_product(op);
    if (product && (product->instruction->m > product->m || product->instruction->n > product->n))
      return true;
  }
  return false;
}

static bool loads_tiles(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_LOAD && op_result(op)->type.rows > 1 && op_result(op)->type.columns > 1)
      return true;
  }
  return lowering->choices.copy == COPY_SYNC;
}

static bool only_streams(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op_product(op))
      return false;
  }
  return lowering->rings.count > 0;
}

// The strips of a product's columns go to warps badly, as those then repeat its left factor.
static int strips_to_deal(const Lowering *lowering) {
  Type largest = {0};
  bool has_product = false;
  WALK_OPS(op, lowering->kernel->top) {
    has_product |= op_product(op) != NULL;
    Type type = op->results.count && op_result(op)->layout ? op_result(op)->type : (Type){0};
    if (op->code != OP_FETCH && type.rows * type.columns > largest.rows * largest.columns)
      largest = type;
  }
  return strip_count(has_product || strip_count(largest.rows) > 1 ? largest.rows : largest.columns);
}

static Candidate describe(Lowering *lowering) {
  const Estimate *estimate = &lowering->estimate;
  TimeModel model = model_time(lowering);
  double factor = lowering_misses_override(lowering) ? unmet_override_factor : 1;
  Candidate candidate = {.choices = lowering->choices,
                         .cost = cost_of(&model, factor),
                         .hope = fmin(launch_microseconds(&model), most_microseconds),
                         .open_concessions = find_open_concessions(lowering),
                         .registers = estimate->registers,
                         .register_limit = estimate->register_limit,
                         .blocks = lowering->entry.blocks_per_sm,
                         .shared_blocks = estimate->shared_blocks,
                         .strips = strips_to_deal(lowering),
                         .repeats_products = repeats_products(lowering),
                         .loads_tiles = loads_tiles(lowering),
                         .only_streams = only_streams(lowering)};
  candidate.shortages |= fits_shared_memory(lowering) ? 0 : SHORT_OF_MEMORY;
  candidate.shortages |= estimate->may_spill ? SHORT_OF_REGISTERS : 0;
  candidate.best_stages.count = lowering->choices.stages;
  candidate.best_stages.cost = candidate.cost;
  Depths lowered = note_depths(lowering);
  if (!lowering->options->stages)
    foresee_stages(&candidate, lowering, lowered, &model, factor);
  if (candidate.shortages & SHORT_OF_MEMORY) {
    pretend_stages(lowering, (Depths){lowered.slots, .shared_bytes = 0}, lowering->choices.stages);
    candidate.hope = fmin(candidate.hope, launch_microseconds(&model));
  }
  candidate.hope = fmin(candidate.hope, candidate.best_stages.cost);
  return candidate;
}

// In a scratch arena, so that memory does not grow with the number of candidates.
Candidate weigh_candidate(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                          Choices choices) {
  Candidate candidate = describe(lower(arena_open_scratch(arena), kernel, options, choices));
  arena_close_scratch(arena);
  return candidate;
}

bool foresee_entry(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                   Choices choices, Rating rating, Entry *entry, bool *pads) {
  choices.has_finishing_schedules = false;
  choices.expected.has_whole_tiles = true;
  const Lowering *lowering = lower(arena_open_scratch(arena), kernel, options, choices);
  TimeModel model = model_time(lowering);
  double factor = rating.handicap * fmin(factor_of(lowering), most_rated_factor);
  *entry = (Entry){.is_persistent = lowering->entry.is_persistent,
                   .blocks_per_sm = larger(lowering->entry.blocks_per_sm, 1),
                   .can_split = lowering->entry.can_split,
                   .outlook = foresee_outlook(&model, rating.steps, factor)};
  for (int i = 0; i < lowering->entry.conditions.count; i++)
    LIST_PUSH(arena, &entry->conditions, lowering->entry.conditions.items[i]);
  *pads = pads_products(lowering);
  Diagnostics ignored = {.arena = lowering->arena};
  bool is_sound = fits_shared_memory(lowering) && !lowering->estimate.may_spill &&
                  !lowering_misses_override(lowering) && check_limits(lowering, kernel, &ignored);
  arena_close_scratch(arena);
  return is_sound;
}

bool can_split_loop(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                    Choices choices) {
  Lowering *lowering =
      lowering_new(kernel_copy(arena_open_scratch(arena), kernel), options, choices, NULL);
  run_passes(lowering, passes_through("split"));
  bool can_split = lowering->entry.can_split;
  arena_close_scratch(arena);
  return can_split;
}
