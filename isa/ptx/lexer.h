// Splits PTX text into tokens, for reader.c.
#ifndef ISA_PTX_LEXER_H
#define ISA_PTX_LEXER_H

#include "support/diagnostics.h"

#include <stdint.h>

typedef enum PtxTokenKind {
  PTX_TOKEN_END,
  PTX_TOKEN_NAME,    // `add`, `%r1`, `$L__BB0_2`, `_`
  PTX_TOKEN_DOTTED,  // `.reg`, `.shared::cta`, `.2d`
  PTX_TOKEN_INTEGER, // In `bits`.
  PTX_TOKEN_F32,     // `0f3F800000`, in `bits`.
  PTX_TOKEN_F64,     // `0d...` or a decimal fraction, in `bits`.
  PTX_TOKEN_STRING,
  PTX_TOKEN_PUNCTUATION,
  PTX_TOKEN_DWARF_LINE, // `@@DWARF` and the rest of its line.
  PTX_TOKEN_INVALID     // `problem` says why.
} PtxTokenKind;

typedef struct PtxToken {
  PtxTokenKind kind;
  const char *start, *problem;
  size_t length;
  uint64_t bits;
  Location location;
} PtxToken;

typedef struct PtxLexer {
  const char *at, *end, *line_start;
  int line;
} PtxLexer;

PtxLexer ptx_lexer_start(const Source *source);
PtxToken ptx_lexer_next(PtxLexer *lexer);

#endif
