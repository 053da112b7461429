// Reads and writes tiles in shared memory.
#ifndef BACKENDS_LLVM_SHARED_H
#define BACKENDS_LLVM_SHARED_H

#include "backends/llvm/emitter.h"

typedef struct SharedTile {
  Ref address;
  LinearMap offsets;
  PanelGap gap;
  Element stored, held;   // Elements are cast on the way.
  const LinearMap *order; // Register bits that should land side by side, or null.
  Coordinate origin;      // Of the part that is meant.
} SharedTile;

typedef struct SharedAddress {
  Ref base;
  int offset;
} SharedAddress;

// panel_gap_close, of an offset that has only these bits.
Ref emit_closed_offset(Emitter *emitter, PanelGap gap, uint32_t bits, Ref offset);

SharedTile shared_tile(const Buffer *buffer, Ref address, Element held);
SharedAddress shared_address(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                             Coordinate at);
void shared_read(Emitter *emitter, const SharedTile *tile, const Holder *holder, Coordinate origin,
                 Ref *values);
void shared_write(Emitter *emitter, const SharedTile *tile, const Holder *holder, Ref guard,
                  const Ref *values);

// split_words.c: the same as shared_read, if lanes divide the tile's words; else false.
bool shared_read_split_words(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                             Ref *values);

#endif
