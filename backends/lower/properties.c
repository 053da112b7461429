// The meaning of each property and, where the IR shows it, a test of each op or of the whole.
#include "backends/lower/properties.h"

#include "backends/common/product.h"
#include "backends/place/lifetimes.h"
#include "ir/verify.h"

// ---- Tests of each op

static bool is_not_started(const Op *op) {
  return !op_is(op, STARTED_DOT);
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

static bool has_accumulator_in_place(const Op *op) {
  const Product *product = op_product(op);
  return !product ||
         op_result(op)->storage == storage_set_first(product->instruction->accumulator.storages);
}

static bool is_not_whole_async_dot(const Op *op) {
  return !is_async_dot(op);
}

static bool has_cursors(const Op *op) {
  switch (op->code) {
  case OP_ACQUIRE:
  case OP_WAIT:
  case OP_DRAIN:
  case OP_PUT: return op->operands.count == 2;
  case OP_COPY: return op->operands.count == read_operand_count(op) + 1;
  case OP_COMMIT: return op->operands.count == 1;
  case OP_RELEASE: return op->operands.count == (release_guard(op) ? 2 : 1);
  default: return true;
  }
}

// ---- Tests of the whole

static bool has_no_padding_in_threads(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    for (int i = 0; i < op->results.count; i++) {
      const Layout *layout = op->results.items[i]->layout;
      if (layout && !layout_suits_warps(layout, lowering_role(lowering, op)->warps))
        return false;
    }
  }
  return true;
}

static bool ends_in_grid(const Lowering *lowering) {
  return kernel_grid(lowering->kernel)->code == OP_GRID;
}

static bool has_region_for_each_role(const Lowering *lowering) {
  if (!lowering_is_specialised(lowering))
    return true;
  for (int i = 0; i < lowering->roles.count; i++)
    if (block_role(lowering->roles.items[i]->region) != lowering->roles.items[i])
      return false;
  return true;
}

static bool have_common_bytes(const Buffer *a, const Buffer *b) {
  return a->has_address && b->has_address && a->storage == b->storage &&
         buffer_overlaps(a, b->address, buffer_bytes(b));
}

static bool keeps_live_buffers_apart(const Lowering *lowering) {
  const Lifetime *lifetimes = find_lifetimes(lowering);
  Buffer *const *buffers = lowering->buffers.items;
  for (int i = 0; i < lowering->buffers.count; i++)
    for (int j = 0; j < i; j++)
      if (have_common_bytes(buffers[i], buffers[j]) &&
          lifetimes_overlap(&lifetimes[i], &lifetimes[j]))
        return false;
  return true;
}

// A role that asked for more would wait for ever.
static bool has_registers_for_roles(const Lowering *lowering) {
  int taken = 0;
  for (int i = 0; i < lowering->roles.count; i++)
    taken += lowering->roles.items[i]->registers * role_threads(lowering->roles.items[i]);
  return taken <= lowering->entry_registers * lowering->entry.threads;
}

// Marks `count` ids as taken. False if one of them already was, or was never given out.
static bool take_barrier_ids(const Lowering *lowering, bool *is_taken, int first, int count) {
  for (int id = first; id < first + count; id++) {
    if (id == NO_BARRIER || id >= lowering->barrier_count || is_taken[id])
      return false;
    is_taken[id] = true;
  }
  return true;
}

static bool has_distinct_barrier_ids(const Lowering *lowering) {
  bool *is_taken = ARENA_ARRAY(lowering->arena, bool, lowering->barrier_count);
  const Op *split = lowering->kernel->top->last;
  if (split->code == OP_ROLES && !take_barrier_ids(lowering, is_taken, split->roles.barrier, 1))
    return false;
  for (int i = 0; i < lowering->roles.count; i++) {
    const Role *role = lowering->roles.items[i];
    if (!role->is_one_thread && !take_barrier_ids(lowering, is_taken, role->barrier, 1))
      return false;
    if (role->takes_turns &&
        !take_barrier_ids(lowering, is_taken, role->first_turn_barrier, role_warpgroups(role)))
      return false;
  }
  return true;
}

// ---- The properties

typedef struct PropertyInfo {
  Properties property;
  const char *meaning;
  // Either test may be null. The second is made only when each pass is verified.
  bool (*holds_for)(const Op *op);
  bool (*holds)(const Lowering *lowering);
} PropertyInfo;

