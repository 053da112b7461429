// Remarks as data: what the back end records, and the words that are made of it.
#include "backends/backend.h"
#include "backends/common/lowering.h"
#include "tests/unit/program.h"

// The load of `a` is of a tensor that the kernel may write, which rules out TMA.
static const char written_product[] =
    "kernel k(inout a: f16[M, K], b: f16[K, N], out c: f32[M, N]) grid (i < 1) {\n"
    "  c[0 +: 64, 0 +: 64] = dot(a[0 +: 64, 0 +: 64], b[0 +: 64, 0 +: 64])\n"
    "}";

static Kernel *check_source(__attribute__((unused)) void *context,
                            __attribute__((unused)) Arena *kernel_arena,
                            __attribute__((unused)) const int *autos,
                            __attribute__((unused)) Diagnostics *errors) {
  return check_text(written_product, "");
}

static const Target *ampere(void) {
  return target_of_capability(8, 0);
}

static const Target *hopper(void) {
  return target_first_with(FEATURE_WGMMA);
}

static const PlannedKernel *plan(const Target *target, BackendOptions options) {
  options.target = target;
  diagnostics = (Diagnostics){.arena = &arena};
  return backend_plan(&arena, &(KernelSource){.check = check_source}, &options, &diagnostics);
}

static const Remark *find(const PlannedKernel *planned, const char *reason) {
  for (int i = 0; i < planned->remarks.count; i++)
    if (!strcmp(reason_name(planned->remarks.items[i].reason), reason))
      return &planned->remarks.items[i];
  fail_msg("no remark has the reason %s", reason);
  return NULL;
}

UNIT_TEST(a_rejection_names_its_choice_entry_and_pass) {
  const PlannedKernel *planned = plan(hopper(), (BackendOptions){0});
  const Remark *rejection = find(planned, "tensor-is-written");
  assert_string_equal(remark_kind_name(rejection->kind), "rejected");
  assert_string_equal(subject_name(rejection->subject.kind), "copy-method");
  assert_int_equal(rejection->subject.copy.method, COPY_TMA);
  assert_int_equal(rejection->location.line, 2);
  assert_string_equal(rejection->pass, "rings");
  assert_ptr_equal(rejection->entry, planned->launch.entries.items[0]);

  const Remark *choice = &planned->remarks.items[rejection->parent];
  assert_int_equal(choice->kind, REMARK_CHOSE);
  assert_int_equal(choice->parent, NO_REMARK);
  assert_string_equal(choice->subject.copy.tensor, "a");

  // Only the second entry takes tensors of any alignment.
  const Remark *unaligned = find(planned, "unaligned-rows");
  assert_int_equal(unaligned->reason.alignment, 16);
  assert_ptr_equal(unaligned->entry, planned->launch.entries.items[1]);
}

UNIT_TEST(an_objection_keeps_its_details) {
  const Remark *rejection = find(plan(ampere(), (BackendOptions){0}), "needs-target");
  assert_int_equal(rejection->subject.instruction.row->family, MATRIX_WGMMA);
  assert_ptr_equal(rejection->reason.objection.target.needed, hopper());
  assert_string_equal(reason_text(&arena, rejection->reason), "needs sm_90a, not sm_80");
}

UNIT_TEST(a_declined_schedule_needs_no_words_of_its_own) {
  Remarks remarks = {0};
  Lowering lowering = {.arena = &arena, .remarks = &remarks};
  assert_false(decline(&lowering, &(Op){0}, SUBJECT_UNROLL, REASON_CARRIED_DEPENDENCE));
  assert_string_equal(remark_text(&arena, &remarks.items[0]),
                      "no unroll: it depends on earlier iterations");
}

UNIT_TEST(a_refusal_keeps_its_problem_apart_from_its_advice) {
  assert_null(plan(ampere(), (BackendOptions){.warps = 3}));
  const Diagnostic *error = &diagnostics.list.items[0];
  assert_string_equal(error->message, arena_format(&arena, "%s; use --warps 2", error->problem));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_rejection_names_its_choice_entry_and_pass),
      cmocka_unit_test(an_objection_keeps_its_details),
      cmocka_unit_test(a_declined_schedule_needs_no_words_of_its_own),
      cmocka_unit_test(a_refusal_keeps_its_problem_apart_from_its_advice),
  };
  return cmocka_run_group_tests(tests, NULL, free_arena);
}
