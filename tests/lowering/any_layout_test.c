// The passes and the emitter are right for any layout within a block, not only for those that the
// compiler chooses. Each test gives tiles random layouts just before the pass `layouts`.
//
// usage: any_layout_test [TRIALS], for each kernel on each target
#include "backends/layout/convert.h"
#include "backends/lower/lower.h"
#include "backends/plan/search.h"
#include "isa/targets/gpus.h"
#include "tests/lowering/agree.h"
#include "tests/lowering/emit.h"
#include "tests/unit/program.h"
#include "tests/unit/random_layout.h"

#include <stdlib.h>

enum { WARPS = 4, THREAD_BITS = LANE_BITS + 2 };

static int trials = 2;

// ---- Forcing layouts

typedef void Forcer(Lowering *lowering);

static void force(Lowering *lowering, Value *tile, Layout layout) {
  assert_true(layout_covers(&layout, tile->type));
  tile->layout = lowering_keep_layout(lowering, layout);
}

static bool is_free_to_choose(const Op *op) {
  return op->results.count && is_register_tile(op_result(op)) && !op_result(op)->layout &&
         !op_is(op, ANY_DOT);
}

// All the loaded tiles, and some of the others.
static void force_any(Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    bool is_loaded = op->code == OP_LOAD || op->code == OP_UNSHARE;
    if (is_free_to_choose(op) && (is_loaded || random_below(4) == 0))
      force(lowering, op_result(op), random_layout(op_result(op)->type, THREAD_BITS, 0));
  }
}

// Four lanes hold a row of eight, as ldmatrix and stmatrix need. Chance alone seldom does that.
static void force_quads(Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (!is_free_to_choose(op) || !op_is(op, ELEMENTWISE))
      continue;
    Type type = op_result(op)->type;
    LinearMap threads = random_plain_map(type_bits(type) & ~COLUMN(7), THREAD_BITS);
    threads.images[0] = COLUMN(2);
    threads.images[1] = COLUMN(4);
    force(lowering, op_result(op), layout_of(threads, type));
  }
}

// A store by TMA needs the lanes within a box and the warps outside it. Each group is skewed.
static void force_boxes(Lowering *lowering) {
  const Coordinate box = ROW(15) | COLUMN(15);
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code != OP_STORE)
      continue;
    Value *tile = stored_value(op);
    LinearMap threads = random_plain_map(box, LANE_BITS);
    LinearMap warps = random_plain_map(type_bits(tile->type) & ~box, THREAD_BITS - LANE_BITS);
    skew_randomly(&threads);
    skew_randomly(&warps);
    for (int i = 0; i < warps.count; i++)
      linear_append(&threads, warps.images[i]);
    force(lowering, tile, layout_of(threads, tile->type));
  }
}

static Lowering *lower_until_layouts(const Kernel *checked, const BackendOptions *options,
                                     Choices choices) {
  Lowering *lowering = lowering_new(kernel_copy(&arena, checked), options, choices, NULL);
  run_passes(lowering, passes_through("roles"));
  return lowering;
}

// Returns the PTX of all the trials.
static const char *check_on(const char *target, const Kernel *checked, Forcer *force_layouts) {
  static const int dimensions[] = {80, 112, 96}; // Ragged for every tile, yet aligned.
  BackendOptions options = {.target = target_find(target), .warps = WARPS, .verifies_passes = true};
  Choices choices = search_choices(&arena, checked, &options, (Aim){.aligned = ALIGNED_ALL});
  Reference reference = run_reference(checked, diagnostics.source, dimensions);
  Text all_ptx = {.arena = &arena};
  for (int trial = 0; trial < trials; trial++) {
    Lowering *lowering = lower_until_layouts(checked, &options, choices);
    force_layouts(lowering);
    const char *fault = run_and_verify(lowering, passes_after("roles"));
    if (fault)
      fail_msg("%s on %s, trial %d: %s", checked->name, target, trial, fault);
    ModulePlan module = emit_module(checked, lowering, &diagnostics);
    fault = module_plan_ptx(&module) ? compare_simulated(&reference, &module) : messages();
    if (fault)
      fail_msg("%s on %s, trial %d: %s", checked->name, target, trial, fault);
    text_append(&all_ptx, module_plan_ptx(&module));
  }
  return text_string(&all_ptx);
}

