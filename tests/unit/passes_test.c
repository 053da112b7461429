// The target-independent passes, on small kernels.
#include "frontend/frontend.h"
#include "ir/passes.h"
#include "ir/verify.h"
#include "tests/unit/unit.h"

#include <string.h>

static Arena arena;

static Kernel *check(const char *body) {
  const char *text = arena_format(
      &arena, "kernel k(a: f32[M, N], n: i32, out c: f32[M, N]) grid (i < M, j < N) {\n%s\n}",
      body);
  Source source = {"test", text, strlen(text)};
  Diagnostics diagnostics = {.arena = &arena, .source = &source};
  const Program *program = frontend_parse(&arena, &diagnostics);
  assert_non_null(program);
  Kernel *kernel = frontend_check(&arena, program, 0, (Defines){0}, NULL, &diagnostics);
  assert_non_null(kernel);
  return kernel;
}

static Op *first_op(const Kernel *kernel, Opcode code, int *count) {
  Op *first = NULL;
  *count = 0;
  WALK_OPS(op, kernel->top) {
    first = !first && op->code == code ? op : first;
    *count += op->code == code;
  }
  return first;
}

static int count_of(const Kernel *kernel, Opcode code) {
  int count = 0;
  first_op(kernel, code, &count);
  return count;
}

static Op *only_op(const Kernel *kernel, Opcode code) {
  int count = 0;
  Op *op = first_op(kernel, code, &count);
  assert_int_equal(count, 1);
  return op;
}

UNIT_TEST(repeated_loads_merge_and_dead_variables_go) {
  Kernel *kernel = check("var live = 0.0; var dead = 1.0\n"
                         "for t in 0 .. n { live += a[i, t] * a[i, t]; dead = dead * live }\n"
                         "c[i, j] = live");
  ir_simplify(kernel);
  assert_null(ir_verify(kernel));
  assert_int_equal(count_of(kernel, OP_LOAD), 1);
  assert_int_equal(only_op(kernel, OP_FOR)->results.count, 1);
}

UNIT_TEST(a_stepped_variable_becomes_a_function_of_the_index) {
  Kernel *kernel = check("var at = 16 * j; var total = 0.0\n"
                         "for t in 0 .. n { total += a[8 * i + 4, at]; at += 48 }\n"
                         "c[i, j] = total");
  ir_normalise_loops(kernel);
  ir_simplify(kernel);
  assert_null(ir_verify(kernel));
  assert_int_equal(only_op(kernel, OP_FOR)->results.count, 1);
  const Fact *facts = ir_analyse(kernel);
  const Op *load = only_op(kernel, OP_LOAD);
  Fact row = facts[slice_start(load, 0)->id], column = facts[slice_start(load, 1)->id];
  assert_int_equal(row.zero_bits, 2);
  assert_int_equal(row.axes, 1);
  assert_int_equal(column.zero_bits, 4);
  assert_int_equal(column.axes, 2);
}

UNIT_TEST(divisibility_holds_round_a_loop) {
  Kernel *kernel = check("var at = 64; var total = 0.0\n"
                         "for t in 0 .. n { total += a[i, at]; if t > j { at = at * 3 + 2 } }\n"
                         "c[i, j] = total");
  assert_int_equal(ir_analyse(kernel)[slice_start(only_op(kernel, OP_LOAD), 1)->id].zero_bits, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(repeated_loads_merge_and_dead_variables_go),
      cmocka_unit_test(a_stepped_variable_becomes_a_function_of_the_index),
      cmocka_unit_test(divisibility_holds_round_a_loop),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  arena_free(&arena);
  return failures;
}
