// The query that selects among the matrix instructions.
#include "isa/instructions/instruction.h"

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

int matrix_rate(const MatrixInstruction *row, const Target *target) {
  return (row->family == MATRIX_FMA ? target->fma_rate : target->tensor_rate) * row->speed / 100;
}

const MatrixInstruction *matrix_select(const MatrixQuery *query) {
  const Target *target = query->platform.target;
  const MatrixInstruction *best = NULL;
  for (int i = 0; i < matrix_instruction_count; i++) {
    const MatrixInstruction *row = &matrix_instructions[i];
    if (serves(row, query) && (!best || matrix_rate(row, target) > matrix_rate(best, target)))
      best = row;
  }
  return best;
}

const char *matrix_type_name(Element element) {
  return element == ELEMENT_I8 ? "s8" : element == ELEMENT_I32 ? "s32" : element_info[element].name;
}

const char *matrix_spell(Arena *arena, const MatrixInstruction *row, int n,
                         const bool transposes[2]) {
  const char *spelling = row->base.spelling, *star = strchr(spelling, '*');
  if (!star)
    return spelling;
  const char *part = row->family == MATRIX_WMMA
                         ? arena_format(arena, "%s.%s", transposes[0] ? "col" : "row",
                                        transposes[1] ? "col" : "row")
                         : arena_format(arena, "%d", n);
  return arena_format(arena, "%.*s%s%s", (int)(star - spelling), spelling, part, star + 1);
}
