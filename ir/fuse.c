// Fuses a sum with the dot or the multiplication that gives one of its terms.
#include "ir/fuse.h"

#include "ir/lowered.h"
#include "ir/passes.h"

// Whether a sum may take over the op that makes one of its terms.
static bool can_absorb(const Op *sum, const Value *term, Opcode code) {
  // The launcher evaluates the top block too, and must get the same values.
  bool is_in_top_block = !sum->block->owner;
  return value_is(term, code) && term->use_count == 1 && term->op->block == sum->block &&
         !is_in_top_block;
}

// Turns `sum` into an op that gives left * right + addend.
static void rewrite(Kernel *kernel, Op *sum, Opcode code, Value *left, Value *right,
                    Value *addend) {
  sum->code = code;
  op_set_operand(sum, 0, left);
  op_set_operand(sum, 1, right);
  op_add_operand(kernel, sum, addend);
}

// The dot that gives this one its accumulator, and gives nothing else; or null.
static Op *previous_in_chain(const Op *dot) {
  const Value *accumulator = dot_accumulator(dot);
  return can_absorb(dot, accumulator, OP_DOT) ? accumulator->op : NULL;
}

// Narrow sums stay apart, as that may be what keeps them accurate. So does one that the choice of
// an instruction has split off.
bool dot_can_take_addend(const Op *dot) {
  if (op_product(dot))
    return false;
  while (previous_in_chain(dot))
    dot = previous_in_chain(dot);
  bool is_wide = element_info[op_result(dot)->type.element].bytes >= 4;
  return is_wide && value_is_number(dot_accumulator(dot), 0);
}

static bool can_absorb_dot(const Op *sum, const Value *term) {
  return can_absorb(sum, term, OP_DOT) && dot_can_take_addend(term->op);
}

// The chain of dots comes down to the sum, where the addend is at hand.
static void absorb_dot(Kernel *kernel, Op *sum, Op *last, Value *addend) {
  rewrite(kernel, sum, OP_DOT, dot_left(last), dot_right(last), dot_accumulator(last));
  sum->location = last->location;
  op_remove(last);
  Op *first = sum;
  while (previous_in_chain(first)) {
    Builder before = builder_before(kernel, first);
    first = previous_in_chain(first);
    op_move(&before, first);
  }
  op_set_operand(first, DOT_ACCUMULATOR, addend);
}

// x + dot(a, b) is dot(a, b, x).
static void fuse_dots(Kernel *kernel) {
  WALK_OPS(sum, kernel->top) {
    if (sum->code != OP_ADD)
      continue;
    Value *first = op_operand(sum, 0), *second = op_operand(sum, 1);
    if (can_absorb_dot(sum, second))
      absorb_dot(kernel, sum, second->op, first);
    else if (can_absorb_dot(sum, first))
      absorb_dot(kernel, sum, first->op, second);
  }
}

// `value`, or its negation if `sum` subtracts.
static Value *with_sign(Kernel *kernel, Op *sum, Value *value) {
  if (sum->code == OP_ADD)
    return value;
  Builder before = builder_before(kernel, sum);
  return build(&before, OP_NEGATE, value->type, value, NULL, NULL);
}

// a * b - c is multiply_add(a, b, -c), and c - a * b is multiply_add(a, -b, c).
static void fuse_multiplication(Kernel *kernel, Op *sum) {
  Value *first = op_operand(sum, 0), *second = op_operand(sum, 1);
  if (first->type.element != ELEMENT_F32)
    return;
  if (can_absorb(sum, first, OP_MULTIPLY))
    rewrite(kernel, sum, OP_MULTIPLY_ADD, op_operand(first->op, 0), op_operand(first->op, 1),
            with_sign(kernel, sum, second));
  else if (can_absorb(sum, second, OP_MULTIPLY))
    rewrite(kernel, sum, OP_MULTIPLY_ADD, op_operand(second->op, 0),
            with_sign(kernel, sum, op_operand(second->op, 1)), first);
}

void ir_fuse_multiplies(Kernel *kernel) {
  fuse_dots(kernel);
  if (ir_move_scales(kernel)) {
    ir_remove_dead(kernel);
    fuse_dots(kernel);
  }
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_ADD || op->code == OP_SUBTRACT)
      fuse_multiplication(kernel, op);
  }
  ir_remove_dead(kernel);
}
