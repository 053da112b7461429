#include "backends/families/wgmma/invariance.h"

#include "ir/operands.h"

enum { MOST_STEPS_BACK = 128 };

typedef struct Search {
  const Block *body; // Of the loop.
  int steps_left;
} Search;

static bool changes(Search *search, const Value *value);

// With a fixed condition, as in `concat`, whole fragments may come from either side.
static bool choice_changes(Search *search, const Value *condition, const Value *first,
                           const Value *second) {
  return (changes(search, first) && changes(search, second)) || changes(search, condition);
}

// Whether each of a value's elements is seen to be made anew in each iteration. ptxas moves the
// arithmetic of any other element out of the loop.
static bool changes(Search *search, const Value *value) {
  if (!block_contains(search->body, value_block(value)) || --search->steps_left < 0)
    return false;
  const Op *op = value->op;
  if (!op || op->code == OP_FOR || op_is(op, EFFECT))
    return true;
  if (op->code == OP_SELECT)
    return choice_changes(search, op_operand(op, 0), op_operand(op, 1), op_operand(op, 2));
  if (op->code == OP_IF) {
    int index = value_result_index(value);
    return choice_changes(search, branch_condition(op), region_yielded(branch_then(op), index),
                          region_yielded(branch_else(op), index));
  }
  for (int i = 0; i < op->operands.count; i++)
    if (changes(search, op_operand(op, i)))
      return true;
  return false;
}

// Products that are all in flight at once cannot share registers.
static bool starts_products_together(const Block *body) {
  const Op *first = NULL;
  bool has_waited = false;
  WALK_OPS(op, body) {
    has_waited |= first && op->code == OP_DOT_WAIT;
    if (!op_is(op, STARTED_DOT))
      continue;
    if (!first)
      first = op;
    if (has_waited || op->block != first->block)
      return false;
  }
  return true;
}

const Op *wgmma_loop_that_may_lose_left(const Op *dot) {
  for (const Op *outer = dot->block->owner; outer; outer = outer->block->owner) {
    if (outer->code != OP_FOR || starts_products_together(loop_body(outer)))
      continue;
    Search search = {loop_body(outer), MOST_STEPS_BACK};
    if (!changes(&search, dot_left(dot)))
      return outer;
  }
  return NULL;
}
