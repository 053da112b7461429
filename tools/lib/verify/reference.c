// Observers of the evaluator: one keeps the margins and the coverage, and one perturbs results.
#include "tools/lib/verify/reference.h"

#include "tools/lib/verify/margin.h"
#include "tools/lib/verify/order.h"

#include <math.h>
#include <string.h>

typedef struct Run {
  Reference reference;
  bool has_margins;
  Inside *insides;    // By value id.
  ValueArrays values; // Of the op in hand.
  Arrivals arrivals;
} Run;

static double read_element(const Run *run, const Op *op, Accessed at) {
  return element_read(accessed_tile(op)->type.element,
                      run->reference.workload.arguments[op->slice.parameter].data, at.offset);
}

static void follow_element(void *context, const Op *op, Accessed at) {
  const Run *run = context;
  const Value *tile = accessed_tile(op);
  int parameter = op->slice.parameter;
  bool *flags = op->code == OP_LOAD ? run->reference.was_read[parameter]
                                    : run->reference.written[parameter].flags;
  if (flags)
    flags[at.offset] = true;
  if (!run->has_margins)
    return;
  Element element = tile->type.element;
  double value = run->values[tile->id][at.index],
         *margin = &margins_of(run->values, tile)[at.index];
  double *stored = run->reference.written[parameter].margins;
  if (old_values(op))
    margins_of(run->values, old_values(op))[at.index] =
        stored[at.offset] + margin_of_flushing(element, run->values[old_values(op)->id][at.index]);
  if (op->code == OP_LOAD)
    *margin = (stored ? stored[at.offset] : 0) + margin_of_flushing(element, value);
  else if (op->code == OP_STORE)
    stored[at.offset] = *margin;
  else if (op->slice.combine != OP_ADD)
    stored[at.offset] = fmax(fmax(stored[at.offset], *margin),
                             margin_of_flushing(element, read_element(run, op, at)));
  else
    stored[at.offset] += *margin + margin_of_atomic(element, value, read_element(run, op, at));
}

// Where a scatter names a position twice, a device may keep another value than the reference did.
static void allow_for_other_value(void *context, const Op *op, Accessed at) {
  const Run *run = context;
  const Value *tile = stored_value(op);
  const Written *written = &run->reference.written[op->slice.parameter];
  double *stored = &written->margins[at.offset];
  double distance = margin_between(run->values[tile->id][at.index], read_element(run, op, at));
  written->is_open[at.offset] |= distance > 0;
  *stored = fmax(*stored, distance + margins_of(run->values, tile)[at.index]);
}

static void follow_access(Run *run, const Op *op, ValueArrays values) {
  const Argument *arguments = run->reference.workload.arguments;
  if (run->has_margins && op->results.count)
    memset(margins_of(values, op_result(op)), 0,
           sizeof(double) * evaluate_size(op_result(op)->type));
  run->values = values;
  evaluate_accessed(op, arguments, values, follow_element, run);
  if (run->has_margins && op->code == OP_STORE && access_gathers(op))
    evaluate_accessed(op, arguments, values, allow_for_other_value, run);
}

static bool is_undecided(const Op *op, ValueArrays values) {
  if (!op_is(op, ACCESS) && op->code != OP_FOR && op->code != OP_IF)
    return false;
  for (int i = 0; i < deciding_operand_count(op); i++)
    for (int j = 0; j < evaluate_size(op_operand(op, i)->type); j++)
      if (margins_of(values, op_operand(op, i))[j] != 0)
        return true;
  return false;
}

