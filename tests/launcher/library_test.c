// libtilec as its users see it: the shared library and tilec.h, on the simulator. With
// TILEC_TEST_GPU=1 the driver is the machine's, whose GPU must be a Hopper.
#include "tests/unit/unit.h"
#include "tools/lib/tilec.h"

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 100, THREADS = 4 };

static const char source[] =
    "kernel shift<T = f32>(x: T[N], a: f32, b: i8, c: f64, d: bool, e: f16, out y: T[N])\n"
    "grid (i < cdiv(N, 64)) {\n"
    "  require N != 13\n"
    "  y[i*64 +: 64] = x[i*64 +: 64] * T(a) + T(b) + T(c) + T(d) + T(e)\n"
    "}\n"
    "kernel fill(out y: f32[N]) grid (i < N) { y[i] = 7.0 }\n";

typedef int (*Shift)(const tilec_launch *, tilec_tensor, float, int8_t, double, bool, float,
                     tilec_tensor);

static void *driver;
static bool is_real;

#define CALL(symbol, types, ...) (((int(*) types)dlsym(driver, #symbol))(__VA_ARGS__)) // NOLINT

static int start_driver(void **state) {
  (void)state;
  void *context = NULL;
  setenv("TILEC_SIM_TARGET", "sm_86", true);
  const char *choice = getenv("TILEC_TEST_GPU");
  is_real = choice && *choice;
  driver = dlopen(is_real ? "libcuda.so.1" : SIMULATOR, RTLD_NOW);
  return !driver || CALL(cuInit, (unsigned), 0) ||
         CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0) ||
         CALL(cuCtxSetCurrent, (void *), context);
}

// In host memory that the GPU can reach, so that a test reads it directly.
static tilec_tensor counting(int64_t length) {
  tilec_tensor tensor = {NULL, {length}, {1}};
  assert_int_equal(CALL(cuMemAllocHost_v2, (void **, size_t), &tensor.data, 4 * LENGTH), 0);
  for (int i = 0; i < LENGTH; i++)
    ((float *)tensor.data)[i] = (float)i;
  return tensor;
}

static float result_at(tilec_tensor tensor, int index) {
  return CALL(cuCtxSynchronize, (void), ) ? -1 : ((float *)tensor.data)[index];
}

static int compile(const char *text, const char *targets, tilec_program **program) {
  tilec_options *options = tilec_options_new();
  int status = targets ? tilec_options_set(options, "target", targets) : TILEC_OK;
  status = status ? status : tilec_compile(options, "k.tile", text, strlen(text), program);
  tilec_options_free(options);
  return status;
}

UNIT_TEST(a_program_has_ptx_and_plans) {
  tilec_options *options = tilec_options_new();
  char define[] = "T=bf16";
  assert_int_equal(tilec_options_set(options, "target", "8.0,h100"), TILEC_OK);
  assert_int_equal(tilec_options_set(options, "define", define), TILEC_OK);
  assert_int_equal(tilec_options_set(options, "assume-aligned", "true"), TILEC_OK);
  assert_int_equal(tilec_options_set(options, "fallback", NULL), TILEC_OK);
  memset(define, 'x', strlen(define));
  tilec_program *program = NULL;
  const char *text = tilec_builtin("matmul");
  assert_int_equal(tilec_compile(options, "matmul", text, strlen(text), &program), TILEC_OK);
  tilec_options_free(options);
  assert_string_equal(tilec_module_target(program, 1), "sm_90a");
  assert_string_equal(tilec_module_target(program, 2), "sm_80");
  assert_null(tilec_module_target(program, 3));
  assert_null(tilec_module_ptx(program, -1));
  assert_non_null(strstr(tilec_module_ptx(program, 1), ".f32.bf16.bf16"));
  assert_null(strstr(tilec_module_ptx(program, 1), "matmul_general"));
  assert_non_null(strstr(tilec_module_plan(program, 1), "\"kind\": \"tensor_map\""));
  assert_non_null(strstr(tilec_remarks(program), "sm_90a: "));
  assert_string_equal(tilec_messages(program), "");
  tilec_program_free(program);
}

