// Splits a point's loop among the blocks of a cluster, to fill the GPU when there are few points.
//
// Each block runs a share of the iterations. The first then adds up all their sums, always in the
// same order, and goes on alone. The launch chooses the cluster's size, and 1 splits nothing.
#include "backends/schedule/schedule.h"
#include "ir/passes.h"

// ---- Which loop

// Whether `sum` is `start` plus terms, and nothing else sees any step on the way.
static bool adds_up_to(const Value *start, const Value *sum);

// The result of an inner loop that `use` passes a sum through; null if there is none.
static const Value *sum_after_loop(const Use *use) {
  const Op *loop = use->user;
  if (loop->code != OP_FOR || use->operand < LOOP_FIRST_INITIAL)
    return NULL;
  Carried carried = loop_carried(loop, use->operand - LOOP_FIRST_INITIAL);
  return adds_up_to(carried.current, carried.next) ? carried.result : NULL;
}

// What the only use of a sum makes of it, if that just adds to it; else null.
static const Value *next_sum(const Value *sum) {
  if (sum->use_count != 1 || sum->uses->user->block != value_block(sum))
    return NULL;
  const Op *user = sum->uses->user;
  int operand = sum->uses->operand;
  bool adds = user->code == OP_ADD || (user->code == OP_SUBTRACT && operand == 0) ||
              (user->code == OP_MULTIPLY_ADD && operand == 2) ||
              (user->code == OP_DOT && operand == DOT_ACCUMULATOR);
  return adds ? op_result(user) : sum_after_loop(sum->uses);
}

static bool adds_up_to(const Value *start, const Value *sum) {
  while (start && start != sum)
    start = next_sum(start);
  return start && sum->use_count == 1;
}

// A narrower sum would be rounded in other places.
static bool is_wide_sum(Carried carried) {
  return element_info[carried.current->type.element].bytes >= 4 &&
         adds_up_to(carried.current, carried.next);
}

static bool only_accumulates(const Op *loop) {
  for (int i = 0; i < loop_carried_count(loop); i++)
    if (!is_wide_sum(loop_carried(loop, i)))
      return false;
  return loop_carried_count(loop) && !op_has_effect(loop);
}

// The other blocks have left by then, so no role may still load for them.
static bool may_need_a_ring(const Op *op) {
  if (op->code == OP_FOR || op->code == OP_DOT || op->code == OP_TAKE)
    return true;
  FOR_EACH_REGION (region, op) {
    for (const Op *inner = region->first; inner; inner = inner->next)
      if (may_need_a_ring(inner))
        return true;
  }
  return false;
}

// The point's last loop. Every block repeats what comes before it, so that must have no effect.
static Op *find_loop_to_split(const Kernel *kernel) {
  Op *loop = grid_body(kernel_grid(kernel))->last;
  while (loop && !may_need_a_ring(loop))
    loop = loop->previous;
  if (!loop || loop->code != OP_FOR || !only_accumulates(loop))
    return NULL;
  for (const Op *op = loop->previous; op; op = op->previous)
    if (op_has_effect(op))
      return NULL;
  return loop;
}

// ---- The pass `split`

static Value *build_leaf(Builder *at, Opcode code) {
  return build(at, code, type_scalar(ELEMENT_I32), NULL, NULL, NULL);
}

static void share_out_iterations(Builder *at, Op *loop, Value *rank) {
  Value *from = loop_from(loop), *to = build_binary(at, OP_MAXIMUM, loop_to(loop), from);
  Value *all = build_binary(at, OP_SUBTRACT, to, from);
  Value *share = build_binary(at, OP_CEIL_DIVIDE, all, build_leaf(at, OP_CLUSTER_SIZE));
  Value *before = build_binary(at, OP_MINIMUM, build_binary(at, OP_MULTIPLY, rank, share), all);
  Value *own = build_binary(at, OP_MINIMUM, share, build_binary(at, OP_SUBTRACT, all, before));
  Value *first = build_binary(at, OP_ADD, from, before);
  op_set_operand(loop, LOOP_FROM, first);
  op_set_operand(loop, LOOP_TO, build_binary(at, OP_ADD, first, own));
}

static Value *broadcast_like(Builder *at, Value *scalar, Type shape) {
  Type type = type_with(shape, scalar->type.element);
  return type_is_tile(type) ? build(at, OP_BROADCAST, type, scalar, NULL, NULL) : scalar;
}

static void start_others_at_zero(Builder *at, Op *loop, Value *rank) {
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Value *initial = loop_carried(loop, i).initial;
    if (value_is_number(initial, 0))
      continue;
    Type type = initial->type;
    Value *is_first = build_binary(at, OP_EQUAL, rank, build_constant(at, ELEMENT_I32, 0));
    Value *zero = broadcast_like(at, build_constant(at, type.element, 0), type);
    loop_set_initial(loop, i,
                     build(at, OP_SELECT, type, broadcast_like(at, is_first, type), initial, zero));
  }
}

void split_loop(Lowering *lowering) {
  Op *loop = lowering->choices.expected.split ? find_loop_to_split(lowering->kernel) : NULL;
  if (!loop)
    return;
  // A guess at bounds that are loaded would not see through the arithmetic below.
  const Fact *facts = ir_analyse_expecting(lowering->kernel, lowering->choices.expected);
  loop->loop.whole_trips = facts[loop_to(loop)->id].typical - facts[loop_from(loop)->id].typical;
  Builder at = builder_before(lowering->kernel, loop);
  Value *rank = build_leaf(&at, OP_CLUSTER_RANK);
  share_out_iterations(&at, loop, rank);
  start_others_at_zero(&at, loop, rank);
  loop->loop.is_split = true;
  lowering->entry.can_split = true;
  remark_applied(lowering, loop, SUBJECT_SPLIT);
}

// ---- The pass `sums`

// A thread's sums go in pieces whose sizes are powers of two, and each takes the room of the
// widest.
static int count_pieces(const Op *sum) {
  int pieces = 0;
  for (int i = 0; i < sum->operands.count; i++) {
    const Value *part = op_operand(sum, i);
    int count = part->layout ? layout_size(part->layout) : 1;
    int bytes = count * element_info[part->type.element].bytes;
    pieces += bytes / WIDEST_ACCESS + bits_count(bytes % WIDEST_ACCESS);
  }
  return pieces;
}

static void add_cluster_sum(Lowering *lowering, Op *loop) {
  Kernel *kernel = lowering->kernel;
  Builder after = builder_after(kernel, loop);
  while (after.before->code == OP_CLOSE) // The sums may take the bytes of the loop's rings.
    after.before = after.before->next;
  Op *sum = build_op(&after, OP_CLUSTER_SUM);
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Value *part = loop_carried(loop, i).result, *total = op_add_result(kernel, sum, part->type);
    total->layout = part->layout;
    value_replace(part, total);
    op_add_operand(kernel, sum, part);
  }
  int threads = role_threads(lowering_main_role(lowering));
  sum->scratch = lowering_add_buffer(
      lowering, (Type){ELEMENT_I32, threads, count_pieces(sum) * WIDEST_ACCESS / 4});
  buffer_arrange(sum->scratch, false);
}

void add_up_split_sums(Lowering *lowering) {
  if (!lowering->entry.can_split)
    return;
  FOR_EACH_OP(op, lowering_main_role(lowering)->region) {
    if (op->code == OP_FOR && op->loop.is_split)
      add_cluster_sum(lowering, op);
  }
}
