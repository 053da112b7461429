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

// Values serve if this fraction of each output can show an error. A mask may make half of it -inf.
static const double enough_checkable = 0.4;

// A case's arguments.
typedef struct Setup {
  const Trial *trial;
  double *sizes;
  Workload workload;
  Values values;
  Survey survey;
  Reference wanted; // Once the reference has run.
} Setup;

static int alignment_asked(const Entry *entry, const Kernel *kernel, int parameter) {
  int alignment = element_info[kernel->parameters.items[parameter].element].bytes;
  for (int i = 0; i < entry->conditions.count; i++) {
    const Condition *condition = &entry->conditions.items[i];
    if (condition->parameter == parameter && condition->alignment > alignment)
      alignment = condition->alignment;
  }
  return alignment;
}

static Placement choose_placement(const Trial *trial, int parameter) {
  const Entry *entry = trial->plan.entries.items[0];
  Direction direction = trial->plan.kernel->parameters.items[parameter].direction;
  bool has_gaps = trial->kind.has_gaps;
  int alignment = alignment_asked(entry, trial->plan.kernel, parameter);
  int guard = has_gaps || direction != DIRECTION_IN ? GUARD_BYTES : 0;
  Placement placement = {.before = guard,
                         .after = guard,
                         .stride_unit = alignment,
                         .filler = direction == DIRECTION_OUT ? OUTPUT_FILLER : NAN_FILLER};
  // The tensor is aligned as far as the entry asks and no further, which also keeps the launcher
  // from taking an earlier entry.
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
  *survey = (Survey){.multiply_add_cost = verification_multiply_add_cost(verification),
                     .cost_limit = level->budgets * verification_budget(verification)};
  survey_run(survey, &setup->workload);
  if (!is_affordable(survey, level))
    return false;
  place_tensors(setup);
  survey->finds_conflicts = true;
  fill(setup, trial->kind.values);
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

// False if the kernel takes no sizes for this case.
static bool choose_arguments(Arena *arena, Setup *setup) {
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

static void run_reference(Setup *setup) {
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

static bool is_harsh(Values values) {
  return values >= VALUES_WIDE;
}

// Takes these values in place of the present ones if clearly more of the outputs can be checked.
static void take_values_if_better(Setup *setup, Values values, Checkable *best) {
  Setup other = *setup;
  other.workload = workload_copy(setup->workload.arena, &setup->workload);
  fill(&other, values);
  run_reference(&other);
  Checkable checkable = measure_checkable(&other);
  double worthwhile = best->least > 0 ? 1.125 : 1; // The first values are the most varied.
  bool adds_conflict = other.survey.conflict && !setup->survey.conflict;
  if (checkable.mean > worthwhile * best->mean && !adds_conflict) {
    *setup = other;
    *best = checkable;
  }
}

// Takes the first values on which the reference is finite often enough, or else the best. False
// for extreme values that do not serve, as their case is for nothing else.
static bool choose_values(Setup *setup) {
  static const Values milder[] = {VALUES_MIDDLE, VALUES_POSITIVE, VALUES_TINY};
  if (is_harsh(setup->values)) {
    run_reference(setup);
    if (measure_checkable(setup).least >= enough_checkable)
      return true;
  }
  if (setup->values == VALUES_EXTREME)
    return false;
  if (setup->values != VALUES_REAL)
    fill(setup, VALUES_REAL);
  run_reference(setup);
  Checkable best = measure_checkable(setup);
  for (int i = 0; i < COUNT_OF(milder) && best.least < enough_checkable; i++)
    if (inputs_differ(setup->workload.arena, setup->workload.kernel, milder[i]))
      take_values_if_better(setup, milder[i], &best);
  return true;
}

// Whether some output is exact on these values, or whether some is not.
static bool has_output(const Setup *setup, bool is_exact) {
  const Kernel *kernel = setup->workload.kernel;
  for (int i = 0; i < kernel->parameters.count; i++)
    if (kernel->parameters.items[i].direction != DIRECTION_IN &&
        (setup->survey.accuracies[i].error == 0) == is_exact)
      return true;
  return false;
}

static bool has_exact_output(const Setup *setup) {
  return has_output(setup, true);
}

static bool has_rounded_output(const Setup *setup) {
  return has_output(setup, false);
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
    reference_poison_unread(&setup->wanted, &setup->workload);
  Workload got = workload_copy(arena, &setup->workload);
  if (!workload_run(&got, &trial->plan, device, &outcome->entry))
    return (Judgement){
        .finding = {.kind = TILEC_FINDING_LAUNCH_FAILED, .verdict = TILEC_VERDICT_WRONG}};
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

static void record_goals(const Setup *setup, tilec_verdict verdict, Outcome *outcome) {
  const Coverage *coverage = setup->trial->coverage;
  for (int i = 0; i < coverage->goals.count; i++) {
    const Goal *goal = &coverage->goals.items[i];
    bool lacks_output = verdict == TILEC_VERDICT_NOTHING && goal_needs_output(goal);
    // Other values, such as the far ones, may be steep on one side only.
    bool lacks_a_side = goal->event == EVENT_STEEP && setup->values != VALUES_EXTREME;
    outcome->reached[i] |= setup->wanted.reached[i] && !lacks_output && !lacks_a_side;
  }
}

// On integers, only the exact outputs were compared.
static void record(const Setup *setup, const Judgement *judgement, Outcome *outcome) {
  tilec_verdict verdict = judgement->finding.verdict;
  bool is_on_integers = setup->values == VALUES_INTEGER;
  outcome->has_failed = verdict == TILEC_VERDICT_WRONG;
  if (verdict == TILEC_VERDICT_UNSURE)
    warn_of_doubt(setup, judgement);
  if (!is_on_integers || !has_rounded_output(setup))
    record_goals(setup, verdict, outcome);
  for (int i = 0; i < setup->workload.kernel->parameters.count; i++) {
    if (is_on_integers && setup->survey.accuracies[i].error > 0)
      continue;
    outcome->summaries[i] =
        summaries_joined(outcome->summaries[i], reference_summary(&setup->wanted, i));
  }
  if (!setup->trial->kind.is_quiet || verdict >= TILEC_VERDICT_UNSURE)
    report(setup, judgement->finding, outcome->entry);
}

// Checks the outputs that integers make exact. True if that settles the case.
static bool try_integers(Setup *setup, Outcome *outcome) {
  if (!has_exact_output(setup))
    return false;
  run_reference(setup);
  if (measure_checkable(setup).least < enough_checkable)
    return false;
  Judgement judgement = run_device(setup, NULL, outcome);
  record(setup, &judgement, outcome);
  return outcome->has_failed || !has_rounded_output(setup);
}

// What rounding did does not happen again on other values, and what the code does will.
static Judgement get_second_opinion(Setup *setup, const Judgement *first, Outcome *outcome) {
  bool has_overflowed = setup->values == VALUES_REAL && measure_checkable(setup).least < 1 &&
                        inputs_differ(setup->workload.arena, setup->workload.kernel, VALUES_MIDDLE);
  fill(setup, has_overflowed ? VALUES_MIDDLE : setup->values);
  run_reference(setup);
  return run_device(setup, first, outcome);
}

static void try_values(Setup *setup, Outcome *outcome) {
  if (setup->values == VALUES_INTEGER && try_integers(setup, outcome))
    return;
  if (!choose_values(setup))
    return;
  Judgement first = run_device(setup, NULL, outcome);
  if (first.finding.verdict != TILEC_VERDICT_UNSURE) {
    record(setup, &first, outcome);
    if (outcome->has_failed || !first.has_excusals)
      return;
  }
  Judgement second = get_second_opinion(setup, &first, outcome);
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
                     .summaries = ARENA_ARRAY(arena, OutputSummary, kernel->parameters.count)};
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
    probe.is_checkable = measure_checkable(&setup).least >= enough_checkable;
    probe.cost = cost_of(&setup);
  }
  arena_close_scratch(arena);
  return probe;
}
