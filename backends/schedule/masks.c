// Takes the masks out of a steady state. A mask is a `where`, an `if` or a bool used as a number,
// whose condition has a usual truth: the one that lets the data through.
//
//     where(key <= row, s, -inf)      s + where(key > row, -inf, 0)      p * f32(key < n)
//
// The steady state assumes that truth, wherever ir/conditions.h can tell in which iterations it
// holds.
#include "backends/schedule/steady.h"
#include "ir/evaluate.h"

enum {
  LONGEST_MASK_FORMULA = 8, // In ops, from a mask's number to the data that it meets.
  MOST_OPS_VISITED = 32,
};

typedef enum Truth { USUALLY_FALSE, USUALLY_TRUE, NO_USUAL_TRUTH } Truth;

static Truth truth_if(bool is_true_usual, bool is_false_usual) {
  if (is_true_usual == is_false_usual)
    return NO_USUAL_TRUTH;
  return is_true_usual ? USUALLY_TRUE : USUALLY_FALSE;
}

static bool is_constant(Value *value) {
  return value_is(value_origin(value), OP_CONSTANT);
}

static double number_of(Value *constant) {
  return value_origin(constant)->op->number;
}

// Evaluates an elementwise op, if each operand is a constant or is `given`, which holds `*number`.
static bool evaluate(const Op *op, const Value *given, double *number) {
  double operands[3] = {0};
  if (!op_is(op, ELEMENTWISE))
    return false;
  for (int i = 0; i < op->operands.count; i++) {
    Value *operand = op_operand(op, i);
    if (operand != given && !is_constant(operand))
      return false;
    operands[i] = operand == given ? *number : number_of(operand);
  }
  *number = evaluate_element(op->code, op_result(op)->type.element,
                             op_last_operand(op)->type.element, operands);
  return true;
}

// ---- The usual truth

// Whether `number`, in this use, leaves the op's other operand as it is.
static bool is_identity(const Use *use, double number) {
  const Op *op = use->user;
  if (op->code == OP_MULTIPLY_ADD && use->operand < 2)
    return number == (is_constant(op_operand(op, 1 - use->operand)) ? 0 : 1);
  if (op->code == OP_MULTIPLY)
    return number == 1;
  bool adds = op->code == OP_ADD || op->code == OP_SUBTRACT || op->code == OP_MULTIPLY_ADD ||
              op->code == OP_TO_ACCUMULATOR ||
              (op_is(op, ANY_DOT) && use->operand == DOT_ACCUMULATOR);
  return adds && number == 0;
}

// Whether a tile full of `number` would do nothing to the data that it goes on to meet.
static bool is_neutral(const Value *tile, double number) {
  for (int i = 0; i < LONGEST_MASK_FORMULA && tile->uses; i++) {
    const Op *user = tile->uses->user;
    if (!op_only_moves(user) && !evaluate(user, tile, &number))
      return is_identity(tile->uses, number);
    tile = op_result(user);
  }
  return false;
}

// Whether `other` is what `data` gives way to where it is masked.
static bool stands_in_for(Value *other, const Value *data) {
  other = value_origin(other);
  bool spoils_data = value_has_trait(other, ELEMENTWISE) && op_uses(other->op, data);
  return !type_is_tile(other->type) || spoils_data;
}

static Truth truth_of_select(const Op *select) {
  Value *if_true = op_operand(select, 1), *if_false = op_operand(select, 2);
  if (is_constant(if_true) && is_constant(if_false))
    return truth_if(is_neutral(op_result(select), number_of(if_true)),
                    is_neutral(op_result(select), number_of(if_false)));
  return truth_if(stands_in_for(if_false, if_true), stands_in_for(if_true, if_false));
}

typedef struct Weight {
  int products, ops;
  bool has_mask;
} Weight;

static Weight weight_of(const Block *region) {
  Weight weight = {0};
  WALK_OPS(op, region) {
    weight.products += op_is(op, ANY_DOT);
    weight.ops++;
    weight.has_mask |= op_is(op, COMPARISON) && type_is_tile(op_result(op)->type);
    weight.has_mask |= op->code == OP_SELECT && type_is_tile(op_result(op)->type);
  }
  return weight;
}

// The side with the products, or else the lighter. That is rarely the one that only the last
// iterations take, unless the other holds a mask.
static Truth truth_of_branch(Steady *steady, const Op *branch) {
  Weight if_true = weight_of(branch_then(branch)), if_false = weight_of(branch_else(branch));
  if (if_true.products != if_false.products)
    return if_true.products > if_false.products ? USUALLY_TRUE : USUALLY_FALSE;
  bool truth = if_true.ops < if_false.ops;
  bool holds_at_first = !condition_span(&steady->conditions, branch_condition(branch), truth).first;
  if (!holds_at_first && !(truth ? if_false : if_true).has_mask)
    return NO_USUAL_TRUTH;
  return truth ? USUALLY_TRUE : USUALLY_FALSE;
}

static bool is_mask(const Op *op) {
  if (op->code == OP_IF)
    return true;
  return (op->code == OP_SELECT || op->code == OP_CAST) && type_is_tile(op_result(op)->type) &&
         op_operand(op, 0)->type.element == ELEMENT_BOOL &&
         op_result(op)->type.element != ELEMENT_BOOL;
}

