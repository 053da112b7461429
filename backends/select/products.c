// Asks the ISA table for each dot's instruction, brings the dot to that instruction's types, and
// has its family spread it over the warps.
#include "backends/common/product.h"
#include "backends/select/select.h"
#include "backends/select/tiles.h"

// Whether some op reduces along rows of a dot's result, or feeds one into another dot. Both stay
// in registers only if each row lies within one warp.
static bool wants_whole_rows(const Kernel *kernel) {
  bool *is_from_dot = ARENA_ARRAY(kernel->arena, bool, kernel->value_count);
  WALK_OPS(op, kernel->top) {
    bool reads_rows = op->code == OP_DOT || (op->code == OP_REDUCE && op->reduction.axis == 1);
    if (reads_rows && is_from_dot[op_operand(op, 0)->id])
      return true;
    for (int i = 0; i < op->operands.count; i++) {
      bool is_derived = op->code == OP_DOT || is_from_dot[op_operand(op, i)->id];
      if (op->code == OP_YIELD)
        is_from_dot[op->block->owner->results.items[i]->id] |= is_derived;
      else if (op->code == OP_DOT || op_is(op, ELEMENTWISE))
        is_from_dot[op_result(op)->id] |= is_derived;
    }
  }
  return false;
}

static void widen_accumulator(Lowering *lowering, Op *dot, Element wide) {
  Value *result = op_result(dot);
  Type narrow = result->type;
  REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location,
                {SUBJECT_WIDE_ACCUMULATOR, .widening = {narrow.element, wide}});
  result->type.element = wide;
  Builder before = builder_before(lowering->kernel, dot),
          after = builder_after(lowering->kernel, dot);
  op_set_operand(dot, DOT_ACCUMULATOR, build_cast(&before, dot_accumulator(dot), wide));
  value_replace(result, build_cast(&after, result, narrow.element));
}

// Beside the definition, which may be outside a loop, and beneath a transposition, which stays
// free.
static Value *widen_operand(Kernel *kernel, Value *tile, Element wide) {
  Builder after = builder_after_value(kernel, tile);
  if (!value_is(tile, OP_TRANSPOSE))
    return build_cast(&after, tile, wide);
  return build_transpose(&after, widen_operand(kernel, op_operand(tile->op, 0), wide));
}

// The instruction sums only this dot's products; plain adds keep the long sum.
static void promote(Lowering *lowering, Op *dot) {
  Value *result = op_result(dot), *accumulator = dot_accumulator(dot);
  REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location,
                {SUBJECT_PROMOTION, .depth = dot->dot.product->k}, {.kind = REASON_IMPRECISE_SUMS});
  Builder before = builder_before(lowering->kernel, dot),
          after = builder_after(lowering->kernel, dot);
  op_set_operand(dot, DOT_ACCUMULATOR, build_number(&before, result->type, 0));
  value_replace(result, build_binary(&after, OP_ADD, accumulator, result));
}

static void take_sparse_operand(Kernel *kernel, Op *dot) {
  const Op *expansion = dot_left(dot)->op;
  dot->code = OP_SPARSE_DOT;
  op_set_operand(dot, DOT_LEFT, op_operand(expansion, 0));
  op_add_operand(kernel, dot, op_operand(expansion, 1));
}

static void explain_rejections(Lowering *lowering, const Op *dot, const MatrixQuery *query,
                               const MatrixInstruction *chosen) {
  Arena *arena = lowering->arena;
  const Target *target = query->platform.target;
  bool has_fallback = chosen->family == MATRIX_FMA; // One is enough to show.
  for (int i = 0; i < matrix_instruction_count; i++) {
    const MatrixInstruction *row = &matrix_instructions[i];
    bool is_exact = row->operand == query->operand && row->accumulator == query->accumulator;
    if (row == chosen || !matrix_takes(row, query) ||
        (!is_exact && (row->family != MATRIX_FMA || has_fallback)))
      continue;
    Objection objection = matrix_objection(row, query);
    bool serves = objection.kind == OBJECTION_NONE;
    has_fallback |= row->family == MATRIX_FMA && serves;
    int rate = matrix_rate(row, target), best = matrix_rate(chosen, target);
    if (rate >= best && serves)
      continue;
    if (rate == best && chosen->family == MATRIX_FMA && row > chosen)
      continue;
    Reason reason = serves ? (Reason){REASON_SLOWER, .rates = {rate, best}}
                           : (Reason){REASON_OBJECTION, .objection = objection};
    const char *spelling =
        matrix_spell(arena, row, smaller(larger(query->n, row->n), row->widest_n),
                     (bool[]){false, query->b_major == K_MAJOR});
    REMARK_DETAIL(lowering, REMARK_REJECTED, dot->location,
                  {SUBJECT_MATRIX, .instruction = {row, spelling}}, reason);
  }
}

