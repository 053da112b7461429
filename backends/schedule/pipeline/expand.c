// Rewrites a block as its graph is placed, and decides nothing. With lags from -1 to 1:
//
//     if a < b {
//       trip a - 1, and trip a      the prologue: only the nodes whose iteration is a or later
//       for t in a + 1 .. b { trip t }
//       trip b                      the epilogue: only the late nodes
//     }
//
// A value that a later trip needs goes round the new loop, once for each trip that it waits. A read
// for an iteration that never comes is guarded. The `if` and trip a are there only for late nodes
// that cannot run idle.
#include "backends/schedule/pipeline/placement.h"

#include <limits.h>

// A value of the old body that a trip takes from the one before, for the iteration of this lag.
typedef struct Crossing {
  Value *value;
  int lag;
} Crossing;

typedef struct Expander {
  const Graph *graph;
  Kernel *kernel;
  int least_lag, greatest_lag;
  LIST(Crossing) crossings;
} Expander;

// For each lag, what the old body's values are in the iteration that it works on in this trip.
typedef struct Trip {
  ValueMap *maps; // Indexed by the lag, which may be negative.
} Trip;

// ---- What crosses from trip to trip

// By value, the greatest lag of the nodes that read it, themselves or through repeated ones.
static int *find_last_lags(const Graph *graph) {
  int value_count = graph->lowering->kernel->value_count;
  int *last_lags = ARENA_ARRAY(graph->lowering->arena, int, value_count);
  for (int i = 0; i < value_count; i++)
    last_lags[i] = INT_MIN;
  for (int i = graph->nodes.count - 1; i >= 0; i--) {
    const Node *node = graph->nodes.items[i];
    int lag = node->unit == UNIT_NONE ? last_lags[op_result(node->op)->id] : node->lag;
    for (int j = 0; j < node->inputs.count; j++) {
      int *last = &last_lags[node->inputs.items[j]->id];
      *last = larger(*last, lag);
    }
  }
  return last_lags;
}

static void add_crossings(Expander *expander, Value *value, int own_lag, int last_lag) {
  for (int lag = own_lag + 1; lag <= last_lag; lag++)
    LIST_PUSH(expander->kernel->arena, &expander->crossings, (Crossing){value, lag});
}

// An update defines `current` for the iteration after its own. The loop's result is `current` of
// iteration b, so that must last until its lag is 0.
static void find_crossings(Expander *expander) {
  const Graph *graph = expander->graph;
  const int *last_lags = find_last_lags(graph);
  for (int i = 0; i < loop_carried_count(graph->loop); i++) {
    Value *current = loop_carried(graph->loop, i).current;
    add_crossings(expander, current, graph_definer(graph, current)->lag - 1,
                  larger(last_lags[current->id], 0));
  }
  for (int i = 0; i < graph->nodes.count; i++) {
    const Node *node = graph->nodes.items[i];
    if (!node->op || node->unit == UNIT_NONE)
      continue;
    for (int j = 0; j < node->op->results.count; j++) {
      Value *result = node->op->results.items[j];
      add_crossings(expander, result, node->lag, last_lags[result->id]);
    }
  }
}

// ---- Trips

static Trip new_trip(const Expander *expander) {
  int below = 1 - expander->least_lag, count = below + expander->greatest_lag + 1;
  ValueMap *maps = ARENA_ARRAY(expander->kernel->arena, ValueMap, count);
  for (int i = 0; i < count; i++)
    maps[i].arena = expander->kernel->arena;
  return (Trip){maps + below};
}

static Trip trip_after(const Expander *expander, Trip trip) {
  Trip next = new_trip(expander);
  for (int i = 0; i < expander->crossings.count; i++) {
    Crossing crossing = expander->crossings.items[i];
    value_map_set(&next.maps[crossing.lag], crossing.value,
                  value_map_get(&trip.maps[crossing.lag - 1], crossing.value));
  }
  return next;
}

// In trip a + lag, it is this lag that has the first iteration.
static void set_initial_values(const Expander *expander, Trip trip, int lag) {
  const Op *loop = expander->graph->loop;
  for (int i = 0; i < loop_carried_count(loop); i++)
    value_map_set(&trip.maps[lag], loop_carried(loop, i).current, loop_carried(loop, i).initial);
}

