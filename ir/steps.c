// Copies the integer arithmetic that leads to the loops' bounds, and sums up their lengths.
#include "ir/steps.h"

#include "ir/passes.h"

typedef struct Counter {
  Builder at;
  const Fact *facts;
  Value **copies; // By value; null where a launcher cannot know it.
} Counter;

static Value *number(Counter *counter, double value) {
  return build_constant(&counter->at, ELEMENT_I32, value);
}

static void copy_if_known(Counter *counter, const Op *op) {
  bool is_leaf = op->code == OP_CONSTANT || op->code == OP_PARAMETER || op->code == OP_DIMENSION;
  if (!is_leaf && !op_is(op, ELEMENTWISE))
    return;
  Type type = op_result(op)->type;
  if (type_is_tile(type) || element_info[type.element].is_float)
    return;
  Value *operands[3] = {0};
  for (int i = 0; i < op->operands.count; i++) {
    operands[i] = counter->copies[op_operand(op, i)->id];
    if (!operands[i])
      return;
  }
  counter->copies[op_result(op)->id] = build_variant(&counter->at, op, operands);
}

static Value *count_trips(Counter *counter, const Op *loop) {
  Value *from = counter->copies[loop_from(loop)->id], *to = counter->copies[loop_to(loop)->id];
  counter->copies[loop_index(loop)->id] = from;
  if (from && to)
    return value_is_number(from, 0) ? to : build_binary(&counter->at, OP_SUBTRACT, to, from);
  const Fact *facts = counter->facts;
  double guess = facts[loop_to(loop)->id].typical - facts[loop_from(loop)->id].typical;
  return number(counter, guess > 1 && guess < INT32_MAX ? (int)guess : 1);
}

static void take_middle_point(Counter *counter, const Op *grid) {
  for (int axis = 0; axis < grid_rank(grid); axis++) {
    Value *extent = counter->copies[grid_extent(grid, axis)->id];
    counter->copies[grid_index(grid, axis)->id] =
        extent ? build_binary(&counter->at, OP_DIVIDE, extent, number(counter, 2)) : NULL;
  }
}

// Of two counts, either of which may be null for none.
static Value *combine(Counter *counter, Opcode code, Value *a, Value *b) {
  if (a && b)
    return build_binary(&counter->at, code, a, b);
  return a ? a : b;
}

// Null if the block has no loop.
static Value *count_in(Counter *counter, const Block *block) {
  Value *steps = NULL;
  for (const Op *op = block->first; op; op = op->next) {
    copy_if_known(counter, op);
    if (op->code == OP_GRID)
      take_middle_point(counter, op);
    Value *trips = op->code == OP_FOR ? count_trips(counter, op) : NULL;
    FOR_EACH_REGION (region, op) {
      Value *inner = combine(counter, OP_MULTIPLY, trips, count_in(counter, region));
      steps = combine(counter, OP_ADD, steps, inner);
    }
  }
  return steps;
}

Value *ir_count_steps(Arena *arena, const Kernel *checked) {
  Kernel *copy = kernel_new(arena, checked->name, checked->location);
  Counter counter = {builder_at_end(copy, copy->top), ir_analyse(checked),
                     ARENA_ARRAY(arena, Value *, checked->value_count)};
  Value *steps = count_in(&counter, checked->top);
  return steps ? steps : number(&counter, 0);
}