// Whether a condition is the same in all iterations and at all grid points. If it cuts, it does so
// everywhere, and assuming otherwise would leave no steady state at all.
static bool is_same_everywhere(const Steady *steady, Value *condition) {
  Value *pending[MOST_OPS_VISITED] = {condition};
  for (int count = 1, i = 0; i < count; i++) {
    Value *value = pending[i];
    if (value_is(value, OP_CONSTANT))
      continue;
    if (!type_is_tile(value->type)) {
      if (block_contains(loop_body(steady->loop), value_block(value)) ||
          lowering_fact(steady->lowering, value).axes)
        return false;
      continue;
    }
    const Op *op = value->op;
    if (!op || !op_is(op, PURE) || count + op->operands.count > MOST_OPS_VISITED)
      return false;
    for (int j = 0; j < op->operands.count; j++)
      pending[count++] = op_operand(op, j);
  }
  return true;
}

// Two positions are rarely equal, but their quotients may well be, as in key / 1024 == row / 1024.
static bool equates_positions(const Value *condition) {
  return (value_is(condition, OP_EQUAL) || value_is(condition, OP_NOT_EQUAL)) &&
         !value_is_quotient(value_origin(op_operand(condition->op, 0)));
}

static Truth usual_truth(Steady *steady, const Op *mask) {
  Value *condition = value_origin(op_operand(mask, 0));
  bool is_flag = !condition_varies(&steady->conditions, condition);
  if (is_flag || is_same_everywhere(steady, condition))
    return NO_USUAL_TRUTH;
  if (equates_positions(condition))
    return value_is(condition, OP_EQUAL) ? USUALLY_FALSE : USUALLY_TRUE;
  if (mask->code == OP_IF)
    return truth_of_branch(steady, mask);
  if (mask->code == OP_SELECT)
    return truth_of_select(mask);
  return truth_if(is_neutral(op_result(mask), 1), is_neutral(op_result(mask), 0));
}

// ---- Dropping them

void inline_region(Kernel *kernel, Op *branch, Block *region) {
  Builder before = builder_before(kernel, branch);
  while (region->first != region_yield(region))
    op_move(&before, region->first);
  for (int i = 0; i < branch->results.count; i++)
    value_replace(branch->results.items[i], region_yielded(region, i));
  op_remove(branch);
}

static void replace_by_number(Kernel *kernel, Op *op, double number) {
  Builder before = builder_before(kernel, op);
  value_replace(op_result(op), fill_like(&before, op_result(op), number));
}

static bool try_assuming(Steady *steady, Value *condition, bool truth) {
  Span span = condition_span(&steady->conditions, condition, truth);
  if (span.is_known)
    steady_assume(steady, span);
  return span.is_known;
}

// Of `a && b` that is usually true, either side can go while the other stays.
static void drop_known_terms(Steady *steady, Value *condition, bool truth) {
  Value *junction = value_origin(condition);
  for (int i = 0; i < LONGEST_MASK_FORMULA; i++) {
    if (!value_is(junction, truth ? OP_AND : OP_OR) ||
        !block_contains(loop_body(steady->loop), value_block(junction)))
      return;
    Value *left = op_operand(junction->op, 0), *right = op_operand(junction->op, 1), *rest = left;
    if (try_assuming(steady, right, truth)) {
      value_replace(junction, left);
    } else if (try_assuming(steady, left, truth)) {
      value_replace(junction, right);
      rest = right;
    }
    junction = value_origin(rest);
  }
}

// Whether a condition compares integers, so that its author may expect it to be foreseen.
static bool tests_integers(Value *condition) {
  condition = value_origin(condition);
  return value_has_trait(condition, ELEMENTWISE) &&
         !element_info[op_operand(condition->op, 0)->type.element].is_float;
}

static void drop_mask(Steady *steady, Op *mask) {
  Kernel *kernel = steady->lowering->kernel;
  Value *condition = op_operand(mask, 0);
  if (mask->code == OP_SELECT && op_operand(mask, 1) == op_operand(mask, 2)) {
    value_replace(op_result(mask), op_operand(mask, 1)); // It chose whether to apply another mask.
    return;
  }
  Truth usual = usual_truth(steady, mask);
  bool truth = usual == USUALLY_TRUE;
  if (usual == NO_USUAL_TRUTH)
    return;
  if (!try_assuming(steady, condition, truth)) {
    if (tests_integers(condition))
      decline(steady->lowering, mask, SUBJECT_MASK, REASON_UNFORESEEN_CONDITION);
    drop_known_terms(steady, condition, truth);
    return;
  }
  remark_applied(steady->lowering, mask, SUBJECT_MASK);
  if (mask->code == OP_IF)
    inline_region(kernel, mask, truth ? branch_then(mask) : branch_else(mask));
  else if (mask->code == OP_SELECT)
    value_replace(op_result(mask), op_operand(mask, truth ? 1 : 2));
  else
    replace_by_number(kernel, mask, truth);
}

// Folds the constants that masks have left behind. An added zero stays, as it changes a -0.
static void fold_constants(Kernel *kernel, Op *op) {
  double number = 0;
  if (!op_is(op, ELEMENTWISE) || !type_is_tile(op_result(op)->type))
    return;
  if (evaluate(op, NULL, &number)) {
    replace_by_number(kernel, op, number);
    return;
  }
  Value *left = op_operand(op, 0);
  if (op->code == OP_MULTIPLY && is_filled_with(left, 1))
    value_replace(op_result(op), op_operand(op, 1));
  else if (op->code == OP_MULTIPLY && is_filled_with(op_operand(op, 1), 1))
    value_replace(op_result(op), left);
}

// A mask within an `if` that stays is left alone, as it may cut whenever that `if` is taken.
void drop_masks(Steady *steady) {
  Block *body = loop_body(steady->loop);
  for (Op *op = body->first; op != region_yield(body);) {
    Op *above = op->previous, *below = op->next;
    if (is_mask(op))
      drop_mask(steady, op);
    else
      fold_constants(steady->lowering->kernel, op);
    if (below->previous == op)
      op = below;
    else // It was an `if`, and the ops of its region come next.
      op = above ? above->next : body->first;
  }
}
