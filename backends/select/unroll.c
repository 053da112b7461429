// Unrolls a loop that converts only a few elements in each thread and iteration, as one with a thin
// result does. Several iterations then share one slot of the ring, one barrier, and any loads that
// they have in common, such as the scales of a group:
//
//     for k in 0 .. n {                for j in 0 .. n / 2 {
//       step(k, scale[k / 2])    =>      s = scale[j]; step(2*j, s); step(2*j + 1, s)
//     }                                }
//                                      for k in n / 2 * 2 .. n { step(k, scale[k / 2]) }
#include "backends/select/converted.h"
#include "backends/select/select.h"
#include "ir/build_tiles.h"

enum {
  MOST_COPIES = 4,
  MOST_OPS = 96,
  // For each thread: the converted elements that make a loop's own cost small, and the sums of a
  // result that is wide enough to hide it anyway.
  ENOUGH_ELEMENTS = 128,
  ENOUGH_SUMS = 64,
  LEAST_BLOCKS = 3, // That an SM must still have the shared memory for.
  LARGEST_FACTOR = 1 << 12,
  MOST_ITERATIONS = INT32_MAX / LARGEST_FACTOR, // Of the unrolled loop, in which no multiple wraps.
};

// ---- How many copies

typedef struct Iteration {
  int ops, loaded_bytes, converted_elements, sums;
} Iteration;

static int elements_of(const Value *value) {
  return value->type.rows * value->type.columns;
}

static void add_dot(const Lowering *lowering, Iteration *iteration, const Op *dot) {
  iteration->sums += elements_of(op_result(dot));
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++)
    if (find_conversion(lowering, dot, factor).cost)
      iteration->converted_elements += elements_of(op_operand(dot, factor));
}

// False if the loop does more than load, convert and multiply.
static bool weigh_body(const Lowering *lowering, const Op *loop, Iteration *iteration) {
  for (const Op *op = loop_body(loop)->first; op->code != OP_YIELD; op = op->next) {
    if (op->code == OP_DOT)
      add_dot(lowering, iteration, op);
    else if (op->code == OP_LOAD)
      iteration->loaded_bytes +=
          elements_of(op_result(op)) * element_info[op_result(op)->type.element].bytes;
    else if (!op_is(op, PURE) || op->code == OP_REDUCE)
      return false;
    if (++iteration->ops > MOST_OPS)
      return false;
  }
  return iteration->converted_elements > 0;
}

static int count_copies(const Lowering *lowering, const Op *loop) {
  Iteration iteration = {0};
  int threads = role_threads(lowering_role(lowering, loop));
  if (!weigh_body(lowering, loop, &iteration) || iteration.sums >= ENOUGH_SUMS * threads)
    return 1;
  int room = (int)lowering->platform.target->shared_per_block / LEAST_BLOCKS;
  int copies = smaller(ENOUGH_ELEMENTS * threads / iteration.converted_elements,
                       room / lowering->choices.stages / larger(iteration.loaded_bytes, 1));
  if (value_is(loop_from(loop), OP_CONSTANT) && value_is(loop_to(loop), OP_CONSTANT)) {
    double trips = loop_to(loop)->op->number - loop_from(loop)->op->number;
    copies = smaller(copies, trips > 0 ? (int)(trips / MOST_COPIES) : 0);
  }
  return (int)bits_highest((uint32_t)smaller(copies, MOST_COPIES));
}

// ---- One copy of the body

typedef struct Copy {
  const Op *loop;
  Value *trip; // The unrolled loop's index. The old one is `from + copies * trip + number`.
  int copies, number;
} Copy;

// The constant, if it is from 1 to LARGEST_FACTOR; else 0.
static int small_constant(const Value *value) {
  bool is_small =
      value_is(value, OP_CONSTANT) && value->op->number >= 1 && value->op->number <= LARGEST_FACTOR;
  return is_small ? (int)value->op->number : 0;
}

// How many times the loop's index a value is; 0 if it is no such multiple.
static int multiple_of_index(const Op *loop, const Value *value) {
  if (value == loop_index(loop))
    return 1;
  for (int i = 0; i < 2 && value_is(value, OP_MULTIPLY); i++)
    if (op_operand(value->op, i) == loop_index(loop))
      return small_constant(op_operand(value->op, 1 - i));
  return 0;
}

static int divisor_of(const Op *op) {
  if (op->code != OP_DIVIDE && op->code != OP_SHIFT_RIGHT)
    return 0;
  int constant = small_constant(op_operand(op, 1));
  if (op->code == OP_DIVIDE || !constant)
    return constant;
  return constant <= bits_log2(LARGEST_FACTOR) ? 1 << constant : 0;
}

