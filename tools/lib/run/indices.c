// A read that is out of range on purpose is silent: one at the -1 of `where(c, position, -1)`, and
// one whose zero a `where` or a `pad` replaces. So the misses of a read wait while its value goes
// through elementwise ops, each the only user of the last, and only those that are left count.
#include "tools/lib/run/indices.h"

#include "frontend/limits.h"
#include "ir/observe.h"

#include <stdlib.h>

enum { MOST_WARNINGS_PER_PLACE = 3 };

// One element of a read that is out of range.
typedef struct Miss {
  const Op *read;
  int index, axis;
  int64_t position, extent;
} Miss;

typedef LIST(Miss) Misses;

// A place in the source, which may be several ops of an inlined function.
typedef struct Place {
  Location location;
  int shown;
  int64_t others;
} Place;

typedef struct Watch {
  const Workload *workload;
  Diagnostics *diagnostics;
  ValueArrays values;
  Misses *waiting; // By the id of the value that holds their zeros.
  LIST(Place) places;
} Watch;

// ---- Marking

// A value's shadow: 1 for each element that is a constant which a `where` chose, and else 0.
static double *marks_of(const Watch *watch, const Value *value) {
  return watch->values[value->id] + evaluate_size(value->type);
}

// The operand that gives this element of a `where` its value.
static int arm_taken(const Watch *watch, const Op *select, int index) {
  return watch->values[op_operand(select, 0)->id][index] != 0 ? 1 : 2;
}

static bool is_marked(const Watch *watch, const Op *op, int index) {
  switch (op->code) {
  case OP_SELECT: {
    const Value *arm = op_operand(op, arm_taken(watch, op, index));
    return value_constant(arm) || marks_of(watch, arm)[index] != 0;
  }
  case OP_TAKE: {
    int taken = evaluate_taken_index(op, watch->values, index);
    return taken >= 0 && marks_of(watch, take_source(op))[taken] != 0;
  }
  case OP_CAST:
  case OP_MINIMUM:
  case OP_MAXIMUM: {
    const Value *source = op_operand(op, 0);
    return marks_of(watch, source)[index] != 0 &&
           watch->values[source->id][index] == watch->values[op_result(op)->id][index];
  }
  default: return false;
  }
}

// Arrays are reused, so every value's marks are written. Loops and branches carry them along.
static void mark(const Watch *watch, const Op *op) {
  if (op->code == OP_FOR)
    *marks_of(watch, loop_index(op)) = 0;
  if (op_has_regions(op) || !op->results.count)
    return;
  double *marks = marks_of(watch, op_result(op));
  if (op->code == OP_BROADCAST || op->code == OP_TRANSPOSE) {
    evaluate_movement(op, watch->values, marks_of(watch, op_operand(op, 0)), marks);
    return;
  }
  for (int i = 0, size = evaluate_size(op_result(op)->type); i < size; i++)
    marks[i] = is_marked(watch, op, i);
}

// ---- Finding

// Null along a range.
static const Value *indices_of(const Op *read, int axis) {
  if (read->code == OP_TAKE)
    return read->take.indexed_axes >> axis & 1 ? take_positions(read, axis) : NULL;
  return read->slice.extents[axis] ? NULL : slice_start(read, axis);
}

static int64_t extent_of(const Watch *watch, const Op *read, int axis) {
  if (read->code == OP_TAKE)
    return type_extent(take_source(read)->type, axis);
  return watch->workload->arguments[read->slice.parameter].shape[axis];
}

// Of the first axis that misses, unless any is masked.
static bool find_miss(const Watch *watch, const Op *read, int index, Miss *miss) {
  int size = evaluate_size(op_result(read)->type);
  bool has_missed = false;
  for (int axis = read->code == OP_TAKE ? 1 : read->slice.rank - 1; axis >= 0; axis--) {
    const Value *indices = indices_of(read, axis);
    if (!indices)
      continue;
    int own = index / (size / evaluate_size(indices->type));
    double position = watch->values[indices->id][own];
    int64_t extent = extent_of(watch, read, axis);
    if (position >= 0 && position < (double)extent)
      continue;
    if (position < 0 && marks_of(watch, indices)[own] != 0)
      return false;
    *miss = (Miss){read, index, axis, (int64_t)position, extent};
    has_missed = true;
  }
  return has_missed;
}

static void find_misses(const Watch *watch, const Op *read, Misses *misses) {
  for (int index = 0; index < evaluate_size(op_result(read)->type); index++) {
    Miss miss;
    if (find_miss(watch, read, index, &miss))
      LIST_PUSH(watch->workload->arena, misses, miss);
  }
}

