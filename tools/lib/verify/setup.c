// Takes the first of a case's levels of size that it can afford, and the first values on which the
// reference's outputs can show an error.
#include "tools/lib/verify/setup.h"

#include "tools/lib/verify/inputs.h"

enum {
  GUARD_BYTES = 256, // A multiple of every alignment, so it leaves an address's own as it is.
  NAN_FILLER = 0xFF, // NaN in every float type.
  OUTPUT_FILLER = 0xA5,
  MOST_TRIPS = 12, // Enough to go round a ring twice.
  MOST_REDRAWS = 4,
  REDRAW_BUDGETS = 16, // The most that a case may cost for the sake of other scalars.
};

// Values serve if this fraction of each output can show an error. A mask may make half of it -inf.
static const double enough_checkable = 0.4;

static int alignment_asked(const Entry *entry, const Kernel *kernel, int parameter) {
  int alignment = element_info[kernel->parameters.items[parameter].element].bytes;
  for (int i = 0; i < entry->conditions.count; i++) {
    const Condition *condition = &entry->conditions.items[i];
    if (condition->parameter == parameter && condition->alignment > alignment)
      alignment = condition->alignment;
  }
  return alignment;
}

// An access that may count on less than 16 bytes has a way for each alignment. So they go round,
// from case to case and from tensor to tensor.
static int alignment_in_turn(const Trial *trial, int parameter) {
  static const int turns[ALIGNMENT_TURNS] = {1, 16, 8, 4};
  return turns[(trial->earlier.count + parameter) % ALIGNMENT_TURNS];
}

// Whether a tensor must be less aligned than its turn says, to keep this case from an earlier
// entry.
static bool keeps_from_entry(const Trial *trial, const Entry *earlier, int parameter) {
  const Kernel *kernel = trial->plan.kernel;
  int last = -1;
  for (int i = 0; i < kernel->parameters.count; i++) {
    int asked = alignment_asked(earlier, kernel, i);
    if (asked <= alignment_asked(trial->plan.entries.items[0], kernel, i))
      continue;
    if (alignment_in_turn(trial, i) < asked)
      return false;
    last = i;
  }
  return parameter == last;
}

static int choose_alignment(const Trial *trial, int parameter) {
  const Kernel *kernel = trial->plan.kernel;
  const Entry *entry = trial->plan.entries.items[0];
  Entry *const *entries = trial->verification->plan->entries.items;
  int least = alignment_asked(entry, kernel, parameter);
  if (entry == entries[0] && !trial->plan.is_optional &&
      !kernel->parameters.items[parameter].alignment)
    return least;
  int alignment = alignment_in_turn(trial, parameter);
  for (int i = 0; entries[i] != entry; i++)
    if (keeps_from_entry(trial, entries[i], parameter))
      alignment = smaller(alignment, alignment_asked(entries[i], kernel, parameter) / 2);
  return larger(alignment, least);
}

static Placement choose_placement(const Trial *trial, int parameter) {
  const Entry *entry = trial->plan.entries.items[0];
  Direction direction = trial->plan.kernel->parameters.items[parameter].direction;
  bool has_gaps = trial->kind.has_gaps;
  int alignment = choose_alignment(trial, parameter);
  int guard = has_gaps || direction != DIRECTION_IN ? GUARD_BYTES : 0;
  Placement placement = {.before = guard,
                         .after = guard,
                         .stride_unit = alignment,
                         .filler = direction == DIRECTION_OUT ? OUTPUT_FILLER : NAN_FILLER};
  // The tensor is aligned so far and no further.
  bool is_first_entry = entry == trial->verification->plan->entries.items[0];
  if (guard || !is_first_entry)
    placement.before += alignment;
  if (has_gaps) // No two tensors have the same, so that one's strides do not serve for another.
    placement.gap_units = 1 + 2 * parameter;
  else if (verification_is_simulated(trial->verification))
    placement.after = 0; // The simulator then sees an access beyond the tensor, however far.
  return placement;
}

static void place_tensors(Setup *setup) {
  const Kernel *kernel = setup->trial->plan.kernel;
  for (int i = 0; i < kernel->parameters.count; i++)
    if (kernel->parameters.items[i].rank)
      workload_place(&setup->workload, i, choose_placement(setup->trial, i));
}

static bool is_affordable(const Survey *survey, const Level *level) {
  return survey->cost <= survey->cost_limit &&
         (level->trips <= MOST_TRIPS || survey->longest_loop <= MOST_TRIPS);
}

void setup_fill(Setup *setup, Values values) {
  setup->values = values;
  inputs_fill(&setup->workload, values, &setup->trial->given, setup->trial->random, &setup->survey);
  if (values == VALUES_EXTREME)
    extremes_apply(&setup->workload, setup->trial->kind.extreme,
                   setup->trial->coverage->steering_causes, &setup->trial->given,
                   setup->trial->random, &setup->survey);
}

