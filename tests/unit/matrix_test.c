// Matching and selection, on rows of kinds that the table has none of: factors of different types,
// scales, and an accumulator in tensor memory. Any legal spelling serves, as none is emitted.
#include "isa/instructions/matrix.h"
#include "tests/unit/unit.h"

static MatrixInstruction row_for(Element left, Element right) {
  return (MatrixInstruction){
      .base = {"mma", FEATURE_MMA_FP8, 84},
      .family = MATRIX_MMA,
      .unit = ON_TENSOR_CORES_BY_WARP,
      .m = 16,
      .n = 8,
      .k = 32,
      .left = {.element = left, .storages = IN_REGISTERS},
      .right = {.element = right, .storages = IN_REGISTERS},
      .accumulator = {.element = element_info[left].is_float ? ELEMENT_F32 : ELEMENT_I32,
                      .storages = IN_REGISTERS}};
}

static MatrixQuery query_for(Element left, Element right) {
  return (MatrixQuery){
      .platform = {.target = target_of_capability(8, 9)},
      .m = 64,
      .n = 64,
      .k = 64,
      .warps = 4,
      .left = {.element = left, .storages = IN_REGISTERS | IN_SHARED, .major = K_MAJOR},
      .right = {.element = right, .storages = IN_REGISTERS | IN_SHARED, .major = RESULT_MAJOR},
      .accumulator = {.element = element_info[left].is_float ? ELEMENT_F32 : ELEMENT_I32,
                      .storages = IN_REGISTERS}};
}

// The index of the row that is selected, or -1.
static int selected(const MatrixInstruction *rows, int count, MatrixQuery query) {
  const MatrixInstruction *row = matrix_select_among(rows, count, &query);
  return row ? (int)(row - rows) : -1;
}

UNIT_TEST(each_factor_is_matched_by_its_own_type) {
  const MatrixInstruction rows[] = {
      row_for(ELEMENT_E4M3, ELEMENT_E4M3), row_for(ELEMENT_E4M3, ELEMENT_E5M2),
      row_for(ELEMENT_I8, ELEMENT_I8), row_for(ELEMENT_I8, ELEMENT_U8)};
  assert_int_equal(selected(rows, COUNT_OF(rows), query_for(ELEMENT_E4M3, ELEMENT_E4M3)), 0);
  assert_int_equal(selected(rows, COUNT_OF(rows), query_for(ELEMENT_E4M3, ELEMENT_E5M2)), 1);
  assert_int_equal(selected(rows, COUNT_OF(rows), query_for(ELEMENT_E5M2, ELEMENT_E4M3)), -1);
  assert_int_equal(selected(rows, COUNT_OF(rows), query_for(ELEMENT_I8, ELEMENT_U8)), 3);
  assert_int_equal(selected(rows, COUNT_OF(rows), query_for(ELEMENT_U8, ELEMENT_I8)), -1);
}

UNIT_TEST(mixed_factors_are_widened_only_where_no_row_has_both) {
  const MatrixInstruction rows[] = {row_for(ELEMENT_F16, ELEMENT_F16),
                                    row_for(ELEMENT_E4M3, ELEMENT_E5M2)};
  assert_int_equal(selected(rows, COUNT_OF(rows), query_for(ELEMENT_E4M3, ELEMENT_E5M2)), 1);
  MatrixQuery query = query_for(ELEMENT_F16, ELEMENT_E5M2);
  assert_int_equal(selected(rows, COUNT_OF(rows), query), 0);
  assert_false(matrix_is_exact(&rows[0], &query));
}

UNIT_TEST(the_wider_factor_sets_the_rate) {
  const Target *target = target_of_capability(8, 9);
  MatrixInstruction mixed = row_for(ELEMENT_E4M3, ELEMENT_F16);
  MatrixInstruction wide = row_for(ELEMENT_F16, ELEMENT_F16);
  assert_int_equal(matrix_rate(&mixed, target), matrix_rate(&wide, target));
}

