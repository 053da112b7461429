// Picks bytes from words. A choice between two words, before or after that, costs no instruction:
// it becomes a choice of the places, which is the same for many words.
#ifndef BACKENDS_LLVM_PERMUTE_H
#define BACKENDS_LLVM_PERMUTE_H

#include "backends/llvm/emitter.h"

enum { IN_ORDER = 0x3210 }; // The places that leave a word as it is.

// Four of the eight bytes of two words. `places` has a hexadecimal digit for each, low first, which
// counts from 0 in `low` and from 4 in `high`.
Ref emit_permutation(Emitter *emitter, Ref low, Ref high, Ref places);

// The same for constant places. It looks through what made the words.
Ref word_permute(Emitter *emitter, Ref low, Ref high, unsigned places);

// A word less its low `bytes`, which may differ from lane to lane; its top is then unspecified. It
// costs nothing if its bytes are only permuted.
Ref word_skip_bytes(Emitter *emitter, Ref word, Ref bytes);

// Whether word_skip_bytes made it.
bool word_has_skipped_bytes(Emitter *emitter, Ref word);

// Each byte moves down by less than 8 bits, and its top is unspecified.
Ref word_lower_bytes(Emitter *emitter, Ref word, int bits);

// If an adaptive load shifted this word, shifts it here instead, so that it is awaited only now.
Ref word_shift_late(Emitter *emitter, Ref word);

Ref emit_word_choice(Emitter *emitter, Ref condition, Ref if_true, Ref if_false);

#endif