// ---- Following

static bool is_replaced(const Watch *watch, const Op *op, int operand, int index) {
  return op->code == OP_SELECT && operand != 0 && operand != arm_taken(watch, op, index);
}

static void inherit_misses(const Watch *watch, const Op *op, Misses *misses) {
  for (int operand = 0; operand < op->operands.count; operand++) {
    Misses *theirs = &watch->waiting[op_operand(op, operand)->id];
    for (int i = 0; i < theirs->count; i++)
      if (!is_replaced(watch, op, operand, theirs->items[i].index))
        LIST_PUSH(watch->workload->arena, misses, theirs->items[i]);
    theirs->count = 0;
  }
}

static bool may_yet_be_replaced(const Value *value) {
  return value->use_count == 1 && op_is(value->uses->user, ELEMENTWISE) &&
         value->uses->user->block == value->op->block;
}

// ---- Reporting

static Place *place_at(Watch *watch, Location location) {
  for (int i = 0; i < watch->places.count; i++)
    if (location_same(watch->places.items[i].location, location))
      return &watch->places.items[i];
  LIST_PUSH(watch->workload->arena, &watch->places, (Place){.location = location});
  return &watch->places.items[watch->places.count - 1];
}

static const char *source_text(const Watch *watch, const Op *read) {
  const Workload *workload = watch->workload;
  const char *name = read->code == OP_TAKE
                         ? take_source(read)->name
                         : workload->kernel->parameters.items[read->slice.parameter].name;
  return name ? arena_format(workload->arena, "`%s`", name) : "a tile";
}

static const char *point_text(const Watch *watch) {
  const Op *grid = kernel_grid(watch->workload->kernel);
  Text text = {.arena = watch->workload->arena};
  for (int axis = 0; axis < grid_rank(grid); axis++)
    text_format(&text, "%s%.0f", axis ? ", " : "", *watch->values[grid_index(grid, axis)->id]);
  return text_string(&text);
}

// The checker has clamped an index of a wide type, so one at the bound may have been further out.
static const char *position_text(const Watch *watch, int64_t position) {
  return arena_format(watch->workload->arena, "%lld%s", (long long)position,
                      llabs(position) == MAX_DIMENSION ? " or beyond" : "");
}

// A message that is there already is not shown again, and counts among the rest.
static void report(Watch *watch, Miss miss) {
  Place *place = place_at(watch, miss.read->location);
  int before = watch->diagnostics->list.count;
  if (place->shown < MOST_WARNINGS_PER_PLACE)
    diagnose(watch->diagnostics, SEVERITY_WARNING, place->location,
             "this reads %s at %s on axis %d, whose extent is %lld, at the grid point (%s)",
             source_text(watch, miss.read), position_text(watch, miss.position), miss.axis,
             (long long)miss.extent, point_text(watch));
  if (watch->diagnostics->list.count > before)
    place->shown++;
  else
    place->others++;
}

// The elements of a row, which share a position, are one read.
static bool repeats(Miss last, Miss miss) {
  return last.read == miss.read && last.axis == miss.axis && last.position == miss.position;
}

static void see(void *context, const Op *op, ValueArrays values) {
  Watch *watch = context;
  watch->values = values;
  mark(watch, op);
  bool is_read = (op->code == OP_LOAD || op->code == OP_TAKE) && !op->is_implicit;
  if (!is_read && !op_is(op, ELEMENTWISE))
    return;
  Misses *misses = &watch->waiting[op_result(op)->id];
  if (is_read)
    find_misses(watch, op, misses);
  else
    inherit_misses(watch, op, misses);
  if (may_yet_be_replaced(op_result(op)))
    return;
  for (int i = 0; i < misses->count; i++)
    if (!i || !repeats(misses->items[i - 1], misses->items[i]))
      report(watch, misses->items[i]);
  misses->count = 0;
}

void evaluate_checking_indices(const Workload *workload, Diagnostics *diagnostics) {
  Watch watch = {.workload = workload,
                 .diagnostics = diagnostics,
                 .waiting = ARENA_ARRAY(workload->arena, Misses, workload->kernel->value_count)};
  evaluate_observed(workload->arena, workload->kernel, workload->arguments,
                    &(Observer){see, &watch, .has_shadows = true});
  for (int i = 0; i < watch.places.count; i++) {
    const Place *place = &watch.places.items[i];
    if (place->others)
      diagnose(diagnostics, SEVERITY_NOTE, place->location, "%lld more read%s out of range here",
               (long long)place->others, place->others == 1 ? " is" : "s are");
  }
}
