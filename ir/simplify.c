// Local simplification: one walk that folds each op, or finds an equal one that dominates it.
#include "ir/evaluate.h"
#include "ir/lowered.h"
#include "ir/passes.h"

#include <math.h>
#include <string.h>

typedef struct Known {
  Op *op;
  struct Known *next;
} Known;

typedef struct Simplifier {
  Kernel *kernel;
  ValueMap replaced;
  Known **buckets;
  unsigned bucket_count;
} Simplifier;

static void fold_constants(Op *op) {
  double operands[3] = {0};
  for (int i = 0; i < op->operands.count; i++) {
    if (!value_is(op_operand(op, i), OP_CONSTANT))
      return;
    operands[i] = op_operand(op, i)->op->number;
  }
  op->number = evaluate_element(op->code, op_result(op)->type.element,
                                op_last_operand(op)->type.element, operands);
  op->code = OP_CONSTANT;
  op_drop_operands(op, 0);
}

// If one of a binary op's operands is `number`, the other; else null.
static Value *other_than(const Op *op, double number) {
  for (int i = 0; i < 2; i++)
    if (value_is_number(op_operand(op, i), number))
      return op_operand(op, 1 - i);
  return NULL;
}

// The operand that `op` merely passes on, or null.
static Value *identity_of(const Op *op) {
  Value *a = op_operand(op, 0), *b = op_last_operand(op);
  bool is_integer = !element_info[a->type.element].is_float;
  switch (op->code) {
  case OP_CAST:
  case OP_BROADCAST: return type_equal(a->type, op_result(op)->type) ? a : NULL;
  case OP_TRANSPOSE: return value_is(a, OP_TRANSPOSE) ? op_operand(a->op, 0) : NULL;
  case OP_ADD: return is_integer ? other_than(op, 0) : NULL;
  case OP_SUBTRACT: return is_integer && value_is_number(b, 0) ? a : NULL;
  case OP_MULTIPLY: return other_than(op, 1);
  case OP_DIVIDE:
  case OP_CEIL_DIVIDE: return value_is_number(b, 1) ? a : NULL;
  case OP_SELECT:
    if (value_is_number(a, 1))
      return op_operand(op, 1);
    return value_is_number(a, 0) ? b : NULL;
  default: return NULL;
  }
}

static bool can_merge(const Kernel *kernel, const Op *op) {
  if (op->code == OP_LOAD)
    return kernel->parameters.items[op->slice.parameter].direction == DIRECTION_IN &&
           !op_result(op)->layout && !value_is_shared(op_result(op));
  return op_is(op, PURE) && !op_product(op);
}

// Of two ops of one kind. Ops whose attributes are not compared here are never merged.
static bool same_attributes(const Op *a, const Op *b) {
  switch (op_attributes(a)) {
  case ATTRIBUTE_NONE: return true;
  case ATTRIBUTE_NUMBER: return a->number == b->number && signbit(a->number) == signbit(b->number);
  case ATTRIBUTE_PARAMETER: return a->parameter == b->parameter;
  case ATTRIBUTE_DIMENSION: return a->dimension == b->dimension;
  case ATTRIBUTE_REDUCTION: return !memcmp(&a->reduction, &b->reduction, sizeof a->reduction);
  case ATTRIBUTE_PICK: return !memcmp(&a->pick, &b->pick, sizeof a->pick);
  case ATTRIBUTE_DOT: return a->dot.product == b->dot.product;
  case ATTRIBUTE_SLICE:
    return a->slice.parameter == b->slice.parameter &&
           !memcmp(a->slice.extents, b->slice.extents, sizeof a->slice.extents);
  default: return false;
  }
}

static bool same_work(const Op *a, const Op *b) {
  if (a->code != b->code || a->operands.count != b->operands.count || !same_attributes(a, b) ||
      !type_equal(op_result(a)->type, op_result(b)->type) ||
      !value_same_layout(op_result(a), op_result(b)))
    return false;
  for (int i = 0; i < a->operands.count; i++)
    if (op_operand(a, i) != op_operand(b, i))
      return false;
  return true;
}

