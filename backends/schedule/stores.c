// Sends a point's results out through shared memory and TMA, so that the threads go on to the next
// point while the stores drain. Each warp has staging slots of its own and needs no barrier.
#include "backends/schedule/schedule.h"

enum { LEAST_BOX_ROWS = 8, LEAST_BOX_BYTES = 32, MOST_BOX_ROWS = 32, ROOM_FOR_THE_REST = 1024 };

// Nothing orders two TMA stores, so this must be the point's only write to its tensor.
static bool is_only_write(const Lowering *lowering, const Op *store) {
  for (const Op *owner = store->block->owner; owner; owner = owner->block->owner)
    if (owner->code == OP_FOR && !op_is_grid_loop(owner))
      return false;
  WALK_OPS(op, lowering->kernel->top) {
    if (op != store && op_is(op, ACCESS) && op->slice.parameter == store->slice.parameter)
      return false;
  }
  return true;
}

// The largest box that one warp holds whole.
static Type box_of(const Value *tile) {
  Coordinate warps = layout_warp_bits(tile->layout);
  int rows =
      coordinate_row(bits_lowest((warps & ALL_ROWS) | ROW(tile->type.rows) | ROW(MOST_BOX_ROWS)));
  int panel = WIDEST_SWIZZLE / element_info[tile->type.element].bytes;
  return (Type){tile->type.element, rows,
                coordinate_column(bits_lowest(warps | COLUMN(tile->type.columns | panel)))};
}

// TMA cannot store at a negative position. With starts on box boundaries, a box is wholly there or
// not at all, and can be skipped.
static bool can_take(const Lowering *lowering, const Op *store, Type box) {
  const Parameter *tensor = lowering_tensor(lowering, store);
  const Layout *layout = stored_value(store)->layout;
  int bytes = element_info[box.element].bytes, row_axis = slice_axis(&store->slice, 0);
  if (store->slice.width * bytes < WIDEST_ACCESS || box.rows < LEAST_BOX_ROWS ||
      box.columns * bytes < LEAST_BOX_BYTES || linear_ignored(&layout->threads) ||
      layout_lane_bits(layout) & ~type_bits(box))
    return false;
  for (int axis = 0; axis < tensor->rank; axis++) {
    int side = axis == row_axis ? box.rows : axis == tensor->rank - 1 ? box.columns : 1;
    if (slice_limit(store, axis) != tensor->shape[axis] ||
        lowering_fact(lowering, slice_start(store, axis)).zero_bits < bits_log2(side))
      return false;
  }
  return is_only_write(lowering, store);
}

static int free_bytes(const Lowering *lowering) {
  int64_t room = lowering->platform.target->shared_per_block - ROOM_FOR_THE_REST;
  for (int i = 0; i < lowering->buffers.count; i++)
    room -= buffer_bytes(lowering->buffers.items[i]);
  return room > 0 ? (int)room : 0;
}

static void stage_store(Lowering *lowering, Op *store) {
  const Value *tile = stored_value(store);
  Type box = box_of(tile);
  if (!can_take(lowering, store, box))
    return;
  int warps = lowering_role(lowering, store)->warps,
      box_bytes = box.rows * box.columns * element_info[box.element].bytes;
  int boxes = 1 << bits_count(tile->layout->registers & ~type_bits(box));
  int slots = smaller(boxes, (int)bits_highest(free_bytes(lowering) / (warps * box_bytes)));
  if (slots < smaller(boxes, 2))
    return;
  Buffer *buffer =
      lowering_add_buffer(lowering, (Type){box.element, box.rows * slots * warps, box.columns});
  buffer->box_rows = box.rows;
  buffer_arrange(buffer, true);
  store->code = OP_TENSOR_STORE;
  store->transfer.buffer = buffer;
  REMARK(lowering, REMARK_APPLIED, store->location,
         {SUBJECT_TMA_STORE, .store = {lowering_tensor(lowering, store)->name, .boxes = boxes,
                                       .boxes_at_once = slots}});
}

void stage_stores(Lowering *lowering) {
  if (!lowering_is_specialised(lowering) || !lowering->choices.has_finishing_schedules ||
      !lowering_uses(lowering, SCHEDULE_TMA_STORE))
    return;
  Block *root = lowering->kernel->top;
  WALK_OPS(op, root) {
    if (op->code == OP_STORE && stored_value(op)->layout)
      stage_store(lowering, op);
  }
}
