// Each concession takes one of the choices a step down. A choice of several steps has a row for
// each.
#include "backends/plan/concessions.h"

#include "backends/common/product.h"

static bool has_op(const Lowering *lowering, bool (*matches)(const Lowering *, const Op *)) {
  WALK_OPS(op, lowering->kernel->top) {
    if (matches(lowering, op))
      return true;
  }
  return false;
}

static bool is_side_load(const Lowering *lowering, const Op *op) {
  (void)lowering;
  return op->code == OP_UNSHARE && value_is(op_operand(op, 0), OP_WAIT);
}

static bool has_sides(const Lowering *lowering) {
  return lowering->choices.sides != SIDES_NONE && has_op(lowering, is_side_load);
}

static void take_fewer_sides(Choices *choices) {
  choices->sides--;
}

// With no alignment to count on, a side load's copy is narrow, and holds many addresses.
static bool has_narrow_sides(const Lowering *lowering) {
  return lowering->choices.aligned == ALIGNED_NONE && has_sides(lowering);
}

static void drop_sides(Choices *choices) {
  choices->sides = SIDES_NONE;
}

static bool is_widening_fill(const Lowering *lowering, const Op *op) {
  if (op->code == OP_SHARE)
    return op_result(op)->buffer->type.element != op_operand(op, 0)->type.element;
  return filled_buffer(op) &&
         filled_buffer(op)->type.element != lowering_tensor(lowering, op)->element;
}

static bool widens(const Lowering *lowering) {
  return lowering->choices.widens && has_op(lowering, is_widening_fill);
}

static void stop_widening(Choices *choices) {
  choices->widens = false;
}

static bool reads_part(const Lowering *lowering, const Op *op) {
  (void)lowering;
  return op_is(op, ANY_DOT) && (op->dot.views[DOT_LEFT].rows || op->dot.views[DOT_RIGHT].rows);
}

static bool reads_parts_in_place(const Lowering *lowering) {
  return has_op(lowering, reads_part);
}

static void copy_parts(Choices *choices) {
  choices->copies_parts = true;
}

static bool is_load_ahead(const Lowering *lowering, const Op *op) {
  (void)lowering;
  return op->code == OP_LOAD && op->slice.is_guarded;
}

static bool prefetches(const Lowering *lowering) {
  return lowering->choices.prefetches && has_op(lowering, is_load_ahead);
}

static void stop_prefetching(Choices *choices) {
  choices->prefetches = false;
}

static bool has_converter(const Lowering *lowering) {
  return lowering->choices.has_converter && lowering->roles.count > 2;
}

static void drop_converter(Choices *choices) {
  choices->has_converter = false;
}

static bool starts_products(const Lowering *lowering) {
  return lowering_has(lowering, OP_DOT_START) || lowering_has(lowering, OP_SPARSE_DOT_START);
}

// Products that only add to their sums from shared memory take no more registers in flight.
static bool holds_more_in_flight(const Lowering *lowering, const Op *op) {
  (void)lowering;
  return op_is(op, STARTED_DOT) && !dot_accumulator(op)->is_in_flight;
}

static bool has_factor_in_registers(const Lowering *lowering, const Op *op) {
  (void)lowering;
  return op_is(op, STARTED_DOT) && !value_is_shared(dot_left(op));
}

static bool overlaps(const Lowering *lowering) {
  return lowering->choices.overlap != OVERLAP_NONE &&
         (has_op(lowering, holds_more_in_flight) || has_op(lowering, has_factor_in_registers));
}

static void overlap_less(Choices *choices) {
  choices->overlap--;
}

static bool converts_left_factor(const Lowering *lowering, const Op *op) {
  return has_factor_in_registers(lowering, op) && op_product(op)->factors[DOT_LEFT].conversion_cost;
}

// With a converter no barrier holds the warpgroups together, so one multiplies while the other
// converts its left factor, and a second copy of that gains little.
static bool overlaps_beside_converter(const Lowering *lowering) {
  return has_converter(lowering) && lowering->choices.overlap == OVERLAP_ACROSS_ITERATIONS &&
         has_op(lowering, converts_left_factor);
}

static bool can_drop_tma(const Lowering *lowering) {
  return lowering_producer(lowering) && !lowering->options->copy;
}

// Its producer takes registers that products which hold their factors there may need more.
static bool has_tma_without_started_products(const Lowering *lowering) {
  return can_drop_tma(lowering) && !lowering->options->cluster && !starts_products(lowering);
}

static void drop_tma(Choices *choices) {
  choices->copy = COPY_ASYNC;
}

static bool writes_in_rounds(const Lowering *lowering, const Op *op) {
  (void)lowering;
  return op_is(op, WRITES_TENSOR) && op_buffer(op) && op_buffer(op)->rounds;
}

// Its stages have left too little memory for a whole tile on its way out.
static bool crowds_out_writes(const Lowering *lowering) {
  return !lowering->options->stages && lowering->choices.stages > 2 &&
         has_op(lowering, writes_in_rounds);
}

static void drop_stage(Choices *choices) {
  choices->stages--;
}

static bool is_adaptive(const Lowering *lowering, const Op *op) {
  (void)lowering;
  return op_is(op, ACCESS) && access_adapts(op);
}

static bool adapts(const Lowering *lowering) {
  return has_op(lowering, is_adaptive);
}

static void stop_adapting(Choices *choices) {
  choices->never_adapts = true;
}

const Concession concessions[] = {
    {overlaps_beside_converter, overlap_less, SHORT_OF_REGISTERS, PAYS_NEVER},
    {has_converter, drop_converter, SHORT_OF_MEMORY | SHORT_OF_REGISTERS, PAYS_OFTEN},
    {crowds_out_writes, drop_stage, SHORT_OF_MEMORY, PAYS_OFTEN},
    {has_tma_without_started_products, drop_tma, SHORT_OF_REGISTERS, PAYS_OFTEN},
    {has_sides, take_fewer_sides, SHORT_OF_MEMORY, PAYS_SELDOM},
    {has_sides, take_fewer_sides, SHORT_OF_MEMORY, PAYS_SELDOM},
    {widens, stop_widening, SHORT_OF_MEMORY, PAYS_SELDOM},
    {reads_parts_in_place, copy_parts, SHORT_OF_MEMORY, PAYS_NEVER},
    {has_narrow_sides, drop_sides, SHORT_OF_REGISTERS, PAYS_NEVER},
    {overlaps, overlap_less, SHORT_OF_REGISTERS, PAYS_NEVER},
    {prefetches, stop_prefetching, SHORT_OF_REGISTERS, PAYS_NEVER},
    {overlaps, overlap_less, SHORT_OF_REGISTERS, PAYS_NEVER},
    {adapts, stop_adapting, SHORT_OF_REGISTERS, PAYS_NEVER},
    {can_drop_tma, drop_tma, SHORT_OF_ANY_PLAN, PAYS_NEVER},
};

const int concession_count = COUNT_OF(concessions);

unsigned find_open_concessions(const Lowering *lowering) {
  unsigned open = 0;
  for (int i = 0; i < concession_count; i++)
    open |= (unsigned)concessions[i].is_open(lowering) << i;
  return open;
}
