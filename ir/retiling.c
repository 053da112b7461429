// Follows the constants in which two kernels differ, as one would check units. In
//
//     grid (i < cdiv(M, BM)) { y[i*BM +: BM] = ...; totals[i] = ...; z[i*BM +: BM] = x / BM }
//
// `i` counts tiles, and `i*BM` elements again. So `y` is the same for any BM, and `totals` and `z`
// are not. Nor is a sum along an axis that is cut into tiles, until it has gathered them all.
#include "ir/retiling.h"

#include "ir/conditions.h"
#include "ir/operands.h"
#include "support/linear.h"

#include <math.h>

enum {
  IS_SIZED = 1 << 0,      // It depends on a constant that differs.
  HOLDS_SIZE = 1 << 1,    // Otherwise than as the position of a tile.
  COUNTS_TILES = 1 << 2,  // It comes from a quotient by such a size.
  DROPS_REST = 1 << 3,    // That was rounded down, so a last, partial tile does not count.
  SCALES_OTHER = 1 << 4,  // It multiplies a size by what does not count its tiles.
  MOVES_IN_LOOP = 1 << 5, // It comes from a loop's index or variables.
  // Each of the rest has a bit for tiles that the grid walks, and the next for those of a loop.
  CUT_ROWS = 3 << 6,
  CUT_COLUMNS = 3 << 8,
  IS_PARTIAL = 3 << 10, // It combines the elements of one tile along an axis that is cut.
  BY_GRID = 0x15 << 6,
  BY_LOOP = BY_GRID << 1,
};

typedef struct Comparison {
  unsigned *marks; // By value.
  const Block *other_top;
  const Op *next_twin; // Where the search for the next op's twin starts.
} Comparison;

static bool is_same_place(Location a, Location b) {
  return a.line == b.line && a.column == b.column;
}

// The same op of the source in the other kernel; null if constants have led the checker past it.
static const Op *find_twin(Comparison *comparison, const Op *op) {
  const Block *top = comparison->other_top;
  for (const Op *twin = comparison->next_twin; twin; twin = op_walk_next(twin, top))
    if (twin->code == op->code && is_same_place(twin->location, op->location)) {
      comparison->next_twin = op_walk_next(twin, top);
      return twin;
    }
  return NULL;
}

static unsigned marks_of(const Comparison *comparison, const Op *op, int operand) {
  return comparison->marks[op_operand(op, operand)->id];
}

static unsigned marks_of_operands(const Comparison *comparison, const Op *op) {
  unsigned marks = 0;
  for (int i = 0; i < op->operands.count; i++)
    marks |= marks_of(comparison, op, i);
  return marks;
}

// ---- Arithmetic

static bool is_plain_size(unsigned marks) {
  return (marks & (HOLDS_SIZE | COUNTS_TILES)) == HOLDS_SIZE;
}

// Of a product of which one factor is a size.
static unsigned marks_of_scaling(const Comparison *comparison, const Op *op, int other) {
  unsigned marks = marks_of_operands(comparison, op);
  if (marks & COUNTS_TILES)
    return marks & ~(COUNTS_TILES | HOLDS_SIZE);
  return value_is(value_origin(op_operand(op, other)), OP_CONSTANT) ? marks : marks | SCALES_OTHER;
}

static unsigned marks_of_elementwise(const Comparison *comparison, const Op *op) {
  unsigned marks = marks_of_operands(comparison, op);
  unsigned first = marks_of(comparison, op, 0), last = comparison->marks[op_last_operand(op)->id];
  if (op_is(op, COMPARISON)) // One of positions masks a tile's edge, or skips what is masked.
    return marks & (COUNTS_TILES | BY_GRID | BY_LOOP);
  if ((op->code == OP_MULTIPLY || op->code == OP_SHIFT_LEFT) && is_plain_size(last))
    return marks_of_scaling(comparison, op, 0);
  if (op->code == OP_MULTIPLY && is_plain_size(first))
    return marks_of_scaling(comparison, op, 1);
  bool rounds_down = op->code == OP_DIVIDE || op->code == OP_SHIFT_RIGHT;
  if (last & IS_SIZED && (rounds_down || op->code == OP_CEIL_DIVIDE))
    return marks | COUNTS_TILES | (rounds_down && !(first & IS_SIZED) ? DROPS_REST : 0);
  return marks;
}

// ---- Tiles

static const unsigned cuts[] = {CUT_ROWS, CUT_COLUMNS};

static unsigned move_marks(unsigned marks, unsigned from, unsigned to) {
  return (marks & from) / bits_lowest(from) * bits_lowest(to);
}

static unsigned combine_along(unsigned marks, int axis) {
  return (marks & ~cuts[axis]) | move_marks(marks, cuts[axis], IS_PARTIAL);
}

static unsigned marks_of_take(const Comparison *comparison, const Op *take) {
  unsigned marks = marks_of(comparison, take, 0);
  for (int axis = 0; axis < 2; axis++) {
    Value *positions = take_positions(take, axis);
    if (!value_is(value_origin(positions), OP_IOTA))
      marks |= move_marks(marks, cuts[axis], IS_PARTIAL) | comparison->marks[positions->id];
  }
  return marks;
}

