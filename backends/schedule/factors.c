// Reads chains of factors back from their last result, and multiplies them out before the loop.
#include "backends/schedule/factors.h"

#include <float.h>
#include <math.h>

static Value *fixed_scalar(const Steady *steady, Value *tile) {
  Value *scalar = value_origin(tile);
  bool is_fixed = value_is(scalar, OP_CONSTANT) ||
                  !block_contains(loop_body(steady->loop), value_block(scalar));
  return is_fixed && !type_is_tile(scalar->type) ? scalar : NULL;
}

Value *scalar_before_loop(Steady *steady, Value *scalar) {
  if (!value_is(scalar, OP_CONSTANT))
    return scalar;
  return build_constant(&steady->conditions.formulas.at, ELEMENT_F32, scalar->op->number);
}

Value *float_before_loop(Steady *steady, double value) {
  return build_constant(&steady->conditions.formulas.at, ELEMENT_F32, (float)value);
}

Span span_within(Steady *steady, Value *scalar, double least, double most) {
  Formulas *formulas = &steady->conditions.formulas;
  Value *is_above = formula(formulas, OP_GREATER_EQUAL, scalar, float_before_loop(steady, least));
  Value *is_below = formula(formulas, OP_LESS_EQUAL, scalar, float_before_loop(steady, most));
  return span_if(formulas, formula(formulas, OP_AND, is_above, is_below));
}

// ---- Chains of factors

Link read_factor(const Steady *steady, Op *op) {
  for (int i = 1; i >= 0; i--) {
    Value *scalar = fixed_scalar(steady, op_operand(op, i));
    if (scalar && !(value_is(scalar, OP_CONSTANT) && scalar->op->number <= 0))
      return (Link){.op = op, .operand = 1 - i, .scalar = scalar};
    if (op->code == OP_DIVIDE)
      break;
  }
  return (Link){0};
}

static bool has_zero_product(const Op *op) {
  Value *a = value_origin(op_operand(op, 0)), *b = value_origin(op_operand(op, 1));
  return value_is(a, OP_CONSTANT) && value_is(b, OP_CONSTANT) && a->op->number * b->op->number == 0;
}

// An added zero is what a mask leaves. It can only change the sign of a zero.
static Link read_link(const Steady *steady, Op *op) {
  Value *last = op->operands.count ? op_last_operand(op) : NULL;
  switch (op->code) {
  case OP_MULTIPLY:
  case OP_DIVIDE: return read_factor(steady, op);
  case OP_MULTIPLY_ADD:
    if (has_zero_product(op))
      return (Link){op, 2, NULL};
    return is_filled_with(last, 0) ? read_factor(steady, op) : (Link){0};
  case OP_ADD:
    if (is_filled_with(op_operand(op, 0), 0))
      return (Link){op, 1, NULL};
    return is_filled_with(last, 0) ? (Link){op, 0, NULL} : (Link){0};
  case OP_SUBTRACT: return is_filled_with(last, 0) ? (Link){op, 0, NULL} : (Link){0};
  case OP_SELECT:
    if (is_filled_with(op_operand(op, 1), -INFINITY))
      return (Link){op, 2, NULL};
    return is_filled_with(last, -INFINITY) ? (Link){op, 1, NULL} : (Link){0};
  default: return (Link){0};
  }
}

Chain read_chain(const Steady *steady, Value *value) {
  Chain chain = {.source = value};
  while (chain.count < MOST_LINKS && chain.factors < MOST_FACTORS && value->op &&
         value->op->block == loop_body(steady->loop) && (!chain.count || value->use_count == 1)) {
    Link link = read_link(steady, value->op);
    if (!link.op)
      break;
    chain.links[chain.count++] = link;
    chain.factors += link.scalar != NULL;
    chain.source = value = op_operand(link.op, link.operand);
  }
  return chain;
}

Opcode link_scaling(Link link) {
  return link.op->code == OP_DIVIDE ? OP_DIVIDE : OP_MULTIPLY;
}

Value *multiply_out(Steady *steady, const Chain *chain, Value *product, Span *span) {
  Formulas *formulas = &steady->conditions.formulas;
  for (int i = 0; i < chain->count; i++) {
    Link link = chain->links[i];
    if (!link.scalar)
      continue;
    Value *scalar = scalar_before_loop(steady, link.scalar);
    bool is_first = value_is_number(product, 1) && link_scaling(link) == OP_MULTIPLY;
    product = is_first ? scalar : formula(formulas, link_scaling(link), product, scalar);
    *span = span_both(formulas, *span, span_within(steady, product, FLT_MIN, FLT_MAX));
  }
  return product;
}

void bypass_chain(const Chain *chain) {
  for (int i = 0; i < chain->count; i++) {
    Link link = chain->links[i];
    if (link.op->code == OP_SELECT)
      continue;
    value_replace(op_result(link.op), op_operand(link.op, link.operand));
    op_remove(link.op);
  }
}

// ---- Divisors

void invert_divisor(Steady *steady, Op *division) {
  Formulas *formulas = &steady->conditions.formulas;
  Value *divisor = fixed_scalar(steady, op_operand(division, 1));
  if (!divisor)
    return;
  divisor = scalar_before_loop(steady, divisor);
  Value *opposite = formula(formulas, OP_SUBTRACT, float_before_loop(steady, 0), divisor);
  Span span =
      span_within(steady, formula(formulas, OP_MAXIMUM, divisor, opposite), FLT_MIN, 0x1p126);
  if (!span.is_known)
    return;
  steady_assume(steady, span);
  Builder at = builder_before(steady->lowering->kernel, division);
  Value *reciprocal = formula(formulas, OP_DIVIDE, float_before_loop(steady, 1), divisor);
  division->code = OP_MULTIPLY;
  op_set_operand(division, 1, build_like(&at, op_result(division), OP_BROADCAST, reciprocal, NULL));
  remark_applied(steady->lowering, division, SUBJECT_RECIPROCAL);
}
