// The part of a tile that is inside is kept as one rectangle, which each op passes on.
#include "tools/lib/verify/inside.h"

#include "support/linear.h"

static Inside whole(const Value *value) {
  if (!type_is_tile(value->type))
    return (Inside){false, {0, 1}, {0, 1}};
  return (Inside){false, {0, value->type.rows}, {0, value->type.columns}};
}

Inside inside_of(const Inside *insides, const Value *value) {
  return insides[value->id].is_loaded ? insides[value->id] : whole(value);
}

static bool is_empty(Inside inside) {
  return inside.rows.first >= inside.rows.end || inside.columns.first >= inside.columns.end;
}

static Interval overlap(Interval a, Interval b) {
  return (Interval){larger(a.first, b.first), smaller(a.end, b.end)};
}

static Interval hull(Interval a, Interval b) {
  return (Interval){smaller(a.first, b.first), larger(a.end, b.end)};
}

// A tile that lies wholly outside, as a term of a sum may, takes nothing from the other.
static Inside combined(Inside a, Inside b) {
  if (!a.is_loaded || !b.is_loaded)
    return a.is_loaded ? a : b;
  Inside both = {true, overlap(a.rows, b.rows), overlap(a.columns, b.columns)};
  if (!is_empty(both))
    return both;
  return is_empty(a) ? b : a;
}

static Inside of_load(const Op *op, const Argument *arguments, ValueArrays values) {
  Window window;
  if (!type_is_tile(op_result(op)->type))
    return (Inside){0};
  Inside inside = {.is_loaded = true};
  for (int part = 0; part < evaluate_part_count(op); part++) {
    if (!evaluate_window(op, part, arguments, values, &window))
      continue;
    Inside own = {true,
                  {(int)window.rows.first, (int)window.rows.end},
                  {(int)window.columns.first, (int)window.columns.end}};
    if (is_empty(inside))
      inside = own;
    else
      inside = (Inside){true, hull(inside.rows, own.rows), hull(inside.columns, own.columns)};
  }
  return inside;
}

// Of a broadcast, a reduction or an expansion: all of each axis whose extent changes.
static Inside of_resizing(const Inside *insides, const Op *op) {
  const Value *from = op_operand(op, 0), *to = op_result(op);
  Inside inside = inside_of(insides, from);
  if (!inside.is_loaded || is_empty(inside))
    return inside;
  if (from->type.rows != to->type.rows)
    inside.rows = whole(to).rows;
  if (from->type.columns != to->type.columns)
    inside.columns = whole(to).columns;
  return inside;
}

static Inside of_take(const Inside *insides, const Op *take) {
  Inside inside = whole(op_result(take));
  inside.is_loaded =
      insides[take_source(take)->id].is_loaded && type_is_tile(op_result(take)->type);
  return inside;
}

static Inside of_elementwise(const Inside *insides, const Op *op) {
  Inside inside = inside_of(insides, op_operand(op, 0));
  for (int i = 1; i < op->operands.count; i++)
    inside = combined(inside, insides[op_operand(op, i)->id]);
  return inside;
}

static Inside of_dot(const Inside *insides, const Op *dot) {
  Inside left = inside_of(insides, dot_left(dot)), right = inside_of(insides, dot_right(dot));
  Inside terms = {left.is_loaded || right.is_loaded, left.rows, right.columns};
  return combined(terms, insides[dot_accumulator(dot)->id]);
}

static Inside of_transposition(const Inside *insides, const Op *op) {
  Inside operand = inside_of(insides, op_operand(op, 0));
  return (Inside){operand.is_loaded, operand.columns, operand.rows};
}

// Hands `values` to the results of a loop or a branch, and to a loop's next trip.
static void carry(Inside *insides, const Op *owner, Value *const *values) {
  for (int i = 0; i < owner->results.count; i++)
    insides[owner->results.items[i]->id] = insides[values[i]->id];
  if (owner->code != OP_FOR)
    return;
  for (int i = 0; i < owner->results.count; i++)
    insides[loop_carried(owner, i).current->id] = insides[owner->results.items[i]->id];
}

void insides_follow(Inside *insides, const Op *op, const Argument *arguments, ValueArrays values) {
  switch (op->code) {
  case OP_LOAD:
  case OP_ATOMIC:
    if (op->results.count)
      insides[op_result(op)->id] = of_load(op, arguments, values);
    break;
  case ELEMENTWISE_OPS: insides[op_result(op)->id] = of_elementwise(insides, op); break;
  case OP_DOT: insides[op_result(op)->id] = of_dot(insides, op); break;
  case OP_TRANSPOSE: insides[op_result(op)->id] = of_transposition(insides, op); break;
  case OP_BROADCAST:
  case OP_EXPAND:
  case OP_REDUCE: insides[op_result(op)->id] = of_resizing(insides, op); break;
  case OP_TAKE: insides[op_result(op)->id] = of_take(insides, op); break;
  case OP_FOR: carry(insides, op, loop_initial_values(op)); break;
  case OP_YIELD: carry(insides, op->block->owner, op->operands.items); break;
  // No load has a part in their results, or they have none of their own.
  case OP_CONSTANT:
  case OP_PARAMETER:
  case OP_DIMENSION:
  case OP_IOTA:
  case OP_STORE:
  case OP_REQUIRE:
  case OP_PRINT:
  case OP_ASSERT:
  case OP_GRID:
  case OP_IF:
  case LOWERED_OPS: break;
  }
}
