#include "tools/lib/verify/inside.h"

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
  return (Interval){a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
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
  if (!evaluate_window(op, arguments, values, &window))
    return (Inside){.is_loaded = true};
  return (Inside){true,
                  {(int)window.rows.first, (int)window.rows.end},
                  {(int)window.columns.first, (int)window.columns.end}};
}

// Of a broadcast, a reduction or an expansion: all of each axis whose extent changes.
static Inside resized(Inside inside, const Value *from, const Value *to) {
  if (!inside.is_loaded || is_empty(inside))
    return inside;
  if (from->type.rows != to->type.rows)
    inside.rows = whole(to).rows;
  if (from->type.columns != to->type.columns)
    inside.columns = whole(to).columns;
  return inside;
}

static Inside of_pure(const Inside *insides, const Op *op) {
  Inside first = inside_of(insides, op_operand(op, 0));
  if (op->code == OP_TRANSPOSE)
    return (Inside){first.is_loaded, first.columns, first.rows};
  if (op->code == OP_DOT) {
    Inside second = inside_of(insides, op_operand(op, 1));
    Inside product = {first.is_loaded || second.is_loaded, first.rows, second.columns};
    return combined(product, insides[op_operand(op, 2)->id]);
  }
  if (!op_is(op, ELEMENTWISE))
    return resized(first, op_operand(op, 0), op_result(op));
  for (int i = 1; i < op->operands.count; i++)
    first = combined(first, insides[op_operand(op, i)->id]);
  return first;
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
  if (op->code == OP_LOAD)
    insides[op_result(op)->id] = of_load(op, arguments, values);
  else if (op->code == OP_FOR)
    carry(insides, op, loop_initial_values(op));
  else if (op->code == OP_YIELD)
    carry(insides, op->block->owner, op->operands.items);
  else if (op_is(op, PURE) && op->operands.count)
    insides[op_result(op)->id] = of_pure(insides, op);
}
