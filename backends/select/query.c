// Describes a dot in the terms of the table of instructions.
#include "backends/select/query.h"

static QueryOperand describe_factor(const Op *dot, DotOperand factor) {
  const Value *tile = op_operand(dot, factor);
  return (QueryOperand){.element = tile->type.element,
                        .storages = IN_REGISTERS | IN_SHARED,
                        .major = factor_major(factor, value_is(tile, OP_TRANSPOSE))};
}

MatrixQuery dot_query(const Lowering *lowering, const Op *dot) {
  Type result = op_result(dot)->type;
  MatrixQuery query = {
      .platform = lowering->platform,
      .newest = lowering->options->matrix,
      .m = result.rows,
      .n = result.columns,
      .k = dot_left(dot)->type.columns,
      .warps = lowering_role(lowering, dot)->warps,
      .left = describe_factor(dot, DOT_LEFT),
      .right = describe_factor(dot, DOT_RIGHT),
      .accumulator = {.element = result.element, .storages = IN_REGISTERS | IN_OPAQUE}};
  if (value_is(dot_left(dot), OP_EXPAND))
    query.indices = (QueryOperand){.element = ELEMENT_I16, .storages = IN_REGISTERS};
  return query;
}
