// Packs elements into the 16-, 32- and 64-bit words that instructions take, and unpacks them.
#ifndef BACKENDS_LLVM_WORDS_H
#define BACKENDS_LLVM_WORDS_H

#include "backends/llvm/emitter.h"

// The words in which one instruction takes or gives `count` elements.
typedef struct WordFormat {
  Element element;
  int count, word_count;
  LLVMTypeRef word;
  const char *suffix; // As in ".v4.b32".
} WordFormat;

WordFormat word_format(Emitter *emitter, Element element, int count);
void words_pack(Emitter *emitter, const WordFormat *format, const Ref *elements, Ref *words);
void words_unpack(Emitter *emitter, const WordFormat *format, const Ref *words, Ref *elements);

// As one word, and back.
Ref word_pack(Emitter *emitter, Element element, const Ref *elements, int count);
void word_unpack(Emitter *emitter, Element element, Ref word, Ref *elements, int count);

// Two or four bytes, from the bottom of an i32. Unlike word_pack, it takes them as they are.
Ref word_join_bytes(Emitter *emitter, const Ref *elements, int count);

#endif