// Each of the three targets takes one of the three types.
static void check_everywhere(const char *text, const char *const types[3]) {
  static const char *const names[] = {"sm_61", "sm_80", "sm_90a"};
  for (int i = 0; i < COUNT_OF(names); i++)
    check_on(names[i], check_text(text, arena_format(&arena, "T=%s", types[i])), force_any);
}

#define TYPES(...) ((const char *[]){__VA_ARGS__})

// ---- Within a block

UNIT_TEST(elementwise_ops_broadcasts_and_transpositions) {
  check_everywhere(
      "kernel mix<T = f32>(x: T[M, N], y: T[N, M], row: T[N], out z: T[M, N])\n"
      "grid (i < cdiv(M, 32), j < cdiv(N, 32)) {\n"
      "  let position = T(iota(32) - 2 * transpose(iota(32)))\n"
      "  let turned = transpose(y[j*32 +: 32, i*32 +: 32])\n"
      "  let scaled = x[i*32 +: 32, j*32 +: 32] * row[j*32 +: 32]\n"
      "  z[i*32 +: 32, j*32 +: 32] = where(scaled < turned, position, scaled) + turned\n"
      "}",
      TYPES("f32", "i8", "f16"));
}

// Both an expansion and a load of a packed type repeat columns of a narrower tile.
UNIT_TEST(picks) {
  check_everywhere(
      "kernel pick<T = f32>(values: T[M, N], indices: i16[M, N], packed: i4[M, N],\n"
      "                     out y: T[M, N]) grid (i < cdiv(M, 16)) {\n"
      "  let dense = expand(values[i*16 +: 16, 0 +: 32], indices[i*16 +: 16, 0 +: 4])\n"
      "  y[i*16 +: 16, 0 +: 64] = dense + T(packed[i*16 +: 16, i +: 64])\n"
      "}",
      TYPES("i8", "f16", "f32"));
}

UNIT_TEST(reductions_along_both_axes) {
  check_everywhere("kernel reduce<T = f32>(x: T[M, N], out sums: T[M], out y: T[M, N])\n"
                   "grid (i < cdiv(M, 32)) {\n"
                   "  var total = zeros(T[32, 1])\n"
                   "  for j in 0 .. cdiv(N, 32) {\n"
                   "    let tile = x[i*32 +: 32, j*32 +: 32]\n"
                   "    total += sum(tile, 1)\n"
                   "    y[i*32 +: 32, j*32 +: 32] = tile - amax(tile * tile + tile, 0)\n"
                   "  }\n"
                   "  sums[i*32 +: 32] = transpose(total)\n"
                   "}",
                   TYPES("f16", "f32", "i32"));
}

// The small tile has fewer elements than there are threads, so there always are copies.
UNIT_TEST(copies_add_once) {
  check_everywhere("kernel add<T = f32>(x: T[M, N], inout y: T[M, N])\n"
                   "grid (i < 3) {\n"
                   "  atomic_add(y[i*8 +: 32, 100 +: 16], x[i*32 +: 32, 0 +: 16])\n"
                   "  atomic_add(y[i +: 4, 0 +: 8], x[i*4 +: 4, 8 +: 8])\n"
                   "}",
                   TYPES("i32", "f64", "f32"));
}

UNIT_TEST(conversions_in_several_rounds) {
  const Kernel *kernel = check_text("kernel large(x: f64[M, N], y: f64[M, N], out z: f64[M, N])\n"
                                    "grid (i < 1) {\n"
                                    "  let tile = x[0 +: 64, 0 +: 128]\n"
                                    "  z[0 +: 64, 0 +: 128] = tile - y[0 +: 64, 0 +: 128]\n"
                                    "}",
                                    "");
  // A tile is larger than this target's shared memory, so any conversion there takes rounds.
  assert_non_null(strstr(check_on("sm_61", kernel, force_any), "st.shared"));
}

static const char computed_dot[] =
    "kernel multiply<T = f16, ACC = acctype(T)>(a: T[M, K], b: T[K, N], out c: ACC[M, N])\n"
    "grid (i < cdiv(M, 64), j < cdiv(N, 32)) {\n"
    "  var acc = zeros(ACC[64, 32])\n"
    "  for k in 0 .. cdiv(K, 32) {\n"
    "    acc = dot(a[i*64 +: 64, k*32 +: 32] + 1, b[k*32 +: 32, j*32 +: 32] * 2, acc)\n"
    "  }\n"
    "  c[i*64 +: 64, j*32 +: 32] = acc\n"
    "}";

