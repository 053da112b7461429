// Moves the tiles that TMA cannot, as it stops only at a tensor's own end.
#ifndef BACKENDS_LLVM_CUTS_H
#define BACKENDS_LLVM_CUTS_H

#include "backends/llvm/emitter.h"

// The part of an access by TMA that one warp moves, and where that lies in shared memory.
typedef struct Patch {
  const Op *access;
  Type type;
  Ref starts[MAX_RANK]; // In the tensor.
  Ref address;
} Patch;

// Read afresh, so that nothing which follows from it takes a producer's few registers for long.
Ref emit_lane(Emitter *emitter);

// Whether a limit hides some of the patch that the tensor's end would not.
Ref emit_is_cut(Emitter *emitter, const Patch *patch);

// All the lanes of a warp run these, and touch no memory that is out of range.
void emit_cut_load(Emitter *emitter, const Patch *patch);
void emit_cut_store(Emitter *emitter, const Patch *patch);

#endif
