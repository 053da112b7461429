// The rules that hold for all ops alike: what is defined where, who may read what, and that the
// lists of uses are true. verify_op.c has the rules of each kind.
#include "ir/verify.h"

#include "ir/layout.h"

// So far in the walk. It is small, as the verifier may run after every pass.
typedef struct Seen {
  unsigned is_defined : 1, use_count : 31;
} Seen;

typedef struct Verifier {
  const Kernel *kernel;
  Seen *values;
} Verifier;

const char *ir_fault(const Kernel *kernel, const Op *op, const char *rule) {
  return arena_format(kernel->arena, "`%s` from %s: %s", opcode_info[op->code].name,
                      location_line_text(kernel->arena, op->location), rule);
}

static bool only_passes_on(const Op *op) {
  return op->code == OP_YIELD || op->code == OP_FOR;
}

static bool may_read_in_flight(const Op *op, int index) {
  return only_passes_on(op) || op->code == OP_DOT_WAIT ||
         (op_is(op, STARTED_DOT) && index == DOT_ACCUMULATOR);
}

static bool may_read_storage(const Op *op, int index, Storage storage) {
  if (op->code == OP_LOOK_UP && index == TAKE_SOURCE)
    return storage == STORAGE_SHARED;
  switch (storage) {
  case STORAGE_REGISTERS: return op->code != OP_UNSHARE && op->code != OP_FETCH;
  case STORAGE_SHARED:
    return only_passes_on(op) || op->code == OP_UNSHARE || op->code == OP_FETCH ||
           op->code == OP_DOT_WAIT || (op_is(op, ANY_DOT) && index <= DOT_RIGHT);
  case STORAGE_OPAQUE:
  case STORAGE_TENSOR_MEMORY:
    return only_passes_on(op) || op->code == OP_FROM_ACCUMULATOR ||
           (op_is(op, ANY_DOT) && index == DOT_ACCUMULATOR);
  }
  return false;
}

static const char *check_operand(Verifier *verifier, const Op *op, int index) {
  const Value *value = op_operand(op, index);
  verifier->values[value->id].use_count++;
  if (!verifier->values[value->id].is_defined || !block_contains(value_block(value), op->block))
    return "an operand is not defined before its use";
  if (value->is_in_flight && !may_read_in_flight(op, index))
    return "it touches a tile that is in flight";
  if (!may_read_storage(op, index, value->storage))
    return "an operand is in a storage that it cannot read";
  return NULL;
}

static const char *check_result(const Op *op, const Value *result) {
  if (result->op != op)
    return "a result names another op as its definition";
  if (value_is_shared(result) && !result->buffer)
    return "a result in shared memory has no buffer";
  if (result->layout && !layout_covers(result->layout, result->type))
    return "a result's layout leaves some element in no thread";
  return NULL;
}

static const char *check_op(Verifier *verifier, const Op *op) {
  int operand_count = opcode_info[op->code].operand_count;
  if (operand_count >= 0 && operand_count != op->operands.count)
    return "it has the wrong number of operands";
  if (op_has_regions(op) && op_flow(op) == FLOW_STRAIGHT)
    return "it has regions, but op_flow does not say how they run";
  if (!op->next && op->block->owner && op->code != OP_YIELD)
    return "its region does not end in a yield";
  const char *fault = NULL;
  for (int i = 0; !fault && i < op->operands.count; i++)
    fault = check_operand(verifier, op, i);
  for (int i = 0; !fault && i < op->results.count; i++)
    fault = check_result(op, op->results.items[i]);
  return fault ? fault : ir_verify_op(verifier->kernel, op);
}

static void define(Verifier *verifier, const ValueList *values) {
  for (int i = 0; i < values->count; i++)
    verifier->values[values->items[i]->id].is_defined = true;
}

static const char *check_block(Verifier *verifier, const Block *block) {
  define(verifier, &block->arguments);
  for (const Op *op = block->first; op; op = op->next) {
    const char *fault = check_op(verifier, op);
    if (fault)
      return ir_fault(verifier->kernel, op, fault);
    FOR_EACH_REGION (region, op) {
      fault = check_block(verifier, region);
      if (fault)
        return fault;
    }
    define(verifier, &op->results);
  }
  return NULL;
}

static bool lists_its_uses(const Verifier *verifier, const ValueList *values) {
  for (int i = 0; i < values->count; i++) {
    const Value *value = values->items[i];
    if (value->use_count != verifier->values[value->id].use_count)
      return false;
    FOR_EACH_USE (use, value) {
      if (op_operand(use->user, use->operand) != value)
        return false;
    }
  }
  return true;
}

static const char *check_uses(const Verifier *verifier) {
  WALK_OPS(op, verifier->kernel->top) {
    bool is_true = lists_its_uses(verifier, &op->results);
    FOR_EACH_REGION (region, op) {
      is_true = is_true && lists_its_uses(verifier, &region->arguments);
    }
    if (!is_true)
      return ir_fault(verifier->kernel, op, "the list of a value's uses is out of date");
  }
  return NULL;
}

const char *ir_verify(const Kernel *kernel) {
  Verifier verifier = {kernel, ARENA_ARRAY(kernel->arena, Seen, kernel->value_count)};
  const char *fault = check_block(&verifier, kernel->top);
  return fault ? fault : check_uses(&verifier);
}
