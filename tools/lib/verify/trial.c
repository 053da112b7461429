// Chooses the arguments of a case, runs it on the device and the reference, and reports on it.
#include "tools/lib/verify/trial.h"

#include "tools/lib/run/resident.h"
#include "tools/lib/verify/bindings.h"
#include "tools/lib/verify/inputs.h"
#include "tools/lib/verify/judge.h"

#include <string.h>

enum {
  GUARD_BYTES = 256, // A multiple of every alignment, so it leaves an address's own as it is.
  NAN_FILLER = 0xFF, // NaN in every float type.
  OUTPUT_FILLER = 0xA5,
  MOST_TRIPS = 12, // Enough to go round a ring twice.
  MOST_REDRAWS = 4,
  REDRAW_BUDGETS = 16, // The most that a case may cost for the sake of other scalars.
};

static const double fill_cost = 1.0 / 4; // Of a byte.

// Values serve if this share of each output can show an error. A mask may make half of it -inf.
static const double enough_telling = 0.4;

// A case's arguments.
typedef struct Setup {
  const Trial *trial;
  double *sizes;
  Workload workload;
  Values values;
  Survey survey;
  Reference wanted; // Once the reference has run.
} Setup;

// Aligns each tensor as far as the entry asks and no further. Without gaps a tensor ends with its
// allocation, so that the simulator sees an access beyond it, however far. With gaps, no two
// tensors have the same, so that one's strides do not serve for another.
static void place_tensors(Setup *setup) {
  const Trial *trial = setup->trial;
  const Kernel *kernel = trial->plan.kernel;
  const Entry *entry = trial->plan.entries.items[0];
  bool is_first = entry == trial->verification->plan->entries.items[0];
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    int unit = element_info[parameter->element].bytes;
    for (int j = 0; j < entry->conditions.count; j++)
      if (entry->conditions.items[j].parameter == i && entry->conditions.items[j].alignment > unit)
        unit = entry->conditions.items[j].alignment;
    int guard = trial->kind.has_gaps || parameter->direction != DIRECTION_IN ? GUARD_BYTES : 0;
    Placement placement = {guard + (guard || !is_first ? unit : 0), guard, unit,
                           trial->kind.has_gaps ? 1 + 2 * i : 0,
                           parameter->direction == DIRECTION_OUT ? OUTPUT_FILLER : NAN_FILLER};
    if (!trial->kind.has_gaps && verification_is_simulated(trial->verification))
      placement.after = 0;
    if (parameter->rank)
      workload_place(&setup->workload, i, placement);
  }
}

static bool is_modest(const Survey *survey, const Level *level) {
  return survey->cost <= survey->cost_limit &&
         (level->trips <= MOST_TRIPS || survey->longest_loop <= MOST_TRIPS);
}

static void fill(Setup *setup, Values values) {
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
  if (trial->kind.is_optional && verification->options->assume_aligned &&
      !search_allows(arena, kernel, &wish, setup->sizes))
    return false;

  // A first survey, which needs no memory, rules out most levels.
  Survey *survey = &setup->survey;
  *survey = (Survey){.product_cost = verification_multiply_add_cost(verification),
                     .cost_limit = level->budgets * verification_budget(verification)};
  survey_run(survey, &setup->workload);
  if (!is_modest(survey, level))
    return false;
  place_tensors(setup);
  survey->finds_conflicts = true;
  fill(setup, trial->kind.values);
  return is_modest(survey, level);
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
    draw.integers.unit *= i && setup->survey.conflict ? 8 : 1;
    Setup other = {.trial = trial};
    if (choose_level(arena, &other, draw, REDRAW_BUDGETS) && !other.survey.conflict &&
        other.survey.has_written) {
      *setup = other;
      return;
    }
  }
}

// False if the kernel takes no sizes for this case.
static bool choose_arguments(Arena *arena, Setup *setup) {
  const Trial *trial = setup->trial;
  if (!choose_level(arena, setup, trial->kind.scalars, INFINITY))
    return false;
  if (trial->kind.is_optional)
    return !setup->survey.conflict && !setup->survey.has_wild_start;
  if ((setup->survey.conflict || !setup->survey.has_written) &&
      scalars_count(trial->plan.kernel, &trial->given, false))
    redraw_scalars(arena, setup);
  return true;
}

static void run_reference(Setup *setup) {
  setup->wanted = reference_run(setup->workload.arena, &setup->workload, setup->trial->coverage,
                                setup->survey.has_roundings);
}

// Of the outputs that were written: the least and the mean share that can show an error.
typedef struct Telling {
  double least, mean;
} Telling;

static Telling measure_telling(const Setup *setup) {
  Telling telling = {1, 0};
  int count = 0;
  for (int i = 0; i < setup->workload.kernel->parameters.count; i++) {
    Yield yield = reference_yield(&setup->wanted, i);
    if (!yield.written)
      continue;
    double share = (double)yield.bounded / (double)yield.written;
    telling.least = fmin(telling.least, share);
    telling.mean += (share - telling.mean) / ++count;
  }
  return telling;
}

static bool is_harsh(Values values) {
  return values >= VALUES_WIDE;
}

