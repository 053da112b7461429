// The part of a ring's ops that depends on how its tiles are copied.
#ifndef BACKENDS_LLVM_FILLS_H
#define BACKENDS_LLVM_FILLS_H

#include "backends/llvm/emitter.h"

// Whether it is a producer's ring that TMA has no part in. Each warp copies a part of every slot.
bool has_only_side_loads(const Ring *ring);

// These two narrow down the threads that run what follows, up to `rejoin`. They return null where
// the role needs no narrowing.
LLVMBasicBlockRef enter_owner(Emitter *emitter, const Ring *ring, Ref slot);
LLVMBasicBlockRef enter_issuer(Emitter *emitter, const Ring *ring);
void rejoin(Emitter *emitter, LLVMBasicBlockRef others);

// `barrier` is the slot's "full" mbarrier, if the ring has one.
void emit_fill(Emitter *emitter, const Op *copy, Ref destination, Ref barrier);

#endif
