// Double-buffers a loop's fragments in registers. The product is cut into its steps along k, each
// fetched while the one before is multiplied, and the last step is carried into the next
// iteration: the tensor cores then have work during the barrier and the first fetch. The first
// iteration multiplies zeros in its place.
#include "backends/common/product.h"

enum { MOST_STEPS = 8 };

typedef struct Step {
  Value *operands[2];
} Step;

static Type step_type(const Op *dot, int index) {
  const Product *product = dot->product;
  int depth = product->instruction->k;
  return (Type){product->instruction->operand, index ? depth : product->m,
                index ? product->n : depth};
}

static Step fetch(Builder *at, const Op *dot, int k) {
  Step step;
  for (int i = 0; i < 2; i++) {
    Value *value = step.operands[i] =
        build(at, OP_UNSHARE, step_type(dot, i), op_operand(dot, i), NULL, NULL);
    value->layout = &dot->product->operands[i].step;
    value->op->feeds = dot->product;
    value->op->index = i;
    value->op->number = k;
    value->op->transposes[0] = dot->transposes[i];
  }
  return step;
}

static Value *multiply(Builder *at, const Op *dot, Step step, Value *sum) {
  Product *product = arena_copy(at->kernel->arena, dot->product, sizeof *product);
  product->k = product->instruction->k;
  Value *result = build(at, OP_DOT, sum->type, step.operands[0], step.operands[1], sum);
  result->layout = op_result(dot)->layout;
  result->op->product = product;
  result->op->text = dot->text;
  return result;
}

// Adds an operand's fragments to what the loop carries; `inside` and `after` receive them.
static void carry(Kernel *kernel, Op *loop, Value *last, Value **inside, Value **after) {
  Builder before = builder_before(kernel, loop);
  Value *zeros = build(&before, OP_BROADCAST, last->type,
                       build_constant(&before, last->type.element, 0), NULL, NULL);
  op_add_operand(kernel, loop, zeros);
  op_add_operand(kernel, loop->regions[0]->last, last);
  *inside = block_add_argument(kernel, loop->regions[0], last->type);
  *after = op_add_result(kernel, loop, last->type);
  zeros->layout = (*inside)->layout = (*after)->layout = last->layout;
}

static void split(Kernel *kernel, Op *dot, int accumulator) {
  Op *loop = dot->block->owner, *wait = op_operand(dot, 1)->op;
  int depth = dot->product->instruction->k, count = dot->product->k / depth;
  Builder top = builder_after(kernel, wait), at = builder_before(kernel, dot),
          after = builder_after(kernel, loop);
  top.location = after.location = dot->location;
  Step step = fetch(&top, dot, 0), carried, left;
  Value *sum = multiply(&at, dot, step, op_operand(dot, 2));
  Op *first = sum->op;
  for (int i = 1; i < count; i++) {
    Step next = fetch(&at, dot, i * depth);
    sum = multiply(&at, dot, step, sum);
    step = next;
  }
  for (int i = 0; i < 2; i++) {
    carry(kernel, loop, step.operands[i], &carried.operands[i], &left.operands[i]);
    first->operands.items[i] = carried.operands[i];
  }
  value_replace(op_result(dot), sum);
  op_remove(dot);
  value_replace(loop->results.items[accumulator],
                multiply(&after, dot, left, loop->results.items[accumulator]));
}

// Which carried value the dot alone adds to, if it is of the right form; or -1.
static int accumulator_of(const Op *dot, const int *uses) {
  const Product *product = dot->product;
  const Block *body = dot->block;
  const Value *a = op_operand(dot, 0), *b = op_operand(dot, 1);
  int steps = product->k / product->instruction->k;
  if (product->instruction->family != MATRIX_MMA || product->instruction->is_sparse || steps < 2 ||
      steps > MOST_STEPS || !value_is(a, OP_WAIT) || a->op != b->op || a->op->block != body ||
      product->operands[0].depth != product->instruction->k ||
      a->type.element != product->instruction->operand)
    return -1;
  for (int i = 1; i < body->arguments.count; i++)
    if (body->arguments.items[i] == op_operand(dot, 2) &&
        op_operand(body->last, i - 1) == op_result(dot))
      return uses[op_operand(dot, 2)->id] == 1 && uses[op_result(dot)->id] == 1 ? i - 1 : -1;
  return -1;
}

// A loop with several products has other work to fill the gap, and no registers to spare.
static Op *only_product(const Op *loop) {
  Op *dot = NULL;
  int count = 0;
  WALK_OPS(op, loop->regions[0]) {
    count += op->product != NULL;
    dot = op->code == OP_DOT && op->block->owner == loop ? op : dot;
  }
  return count == 1 ? dot : NULL;
}

void buffer_fragments(Lowering *lowering) {
  if (!lowering->choices.has_finishing_schedules || !lowering_uses(lowering, SCHEDULE_FRAGMENTS))
    return;
  Block *root = consumer_block(lowering);
  WALK_OPS(op, root) {
    Op *dot = op->code == OP_FOR ? only_product(op) : NULL;
    int accumulator = dot ? accumulator_of(dot, ir_count_uses(lowering->kernel)) : -1;
    if (accumulator >= 0) {
      REMARK(lowering, dot->location,
             "this product's fragments are fetched a step ahead, across iterations too");
      split(lowering->kernel, dot, accumulator);
    }
  }
}
