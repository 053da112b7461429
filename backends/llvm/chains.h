// A chain is a run of loads and elementwise ops. The emitter does each op for all of a thread's
// elements before the next, and leaves it to ptxas to interleave them.
#ifndef BACKENDS_LLVM_CHAINS_H
#define BACKENDS_LLVM_CHAINS_H

#include "backends/llvm/emitter.h"

// The last op of the chain that starts at `first`, if ptxas would spill in it. Else null.
const Op *crowded_chain_end(const Emitter *emitter, const Op *first);

// Reorders the code of a chain that has just been emitted, so that it finishes one element before
// it starts on the next. That code follows `before`, or starts its block if that is null.
void interleave_chain(Emitter *emitter, const Op *first, const Op *last, Ref before);

#endif