// Takes the first values on which the reference is finite often enough, or else the best. False
// for extreme values that do not serve, as their case is for nothing else.
static bool choose_values(Setup *setup) {
  if (is_harsh(setup->values)) {
    run_reference(setup);
    if (measure_telling(setup).least >= enough_telling)
      return true;
  }
  if (setup->values == VALUES_EXTREME)
    return false;
  if (setup->values != VALUES_REAL)
    fill(setup, VALUES_REAL);
  run_reference(setup);
  Telling best = measure_telling(setup);
  for (Values values = VALUES_REAL + 1; !is_harsh(values) && best.least < enough_telling;
       values++) {
    if (!inputs_differ(setup->workload.arena, setup->workload.kernel, values))
      continue;
    Setup other = *setup;
    other.workload = workload_copy(setup->workload.arena, &setup->workload);
    fill(&other, values);
    run_reference(&other);
    Telling telling = measure_telling(&other);
    double worthwhile = best.least > 0 ? 1.125 : 1; // The first values are the most varied.
    if (telling.mean > worthwhile * best.mean &&
        (setup->survey.conflict || !other.survey.conflict)) {
      *setup = other;
      best = telling;
    }
  }
  return true;
}

static int count_outputs(const Setup *setup, bool are_exact) {
  const Kernel *kernel = setup->workload.kernel;
  int count = 0;
  for (int i = 0; i < kernel->parameters.count; i++)
    count += kernel->parameters.items[i].direction != DIRECTION_IN &&
             (setup->survey.accuracies[i].error == 0) == are_exact;
  return count;
}

static bool has_contents(const Trial *trial) {
  for (int i = 0; i < trial->plan.kernel->parameters.count; i++)
    if (trial->given.contents[i].items)
      return true;
  return false;
}

// A second opinion has an `earlier` judgement, and is final.
static Judgement run_device(const Setup *setup, const Judgement *earlier, Outcome *outcome) {
  const Trial *trial = setup->trial;
  Arena *arena = setup->workload.arena;
  if (setup->survey.conflict)
    diagnose(
        trial->verification->diagnostics, SEVERITY_WARNING, setup->survey.conflict->location,
        "this touches an element that another grid point writes, so the result is not defined");
  Device *device = trial->verification->device;
  device->launch.sm_limit = trial->kind.most_blocks;
  if (trial->kind.has_gaps && !setup->wanted.undecided)
    reference_spoil_unread(&setup->wanted, &setup->workload);
  Workload got = workload_copy(arena, &setup->workload);
  if (!workload_run(&got, &trial->plan, device, &outcome->entry))
    return (Judgement){.finding = {TILEC_FINDING_LAUNCH_FAILED, TILEC_VERDICT_WRONG}};
  Evidence evidence = {&setup->workload,
                       &got,
                       &setup->wanted,
                       setup->survey.accuracies,
                       .is_exact_only = setup->values == VALUES_INTEGER,
                       .random = earlier ? trial->random : NULL};
  return judge_results(arena, &evidence, has_contents(trial) ? NULL : earlier);
}

static void warn_of_doubt(const Setup *setup, const Judgement *judgement) {
  Diagnostics *diagnostics = setup->trial->verification->diagnostics;
  const Parameter *output = &setup->workload.kernel->parameters.items[judgement->unsure];
  if (setup->wanted.undecided)
    diagnose(diagnostics, SEVERITY_WARNING, setup->wanted.undecided->location,
             "could not check '%s': it differs from the reference, but rounding decides what "
             "happens here",
             output->name);
  else
    diagnose(diagnostics, SEVERITY_WARNING, output->location,
             "could not check '%s': it differs from the reference, but on these values rounding "
             "could do that; give others as NAME=LOW..HIGH or NAME=FILE.npy",
             output->name);
}

static void report(const Setup *setup, tilec_finding finding, const Entry *entry) {
  const Trial *trial = setup->trial;
  const Kernel *kernel = trial->plan.kernel;
  const char **names = ARENA_ARRAY(setup->workload.arena, const char *, sizes_count(kernel));
  double *sizes = ARENA_ARRAY(setup->workload.arena, double, sizes_count(kernel));
  for (int i = 0; i < sizes_count(kernel); i++)
    if (sizes_name(kernel, i)) {
      names[finding.size_count] = sizes_name(kernel, i);
      sizes[finding.size_count++] = setup->sizes[i];
    }
  finding.size_names = names;
  finding.sizes = sizes;
  finding.entry = entry ? entry->name : NULL;
  finding.values = values_names[setup->values];
  finding.is_padded = trial->kind.has_gaps;
  finding.line = trial->line;
  verification_report(trial->verification, finding);
}