static void see(void *context, const Op *op, ValueArrays values) {
  Run *run = context;
  Reference *reference = &run->reference;
  if (reference->coverage) {
    const Argument *arguments = reference->workload.arguments;
    insides_follow(run->insides, op, arguments, values);
    coverage_note(reference->coverage, op, arguments, run->insides, values, reference->reached);
  }
  if (run->has_margins && !reference->undecided && is_undecided(op, values))
    reference->undecided = op;
  arrivals_follow(&run->arrivals, op, reference->workload.arguments, values);
  if (op->code == OP_ASSERT && !reference->failure.assertion) {
    const char *message = assertion_failure(reference->workload.arena, op, values);
    reference->failure = (Failure){message ? op : NULL, message};
  }
  if (op_is(op, ACCESS))
    follow_access(run, op, values);
  else if (run->has_margins && op_is(op, PURE))
    margins_follow(op, values);
}

static Arrivals new_arrivals(Arena *arena, const Workload *workload) {
  Arrivals arrivals = {.elements =
                           ARENA_ARRAY(arena, Arrival *, workload->kernel->parameters.count)};
  WALK_OPS(op, workload->kernel->top) {
    if (!old_values(op) || arrivals.elements[op->slice.parameter])
      continue;
    size_t bytes = (size_t)element_info[old_values(op)->type.element].bytes;
    arrivals.elements[op->slice.parameter] =
        ARENA_ARRAY(arena, Arrival, workload->allocations[op->slice.parameter].size / bytes);
  }
  return arrivals;
}

Reference reference_run(Arena *arena, const Workload *before, const Coverage *coverage,
                        bool has_roundings) {
  const Kernel *kernel = before->kernel;
  Run run = {{.workload = workload_copy(arena, before),
              .written = ARENA_ARRAY(arena, Written, kernel->parameters.count),
              .was_read = ARENA_ARRAY(arena, bool *, kernel->parameters.count),
              .coverage = coverage,
              .reached = ARENA_ARRAY(arena, bool, coverage ? coverage->goals.count : 0),
              .follows_order = reach_of_old_values(arena, kernel).tensors},
             has_roundings,
             ARENA_ARRAY(arena, Inside, kernel->value_count),
             NULL,
             new_arrivals(arena, before)};
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    size_t count = before->allocations[i].size * 8 / (size_t)element_info[parameter->element].bits;
    if (parameter->direction != DIRECTION_IN)
      run.reference.written[i] = (Written){ARENA_ARRAY(arena, bool, count),
                                           has_roundings ? ARENA_ARRAY(arena, double, count) : NULL,
                                           ARENA_ARRAY(arena, bool, count)};
    else if (isnan(element_round(parameter->element, NAN))) // Then it can be poisoned.
      run.reference.was_read[i] = ARENA_ARRAY(arena, bool, count);
  }
  evaluate_observed(arena, kernel, run.reference.workload.arguments,
                    &(Observer){see, &run, has_roundings});
  run.reference.unordered = run.arrivals.unordered;
  return run.reference;
}

void reference_poison_unread(const Reference *reference, const Workload *before) {
  Workload stored = workload_as_stored(before);
  for (int i = 0; i < before->kernel->parameters.count; i++) {
    const Parameter *tensor = &before->kernel->parameters.items[i];
    const Argument *argument = &stored.arguments[i];
    int64_t count = reference->was_read[i] ? workload_count(before, i) : 0;
    for (int64_t first = 0; first < count; first += argument->shape[tensor->rank - 1]) {
      int64_t row = workload_offset(&stored, i, first);
      for (int64_t offset = row; offset < row + argument->shape[tensor->rank - 1]; offset++)
        if (!reference->was_read[i][offset])
          element_write(tensor->element, argument->data, offset, NAN);
    }
  }
}

typedef struct Perturber {
  Perturbation perturbation;
  Random *random;
  const Argument *arguments;
  ValueArrays values; // Of the op in hand.
} Perturber;

static double perturbed(const Perturber *perturber, double value, double margin) {
  if (isinf(margin))
    return isnan(value) ? 0 : NAN;
  double step = margin * random_real(perturber->random, 0, 1);
  switch (perturber->perturbation) {
  case PERTURB_INWARDS: return margin >= fabs(value) ? 0 : value - copysign(step, value);
  case PERTURB_OUTWARDS: return value + copysign(step, value);
  case PERTURB_DOWN: return value - step;
  case PERTURB_UP: return value + step;
  default: return value + 2 * step - margin;
  }
}

