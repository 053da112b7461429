// Timing and comparing, as a client of the public header sees them.
#include "tests/unit/unit.h"
#include "tools/lib/tilec.h"

#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char source[] =
    "kernel twice<B = auto>(x: f32[N], out y: f32[N]) grid (i < cdiv(N, B)) {\n"
    "  y[i*B +: B] = 2.0 * x[i*B +: B]\n"
    "}\n";

// Takes names and values in turn, up to a null.
static tilec_options *options_of(const char *const *words) {
  tilec_options *options = tilec_options_new();
  for (; *words; words += 2)
    assert_int_equal(tilec_options_set(options, words[0], words[1]), TILEC_OK);
  return options;
}

#define OPTIONS(...) options_of((const char *[]){__VA_ARGS__, NULL})

// These two free the options, as a result must not need them.
static tilec_result *bench(tilec_options *options, tilec_callback *callback, void *context,
                           int status) {
  tilec_result *result = NULL;
  assert_int_equal(
      tilec_bench(options, "twice.tile", source, strlen(source), callback, context, &result),
      status);
  tilec_options_free(options);
  return result;
}

static tilec_result *compare(tilec_options *options, int status) {
  tilec_result *result = NULL;
  assert_int_equal(tilec_compare(options, "twice.tile", source, strlen(source), &result), status);
  tilec_options_free(options);
  return result;
}

UNIT_TEST(a_prediction_is_data_and_agrees_with_its_json) {
  tilec_result *result =
      bench(OPTIONS("target", "a100", "device", "sim", "bind", "N=65536"), NULL, NULL, TILEC_OK);
  const tilec_timing *timing = tilec_bench_timing(result);
  assert_true(timing->is_predicted);
  assert_string_equal(timing->entry, "twice");
  assert_string_equal(timing->card, "A100");
  assert_true(timing->bytes == 2 * 4 * 65536);
  assert_true(timing->roofline_seconds > 0 && timing->roofline_seconds < timing->seconds);

  json_t *json = json_loads(tilec_result_json(result), 0, NULL);
  assert_float_equal(json_real_value(json_object_get(json, "seconds")) / timing->seconds, 1, 1e-5);
  assert_string_equal(json_string_value(json_object_get(json, "bound")), timing->bound);
  json_decref(json);
  assert_null(tilec_bench_fastest(result));
  assert_null(tilec_compare_html(result));
  tilec_result_free(result);
}

// Counts the calls that bring one more candidate, with its line.
static void count_candidates(void *context, const tilec_result *so_far) {
  int *count = context;
  const tilec_candidate *next = tilec_bench_candidate_at(so_far, *count);
  if (next && !tilec_bench_candidate_at(so_far, *count + 1) &&
      strstr(tilec_result_text(so_far), next->flags))
    ++*count;
}

UNIT_TEST(tuning_reports_each_candidate_as_it_ends) {
  int count = 0;
  tilec_options *options =
      OPTIONS("target", "a100", "device", "sim", "bind", "N=65536", "tune", "true");
  tilec_result *result = bench(options, count_candidates, &count, TILEC_OK);
  assert_true(count > 1);
  assert_null(tilec_bench_candidate_at(result, count));
  const tilec_candidate *fastest = tilec_bench_fastest(result);
  assert_true(fastest->seconds == tilec_bench_timing(result)->seconds);
  for (int i = 0; i < count; i++)
    assert_true(tilec_bench_candidate_at(result, i)->seconds >= 0.99 * fastest->seconds);
  tilec_result_free(result);
}

UNIT_TEST(a_failure_is_a_status_and_a_message) {
  tilec_result *result = bench(OPTIONS("target", "a100", "device", "sim", "bind", "N=0"), NULL,
                               NULL, TILEC_ERROR_FAILED);
  assert_string_equal(tilec_error(), "the grid is empty, so there is nothing to time");
  assert_null(tilec_bench_timing(result));
  tilec_result_free(result);
  tilec_result_free(bench(OPTIONS("device", "sim"), NULL, NULL, TILEC_ERROR_USAGE));
  tilec_result_free(compare(NULL, TILEC_ERROR_USAGE));

  result = compare(OPTIONS("target", "a100", "kernel", "thrice"), TILEC_ERROR_SOURCE);
  assert_non_null(strstr(tilec_error(), "thrice"));
  assert_null(tilec_compare_column_at(result, 0));
  tilec_result_free(result);
}