static Value *add_number(Builder *at, Value *value, int number) {
  return number ? build_binary(at, OP_ADD, value, build_constant(at, ELEMENT_I32, number)) : value;
}

static void guard_read(Builder *at, const Op *loop, Op *read, const ValueMap *map) {
  Builder before = builder_before(at->kernel, read);
  Value *index = value_map_get(map, loop_index(loop));
  Value *guard = build_binary(&before, OP_LESS, index, loop_to(loop));
  if (read->slice.is_guarded)
    guard = build_binary(&before, OP_AND, guard, read_guard(read));
  op_drop_operands(read, slice_operand_count(read));
  op_add_operand(at->kernel, read, guard);
  read->slice.is_guarded = true;
}

static void copy_node(const Graph *graph, Builder *at, const Node *node, Trip trip) {
  ValueMap *map = &trip.maps[node->lag];
  for (int i = 0; i < node->inputs.count; i++)
    build_copy_of_value(at, graph->block, node->inputs.items[i], map);
  if (!node->op) {
    Carried carried = loop_carried(graph->loop, node->carried);
    value_map_set(&trip.maps[node->lag - 1], carried.current, value_map_get(map, carried.next));
    return;
  }
  Op *copy = build_copy(at, node->op, map);
  if (node->lag < 0 && op_is(copy, ACCESS))
    guard_read(at, graph->loop, copy, map);
}

// The nodes whose lags are from `least` to `greatest`, in the trip `base + offset`.
static void build_trip(const Expander *expander, Builder *at, Trip trip, Value *base, int offset,
                       int least, int greatest) {
  const Graph *graph = expander->graph;
  for (int lag = least; lag <= greatest; lag++)
    value_map_set(&trip.maps[lag], loop_index(graph->loop), add_number(at, base, offset - lag));
  for (int i = 0; i < graph->order.count; i++) {
    const Node *node = graph->order.items[i];
    if (node->unit != UNIT_NONE && node->lag >= least && node->lag <= greatest)
      copy_node(graph, at, node, trip);
  }
}

// ---- The three parts

// An adaptive copy is long, so a prologue that has one is a loop if its trips are alike: they all
// run the same nodes, and pass nothing on.
static bool should_roll_prologue(const Expander *expander) {
  bool has_long_copy = false;
  for (int i = 0; i < expander->graph->nodes.count; i++) {
    const Node *node = expander->graph->nodes.items[i];
    if (node->unit == UNIT_NONE || node->lag >= 0)
      continue;
    if (node->lag != expander->least_lag || !node->op || !op_ring(node->op))
      return false;
    has_long_copy |= node->op->code == OP_COPY && access_adapts(node->op);
  }
  return has_long_copy && expander->least_lag < -1;
}

static void build_rolled_prologue(const Expander *expander, Builder *at) {
  int lag = expander->least_lag;
  Op *loop =
      build_loop(at, build_constant(at, ELEMENT_I32, 0), build_constant(at, ELEMENT_I32, -lag));
  loop->loop = (LoopAttributes){.kind = LOOP_PROLOGUE, .trips = -lag};
  Builder end = builder_at_end(expander->kernel, loop_body(loop));
  Builder inside = builder_before(expander->kernel, build_op(&end, OP_YIELD));
  Value *index = build_binary(&inside, OP_ADD, loop_from(expander->graph->loop), loop_index(loop));
  build_trip(expander, &inside, new_trip(expander), index, lag, lag, lag);
}

// Builds the trips before `a + end`, and returns that trip.
static Trip build_prologue(const Expander *expander, Builder *at, int end) {
  Value *from = loop_from(expander->graph->loop);
  Trip trip = new_trip(expander);
  bool is_rolled = should_roll_prologue(expander);
  if (is_rolled)
    build_rolled_prologue(expander, at);
  for (int offset = is_rolled ? 0 : expander->least_lag; offset < end; offset++) {
    set_initial_values(expander, trip, offset);
    build_trip(expander, at, trip, from, offset, expander->least_lag, offset);
    trip = trip_after(expander, trip);
  }
  set_initial_values(expander, trip, end);
  return trip;
}

static void set_idle_values(const Expander *expander, Trip first) {
  for (int i = 0; i < expander->crossings.count; i++) {
    Crossing crossing = expander->crossings.items[i];
    if (crossing.lag == LAG_LATE)
      value_map_set(&first.maps[LAG_LATE], crossing.value,
                    value_map_get(expander->graph->idle_values, crossing.value));
  }
}

