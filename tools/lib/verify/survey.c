// Walks every grid point and loop trip. Stores are not carried out, so a scalar that is loaded back
// from an `inout` tensor has its first value.
#include "tools/lib/verify/survey.h"

#include "tools/lib/run/sizes.h"

#include <math.h>
#include <string.h>

// A loop whose bound is loaded should make about this many trips.
enum { LOADED_TRIPS = 10 };

// A skim looks for conflicts among the first elements, or rows, of a tensor.
enum { MOST_SKIMMED_ELEMENTS = 1 << 20 };

typedef struct Fact {
  Accuracy accuracy;
  // The value is about `scale` times an element of these integer parameters, one bit each.
  uint64_t sources;
  double scale;
  bool has_overflowed; // An integer scalar, on its way through sums and products.
} Fact;

typedef enum Access { ACCESS_LOAD, ACCESS_STORE, ACCESS_ADD, ACCESS_COUNT } Access;

// For each kind of access, the point that made it: 0 for none and -1 for several.
typedef struct Visitors {
  int32_t points[ACCESS_COUNT];
} Visitors;

typedef struct Walk {
  Survey *survey;
  const Workload *workload;
  double *numbers;      // By value id,
  double **addresses;   // as are their addresses, for the observer,
  Fact *facts;          // and these.
  Visitors **visitors;  // By parameter, then element.
  bool *has_even_trips; // By the value id of a loop's index, when it skims.
} Walk;

static double number_of(const Walk *walk, const Value *value) {
  return walk->numbers[value->id];
}

static Fact *fact_of(const Walk *walk, const Value *value) {
  return &walk->facts[value->id];
}

static void set_number(Walk *walk, const Value *value, double number) {
  Accuracy *accuracy = &fact_of(walk, value)->accuracy;
  walk->numbers[value->id] = number;
  if (!element_info[value->type.element].is_float)
    *accuracy = (Accuracy){fabs(number), 1, accuracy->error};
  else if (accuracy->error == 0)
    *accuracy = accuracy_of_number(number);
}

static bool is_over(const Walk *walk) {
  return walk->survey->cost > walk->survey->cost_limit;
}

// Merges `use`, which is in the units of `value`, into the usages of that value's sources.
static void note_use(Walk *walk, const Value *value, Usage use) {
  const Fact *fact = fact_of(walk, value);
  for (uint64_t left = fact->scale > 0 ? fact->sources : 0; left; left &= left - 1) {
    Usage *usage = &walk->survey->usages[__builtin_ctzll(left)];
    double span = use.span / fact->scale;
    if (use.is_bounded)
      usage->span = usage->is_bounded ? fmin(usage->span, span) : span;
    else if (!usage->is_bounded)
      usage->span = fmax(usage->span, span);
    usage->width = fmax(usage->width, use.width / fact->scale);
    usage->is_bounded |= use.is_bounded;
    usage->is_start |= use.is_start;
    usage->is_divisor |= use.is_divisor;
    usage->is_sparsity |= use.is_sparsity;
  }
}

static bool is_constant(const Value *value) {
  return value_is(value, OP_BROADCAST) ? is_constant(op_operand(value->op, 0))
                                       : value_is(value, OP_CONSTANT);
}

static bool divides_or_shifts(const Op *op) {
  return op->code == OP_DIVIDE || op->code == OP_REMAINDER || op->code == OP_CEIL_DIVIDE ||
         op->code == OP_SHIFT_LEFT || op->code == OP_SHIFT_RIGHT;
}

// Follows loaded integers through an op.
static void trace_sources(Walk *walk, const Op *op, Fact *result) {
  for (int i = 0; i < op->operands.count; i++) {
    const Value *operand = op_operand(op, i),
                *other = op_operand(op, i ? 0 : op->operands.count - 1);
    const Fact *fact = fact_of(walk, operand), *other_fact = fact_of(walk, other);
    double scale = fact->scale, other_bound = other_fact->accuracy.bound;
    if (!fact->sources)
      continue;
    if (op_is(op, COMPARISON)) {
      if (!other_fact->sources && !is_constant(other))
        note_use(walk, operand, (Usage){.span = other_bound});
    } else if (i == 1 && op->code == OP_EXPAND) {
      note_use(walk, operand, (Usage){.is_sparsity = true});
    } else if (i == 1 && divides_or_shifts(op)) {
      note_use(walk, operand, (Usage){.is_divisor = true});
    } else if (!element_info[op_result(op)->type.element].is_float) {
      if (op->code == OP_MULTIPLY)
        scale *= other_bound;
      if (op->code == OP_DIVIDE || op->code == OP_CEIL_DIVIDE)
        scale /= fmax(other_bound, 1);
      result->sources |= fact->sources;
      result->scale = fmax(result->scale, scale);
    }
  }
}