UNIT_TEST(a_comparison_has_its_columns_and_every_form) {
  tilec_result *result =
      compare(OPTIONS("target", "t4", "vary", "warps=4,64", "bind", "N=65536"), TILEC_OK);
  const tilec_column *column = tilec_compare_column_at(result, 0);
  assert_string_equal(column->label, "sm_75 warps=4");
  assert_string_equal(column->timing->card, "Tesla T4");
  assert_null(column->refusal);
  column = tilec_compare_column_at(result, 1);
  assert_non_null(column->refusal);
  assert_null(column->timing);
  assert_null(tilec_compare_column_at(result, 2));

  assert_non_null(strstr(tilec_result_text(result), "twice in twice.tile\n"));
  assert_non_null(strstr(tilec_result_json(result), "\"format\": \"tilec-compare\""));
  assert_non_null(strstr(tilec_compare_markdown(result), "### twice in twice.tile"));
  assert_non_null(strstr(tilec_compare_html(result), "</html>"));
  tilec_result_free(result);
}

UNIT_TEST(only_what_makes_a_column_can_vary) {
  tilec_options *options = tilec_options_new();
  assert_int_equal(tilec_options_set(options, "vary", "target=t4,a100"), TILEC_ERROR_ARGUMENT);
  assert_non_null(strstr(tilec_error(), "unknown option to vary 'target'"));
  tilec_options_free(options);
}

UNIT_TEST(a_regression_is_a_finding_and_no_failure) {
  const char *path = "timing_test_baseline.json";
  tilec_result *before = compare(OPTIONS("target", "t4", "no-time", "true"), TILEC_OK);
  json_t *json = json_loads(tilec_result_json(before), 0, NULL);
  assert_int_equal(json_dump_file(json, path, 0), 0);
  json_decref(json);
  tilec_result_free(before);

  tilec_result *now = compare(
      OPTIONS("target", "t4,a100", "no-time", "true", "copy", "async", "baseline", path), TILEC_OK);
  unlink(path);
  const tilec_baseline_finding *finding = tilec_compare_finding_at(now, 0);
  assert_true(finding->is_regression);
  assert_string_equal(finding->label, "sm_75");
  assert_non_null(strstr(finding->message, "no longer compiles"));
  assert_null(tilec_compare_finding_at(now, 1));
  tilec_result_free(now);
}

// The host's own allocator for jansson, which refuses one request.
static int requests, refused_request, blocks_held;

static void *allocate(size_t size) {
  if (++requests == refused_request)
    return NULL;
  blocks_held++;
  return malloc(size);
}

static void release(void *block) {
  blocks_held--;
  free(block);
}

UNIT_TEST(running_out_of_memory_is_a_status_and_leaks_no_json) {
  enum { TRIALS = 12 };
  json_set_alloc_funcs(allocate, release);
  tilec_result_free(compare(OPTIONS("target", "t4", "no-time", "true"), TILEC_OK));
  int needed = requests;
  assert_true(needed > TRIALS);
  for (int trial = 1; trial <= TRIALS; trial++) {
    requests = 0;
    refused_request = needed * trial / TRIALS;
    tilec_result *result = compare(OPTIONS("target", "t4", "no-time", "true"), TILEC_ERROR_MEMORY);
    assert_null(tilec_result_json(result));
    tilec_result_free(result);
    assert_int_equal(blocks_held, 0);
  }
  json_set_alloc_funcs(malloc, free);
}

typedef struct Job {
  tilec_options *options;
  tilec_result *result;
} Job;

static void *run_job(void *context) {
  Job *job = context;
  tilec_compare(job->options, "twice.tile", source, strlen(source), &job->result);
  return NULL;
}

// The simulator presents one GPU at a time.
UNIT_TEST(threads_get_what_each_would_alone) {
  Job jobs[] = {{.options = OPTIONS("target", "t4,v100")},
                {.options = OPTIONS("target", "a100,h100")}};
  pthread_t threads[2];
  for (int i = 0; i < 2; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, run_job, &jobs[i]), 0);
  for (int i = 0; i < 2; i++)
    pthread_join(threads[i], NULL);
  for (int i = 0; i < 2; i++) {
    tilec_result *alone = compare(jobs[i].options, TILEC_OK);
    assert_string_equal(tilec_result_json(jobs[i].result), tilec_result_json(alone));
    tilec_result_free(alone);
    tilec_result_free(jobs[i].result);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_prediction_is_data_and_agrees_with_its_json),
      cmocka_unit_test(tuning_reports_each_candidate_as_it_ends),
      cmocka_unit_test(a_failure_is_a_status_and_a_message),
      cmocka_unit_test(a_comparison_has_its_columns_and_every_form),
      cmocka_unit_test(only_what_makes_a_column_can_vary),
      cmocka_unit_test(a_regression_is_a_finding_and_no_failure),
      cmocka_unit_test(threads_get_what_each_would_alone),
      cmocka_unit_test(running_out_of_memory_is_a_status_and_leaks_no_json),
  };
  setenv("TILEC_PTXAS", "/nonexistent", true); // It would take most of the time.
  return cmocka_run_group_tests(tests, NULL, NULL);
}
