// Has the code that follows compute its addresses anew, where keeping them would crowd the
// registers. Both may change `emitter->thread`, which the caller restores at the end of the block.
#ifndef BACKENDS_LLVM_RENEWAL_H
#define BACKENDS_LLVM_RENEWAL_H

#include "backends/llvm/emitter.h"

void renew_addresses_in(Emitter *emitter, const Block *block);
void renew_addresses_after(Emitter *emitter, const Op *op);

#endif
