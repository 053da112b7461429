// Makes each warp-wide access to global memory use whole sectors. Where a tile's layout does not,
// the access gets one that does: by shuffles if they suffice, else through shared memory.
#include "backends/common/atomics.h"
#include "backends/layout/convert.h"
#include "backends/layout/layout.h"

enum { WORD_BYTES = 4, DIVISIBLE_RUN_BYTES = SECTOR_BYTES * WIDEST_ACCESS / WORD_BYTES };

// The neighbouring elements of a row that one instruction of a warp covers.
static int warp_run(const Layout *layout, int width) {
  LinearSpan lanes = {0};
  for (int lane = 0; lane < LANE_BITS; lane++)
    linear_span_add(&lanes, layout->threads.images[lane]);
  int run = layout_run(layout, width);
  while (linear_span_contains(&lanes, COLUMN(run)))
    run *= 2;
  return run;
}

// Trades the lanes that split a piece for the next columns that threads hold in registers.
static Layout gather_pieces(const Layout *layout, Type type, int width) {
  LinearMap threads = layout->threads;
  Coordinate spare = layout_even_bits(layout) & ALL_COLUMNS & ~COLUMN(width - 1);
  for (int column = 1; column < width && spare; column *= 2) {
    int lane = linear_find(&threads, COLUMN(column));
    if (lane >= 0 && lane < LANE_BITS) {
      threads.images[lane] = bits_lowest(spare);
      spare &= spare - 1;
    }
  }
  return layout_of(threads, type);
}

static Layout access_layout(const Lowering *lowering, const Op *access, const Value *tile) {
  const Layout *layout = tile->layout;
  int width = access->slice.width, bytes = element_info[tile->type.element].bytes;
  // If a store of narrow elements turns out odd, the lanes trade parts of their pieces. Shuffles
  // before that would take more code than a pass through shared memory.
  bool may_divide = access_adapts(access) && access->code == OP_STORE && bytes < WORD_BYTES;
  int enough = smaller((may_divide ? DIVISIBLE_RUN_BYTES : SECTOR_BYTES) / bytes,
                       strip_width(tile->type.columns));
  bool is_small = tile->type.rows == 1 || layout_size(layout) == 1;
  if (!access->slice.extents[access->slice.rank - 1] || is_small ||
      warp_run(layout, width) >= enough)
    return *layout;
  Layout unskewed = layout_unskew(layout), gathered = gather_pieces(&unskewed, tile->type, width);
  if (warp_run(&gathered, width) >= enough)
    return gathered;
  return layout_blocked(tile->type, width, lowering_role(lowering, access)->warps);
}

static void stop_adapting(Op *access) {
  access->slice.width = smaller(access->slice.width, access_sure_width(access));
  access->slice.sure_width = 0;
}

// Such a load must stand piece by piece beside its uses (llvm/chains.c), so it can have no branch.
static bool crowds_registers(const Lowering *lowering, const Op *access) {
  return access->code == OP_LOAD && layout_size(op_result(access)->layout) >
                                        lowering->platform.target->registers_per_thread / 2;
}

static void coalesce(Lowering *lowering, Op *access) {
  Value *tile = accessed_tile(access);
  if (!tile->layout)
    return;
  if (crowds_registers(lowering, access))
    stop_adapting(access);
  const Layout *own = tile->layout;
  const Layout *layout = lowering_keep_layout(lowering, access_layout(lowering, access, tile));
  access->slice.width = layout_run(layout, access->slice.width);
  if (access->slice.width <= access->slice.sure_width)
    stop_adapting(access);
  if (layout_equal(own, layout))
    return;
  if (access->code == OP_LOAD) {
    Builder builder = builder_after(lowering->kernel, access);
    tile->layout = layout;
    value_replace(tile, build_conversion(lowering, &builder, tile, own));
  } else {
    Builder builder = builder_before(lowering->kernel, access);
    op_set_operand(access, slice_operand_count(access),
                   build_conversion(lowering, &builder, tile, layout));
  }
  Builder before = builder_before(lowering->kernel, access);
  for (int axis = 0; axis < access->slice.rank; axis++) {
    Value *index = slice_start(access, axis);
    if (index->layout)
      op_set_operand(
          access, axis,
          build_conversion(lowering, &before, index, index_layout(lowering, access, axis)));
  }
}

// An atomic's old values arrive in the layout of what it writes, and only in the thread that owns
// each element. The atomic passes them to the lanes with copies if it can; the rest needs memory.
static void deliver_old_values(Lowering *lowering, Op *atomic) {
  Value *old = old_values(atomic);
  const Layout *wanted = old->layout;
  old->layout = stored_value(atomic)->layout;
  Builder after = builder_after(lowering->kernel, atomic);
  if (!atomic_reaches_copies(lowering, old->layout))
    value_replace(old, build_exchange(lowering, &after, old, wanted));
  else if (!layout_equal(old->layout, wanted))
    value_replace(old, build_conversion(lowering, &after, old, wanted));
}

static void remark_adaptive(Lowering *lowering, const Op *access) {
  const Parameter *tensor = lowering_tensor(lowering, access);
  int bytes = element_info[tensor->element].bytes;
  REMARK(lowering, REMARK_APPLIED, access->location,
         {SUBJECT_ADAPTIVE, .adaptive = {tensor->name, access->slice.sure_width * bytes,
                                         access->slice.width * bytes}});
}

void coalesce_accesses(Lowering *lowering) {
  Block *root = lowering->kernel->top;
  WALK_OPS(op, root) {
    if (op_is(op, ACCESS) && !op_buffer(op))
      coalesce(lowering, op);
    if (old_values(op))
      deliver_old_values(lowering, op);
  }
  WALK_OPS(op, root) {
    if (op->code == OP_ATOMIC && atomic_loops(lowering, op))
      remark_applied(lowering, op, SUBJECT_ATOMIC_LOOP);
    if (op_is(op, ACCESS) && access_adapts(op))
      remark_adaptive(lowering, op);
    if (op_is(op, CONVERSION))
      remark_applied(lowering, op, op->code == OP_EXCHANGE ? SUBJECT_EXCHANGE : SUBJECT_SHUFFLE);
  }
}