static Value *earlier_twin(Simplifier *simplifier, Op *op) {
  unsigned hash = op->code;
  if (op->code == OP_CONSTANT)
    hash += 31 * (unsigned)element_encode(ELEMENT_I32, op->number);
  for (int i = 0; i < op->operands.count; i++)
    hash = hash * 31 + (unsigned)op_operand(op, i)->id;
  Known **bucket = &simplifier->buckets[hash % simplifier->bucket_count];
  for (Known *known = *bucket; known; known = known->next)
    if (same_work(known->op, op) && block_contains(known->op->block, op->block))
      return op_result(known->op);
  *bucket = arena_copy(simplifier->kernel->arena, &(Known){op, *bucket}, sizeof(Known));
  return NULL;
}

static void simplify_op(Simplifier *simplifier, Op *op) {
  for (int i = 0; i < op->operands.count; i++)
    op_set_operand(op, i, value_map_get(&simplifier->replaced, op_operand(op, i)));
  if (!can_merge(simplifier->kernel, op))
    return;
  if (op_is(op, ELEMENTWISE))
    fold_constants(op);
  Value *same = op->operands.count ? identity_of(op) : NULL;
  if (!same)
    same = earlier_twin(simplifier, op);
  if (same)
    value_map_set(&simplifier->replaced, op_result(op), same);
}

void ir_simplify(Kernel *kernel) {
  Simplifier simplifier = {
      kernel, {.arena = kernel->arena}, NULL, (unsigned)kernel->value_count | 1};
  simplifier.buckets = ARENA_ARRAY(kernel->arena, Known *, simplifier.bucket_count);
  WALK_OPS(op, kernel->top) {
    simplify_op(&simplifier, op);
  }
  for (int i = 0; i < kernel->parameters.count; i++) {
    Parameter *parameter = &kernel->parameters.items[i];
    for (int axis = 0; axis < parameter->rank; axis++)
      parameter->shape[axis] = value_map_get(&simplifier.replaced, parameter->shape[axis]);
  }
  ir_remove_dead(kernel);
}

static void fuse(Kernel *kernel, Op *sum, int product_index) {
  const Op *product = op_operand(sum, product_index)->op;
  Value *operands[] = {op_operand(product, 0), op_operand(product, 1),
                       op_operand(sum, 1 - product_index)};
  if (sum->code == OP_SUBTRACT) {
    Builder builder = builder_before(kernel, sum);
    Value **negated = &operands[product_index ? 1 : 2];
    *negated = build(&builder, OP_NEGATE, (*negated)->type, *negated, NULL, NULL);
  }
  sum->code = OP_MULTIPLY_ADD;
  op_drop_operands(sum, 0);
  for (int i = 0; i < COUNT_OF(operands); i++)
    op_add_operand(kernel, sum, operands[i]);
}

// Whether a sum may take over the op that makes one of its terms.
static bool can_absorb(const Op *sum, const Value *term, Opcode code) {
  // The launcher evaluates the top block too, and must get the same values.
  return value_is(term, code) && term->use_count == 1 && term->op->block == sum->block &&
         sum->block->owner;
}

// x + dot(a, b) is dot(a, b, x). Narrow sums stay apart: that may be what keeps them accurate.
static void fuse_dot(Kernel *kernel, Op *sum) {
  for (int i = 1; i >= 0 && sum->code == OP_ADD; i--) {
    const Value *term = op_operand(sum, i);
    if (!can_absorb(sum, term, OP_DOT) || op_product(term->op) ||
        !value_is_number(dot_accumulator(term->op), 0))
      continue;
    const ElementInfo *operand = &element_info[dot_left(term->op)->type.element];
    if (element_info[term->type.element].bytes >= 4 &&
        !(operand->is_float && operand->bytes == 1)) {
      fuse(kernel, sum, i);
      sum->code = OP_DOT;
      sum->location = term->op->location;
    }
  }
}

void ir_fuse_multiplies(Kernel *kernel) {

  WALK_OPS(op, kernel->top) {
    fuse_dot(kernel, op);
    for (int i = 0; i < 2 && (op->code == OP_ADD || op->code == OP_SUBTRACT); i++) {
      const Value *term = op_operand(op, i);
      if (term->type.element == ELEMENT_F32 && can_absorb(op, term, OP_MULTIPLY))
        fuse(kernel, op, i);
    }
  }
  ir_remove_dead(kernel);
}
