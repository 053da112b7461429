// Where a tile's elements are in registers.
//
// Each bit of a thread's number either selects one bit of the coordinate or is ignored, in which
// case threads hold copies. A thread's registers count through the remaining bits in ascending
// order. Code finds a register by its coordinate, so reordering registers is never a conversion.
#ifndef IR_LAYOUT_H
#define IR_LAYOUT_H

#include "ir/operands.h"
#include "support/linear.h"

enum { LANE_BITS = 5 };

typedef struct Layout {
  LinearMap threads;    // The lane's bits, then the warp's.
  Coordinate registers; // The bits that `threads` leaves.
} Layout;

// All the bits of a type's coordinates.
Coordinate type_bits(Type type);

// `threads`, less what lies outside the type. This is also how a broadcast's operand, or a
// reduction's result, must be laid out.
Layout layout_of(LinearMap threads, Type type);

// The layout that reads memory best: runs of `width` along each row, then lanes, then warps.
Layout layout_blocked(Type type, int width, int warps);

Layout layout_transpose(const Layout *layout);
bool layout_equal(const Layout *a, const Layout *b);
bool value_same_layout(const Value *a, const Value *b); // Also if neither has one.

static inline int layout_size(const Layout *layout) {
  return 1 << bits_count(layout->registers);
}

// Of register `index`, relative to the thread's first element.
static inline Coordinate layout_coordinate(const Layout *layout, int index) {
  return bits_spread((uint32_t)index, layout->registers);
}

static inline int layout_register(const Layout *layout, Coordinate at) {
  return (int)bits_gather(at, layout->registers);
}

// Where a broadcast, a transposition or a pick finds the element `at` of its result, if that is
// masked by the operand's bits. A pick then adds its `column`.
Coordinate layout_source(const Op *op, Coordinate at);

// The coordinate bits that differ among the lanes of a warp, and among warps.
Coordinate layout_lane_bits(const Layout *layout);
Coordinate layout_warp_bits(const Layout *layout);

// How many neighbours along a row a thread holds, up to `most`.
int layout_run(const Layout *layout, int most);

// Whether shuffles lead from one to the other: each lane bit stays, or trades with a register bit.
bool layout_is_shuffle(const Layout *from, const Layout *to);

void layout_print(Text *out, const Layout *layout);

#endif
