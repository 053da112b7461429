// Turns an `if` round a loop's whole body into the loop's bounds, so that its loads can run ahead:
//
//     for i in 0 .. n { if 64 * i <= last { work(i) } }    =>    for i in 0 .. end { work(i) }
//
// A scalar `where` that keeps each carried value is such an `if` too.
//
// This is wrong if the condition's arithmetic wraps. Where this cannot be ruled out, an outer loop
// runs the new one once or, if it does wrap, once for each iteration that the condition lets by.
#include "backends/schedule/schedule.h"
#include "backends/schedule/steady.h"
#include "ir/intervals.h"

// What decides whether an iteration does anything: an `if`, or a `where` on each carried value.
typedef struct Gate {
  Op *op; // The `if`, or one of the selects.
  Value *condition;
  bool truth; // Under which it does.
} Gate;

static Block *region_for(const Op *branch, bool truth) {
  return truth ? branch_then(branch) : branch_else(branch);
}

static bool is_gated_select(Gate gate, const Value *value) {
  return value_is(value, OP_SELECT) && value_origin(op_operand(value->op, 0)) == gate.condition;
}

// What a value is where the gate's condition has this truth.
static Value *value_when(Gate gate, Value *value, bool truth) {
  if (value->op == gate.op && gate.op->code == OP_IF)
    return region_yielded(region_for(gate.op, truth), value_result_index(value));
  return is_gated_select(gate, value) ? op_operand(value->op, truth ? 1 : 2) : value;
}

// Whether an iteration changes nothing while the gate is shut.
static bool is_idle_when_shut(const Op *loop, Gate gate) {
  FOR_EACH_OP(op, loop_body(loop)) {
    if (op == gate.op && op->code == OP_IF) {
      const Block *region = region_for(op, !gate.truth);
      if (region->first != region_yield(region))
        return false;
    } else if (op_has_effect(op)) {
      return false;
    }
  }
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    bool is_used = carried.current->uses || carried.result->uses;
    if (is_used && value_when(gate, carried.next, !gate.truth) != carried.current)
      return false;
  }
  return true;
}

// The op that gives a carried value its next, or else the body's last `if`.
static Op *gate_op(const Op *loop) {
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Value *next = loop_carried(loop, i).next;
    if (value_block(next) == loop_body(loop) &&
        (value_is(next, OP_IF) || value_is(next, OP_SELECT)))
      return next->op;
  }
  Op *op = loop_body(loop)->last;
  while (op && op->code != OP_IF)
    op = op->previous;
  return op;
}

static bool find_gate(const Op *loop, Gate *gate) {
  gate->op = gate_op(loop);
  if (!gate->op || !block_has(loop_body(loop), OP_DOT))
    return false;
  gate->condition = value_origin(op_operand(gate->op, 0));
  gate->truth = true;
  if (!is_idle_when_shut(loop, *gate))
    gate->truth = false;
  return !type_is_tile(gate->condition->type) && is_idle_when_shut(loop, *gate);
}

static void open_gate(Kernel *kernel, Op *loop, Gate gate) {
  for (int i = 0; i < loop_carried_count(loop); i++)
    if (is_gated_select(gate, loop_carried(loop, i).next))
      loop_set_next(loop, i, value_when(gate, loop_carried(loop, i).next, gate.truth));
  if (gate.op->code == OP_IF)
    inline_region(kernel, gate.op, region_for(gate.op, gate.truth));
}

// Whether the formulas are right for all of the loop's iterations.
static Value *build_is_foreseen(Formulas *formulas, const Op *loop) {
  int reach = formulas_reach(formulas);
  if (value_interval(loop_to(loop)).most - value_interval(loop_from(loop)).least <= reach)
    return formulas->never_wraps;
  Value *is_short =
      formula(formulas, OP_LESS_EQUAL, formulas->trips, formula_number(formulas, reach));
  return formula(formulas, OP_AND, formulas->never_wraps, is_short);
}

// Moves `loop` into one of a single iteration or, unless `is_foreseen`, of the bounds that it had.
static Op *wrap(Formulas *formulas, Op *loop, Value *is_foreseen) {
  Kernel *kernel = formulas->at.kernel;
  Value *from = formula_select(formulas, is_foreseen, formula_number(formulas, 0), loop_from(loop));
  Value *to = formula_select(formulas, is_foreseen, formula_number(formulas, 1), loop_to(loop));
  Op *outer = build_loop(&formulas->at, from, to);
  Builder inside = builder_at_end(kernel, loop_body(outer));
  op_move(&inside, loop);
  build_op(&inside, OP_YIELD);
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried inner = loop_carried(loop, i), carried = loop_add_carried(kernel, outer, inner.initial);
    value_replace(inner.result, carried.result);
    loop_set_initial(loop, i, carried.current);
    loop_set_next(outer, i, inner.result);
  }
  formulas->at = builder_before(kernel, loop);
  return outer;
}

// The indices of `loop` in each iteration of the outer loop that this puts round it.
static Span fall_back(Formulas *formulas, Op *loop, Value *is_foreseen, Span indices, Gate gate) {
  Value *index = loop_index(wrap(formulas, loop, is_foreseen));
  ValueMap map = {.arena = formulas->at.kernel->arena};
  value_map_set(&map, loop_index(loop), index);
  Value *condition = build_copy_of_value(&formulas->at, loop_body(loop), gate.condition, &map);
  Value *trips = formula_select(formulas, condition, formula_number(formulas, gate.truth),
                                formula_number(formulas, !gate.truth));
  indices.first = formula_select(formulas, is_foreseen, indices.first, index);
  indices.end =
      formula_select(formulas, is_foreseen, indices.end, formula(formulas, OP_ADD, index, trips));
  return indices;
}

static bool narrow(Lowering *lowering, Op *loop) {
  Gate gate;
  if (!find_gate(loop, &gate))
    return false;
  Conditions conditions = conditions_of(lowering->kernel, loop);
  Formulas *formulas = &conditions.formulas;
  Span span = condition_span(&conditions, gate.condition, gate.truth);
  if (!span.is_known || !span.is_exact)
    return decline(lowering, gate.op, SUBJECT_NARROW, REASON_UNFORESEEN_CONDITION);

  span = span_clamp(formulas, span);
  span.first = formula(formulas, OP_ADD, loop_from(loop), span.first);
  span.end = formula(formulas, OP_ADD, loop_from(loop), span.end);
  Value *is_foreseen = build_is_foreseen(formulas, loop);
  if (!value_is_number(is_foreseen, 1))
    span = fall_back(formulas, loop, is_foreseen, span, gate);
  op_set_operand(loop, LOOP_FROM, span.first);
  op_set_operand(loop, LOOP_TO, span.end);
  remark_applied(lowering, gate.op, SUBJECT_NARROW);
  open_gate(lowering->kernel, loop, gate);
  return true;
}

static bool narrow_in(Lowering *lowering, Block *block) {
  bool has_changed = false;
  FOR_EACH_OP(op, block) {
    FOR_EACH_REGION (region, op) {
      has_changed |= narrow_in(lowering, region);
    }
    while (op->code == OP_FOR && narrow(lowering, op))
      has_changed = true;
  }
  return has_changed;
}

bool narrow_loops(Lowering *lowering) {
  return lowering_uses(lowering, SCHEDULE_PEEL) && narrow_in(lowering, lowering->kernel->top);
}
