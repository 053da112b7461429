// Sends a point's results out through shared memory and TMA, so that the threads go on to the next
// point while the stores drain. Each warp has room for a few boxes of its own and needs no barrier.
//
// Nor does any store need a barrier between iterations if it moves clear of itself; it is marked.
#include "backends/schedule/copies.h"
#include "backends/schedule/schedule.h"
#include "ir/slope.h"

enum { MOST_BOX_ROWS = 32 };

// Whether each iteration stores clear of the ones before.
static bool moves_clear(const Op *loop, const Op *store) {
  for (int axis = 0; axis < store->slice.rank; axis++)
    if (loop_moves_clear(loop, store, axis))
      return true;
  return false;
}

// Whether this is the point's only access to these elements.
static bool is_only_write(const Lowering *lowering, const Op *store) {
  for (const Op *owner = store->block->owner; owner; owner = owner->block->owner)
    if (owner->code == OP_FOR && !op_is_grid_loop(owner) && !moves_clear(owner, store))
      return false;
  WALK_OPS(op, lowering->kernel->top) {
    if (op != store && op_is(op, ACCESS) && op->slice.parameter == store->slice.parameter)
      return false;
  }
  return true;
}

// The largest box that one warp holds whole: each side ends at the lowest bit that bounds it.
static Type box_of(const Value *tile) {
  Type type = tile->type;
  Coordinate warps = layout_warp_bits(tile->layout);
  int widest_columns = WIDEST_SWIZZLE / element_info[type.element].bytes;
  Coordinate row_bounds = (warps & ALL_ROWS) | ROW(type.rows) | ROW(MOST_BOX_ROWS);
  Coordinate column_bounds = warps | COLUMN(type.columns | widest_columns);
  return (Type){type.element, coordinate_row(bits_lowest(row_bounds)),
                coordinate_column(bits_lowest(column_bounds))};
}

static bool is_worth_a_box(const Op *store, Type box) {
  int bytes = element_info[box.element].bytes;
  return access_sure_width(store) * bytes >= WIDEST_ACCESS && box.rows >= LEAST_BOX_ROWS &&
         box.columns * bytes >= LEAST_BOX_BYTES;
}

// No two threads hold the same element, and a warp's lanes all lie in one box.
static bool falls_into_boxes(const Layout *layout, Type box) {
  return !layout_copy_bits(layout) && !(layout_lane_bits(layout) & ~type_bits(box));
}

// Nothing orders two TMA stores.
static bool can_take(const Lowering *lowering, const Op *store, Type box) {
  return !access_gathers(store) && is_worth_a_box(store, box) &&
         falls_into_boxes(stored_value(store)->layout, box) && is_only_write(lowering, store);
}

static void stage_store(Lowering *lowering, Op *store) {
  const Value *tile = stored_value(store);
  Type box = box_of(tile);
  if (!can_take(lowering, store, box))
    return;
  int warps = lowering_role(lowering, store)->warps;
  int box_bytes = box.rows * box.columns * element_info[box.element].bytes;
  int boxes = layout_size(tile->layout) >> bits_count(tile->layout->registers & type_bits(box));
  int boxes_at_once = smaller(boxes, lowering_free_shared(lowering) / (warps * box_bytes));
  while (boxes_at_once && boxes % boxes_at_once) // The next point's start again at the first place.
    boxes_at_once--;
  if (boxes_at_once < smaller(boxes, 2))
    return;
  Buffer *buffer = lowering_add_buffer(
      lowering, (Type){box.element, box.rows * boxes_at_once * warps, box.columns});
  buffer->box_rows = box.rows;
  buffer_arrange(buffer, true);
  store->code = OP_TENSOR_STORE;
  store->transfer.buffer = buffer;
  REMARK(lowering, REMARK_APPLIED, store->location,
         {SUBJECT_TMA_STORE, .store = {lowering_tensor(lowering, store)->name, .boxes = boxes,
                                       .boxes_at_once = boxes_at_once}});
  remark_cut_tiles(lowering, store);
}

static void mark_lone_stores(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_STORE && loop_around(op->block))
      op->slice.is_alone = is_only_write(lowering, op);
  }
}

void stage_stores(Lowering *lowering) {
  mark_lone_stores(lowering);
  if (!lowering_producer(lowering) || !lowering->choices.has_finishing_schedules ||
      !lowering_uses(lowering, SCHEDULE_TMA_STORE))
    return;
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_STORE && stored_value(op)->layout)
      stage_store(lowering, op);
  }
}