UNIT_TEST(computed_operands_of_a_dot) {
  check_everywhere(computed_dot, TYPES("f32", "i8", "f16"));
}

UNIT_TEST(loads_and_stores_of_matrices) {
  const char *ptx = check_on("sm_90a", check_text(computed_dot, ""), force_quads);
  assert_non_null(strstr(ptx, "ldmatrix"));
  assert_non_null(strstr(ptx, "stmatrix"));
}

UNIT_TEST(stores_by_tma) {
  const Kernel *kernel =
      check_text("kernel matmul(a: f16[M, K], b: f16[K, N], out c: f16[M, N])\n"
                 "grid (i < cdiv(M, 64), j < cdiv(N, 64)) {\n"
                 "  var acc = zeros(f32[64, 64])\n"
                 "  for k in 0 .. cdiv(K, 64) {\n"
                 "    acc = dot(a[i*64 +: 64, k*64 +: 64], b[k*64 +: 64, j*64 +: 64], acc)\n"
                 "  }\n"
                 "  c[i*64 +: 64, j*64 +: 64] = f16(acc)\n"
                 "}",
                 "");
  assert_non_null(strstr(check_on("sm_90a", kernel, force_boxes), ".global.shared::cta"));
}

// ---- Across blocks

// A result, or the argument of a loop.
static Value *random_register_tile(const Kernel *kernel) {
  ValueList values = {0}, tiles = {0};
  WALK_OPS(op, kernel->top) {
    if (op->results.count && op->code != OP_BROADCAST) // That of a constant is made anew.
      LIST_PUSH(&arena, &values, op_result(op));
    if (op->code == OP_FOR && loop_carried_count(op))
      LIST_PUSH(&arena, &values, loop_carried(op, 0).current);
  }
  for (int i = 0; i < values.count; i++)
    if (is_register_tile(values.items[i]))
      LIST_PUSH(&arena, &tiles, values.items[i]);
  if (!tiles.count)
    abort();
  return tiles.items[random_below(tiles.count)];
}

// Nothing emits one yet. It is refused wherever it starts, even if only the last pass is verified.
UNIT_TEST(a_layout_across_blocks_is_refused) {
  const Kernel *checked = check_text("kernel k(x: f32[M, N], out y: f32[M, N]) grid (i < 1) {\n"
                                     "  var total = zeros(f32[32, 32])\n"
                                     "  for j in 0 .. N {\n"
                                     "    total += transpose(x[0 +: 32, j +: 32])\n"
                                     "  }\n"
                                     "  y[0 +: 32, 0 +: 1] = amax(total, 1)\n"
                                     "}",
                                     "");
  BackendOptions options = {.target = target_find("sm_90a"), .warps = WARPS};
  Choices choices = search_choices(&arena, checked, &options, (Aim){.aligned = ALIGNED_ALL});
  for (int trial = 0; trial < 50 * trials; trial++) {
    options.verifies_passes = trial % 2;
    Lowering *lowering = lower_until_layouts(checked, &options, choices);
    Value *tile = random_register_tile(lowering->kernel);
    Layout layout = {0};
    while (!linear_reach(&layout.blocks))
      layout = random_layout(tile->type, THREAD_BITS, 1);
    force(lowering, tile, layout);
    const char *fault = run_and_verify(lowering, passes_after("roles"));
    if (!fault || !strstr(fault, "has a layout within its block"))
      fail_msg("trial %d: %s", trial, fault ? fault : "it was taken");
  }
}

int main(int count, char **words) {
  if (count > 1)
    trials = (int)strtol(words[1], NULL, 10);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_teardown(elementwise_ops_broadcasts_and_transpositions, free_arena),
      cmocka_unit_test_teardown(picks, free_arena),
      cmocka_unit_test_teardown(reductions_along_both_axes, free_arena),
      cmocka_unit_test_teardown(copies_add_once, free_arena),
      cmocka_unit_test_teardown(conversions_in_several_rounds, free_arena),
      cmocka_unit_test_teardown(computed_operands_of_a_dot, free_arena),
      cmocka_unit_test_teardown(loads_and_stores_of_matrices, free_arena),
      cmocka_unit_test_teardown(stores_by_tma, free_arena),
      cmocka_unit_test_teardown(a_layout_across_blocks_is_refused, free_arena),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
