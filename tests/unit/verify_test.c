// Verification can fail: each test checks one kernel's plan against the code of a slightly
// different one, on the simulator.
#include "isa/targets/gpus.h"
#include "tests/unit/unit.h"
#include "tools/lib/compile/compile.h"
#include "tools/lib/verify/bindings.h"
#include "tools/lib/verify/series.h"

#include <string.h>

static const char kernel_text[] =
    "kernel k<T = f16, FAULT = 0>(a: T[M, 64], b: T[64, 32], out c: T[M, 32])\n"
    "grid (i < cdiv(M, 16)) {\n"
    "  let right = dot(a[i*16 +: 16, 0 +: 64], b[0 +: 64, 0 +: 32])\n"
    "  let row = i*16 + transpose(iota(16))\n"
    "  let chosen = row == 40 && iota(32) == 9\n"
    "  var t = right\n"
    "  if FAULT == 1 { t = where(chosen, right + 1.0, right) }\n"
    "  if FAULT == 2 { t = right * 1.003 }\n"
    "  if FAULT == 3 { t = where(row == 2 && iota(32) == 0, sqrt(-1.0 - abs(right)), right) }\n"
    "  if FAULT == 4 { t = f32(f16(right)) }\n"
    "  if FAULT == 5 { t = where(row == 2 && iota(32) == 3, right + 0.5, right) }\n"
    "  c[i*16 +: 16, 0 +: 32 limit where(FAULT == 6, 31, 32)] = T(t)\n"
    "}\n";

typedef struct Sabotage {
  const char *type, *fault;
  int (*download)(void *to, DeviceAddress from, size_t size);
} Sabotage;

static const Module *compile(Compilation *compilation, const char *type, const char *fault) {
  const Target *target = target_find("sm_80");
  Define defines[] = {{"T", type}, {"FAULT", fault}};
  Request request = {.source = {"test", kernel_text, sizeof kernel_text - 1},
                     .defines = {defines, COUNT_OF(defines), 0},
                     .targets = {&target, 1, 0}};
  assert_true(compilation_run(compilation, &request));
  return &compilation->modules.items[0];
}

static int (*true_download)(void *to, DeviceAddress from, size_t size);

typedef struct Experiment {
  Sabotage sabotage;
  Compilation honest, faulty;
  Findings findings;
} Experiment;

static bool verify_against_faulty_code(Task *task, void *context) {
  Experiment *experiment = context;
  Sabotage sabotage = experiment->sabotage;
  const Module *module = compile(&experiment->honest, sabotage.type, "0");
  Device *device = device_open_simulator(task, (Simulation){.gpu = "sm_80"});
  assert_non_null(device);
  assert_true(
      device_load(device, &compile(&experiment->faulty, sabotage.type, sabotage.fault)->plan));
  true_download = device->driver.cuMemcpyDtoH_v2;
  if (sabotage.download)
    device->driver.cuMemcpyDtoH_v2 = sabotage.download;

  Diagnostics diagnostics = {.arena = task->arena, .source = &experiment->honest.source};
  Verification verification = {.task = task,
                               .source = diagnostics.source,
                               .options = &module->options,
                               .plan = &module->kernels.items[0]->launch,
                               .device = device,
                               .findings = &experiment->findings,
                               .diagnostics = &diagnostics};
  assert_true(bindings_read(task, verification.plan->kernel, &verification.given));
  bool has_passed = series_run(task->scratch, &verification);
  assert_int_equal(diagnostics.list.count, 0);
  return has_passed;
}

// Expects the last finding to say `failure`, or with none, a pass.
static void expect(Sabotage sabotage, const char *failure) {
  Experiment experiment = {.sabotage = sabotage};
  Task task;
  bool has_passed = task_attempt(&task, NULL, verify_against_faulty_code, &experiment);
  const char *last = experiment.findings.list.items[experiment.findings.list.count - 1].text;
  if (failure ? has_passed || !strstr(last, failure) : !has_passed)
    fail_msg("expected %s, but the last finding is: %s", failure ? failure : "a pass", last);
  task_clear(&task);
  compilation_free(&experiment.honest);
  compilation_free(&experiment.faulty);
}

UNIT_TEST(the_right_code_passes) {
  expect((Sabotage){"f16", "0", NULL}, NULL);
}

UNIT_TEST(one_wrong_element_fails_on_integers) {
  expect((Sabotage){"bf16", "1", NULL}, "integer values: c[40, 9] is");
}

UNIT_TEST(one_wrong_element_fails_on_reals) {
  expect((Sabotage){"f16", "5", NULL}, "real values, padded: c[2, 3] is");
}

UNIT_TEST(a_small_error_everywhere_fails) {
  expect((Sabotage){"f16", "2", NULL}, "real values, padded: c[");
}

UNIT_TEST(a_nan_fails) {
  expect((Sabotage){"f16", "3", NULL}, "nan, and should be");
}

UNIT_TEST(lost_precision_fails) {
  expect((Sabotage){"f32", "4", NULL}, "real values, padded: c");
}

UNIT_TEST(an_unwritten_column_fails) {
  expect((Sabotage){"f16", "6", NULL}, "c[0, 31] is still");
}

static int download_with_last_byte_changed(void *to, DeviceAddress from, size_t size) {
  int result = true_download(to, from, size);
  ((unsigned char *)to)[size - 1] ^= 1;
  return result;
}

UNIT_TEST(a_write_to_a_guard_fails) {
  expect((Sabotage){"f16", "0", download_with_last_byte_changed}, "a stray write");
}

static bool load(Task *task, void *plan) {
  Device *device = device_open_simulator(task, (Simulation){.gpu = "sm_80"});
  return device && device_load(device, plan);
}

// The device is left open, so the second round would hang unless the task's end closed it.
UNIT_TEST(a_failed_load_shows_the_drivers_log) {
  Compilation compilation;
  ModulePlan plan = compile(&compilation, "f16", "0")->plan;
  plan.images.items[0].ptx = ".version 7.0\n.target sm_80\n.address_size 64\n"
                             ".visible .entry k() { frobnicate; }\n";
  for (int round = 0; round < 2; round++) {
    Task task;
    assert_false(task_attempt(&task, NULL, load, &plan));
    assert_non_null(strstr(text_string(&task.errors), "frobnicate"));
    task_clear(&task);
  }
  compilation_free(&compilation);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_right_code_passes),
      cmocka_unit_test(one_wrong_element_fails_on_integers),
      cmocka_unit_test(one_wrong_element_fails_on_reals),
      cmocka_unit_test(a_small_error_everywhere_fails),
      cmocka_unit_test(a_nan_fails),
      cmocka_unit_test(lost_precision_fails),
      cmocka_unit_test(an_unwritten_column_fails),
      cmocka_unit_test(a_write_to_a_guard_fails),
      cmocka_unit_test(a_failed_load_shows_the_drivers_log),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
