// Runs a case on the device and the reference, and reports on it. setup.c chooses its arguments.
#include "tools/lib/verify/trial.h"

#include "tools/lib/run/resident.h"
#include "tools/lib/verify/bindings.h"
#include "tools/lib/verify/inputs.h"
#include "tools/lib/verify/judge.h"
#include "tools/lib/verify/setup.h"

#include <string.h>

static const double fill_cost = 1.0 / 4; // Of a byte.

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
  if (trial->kind.has_gaps && !setup->wanted.undecided && !setup->wanted.unordered)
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
  if (reference_is_unordered(&setup->wanted, judgement->unsure))
    diagnose(diagnostics, SEVERITY_WARNING, setup->wanted.unordered->location,
             "could not check '%s': it differs from the reference, but these old values depend on "
             "the order of the atomics",
             output->name);
  else if (setup->wanted.undecided)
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
  if (trial->aim) {
    Location location = trial->aim->location;
    finding.line = location.line;
    finding.imported_file = location.import ? location.import->name : NULL;
  }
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
  setup_run_reference(setup);
  if (!setup_is_checkable(setup) || setup->wanted.failure.assertion)
    return false;
  Judgement judgement = run_device(setup, NULL, outcome);
  record(setup, &judgement, outcome);
  return outcome->has_failed || !has_rounded_output(setup);
}

// What rounding did does not happen again on other values, and what the code does will.
static Judgement get_second_opinion(Setup *setup, const Judgement *first, Outcome *outcome) {
  bool has_overflowed = setup->values == VALUES_REAL && !setup_is_fully_checkable(setup) &&
                        inputs_differ(setup->workload.arena, setup->workload.kernel, VALUES_MIDDLE);
  setup_fill(setup, has_overflowed ? VALUES_MIDDLE : setup->values);
  setup_run_reference(setup);
  return setup->wanted.failure.assertion ? *first : run_device(setup, first, outcome);
}

static void report_assertion(const Setup *setup) {
  Failure failure = setup->wanted.failure;
  diagnose(setup->trial->verification->diagnostics, SEVERITY_ERROR, failure.assertion->location,
           "%s, in the reference; if it asks something of the inputs, give them as NAME=NUMBER, "
           "NAME=LOW..HIGH or NAME=FILE.npy, or else leave it out with -D NDEBUG=1",
           failure.message);
}

static void try_values(Setup *setup, Outcome *outcome) {
  if (setup->values == VALUES_INTEGER && try_integers(setup, outcome))
    return;
  if (!setup_choose_values(setup))
    return;
  if (setup->wanted.failure.assertion && setup->values != VALUES_REAL) {
    setup_fill(setup, VALUES_REAL); // An assertion may well rule the others out.
    setup_run_reference(setup);
  }
  if (setup->wanted.failure.assertion) {
    report_assertion(setup);
    outcome->has_failed = true;
    return;
  }
  Judgement first = run_device(setup, NULL, outcome);
  if (first.finding.verdict != TILEC_VERDICT_UNSURE) {
    record(setup, &first, outcome);
    if (outcome->has_failed || !first.has_excusals)
      return;
  }
  Judgement second = get_second_opinion(setup, &first, outcome);
  if (second.finding.verdict == TILEC_VERDICT_UNSURE && setup_has_harsh_values(setup)) {
    setup_fill(setup, VALUES_REAL); // They were too harsh for this kernel.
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
  Outcome outcome = {.has_run = setup_choose_arguments(scratch, &setup),
                     .reached = ARENA_ARRAY(arena, bool, trial->coverage->goals.count),
                     .summaries = ARENA_ARRAY(arena, OutputSummary, kernel->parameters.count)};
  if (outcome.has_run) {
    outcome.sizes = arena_copy(arena, setup.sizes, sizeof(double) * sizes_count(kernel));
    outcome.cost = cost_of(&setup);
    outcome.has_failed = !workload_check(trial->verification->task, &setup.workload);
    if (!outcome.has_failed)
      try_values(&setup, &outcome);
  } else if (!trial->kind.is_optional && !trial->plan.is_optional) {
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
  if (setup_choose_arguments(scratch, &setup)) {
    setup.wanted = reference_run(scratch, &setup.workload, trial->coverage, false);
    memcpy(probe.reached, setup.wanted.reached, sizeof(bool) * count);
    probe.is_checkable = setup_is_checkable(&setup);
    probe.cost = cost_of(&setup);
  }
  arena_close_scratch(arena);
  return probe;
}
