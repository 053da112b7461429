// tilec_run and tilec_verify, through the shared library, in a program that has a CUDA context of
// its own.
#include "tests/unit/unit.h"
#include "tools/lib/tilec.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char scale_source[] = "kernel scale(x: f32[M, N], a: f32, out y: f32[M, N])\n"
                                   "grid (i < M, j < cdiv(N, 32)) {\n"
                                   "  require M != 13\n"
                                   "  y[i, j*32 +: 32] = x[i, j*32 +: 32] * a\n"
                                   "}\n";

static const char racing_source[] = "kernel race(out y: f32[1]) grid (i < 2) { y[0] = f32(i) }\n";

static void *driver, *own_context;

#define CALL(symbol, types, ...) (((int(*) types)dlsym(driver, #symbol))(__VA_ARGS__)) // NOLINT

// Its GPU is another than the tests ask for, and cannot change while this context lives.
static int enter_own_context(void **state) {
  (void)state;
  setenv("TILEC_SIM_TARGET", "sm_61", true);
  driver = dlopen(SIMULATOR, RTLD_NOW);
  return !driver || CALL(cuInit, (unsigned), 0) ||
         CALL(cuDevicePrimaryCtxRetain, (void **, int), &own_context, 0) ||
         CALL(cuCtxSetCurrent, (void *), own_context);
}

typedef struct Call {
  tilec_options *options;
  tilec_program *program;
  tilec_result *result;
} Call;

static Call start(const char *source, const char *targets) {
  Call call = {.options = tilec_options_new()};
  assert_int_equal(tilec_options_set(call.options, "target", targets), TILEC_OK);
  assert_int_equal(tilec_options_set(call.options, "quick", "true"), TILEC_OK);
  assert_int_equal(tilec_compile(call.options, "k.tile", source, strlen(source), &call.program),
                   TILEC_OK);
  return call;
}

static void finish(Call call) {
  tilec_result_free(call.result);
  tilec_program_free(call.program);
  tilec_options_free(call.options);
}

static int run(Call *call) {
  tilec_result_free(call->result);
  return tilec_run(call->options, call->program, &call->result);
}

// `x` is of int64 and transposed, and `y` has a column to spare.
typedef struct Tensors {
  int64_t x[3][2];
  float y[2][4];
} Tensors;

static void bind_tensors(tilec_options *options, Tensors *tensors) {
  *tensors = (Tensors){{{1, 4}, {2, 5}, {3, 6}}, {{0, 0, 0, -1}, {0, 0, 0, -1}}};
  tilec_options_bind_array(options, "x", &(tilec_array){tensors->x, "<i8", 2, {2, 3}, {8, 16}});
  tilec_options_bind_array(options, "y", &(tilec_array){tensors->y, "<f4", 2, {2, 3}, {16, 4}});
  tilec_options_set(options, "bind", "a=0.5");
}

static bool is_scaled(const Tensors *tensors) {
  static const float wanted[2][4] = {{0.5F, 1, 1.5F, -1}, {2, 2.5F, 3, -1}};
  for (int row = 0; row < 2; row++)
    for (int column = 0; column < 4; column++)
      if (tensors->y[row][column] != wanted[row][column])
        return false;
  return true;
}

UNIT_TEST(a_run_writes_arrays_in_place_on_each_device) {
  static const char *const devices[] = {"sim", "ref", "gpu"}; // The last is the program's own.
  Call call = start(scale_source, "sm_61");
  for (int i = 0; i < 3; i++) {
    Tensors tensors;
    bind_tensors(call.options, &tensors);
    tilec_options_set(call.options, "device", devices[i]);
    assert_int_equal(run(&call), TILEC_OK);
    assert_true(is_scaled(&tensors));
    assert_null(tilec_result_file_at(call.result, 0));
    void *current = NULL;
    assert_int_equal(CALL(cuCtxGetCurrent, (void **), &current), 0);
    assert_ptr_equal(current, own_context);
  }
  finish(call);
}

UNIT_TEST(an_output_file_is_returned_and_not_written) {
  Call call = start(scale_source, "sm_80");
  Tensors tensors;
  bind_tensors(call.options, &tensors);
  tilec_options_set(call.options, "bind", "y=returned.npy");
  assert_int_equal(run(&call), TILEC_OK);
  const tilec_file *file = tilec_result_file_at(call.result, 0);
  assert_string_equal(file->name, "returned.npy");
  assert_memory_equal((const char *)file->bytes + file->size - sizeof(float), &(float){3},
                      sizeof(float));
  assert_int_not_equal(access("returned.npy", F_OK), 0);
  finish(call);
}

static void expect_refusal(Call *call, const char *name, tilec_array array, int status,
                           const char *reason) {
  Tensors tensors;
  bind_tensors(call->options, &tensors);
  tilec_options_bind_array(call->options, name, &array);
  assert_int_equal(run(call), status);
  if (!strstr(tilec_error(), reason))
    fail_msg("expected %s, but the error is: %s", reason, tilec_error());
}

