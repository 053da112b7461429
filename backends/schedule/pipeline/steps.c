// Double-buffers a loop's fragments in registers. Its products are cut into their steps along k,
// each fetched while the one before is multiplied, and the last step runs an iteration late: the
// tensor cores then have work during the barrier and the first fetch. In the first trip it takes
// zeros.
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

enum { MOST_STEPS = 8 }; // Of all the loop's products together.

typedef LIST(Op *) Dots;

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
      (Fetch){product, .operand = factor, .k = k, .view = dot->dot.views[factor]};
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

// `step` is the dot's first, which has been fetched. It becomes the first of `next`, if that is not
// null. Returns the last step's dot.
static Op *build_steps(Kernel *kernel, Op *dot, const Op *next, Step *step) {
  Builder at = builder_before(kernel, dot);
  Value *sum = dot_accumulator(dot);
  int count = step_count(op_product(dot));
  for (int number = 1; number <= count; number++) {
    Step fetched = *step;
    if (number < count)
      *step = fetch_step(&at, dot, number);
    else if (next)
      *step = fetch_step(&at, next, 0);
    sum = multiply_step(&at, dot, fetched, sum);
  }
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

// An innermost loop's products, if all of them only add to its sums; else none. Any other loop has
// work to fill the gap, and no registers to spare.
static Dots find_dots(Arena *arena, const Op *loop) {
  Block *body = loop_body(loop);
  Dots dots = {0};
  WALK_OPS(op, body) {
    if (!op_product(op))
      continue;
    if (op->code != OP_DOT || !op_product(op)->family->can_fetch_ahead)
      return (Dots){0};
    if (op->block == body ? dot_carried_accumulator(op) < 0 : loop_around(op->block) != loop)
      return (Dots){0};
    LIST_PUSH(arena, &dots, op);
  }
  return dots;
}

static ReasonKind reason_against(const Lowering *lowering, const Op *loop, const Dots *dots) {
  int steps = 0;
  for (int i = 0; i < dots->count; i++) {
    const Op *dot = dots->items[i];
    if (dot->block != loop_body(loop))
      return REASON_NESTED_PRODUCTS;
    if (!has_fetchable_factors(dot) || dot_left(dot)->op != dot_left(dots->items[0])->op)
      return REASON_FACTORS_COME_APART;
    steps += step_count(op_product(dot));
  }
  if (step_count(op_product(dots->items[dots->count - 1])) < 2)
    return REASON_ONE_STEP;
  if (steps > MOST_STEPS)
    return REASON_MANY_STEPS;
  return lowering->choices.has_finishing_schedules ? REASON_NONE : REASON_NO_REGISTERS;
}

Op *split_into_steps(Lowering *lowering, const Op *loop) {
  if (!lowering_uses(lowering, SCHEDULE_FRAGMENTS))
    return NULL;
  Dots dots = find_dots(lowering->arena, loop);
  if (!dots.count)
    return NULL;
  ReasonKind reason = reason_against(lowering, loop, &dots);
  if (reason != REASON_NONE) {
    decline(lowering, dots.items[dots.count - 1], SUBJECT_FRAGMENTS, reason);
    return NULL;
  }
  Builder after_wait = builder_after(lowering->kernel, dot_left(dots.items[0])->op);
  after_wait.location = dots.items[0]->location;
  Step step = fetch_step(&after_wait, dots.items[0], 0);
  Op *last_step = NULL;
  for (int i = 0; i < dots.count; i++) {
    remark_applied(lowering, dots.items[i], SUBJECT_FRAGMENTS);
    const Op *next = i + 1 < dots.count ? dots.items[i + 1] : NULL;
    last_step = build_steps(lowering->kernel, dots.items[i], next, &step);
  }
  return last_step;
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
  const Op *first_step = graph->block->first;
  while (first_step->code != OP_DOT)
    first_step = first_step->next;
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
