// Picks bytes from words. A choice between two words, before or after that, costs no instruction:
// it becomes a choice of the places, which is the same for many words.
#ifndef BACKENDS_LLVM_PERMUTE_H
#define BACKENDS_LLVM_PERMUTE_H

#include "backends/llvm/emitter.h"

// `places` has a hexadecimal digit for each byte: from 0 in `low`, and from 4 in `high`.
Ref emit_byte_pick(Emitter *emitter, Ref low, Ref high, unsigned places);

Ref emit_word_choice(Emitter *emitter, Ref condition, Ref if_true, Ref if_false);

#endif
