// Local simplification: one walk that orders each op's operands, and folds it or finds an equal one
// that dominates it.
#include "ir/evaluate.h"
#include "ir/lowered.h"
#include "ir/passes.h"

#include <math.h>
#include <string.h>

// An op that has been seen, in the chain of its hash bucket.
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

// ---- Folding

static void fold_constants(Op *op) {
  // Once lowered, a packed type is a byte of elements, which a cast keeps and no constant holds.
  if (element_is_packed(op_result(op)->type.element) ||
      element_is_packed(op_last_operand(op)->type.element))
    return;
  double operands[3] = {0};
  for (int i = 0; i < op->operands.count; i++) {
    if (!value_is(op_operand(op, i), OP_CONSTANT))
      return;
    operands[i] = op_operand(op, i)->op->number;
  }
  double number;
  if (!evaluate_constant(op->code, op_result(op)->type.element, op_last_operand(op)->type.element,
                         operands, &number))
    return;
  op->number = number;
  op->code = OP_CONSTANT;
  op_drop_operands(op, 0);
}

// If one of a binary op's operands is `number`, the other; else null.
static Value *other_than(const Op *op, double number) {
  Value *left = op_operand(op, 0), *right = op_operand(op, 1);
  if (value_is_number(left, number))
    return right;
  return value_is_number(right, number) ? left : NULL;
}

// The operand that `op` merely passes on, or null.
static Value *identity_of(const Op *op) {
  Value *a = op_operand(op, 0), *b = op_last_operand(op);
  bool is_integer = !element_info[a->type.element].is_float;
  switch (op->code) {
  case OP_CAST:
  case OP_BROADCAST: return type_equal(a->type, op_result(op)->type) ? a : NULL;
  case OP_TRANSPOSE: return value_is(a, OP_TRANSPOSE) ? op_operand(a->op, 0) : NULL;
  case OP_NOT: return value_is(a, OP_NOT) ? op_operand(a->op, 0) : NULL;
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

// ---- One order of operands

// The op that gives the same with its two operands swapped, or OP_YIELD if there is none.
static Opcode mirror_of(Opcode code) {
  switch (code) {
  case OP_ADD:
  case OP_MULTIPLY:
  case OP_MULTIPLY_HIGH:
  case OP_AND:
  case OP_OR:
  case OP_XOR:
  case OP_MINIMUM:
  case OP_MAXIMUM:
  case OP_EQUAL:
  case OP_NOT_EQUAL: return code;
  case OP_LESS: return OP_GREATER;
  case OP_LESS_EQUAL: return OP_GREATER_EQUAL;
  case OP_GREATER: return OP_LESS;
  case OP_GREATER_EQUAL: return OP_LESS_EQUAL;
  default: return OP_YIELD;
  }
}

// From a constant, through a scalar and a row or column, to a whole tile.
static int fullness(const Value *value) {
  Type type = value_unbroadcast(value)->type;
  if (value_constant(value))
    return 0;
  if (!type_is_tile(type))
    return 1;
  return value_is(value, OP_BROADCAST) ? 2 : 3;
}

// The fuller operand comes first, and a selection's condition is not a negation.
static void order_operands(Op *op) {
  if (op->code == OP_SELECT && value_is(op_operand(op, 0), OP_NOT)) {
    op_set_operand(op, 0, op_operand(op_operand(op, 0)->op, 0));
    op_swap_operands(op, 1);
  }
  Opcode mirror = mirror_of(op->code);
  if (mirror != OP_YIELD && fullness(op_operand(op, 0)) < fullness(op_operand(op, 1))) {
    op->code = mirror;
    op_swap_operands(op, 0);
  }
}

static Opcode opposite_of(Opcode comparison) {
  switch (comparison) {
  case OP_LESS: return OP_GREATER_EQUAL;
  case OP_LESS_EQUAL: return OP_GREATER;
  case OP_GREATER: return OP_LESS_EQUAL;
  case OP_GREATER_EQUAL: return OP_LESS;
  case OP_EQUAL: return OP_NOT_EQUAL;
  default: return OP_EQUAL;
  }
}

// !(a < b) is a >= b, unless they may be NaN.
static void fold_negation(Kernel *kernel, Op *op) {
  if (op->code != OP_NOT || !value_has_trait(op_operand(op, 0), COMPARISON))
    return;
  const Op *comparison = op_operand(op, 0)->op;
  if (element_info[op_operand(comparison, 0)->type.element].is_float)
    return;
  op->code = opposite_of(comparison->code);
  op_set_operand(op, 0, op_operand(comparison, 0));
  op_add_operand(kernel, op, op_operand(comparison, 1));
}

// ---- Repeated work

static bool can_merge(const Kernel *kernel, const Op *op) {
  if (op->code == OP_LOAD)
    return op_reads_input(kernel, op) && !op_result(op)->layout && !value_is_shared(op_result(op));
  return op_is(op, PURE) && !op_product(op);
}

// Of two ops of one kind. Ops whose attributes are not compared here are never merged.
static bool same_attributes(const Op *a, const Op *b) {
  switch (op_attributes(a)) {
  case ATTRIBUTE_NONE: return true;
  case ATTRIBUTE_TAKE: return a->take.is_part == b->take.is_part;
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
  if (a->code == mirror_of(b->code) && op_operand(a, 0) == op_operand(b, 1) &&
      op_operand(a, 1) == op_operand(b, 0))
    return true;
  if (a->code != b->code || a->operands.count != b->operands.count || !same_attributes(a, b) ||
      !type_equal(op_result(a)->type, op_result(b)->type) ||
      !value_same_layout(op_result(a), op_result(b)))
    return false;
  for (int i = 0; i < a->operands.count; i++)
    if (op_operand(a, i) != op_operand(b, i))
      return false;
  return true;
}

static unsigned hash_of(const Op *op) {
  if (mirror_of(op->code) != OP_YIELD) // The same in either order.
    return 31 * (unsigned)(op_operand(op, 0)->id + op_operand(op, 1)->id) +
           (unsigned)op_operand(op, 0)->id * (unsigned)op_operand(op, 1)->id;
  unsigned hash = op->code;
  if (op->code == OP_CONSTANT)
    hash += 31 * (unsigned)element_encode(ELEMENT_I32, op->number);
  for (int i = 0; i < op->operands.count; i++)
    hash = hash * 31 + (unsigned)op_operand(op, i)->id;
  return hash;
}

// The result of an equal op that dominates this one. If there is none, it remembers this one.
static Value *find_or_remember(Simplifier *simplifier, Op *op) {
  Known **bucket = &simplifier->buckets[hash_of(op) % simplifier->bucket_count];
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
  fold_negation(simplifier->kernel, op);
  order_operands(op);
  if (op_is(op, ELEMENTWISE))
    fold_constants(op);
  Value *same = op->operands.count ? identity_of(op) : NULL;
  if (!same)
    same = find_or_remember(simplifier, op);
  if (same)
    value_map_set(&simplifier->replaced, op_result(op), same);
}

void ir_simplify(Kernel *kernel) {
  Simplifier simplifier = {.kernel = kernel,
                           .replaced = {.arena = kernel->arena},
                           .bucket_count = (unsigned)kernel->value_count | 1};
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