UNIT_TEST(arrays_that_do_not_suit_are_refused) {
  Call call = start(scale_source, "sm_80");
  assert_int_equal(run(&call), TILEC_ERROR_USAGE);
  assert_non_null(strstr(tilec_error(), "scale also needs x="));
  float room[8] = {0};
  expect_refusal(&call, "y", (tilec_array){room, "<f2", 2, {2, 3}, {6, 2}}, TILEC_ERROR_ARGUMENT,
                 "its array must be of f32");
  expect_refusal(&call, "y", (tilec_array){room, "<f4", 2, {2, 2}, {8, 4}}, TILEC_ERROR_ARGUMENT,
                 "'y' must have the shape [M=2, N=3], but the array has [2, 2]");
  expect_refusal(&call, "x", (tilec_array){room, "<c8", 2, {1, 1}, {8, 8}}, TILEC_ERROR_ARGUMENT,
                 "its dtype '<c8'");
  expect_refusal(&call, "x", (tilec_array){NULL, "<f4", 2, {2, 3}, {12, 4}}, TILEC_ERROR_ARGUMENT,
                 "its data is NULL");
  tilec_result_free(call.result);
  assert_int_equal(tilec_run(NULL, NULL, &call.result), TILEC_ERROR_ARGUMENT);
  finish(call);
}

UNIT_TEST(running_out_of_memory_is_a_status) {
  Call call = start(scale_source, "sm_80");
  float one = 1;
  tilec_array vast = {&one, "<f4", 2, {1 << 26, 1 << 26}, {0, 0}};
  tilec_options_bind_array(call.options, "x", &vast);
  assert_int_equal(tilec_verify(call.options, call.program, NULL, NULL, &call.result),
                   TILEC_ERROR_MEMORY);
  finish(call);
}

UNIT_TEST(the_simulators_report_is_returned_and_not_printed) {
  Call call = start(racing_source, "sm_80");
  tilec_options_set(call.options, "bind", "y=y.npy");
  FILE *printed = tmpfile();
  int standard_error = dup(STDERR_FILENO);
  if (!printed || standard_error < 0)
    abort();
  dup2(fileno(printed), STDERR_FILENO);
  int status = run(&call);
  dup2(standard_error, STDERR_FILENO);
  close(standard_error);
  assert_int_equal(status, TILEC_ERROR_DRIVER);
  assert_non_null(strstr(tilec_result_messages(call.result), "global-memory race"));
  assert_int_equal(lseek(fileno(printed), 0, SEEK_END), 0);
  fclose(printed);
  finish(call);
}

static void count_finding(void *count, const tilec_result *so_far) {
  if (tilec_verify_finding_at(so_far, *(int *)count))
    ++*(int *)count;
}

UNIT_TEST(findings_are_data_and_outlive_the_program) {
  Call call = start(scale_source, "sm_61,sm_80");
  tilec_options_set(call.options, "bind", "N=40");
  int count = 0;
  assert_int_equal(tilec_verify(call.options, call.program, count_finding, &count, &call.result),
                   TILEC_OK);
  tilec_program_free(call.program);
  call.program = NULL;

  const tilec_finding *first = tilec_verify_finding_at(call.result, 0);
  assert_true(first->kind == TILEC_FINDING_COMPARED && first->verdict == TILEC_VERDICT_RIGHT);
  assert_string_equal(first->target, "sm_61");
  assert_string_equal(first->entry, "scale");
  assert_string_equal(first->size_names[1], "N");
  assert_true(first->size_count == 3 && first->sizes[1] == 40 && first->output_count == 1);
  const tilec_output_check *y = first->outputs[0];
  assert_string_equal(y->name, "y");
  assert_true(y->written == first->sizes[0] * 40 && y->error < y->tolerance);
  assert_non_null(strstr(first->text, " N=40 "));
  assert_string_equal(tilec_verify_finding_at(call.result, count - 1)->target, "sm_80");
  assert_null(tilec_verify_finding_at(call.result, count));
  finish(call);
}

static void look_for_race(void *has_heard, const tilec_result *so_far) {
  if (strstr(tilec_result_messages(so_far), "global-memory race"))
    *(bool *)has_heard = true;
}

UNIT_TEST(a_failed_case_is_a_finding_and_a_status) {
  Call call = start(racing_source, "sm_80");
  bool has_heard = false;
  assert_int_not_equal(
      tilec_verify(call.options, call.program, look_for_race, &has_heard, &call.result), TILEC_OK);
  assert_true(has_heard);
  assert_non_null(strstr(tilec_error(), "race is wrong on sm_80"));
  assert_int_equal(tilec_verify_finding_at(call.result, 0)->verdict, TILEC_VERDICT_WRONG);
  finish(call);
}

// Returns null if a run goes wrong.
static void *run_several_times(void *context) {
  Call *call = context;
  for (int i = 0; i < 10; i++) {
    Tensors tensors;
    bind_tensors(call->options, &tensors);
    if (run(call) != TILEC_OK || !is_scaled(&tensors))
      return NULL;
  }
  return call;
}

UNIT_TEST(threads_simulate_different_gpus) {
  Call calls[] = {start(scale_source, "sm_70"), start(scale_source, "sm_90a")};
  pthread_t threads[2];
  for (int i = 0; i < 2; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, run_several_times, &calls[i]), 0);
  for (int i = 0; i < 2; i++) {
    void *returned = NULL;
    pthread_join(threads[i], &returned);
    assert_non_null(returned);
    finish(calls[i]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_run_writes_arrays_in_place_on_each_device),
      cmocka_unit_test(an_output_file_is_returned_and_not_written),
      cmocka_unit_test(arrays_that_do_not_suit_are_refused),
      cmocka_unit_test(running_out_of_memory_is_a_status),
      cmocka_unit_test(the_simulators_report_is_returned_and_not_printed),
      cmocka_unit_test(findings_are_data_and_outlive_the_program),
      cmocka_unit_test(a_failed_case_is_a_finding_and_a_status),
      cmocka_unit_test(threads_simulate_different_gpus),
  };
  return cmocka_run_group_tests(tests, enter_own_context, NULL);
}