static const PropertyInfo property_info[] = {
    {HAS_GRID, "the kernel still has its `grid`", .holds = ends_in_grid},
    {HAS_ONE_COPY, "no schedule has repeated a loop's ops yet", NULL, NULL},
    {HAS_WHOLE_DOTS, "no dot is split into its start and its wait yet",
     .holds_for = is_not_started},
    {HAS_UNPLACED_BUFFERS, "buffers may still be added", NULL, NULL},
    {HAS_AXES_AS_STORED, "each tensor's axes are in their order in memory", NULL, NULL},
    {HAS_PADDED_EXTENTS, "each tile's extents suit its instructions and its threads", NULL, NULL},
    {HAS_NORMAL_LOOPS, "a variable with a fixed step is a function of its loop's index", NULL,
     NULL},
    {HAS_NO_REPEATS, "constants are folded, and equal work is merged", NULL, NULL},
    {HAS_SEPARATE_AXES, "no grid axis is two in one", NULL, NULL},
    {HAS_EARLY_TRANSPOSES, "transpositions are pushed back to the loads", NULL, NULL},
    {HAS_DIRECT_CASTS, "no cast makes a needless detour", NULL, NULL},
    {HAS_PLACED_INPUTS, "tiles from the inputs stand where they are needed", NULL, NULL},
    {HAS_PLAIN_ACCESSES, "an index tile that a range can stand for is one", NULL, NULL},
    {HAS_LIMITS, "a mask that a limit can stand for is one", NULL, NULL},
    {HAS_LOOP_DIRECTIONS, "each loop walks the way that suits the caches", NULL, NULL},
    {HAS_BYTES, "packed types count in bytes", NULL, NULL},
    {HAS_PICKS, "a take that only rearranges the bits of coordinates is a pick", NULL, NULL},
    {HAS_FUSED_SUMS, "dots and multiplications are fused with their sums", NULL, NULL},
    {HAS_ORDERED_FACTORS, "each dot's factors are on the sides that suit them", NULL, NULL},
    {HAS_UNROLLED_LOOPS, "loops that convert little are unrolled", NULL, NULL},
    {HAS_SPLIT_LOOP, "any loop that a cluster shares has its bounds", NULL, NULL},
    {HAS_FACTS, "the scalars' facts are known", NULL, NULL},
    {HAS_PRODUCTS, "each dot has its instruction", .holds_for = has_product},
    {HAS_DENSE_TILES, "no `expand` is left", .holds_for = is_not_expansion},
    {HAS_WIDTHS, "each access has its width", .holds_for = has_width},
    {HAS_BUFFERS, "each operand that is read from shared memory has a buffer", NULL, NULL},
    {HAS_GRID_ORDER, "the order of the grid's points is chosen", NULL, NULL},
    {HAS_RINGS, "loads reach shared memory through rings", .holds_for = is_not_load_into_buffer},
    {HAS_CLUSTER, "the cluster's size is chosen", NULL, NULL},
    {HAS_BLOCKS, "the grid is mapped to blocks", .holds_for = is_not_grid},
    {HAS_ROLES, "each role has a region of its own", .holds = has_region_for_each_role},
    {HAS_LAYOUTS, "each tile in registers has a layout within its block, with no padding",
     .holds_for = has_layouts, .holds = has_no_padding_in_threads},
    {HAS_CLUSTER_SUMS, "the sums of a split loop are added up", NULL, NULL},
    {HAS_BULK_ADDS, "the atomic adds that TMA will make are chosen", NULL, NULL},
    {HAS_TENSOR_STORES, "the stores that TMA will make are chosen", NULL, NULL},
    {HAS_COALESCED_ACCESSES, "the threads' accesses use whole sectors", NULL, NULL},
    {HAS_ACCUMULATORS, "each accumulator is where its instruction keeps it",
     .holds_for = has_accumulator_in_place},
    {HAS_STARTED_DOTS, "each asynchronous dot has a start and a wait",
     .holds_for = is_not_whole_async_dot},
    {HAS_RELEASES, "each slot that a role takes from another is released", NULL, NULL},
    {HAS_ADDRESSES, "each buffer has bytes of its own while it is in use",
     .holds = keeps_live_buffers_apart},
    {HAS_BARRIERS, "a barrier stands between accesses that conflict", NULL, NULL},
    {HAS_REGISTERS, "each role has its part of the block's registers",
     .holds = has_registers_for_roles},
    {HAS_ENTRY, "the entry's arguments and conditions are listed", NULL, NULL},
    {HAS_BARRIER_IDS, "each named barrier has an id of its own", .holds = has_distinct_barrier_ids},
    {HAS_CURSORS, "the ops of rings take their slots as operands", .holds_for = has_cursors},
};

const char *property_meaning(Properties properties) {
  const PropertyInfo *info = property_info;
  while (!(info->property & properties))
    info++;
  return info->meaning;
}

static const char *denial(const Lowering *lowering, const PropertyInfo *info) {
  return arena_format(lowering->arena, "it is not so that %s", info->meaning);
}

static const char *check_property(const Lowering *lowering, const PropertyInfo *info) {
  if (info->holds && lowering->options->verifies_passes && !info->holds(lowering))
    return denial(lowering, info);
  if (!info->holds_for)
    return NULL;
  WALK_OPS(op, lowering->kernel->top) {
    if (!info->holds_for(op))
      return ir_fault(lowering->kernel, op, denial(lowering, info));
  }
  return NULL;
}

const char *verify_lowering(const Lowering *lowering, Properties properties) {
  const char *fault = ir_verify(lowering->kernel);
  for (int i = 0; !fault && i < COUNT_OF(property_info); i++)
    if (properties & property_info[i].property)
      fault = check_property(lowering, &property_info[i]);
  if (!fault && lowering->options->verifies_passes)
    fault = ir_verify_rings(lowering->kernel, properties & HAS_RELEASES);
  return fault;
}
