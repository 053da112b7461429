// The addresses of a slice's elements, and whether they are in range.
#ifndef BACKENDS_LLVM_WINDOW_H
#define BACKENDS_LLVM_WINDOW_H

#include "backends/llvm/emitter.h"

typedef struct IndexTile {
  const Value *positions;
  Ref stride, bound;
} IndexTile;

// A slice as one thread sees it. Index 0 is the tile's rows, and 1 its columns.
typedef struct Window {
  Ref address; // Of the thread's first element.
  Ref guard;   // The plain indices are in range, and the slice's own guard holds.
  Ref position[2], bound[2];
  Ref stride[2]; // In bytes; null along the tensor's last axis.
  int bytes;
  int index_count;
  IndexTile indices[MAX_RANK]; // Of a gather.
} Window;

// Where one instruction reads or writes.
typedef struct PieceAddress {
  Ref address, is_in_range;
  int offset;
} PieceAddress;

void find_walked_tensors(Emitter *emitter); // Once for each entry, before any window.

Ref stride_of(Emitter *emitter, const Slice *slice, int axis, int element_bytes); // In bytes.

Window open_window(Emitter *emitter, const Op *op, const Holder *holder);

// The same, from the window of the slice's first element. LLVM takes nothing out of a branch in a
// loop, so the thread's own part is computed where the thread's number is.
Window window_from_corner(Emitter *emitter, const Op *op, Window corner, const Holder *holder);

// Moves a window some rows on. Steps of one size need only one multiple of the stride in registers.
// The rows of a gather lie anywhere, so its window cannot move.
void window_move_down(Emitter *emitter, Window *window, int rows);

// Of the element at `at` from the thread's first.
PieceAddress address_piece(Emitter *emitter, const Window *window, Coordinate at);

#endif