UNIT_TEST(remarks_are_data) {
  tilec_program *program = NULL;
  assert_int_equal(compile(tilec_builtin("matmul"), "sm_61,sm_80", &program), TILEC_OK);
  int last_slower = -1;
  for (int i = 0; tilec_remark_at(program, i); i++) {
    const tilec_remark *remark = tilec_remark_at(program, i);
    assert_non_null(remark->pass);
    assert_non_null(strstr(tilec_remarks(program), remark->text));
    if (!strcmp(remark->reason, "slower"))
      last_slower = i;
  }
  const tilec_remark *slower = tilec_remark_at(program, last_slower);
  assert_non_null(slower);
  assert_string_equal(slower->kind, "rejected");
  assert_string_equal(slower->subject, "matrix");
  assert_string_equal(slower->kernel, "matmul");
  const tilec_remark *choice = tilec_remark_at(program, slower->parent);
  assert_string_equal(choice->kind, "chose");
  assert_non_null(strstr(choice->text, "mma.sync"));
  assert_true(slower->module == 1 && choice->module == 1 && choice->line == slower->line);
  tilec_program_free(program);
}

UNIT_TEST(errors_are_returned) {
  tilec_program *program = NULL;
  assert_int_equal(compile("kernel k(out y: f32[N])\ngrid (i < N) { y[i] = z }", "80", &program),
                   TILEC_ERROR_SOURCE);
  const tilec_diagnostic *first = tilec_diagnostic_at(program, 0);
  assert_true(first->severity == TILEC_SEVERITY_ERROR && first->line == 2 && first->column == 23);
  assert_null(tilec_diagnostic_at(program, 1));
  assert_non_null(strstr(tilec_error(), "k.tile:2:23: error: "));
  assert_null(tilec_module_ptx(program, 0));
  assert_null(tilec_module_plan(program, 0));
  assert_int_equal(tilec_kernel_load(tilec_find_kernel(program, NULL)), TILEC_ERROR_ARGUMENT);
  tilec_program_free(program);

  tilec_options *options = tilec_options_new();
  assert_int_equal(tilec_options_set(options, "stagse", "3"), TILEC_ERROR_ARGUMENT);
  assert_non_null(strstr(tilec_error(), "did you mean 'stages'"));
  assert_int_equal(tilec_options_set(options, "target", "sm_80,sm_99"), TILEC_ERROR_ARGUMENT);
  assert_int_equal(tilec_options_set(options, "warps", NULL), TILEC_ERROR_ARGUMENT);
  assert_int_equal(tilec_compile(options, NULL, NULL, 0, &program), TILEC_ERROR_ARGUMENT);
  // What failed has left the options as they were: with no target, so for the GPU at hand.
  assert_int_equal(tilec_compile(options, NULL, source, strlen(source), &program), TILEC_OK);
  assert_string_equal(tilec_module_target(program, 0), is_real ? "sm_90a" : "sm_86");
  tilec_program_free(program);
  tilec_options_free(options);
  assert_null(tilec_builtin("matmull"));
}

UNIT_TEST(every_cut_of_a_source_compiles_or_is_refused) {
  for (size_t length = 0; length < sizeof source - 1; length++) {
    char *cut = malloc(length + !length); // Unterminated, for a sanitizer to watch.
    memcpy(cut, source, length);
    tilec_program *program = NULL;
    int status = tilec_compile(NULL, "cut", cut, length, &program);
    free(cut);
    assert_true(status ? status == TILEC_ERROR_SOURCE && *tilec_messages(program)
                       : tilec_module_ptx(program, 0) != NULL);
    tilec_program_free(program);
  }
}

UNIT_TEST(a_kernel_launches_and_is_a_function) {
  tilec_program *program = NULL;
  assert_int_equal(compile(source, "sm_61,sm_90a", &program), TILEC_OK);
  tilec_tensor x = counting(LENGTH), y = counting(LENGTH);
  tilec_kernel *fill = tilec_find_kernel(program, "fill");
  assert_int_equal(tilec_kernel_launch(fill, NULL, &(tilec_argument){y, 0}, 1), TILEC_OK);
  assert_true(result_at(y, LENGTH - 1) == 7);
  assert_int_equal(tilec_kernel_launch(fill, NULL, &(tilec_argument){y, 0}, 2),
                   TILEC_ERROR_ARGUMENT);

  Shift shift = (Shift)tilec_kernel_function(tilec_find_kernel(program, NULL));
  assert_int_equal(shift(NULL, x, 0.5F, -3, 100, true, 2049, y), TILEC_OK);
  for (int i = 0; i < LENGTH; i++) // 2049 rounds to 2048 as an f16.
    assert_true(result_at(y, i) == 0.5F * (float)i - 3 + 100 + 1 + 2048);
  assert_int_equal(shift(NULL, counting(13), 0, 0, 0, 0, 0, counting(13)), TILEC_ERROR_ARGUMENT);
  assert_string_equal(tilec_error(), "the requirement `N != 13` does not hold with N = 13");
  assert_int_equal(tilec_kernel_unload(fill), TILEC_OK);
  assert_int_equal(shift(NULL, x, 1, 0, 0, false, 0, y), TILEC_OK);
  assert_true(result_at(y, 9) == 9);
  assert_null(tilec_find_kernel(program, "other"));
  tilec_program_free(program);
}