static MatrixInstruction scaled_row(Element scale, int depth) {
  MatrixInstruction row = row_for(ELEMENT_E4M3, ELEMENT_E4M3);
  row.left_scales = row.right_scales =
      (MatrixOperand){.element = scale, .storages = IN_REGISTERS, .scaled_depth = depth};
  return row;
}

static MatrixQuery scaled_query(Element scale, int depth) {
  MatrixQuery query = query_for(ELEMENT_E4M3, ELEMENT_E4M3);
  query.left_scales = query.right_scales =
      (QueryOperand){.element = scale, .storages = IN_REGISTERS, .scaled_depth = depth};
  return query;
}

UNIT_TEST(scales_must_agree_in_presence_type_and_depth) {
  const MatrixInstruction rows[] = {scaled_row(ELEMENT_U8, 32), scaled_row(ELEMENT_E4M3, 16),
                                    row_for(ELEMENT_E4M3, ELEMENT_E4M3)};
  assert_int_equal(selected(rows, COUNT_OF(rows), scaled_query(ELEMENT_U8, 32)), 0);
  assert_int_equal(selected(rows, COUNT_OF(rows), scaled_query(ELEMENT_E4M3, 16)), 1);
  assert_int_equal(selected(rows, COUNT_OF(rows), query_for(ELEMENT_E4M3, ELEMENT_E4M3)), 2);
  assert_int_equal(selected(rows, COUNT_OF(rows), scaled_query(ELEMENT_U8, 16)), -1);
  assert_int_equal(selected(rows, COUNT_OF(rows), scaled_query(ELEMENT_E4M3, 32)), -1);
  MatrixQuery one_sided = scaled_query(ELEMENT_U8, 32);
  one_sided.right_scales = (QueryOperand){0};
  assert_int_equal(selected(rows, COUNT_OF(rows), one_sided), -1);
}

UNIT_TEST(a_row_serves_only_if_each_operand_can_be_brought_to_it) {
  MatrixInstruction rows[] = {scaled_row(ELEMENT_U8, 32), scaled_row(ELEMENT_U8, 32)};
  rows[0].left.storages = IN_SHARED | IN_TENSOR_MEMORY;
  rows[0].accumulator.storages = IN_TENSOR_MEMORY;
  rows[0].right_scales.storages = IN_TENSOR_MEMORY;
  MatrixQuery query = scaled_query(ELEMENT_U8, 32);
  Arena arena = {0};

  assert_int_equal(selected(rows, COUNT_OF(rows), query), 1);
  assert_string_equal(objection_text(&arena, matrix_objection(&rows[0], &query)),
                      "needs its accumulator in tensor memory");
  query.accumulator.storages |= IN_TENSOR_MEMORY;
  assert_string_equal(objection_text(&arena, matrix_objection(&rows[0], &query)),
                      "needs its second operand's scales in tensor memory");
  query.right_scales.storages |= IN_TENSOR_MEMORY;
  assert_int_equal(selected(rows, COUNT_OF(rows), query), 0);
  arena_free(&arena);
}

UNIT_TEST(a_row_that_suits_one_major_leaves_the_other) {
  MatrixInstruction rows[] = {row_for(ELEMENT_F16, ELEMENT_F16), row_for(ELEMENT_F16, ELEMENT_F16)};
  rows[0].left.suited_major = RESULT_MAJOR;
  rows[1].right.major = K_MAJOR; // The factor can be turned.
  MatrixQuery query = query_for(ELEMENT_F16, ELEMENT_F16);
  assert_int_equal(selected(rows, COUNT_OF(rows), query), 1);
  query.left.major = RESULT_MAJOR;
  assert_int_equal(selected(rows, COUNT_OF(rows), query), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_factor_is_matched_by_its_own_type),
      cmocka_unit_test(mixed_factors_are_widened_only_where_no_row_has_both),
      cmocka_unit_test(the_wider_factor_sets_the_rate),
      cmocka_unit_test(scales_must_agree_in_presence_type_and_depth),
      cmocka_unit_test(a_row_serves_only_if_each_operand_can_be_brought_to_it),
      cmocka_unit_test(a_row_that_suits_one_major_leaves_the_other),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