// A quotient such as `k * 64 / 128`, in a form that is the same in all copies that agree on it.
// Null for any other op.
static Value *build_quotient(Builder *at, const Copy *copy, const Op *op) {
  int divisor = divisor_of(op);
  int multiple = divisor ? multiple_of_index(copy->loop, op_operand(op, 0)) : 0;
  if (!multiple || !value_is_number(loop_from(copy->loop), 0))
    return NULL;
  int step = multiple * copy->copies;
  int trips_for_each = divisor / step, for_each_trip = step / divisor;
  int offset = multiple * copy->number / divisor;
  if (divisor % step == 0)
    return build_with(at, OP_DIVIDE, copy->trip, trips_for_each);
  if (step % divisor)
    return NULL;
  Value *first = build_with(at, OP_MULTIPLY, copy->trip, for_each_trip);
  return build_with(at, OP_ADD, first, offset);
}

// Replaces each of `carried` by its next value.
static void build_iteration(Builder *at, const Copy *copy, Value **carried) {
  const Op *loop = copy->loop;
  ValueMap map = {.arena = at->kernel->arena};
  Value *first = build_with(at, OP_MULTIPLY, copy->trip, copy->copies);
  first = build_binary(at, OP_ADD, first, loop_from(loop));
  value_map_set(&map, loop_index(loop), build_with(at, OP_ADD, first, copy->number));
  for (int i = 0; i < loop_carried_count(loop); i++)
    value_map_set(&map, loop_carried(loop, i).current, carried[i]);
  for (const Op *op = loop_body(loop)->first; op->code != OP_YIELD; op = op->next) {
    Value *quotient = build_quotient(at, copy, op);
    if (quotient)
      value_map_set(&map, op_result(op), quotient);
    else
      build_copy(at, op, &map);
  }
  for (int i = 0; i < loop_carried_count(loop); i++)
    carried[i] = value_map_get(&map, loop_carried(loop, i).next);
}

// ---- The loop

static Value *build_trips(Builder *at, const Op *loop, int copies) {
  Value *end = build_binary(at, OP_MAXIMUM, loop_to(loop), loop_from(loop));
  Value *iterations = build_binary(at, OP_SUBTRACT, end, loop_from(loop));
  iterations = build_with(at, OP_MAXIMUM, iterations, 0); // The difference may have wrapped.
  return build_with(at, OP_DIVIDE, build_with(at, OP_MINIMUM, iterations, MOST_ITERATIONS), copies);
}

// The loop itself stays, for the iterations that are left over.
static void unroll(Kernel *kernel, Op *loop, int copies) {
  Builder before = builder_before(kernel, loop);
  Value *trips = build_trips(&before, loop, copies);
  Op *unrolled = build_loop(&before, build_constant(&before, ELEMENT_I32, 0), trips);
  Builder end = builder_at_end(kernel, loop_body(unrolled));
  end.location = loop->location;
  Builder at = builder_before(kernel, build_op(&end, OP_YIELD));

  int count = loop_carried_count(loop);
  Value **carried = ARENA_ARRAY(kernel->arena, Value *, count);
  for (int i = 0; i < count; i++)
    carried[i] = loop_add_carried(kernel, unrolled, loop_carried(loop, i).initial).current;
  for (int number = 0; number < copies; number++)
    build_iteration(&at, &(Copy){loop, loop_index(unrolled), copies, number}, carried);
  for (int i = 0; i < count; i++) {
    loop_set_next(unrolled, i, carried[i]);
    loop_set_initial(loop, i, loop_carried(unrolled, i).result);
  }
  Value *done = build_with(&before, OP_MULTIPLY, trips, copies);
  op_set_operand(loop, LOOP_FROM, build_binary(&before, OP_ADD, loop_from(loop), done));
}

void unroll_thin_loops(Lowering *lowering) {
  bool copies_ahead = loads_run_ahead(lowering) && lowering->choices.aligned != ALIGNED_NONE &&
                      platform_has(lowering->platform, PTX_COPY_ASYNC);
  if (!copies_ahead || !lowering_uses(lowering, SCHEDULE_UNROLL))
    return;
  bool has_changed = false;
  WALK_OPS(op, lowering->kernel->top) {
    int copies = op->code == OP_FOR ? count_copies(lowering, op) : 1;
    if (copies > 1) {
      REMARK(lowering, REMARK_APPLIED, op->location, {SUBJECT_UNROLL, .depth = copies});
      unroll(lowering->kernel, op, copies);
      has_changed = true;
    }
  }
  if (has_changed)
    ir_simplify(lowering->kernel);
}
