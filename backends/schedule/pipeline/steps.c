// Double-buffers a loop's fragments in registers. The product is cut into its steps along k, each
// fetched while the one before is multiplied, and the last step runs an iteration late: the tensor
// cores then have work during the barrier and the first fetch. In the first trip it takes zeros.
//
//     for ... {                          held = zeros
//       a, b = wait                      for ... {
//       sum = dot(a, b, sum)      =>       a, b = wait
//     }                                    first = fetch(a, b, 0);  sum = dot(held, sum)
//                                          held = fetch(a, b, 1);   sum = dot(first, sum)
//                                        }
//                                        sum = dot(held, sum)
#include "backends/common/product.h"
#include "backends/schedule/pipeline/placement.h"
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
  if (product->factors[factor].conversion_cost) // The dot casts it, so nothing waits for the fetch.
    type.element = op_operand(dot, factor)->type.element;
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

// Returns the last step's dot.
static Op *build_steps(Kernel *kernel, Op *dot) {
  Builder after_wait = builder_after(kernel, dot_left(dot)->op), at = builder_before(kernel, dot);
  after_wait.location = dot->location;
  Step step = fetch_step(&after_wait, dot, 0);
  Value *sum = dot_accumulator(dot);
  for (int number = 1; number < step_count(op_product(dot)); number++) {
    Step next = fetch_step(&at, dot, number);
    sum = multiply_step(&at, dot, step, sum);
    step = next;
  }
  sum = multiply_step(&at, dot, step, sum);
  value_replace(op_result(dot), sum);
  op_remove(dot);
  return sum->op;
}

// Whether one wait of the loop gives both factors, as the instruction takes them.
static bool has_fetchable_factors(const Op *dot) {
  const Product *product = op_product(dot);
  const Value *left = dot_left(dot);
  bool come_together =
      value_is(left, OP_WAIT) && left->op->block == dot->block && dot_right(dot)->op == left->op;
  bool has_instructions_size = element_info[left->type.element].bits ==
                               element_info[product->instruction->left.element].bits;
  return come_together && has_instructions_size &&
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

Op *split_into_steps(Lowering *lowering, const Op *loop) {
  if (!lowering->choices.has_finishing_schedules || !lowering_uses(lowering, SCHEDULE_FRAGMENTS))
    return NULL;
  Op *dot = find_only_dot(loop);
  if (!dot || !can_split(dot) || dot_carried_accumulator(dot) < 0)
    return NULL;
  remark_applied(lowering, dot, SUBJECT_FRAGMENTS);
  return build_steps(lowering->kernel, dot);
}

static ValueMap *build_idle_values(const Graph *graph, const Op *last_step, Value *first_sum) {
  ValueMap *values = ARENA_NEW(graph->lowering->arena, ValueMap);
  values->arena = graph->lowering->arena;
  Builder before = builder_before(graph->lowering->kernel, graph->loop);
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    const Value *fragments = op_operand(last_step, factor);
    Value *zeros = build_number(&before, fragments->type, 0);
    zeros->layout = fragments->layout;
    value_map_set(values, fragments, zeros);
  }
  value_map_set(values, dot_accumulator(last_step), first_sum);
  return values;
}

void place_last_step(Graph *graph, const Op *last_step) {
  Carried sum = loop_carried(graph->loop, dot_carried_accumulator(last_step));
  Node *step = graph_definer(graph, sum.next), *update = graph_definer(graph, sum.current);
  step->lag = update->lag = LAG_LATE;
  graph->idle_values = build_idle_values(graph, last_step, sum.initial);

  // It frees its fragments' registers just before the second step's are fetched.
  const Op *first_step = sum.current->uses->user;
  const Node *second_fetch = graph_definer(graph, op_result(first_step->previous->previous));
  graph_move_before(graph, step, second_fetch);
  graph_move_before(graph, update, second_fetch);

  // The first step's are fetched straight after the waits, before the fills are issued.
  Node *const *after_waits = graph->order.items;
  while ((*after_waits)->op->code == OP_WAIT)
    after_waits++;
  const Node *first_other = *after_waits;
  if (first_other->lag < 0 && op_ring(op_operand(dot_left(first_step)->op, 0)->op)->runs_ahead) {
    graph_move_before(graph, graph_definer(graph, dot_left(first_step)), first_other);
    graph_move_before(graph, graph_definer(graph, dot_right(first_step)), first_other);
  }
}
