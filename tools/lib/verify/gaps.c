// Each warning names the given values that may be why, and none repeats what another implies.
#include "tools/lib/verify/gaps.h"

#include "tools/lib/verify/choices.h"
#include "tools/lib/verify/steer.h"

// The names of what the caller has settled or narrowed, of the things that a goal depends on.
static const char *name_given_causes(const Progress *progress, const Goal *goal) {
  const Kernel *kernel = progress->plan.kernel;
  const Given *given = &progress->verification->given;
  bool can_move = steer_can_move(kernel, given, goal);
  Text names = {.arena = progress->arena};
  for (int i = 0; i < kernel->dimensions.count; i++) {
    // What `-D` fixed is a constant like any other, and leaves no trace in the causes.
    const Dimension *dimension = &kernel->dimensions.items[i];
    bool is_cause = dimension->is_fixed ? !can_move : goal->causes.dimensions & causes_bit(i);
    if (is_cause && (!isnan(given->sizes[i]) || given->ranges[i].is_set))
      text_format(&names, "%s%s", names.length ? ", " : "", dimension->name);
  }
  for (int i = 0; i < kernel->parameters.count; i++)
    if (goal->causes.parameters & causes_bit(i) &&
        (!given_leaves_open(given, kernel, i) || given->ranges[sizes_of_scalar(kernel, i)].is_set))
      text_format(&names, "%s%s", names.length ? ", " : "", kernel->parameters.items[i].name);
  return text_string(&names);
}

// Whether the loop or the side of a branch that holds the op gets a warning itself.
static bool is_in_missed_region(const Progress *progress, const Op *op) {
  for (int i = 0; i < progress->coverage.goals.count; i++) {
    const Goal *goal = &progress->coverage.goals.items[i];
    if (goal->op == op->block->owner && goal->event == goal_of_region(op->block).event)
      return !progress->reached[i];
  }
  return false;
}

// A function is inlined wherever it is called, and one call is enough for its source.
static bool is_reached_in_other_call(const Progress *progress, const Goal *goal) {
  for (int i = 0; i < progress->coverage.goals.count; i++) {
    const Goal *other = &progress->coverage.goals.items[i];
    if ((progress->reached[i] || progress->is_excused[i]) && other->event == goal->event &&
        other->op->code == goal->op->code && location_same(other->op->location, goal->op->location))
      return true;
  }
  return false;
}

// It gives up on a value that has very many uses.
static bool feeds_only_assertions(const Op *op, int *steps_left) {
  if (op->code == OP_ASSERT)
    return true;
  if (op->results.count != 1 || !op_result(op)->uses || op_has_effect(op) || op_has_regions(op) ||
      --*steps_left < 0)
    return false;
  for (const Use *use = op_result(op)->uses; use; use = use->next)
    if (!feeds_only_assertions(use->user, steps_left))
      return false;
  return true;
}

// The cases are still steered to break an assertion, but its condition is meant to go one way.
static bool is_in_assertion(const Op *op) {
  int steps_left = 64;
  return op_is_choice(op) && feeds_only_assertions(op, &steps_left);
}

static bool is_missed(const Progress *progress, int index) {
  const Goal *goal = &progress->coverage.goals.items[index];
  return goal->is_required && !progress->reached[index] && !progress->is_excused[index] &&
         !(goal->is_on_data && is_reached_in_other_call(progress, goal)) &&
         !is_in_assertion(goal->op);
}

// Whether an `if` or a `where` on the op's line gets a warning itself.
static bool is_in_missed_choice(const Progress *progress, const Op *op) {
  for (int i = 0; i < progress->coverage.goals.count; i++) {
    const Goal *goal = &progress->coverage.goals.items[i];
    if (is_missed(progress, i) && location_same_line(goal->op->location, op->location) &&
        (goal->op->code == OP_IF || goal->op->code == OP_SELECT))
      return true;
  }
  return false;
}

// Whether the warning about another goal says enough.
static bool is_implied(const Progress *progress, int index) {
  const Goal *goal = &progress->coverage.goals.items[index];
  bool follows_its_region =
      goal->op->code == OP_LOAD || goal_is_for_warning(&progress->coverage, index);
  if (follows_its_region && is_in_missed_region(progress, goal->op))
    return true;
  return goal->is_on_data && goal->op->code != OP_SELECT && is_in_missed_choice(progress, goal->op);
}

static void warn_of_goal(const Progress *progress, int index) {
  const Goal *goal = &progress->coverage.goals.items[index];
  Causes causes = goal->causes;
  if (!progress->has_launched)
    causes = causes_joined(causes, progress->coverage.grid_causes);
  const char *names = name_given_causes(progress, &(Goal){.causes = causes});
  bool is_edge = goal_is_for_warning(&progress->coverage, index) && goal->op->code != OP_SELECT;
  if (is_edge && (*names || is_in_missed_choice(progress, goal->op)))
    return;
  diagnose(progress->verification->diagnostics, SEVERITY_WARNING, goal->op->location,
           "%s%s%s, so it is not verified", goal_describe_miss(goal),
           *names ? " with the given " : "", names);
}

// What the full-size cases wrote to an output, or failing that the small ones.
static OutputSummary best_summary(const Progress *progress, int parameter) {
  OutputSummary full = progress->summaries[REACH_FULL][parameter];
  return full.written ? full : progress->summaries[REACH_SMALL][parameter];
}

static void warn_of_output(const Progress *progress, int parameter) {
  const Parameter *output = &progress->plan.kernel->parameters.items[parameter];
  Diagnostics *diagnostics = progress->verification->diagnostics;
  OutputSummary summary = best_summary(progress, parameter);
  if (summary.written && !summary.finite) {
    diagnose(diagnostics, SEVERITY_WARNING, output->location,
             "could not check '%s': no case wrote a finite value to it at full size; give other "
             "values as NAME=LOW..HIGH or NAME=FILE.npy",
             output->name);
  } else if (progress_has_one_value(progress, parameter)) {
    const char *names =
        name_given_causes(progress, &(Goal){.causes = progress->coverage.output_causes[parameter]});
    double value = summary.least == 0 ? 0 : summary.least; // Never -0.
    diagnose(diagnostics, SEVERITY_WARNING, output->location,
             "could not check '%s': it never got any value but %g%s%s, so it is not verified",
             output->name, value, *names ? " with the given " : "", names);
  }
}

void warn_of_gaps(const Progress *progress) {
  const Kernel *kernel = progress->plan.kernel;
  for (int i = 0; i < progress->coverage.goals.count; i++)
    if (is_missed(progress, i) && !is_implied(progress, i))
      warn_of_goal(progress, i);
  bool has_written = false;
  for (int i = 0; i < kernel->parameters.count; i++) {
    has_written |= best_summary(progress, i).written > 0;
    warn_of_output(progress, i);
  }
  if (!has_written)
    diagnose(progress->verification->diagnostics, SEVERITY_WARNING, kernel->location,
             "could not check %s: no case wrote anything", kernel->name);
}
