// Double-buffers a loop's fragments in registers. The product is cut into its steps along k, each
// fetched while the one before is multiplied, and the last step is carried into the next
// iteration: the tensor cores then have work during the barrier and the first fetch. The first
// iteration multiplies zeros in its place.
#include "backends/common/product.h"
#include "backends/schedule/schedule.h"

enum { MOST_STEPS = 8 };

typedef struct Step {
  Value *operands[2];
} Step;

static Type step_type(const Op *dot, int index) {
  const Product *product = dot->dot.product;
  int depth = product->instruction->k;
  return (Type){product->instruction->operands[index].element, index ? depth : product->m,
                index ? product->n : depth};
}

static Step fetch(Builder *at, const Op *dot, int k) {
  Step step;
  for (int i = 0; i < 2; i++) {
    Value *value = step.operands[i] =
        build(at, OP_FETCH, step_type(dot, i), op_operand(dot, i), NULL, NULL);
    value->layout = &dot->dot.product->factors[i].step;
    value->op->fetch = (Fetch){dot->dot.product, .operand = i, .k = k, dot->dot.transposes[i]};
  }
  return step;
}

static Value *multiply(Builder *at, const Op *dot, Step step, Value *sum) {
  Product *product = arena_copy(at->kernel->arena, dot->dot.product, sizeof *product);
  product->k = product->instruction->k;
  Value *result = build(at, OP_DOT, sum->type, step.operands[0], step.operands[1], sum);
  result->layout = op_result(dot)->layout;
  result->op->dot = (DotAttributes){.product = product, .spelling = dot->dot.spelling};
  return result;
}

// Adds an operand's fragments to what the loop carries; `inside` and `after` receive them.
static void carry(Kernel *kernel, Op *loop, Value *last, Value **inside, Value **after) {
  Builder before = builder_before(kernel, loop);
  Value *zeros = build(&before, OP_BROADCAST, last->type,
                       build_constant(&before, last->type.element, 0), NULL, NULL);
  zeros->layout = last->layout;
  Carried carried = loop_add_carried(kernel, loop, zeros);
  loop_set_next(loop, loop_carried_count(loop) - 1, last);
  *inside = carried.current;
  *after = carried.result;
}

static void split(Kernel *kernel, Op *dot, int accumulator) {
  Op *loop = dot->block->owner, *wait = dot_right(dot)->op;
  int depth = dot->dot.product->instruction->k, count = dot->dot.product->k / depth;
  Builder top = builder_after(kernel, wait), at = builder_before(kernel, dot),
          after = builder_after(kernel, loop);
  top.location = after.location = dot->location;
  Step step = fetch(&top, dot, 0), carried, left;
  Value *sum = multiply(&at, dot, step, dot_accumulator(dot));
  Op *first = sum->op;
  for (int i = 1; i < count; i++) {
    Step next = fetch(&at, dot, i * depth);
    sum = multiply(&at, dot, step, sum);
    step = next;
  }
  for (int i = 0; i < 2; i++) {
    carry(kernel, loop, step.operands[i], &carried.operands[i], &left.operands[i]);
    op_set_operand(first, i, carried.operands[i]);
  }
  value_replace(op_result(dot), sum);
  op_remove(dot);
  value_replace(loop->results.items[accumulator],
                multiply(&after, dot, left, loop->results.items[accumulator]));
}

// Which carried value the dot alone adds to, if it is of the right form; or -1.
static int accumulator_of(const Op *dot) {
  const Product *product = dot->dot.product;
  const Block *body = dot->block;
  const Value *a = dot_left(dot), *b = dot_right(dot);
  int steps = product->k / product->instruction->k;
  if (!product->family->can_fetch_ahead || op_is(dot, SPARSE) || steps < 2 || steps > MOST_STEPS ||
      !value_is(a, OP_WAIT) || a->op != b->op || a->op->block != body ||
      product->factors[0].depth != product->instruction->k ||
      a->type.element != product->instruction->left.element)
    return -1;
  for (int i = 1; i < body->arguments.count; i++)
    if (body->arguments.items[i] == dot_accumulator(dot) &&
        op_operand(body->last, i - 1) == op_result(dot))
      return dot_accumulator(dot)->use_count == 1 && op_result(dot)->use_count == 1 ? i - 1 : -1;
  return -1;
}

// A loop with several products has other work to fill the gap, and no registers to spare.
static Op *only_product(const Op *loop) {
  Op *dot = NULL;
  int count = 0;
  WALK_OPS(op, loop_body(loop)) {
    count += op_product(op) != NULL;
    dot = op->code == OP_DOT && op->block->owner == loop ? op : dot;
  }
  return count == 1 ? dot : NULL;
}

void buffer_fragments(Lowering *lowering) {
  if (!lowering->choices.has_finishing_schedules || !lowering_uses(lowering, SCHEDULE_FRAGMENTS))
    return;
  Block *root = lowering->kernel->top;
  WALK_OPS(op, root) {
    Op *dot = op->code == OP_FOR ? only_product(op) : NULL;
    int accumulator = dot ? accumulator_of(dot) : -1;
    if (accumulator >= 0) {
      remark_applied(lowering, dot, SUBJECT_FRAGMENTS);
      split(lowering->kernel, dot, accumulator);
    }
  }
}
