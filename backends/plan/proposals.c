// Has the planner search for one sample at a time, and rates what it finds by the launcher's own
// rule, so that plans are chosen for what launches will really do with them.
#include "backends/plan/proposals.h"

#include "backends/host/tables.h"
#include "backends/plan/autos.h"
#include "backends/plan/candidate.h"
#include "backends/plan/search.h"
#include "ir/retiling.h"
#include "isa/targets/hardware.h"

#include <math.h>
#include <string.h>

// The first plan has had the most testing, so another must promise clearly more.
static const double handicap_of_later_plans = 1.03;

// The model of time leaves out the tests and branches of their adaptive accesses.
static const double handicap_of_general_entries = 1.25;

// What any launch takes for its first loads and its last stores.
static const double least_block_microseconds = 1.5;

static const Card *card_of(const Proposer *proposer) {
  return card_typical(proposer->options->target);
}

static bool meets_conditions(const Sample *sample, const Entry *entry) {
  for (int i = 0; i < entry->conditions.count; i++) {
    const Condition *condition = &entry->conditions.items[i];
    if (sample->row_bits[condition->parameter] < 8 * condition->alignment)
      return false;
  }
  return true;
}

static double estimate(const LauncherEntry *entry, LauncherWork work) {
  double microseconds = INFINITY;
  launcher_find_split(entry, &work, launcher_bound(entry, &work), &microseconds);
  return microseconds;
}

static void rate(const Proposer *proposer, Proposal *proposal, const Gauge *gauge,
                 const Entry *entry) {
  const Samples *samples = &proposer->samples;
  LauncherEntry flat = tables_of_entry(proposer->arena, proposal->kernel, entry);
  proposal->outlook = entry->outlook;
  proposal->microseconds = ARENA_ARRAY(proposer->arena, double, samples->list.count);
  proposal->products = ARENA_ARRAY(proposer->arena, double, samples->list.count);
  LauncherWork long_run = {.points = 1e3 * card_of(proposer)->sm_count * flat.blocks_per_sm,
                           .steps = 1e3,
                           .sm_count = card_of(proposer)->sm_count};
  double step = estimate(&flat, long_run) / (1e6 * flat.blocks_per_sm);
  for (int i = 0; i < samples->list.count; i++) {
    const Sample *sample = &samples->list.items[i];
    LauncherWork work = gauge_work(gauge, samples, sample->sizes);
    work.sm_count = card_of(proposer)->sm_count;
    work.bytes = sample->bytes;
    for (int j = 0; j < LAUNCHER_MAX_EDGES && flat.edges[j].rows; j++) {
      const LauncherEdge *edge = &flat.edges[j];
      const Value *extent = gauge->kernel->parameters.items[edge->parameter].shape[edge->axis];
      work.outside_rows += launcher_outside_rows(edge, (int64_t)gauge->top_values[extent->id]);
    }
    double steps = work.points * work.steps / work.sm_count;
    proposal->products[i] = flat.times.matrix.each > 0 ? steps * step : 0;
    proposal->microseconds[i] = meets_conditions(sample, entry)
                                    ? card_of(proposer)->launch_microseconds + estimate(&flat, work)
                                    : INFINITY;
  }
}

// Null if it is not given, and should not be used.
static const Proposal *add_proposal(Proposer *proposer, Proposal draft, bool is_given) {
  Gauge gauge = gauge_new(proposer->arena, draft.kernel);
  // All are timed in one large launch. A sample's loops may be too short to show what a step takes.
  Choices large = draft.choices;
  large.expected = (Expectation){.split = large.expected.split};
  double steps = gauge_work(&gauge, &proposer->samples, NULL).steps;
  double handicap = (is_given ? 1 : handicap_of_later_plans) *
                    (large.aligned == ALIGNED_NONE ? handicap_of_general_entries : 1);
  Entry entry;
  bool is_sound = foresee_entry(proposer->arena, draft.kernel, proposer->options, large,
                                (Rating){steps, handicap}, &entry, &draft.pads);
  if (!is_given && (!is_sound || (draft.choices.expected.split && !entry.can_split)))
    return NULL;
  // A tile that fills the instruction takes no longer, and serves more sizes.
  if (!is_given && draft.pads && !proposer->all.items[0]->pads)
    return NULL;
  Proposal *proposal = arena_copy(proposer->arena, &draft, sizeof draft);
  rate(proposer, proposal, &gauge, &entry);
  LIST_PUSH(proposer->arena, &proposer->all, proposal);
  return proposal;
}

const Proposal *propose_given(Proposer *proposer, const int *autos, const Kernel *kernel,
                              Choices choices) {
  return add_proposal(proposer, (Proposal){autos, kernel, choices, .microseconds = NULL}, true);
}

// Plans that differ in less than this are too alike to be worth having both.
static bool is_proposed(const Proposer *proposer, const Proposal *draft) {
  size_t bytes = sizeof(int) * (size_t)proposer->source->auto_count;
  for (int i = 0; i < proposer->all.count; i++) {
    const Proposal *other = proposer->all.items[i];
    const Choices *a = &draft->choices, *b = &other->choices;
    if (!memcmp(draft->autos, other->autos, bytes) && a->warps == b->warps &&
        a->stages == b->stages && a->copy == b->copy && a->aligned == b->aligned &&
        !a->expected.split == !b->expected.split)
      return true;
  }
  return false;
}