// Makes the workload. False if the kernel takes no such sizes, or they cost too much.
static bool try_level(Arena *arena, Setup *setup, const Level *level, const double *scalars) {
  const Trial *trial = setup->trial;
  const Verification *verification = trial->verification;
  const Kernel *kernel = trial->plan.kernel;
  Wish wish = {.extents = {level->points, level->tiles, level->trips, 0, trial->kind.edge},
               .entry = trial->plan.entries.items[0],
               .is_optional = trial->kind.is_optional,
               .numbers = scalars,
               .given = &trial->given,
               .earlier = trial->earlier};
  setup->sizes = arena_copy(arena, trial->given.sizes, sizeof(double) * sizes_count(kernel));
  bool is_allowed = search_sizes(arena, kernel, &wish, trial->random, setup->sizes);
  setup->workload = workload_new(arena, verification->source, kernel, setup->sizes);
  if (!is_allowed || (trial->kind.is_optional && !workload_is_taken(&setup->workload)))
    return false;
  // With no other entry to fall back on, misaligned rows would be refused.
  bool is_alone =
      trial->plan.is_optional || (trial->kind.is_optional && verification->options->assume_aligned);
  if (is_alone && !search_allows(arena, kernel, &wish, setup->sizes))
    return false;

  // A first survey, which needs no memory, rules out most levels.
  Survey *survey = &setup->survey;
  *survey = (Survey){.multiply_add_cost = verification_multiply_add_cost(verification),
                     .cost_limit = level->budgets * verification_budget(verification)};
  survey_run(survey, &setup->workload);
  if (!is_affordable(survey, level))
    return false;
  place_tensors(setup);
  survey->finds_conflicts = true;
  setup_fill(setup, trial->kind.values);
  return is_affordable(survey, level);
}

static bool choose_level(Arena *arena, Setup *setup, Draw draw, double most_budgets) {
  const Trial *trial = setup->trial;
  const double *scalars =
      scalars_draw(arena, trial->plan.kernel, &trial->given, draw, trial->random);
  for (int i = 0; i < MOST_LEVELS; i++) {
    Level level = trial->kind.levels[i];
    if (i > 0 && level.budgets == 0) // The end of the list.
      break;
    level.budgets = fmin(level.budgets, most_budgets);
    if (try_level(arena, setup, &level, scalars)) {
      setup->survey.cost_limit = INFINITY;
      return true;
    }
  }
  return false;
}

// Scalars may make a case's points collide, as a stride that is less than a tile does, or leave it
// nothing to write. Then the other order is tried, and larger integers.
static void redraw_scalars(Arena *arena, Setup *setup) {
  const Trial *trial = setup->trial;
  Draw draw = trial->kind.scalars;
  for (int i = 0; i < MOST_REDRAWS; i++) {
    draw.is_descending = !draw.is_descending;
    draw.turn++;
    if (i > 0 && setup->survey.conflict)
      draw.integers.unit *= 8;
    Setup other = {.trial = trial};
    if (choose_level(arena, &other, draw, REDRAW_BUDGETS) && !other.survey.conflict &&
        other.survey.has_written) {
      *setup = other;
      return;
    }
  }
}

bool setup_choose_arguments(Arena *arena, Setup *setup) {
  const Trial *trial = setup->trial;
  if (!choose_level(arena, setup, trial->kind.scalars, INFINITY))
    return false;
  if (trial->kind.is_optional)
    return !setup->survey.conflict && !setup->survey.has_overflowing_start;
  if ((setup->survey.conflict || !setup->survey.has_written) &&
      scalars_count(trial->plan.kernel, &trial->given, false))
    redraw_scalars(arena, setup);
  return true;
}

void setup_run_reference(Setup *setup) {
  setup->wanted = reference_run(setup->workload.arena, &setup->workload, setup->trial->coverage,
                                setup->survey.has_roundings);
}

// Of the outputs that were written: the least and the mean fraction that can show an error.
typedef struct Checkable {
  double least, mean;
} Checkable;

static Checkable measure_checkable(const Setup *setup) {
  Checkable checkable = {1, 0};
  int count = 0;
  for (int i = 0; i < setup->workload.kernel->parameters.count; i++) {
    OutputSummary summary = reference_summary(&setup->wanted, i);
    if (!summary.written)
      continue;
    double fraction = (double)summary.bounded / (double)summary.written;
    checkable.least = fmin(checkable.least, fraction);
    checkable.mean += (fraction - checkable.mean) / ++count;
  }
  return checkable;
}

bool setup_is_checkable(const Setup *setup) {
  return measure_checkable(setup).least >= enough_checkable;
}

bool setup_is_fully_checkable(const Setup *setup) {
  return measure_checkable(setup).least >= 1;
}

bool setup_has_harsh_values(const Setup *setup) {
  return setup->values >= VALUES_WIDE;
}

// Takes these values in place of the present ones if clearly more of the outputs can be checked.
static void take_values_if_better(Setup *setup, Values values, Checkable *best) {
  Setup other = *setup;
  other.workload = workload_copy(setup->workload.arena, &setup->workload);
  setup_fill(&other, values);
  setup_run_reference(&other);
  Checkable checkable = measure_checkable(&other);
  double worthwhile = best->least > 0 ? 1.125 : 1; // The first values are the most varied.
  bool adds_conflict = other.survey.conflict && !setup->survey.conflict;
  if (checkable.mean > worthwhile * best->mean && !adds_conflict) {
    *setup = other;
    *best = checkable;
  }
}

bool setup_choose_values(Setup *setup) {
  static const Values milder[] = {VALUES_MIDDLE, VALUES_POSITIVE, VALUES_TINY};
  if (setup_has_harsh_values(setup)) {
    setup_run_reference(setup);
    if (setup_is_checkable(setup))
      return true;
  }
  if (setup->values == VALUES_EXTREME)
    return false;
  if (setup->values != VALUES_REAL)
    setup_fill(setup, VALUES_REAL);
  setup_run_reference(setup);
  Checkable best = measure_checkable(setup);
  for (int i = 0; i < COUNT_OF(milder) && best.least < enough_checkable; i++)
    if (inputs_differ(setup->workload.arena, setup->workload.kernel, milder[i]))
      take_values_if_better(setup, milder[i], &best);
  return true;
}
