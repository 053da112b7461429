// The query that selects among the matrix instructions.
#include "isa/instructions/matrix.h"

#include "isa/targets/hardware.h"

#include <string.h>

const char *const matrix_family_names[MATRIX_FAMILY_COUNT] = {"any", "fma", "wmma", "mma", "wgmma"};

// Whether an instruction for `wide` serves `narrow`, once each value is widened, with no loss.
static bool widens(Element narrow, Element wide) {
  const ElementInfo *info = &element_info[narrow];
  switch (wide) {
  case ELEMENT_F32: return info->is_float && info->bits <= 32;
  case ELEMENT_F16: return narrow == wide || (info->is_float && info->bits == 8);
  case ELEMENT_I32: return !info->is_float && info->bits >= 8;
  default: return narrow == wide;
  }
}

bool matrix_takes(const MatrixInstruction *row, const MatrixQuery *query) {
  return widens(query->operand, row->operand) && widens(query->accumulator, row->accumulator) &&
         (query->is_sparse || !row->is_sparse) && (!row->b_major || row->b_major == query->b_major);
}

Objection matrix_objection(const MatrixInstruction *row, const MatrixQuery *query) {
  if (!instruction_is_legal(&row->base, query->platform))
    return instruction_objection(&row->base, query->platform);
  if (query->newest && row->family > query->newest)
    return (Objection){OBJECTION_FAMILY_RULED_OUT,
                       .newest_family = matrix_family_names[query->newest]};
  int depth = row->k * element_packing(row->operand);
  if (query->k < depth)
    return (Objection){OBJECTION_NEEDS_DEPTH, .number = {depth, query->k}};
  if (!row->pads && (query->m < row->m || query->n < row->n))
    return (Objection){OBJECTION_NEEDS_RESULT_SIZE, .size = {row->m, row->n, query->m, query->n}};
  int warps = (1 << row->c.threads.count) / WARP_SIZE;
  if (query->warps < warps)
    return (Objection){OBJECTION_NEEDS_WARPS, .number = {warps, query->warps}};
  return (Objection){OBJECTION_NONE};
}

// Legality is asked first, to spare the search for the first target that has an illegal row.
static bool serves(const MatrixInstruction *row, const MatrixQuery *query) {
  return matrix_takes(row, query) && instruction_is_legal(&row->base, query->platform) &&
         matrix_objection(row, query).kind == OBJECTION_NONE;
}

static Factor factor_of(const MatrixInstruction *row) {
  const ElementInfo *operand = &element_info[row->operand];
  switch (operand->bits) {
  case 1: return FACTOR_B1;
  case 4: return FACTOR_I4;
  case 8: return operand->is_float ? FACTOR_F8 : FACTOR_I8;
  case 16: return row->accumulator == ELEMENT_F16 ? FACTOR_F16_INTO_F16 : FACTOR_F16;
  case 64: return FACTOR_F64;
  default: return FACTOR_TF32;
  }
}

static double dense_rate(const MatrixInstruction *row, const Chip *chip) {
  int per_lane = row->m * row->n * row->k;
  switch (row->unit) {
  case ON_F16_LANES: return chip->lanes.f16 * per_lane;
  case ON_F32_LANES: return chip->lanes.f32 * per_lane;
  case ON_F64_LANES: return chip->lanes.f64 * per_lane;
  case ON_INTEGER_LANES: return chip->lanes.multiply * per_lane;
  case ON_TENSOR_CORES_BY_WARP: return chip->warp_products[factor_of(row)];
  case ON_TENSOR_CORES_BY_WARPGROUP: return chip->warpgroup_products[factor_of(row)];
  }
  return 0;
}

int matrix_rate(const MatrixInstruction *row, const Target *target) {
  int rate = (int)dense_rate(row, target_chip(target)) / element_packing(row->operand);
  return row->is_sparse ? 2 * rate : rate;
}

// Some rates are measured and others are peaks, so a small gap between two means nothing.
static bool is_clearly_faster(int rate, int other) {
  return rate > 1.05 * other;
}

const MatrixInstruction *matrix_select(const MatrixQuery *query) {
  const MatrixInstruction *best = NULL;
  int best_rate = 0;
  for (int i = 0; i < matrix_instruction_count; i++) {
    const MatrixInstruction *row = &matrix_instructions[i];
    if (!serves(row, query))
      continue;
    int rate = matrix_rate(row, query->platform.target);
    if (is_clearly_faster(rate, best_rate)) {
      best = row;
      best_rate = rate;
    }
  }
  return best;
}

const char *matrix_type_name(Element element) {
  switch (element) {
  case ELEMENT_I8: return "s8";
  case ELEMENT_I32: return "s32";
  default: return element_info[element].name;
  }
}

static const char *layout_name(bool is_transposed) {
  return is_transposed ? "col" : "row";
}

const char *matrix_spell(Arena *arena, const MatrixInstruction *row, int n,
                         const bool transposes[2]) {
  const char *spelling = row->base.spelling, *gap = strpbrk(spelling, "#*");
  if (!gap)
    return spelling;
  int head_length = (int)(gap - spelling);
  if (*gap == '#')
    return arena_format(arena, "%.*s%d%s", head_length, spelling, n, gap + 1);
  return arena_format(arena, "%.*s%s.%s%s", head_length, spelling, layout_name(transposes[0]),
                      layout_name(transposes[1]), gap + 1);
}
