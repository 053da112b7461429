// Asks the ISA table for each dot's instruction, brings the dot to that instruction's types, and
// has its family spread it over the warps.
#include "backends/families/families.h"
#include "backends/select/context.h"
#include "backends/select/converted.h"
#include "backends/select/explain.h"
#include "backends/select/query.h"
#include "backends/select/select.h"
#include "ir/build_tiles.h"

// If no row serves, the last that takes the types stands in. A type that the target lacks is
// refused later, once the plan is settled.
static const MatrixInstruction *select_row(const MatrixQuery *query) {
  const MatrixInstruction *row = matrix_select(query);
  if (row)
    return row;
  row = &matrix_instructions[matrix_instruction_count - 1];
  while (!matrix_takes(row, query))
    row--;
  return row;
}

// With its row, but not yet arranged.
static Product *new_product(Lowering *lowering, const Op *dot) {
  Product *product = ARENA_NEW(lowering->arena, Product);
  MatrixQuery query = dot_query(lowering, dot);
  *product = (Product){.query = query, .m = query.m, .n = query.n, .k = query.k};
  // A packed tile has by now become one of bytes, but a query counts elements.
  product->query.k *= element_packing(query.left.element);
  product->instruction = select_row(&product->query);
  product->family = family_of(product->instruction);
  product->instruction_n = product->instruction->n;
  return product;
}

static void take_sparse_factor(Kernel *kernel, Op *dot) {
  const Op *expansion = dot_left(dot)->op;
  dot->code = OP_SPARSE_DOT;
  op_set_operand(dot, DOT_LEFT, expansion_values(expansion));
  op_add_operand(kernel, dot, expansion_indices(expansion));
}

// Beside the definition, which may be outside a loop, and beneath a transposition, which stays
// free.
static Value *widen_tile(Kernel *kernel, Value *tile, Element wide) {
  Builder after = builder_after_value(kernel, tile);
  if (!value_is(tile, OP_TRANSPOSE))
    return build_cast(&after, tile, wide);
  return build_transpose(&after, widen_tile(kernel, op_operand(tile->op, 0), wide));
}

static void widen_factors(Kernel *kernel, Op *dot, const Product *product) {
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    Element wide = product->instruction->operands[factor].element;
    if (product->query.operands[factor].element != wide)
      op_set_operand(dot, factor, widen_tile(kernel, op_operand(dot, factor), wide));
  }
}

static void widen_accumulator(Lowering *lowering, Op *dot, Element wide) {
  Value *result = op_result(dot);
  Element narrow = result->type.element;
  REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location,
                {SUBJECT_WIDE_ACCUMULATOR, .widening = {narrow, wide}});
  result->type.element = wide;
  Builder before = builder_before(lowering->kernel, dot);
  Builder after = builder_after(lowering->kernel, dot);
  op_set_operand(dot, DOT_ACCUMULATOR, build_cast(&before, dot_accumulator(dot), wide));
  value_replace(result, build_cast(&after, result, narrow));
}

// The instruction sums only this dot's terms; plain adds keep the long sum.
static void promote(Lowering *lowering, Op *dot) {
  Value *result = op_result(dot), *accumulator = dot_accumulator(dot);
  REMARK_DETAIL(lowering, REMARK_APPLIED, dot->location,
                {SUBJECT_PROMOTION, .depth = op_product(dot)->k}, {.kind = REASON_IMPRECISE_SUMS});
  Builder before = builder_before(lowering->kernel, dot);
  Builder after = builder_after(lowering->kernel, dot);
  op_set_operand(dot, DOT_ACCUMULATOR, build_number(&before, result->type, 0));
  value_replace(result, build_binary(&after, OP_ADD, accumulator, result));
}

static void adapt_factors(Kernel *kernel, Op *dot, const Product *product) {
  if (matrix_is_sparse(product->instruction))
    take_sparse_factor(kernel, dot);
  if (!product->family->widens_on_read)
    widen_factors(kernel, dot, product);
}

static void adapt_accumulator(Lowering *lowering, Op *dot, const MatrixInstruction *row) {
  if (op_result(dot)->type.element != row->accumulator.element)
    widen_accumulator(lowering, dot, row->accumulator.element);
  else if (row->is_imprecise && !value_is_number(dot_accumulator(dot), 0))
    promote(lowering, dot);
}

static const char *spell(Arena *arena, const Op *dot, const Product *product) {
  bool transposes[] = {value_is(dot_left(dot), OP_TRANSPOSE),
                       value_is(dot_right(dot), OP_TRANSPOSE)};
  return matrix_spell(arena, product->instruction, product->instruction_n, transposes);
}

static void select_product(Lowering *lowering, Op *dot, bool keeps_rows) {
  Product *product = new_product(lowering, dot);
  const MatrixInstruction *row = product->instruction; // Arranging may replace it by a copy.
  adapt_factors(lowering->kernel, dot, product);

  DotContext context = {lowering->arena, keeps_rows, find_source_product(dot_left(dot))};
  choose_conversions(lowering, dot, product, &context);
  product->family->arrange(product, &context);
  product->spelling = spell(lowering->arena, dot, product);
  dot->dot.product = product;

  if (lowering->remarks)
    explain_product(lowering, dot, row);

  adapt_accumulator(lowering, dot, row);
  if (lowering->remarks)
    explain_conversions(lowering, dot);
}

void select_products(Lowering *lowering) {
  bool keeps_rows = wants_whole_rows(lowering->kernel);
  bool may_have_promoted = false;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_DOT) {
      select_product(lowering, op, keeps_rows);
      may_have_promoted |= op_product(op)->instruction->is_imprecise;
    }
  }
  if (may_have_promoted) // A promotion's add can absorb a scale.
    ir_fuse_multiplies(lowering->kernel);
}