static bool overflows(const Walk *walk, const Op *op) {
  if (op->operands.count != 2 || op_result(op)->type.element != ELEMENT_I32)
    return false;
  double a = number_of(walk, op_operand(op, 0)), b = number_of(walk, op_operand(op, 1)), whole = 0;
  switch (op->code) {
  case OP_ADD: whole = a + b; break;
  case OP_SUBTRACT: whole = a - b; break;
  case OP_MULTIPLY: whole = a * b; break;
  case OP_SHIFT_LEFT: whole = b >= 0 && b < 32 ? ldexp(a, (int)b) : 0; break;
  default: return false;
  }
  return whole != number_of(walk, op_result(op)) ||
         fact_of(walk, op_operand(op, 0))->has_overflowed ||
         fact_of(walk, op_operand(op, 1))->has_overflowed;
}

static void walk_pure(Walk *walk, const Op *op) {
  const Value *result = op_result(op);
  const Argument *arguments = walk->workload->arguments;
  Fact fact = {0};
  if (op->operands.count || op->code == OP_IOTA) {
    Accuracy operands[3] = {0};
    for (int i = 0; i < op->operands.count; i++)
      operands[i] = fact_of(walk, op_operand(op, i))->accuracy;
    fact.accuracy = accuracy_of_op(op, operands);
    trace_sources(walk, op, &fact);
  }
  *fact_of(walk, result) = fact;
  walk->survey->has_roundings |= fact.accuracy.error > 0;

  double elements = (double)result->type.rows * result->type.columns;
  if (op->code == OP_DOT) {
    double count = elements * op_operand(op, 0)->type.columns;
    walk->survey->multiply_adds += count;
    walk->survey->cost += count * walk->survey->product_cost;
  } else if (type_is_tile(result->type)) {
    walk->survey->cost += op->code == OP_BROADCAST ? 0 : elements;
  } else if (op->code == OP_PARAMETER) {
    set_number(walk, result, arguments[op->parameter].number);
  } else if (op->code == OP_DIMENSION) {
    const Dimension *dimension = &walk->workload->kernel->dimensions.items[op->dimension];
    set_number(walk, result, (double)arguments[dimension->parameter].shape[dimension->axis]);
  } else {
    set_number(walk, result, evaluate_scalar(op, walk->numbers));
    fact_of(walk, result)->has_overflowed = overflows(walk, op);
  }
}

// The part of a slice that is in range.
typedef struct Box {
  int64_t first[MAX_RANK], extent[MAX_RANK], count;
} Box;

static Box find_box(Walk *walk, const Op *op) {
  const Argument *tensor = &walk->workload->arguments[op->slice.parameter];
  Box box = {.count = 1};
  for (int axis = 0; axis < op->slice.rank; axis++) {
    const Value *start = slice_start(op, axis), *limit = slice_limit(op, axis);
    double extent = fmax(op->slice.extents[axis], 1), size = (double)tensor->shape[axis];
    double first = fmax(number_of(walk, start), 0);
    double end = fmin(number_of(walk, start) + extent, fmin(size, number_of(walk, limit)));
    box.first[axis] = (int64_t)first;
    box.count *= box.extent[axis] = (int64_t)fmax(end - first, 0);
    walk->survey->has_wild_start |=
        fact_of(walk, start)->has_overflowed || number_of(walk, start) + extent > INT32_MAX;
    note_use(walk, limit, (Usage){.span = size, .is_bounded = true});
    note_use(walk, start,
             (Usage){size, .is_bounded = true, .is_start = true,
                     .width = op->code == OP_STORE ? extent : 0});
  }
  return box;
}

// The index in the tensor of the box's nth element, if it has one.
static int64_t box_element(const Box *box, const Argument *tensor, int rank, int64_t nth) {
  int64_t index = 0, weight = 1;
  for (int axis = rank - 1; axis >= 0 && box->extent[axis]; axis--) {
    index += weight * (box->first[axis] + nth % box->extent[axis]);
    nth /= box->extent[axis];
    weight *= tensor->shape[axis];
  }
  return index;
}