// Its first output comes before the input that gives N, and nothing but the second has L.
static const char headings[] =
    "kernel idle(out y: f32[1]) grid (i < 1) { y[0] = 0.0 }\n"
    "kernel k<T = f16, W = 4, B = auto>(out y: T[N, cdiv(K, 2), W], x: i4[N, K], s: f32,\n"
    "                                   inout z: bf16[F], out w: f32[L])\n"
    "grid (i < N) {\n"
    "  require K != 13\n"
    "  w[0 +: B] = f32(z[0 +: B]) * s\n"
    "}\n";

static tilec_kernel *compile_headings(const char *emit, const char *targets,
                                      tilec_program **program) {
  tilec_options *options = tilec_options_new();
  assert_int_equal(tilec_options_set(options, "emit", emit), TILEC_OK);
  assert_int_equal(tilec_options_set(options, "define", "F=7"), TILEC_OK);
  assert_int_equal(tilec_options_set(options, "define", "T=f64"), TILEC_OK);
  if (targets)
    assert_int_equal(tilec_options_set(options, "target", targets), TILEC_OK);
  assert_int_equal(tilec_compile(options, "k", headings, strlen(headings), program), TILEC_OK);
  tilec_options_free(options);
  return tilec_kernel_at(*program, 1);
}

static void assert_extent(tilec_extent extent, const char *spelling, int dimension, int size) {
  assert_string_equal(extent.spelling, spelling);
  assert_int_equal(extent.dimension, dimension);
  assert_int_equal(extent.size, size);
}

UNIT_TEST(a_kernel_describes_its_heading) {
  tilec_program *program = NULL;
  const tilec_kernel *kernel = compile_headings("ptx", "sm_61,sm_80", &program);
  assert_string_equal(tilec_kernel_name(kernel), "k");
  assert_null(tilec_kernel_at(program, 2));

  const tilec_parameter *y = tilec_kernel_parameter_at(kernel, 0);
  assert_string_equal(y->name, "y");
  assert_string_equal(y->type, "f64");
  assert_string_equal(y->type_spelling, "T");
  assert_true(y->direction == TILEC_OUT && y->rank == 3 && y->bits == 64);
  assert_extent(y->shape[0], "N", 0, -1);
  assert_extent(y->shape[1], "cdiv(K, 2)", -1, -1);
  assert_extent(y->shape[2], "W", -1, 4);
  const tilec_parameter *x = tilec_kernel_parameter_at(kernel, 1);
  assert_true(x->direction == TILEC_IN && x->bits == 4);
  assert_extent(x->shape[1], "K", 1, -1);
  assert_int_equal(tilec_kernel_parameter_at(kernel, 2)->rank, 0);
  assert_int_equal(tilec_kernel_parameter_at(kernel, 3)->direction, TILEC_INOUT);
  assert_extent(tilec_kernel_parameter_at(kernel, 3)->shape[0], "F", -1, 7);
  assert_null(tilec_kernel_parameter_at(kernel, 5));

  assert_string_equal(tilec_kernel_dimension_at(kernel, 1)->name, "K");
  assert_int_equal(tilec_kernel_dimension_at(kernel, 1)->size, -1);
  assert_int_equal(tilec_kernel_dimension_at(kernel, 2)->size, 7);
  assert_null(tilec_kernel_dimension_at(kernel, 4));

  const tilec_constant *type = tilec_kernel_constant_at(kernel, 1, 0);
  assert_true(!strcmp(type->name, "T") && !strcmp(type->value, "f64") && !type->is_auto);
  assert_true(tilec_kernel_constant_at(kernel, 1, 2)->is_auto);
  assert_null(tilec_kernel_constant_at(kernel, 1, 3));
  assert_null(tilec_kernel_constant_at(kernel, 2, 0));
  tilec_program_free(program);
}

