// Arithmetic on pairs of f16 or bf16 in one word, and the casts that are made of it.
#ifndef BACKENDS_LLVM_PAIRS_H
#define BACKENDS_LLVM_PAIRS_H

#include "backends/llvm/fields.h"

// pairs.c

// Whether the target adds, subtracts and multiplies this type in pairs.
bool has_pair_arithmetic(const Emitter *emitter, Element element);
int pair_distance(const Value *tile); // How far apart the registers of its pairs are.
Ref emit_number_pair(Emitter *emitter, Element element, double low, double high);
Ref emit_pair_binary(Emitter *emitter, Opcode code, Element element, Ref a, Ref b);

// small_casts.c: exact casts. Each is null if the integers are too large, or the target too old.

Ref emit_small_to_f32(Emitter *emitter, Integer integer);
Ref emit_small_pair(Emitter *emitter, const Integer pair[2], Element to);

// Of `pair - offsets`, at the cost of the first alone if the offsets serve many pairs.
Ref emit_small_difference(Emitter *emitter, const Integer pair[2], const Integer offsets[2],
                          Element to);

#endif
