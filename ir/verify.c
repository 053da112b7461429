// The verifier. It runs before LLVM sees a kernel, so a pass's mistake is an error message.
#include "ir/lowered.h"
#include "ir/passes.h"

static bool can_flow(const Value *from, const Value *to) {
  return type_equal(from->type, to->type) && value_same_layout(from, to) &&
         (!from->is_in_flight || to->is_in_flight);
}

static const char *check_operand(const Op *op, int index, const bool *is_defined) {
  const Value *value = op_operand(op, index);
  if (!is_defined[value->id] || !block_contains(value_block(value), op->block))
    return "an operand is not defined before its use";
  bool may_be_in_flight = op->code == OP_DOT_WAIT || op->code == OP_YIELD || op->code == OP_FOR ||
                          (op_is(op, STARTED_DOT) && index == DOT_ACCUMULATOR);
  if (value->is_in_flight && !may_be_in_flight)
    return "it touches a tile that is in flight";
  bool may_be_shared = op->code == OP_UNSHARE || op->code == OP_FETCH || op->code == OP_DOT_WAIT ||
                       (op_is(op, ANY_DOT) && index < 2);
  if (value->buffer && !may_be_shared)
    return "an operand is in shared memory";
  if (op_is(op, ELEMENTWISE) && (!type_same_shape(value->type, op_result(op)->type) ||
                                 !value_same_layout(value, op_result(op))))
    return "an operand differs from the result in shape or layout";
  return NULL;
}

static const char *check_product(const Op *op) {
  Type a = op_operand(op, 0)->type, b = op_operand(op, 1)->type, c = op_result(op)->type;
  int m = op->dot.transposes[0] ? a.columns : a.rows,
      n = op->dot.transposes[1] ? b.rows : b.columns;
  int sparsity = op_is(op, SPARSE) ? 2 : 1;
  if (m != c.rows || n != c.columns || sparsity * a.rows * a.columns / m != b.rows * b.columns / n)
    return "the shapes do not multiply";
  return can_flow(op_operand(op, 2), op_result(op)) ? NULL
                                                    : "the accumulator differs from the result";
}

static const char *check_yield(const Op *op) {
  const Op *owner = op->block->owner;
  if (!owner || op->next || op->operands.count != owner->results.count)
    return "it does not end a region with a value for each result";
  for (int i = 0; i < op->operands.count; i++) {
    const Value *result = owner->results.items[i];
    const Value *carried = owner->code == OP_FOR ? op->block->arguments.items[i + 1] : result;
    if (!can_flow(op_operand(op, i), carried) || !can_flow(carried, result) ||
        (owner->code == OP_FOR && !can_flow(op_operand(owner, i + 2), carried)))
      return "a value changes its type, layout or state on the way";
  }
  return NULL;
}

static const char *check_op(const Op *op, const bool *is_defined) {
  int count = opcode_info[op->code].operand_count;
  if (count >= 0 && count != op->operands.count)
    return "it has the wrong number of operands";
  if (!op->next && op->block->owner && op->code != OP_YIELD)
    return "its region does not end in a yield";
  for (int i = 0; i < op->operands.count; i++) {
    const char *fault = check_operand(op, i, is_defined);
    if (fault)
      return fault;
  }
  return op_is(op, ANY_DOT) ? check_product(op) : op->code == OP_YIELD ? check_yield(op) : NULL;
}

static void define(const ValueList *values, bool *is_defined) {
  for (int i = 0; i < values->count; i++)
    is_defined[values->items[i]->id] = true;
}

const char *ir_fault(const Kernel *kernel, const Op *op, const char *rule) {
  return arena_format(kernel->arena, "`%s` from line %d: %s", opcode_info[op->code].name,
                      op->location.line, rule);
}

static const char *check_block(const Kernel *kernel, const Block *block, bool *is_defined) {
  define(&block->arguments, is_defined);
  for (const Op *op = block->first; op; op = op->next) {
    const char *fault = check_op(op, is_defined);
    if (fault)
      return ir_fault(kernel, op, fault);
    FOR_EACH_REGION (region, op) {
      fault = check_block(kernel, region, is_defined);
      if (fault)
        return fault;
    }
    define(&op->results, is_defined);
  }
  return NULL;
}

const char *ir_verify(const Kernel *kernel) {
  return check_block(kernel, kernel->top, ARENA_ARRAY(kernel->arena, bool, kernel->value_count));
}