// Whether a slice starts or is cut at a loaded position, along any axis from `first_axis` on.
static bool has_loaded_place(const Walk *walk, const Op *op, int first_axis) {
  for (int axis = first_axis; axis < op->slice.rank; axis++)
    if (fact_of(walk, slice_start(op, axis))->sources ||
        fact_of(walk, slice_limit(op, axis))->sources)
      return true;
  return false;
}

static int64_t watched_count(const Walk *walk, int parameter) {
  int64_t count = workload_count(walk->workload, parameter);
  return walk->survey->skims && count > MOST_SKIMMED_ELEMENTS ? MOST_SKIMMED_ELEMENTS : count;
}

static void find_conflict(Walk *walk, const Op *op, Box box) {
  Access access = op->code == OP_LOAD    ? ACCESS_LOAD
                  : op->code == OP_STORE ? ACCESS_STORE
                                         : ACCESS_ADD;
  const Argument *tensor = &walk->workload->arguments[op->slice.parameter];
  int32_t point = (int32_t)walk->survey->points;
  int rank = op->slice.rank;
  if (walk->survey->skims && !has_loaded_place(walk, op, rank - 1)) {
    rank--; // Each row is taken as one element, which belongs to whoever has its start.
    box.count = box.count && !box.first[rank] ? box.count / box.extent[rank] : 0;
  }
  int64_t watched = watched_count(walk, op->slice.parameter);
  for (int64_t i = 0; i < box.count && !walk->survey->conflict; i++) {
    int64_t element = box_element(&box, tensor, rank, i);
    if (element >= watched)
      break;
    int32_t *points = walk->visitors[op->slice.parameter][element].points;
    for (Access other = 0; other < ACCESS_COUNT; other++)
      if ((other != access || access == ACCESS_STORE) && points[other] && points[other] != point)
        walk->survey->conflict = op;
    points[access] = !points[access] || points[access] == point ? point : -1;
  }
}

static void walk_access(Walk *walk, const Op *op) {
  int parameter = op->slice.parameter;
  Type type = slice_type(walk->workload->kernel, &op->slice);
  Accuracy *stored = &walk->survey->accuracies[parameter];
  Box box = find_box(walk, op);
  walk->survey->cost += (double)type.rows * type.columns;
  if (walk->visitors[parameter] && (!walk->survey->skims || has_loaded_place(walk, op, 0)))
    find_conflict(walk, op, box);

  if (op->code != OP_LOAD) {
    Accuracy written = fact_of(walk, op_last_operand(op))->accuracy;
    walk->survey->has_atomics |= op->code == OP_ATOMIC_ADD;
    *stored = op->code == OP_STORE ? accuracy_either(*stored, written)
                                   : accuracy_of_sum(type.element, *stored, written);
    walk->survey->has_written |= box.count > 0;
    walk->survey->has_roundings |= stored->error > 0;
    return;
  }
  bool is_source =
      !element_info[type.element].is_float && type.element != ELEMENT_BOOL && parameter < 64;
  *fact_of(walk, op_result(op)) =
      (Fact){*stored, is_source ? UINT64_C(1) << parameter : 0, 1, false};
  if (type_is_tile(type))
    return;
  const Argument *tensor = &walk->workload->arguments[parameter];
  walk->numbers[op_result(op)->id] =
      box.count && tensor->data
          ? workload_read(walk->workload, parameter, box_element(&box, tensor, op->slice.rank, 0))
          : 0;
}

static void walk_block(Walk *walk, const Block *block);

static void assign(Walk *walk, Value *const *to, Value *const *from, int count) {
  for (int i = 0; i < count; i++) {
    walk->numbers[to[i]->id] = number_of(walk, from[i]);
    *fact_of(walk, to[i]) = *fact_of(walk, from[i]);
  }
}

// The loop's results hold the carried values between trips, so that a yield may swap them.
static void walk_for(Walk *walk, const Op *op) {
  const Block *body = loop_body(op);
  const Value *index = loop_index(op);
  int64_t from = (int64_t)number_of(walk, op_operand(op, 0));
  int64_t to = (int64_t)number_of(walk, op_operand(op, 1));
  note_use(walk, op_operand(op, 1), (Usage){.span = LOADED_TRIPS});
  if (to - from > walk->survey->longest_loop)
    walk->survey->longest_loop = to - from;
  assign(walk, op->results.items, loop_initial_values(op), op->results.count);
  *fact_of(walk, index) = *fact_of(walk, op_operand(op, 0));
  for (int64_t trip = from; trip < to && !is_over(walk); trip++) {
    set_number(walk, index, (double)trip);
    assign(walk, loop_current_values(op), op->results.items, op->results.count);
    double before = walk->survey->multiply_adds;
    walk_block(walk, body);
    assign(walk, op->results.items, body->last->operands.items, op->results.count);
    if (walk->has_even_trips[index->id] && trip < to - 2) {
      walk->survey->multiply_adds +=
          (double)(to - 2 - trip) * (walk->survey->multiply_adds - before);
      trip = to - 2;
    }
  }
}

