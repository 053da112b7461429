// The checks of what passes give, by spoiling a well lowered kernel in one way for each.
#include "backends/common/product.h"
#include "backends/lower/lower.h"
#include "isa/targets/gpus.h"
#include "tests/unit/program.h"

static const char source[] =
    "kernel k(a: f16[64, 64], b: f16[64, 64], out c: f32[64, 64]) grid (i < 1) {\n"
    "  c[0 +: 64, 0 +: 64] = dot(a[0 +: 64, 0 +: 64], b[0 +: 64, 0 +: 64])\n"
    "}";

// It has two roles, and a ring of two buffers between them.
static Lowering *lower_through(const char *pass) {
  BackendOptions *options = ARENA_NEW(&arena, BackendOptions);
  *options = (BackendOptions){.target = target_find("sm_90a"), .verifies_passes = true};
  Choices choices = {.warps = 4, .stages = 2, .copy = COPY_TMA, .aligned = ALIGNED_ALL};
  Lowering *lowering = lowering_new(check_text(source, ""), options, choices, NULL);
  assert_null(run_and_verify(lowering, passes_through(pass)));
  return lowering;
}

static void assert_lacks(const Lowering *lowering, Properties property) {
  const char *fault = verify_lowering(lowering, property);
  assert_non_null(fault);
  assert_non_null(strstr(fault, property_meaning(property)));
}

UNIT_TEST(a_property_is_missed_before_the_pass_that_gives_it) {
  const Lowering *lowering = lower_through("facts");
  assert_lacks(lowering, HAS_PRODUCTS);
  assert_lacks(lowering, HAS_WIDTHS);
  assert_lacks(lowering, HAS_BLOCKS);
  assert_lacks(lowering, HAS_LAYOUTS);
  assert_lacks(lower_through("staging"), HAS_RINGS);
  lowering = lower_through("grid");
  assert_lacks(lowering, HAS_ROLES);
  assert_lacks(lowering, HAS_STARTED_DOTS);
  assert_lacks(lowering, HAS_BARRIER_IDS);
  assert_lacks(lowering, HAS_CURSORS);
}

UNIT_TEST(a_property_is_missed_after_the_pass_that_ends_it) {
  const Lowering *lowering = lower_through("async");
  assert_lacks(lowering, HAS_GRID);
  assert_lacks(lowering, HAS_WHOLE_DOTS);
}

UNIT_TEST(buffers_in_use_at_once_must_not_overlap) {
  const Lowering *lowering = lower_through("memory");
  lowering->buffers.items[1]->address--;
  assert_lacks(lowering, HAS_ADDRESSES);
}

UNIT_TEST(roles_must_not_take_more_registers_than_the_block_has) {
  const Lowering *lowering = lower_through("registers");
  lowering->roles.items[0]->registers++;
  assert_lacks(lowering, HAS_REGISTERS);
}

UNIT_TEST(two_barriers_must_not_have_one_id) {
  const Lowering *lowering = lower_through("barrier-ids");
  lowering->roles.items[0]->barrier = lowering->kernel->top->last->roles.barrier;
  assert_lacks(lowering, HAS_BARRIER_IDS);
}

static Op *find_first(const Lowering *lowering, Opcode code) {
  Op *op = lowering->kernel->top->first;
  while (op->code != code)
    op = op_walk_next(op, lowering->kernel->top);
  return op;
}

static void assert_fault(const Lowering *lowering, const char *rule) {
  const char *fault = verify_lowering(lowering, 0);
  assert_non_null(fault);
  assert_non_null(strstr(fault, rule));
}

UNIT_TEST(an_accumulator_must_be_where_its_instruction_keeps_it) {
  const Lowering *lowering = lower_through("accumulators");
  Op *dot = find_first(lowering, OP_DOT);
  Product product = *op_product(dot);
  MatrixInstruction row = *product.instruction;
  row.accumulator.storages = IN_OPAQUE;
  product.instruction = &row;
  dot->dot.product = &product;
  assert_lacks(lowering, HAS_ACCUMULATORS);
}

UNIT_TEST(a_wait_must_give_the_tiles_of_its_ring) {
  const Lowering *lowering = lower_through("rings");
  Op *wait = find_first(lowering, OP_WAIT);
  wait->results.items[1]->buffer = op_result(wait)->buffer;
  assert_fault(lowering, "a tile in each of the ring's buffers");
}

UNIT_TEST(a_put_must_have_a_tile_of_its_buffers_shape) {
  const Lowering *lowering = lower_through("rings");
  Op *copy = find_first(lowering, OP_COPY);
  Builder at = builder_before(lowering->kernel, copy);
  build_put(&at, build_constant(&at, ELEMENT_F16, 0), op_buffer(copy));
  assert_fault(lowering, "no tile of its buffer's shape");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_property_is_missed_before_the_pass_that_gives_it),
      cmocka_unit_test(a_property_is_missed_after_the_pass_that_ends_it),
      cmocka_unit_test(buffers_in_use_at_once_must_not_overlap),
      cmocka_unit_test(roles_must_not_take_more_registers_than_the_block_has),
      cmocka_unit_test(two_barriers_must_not_have_one_id),
      cmocka_unit_test(an_accumulator_must_be_where_its_instruction_keeps_it),
      cmocka_unit_test(a_wait_must_give_the_tiles_of_its_ring),
      cmocka_unit_test(a_put_must_have_a_tile_of_its_buffers_shape),
  };
  return cmocka_run_group_tests(tests, NULL, free_arena);
}
