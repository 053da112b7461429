// The passes say all that their order depends on.
#include "backends/backend.h"
#include "backends/lower/lower.h"
#include "frontend/frontend.h"

#include "isa/targets/gpus.h"
#include "tests/unit/unit.h"

#include <string.h>

static Arena arena;

// Between them, these give every pass some work.
static const struct {
  const char *kernel, *type, *target;
  MatrixFamily family;
} samples[] = {
    {"matmul", "f16", "sm_90a", MATRIX_ANY},       {"matmul", "f16", "sm_80", MATRIX_ANY},
    {"matmul", "i4", "sm_90a", MATRIX_ANY},        {"matmul", "e4m3", "sm_90a", MATRIX_ANY},
    {"attention", "f16", "sm_90a", MATRIX_ANY},    {"attention", "f16", "sm_80", MATRIX_WMMA},
    {"sparse_matmul", "f16", "sm_75", MATRIX_ANY},
};

static Kernel *check_builtin(const char *name, const char *type) {
  const Source *source = frontend_builtins;
  while (strcmp(source->name, name) != 0)
    source++;
  Diagnostics diagnostics = {.arena = &arena, .source = source};
  const Program *program = frontend_parse(&arena, &diagnostics);
  Define define = {"T", type};
  const int autos[] = {128, 64, 64, 64};
  Kernel *kernel = frontend_check(&arena, program, 0, (Defines){&define, 1}, autos, &diagnostics);
  assert_non_null(kernel);
  return kernel;
}

static Lowering *start_lowering(int sample) {
  BackendOptions *options = ARENA_NEW(&arena, BackendOptions);
  options->target = target_find(samples[sample].target);
  options->matrix = samples[sample].family;
  options->verifies_passes = true;
  Choices choices = {.warps = 8,
                     .stages = 3,
                     .copy = COPY_TMA,
                     .aligned = ALIGNED_ALL,
                     .widens = true,
                     .overlap = OVERLAP_ACROSS_ITERATIONS,
                     .has_finishing_schedules = true};
  Lowering *lowering = lowering_new(check_builtin(samples[sample].kernel, samples[sample].type),
                                    options, choices, NULL);
  lowering->entry.name = "sample";
  return lowering;
}

static const char *code_after(Passes passes, int sample) {
  Lowering *lowering = start_lowering(sample);
  const char *fault = run_and_verify(lowering, passes);
  if (fault)
    return fault;
  PlannedKernel *planned = ARENA_NEW(&arena, PlannedKernel);
  LIST_PUSH(&arena, &planned->lowerings, lowering);
  Diagnostics diagnostics = {.arena = &arena};
  int version = 0;
  const char *code =
      backend_emit(&arena, &planned, 1, lowering->options, BACKEND_LLVM, &version, &diagnostics);
  assert_non_null(code);
  return code;
}

static Passes with_neighbours_swapped(int first) {
  Passes passes = all_passes();
  Pass *items = arena_copy(&arena, passes.items, sizeof *items * passes.count);
  items[first] = passes.items[first + 1];
  items[first + 1] = passes.items[first];
  passes.items = items;
  return passes;
}

UNIT_TEST(a_pass_that_comes_too_early_or_too_late_is_named) {
  assert_null(check_pass_order(&arena, all_passes()));
  assert_string_equal(
      check_pass_order(&arena, with_neighbours_swapped(passes_through("products").count - 1)),
      "the pass `sparse` needs that each dot has its instruction");
  assert_string_equal(
      check_pass_order(&arena, with_neighbours_swapped(passes_through("clusters").count - 1)),
      "the pass `clusters` needs that the kernel still has its `grid`");
}

UNIT_TEST(neighbours_that_state_no_order_can_trade_places) {
  Passes passes = all_passes();
  for (int sample = 0; sample < COUNT_OF(samples); sample++) {
    const char *wanted = code_after(passes, sample);
    if (!strstr(wanted, "define"))
      fail_msg("%s", wanted);
    for (int first = 0; first + 1 < passes.count; first++) {
      Passes swapped = with_neighbours_swapped(first);
      if (!check_pass_order(&arena, swapped) && strcmp(code_after(swapped, sample), wanted) != 0)
        fail_msg("the order of `%s` and `%s` matters to %s on %s", passes.items[first].name,
                 passes.items[first + 1].name, samples[sample].kernel, samples[sample].target);
    }
    arena_free(&arena);
  }
}

static void do_nothing(Lowering *lowering) {
  (void)lowering;
}

UNIT_TEST(a_pass_that_does_not_give_what_it_says_is_named) {
  Passes passes = all_passes();
  Pass *items = arena_copy(&arena, passes.items, sizeof *items * passes.count);
  items[passes_through("products").count - 1].run = do_nothing;
  passes.items = items;
  const char *fault = run_and_verify(start_lowering(0), passes);
  assert_non_null(fault);
  assert_non_null(strstr(fault, "after the pass `products`, `dot` from line"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_pass_that_comes_too_early_or_too_late_is_named),
      cmocka_unit_test(neighbours_that_state_no_order_can_trade_places),
      cmocka_unit_test(a_pass_that_does_not_give_what_it_says_is_named),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  arena_free(&arena);
  return failures;
}
