// The names declared in each scope of a PTX module, for reader.c.
#ifndef ISA_PTX_NAMES_H
#define ISA_PTX_NAMES_H

#include "isa/ptx/reader.h"

typedef struct PtxScope {
  const struct PtxScope *parent;
} PtxScope;

typedef struct PtxName {
  const PtxScope *scope;
  const char *text;
  int range; // `%r<9>` has the text "%r" and the range 9; a plain name has 0.
  PtxOperandKind kind;
  PtxVariable *variable;
  PtxFunction *function;
  int instruction;
  struct PtxName *next;
} PtxName;

typedef struct PtxNames {
  Arena *arena;
  PtxName *buckets[4096];
} PtxNames;

// The entry for a name or a range in just this scope. A new one has the kind PTX_OPERAND_NONE.
PtxName *ptx_names_declare(PtxNames *names, const PtxScope *scope, const char *text, int range);

// The nearest declaration that covers `text`, which may be a range; or null.
PtxName *ptx_names_find(PtxNames *names, const PtxScope *scope, const char *text);

bool ptx_is_special_register(const char *text);

#endif
