// What no kernel of today asks of the passes of place/: another kind of memory, and many roles.
#include "backends/lower/lower.h"
#include "backends/place/allocator.h"
#include "backends/plan/limits.h"
#include "isa/targets/gpus.h"
#include "tests/unit/program.h"

static Lowering *start_lowering(void) {
  BackendOptions *options = ARENA_NEW(&arena, BackendOptions);
  options->target = target_find("sm_90a");
  Kernel *kernel = check_text("kernel k(out c: f32[N]) grid (i < N) { c[i] = 1 }", "");
  return lowering_new(kernel, options, (Choices){.warps = 1, .stages = 1}, NULL);
}

// Tensor memory has 512 columns of 128 words, and is given out by 32 of them.
enum { COLUMN_BYTES = 128 * 4, UNIT = 32 * COLUMN_BYTES };
static const Space tensor_memory = {STORAGE_TENSOR_MEMORY, 512 * COLUMN_BYTES, UNIT, UNIT};

static Buffer *add_columns(Lowering *lowering, int columns) {
  Buffer *buffer = lowering_add_buffer(lowering, (Type){ELEMENT_F32, 128, columns});
  buffer->storage = STORAGE_TENSOR_MEMORY;
  return buffer;
}

UNIT_TEST(a_space_holds_only_its_own_buffers_and_starts_each_on_a_unit) {
  Lowering *lowering = start_lowering();
  const Role *role = lowering_main_role(lowering);
  const Buffer *first = add_columns(lowering, 8), *second = add_columns(lowering, 8);
  lowering_add_buffer(lowering, (Type){ELEMENT_F32, 128, 128});
  const Lifetime together = {role, .first = 1, .last = 2};
  const Lifetime lifetimes[] = {together, together, together};
  assert_int_equal(allocate_space(lowering, lifetimes, tensor_memory), UNIT + 8 * COLUMN_BYTES);
  assert_int_equal(first->address, 0);
  assert_int_equal(second->address, UNIT);
}

UNIT_TEST(bytes_are_used_again_within_a_role_but_never_by_another) {
  Lowering *lowering = start_lowering();
  const Role *role = lowering_main_role(lowering), *other = lowering_add_role(lowering, "other", 1);
  const Buffer *early = add_columns(lowering, 32), *late = add_columns(lowering, 32);
  const Buffer *foreign = add_columns(lowering, 32);
  const Lifetime lifetimes[] = {
      {role, .first = 1, .last = 2}, {role, .first = 3, .last = 4}, {other, .first = 5, .last = 6}};
  assert_int_equal(allocate_space(lowering, lifetimes, tensor_memory), 2 * UNIT);
  assert_int_equal(late->address, early->address);
  assert_int_equal(foreign->address, UNIT);
}

static bool fits_with_roles(int count) {
  Lowering *lowering = start_lowering();
  while (lowering->roles.count < count)
    lowering_add_role(lowering, "idle", 1);
  assert_null(run_and_verify(lowering, all_passes()));
  return check_limits(lowering, lowering->kernel, &diagnostics);
}

// The whole block has one barrier, and each role another.
UNIT_TEST(running_out_of_barriers_is_an_error) {
  assert_true(fits_with_roles(BARRIERS_PER_BLOCK - 1));
  assert_false(fits_with_roles(BARRIERS_PER_BLOCK));
  assert_message("`k` needs 17 named barriers, but a block has 16");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_space_holds_only_its_own_buffers_and_starts_each_on_a_unit),
      cmocka_unit_test(bytes_are_used_again_within_a_role_but_never_by_another),
      cmocka_unit_test(running_out_of_barriers_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, free_arena);
}