static void record(const Setup *setup, const Judgement *judgement, Outcome *outcome) {
  const Trial *trial = setup->trial;
  const Kernel *kernel = trial->plan.kernel;
  tilec_verdict verdict = judgement->finding.verdict;
  outcome->has_failed = verdict == TILEC_VERDICT_WRONG;
  if (verdict == TILEC_VERDICT_UNSURE)
    warn_of_doubt(setup, judgement);
  bool is_whole = setup->values != VALUES_INTEGER || !count_outputs(setup, false);
  for (int i = 0; is_whole && i < trial->coverage->goals.count; i++) {
    const Goal *goal = &trial->coverage->goals.items[i];
    bool lacks_output = verdict == TILEC_VERDICT_NOTHING && goal_needs_output(goal);
    // Other values, such as the far ones, may be steep on one side only.
    bool lacks_a_side = goal->event == EVENT_STEEP && setup->values != VALUES_EXTREME;
    outcome->reached[i] |= setup->wanted.reached[i] && !lacks_output && !lacks_a_side;
  }
  for (int i = 0; i < kernel->parameters.count; i++) {
    if (setup->values == VALUES_INTEGER && setup->survey.accuracies[i].error > 0)
      continue;
    outcome->yields[i] = yields_joined(outcome->yields[i], reference_yield(&setup->wanted, i));
  }
  if (!trial->kind.is_quiet || verdict >= TILEC_VERDICT_UNSURE)
    report(setup, judgement->finding, outcome->entry);
}

// Integers first, where the case has them and they make an output exact.
static void try_values(Setup *setup, Outcome *outcome) {
  if (setup->values == VALUES_INTEGER && count_outputs(setup, true)) {
    run_reference(setup);
    if (measure_telling(setup).least >= enough_telling) {
      Judgement judgement = run_device(setup, NULL, outcome);
      record(setup, &judgement, outcome);
      if (outcome->has_failed || !count_outputs(setup, false))
        return;
    }
  }
  if (!choose_values(setup))
    return;
  Judgement first = run_device(setup, NULL, outcome);
  if (first.finding.verdict != TILEC_VERDICT_UNSURE)
    record(setup, &first, outcome);
  if (outcome->has_failed || (first.finding.verdict != TILEC_VERDICT_UNSURE && !first.has_excusals))
    return;
  // What rounding did does not happen again on other values, and what the code does will.
  bool has_overflowed = setup->values == VALUES_REAL && measure_telling(setup).least < 1 &&
                        inputs_differ(setup->workload.arena, setup->workload.kernel, VALUES_MIDDLE);
  fill(setup, has_overflowed ? VALUES_MIDDLE : setup->values);
  run_reference(setup);
  Judgement second = run_device(setup, &first, outcome);
  if (second.finding.verdict == TILEC_VERDICT_UNSURE && is_harsh(setup->values)) {
    fill(setup, VALUES_REAL); // They were too harsh for this kernel.
    try_values(setup, outcome);
  } else {
    record(setup, &second, outcome);
  }
}

static void explain_refusal(const Setup *setup) {
  const Verification *verification = setup->trial->verification;
  const Kernel *kernel = verification->plan->kernel;
  const Parameter *tensor = NULL;
  const char *complaint =
      bindings_find_wrong_shape(&setup->trial->given, &setup->workload, setup->sizes, &tensor);
  if (complaint) {
    diagnose(verification->diagnostics, SEVERITY_ERROR, tensor->location, "%s", complaint);
    return;
  }
  workload_check(verification->task, &setup->workload); // It names the `require` that fails.
  diagnose(verification->diagnostics, SEVERITY_ERROR, kernel->location,
           "found no sizes that %s takes; give some as NAME=NUMBER", kernel->name);
}

static double cost_of(const Setup *setup) {
  return setup->survey.cost + fill_cost * workload_bytes(&setup->workload);
}

Outcome trial_run(Arena *arena, const Trial *trial) {
  const Kernel *kernel = trial->plan.kernel;
  Arena *scratch = arena_open_scratch(arena);
  Setup setup = {.trial = trial};
  Outcome outcome = {.has_run = choose_arguments(scratch, &setup),
                     .reached = ARENA_ARRAY(arena, bool, trial->coverage->goals.count),
                     .yields = ARENA_ARRAY(arena, Yield, kernel->parameters.count)};
  if (outcome.has_run) {
    outcome.sizes = arena_copy(arena, setup.sizes, sizeof(double) * sizes_count(kernel));
    outcome.cost = cost_of(&setup);
    outcome.has_failed = !workload_check(trial->verification->task, &setup.workload);
    if (!outcome.has_failed)
      try_values(&setup, &outcome);
  } else if (!trial->kind.is_optional) {
    explain_refusal(&setup);
    outcome.has_failed = true;
  }
  arena_close_scratch(arena);
  return outcome;
}

Probe trial_probe(Arena *arena, const Trial *trial) {
  Arena *scratch = arena_open_scratch(arena);
  Setup setup = {.trial = trial};
  int count = trial->coverage->goals.count;
  Probe probe = {.reached = ARENA_ARRAY(arena, bool, count)};
  if (choose_arguments(scratch, &setup)) {
    setup.wanted = reference_run(scratch, &setup.workload, trial->coverage, false);
    memcpy(probe.reached, setup.wanted.reached, sizeof(bool) * count);
    probe.is_telling = measure_telling(&setup).least >= enough_telling;
    probe.cost = cost_of(&setup);
  }
  arena_close_scratch(arena);
  return probe;
}