static void walk_grid(Walk *walk, const Op *op, int axis) {
  if (axis == op->operands.count) {
    walk->survey->points++;
    walk_block(walk, grid_body(op));
    return;
  }
  for (int inner = axis; inner < op->operands.count; inner++)
    if (number_of(walk, op_operand(op, inner)) <= 0)
      return;
  int64_t extent = (int64_t)number_of(walk, op_operand(op, axis));
  for (int64_t index = 0; index < extent && !is_over(walk); index++) {
    set_number(walk, grid_index(op, axis), (double)index);
    walk_grid(walk, op, axis + 1);
  }
}

static void walk_block(Walk *walk, const Block *block) {
  enum { SCALAR_COST = 32 }; // Each thread computes it for itself.
  const Observer *observer = &walk->survey->observer;
  for (const Op *op = block->first; op; op = op->next) {
    walk->survey->cost += SCALAR_COST;
    bool is_compound = op->code == OP_GRID || op->code == OP_FOR || op->code == OP_IF;
    if (observer->see && is_compound)
      observer->see(observer->context, op, walk->addresses);
    if (op->code == OP_GRID) {
      walk_grid(walk, op, 0);
    } else if (op->code == OP_FOR) {
      walk_for(walk, op);
    } else if (op->code == OP_IF) {
      const Block *taken = op_region(op, number_of(walk, op_operand(op, 0)) == 0);
      walk_block(walk, taken);
      assign(walk, op->results.items, taken->last->operands.items, op->results.count);
    } else if (op_is(op, ACCESS)) {
      walk_access(walk, op);
    } else if (op_is(op, PURE)) {
      walk_pure(walk, op);
    }
    if (observer->see && !is_compound)
      observer->see(observer->context, op, walk->addresses);
  }
}

// Whether each trip has the same dots, hands no scalar on, and can be in no conflict.
static bool has_even_trips(const Walk *walk, const Op *loop) {
  const Block *body = loop_body(loop);
  for (int i = 0; i < loop->results.count; i++)
    if (!type_is_tile(loop->results.items[i]->type))
      return false;
  WALK_OPS(op, body) {
    if ((op->code == OP_DOT && op->block != body) ||
        (op_is(op, ACCESS) && walk->visitors[op->slice.parameter]))
      return false;
  }
  return true;
}

void survey_run(Survey *survey, const Workload *workload) {
  Arena *arena = workload->arena;
  const Kernel *kernel = workload->kernel;
  int count = kernel->parameters.count;
  *survey = (Survey){survey->inputs,
                     survey->product_cost,
                     survey->cost_limit,
                     survey->finds_conflicts,
                     survey->observer,
                     survey->skims,
                     .accuracies = ARENA_ARRAY(arena, Accuracy, count),
                     .usages = ARENA_ARRAY(arena, Usage, count)};
  if (survey->inputs)
    memcpy(survey->accuracies, survey->inputs, (size_t)count * sizeof(Accuracy));
  Walk walk = {survey,
               workload,
               ARENA_ARRAY(arena, double, kernel->value_count),
               ARENA_ARRAY(arena, double *, kernel->value_count),
               ARENA_ARRAY(arena, Fact, kernel->value_count),
               ARENA_ARRAY(arena, Visitors *, count),
               ARENA_ARRAY(arena, bool, kernel->value_count)};
  for (int id = 0; id < kernel->value_count; id++)
    walk.addresses[id] = &walk.numbers[id];
  for (int i = 0; i < count && survey->finds_conflicts; i++)
    if (kernel->parameters.items[i].direction != DIRECTION_IN)
      walk.visitors[i] = ARENA_ARRAY(arena, Visitors, watched_count(&walk, i));
  WALK_OPS(op, kernel->top) {
    if (survey->skims && op->code == OP_FOR)
      walk.has_even_trips[loop_index(op)->id] = has_even_trips(&walk, op);
  }
  walk_block(&walk, kernel->top);
}