static void search_and_propose(Proposer *proposer, const int *autos, const Kernel *kernel,
                               Aim aim) {
  Choices choices = search_choices(proposer->arena, kernel, proposer->options, aim);
  Proposal draft = {autos, kernel, choices, .microseconds = NULL};
  if (!is_proposed(proposer, &draft))
    add_proposal(proposer, draft, false);
}

static const Proposal *best_for(const Proposer *proposer, int sample) {
  const Proposal *best = proposer->all.items[0];
  for (int i = 1; i < proposer->all.count; i++)
    if (proposer->all.items[i]->microseconds[sample] < best->microseconds[sample])
      best = proposer->all.items[i];
  return best;
}

// The first plan's `auto`s stand in for any that would change the results.
static const Kernel *check_autos(Proposer *proposer, const int **autos) {
  const KernelSource *source = proposer->source;
  const Proposal *first = proposer->all.items[0];
  if (*autos != first->autos) {
    Diagnostics ignored = {.arena = proposer->arena};
    const Kernel *kernel = source->check(source->context, proposer->arena, *autos, &ignored);
    if (kernel && ir_is_retiling(proposer->arena, first->kernel, kernel))
      return kernel;
    proposer->keeps_autos |= kernel != NULL;
  }
  *autos = first->autos;
  return first->kernel;
}

static void propose_expecting(Proposer *proposer, const Proposal *start, Expectation expected) {
  const int *autos = proposer->all.items[0]->autos;
  if (proposer->source->auto_count && !proposer->keeps_autos)
    autos = search_autos_from(proposer->arena, proposer->source, proposer->options, expected,
                              start->autos);
  const Kernel *kernel = check_autos(proposer, &autos);
  search_and_propose(proposer, autos, kernel, (Aim){ALIGNED_ALL, expected});
}

// Only where the first plan's large tiles leave SMs idle.
static bool may_gain_by_split(const Proposer *proposer, LauncherWork work) {
  const BackendOptions *options = proposer->options;
  const Proposal *first = proposer->all.items[0];
  if (!target_has(options->target, FEATURE_CLUSTERS) || options->without >> SCHEDULE_SPLIT & 1)
    return false;
  if (work.points >= 1.5 * card_of(proposer)->sm_count || work.steps < 4)
    return false;
  Choices choices = first->choices;
  choices.expected.split = 2;
  return can_split_loop(proposer->arena, first->kernel, options, choices);
}

double gap_to_roofline(const Proposer *proposer, int index) {
  const Sample *sample = &proposer->samples.list.items[index];
  if (sample->has_odd_size)
    return 0;
  double busy = INFINITY;
  for (int i = 0; i < proposer->all.count; i++)
    busy = fmin(busy, proposer->all.items[i]->products[index]);
  const Proposal *best = best_for(proposer, index);
  double start = card_of(proposer)->launch_microseconds + least_block_microseconds;
  return best->microseconds[index] / (start + fmax(busy, sample->bytes * best->outlook.times.byte));
}

void propose_for_sample(Proposer *proposer, int index) {
  const Sample *sample = &proposer->samples.list.items[index];
  Gauge gauge = gauge_new(proposer->arena, proposer->all.items[0]->kernel);
  LauncherWork first = gauge_work(&gauge, &proposer->samples, sample->sizes);
  Expectation expected = {sample->sizes, .is_exact = true};
  propose_expecting(proposer, best_for(proposer, index), expected);
  expected.split = LAUNCHER_MAX_SPLIT;
  if (may_gain_by_split(proposer, first))
    propose_expecting(proposer, best_for(proposer, index), expected);
}

static bool has_autos_of_another(const Proposer *proposer, const int *autos, Expectation expected) {
  size_t bytes = sizeof(int) * (size_t)proposer->source->auto_count;
  for (int i = 0; i < proposer->all.count; i++) {
    const Proposal *other = proposer->all.items[i];
    if (!memcmp(autos, other->autos, bytes) && !other->choices.expected.split == !expected.split)
      return true;
  }
  return false;
}

void propose_neighbours(Proposer *proposer, const Proposal *middle) {
  const KernelSource *source = proposer->source;
  Expectation expected = middle->choices.expected;
  for (int move = 0; move < 2 * source->auto_count && !proposer->keeps_autos; move++) {
    int *resized =
        arena_copy(proposer->arena, middle->autos, sizeof(int) * (size_t)source->auto_count);
    int index = move / 2, step = larger(source->steps[index], 1);
    resized[index] = move % 2 ? resized[index] * 2 : resized[index] / 2;
    if (!resized[index] || resized[index] % step ||
        has_autos_of_another(proposer, resized, expected))
      continue;
    const int *autos = resized;
    const Kernel *kernel = check_autos(proposer, &autos);
    if (autos == resized)
      search_and_propose(proposer, autos, kernel, (Aim){ALIGNED_ALL, expected});
  }
}

void propose_less_aligned(Proposer *proposer, const Proposal *aligned) {
  Proposal draft = *aligned;
  draft.choices.aligned = ALIGNED_STREAMS;
  add_proposal(proposer, draft, false);
  search_and_propose(proposer, aligned->autos, aligned->kernel,
                     (Aim){ALIGNED_NONE, aligned->choices.expected});
}
