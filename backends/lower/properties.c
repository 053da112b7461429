// The meaning of each property and, where the IR shows it, a test that each op must pass.
#include "backends/lower/properties.h"

#include "backends/common/product.h"
#include "ir/verify.h"

static bool is_not_started(const Op *op) {
  return !op_is(op, STARTED_DOT);
}

static bool has_powers_of_two(const Op *op) {
  for (int i = 0; i < op->results.count; i++)
    if (type_needs_padding(op->results.items[i]->type))
      return false;
  return true;
}

static bool has_product(const Op *op) {
  return !op_is(op, ANY_DOT) || op_product(op);
}

static bool is_not_expansion(const Op *op) {
  return op->code != OP_EXPAND;
}

static bool has_width(const Op *op) {
  return !op_is(op, ACCESS) || op->slice.width > 0;
}

static bool is_not_load_into_buffer(const Op *op) {
  return op->code != OP_LOAD || !value_is_shared(op_result(op));
}

static bool is_not_grid(const Op *op) {
  return op->code != OP_GRID;
}

static bool has_layouts(const Op *op) {
  for (int i = 0; i < op->results.count; i++) {
    const Value *result = op->results.items[i];
    if (type_is_tile(result->type) && result->storage == STORAGE_REGISTERS && !result->layout)
      return false;
    if (result->layout && linear_reach(&result->layout->blocks))
      return false;
  }
  return true;
}

static bool is_not_whole_async_dot(const Op *op) {
  return !is_async_dot(op);
}

typedef struct PropertyInfo {
  Properties property;
  const char *meaning;
  bool (*holds_for)(const Op *op); // Or null.
} PropertyInfo;

static const PropertyInfo property_info[] = {
    {HAS_GRID, "the kernel still has its `grid`", NULL},
    {HAS_ONE_COPY, "no schedule has repeated a loop's ops yet", NULL},
    {HAS_WHOLE_DOTS, "no dot is split into its start and its wait yet", is_not_started},
    {HAS_UNPLACED_BUFFERS, "buffers may still be added", NULL},
    {HAS_POWERS_OF_TWO, "each tile's extents are powers of two", has_powers_of_two},
    {HAS_NORMAL_LOOPS, "a variable with a fixed step is a function of its loop's index", NULL},
    {HAS_NO_REPEATS, "constants are folded, and equal work is merged", NULL},
    {HAS_BYTES, "packed types count in bytes", NULL},
    {HAS_FUSED_SUMS, "products are fused with their sums", NULL},
    {HAS_FACTS, "the scalars' facts are known", NULL},
    {HAS_PRODUCTS, "each dot has its instruction", has_product},
    {HAS_DENSE_TILES, "no `expand` is left", is_not_expansion},
    {HAS_WIDTHS, "each access has its width", has_width},
    {HAS_BUFFERS, "each operand that is read from shared memory has a buffer", NULL},
    {HAS_GRID_ORDER, "the order of the grid's points is chosen", NULL},
    {HAS_RINGS, "loads reach shared memory through rings", is_not_load_into_buffer},
    {HAS_CLUSTER, "the cluster's size is chosen", NULL},
    {HAS_BLOCKS, "the grid is mapped to blocks", is_not_grid},
    {HAS_ROLES, "each role has a region of its own", NULL},
    {HAS_LAYOUTS, "each tile in registers has a layout within its block", has_layouts},
    {HAS_TENSOR_STORES, "the stores that TMA will make are chosen", NULL},
    {HAS_COALESCED_ACCESSES, "the threads' accesses use whole sectors", NULL},
    {HAS_ACCUMULATORS, "each accumulator is where its instruction keeps it", NULL},
    {HAS_STARTED_DOTS, "each asynchronous dot has a start and a wait", is_not_whole_async_dot},
    {HAS_RELEASES, "each slot that a role takes from another is released", NULL},
    {HAS_ADDRESSES, "each buffer has its address", NULL},
    {HAS_BARRIERS, "a barrier stands between accesses that conflict", NULL},
    {HAS_REGISTERS, "each role has its registers", NULL},
    {HAS_ENTRY, "the entry's arguments and conditions are listed", NULL},
    {HAS_BARRIER_IDS, "each named barrier has its id", NULL},
    {HAS_CURSORS, "the ops of rings take their slots as operands", NULL},
};

const char *property_meaning(Properties properties) {
  const PropertyInfo *info = property_info;
  while (!(info->property & properties))
    info++;
  return info->meaning;
}

static const char *check_property(const Kernel *kernel, const PropertyInfo *info) {
  WALK_OPS(op, kernel->top) {
    if (!info->holds_for(op))
      return ir_fault(kernel, op,
                      arena_format(kernel->arena, "it is not so that %s", info->meaning));
  }
  return NULL;
}

const char *verify_lowering(const Lowering *lowering, Properties properties) {
  const char *fault = ir_verify(lowering->kernel);
  for (int i = 0; !fault && i < COUNT_OF(property_info); i++)
    if (properties & property_info[i].property && property_info[i].holds_for)
      fault = check_property(lowering->kernel, &property_info[i]);
  if (!fault && lowering->options->verifies_passes)
    fault = ir_verify_rings(lowering->kernel, properties & HAS_RELEASES);
  return fault;
}
