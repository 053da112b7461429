// A store to a packed tensor writes whole bytes, so it must be seen to share none with another.
#include "frontend/checker.h"

#include "ir/build_tiles.h"
#include "ir/passes.h"
#include "support/linear.h"

static bool is_on_byte(const Fact *facts, const Value *position, int packing) {
  return !type_is_tile(position->type) && facts[position->id].zero_bits >= bits_log2(packing);
}

// Whether a slice reaches the end of its row, wherever it is in range.
static bool reaches_end(const Value *start, int extent, const Value *length, int packing) {
  if (!value_is(length, OP_CONSTANT))
    return false;
  double first = value_is(start, OP_CONSTANT) ? start->op->number : -INT32_MAX;
  // A slice within one byte is in range only if it starts at 0 or later.
  return (extent < packing && first < 0 ? 0 : first) + extent >= length->op->number;
}

// What is wrong with a store; or null.
static const char *find_fault(const Fact *facts, const Op *store, const Parameter *tensor) {
  int last = tensor->rank - 1, packing = element_packing(tensor->element);
  int extent = larger(store->slice.extents[last], 1);
  const Value *start = slice_start(store, last), *limit = slice_limit(store, last);
  const Value *length = tensor->shape[last];
  if (!is_on_byte(facts, start, packing))
    return "start";
  if (extent % packing && !reaches_end(start, extent, length, packing))
    return "extent";
  bool is_whole_row = values_are_alike(limit, length) ||
                      (value_is(limit, OP_CONSTANT) && reaches_end(limit, 0, length, 0));
  return is_whole_row || is_on_byte(facts, limit, packing) ? NULL : "limit";
}

// What a slice gains at its row's end is out of range, so the back ends need only whole bytes.
static void extend_to_byte(Kernel *kernel, Op *store, int packing) {
  int *extent = &store->slice.extents[store->slice.rank - 1];
  if (*extent <= 1 || *extent % packing == 0)
    return;
  *extent = round_up(*extent, packing);
  Builder at = builder_before(kernel, store);
  Type type = {ELEMENT_I32, stored_value(store)->type.rows, *extent};
  Value *wider = build_take(&at, stored_value(store), build_numbers_along(&at, type, 0),
                            build_numbers_along(&at, type, 1));
  op_set_operand(store, slice_operand_count(store), wider);
}

void check_packed_writes(Checker *checker) {
  if (checker->reporter.error_count)
    return;
  const Fact *facts = NULL;
  WALK_OPS(op, checker->kernel->top) {
    if (op->code != OP_STORE)
      continue;
    const Parameter *tensor = &checker->kernel->parameters.items[op->slice.parameter];
    if (!element_is_packed(tensor->element))
      continue;
    facts = facts ? facts : ir_analyse(checker->kernel);
    const char *fault = find_fault(facts, op, tensor);
    int packing = element_packing(tensor->element);
    if (fault)
      refuse(checker, op->location,
             "`%s` is %s, so it is written in whole bytes, but this slice's last %s is not known "
             "to be a multiple of %d; write it as one, such as `%d * n`",
             tensor->name, element_info[tensor->element].name, fault, packing, packing);
    else
      extend_to_byte(checker->kernel, op, packing);
  }
}
