// Padding changes nothing that a kernel computes. The front end takes only powers of two, so each
// kernel here is checked as it is written, and then its extents 8, 32, 64 and 128 shrink by a
// quarter: `i*48 +: 64` becomes `i*48 +: 48`.
//
// usage: padding_test [TARGET], to run each kernel there in place of its own target
#include "backends/lower/lower.h"
#include "backends/plan/search.h"
#include "ir/verify.h"
#include "isa/targets/gpus.h"
#include "tests/lowering/agree.h"
#include "tests/lowering/emit.h"
#include "tests/unit/program.h"

static const char *given_target;

static int shrink_extent(int extent) {
  return extent == 8 || extent >= 32 ? extent / 4 * 3 : extent;
}

static void shrink_values(const ValueList *values) {
  for (int i = 0; i < values->count; i++) {
    Type *type = &values->items[i]->type;
    type->rows = shrink_extent(type->rows);
    type->columns = shrink_extent(type->columns);
  }
}

static Kernel *shrunk_kernel(const char *text, const char *defines) {
  Kernel *kernel = check_text(text, defines);
  WALK_OPS(op, kernel->top) {
    shrink_values(&op->results);
    FOR_EACH_REGION (region, op) {
      shrink_values(&region->arguments);
    }
    for (int axis = 0; op_is(op, ACCESS) && axis < op->slice.rank; axis++)
      op->slice.extents[axis] = shrink_extent(op->slice.extents[axis]);
  }
  assert_null(ir_verify(kernel));
  return kernel;
}

static void assert_no_fault(const char *step, const char *defines, const char *fault) {
  if (fault)
    fail_msg("%s, with \"%s\": %s", step, defines, fault);
}

typedef enum Alignment { UNALIGNED, ALIGNED } Alignment;

// Runs the kernel after the pass alone, and after all the passes. Returns the PTX.
static const char *check(const char *text, const char *defines, const char *target,
                         Alignment alignment) {
  static const int dimensions[][3] = {[UNALIGNED] = {77, 131, 59}, [ALIGNED] = {80, 224, 64}};
  const Kernel *kernel = shrunk_kernel(text, defines);
  Reference reference = run_reference(kernel, diagnostics.source, dimensions[alignment]);

  Kernel *padded = kernel_copy(&arena, kernel);
  ir_pad_extents(padded);
  assert_no_fault("padded", defines, ir_verify(padded));
  assert_no_fault("evaluated", defines, compare_evaluated(&reference, padded));

  BackendOptions options = {.target = target_find(given_target ? given_target : target),
                            .verifies_passes = true};
  Choices choices = search_choices(&arena, kernel, &options, alignment == ALIGNED);
  Lowering *lowering = lowering_new(kernel_copy(&arena, kernel), &options, choices, NULL);
  assert_no_fault("lowered", defines, run_and_verify(lowering, all_passes()));
  ModulePlan module = emit_module(kernel, lowering, &diagnostics);
  assert_no_fault("emitted", defines, module.ptx ? NULL : messages());
  assert_no_fault("simulated", defines, compare_simulated(&reference, &module));
  return module.ptx;
}

// The tiles leave gaps between them, which must keep their values.
UNIT_TEST(accesses_stop_at_the_true_extent) {
  static const char text[] =
      "kernel move<T = f32>(x: T[M, N], out y: T[M, N], inout z: i32[M, N])\n"
      "grid (i < cdiv(M, 32), j < cdiv(N, 64)) {\n"
      "  let tile = x[i*32 - 5 +: 32, j*64 - 16 +: 64 limit N - 16]\n"
      "  y[i*32 - 3 +: 32 limit M - 7, j*64 - 8 +: 64] = tile + T(iota(64))\n"
      "  atomic_add(z[i*32 +: 32, j*64 + 1 +: 64], i32(tile) + 1)\n"
      "  atomic_add(z[i*32 + 1 +: 8, j], i32(x[i, 2147483647 - j +: 8]) + 1)\n"
      "  atomic_add(z[i, 2147483647 - j +: 8], i32(x[i, -2147483647 + j +: 8]) + 1)\n"
      "}";
  check(text, "T=f16", "sm_80", ALIGNED);
  check(text, "T=i32", "sm_61", UNALIGNED);
}

// In each reduction the padding, left alone, would win or add something.
UNIT_TEST(reductions_pass_over_the_padding) {
  static const char text[] = "kernel reduce<T = f32>(x: T[M, N], out y: T[M, N])\n"
                             "grid (i < cdiv(M, 24)) {\n"
                             "  let tile = x[i*24 +: 32, 0 +: 64]\n"
                             "  y[i*24 +: 32, 0 +: 1] = sum(tile + 1, 1) + sum(tile, 1)\n"
                             "  y[i*24 +: 32, 1 +: 1] = amax(-1 - tile * tile, 1)\n"
                             "  y[i*24, 2 +: 64] = amin(1 + tile * tile, 0)\n"
                             "  y[i*24 + 1, 2 +: 64] = sum(tile + 1, 0)\n"
                             "}";
  check(text, "T=f16", "sm_90a", ALIGNED);
  check(text, "T=i8", "sm_80", UNALIGNED);
  check(text, "T=i32", "sm_61", UNALIGNED);
}

