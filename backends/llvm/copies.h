// Copies into shared memory that the threads make themselves.
#ifndef BACKENDS_LLVM_COPIES_H
#define BACKENDS_LLVM_COPIES_H

#include "backends/llvm/shared.h"
#include "backends/llvm/window.h"

// One cp.async for each `width` elements that the holder has.
void emit_async_pieces(Emitter *emitter, const Window *window, const SharedTile *tile,
                       const Holder *holder, int width);

// A `copy` whose pieces may be too narrow for cp.async, by `warps` warps, of which this is
// `thread`.
void emit_side_copy(Emitter *emitter, const Op *op, Ref destination, Ref thread, int warps);

#endif
