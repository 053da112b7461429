// The operands, results and regions of ops, by name.
#ifndef IR_OPERANDS_H
#define IR_OPERANDS_H

#include "ir/ir.h"
#include "support/dot.h"

// ---- Any dot: accumulator + left * right

static inline Value *dot_left(const Op *dot) {
  return op_operand(dot, DOT_LEFT);
}

static inline Value *dot_right(const Op *dot) {
  return op_operand(dot, DOT_RIGHT);
}

static inline Value *dot_accumulator(const Op *dot) {
  return op_operand(dot, DOT_ACCUMULATOR);
}

// Of a sparse dot's left operand.
static inline Value *dot_indices(const Op *dot) {
  return op_operand(dot, DOT_INDICES);
}

// ---- `expand`

static inline Value *expansion_values(const Op *expand) {
  return op_operand(expand, 0);
}

static inline Value *expansion_indices(const Op *expand) {
  return op_operand(expand, 1);
}

// ---- `take` and `look_up`

enum { TAKE_SOURCE, TAKE_ROWS };

static inline Value *take_source(const Op *take) {
  return op_operand(take, TAKE_SOURCE);
}

// For each element of the result, its row (axis 0) or its column (1) in the source.
static inline Value *take_positions(const Op *take, int axis) {
  return op_operand(take, TAKE_ROWS + axis);
}

// ---- Any access

static inline Value *slice_start(const Op *access, int axis) {
  return op_operand(access, axis);
}

static inline Value *slice_limit(const Op *access, int axis) {
  return op_operand(access, access->slice.rank + axis);
}

// The starts and the limits. The access's other operands follow them.
static inline int slice_operand_count(const Op *access) {
  return 2 * access->slice.rank;
}

// What a store or an atomic writes.
static inline Value *stored_value(const Op *store) {
  return op_operand(store, slice_operand_count(store));
}

// The tile or the scalar that a load gives, or that another access writes.
static inline Value *accessed_tile(const Op *access) {
  return access->code == OP_LOAD ? op_result(access) : stored_value(access);
}

// What an atomic found in the tensor; null if that is not wanted, or for any other op.
static inline Value *old_values(const Op *op) {
  return op->code == OP_ATOMIC && op->results.count ? op_result(op) : NULL;
}

static const Opcode atomic_combines[] = {OP_ADD, OP_MAXIMUM, OP_MINIMUM};

// As the language has it.
static inline const char *atomic_name(Opcode combine) {
  if (combine == OP_ADD)
    return "atomic_add";
  return combine == OP_MAXIMUM ? "atomic_max" : "atomic_min";
}

// Of a read whose slice is guarded.
static inline Value *read_guard(const Op *read) {
  return op_operand(read, slice_operand_count(read));
}

// Of a read in a steady state: the loop's index, and the first value of that.
static inline Value *read_index(const Op *read) {
  return op_operand(read, slice_operand_count(read));
}

static inline Value *read_first_index(const Op *read) {
  return op_operand(read, slice_operand_count(read) + 1);
}

// Of a load or a copy, less any cursor.
static inline int read_operand_count(const Op *read) {
  return slice_operand_count(read) + (read->slice.is_guarded ? 1 : 0) +
         (read->slice.is_steady ? 2 : 0);
}

// ---- Regions

static inline Block *op_region(const Op *op, int index) {
  return op->regions.items[index];
}

static inline Op *region_yield(const Block *region) {
  return region->last;
}

// What a region gives for its op's result of this index.
static inline Value *region_yielded(const Block *region, int index) {
  return op_operand(region_yield(region), index);
}

// ---- `grid`

static inline Op *kernel_grid(const Kernel *kernel) {
  return kernel->top->last;
}

static inline Block *grid_body(const Op *grid) {
  return op_region(grid, 0);
}

static inline int grid_rank(const Op *grid) {
  return grid->operands.count;
}

static inline Value *grid_extent(const Op *grid, int axis) {
  return op_operand(grid, axis);
}

static inline Value *grid_index(const Op *grid, int axis) {
  return grid_body(grid)->arguments.items[axis];
}

// ---- `if`

enum { BRANCH_THEN, BRANCH_ELSE };

static inline Value *branch_condition(const Op *branch) {
  return op_operand(branch, 0);
}

static inline Block *branch_then(const Op *branch) {
  return op_region(branch, BRANCH_THEN);
}

static inline Block *branch_else(const Op *branch) {
  return op_region(branch, BRANCH_ELSE);
}

// ---- `for`

enum { LOOP_FROM, LOOP_TO, LOOP_FIRST_INITIAL }; // Its operands.
enum { LOOP_INDEX, LOOP_FIRST_CURRENT };         // Its body's arguments.

static inline Block *loop_body(const Op *loop) {
  return op_region(loop, 0);
}

static inline Value *loop_from(const Op *loop) {
  return op_operand(loop, LOOP_FROM);
}

static inline Value *loop_to(const Op *loop) {
  return op_operand(loop, LOOP_TO);
}

static inline Value *loop_index(const Op *loop) {
  return loop_body(loop)->arguments.items[LOOP_INDEX];
}

static inline bool op_is_grid_loop(const Op *op) {
  return op->code == OP_FOR && op->loop.kind == LOOP_OVER_GRID;
}

// A value that a loop carries from each iteration to the next, under its four names:
//
//     %result = for %from, %to, %initial (%index, %current) {
//       ...
//       yield %next
//     }
typedef struct Carried {
  Value *initial, *current, *next, *result;
} Carried;

static inline int loop_carried_count(const Op *loop) {
  return loop->results.count;
}

static inline Carried loop_carried(const Op *loop, int index) {
  return (Carried){.initial = op_operand(loop, LOOP_FIRST_INITIAL + index),
                   .current = loop_body(loop)->arguments.items[LOOP_FIRST_CURRENT + index],
                   .next = region_yielded(loop_body(loop), index),
                   .result = loop->results.items[index]};
}

// Those of all the carried values, in order.
static inline Value *const *loop_initial_values(const Op *loop) {
  return loop->operands.items + LOOP_FIRST_INITIAL;
}

static inline Value *const *loop_current_values(const Op *loop) {
  return loop_body(loop)->arguments.items + LOOP_FIRST_CURRENT;
}

// The index of the carried value whose `current` this is, or -1.
int loop_find_carried(const Op *loop, const Value *current);

#endif
