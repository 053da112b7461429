// The table of cards must agree with the data sheets, the targets and the GPUs' names.
#include "isa/instructions/matrix.h"
#include "isa/targets/gpus.h"
#include "isa/targets/hardware.h"
#include "isa/targets/releases.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

static const char *name_of(const Card *card) {
  return card ? card->name : "none";
}

UNIT_TEST(each_target_has_a_card_and_a_lifetime) {
  for (int i = 0; i <= TARGET_COUNT; i++) {
    const Target *target = i < TARGET_COUNT ? &targets[i] : &target_without_tensor_cores;
    const Card *card = card_typical(target);
    assert_non_null(card);
    assert_int_equal(card->number, target_number(target));
    assert_int_equal(card->chip->tensor_cores.count > 0, target_has(target, FEATURE_TENSOR_CORES));
    assert_true(target_lifetime(target).first_cuda > 0);
    assert_true(!card->chip->shared_is_carved_from_l1 ||
                card->chip->l1_bytes >= target->shared_per_sm);
  }
}

UNIT_TEST(what_a_target_has_takes_time) {
  for (const Card *card = cards; card < cards + card_count; card++) {
    const Target *target = target_find(card->name);
    target = target ? target : target_of_capability(card->number / 10, card->number % 10);
    const Chip *chip = card->chip;
    assert_int_equal(chip->warp_products[FACTOR_F16] > 0, chip->tensor_cores.count > 0);
    assert_int_equal(chip->queued_products > 0, target_has(target, FEATURE_WGMMA));
    assert_true(chip->warpgroup_products[FACTOR_F16] > 0 || !chip->queued_products);
    assert_int_equal(chip->latency.tensor_copy > 0, target_has(target, FEATURE_TENSOR_COPY));
    assert_int_equal(chip->latency.mbarrier > 0, target_has(target, FEATURE_ASYNC_COPY));
    assert_int_equal(chip->latency.cluster_barrier > 0, target_has(target, FEATURE_CLUSTERS));
    assert_int_equal(chip->latency.remote_shared > 0, target_has(target, FEATURE_CLUSTERS));
    assert_true(chip->latency.l1 <= chip->latency.l2 && chip->latency.l2 <= chip->latency.dram);
    assert_true(chip->lanes.f32 <= chip->schedulers * chip->issue_rate * WARP_SIZE);
    assert_true(card->loaded_megahertz < card->megahertz);
  }
}

UNIT_TEST(each_legal_matrix_instruction_has_a_rate) {
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++)
    for (int i = 0; i < matrix_instruction_count; i++) {
      const MatrixInstruction *row = &matrix_instructions[i];
      if (target_has(target, row->base.feature) && matrix_rate(row, target) <= 0)
        fail_msg("%s has no rate on %s", row->base.spelling, target->name);
    }
}

static int rate_of(const char *spelling, const char *target) {
  for (int i = 0; i < matrix_instruction_count; i++)
    if (strstr(matrix_instructions[i].base.spelling, spelling))
      return matrix_rate(&matrix_instructions[i], target_find(target));
  return -1;
}

UNIT_TEST(an_instruction_goes_at_the_rate_of_its_unit) {
  assert_int_equal(rate_of("fma.rn.f64", "sm_80"), 32);
  assert_int_equal(rate_of("fma.rn.f64", "sm_86"), 2);
  assert_int_equal(rate_of("fma.rn.f16x2", "sm_80"), 256);
  assert_int_equal(rate_of("m16n8k16.row.col.f32.f16", "sm_80"), 1024);
  assert_int_equal(rate_of("sp.sync.aligned.m16n8k32", "sm_80"), 2048);
  assert_int_equal(rate_of("k8.f32.tf32", "sm_90a"), 1024);
}

UNIT_TEST(each_card_answers_to_its_name) {
  for (const Card *card = cards; card < cards + card_count; card++) {
    if (card->number == 88) // It has no GPUs.
      continue;
    assert_string_equal(name_of(card_find(card->name)), card->name);
    assert_int_equal(target_number(target_find(card->name)), card->number);
  }
}