// Builds the loop of the trips from `a + start` on. `trip` is its first, and becomes the one after.
static Op *build_steady_state(const Expander *expander, Builder *at, int start, Trip *trip) {
  Kernel *kernel = expander->kernel;
  const Op *old = expander->graph->loop;
  Op *loop = build_loop(at, add_number(at, loop_from(old), start), loop_to(old));
  loop->loop = old->loop;
  loop->loop.trips -= start;
  loop_index(loop)->name = loop_index(old)->name;
  Builder end = builder_at_end(kernel, loop_body(loop));
  Builder inside = builder_before(kernel, build_op(&end, OP_YIELD));

  Trip each = new_trip(expander), after = new_trip(expander);
  for (int i = 0; i < expander->crossings.count; i++) {
    Crossing crossing = expander->crossings.items[i];
    Value *initial = value_map_get(&trip->maps[crossing.lag], crossing.value);
    Carried carried = loop_add_carried(kernel, loop, initial);
    value_copy_properties(carried.current, crossing.value);
    value_copy_properties(carried.result, crossing.value);
    value_map_set(&each.maps[crossing.lag], crossing.value, carried.current);
    value_map_set(&after.maps[crossing.lag], crossing.value, carried.result);
  }
  build_trip(expander, &inside, each, loop_index(loop), 0, expander->least_lag,
             expander->greatest_lag);
  for (int i = 0; i < expander->crossings.count; i++) {
    Crossing crossing = expander->crossings.items[i];
    loop_set_next(loop, i, value_map_get(&each.maps[crossing.lag - 1], crossing.value));
  }
  *trip = after;
  return loop;
}

// Has the old loop's users take its results from the last trip, through `guard` if there is one.
static void replace_results(const Expander *expander, Op *guard, Trip last) {
  Kernel *kernel = expander->kernel;
  const Op *old = expander->graph->loop;
  for (int i = 0; i < loop_carried_count(old); i++) {
    Carried carried = loop_carried(old, i);
    Value *result = value_map_get(&last.maps[0], carried.current);
    if (guard) {
      op_add_operand(kernel, region_yield(branch_then(guard)), result);
      op_add_operand(kernel, region_yield(branch_else(guard)), carried.initial);
      result = op_add_result(kernel, guard, result->type);
      value_copy_properties(result, carried.result);
    }
    value_replace(carried.result, result);
  }
}

static Op *expand_loop(Expander *expander) {
  const Graph *graph = expander->graph;
  Op *old = graph->loop, *guard = NULL;
  Builder at = builder_before(expander->kernel, old);
  int start = graph->idle_values ? 0 : expander->greatest_lag;
  if (start) {
    guard = build_if(&at, build_binary(&at, OP_LESS, loop_from(old), loop_to(old)));
    guard->branch.is_likely = true;
    at = builder_at_start(expander->kernel, branch_then(guard));
  }
  find_crossings(expander);
  Trip trip = build_prologue(expander, &at, start);
  if (graph->idle_values)
    set_idle_values(expander, trip);
  Op *loop = build_steady_state(expander, &at, start, &trip);
  build_trip(expander, &at, trip, loop_to(old), 0, LAG_LATE, expander->greatest_lag);
  replace_results(expander, guard, trip);
  op_remove(old);
  return loop;
}

// With no lags, the ops need only change places.
static void reorder(const Graph *graph) {
  Builder end = builder_at_end(graph->lowering->kernel, graph->block);
  if (graph->block->owner)
    end.before = region_yield(graph->block);
  for (int i = 0; i < graph->order.count; i++)
    if (graph->order.items[i]->op)
      op_move(&end, graph->order.items[i]->op);
}

Op *expand(const Graph *graph) {
  Expander expander = {.graph = graph, .kernel = graph->lowering->kernel};
  for (int i = 0; i < graph->nodes.count; i++) {
    expander.least_lag = smaller(expander.least_lag, graph->nodes.items[i]->lag);
    expander.greatest_lag = larger(expander.greatest_lag, graph->nodes.items[i]->lag);
  }
  if (expander.least_lag < expander.greatest_lag)
    return expand_loop(&expander);
  reorder(graph);
  return graph->loop;
}
