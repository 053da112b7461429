#include "backends/families/wgmma/invariance.h"

#include "ir/operands.h"

enum { LONGEST_PATH = 128, MOST_STEPS = 2048 };

typedef struct Search {
  const Block *body;               // Of the loop.
  const Value *path[LONGEST_PATH]; // From the factor back to the value in hand.
  int depth, steps;
} Search;

static bool changes(Search *search, const Value *value);

// Whole fragments may come from either side, as in `concat`. A side that stays is let by only as
// the number of a mask that is not known until run time.
static bool choice_changes(Search *search, const Value *condition, const Value *first,
                           const Value *second) {
  if (value_constant(first) || value_constant(second))
    return changes(search, value_constant(first) ? second : first) &&
           !value_follows_from_iota(condition);
  return changes(search, first) && changes(search, second);
}

static bool sources_change(Search *search, const Value *value) {
  const Op *op = value->op;
  if (!op) {
    const Op *loop = value->block->owner;
    return value == loop_index(loop) ||
           changes(search, loop_carried(loop, loop_find_carried(loop, value)).next);
  }
  if (op->code == OP_FOR) {
    Carried carried = loop_carried(op, value_result_index(value));
    return changes(search, carried.initial) && changes(search, carried.next);
  }
  if (op->code == OP_IF)
    return choice_changes(search, branch_condition(op),
                          region_yielded(branch_then(op), value_result_index(value)),
                          region_yielded(branch_else(op), value_result_index(value)));
  if (op->code == OP_SELECT)
    return choice_changes(search, op_operand(op, 0), op_operand(op, 1), op_operand(op, 2));
  bool has_changing_source = op_is(op, EFFECT); // A wait gives something new each time.
  for (int i = 0; !has_changing_source && i < op->operands.count; i++)
    has_changing_source = changes(search, op_operand(op, i));
  return has_changing_source;
}

// Whether each of a value's elements is seen to be made anew in each iteration. ptxas moves the
// arithmetic of any other element out of the loop.
static bool changes(Search *search, const Value *value) {
  if (!block_contains(search->body, value_block(value)) || search->depth == LONGEST_PATH ||
      search->steps == MOST_STEPS)
    return false;
  for (int i = 0; i < search->depth; i++)
    if (search->path[i] == value) // It has only gone round the loop.
      return false;
  search->steps++;
  search->path[search->depth++] = value;
  bool does_change = sources_change(search, value);
  search->depth--;
  return does_change;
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
    Search search = {.body = loop_body(outer)};
    if (!changes(&search, dot_left(dot)))
      return outer;
  }
  return NULL;
}