static void explain(Lowering *lowering, const Op *dot, const MatrixQuery *query,
                    const MatrixInstruction *chosen) {
  const Target *target = query->platform.target;
  Type left = {query->operand, query->m, query->k}, right = {query->operand, query->k, query->n};
  REMARK(lowering, REMARK_CHOSE, dot->location,
         {SUBJECT_MATRIX, .instruction = {chosen, dot->dot.spelling, left, right}});
  if (target_has(target_of_capability(target->major, target->minor), FEATURE_TCGEN05))
    REMARK_DETAIL(lowering, REMARK_DECLINED, dot->location, {.kind = SUBJECT_TCGEN05},
                  {.kind = REASON_NOT_IMPLEMENTED});
  if (chosen->operand != query->operand)
    REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location,
                  {SUBJECT_WIDE_OPERANDS, .widening = {query->operand, chosen->operand}});
  if (query->is_sparse && !chosen->is_sparse)
    REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location, {.kind = SUBJECT_EXPANSION});
  explain_rejections(lowering, dot, query, chosen);
}

MatrixQuery product_query(const Lowering *lowering, const Op *dot) {
  const Value *a = dot_left(dot), *b = dot_right(dot);
  Type result = op_result(dot)->type;
  return (MatrixQuery){.platform = lowering->platform,
                       .newest = lowering->options->matrix,
                       .operand = a->type.element,
                       .accumulator = result.element,
                       .m = result.rows,
                       .n = result.columns,
                       .k = a->type.columns,
                       .warps = lowering_role(lowering, dot)->warps,
                       .b_major = value_is(b, OP_TRANSPOSE) ? K_MAJOR : RESULT_MAJOR,
                       .is_sparse = value_is(a, OP_EXPAND)};
}

// A type that the target lacks is refused later, once the plan is settled.
static const MatrixInstruction *select_row(const MatrixQuery *query) {
  const MatrixInstruction *row = matrix_select(query);
  for (int i = matrix_instruction_count - 1; !row; i--)
    row = matrix_takes(&matrix_instructions[i], query) ? &matrix_instructions[i] : NULL;
  return row;
}

static void select_product(Lowering *lowering, Op *dot, bool keeps_rows) {
  MatrixQuery query = product_query(lowering, dot);
  Product *product = ARENA_NEW(lowering->arena, Product);
  *product = (Product){.m = query.m, .n = query.n, .k = query.k};
  query.k *= element_packing(query.operand); // A packed tile has by now become one of bytes.
  const MatrixInstruction *row = product->instruction = select_row(&query);
  product->query = query;
  product->instruction_n = row->n;
  if (row->is_sparse)
    take_sparse_operand(lowering->kernel, dot);
  Arrangement arrangement = {.warps = query.warps, .keeps_rows = keeps_rows};
  for (int i = 0; i < 2; i++) {
    arrangement.transposes[i] = value_is(op_operand(dot, i), OP_TRANSPOSE);
    if (row->family != MATRIX_FMA && row->operand != query.operand)
      op_set_operand(dot, i, widen_operand(lowering->kernel, op_operand(dot, i), row->operand));
  }
  product_family(product)->arrange(product, &arrangement);
  if (product_relabel(lowering->arena, product, dot))
    product_family(product)->arrange(product, &arrangement);
  dot->dot.product = product;
  dot->dot.spelling = product->spelling =
      matrix_spell(lowering->arena, row, product->instruction_n, arrangement.transposes);
  if (lowering->remarks)
    explain(lowering, dot, &query, row);
  if (op_result(dot)->type.element != row->accumulator)
    widen_accumulator(lowering, dot, row->accumulator);
  else if (row->is_imprecise && !value_is_number(dot_accumulator(dot), 0))
    promote(lowering, dot);
}

void select_products(Lowering *lowering) {
  bool keeps_rows = wants_whole_rows(lowering->kernel), has_promoted = false;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_DOT) {
      select_product(lowering, op, keeps_rows);
      has_promoted |= op_product(op)->instruction->is_imprecise;
    }
  }
  if (has_promoted)
    ir_fuse_multiplies(lowering->kernel);
}
