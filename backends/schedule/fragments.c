// Double-buffers a loop's fragments in registers. The product is cut into its steps along k, each
// fetched while the one before is multiplied, and the last step is carried into the next
// iteration: the tensor cores then have work during the barrier and the first fetch.
//
//     for ... {                          held = zeros
//       a, b = wait                      for ... {
//       sum = dot(a, b, sum)      =>       a, b = wait
//     }                                    first = fetch(a, b, 0);  sum = dot(held, sum)
//                                          held = fetch(a, b, 1);   sum = dot(first, sum)
//                                        }
//                                        sum = dot(held, sum)
#include "backends/common/product.h"
#include "backends/schedule/schedule.h"
#include "ir/build_tiles.h"
#include "ir/carried.h"

enum { MOST_STEPS = 8 };

// The fragments for one instruction's depth of k.
typedef struct Step {
  Value *left, *right;
} Step;

static int step_count(const Product *product) {
  return product->k / product->instruction->k;
}

static Value *fetch_factor(Builder *at, const Op *dot, DotOperand factor, Type type, int k) {
  const Product *product = op_product(dot);
  Value *fragments = build(at, OP_FETCH, type, op_operand(dot, factor), NULL, NULL);
  fragments->layout = &product->factors[factor].step;
  fragments->op->fetch =
      (Fetch){product, .operand = factor, .k = k, .transposes = dot->dot.transposes[factor]};
  return fragments;
}

static Step fetch_step(Builder *at, const Op *dot, int number) {
  const Product *product = op_product(dot);
  int depth = product->instruction->k;
  Type left = {product->instruction->left.element, product->m, depth};
  Type right = {product->instruction->right.element, depth, product->n};
  Step step;
  step.left = fetch_factor(at, dot, DOT_LEFT, left, number * depth);
  step.right = fetch_factor(at, dot, DOT_RIGHT, right, number * depth);
  return step;
}

static Value *multiply_step(Builder *at, const Op *dot, Step step, Value *sum) {
  Product *product = arena_copy(at->kernel->arena, op_product(dot), sizeof *product);
  product->k = product->instruction->k;
  Value *result = build(at, OP_DOT, sum->type, step.left, step.right, sum);
  result->layout = op_result(dot)->layout;
  result->op->dot = (DotAttributes){.product = product};
  return result;
}

// Has the loop carry fragments like these, which start as zeros. Returns their index.
static int carry_fragments(Kernel *kernel, Op *loop, const Value *like) {
  Builder before = builder_before(kernel, loop);
  Value *zeros = build_number(&before, like->type, 0);
  zeros->layout = like->layout;
  return loop_find_carried(loop, loop_add_carried(kernel, loop, zeros).current);
}

static void split_into_steps(Kernel *kernel, Op *dot, int accumulator) {
  Op *loop = dot->block->owner, *wait = dot_left(dot)->op;
  Builder after_wait = builder_after(kernel, wait), at = builder_before(kernel, dot),
          after_loop = builder_after(kernel, loop);
  after_wait.location = after_loop.location = dot->location;

  // The step held over from the iteration before is multiplied while the first is fetched.
  Step step = fetch_step(&after_wait, dot, 0);
  int left = carry_fragments(kernel, loop, step.left);
  int right = carry_fragments(kernel, loop, step.right);
  Step held = {loop_carried(loop, left).current, loop_carried(loop, right).current};
  Value *sum = multiply_step(&at, dot, held, dot_accumulator(dot));

  for (int number = 1; number < step_count(op_product(dot)); number++) {
    Step next = fetch_step(&at, dot, number);
    sum = multiply_step(&at, dot, step, sum);
    step = next;
  }
  loop_set_next(loop, left, step.left);
  loop_set_next(loop, right, step.right);
  loop_set_next(loop, accumulator, sum);

  // The last iteration's last step.
  Step left_over = {loop_carried(loop, left).result, loop_carried(loop, right).result};
  Value *total = loop_carried(loop, accumulator).result;
  value_replace(total, multiply_step(&after_loop, dot, left_over, total));
  op_remove(dot);
}

// Whether one wait of the loop gives both factors, as the instruction takes them.
static bool has_fetchable_factors(const Op *dot) {
  const Product *product = op_product(dot);
  const Value *left = dot_left(dot);
  bool come_together =
      value_is(left, OP_WAIT) && left->op->block == dot->block && dot_right(dot)->op == left->op;
  return come_together && left->type.element == product->instruction->left.element &&
         product->factors[DOT_LEFT].depth == product->instruction->k;
}

static bool can_split(const Op *dot) {
  const Product *product = op_product(dot);
  int steps = step_count(product);
  return product->family->can_fetch_ahead && steps >= 2 && steps <= MOST_STEPS &&
         has_fetchable_factors(dot);
}

// The loop's one product, if that is dense and in the body itself; else null. A loop with several
// has other work to fill the gap, and no registers to spare.
static Op *find_only_dot(const Op *loop) {
  Op *dot = NULL;
  WALK_OPS(op, loop_body(loop)) {
    if (!op_product(op))
      continue;
    if (dot || op->code != OP_DOT || op->block != loop_body(loop))
      return NULL;
    dot = op;
  }
  return dot;
}

static void buffer_in_loop(Lowering *lowering, const Op *loop) {
  Op *dot = find_only_dot(loop);
  if (!dot || !can_split(dot))
    return;
  int accumulator = dot_carried_accumulator(dot);
  if (accumulator < 0)
    return;
  remark_applied(lowering, dot, SUBJECT_FRAGMENTS);
  split_into_steps(lowering->kernel, dot, accumulator);
}

void buffer_fragments(Lowering *lowering) {
  if (!lowering->choices.has_finishing_schedules || !lowering_uses(lowering, SCHEDULE_FRAGMENTS))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_FOR)
      buffer_in_loop(lowering, op);
  }
}
