// Counts a ring's fills in its writer's region, and its waits in its reader's.
//
// The two regions began as copies of one program, but passes have since cut up the reader's loops:
//
//     writer:  for a .. b { commit }        reader:  wait
//                                                    for a + 1 .. split { wait }
//                                                    for split .. b { wait }
//
// Both counts are the formula b - a. To compare two formulas, they are evaluated at one arbitrary
// point: arithmetic on i32 is carried out, and any other scalar stands for a hash of its
// definition.
#include "ir/ring_counts.h"

// A formula's value at that point.
typedef struct Sample {
  bool is_known;
  uint64_t number;
} Sample;

typedef struct Counter {
  const Ring *ring;
  Opcode counted;
  Sample *samples; // By value.
} Counter;

static Sample known(uint64_t number) {
  return (Sample){true, number};
}

static bool is_zero(Sample sample) {
  return sample.is_known && sample.number == 0;
}

static Sample add(Sample a, Sample b) {
  return (Sample){a.is_known && b.is_known, a.number + b.number};
}

static Sample subtract(Sample a, Sample b) {
  return (Sample){a.is_known && b.is_known, a.number - b.number};
}

static Sample multiply(Sample a, Sample b) {
  if (is_zero(a) || is_zero(b))
    return known(0);
  return (Sample){a.is_known && b.is_known, a.number * b.number};
}

static Sample hash(Sample a, Sample b) {
  uint64_t mixed = (a.number + 1) * UINT64_C(0x9e3779b97f4a7c15) + b.number;
  return (Sample){a.is_known && b.is_known, mixed ^ mixed >> 29};
}

static Sample sample_of(const Counter *counter, const Value *value) {
  return counter->samples[value->id];
}

static Sample hash_definition(const Counter *counter, const Op *op) {
  Sample sample = known(op->code);
  if (op->code == OP_PARAMETER)
    sample = hash(sample, known((uint64_t)op->parameter));
  if (op->code == OP_DIMENSION)
    sample = hash(sample, known((uint64_t)op->dimension));
  if (op->code == OP_LOAD)
    sample = hash(sample, known((uint64_t)op->slice.parameter));
  for (int i = 0; i < op->operands.count; i++)
    sample = hash(sample, sample_of(counter, op_operand(op, i)));
  return hash(sample, known(0));
}

static Sample evaluate(const Counter *counter, const Op *op) {
  if (op_result(op)->type.element != ELEMENT_I32)
    return hash_definition(counter, op);
  if (op->code == OP_CONSTANT)
    return known((uint64_t)(int64_t)op->number);
  if (op->operands.count != 2)
    return hash_definition(counter, op);
  Sample a = sample_of(counter, op_operand(op, 0)), b = sample_of(counter, op_operand(op, 1));
  switch (op->code) {
  case OP_ADD: return add(a, b);
  case OP_SUBTRACT: return subtract(a, b);
  case OP_MULTIPLY: return multiply(a, b);
  default: return hash_definition(counter, op);
  }
}

static void sample_scalars(const Counter *counter, const Kernel *kernel) {
  WALK_OPS(op, kernel->top) {
    if (op_is_grid_loop(op)) // All roles are at the same points, in the same order.
      counter->samples[loop_index(op)->id] = hash(known(op->code), known(0));
    if ((op_is(op, PURE) || op->code == OP_LOAD) && !type_is_tile(op_result(op)->type))
      counter->samples[op_result(op)->id] = evaluate(counter, op);
  }
}

static Sample count_in_block(const Counter *counter, const Block *block);

static Sample count_in_loop(const Counter *counter, const Op *loop) {
  Sample trips = subtract(sample_of(counter, loop_to(loop)), sample_of(counter, loop_from(loop)));
  return multiply(trips, count_in_block(counter, loop_body(loop)));
}

static Sample count_in_branch(const Counter *counter, const Op *branch) {
  Sample if_true = count_in_block(counter, branch_then(branch));
  // It only skips a loop of no trips, and every loop is taken to have some.
  if (branch->branch.is_likely)
    return if_true;
  Sample if_false = count_in_block(counter, branch_else(branch));
  Sample condition = sample_of(counter, branch_condition(branch));
  return add(if_false, multiply(condition, subtract(if_true, if_false)));
}

static Sample count_in_op(const Counter *counter, const Op *op) {
  switch (op_flow(op)) {
  case FLOW_LOOP: return count_in_loop(counter, op);
  case FLOW_BRANCH: return count_in_branch(counter, op);
  case FLOW_PARALLEL:
  case FLOW_STRAIGHT: break;
  }
  return known(op->code == counter->counted && op_ring(op) == counter->ring);
}

static Sample count_in_block(const Counter *counter, const Block *block) {
  Sample count = known(0);
  for (const Op *op = block->first; op; op = op->next)
    count = add(count, count_in_op(counter, op));
  return count;
}

bool ring_counts_differ(const Kernel *kernel, const Ring *ring) {
  Sample *samples = ARENA_ARRAY(kernel->arena, Sample, kernel->value_count);
  Counter commits = {ring, OP_COMMIT, samples}, waits = {ring, OP_WAIT, samples};
  sample_scalars(&commits, kernel);
  Sample difference = subtract(count_in_block(&commits, ring->writer->region),
                               count_in_block(&waits, ring->reader->region));
  return difference.is_known && difference.number != 0;
}
