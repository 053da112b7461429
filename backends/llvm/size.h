// The limits on generated code.
#ifndef BACKENDS_LLVM_SIZE_H
#define BACKENDS_LLVM_SIZE_H

#include "backends/llvm/emitter.h"

void size_begin_entry(Emitter *emitter);

// Counts what has been built since the last call. Past a limit, it blames `op` and jumps to
// emitter->size.on_excess.
void size_count(Emitter *emitter, const Op *op);

// For code that was reordered after it was counted.
void size_skip_to_end(Emitter *emitter);

#endif
