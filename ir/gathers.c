// Turns an index tile that only counts up into a range, which moves in wide pieces and by TMA:
//
//     x[rows, k + iota(N)]                        =>   x[rows, k +: N]
//     x[i + transpose(iota(M)), k +: N]           =>   x[i +: M, k +: N]
//     x[j + iota(N), k + transpose(iota(M))]      =>   transpose(x[j +: N, k +: M])
#include "ir/bit_sums.h"
#include "ir/build_tiles.h"
#include "ir/passes.h"

#include "support/linear.h"

typedef struct Rewriter {
  Kernel *kernel;
  const BitSum *const *sums;
  Builder at;
  ValueMap firsts; // For a tile of positions, its first element.
} Rewriter;

// ---- The first position

static bool lacks_first(void *context, const Value *value) {
  const Rewriter *rewriter = context;
  return type_is_tile(value->type) && !value_map_has(&rewriter->firsts, value);
}

// The tile has a bit sum, so it comes from `iota` and scalars by moves and elementwise ops.
static void find_first(void *context, Value *tile) {
  Rewriter *rewriter = context;
  Value *operands[2] = {0};
  for (int i = 0; i < tile->op->operands.count; i++)
    operands[i] = value_map_get(&rewriter->firsts, op_operand(tile->op, i));
  Value *first = operands[0];
  if (value_is(tile, OP_IOTA))
    first = build_constant(&rewriter->at, ELEMENT_I32, 0);
  else if (op_is(tile->op, ELEMENTWISE))
    first = build(&rewriter->at, tile->op->code, type_scalar(ELEMENT_I32), operands[0], operands[1],
                  NULL);
  value_map_set(&rewriter->firsts, tile, first);
}

static Value *build_first(Rewriter *rewriter, Value *positions) {
  rewriter->firsts = (ValueMap){.arena = rewriter->kernel->arena};
  SourceWalk walk = {rewriter->kernel->arena, lacks_first, find_first, rewriter, {0}};
  walk_sources(&walk, positions);
  return value_map_get(&rewriter->firsts, positions);
}

// ---- One access

// What gives the positions along a tensor's axis, without its broadcast. It may be a scalar.
static Value *positions_of(const Op *access, int axis) {
  return value_unbroadcast(slice_start(access, axis));
}

// The last of the tensor's axes before `end` that has an index tile; -1 if none has.
static int last_gathered_axis(const Op *access, int end) {
  int axis = end - 1;
  while (axis >= 0 && !type_is_tile(slice_start(access, axis)->type))
    axis--;
  return axis;
}

// Whether the positions on one axis count up along `tile_axis`, and no others change along it.
static bool is_range(const Rewriter *rewriter, const Op *access, int axis, int tile_axis) {
  for (int other = 0; other < access->slice.rank; other++)
    if (other != axis && type_extent(positions_of(access, other)->type, tile_axis) > 1)
      return false;
  const Value *positions = positions_of(access, axis);
  const BitSum *sum = rewriter->sums[positions->id];
  int extent = type_extent(positions->type, tile_axis);
  const Parameter *tensor = &rewriter->kernel->parameters.items[access->slice.parameter];
  return sum && extent > 1 && extent % element_packing(tensor->element) == 0 &&
         bit_sum_counts_along(sum, positions->type, tile_axis);
}

static void set_range(Rewriter *rewriter, Op *access, int axis, int tile_axis) {
  Value *positions = positions_of(access, axis);
  access->slice.extents[axis] = type_extent(positions->type, tile_axis);
  op_set_operand(access, axis, build_first(rewriter, positions));
}

// For an access whose slice is now the transposition of what it was.
static void turn_moved_tiles(Rewriter *rewriter, Op *access) {
  if (access->code != OP_LOAD)
    op_set_operand(access, slice_operand_count(access),
                   build_transpose(&rewriter->at, stored_value(access)));
  if (!access->results.count)
    return;
  Value *result = op_result(access);
  result->type = slice_type(rewriter->kernel, &access->slice);
  Builder after = builder_after(rewriter->kernel, access);
  value_replace(result, build_transpose(&after, result));
}

// A gather of rows. Its index tile must be the only one.
static bool make_second_range(Rewriter *rewriter, Op *access) {
  int axis = last_gathered_axis(access, access->slice.rank);
  if (last_gathered_axis(access, axis) >= 0 || !is_range(rewriter, access, axis, 0))
    return false;
  bool turns = axis > slice_axis(&access->slice, 1);
  set_range(rewriter, access, axis, 0);
  access->slice.index_rows = access->slice.index_columns = 0;
  if (turns)
    turn_moved_tiles(rewriter, access);
  return true;
}

// A gather of elements. A range on an earlier axis than its last would spread the lanes in memory.
static bool make_first_range(Rewriter *rewriter, Op *access) {
  int axis = last_gathered_axis(access, access->slice.rank);
  bool turns = is_range(rewriter, access, axis, 0);
  if (!turns && !is_range(rewriter, access, axis, 1))
    return false;
  Slice *slice = &access->slice;
  Type column = {ELEMENT_I32, turns ? slice->index_columns : slice->index_rows, 1};
  bool still_gathers = last_gathered_axis(access, axis) >= 0;
  if (!still_gathers && column.rows > 1)
    return false;
  set_range(rewriter, access, axis, turns ? 0 : 1);
  for (int other = 0; other < axis; other++) {
    if (!type_is_tile(slice_start(access, other)->type))
      continue;
    Value *positions = positions_of(access, other);
    if (turns && type_is_tile(positions->type))
      positions = build_transpose(&rewriter->at, positions);
    op_set_operand(access, other, build_broadcast(&rewriter->at, positions, column));
  }
  slice->index_rows = still_gathers ? column.rows : 0;
  slice->index_columns = still_gathers;
  if (turns)
    turn_moved_tiles(rewriter, access);
  return true;
}

// One rewrite of each access. The values that it makes have no bit sums yet.
static bool make_ranges(Kernel *kernel) {
  Rewriter rewriter = {.kernel = kernel};
  bool has_changed = false;
  WALK_OPS(op, kernel->top) {
    if (!op_is(op, ACCESS) || !access_gathers(op))
      continue;
    if (!rewriter.sums)
      rewriter.sums = find_bit_sums(kernel);
    rewriter.at = builder_before(kernel, op);
    has_changed |= access_gathers_rows(op) ? make_second_range(&rewriter, op)
                                           : make_first_range(&rewriter, op);
  }
  return has_changed;
}

void ir_shorten_gathers(Kernel *kernel) {
  while (make_ranges(kernel))
    ir_simplify(kernel);
}