UNIT_TEST(reductions_keep_nan_and_infinities) {
  static const char text[] = "kernel reduce<T = f32>(wild: T[M, N], out y: T[M, N])\n"
                             "grid (i < cdiv(M, 24)) {\n"
                             "  let tile = wild[i*24 +: 32, 0 +: 64]\n"
                             "  y[i*24 +: 32, 0 +: 1] = sum(tile, 1)\n"
                             "  y[i*24 +: 32, 1 +: 1] = amax(tile, 1)\n"
                             "  y[i*24 +: 32, 2 +: 1] = amin(tile, 1)\n"
                             "  y[i*24 +: 32, 3 +: 1] = amax(min(tile, -inf), 1)\n"
                             "}";
  check(text, "T=f32", "sm_80", ALIGNED);
  check(text, "T=bf16", "sm_90a", UNALIGNED);
  check(text, "T=f64", "sm_61", UNALIGNED);
}

UNIT_TEST(any_and_all_pass_over_the_padding) {
  check("kernel reduce(x: i32[M, N], out y: bool[M, N]) grid (i < cdiv(M, 24)) {\n"
        "  let tile = x[i*24 +: 32, 0 +: 8]\n"
        "  y[i*24 +: 32, 0 +: 1] = amax(tile == 0, 1)\n"
        "  y[i*24 +: 32, 1 +: 1] = amin(tile != 0, 1)\n"
        "}",
        "", "sm_80", UNALIGNED);
}

UNIT_TEST(dots_of_loaded_operands) {
  static const char text[] =
      "kernel matmul<T = f16, ACC = acctype(T)>(a: T[M, K], b: T[N, K], out c: ACC[M, N])\n"
      "grid (i < cdiv(M, 48), j < cdiv(N, 24)) {\n"
      "  var acc = zeros(ACC[64, 32])\n"
      "  for k in 0 .. cdiv(K, 96) {\n"
      "    acc = dot(a[i*48 +: 64, k*96 +: 128], transpose(b[j*24 +: 32, k*96 +: 128]), acc)\n"
      "  }\n"
      "  c[i*48 +: 64, j*24 +: 32] = acc\n"
      "}";
  check(text, "T=f16", "sm_90a", ALIGNED);
  check(text, "T=i4", "sm_80", ALIGNED);
  check(text, "T=b1", "sm_80", UNALIGNED);
}

// The padding of `a` is 1. That of `b` is an infinity, or for an integer its largest value.
UNIT_TEST(dots_of_computed_operands) {
  static const char text[] =
      "kernel matmul<T = f16, ACC = acctype(T)>(a: T[M, K], b: T[K, N], out c: ACC[M, N])\n"
      "grid (i < cdiv(M, 48), j < cdiv(N, 24)) {\n"
      "  var acc = full(ACC[64, 32], 3)\n"
      "  for k in 0 .. cdiv(K, 48) {\n"
      "    let right = where(transpose(iota(64)) < 48, f32(b[k*48 +: 64, j*24 +: 32]), inf)\n"
      "    acc = dot(T(f32(a[i*48 +: 64, k*48 +: 64]) + 1), T(right), acc) + 1\n"
      "  }\n"
      "  c[i*48 +: 64, j*24 +: 32] = acc - amax(acc, 1)\n"
      "}";
  check(text, "T=f16", "sm_90a", ALIGNED);
  check(text, "T=f32", "sm_61", UNALIGNED);
  check(text, "T=i4", "sm_80", ALIGNED);
}

// Computed values have infinities in their padding, under valid indices.
UNIT_TEST(a_sparse_dot_stays_sparse) {
  static const char text[] =
      "kernel sparse<COMPUTES = false>(values: f16[M, 2 * cdiv(K, 4)],\n"
      "  indices: i16[M, cdiv(K, 16)], b: f16[K, N], out c: f32[M, N])\n"
      "grid (i < cdiv(M, 48), j < cdiv(N, 24)) {\n"
      "  var acc = zeros(f32[64, 32])\n"
      "  for k in 0 .. cdiv(K, 96) {\n"
      "    let kept = values[i*48 +: 64, k*48 +: 64]\n"
      "    let words = indices[i*48 +: 64, k*6 +: 8]\n"
      "    let computed = where(iota(64) < 48, kept + 1, inf)\n"
      "    let dense = where(COMPUTES, expand(computed, where(words == 0, 0x4444, words)),\n"
      "                      expand(kept, words))\n"
      "    acc = dot(dense, b[k*96 +: 128, j*24 +: 32], acc)\n"
      "  }\n"
      "  c[i*48 +: 64, j*24 +: 32] = acc\n"
      "}";
  check(text, "COMPUTES=true", "sm_61", UNALIGNED);
  const char *loaded = check(text, "", "sm_80", ALIGNED);
  const char *computed = check(text, "COMPUTES=true", "sm_90a", ALIGNED);
  assert_true(given_target || (strstr(loaded, "mma.sp") && strstr(computed, ".sp")));
}

int main(int count, char **words) {
  given_target = count > 1 ? words[1] : NULL;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_teardown(accesses_stop_at_the_true_extent, free_arena),
      cmocka_unit_test_teardown(reductions_pass_over_the_padding, free_arena),
      cmocka_unit_test_teardown(reductions_keep_nan_and_infinities, free_arena),
      cmocka_unit_test_teardown(any_and_all_pass_over_the_padding, free_arena),
      cmocka_unit_test_teardown(dots_of_loaded_operands, free_arena),
      cmocka_unit_test_teardown(dots_of_computed_operands, free_arena),
      cmocka_unit_test_teardown(a_sparse_dot_stays_sparse, free_arena),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