// A device may add in any order.
static void perturb_total(void *context, const Op *op, Accessed at) {
  const Perturber *perturber = context;
  Element element = stored_value(op)->type.element;
  void *data = perturber->arguments[op->slice.parameter].data;
  double term = perturber->values[stored_value(op)->id][at.index];
  double total = element_read(element, data, at.offset);
  double margin = margin_of_atomic(element, term, total);
  if (margin > 0)
    element_write(element, data, at.offset, perturbed(perturber, total, margin));
}

// And it may keep any of the values that a scatter gives one position.
static void store_again(void *context, const Op *op, Accessed at) {
  const Perturber *perturber = context;
  const Value *tile = stored_value(op);
  void *data = perturber->arguments[op->slice.parameter].data;
  double value = perturber->values[tile->id][at.index];
  if (margin_between(value, element_read(tile->type.element, data, at.offset)) > 0 &&
      random_real(perturber->random, 0, 1) < 0.5)
    element_write(tile->type.element, data, at.offset, value);
}

// Each margin is spent at once, so the next op's is that of its own rounding alone.
static void perturb_result(void *context, const Op *op, ValueArrays values) {
  Perturber *perturber = context;
  perturber->values = values;
  if (op->code == OP_ATOMIC && op->slice.combine == OP_ADD)
    evaluate_accessed(op, perturber->arguments, values, perturb_total, perturber);
  if (op->code == OP_STORE && access_gathers(op))
    evaluate_accessed(op, perturber->arguments, values, store_again, perturber);
  bool reads = op->code == OP_LOAD || old_values(op);
  if (!op_is(op, PURE) && !reads)
    return;
  const Value *result = op_result(op);
  double *numbers = values[result->id], *margins = margins_of(values, result);
  if (!reads)
    margins_follow(op, values);
  for (int i = 0; i < evaluate_size(result->type); i++) {
    double margin = reads ? margin_of_flushing(result->type.element, numbers[i]) : margins[i];
    if (margin > 0)
      numbers[i] = element_round(result->type.element, perturbed(context, numbers[i], margin));
    margins[i] = 0;
  }
}

Workload reference_perturb(Arena *arena, const Workload *before, Perturbation perturbation,
                           Random *random) {
  Workload after = workload_copy(arena, before);
  evaluate_observed(
      arena, before->kernel, after.arguments,
      &(Observer){perturb_result, &(Perturber){perturbation, random, after.arguments, NULL}, true});
  return after;
}

OutputSummary summaries_joined(OutputSummary a, OutputSummary b) {
  OutputSummary all = {a.written + b.written, a.finite + b.finite, a.bounded + b.bounded, a.least,
                       a.most};
  if (b.finite && (!a.finite || b.least < a.least))
    all.least = b.least;
  if (b.finite && (!a.finite || b.most > a.most))
    all.most = b.most;
  return all;
}

OutputSummary reference_summary(const Reference *reference, int parameter) {
  const Workload *workload = &reference->workload;
  const Written *written = &reference->written[parameter];
  Element element = workload->kernel->parameters.items[parameter].element;
  size_t count = workload->allocations[parameter].size * 8 / (size_t)element_info[element].bits;
  OutputSummary summary = {0};
  for (size_t i = 0; written->flags && i < count; i++) {
    if (!written->flags[i])
      continue;
    double value = element_read(element, workload->arguments[parameter].data, (int64_t)i);
    double margin = written->margins ? written->margins[i] : 0;
    OutputSummary one = {.written = 1,
                         .finite = isfinite(value) != 0,
                         .bounded = isfinite(value) && isfinite(margin),
                         .least = value,
                         .most = value};
    summary = summaries_joined(summary, one);
  }
  return summary;
}