static unsigned marks_of_result(const Comparison *comparison, const Op *op) {
  unsigned marks = marks_of_operands(comparison, op);
  if (op_is(op, ELEMENTWISE))
    return marks_of_elementwise(comparison, op);
  if (op->code == OP_TAKE)
    return marks_of_take(comparison, op);
  if (op->code == OP_REDUCE)
    return combine_along(marks, op->reduction.axis);
  if (op->code == OP_DOT)
    return combine_along(marks_of(comparison, op, DOT_LEFT), 1) |
           combine_along(marks_of(comparison, op, DOT_RIGHT), 0) |
           marks_of(comparison, op, DOT_ACCUMULATOR);
  if (op->code == OP_TRANSPOSE)
    return (marks & ~(CUT_ROWS | CUT_COLUMNS)) | move_marks(marks, CUT_ROWS, CUT_COLUMNS) |
           move_marks(marks, CUT_COLUMNS, CUT_ROWS);
  return marks;
}

// A range whose extent differs must move on by that much too.
static bool mark_access(Comparison *comparison, const Op *access) {
  const Op *twin = find_twin(comparison, access);
  for (int axis = 0; twin && axis < access->slice.rank; axis++) {
    unsigned start = comparison->marks[slice_start(access, axis)->id];
    if (twin->slice.extents[axis] == access->slice.extents[axis])
      continue;
    if (!(start & IS_SIZED))
      return false;
    for (int side = 0; side < 2 && access->results.count; side++)
      if (slice_axis(&access->slice, side) == axis)
        comparison->marks[op_result(access)->id] |=
            cuts[side] & (start & MOVES_IN_LOOP ? BY_LOOP : BY_GRID);
  }
  if (op_is(access, WRITES_TENSOR) && comparison->marks[op_last_operand(access)->id] & HOLDS_SIZE)
    return false;
  unsigned partial = access->code == OP_ATOMIC ? 0 : IS_PARTIAL; // Atomics gather the parts.
  return !(marks_of_operands(comparison, access) & (COUNTS_TILES | SCALES_OTHER | partial));
}

// ---- Control

// False if it leaves out a rest.
static bool mark_index(Comparison *comparison, const Value *index, const Value *end) {
  comparison->marks[index->id] |= comparison->marks[end->id];
  return !(comparison->marks[end->id] & DROPS_REST);
}

static bool mark_loop(Comparison *comparison, const Op *loop) {
  unsigned *marks = comparison->marks;
  marks[loop_index(loop)->id] = (marks[loop_from(loop)->id] & ~DROPS_REST) | MOVES_IN_LOOP;
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    marks[carried.current->id] |= marks[carried.initial->id] | MOVES_IN_LOOP;
    marks[carried.result->id] |= marks[carried.initial->id];
  }
  return mark_index(comparison, loop_index(loop), loop_to(loop));
}

// After a loop, its variables have seen all of its tiles.
static void mark_yielded(Comparison *comparison, const Op *yield) {
  const Op *owner = yield->block->owner;
  for (int i = 0; i < yield->operands.count; i++) {
    unsigned marks = marks_of(comparison, yield, i);
    if (owner->code == OP_FOR)
      comparison->marks[loop_carried(owner, i).current->id] |= marks;
    comparison->marks[owner->results.items[i]->id] |=
        owner->code == OP_FOR ? marks & ~BY_LOOP : marks;
  }
}

static bool mark_op(Comparison *comparison, const Op *op) {
  bool is_same = true;
  if (op->code == OP_CONSTANT) {
    const Op *twin = find_twin(comparison, op);
    if (!twin || (twin->number != op->number && !isnan(op->number)))
      comparison->marks[op_result(op)->id] = IS_SIZED | HOLDS_SIZE;
  } else if (op->code == OP_GRID) {
    for (int axis = 0; axis < grid_rank(op); axis++)
      is_same &= mark_index(comparison, grid_index(op, axis), grid_extent(op, axis));
  } else if (op->code == OP_FOR) {
    is_same = mark_loop(comparison, op);
  } else if (op->code == OP_IF) {
    is_same = !(marks_of(comparison, op, 0) & COUNTS_TILES);
  } else if (op->code == OP_YIELD) {
    mark_yielded(comparison, op);
  } else if (op_is(op, ACCESS)) {
    is_same = mark_access(comparison, op);
  } else if (op->results.count) {
    comparison->marks[op_result(op)->id] = marks_of_result(comparison, op);
  }
  return is_same;
}

// The first walk only finds what loops carry round, such as a position that grows by a tile.
bool ir_is_retiling(Arena *arena, const Kernel *kernel, const Kernel *other) {
  Comparison comparison = {ARENA_ARRAY(arena, unsigned, kernel->value_count), other->top, NULL};
  bool is_same = true;
  for (int walk = 0; walk < 2; walk++) {
    comparison.next_twin = other->top->first;
    is_same = true;
    WALK_OPS(op, kernel->top) {
      is_same &= mark_op(&comparison, op);
    }
  }
  return is_same;
}
