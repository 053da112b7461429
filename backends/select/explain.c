// Remarks on the instruction that a dot took, and on those that a reader may have expected.
#include "backends/select/explain.h"

static void remark_rejection(Lowering *lowering, const Op *dot, const MatrixInstruction *row,
                             const char *spelling, Reason reason) {
  REMARK_DETAIL(lowering, REMARK_REJECTED, dot->location,
                {SUBJECT_MATRIX, .instruction = {.row = row, .spelling = spelling}}, reason);
}

// As the row would have been spelt for this query.
static const char *spell_for(Arena *arena, const MatrixInstruction *row, const MatrixQuery *query) {
  int n = smaller(larger(query->n, row->n), row->widest_n);
  bool transposes[DOT_FACTOR_COUNT] = {[DOT_RIGHT] = query->right.major == K_MAJOR};
  return matrix_spell(arena, row, n, transposes);
}

// Why a row that takes the query lost to the chosen one; REASON_NONE if that is not worth a remark.
static Reason reason_against(const MatrixInstruction *row, const MatrixInstruction *chosen,
                             const MatrixQuery *query) {
  int rate = matrix_rate(row, query->platform.target);
  int chosen_rate = matrix_rate(chosen, query->platform.target);
  Objection objection = matrix_objection(row, query);
  if (objection.kind == OBJECTION_NONE && rate < chosen_rate)
    return (Reason){REASON_SLOWER, .rates = {rate, chosen_rate}};
  if (objection.kind == OBJECTION_NONE && matrix_uses_tensor_cores(chosen))
    return (Reason){REASON_AS_FAST, .rates = {rate, chosen_rate}};
  // Such as mad.f32 after fma.rn.f32: it only stands in for the chosen row on other targets.
  bool is_stand_in = !matrix_uses_tensor_cores(chosen) && rate == chosen_rate && row > chosen;
  if (objection.kind == OBJECTION_NONE || is_stand_in)
    return (Reason){.kind = REASON_NONE};
  return (Reason){REASON_OBJECTION, .objection = objection};
}

// Of the rows that would widen an operand, only those without tensor cores are shown, and only
// until one of them serves: that one is what the dot could always fall back on.
static void explain_rejections(Lowering *lowering, const Op *dot, const MatrixInstruction *chosen) {
  const MatrixQuery *query = &op_product(dot)->query;
  bool lacks_fallback = matrix_uses_tensor_cores(chosen);
  for (int i = 0; i < matrix_instruction_count; i++) {
    const MatrixInstruction *row = &matrix_instructions[i];
    if (row == chosen || !matrix_takes(row, query))
      continue;
    bool may_be_fallback = lacks_fallback && !matrix_uses_tensor_cores(row);
    if (!may_be_fallback && !matrix_is_exact(row, query))
      continue;
    if (may_be_fallback && matrix_objection(row, query).kind == OBJECTION_NONE)
      lacks_fallback = false;
    Reason reason = reason_against(row, chosen, query);
    if (reason.kind != REASON_NONE)
      remark_rejection(lowering, dot, row, spell_for(lowering->arena, row, query), reason);
  }
}

// One remark speaks for both factors.
static void explain_widening(Lowering *lowering, const Op *dot, const MatrixInstruction *chosen) {
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    Element narrow = op_product(dot)->query.operands[factor].element;
    Element wide = chosen->operands[factor].element;
    if (narrow != wide) {
      REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location,
                    {SUBJECT_WIDE_OPERANDS, .widening = {narrow, wide}});
      return;
    }
  }
}

// How many warps compute each element.
static int count_repeats(const Product *product) {
  return 1 << bits_count(layout_copy_bits(&product->result) >> LANE_BITS);
}

void explain_product(Lowering *lowering, const Op *dot, const MatrixInstruction *chosen) {
  const MatrixQuery *query = &op_product(dot)->query;
  const Target *target = query->platform.target;
  Type left = {query->left.element, query->m, query->k};
  Type right = {query->right.element, query->k, query->n};
  REMARK(lowering, REMARK_CHOSE, dot->location,
         {SUBJECT_MATRIX, .instruction = {chosen, op_product(dot)->spelling, left, right}});
  if (target_has(target_of_capability(target->major, target->minor), FEATURE_TCGEN05))
    REMARK_DETAIL(lowering, REMARK_DECLINED, dot->location, {.kind = SUBJECT_TCGEN05},
                  {.kind = REASON_NOT_IMPLEMENTED});
  explain_widening(lowering, dot, chosen);
  int repeats = count_repeats(op_product(dot));
  if (repeats > 1)
    REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location,
                  {SUBJECT_REPEATED_WORK, .repeats = repeats});
  if (query_is_sparse(query) && !matrix_is_sparse(chosen))
    REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location, {.kind = SUBJECT_EXPANSION});
  explain_rejections(lowering, dot, chosen);
}

void explain_unpacking(Lowering *lowering, const Op *dot, const MatrixQuery *query, Element wide) {
  REMARK(lowering, REMARK_APPLIED, dot->location,
         {SUBJECT_UNPACKING, .widening = {query->left.element, wide}});
  if (query_is_sparse(query))
    return;
  for (int i = 0; i < matrix_instruction_count; i++) {
    const MatrixInstruction *row = &matrix_instructions[i];
    if (matrix_takes(row, query))
      remark_rejection(lowering, dot, row, matrix_spell(lowering->arena, row, row->n, NULL),
                       (Reason){REASON_OBJECTION, .objection = matrix_objection(row, query)});
  }
}