UNIT_TEST(outputs_get_their_shapes_with_no_target) {
  tilec_program *program = NULL;
  tilec_kernel *kernel = compile_headings("ir", NULL, &program);
  tilec_argument arguments[5] = {
      [1].tensor = {NULL, {3, 9}, {10, 1}}, [3].tensor = {NULL, {7}, {1}}};
  assert_int_equal(tilec_kernel_infer_shapes(kernel, arguments, 5), TILEC_ERROR_ARGUMENT);
  assert_string_equal(tilec_error(), "no tensor gives the dimension `L` of `w`");

  float w[2];
  arguments[4].tensor = (tilec_tensor){w, {2}, {1}};
  assert_int_equal(tilec_kernel_infer_shapes(kernel, arguments, 5), TILEC_OK);
  const tilec_tensor y = {NULL, {3, 5, 4}, {20, 4, 1}};
  assert_memory_equal(&arguments[0].tensor, &y, sizeof y);
  assert_int_equal(tilec_kernel_launch(kernel, NULL, arguments, 5), TILEC_ERROR_ARGUMENT);
  assert_int_equal(tilec_kernel_infer_shapes(kernel, arguments, 4), TILEC_ERROR_ARGUMENT);

  arguments[1].tensor.shape[1] = 13;
  assert_int_equal(tilec_kernel_infer_shapes(kernel, arguments, 5), TILEC_ERROR_ARGUMENT);
  assert_non_null(strstr(tilec_error(), "`K != 13` does not hold"));
  arguments[3].tensor.shape[0] = 8;
  assert_int_equal(tilec_kernel_infer_shapes(kernel, arguments, 5), TILEC_ERROR_ARGUMENT);
  assert_string_equal(tilec_error(), "axis 0 of `z` has 8 elements, but the kernel needs 7");
  tilec_program_free(program);
}

UNIT_TEST(a_result_outlives_its_program) {
  tilec_program *program = NULL;
  tilec_result *result = NULL;
  compile_headings("c", "sm_80", &program);
  assert_int_equal(tilec_emit(NULL, program, &result), TILEC_OK);
  tilec_program_free(program);
  const tilec_file *header = tilec_result_file_at(result, 1);
  assert_string_equal(header->name, "header");
  assert_non_null(strstr(header->bytes, "int k_load(void);"));
  assert_null(tilec_result_file_at(result, 2));
  tilec_result_free(result);
}

UNIT_TEST(a_result_that_failed_says_why) {
  static const char ptx[] = ".version 6.0\n.target sm_80\n.address_size 64\n";
  tilec_result *result = NULL;
  assert_int_equal(tilec_check_ptx(NULL, "k.ptx", ptx, strlen(ptx), &result), TILEC_ERROR_SOURCE);
  assert_non_null(strstr(tilec_error(), "k.ptx:2:"));
  assert_int_equal(tilec_result_diagnostic_at(result, 0)->line, 2);
  assert_non_null(strstr(tilec_result_json(result), "\"ok\": false"));
  tilec_result_free(result);

  assert_int_equal(tilec_describe_targets("sm_81", &result), TILEC_ERROR_USAGE);
  assert_string_equal(tilec_result_diagnostic_at(result, 0)->message, tilec_error());
  assert_null(tilec_result_text(result));
  tilec_result_free(result);
  assert_int_equal(tilec_emit(NULL, NULL, &result), TILEC_ERROR_ARGUMENT);
  tilec_result_free(result);
}

UNIT_TEST(an_array_is_compressed) {
  int8_t dense[] = {0, 5, 0, 6, 0, 0, 7, 0};
  tilec_options *options = tilec_options_new();
  tilec_result *result = NULL;
  tilec_options_bind_array(options, "dense", &(tilec_array){dense, "|i1", 1, {8}, {1}});
  assert_int_equal(tilec_compress(options, &result), TILEC_OK);
  const tilec_file *values = tilec_result_file_at(result, 0);
  assert_memory_equal((const char *)values->bytes + values->size - 4, ((int8_t[]){5, 6, 0, 7}), 4);
  assert_null(tilec_simulator_variable_at(result, 0)); // It is another kind of result.
  tilec_result_free(result);
  tilec_options_free(options);
}