UNIT_TEST(names_are_read_as_people_and_drivers_write_them) {
  static const char *const cases[][2] = {
      {"h100", "H100"},
      {"NVIDIA H100 80GB HBM3", "H100"},
      {"h100-pcie", "H100 PCIe"},
      {"NVIDIA H100 NVL", "H100 NVL"},
      {"NVIDIA A100-SXM4-80GB", "A100"},
      {"NVIDIA A100-SXM4-40GB", "A100 40GB"},
      {"a100 40 gb", "A100 40GB"},
      {"NVIDIA A100 80GB PCIe", "A100 PCIe"},
      {"NVIDIA A100-PCIE-40GB", "A100 PCIe 40GB"},
      {"Tesla V100-PCIE-32GB", "Tesla V100 PCIe"},
      {"t4", "Tesla T4"},
      {"4070", "GeForce RTX 4070"},
      {"rtx4070ti", "GeForce RTX 4070 Ti"},
      {"RTX 6000 Pro", "RTX PRO 6000 Blackwell"},
      {"NVIDIA GeForce RTX 4090 Laptop GPU", "none"},
      {"NVIDIA A100-SXM4-40GB MIG 1g.5gb", "none"},
      {"RTX 2080", "none"}, // Only its Ti has figures.
      {"GT 730", "none"},   // Ambiguous.
      {"sm_90a", "none"},
      {"Hopper", "none"},
      {"GH100", "none"},
      {"", "none"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_string_equal(name_of(card_find(cases[i][0])), cases[i][1]);
}

static void assert_peak(const char *name, double multiply_adds, double megahertz, double wanted) {
  double teraflops = 2 * multiply_adds * card_find(name)->sm_count * megahertz / 1e6;
  if (fabs(teraflops / wanted - 1) > 0.04) // L4's sheet is 3% below its SMs and clock.
    fail_msg("%s has %.1f TFLOP/s, and its data sheet %.1f", name, teraflops, wanted);
}

UNIT_TEST(tensor_rates_give_the_data_sheets_peaks) {
  static const struct {
    const char *name;
    FactorType factor;
    double teraflops;
  } peaks[] = {
      {"V100", FACTOR_F16, 125},
      {"V100 PCIe", FACTOR_F16, 112},
      {"T4", FACTOR_F16, 65},
      {"T4", FACTOR_I8, 130},
      {"RTX 2080 Ti", FACTOR_F16, 53.8},
      {"RTX 2080 Ti", FACTOR_I4, 430.3},
      {"A100", FACTOR_F16, 312},
      {"A100", FACTOR_TF32, 156},
      {"A100", FACTOR_F64, 19.5},
      {"A100", FACTOR_I8, 624},
      {"A30", FACTOR_F16, 165},
      {"A10", FACTOR_TF32, 62.5},
      {"A40", FACTOR_F16, 149.7},
      {"RTX A6000", FACTOR_F16, 155},
      {"RTX 3090", FACTOR_F16, 71},
      {"RTX 4090", FACTOR_F16_INTO_F16, 330.3},
      {"RTX 4090", FACTOR_F16, 165.2},
      {"RTX 4090", FACTOR_F8, 330.3},
      {"RTX 4090", FACTOR_I8, 660.6},
      {"L4", FACTOR_F16, 121},
      {"L20", FACTOR_F16, 119.5},
      {"L40", FACTOR_F16, 181},
      {"L40S", FACTOR_F8, 733},
      {"H100", FACTOR_F16, 989.4},
      {"H100", FACTOR_TF32, 494.5},
      {"H100", FACTOR_F8, 1978.9},
      {"H100 PCIe", FACTOR_F16, 756},
      {"RTX 5090", FACTOR_F16, 209.5},
      {"RTX 5090", FACTOR_I8, 838},
      {"RTX PRO 6000", FACTOR_F8, 1007.6},
  };
  for (int i = 0; i < COUNT_OF(peaks); i++) {
    const Card *card = card_find(peaks[i].name);
    assert_non_null(card);
    FactorType factor = peaks[i].factor;
    double rate = fmax(card->chip->warp_products[factor], card->chip->warpgroup_products[factor]);
    bool sums_f32 = factor == FACTOR_F16 || factor == FACTOR_TF32 || factor == FACTOR_F8;
    assert_peak(peaks[i].name, card->halves_wide_sums && sums_f32 ? rate / 2 : rate,
                card->peak_megahertz, peaks[i].teraflops);
  }
}

UNIT_TEST(lanes_give_the_data_sheets_peaks) {
  static const struct {
    const char *name;
    double f32, f64;
  } peaks[] = {{"Tesla P100 PCIe", 9.3, 4.7},
               {"V100", 15.7, 7.8},
               {"A100", 19.5, 9.7},
               {"L40S", 91.6, 1.4},
               {"H100 PCIe", 51.2, 25.6}};
  for (int i = 0; i < COUNT_OF(peaks); i++) {
    const Card *card = card_find(peaks[i].name);
    assert_non_null(card);
    assert_peak(peaks[i].name, card->chip->lanes.f32, card->megahertz, peaks[i].f32);
    assert_peak(peaks[i].name, card->chip->lanes.f64, card->megahertz, peaks[i].f64);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_target_has_a_card_and_a_lifetime),
      cmocka_unit_test(what_a_target_has_takes_time),
      cmocka_unit_test(each_legal_matrix_instruction_has_a_rate),
      cmocka_unit_test(an_instruction_goes_at_the_rate_of_its_unit),
      cmocka_unit_test(each_card_answers_to_its_name),
      cmocka_unit_test(names_are_read_as_people_and_drivers_write_them),
      cmocka_unit_test(tensor_rates_give_the_data_sheets_peaks),
      cmocka_unit_test(lanes_give_the_data_sheets_peaks),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
