// Follows the constants in which two kernels differ, as one would check units. In
//
//     grid (i < cdiv(M, BM)) { y[i*BM +: BM] = ...; totals[i] = ... }
//
// `i` counts tiles, and `i*BM` elements again. So `y` is the same for any BM, and `totals` is not.
#include "ir/retiling.h"

#include "ir/operands.h"

enum {
  IS_SIZED = 1 << 0,     // It depends on a constant that differs.
  COUNTS_TILES = 1 << 1, // It comes from a quotient by such a size.
  DROPS_REST = 1 << 2,   // That was rounded down, so a last, partial tile does not count.
};

typedef struct Comparison {
  unsigned char *marks; // By value.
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

static unsigned marks_of_operands(const Comparison *comparison, const Op *op) {
  unsigned marks = 0;
  for (int i = 0; i < op->operands.count; i++)
    marks |= comparison->marks[op_operand(op, i)->id];
  return marks;
}

static unsigned marks_of_elementwise(const Comparison *comparison, const Op *op) {
  unsigned marks = marks_of_operands(comparison, op);
  unsigned first = comparison->marks[op_operand(op, 0)->id];
  unsigned last = comparison->marks[op_last_operand(op)->id];
  if (op_is(op, COMPARISON))
    return 0;
  if (op->code == OP_MULTIPLY && (first == IS_SIZED || last == IS_SIZED))
    return marks & ~COUNTS_TILES;
  if (op->code == OP_SHIFT_LEFT && last == IS_SIZED)
    return marks & ~COUNTS_TILES;
  bool rounds_down = op->code == OP_DIVIDE || op->code == OP_SHIFT_RIGHT;
  if (last & IS_SIZED && (rounds_down || op->code == OP_CEIL_DIVIDE))
    return marks | COUNTS_TILES | (rounds_down && !first ? DROPS_REST : 0);
  return marks;
}

// A range whose extent differs must move on by that much too.
static bool is_same_access(Comparison *comparison, const Op *access) {
  const Op *twin = find_twin(comparison, access);
  for (int axis = 0; twin && axis < access->slice.rank; axis++)
    if (twin->slice.extents[axis] != access->slice.extents[axis] &&
        !(comparison->marks[slice_start(access, axis)->id] & IS_SIZED))
      return false;
  return !(marks_of_operands(comparison, access) & COUNTS_TILES);
}

// False if it leaves out a rest.
static bool mark_index(Comparison *comparison, const Value *index, const Value *end) {
  comparison->marks[index->id] |= comparison->marks[end->id];
  return !(comparison->marks[end->id] & DROPS_REST);
}

static bool mark_loop(Comparison *comparison, const Op *loop) {
  unsigned char *marks = comparison->marks;
  marks[loop_index(loop)->id] = marks[loop_from(loop)->id] & ~DROPS_REST;
  for (int i = 0; i < loop_carried_count(loop); i++) {
    Carried carried = loop_carried(loop, i);
    marks[carried.current->id] |= marks[carried.initial->id];
    marks[carried.result->id] |= marks[carried.initial->id];
  }
  return mark_index(comparison, loop_index(loop), loop_to(loop));
}

static void mark_yielded(Comparison *comparison, const Op *yield) {
  const Op *owner = yield->block->owner;
  for (int i = 0; i < yield->operands.count; i++) {
    unsigned marks = comparison->marks[op_operand(yield, i)->id];
    comparison->marks[owner->results.items[i]->id] |= marks;
    if (owner->code == OP_FOR)
      comparison->marks[loop_carried(owner, i).current->id] |= marks;
  }
}

static bool mark_op(Comparison *comparison, const Op *op) {
  bool is_same = true;
  if (op->code == OP_CONSTANT) {
    const Op *twin = find_twin(comparison, op);
    bool is_integer = !element_info[op_result(op)->type.element].is_float;
    if (is_integer && (!twin || twin->number != op->number))
      comparison->marks[op_result(op)->id] = IS_SIZED;
  } else if (op->code == OP_GRID) {
    for (int axis = 0; axis < grid_rank(op); axis++)
      is_same &= mark_index(comparison, grid_index(op, axis), grid_extent(op, axis));
  } else if (op->code == OP_FOR) {
    is_same = mark_loop(comparison, op);
  } else if (op->code == OP_YIELD) {
    mark_yielded(comparison, op);
  } else if (op_is(op, ACCESS)) {
    is_same = is_same_access(comparison, op);
  } else if (op_is(op, ELEMENTWISE)) {
    comparison->marks[op_result(op)->id] = marks_of_elementwise(comparison, op);
  } else if (op->results.count && !op_has_regions(op)) {
    comparison->marks[op_result(op)->id] = marks_of_operands(comparison, op);
  }
  return is_same;
}

// The first walk only finds what loops carry round, such as a position that grows by a tile.
bool ir_is_retiling(Arena *arena, const Kernel *kernel, const Kernel *other) {
  Comparison comparison = {ARENA_ARRAY(arena, unsigned char, kernel->value_count), other->top,
                           NULL};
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