UNIT_TEST(the_library_finds_the_simulator_beside_it) {
  tilec_options *options = tilec_options_new();
  tilec_result *result = NULL;
  tilec_options_set(options, "target", "h100");
  assert_int_equal(tilec_simulator_environment(options, &result), TILEC_OK);
  const char *path = tilec_simulator_variable_at(result, 0)->value;
  char simulator[PATH_MAX];
  assert_non_null(realpath(SIMULATOR, simulator));
  *strrchr(simulator, '/') = '\0';
  assert_int_equal(strncmp(path, simulator, strlen(simulator)), 0);
  assert_string_equal(tilec_simulator_variable_at(result, 1)->value, "sm_90a");
  tilec_result_free(result);
  tilec_options_free(options);
}

typedef struct Work {
  tilec_program *shared;
  tilec_tensor x, y;
  int number, mistakes;
} Work;

static void *work(void *context) {
  Work *job = context;
  for (int i = 0; i < 8; i++) {
    tilec_program *own = NULL;
    job->mistakes += compile(source, "sm_80", &own) != TILEC_OK ||
                     strcmp(tilec_module_plan(own, 0), tilec_module_plan(job->shared, 0)) != 0;
    Shift shift = (Shift)tilec_kernel_function(tilec_find_kernel(i % 2 ? own : job->shared, NULL));
    job->mistakes += shift(NULL, job->x, 1, (int8_t)job->number, i, false, 0, job->y) != TILEC_OK ||
                     result_at(job->y, 9) != (float)(9 + job->number + i);
    tilec_program_free(own);
  }
  return NULL;
}

UNIT_TEST(threads_share_a_program_and_make_their_own) {
  tilec_program *shared = NULL;
  assert_int_equal(compile(source, "sm_80", &shared), TILEC_OK);
  pthread_t threads[THREADS];
  Work jobs[THREADS];
  for (int i = 0; i < THREADS; i++) {
    jobs[i] = (Work){shared, counting(LENGTH), counting(LENGTH), i, 0};
    assert_int_equal(pthread_create(&threads[i], NULL, work, &jobs[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    assert_int_equal(jobs[i].mistakes, 0);
  }
  tilec_program_free(shared);
}

static size_t bytes_in_use_after(int compiles) {
  for (int i = 0; i < compiles; i++) {
    tilec_program *program = NULL;
    const char *text = strstr(source, "kernel fill");
    assert_int_equal(compile(text, i % 2 ? "sm_86" : "sm_61", &program), TILEC_OK);
    assert_non_null(tilec_module_plan(program, 0));
    assert_non_null(tilec_kernel_function(tilec_find_kernel(program, NULL)));
    assert_int_equal(tilec_kernel_load(tilec_find_kernel(program, NULL)), TILEC_OK);
    tilec_program_free(program);
    assert_int_equal(compile(text + 1, "sm_80", &program), TILEC_ERROR_SOURCE);
    tilec_program_free(program);
  }
  return mallinfo2().uordblks + mallinfo2().hblkhd;
}

// Under the sanitizers, these counts are 0 and LeakSanitizer judges. The least leak would be
// 32 bytes a compile.
UNIT_TEST(a_thousand_compiles_leak_nothing) {
  if (is_real) // The driver's own memory would count.
    skip();
  size_t settled = bytes_in_use_after(100);
  assert_in_range(bytes_in_use_after(1000), 0, settled + 4000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_program_has_ptx_and_plans),
      cmocka_unit_test(remarks_are_data),
      cmocka_unit_test(errors_are_returned),
      cmocka_unit_test(every_cut_of_a_source_compiles_or_is_refused),
      cmocka_unit_test(a_kernel_launches_and_is_a_function),
      cmocka_unit_test(a_kernel_describes_its_heading),
      cmocka_unit_test(outputs_get_their_shapes_with_no_target),
      cmocka_unit_test(a_result_outlives_its_program),
      cmocka_unit_test(a_result_that_failed_says_why),
      cmocka_unit_test(an_array_is_compressed),
      cmocka_unit_test(the_library_finds_the_simulator_beside_it),
      cmocka_unit_test(threads_share_a_program_and_make_their_own),
      cmocka_unit_test(a_thousand_compiles_leak_nothing),
  };
  return cmocka_run_group_tests(tests, start_driver, NULL);
}
