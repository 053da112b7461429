// Follows each loop's bounds back to the scalars that they are made of. In
//
//     for i in 0 .. cdiv(end - first, parts)
//
// `end` lengthens the loop, `first` shortens it, and `parts` divides it.
#include "ir/bearing.h"

#include "ir/operands.h"

typedef struct Search {
  Arena *arena;
  Bearing *bearings;
  ValueList pending; // Their sets have grown since they were last passed on.
} Search;

static void add_bearing(Search *search, Value *value, Bearing bearing) {
  if (!(bearing & ~search->bearings[value->id]))
    return;
  search->bearings[value->id] |= bearing;
  LIST_PUSH(search->arena, &search->pending, value);
}

static Bearing opposite(Bearing bearing) {
  return (bearing & BEARING_LENGTHENS ? BEARING_SHORTENS : 0) |
         (bearing & BEARING_SHORTENS ? BEARING_LENGTHENS : 0);
}

static Bearing bearing_of_operand(const Op *elementwise, int operand, Bearing result) {
  switch (elementwise->code) {
  case OP_NEGATE:
  case OP_NOT: return opposite(result);
  case OP_SUBTRACT: return operand == 0 ? result : opposite(result);
  case OP_DIVIDE:
  case OP_CEIL_DIVIDE:
  case OP_REMAINDER:
  case OP_SHIFT_LEFT:
  case OP_SHIFT_RIGHT: return operand == 0 ? result & ~BEARING_DIVIDES : BEARING_DIVIDES;
  case OP_SELECT: return operand == 0 ? 0 : result;
  default: return result;
  }
}

// To all that an `if` or a loop may give as its result of this index.
static void pass_to_regions(Search *search, const Op *op, int index, Bearing bearing) {
  FOR_EACH_REGION (region, op) {
    add_bearing(search, region_yielded(region, index), bearing);
  }
  if (op->code == OP_FOR)
    add_bearing(search, loop_carried(op, index).initial, bearing);
}

static void pass_on(Search *search, const Value *value) {
  Bearing bearing = search->bearings[value->id];
  const Op *op = value->op;
  if (!op) {
    const Op *owner = value->block->owner;
    int index = owner->code == OP_FOR ? loop_find_carried(owner, value) : -1;
    if (index >= 0)
      pass_to_regions(search, owner, index, bearing);
  } else if (op_has_regions(op)) {
    pass_to_regions(search, op, value_result_index(value), bearing);
  } else if (op_is(op, ELEMENTWISE)) {
    for (int i = 0; i < op->operands.count; i++)
      add_bearing(search, op_operand(op, i), bearing_of_operand(op, i, bearing));
  }
}

const Bearing *ir_find_bearings(const Kernel *kernel) {
  Search search = {.arena = kernel->arena,
                   .bearings = ARENA_ARRAY(kernel->arena, Bearing, kernel->value_count)};
  WALK_OPS(op, kernel->top) {
    if (op->code != OP_FOR)
      continue;
    add_bearing(&search, loop_from(op), BEARING_SHORTENS);
    add_bearing(&search, loop_to(op), BEARING_LENGTHENS);
  }
  while (search.pending.count)
    pass_on(&search, search.pending.items[--search.pending.count]);
  return search.bearings;
}
