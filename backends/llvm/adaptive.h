// Accesses whose pieces may not be aligned (see Slice). Each asks at run time how its own tensor
// lies, and takes the widest way that this allows.
#ifndef BACKENDS_LLVM_ADAPTIVE_H
#define BACKENDS_LLVM_ADAPTIVE_H

#include "backends/llvm/shared.h"
#include "backends/llvm/window.h"

// How a slice lies in its tensor. It is the same in all threads.
typedef struct Footing {
  Window corner;
  Ref low_bits; // Those of its address, its first column's offset and its strides, ORed.
} Footing;

Footing find_footing(Emitter *emitter, const Op *op);

// Whether every piece of this many elements starts on a multiple of its size.
Ref emit_is_aligned(Emitter *emitter, const Footing *footing, int width);

// Whether all of so many rows (side 0) or columns (1) from the window's first are
// in range. Null stands for true.
Ref emit_are_in_range(Emitter *emitter, const Window *window, int side, int count);

void emit_adaptive_load(Emitter *emitter, const Op *op, const Holder *holder, Ref *values);
void emit_adaptive_store(Emitter *emitter, const Op *op, const Holder *holder, const Ref *values);

// The same as that load, where the pieces are known not to be aligned.
void emit_unaligned_load(Emitter *emitter, const Op *op, const Footing *footing,
                         const Holder *holder, Ref *values);

// adaptive_copies.c: into a ring that cp.async fills, of the columns of `part` from `first` on.
void emit_adaptive_copy(Emitter *emitter, const Op *op, const SharedTile *tile, Type part,
                        int first);

// global.c: the ways in which every piece is aligned, and wholly in range or wholly out.
void emit_piece_loads(Emitter *emitter, const Op *op, Window window, const Holder *holder,
                      int width, Ref *values);
void emit_piece_stores(Emitter *emitter, const Op *op, Window window, const Holder *holder,
                       int width, const Ref *values);
InstructionCode load_instruction(const Emitter *emitter, const Op *load);

// The holder of a part of a tile that starts at this column.
Holder holder_from_column(Emitter *emitter, Holder holder, int first);

#endif
