// Why an instruction cannot be used, as a value that can be compared, kept and worded later.
#ifndef ISA_INSTRUCTIONS_OBJECTION_H
#define ISA_INSTRUCTIONS_OBJECTION_H

#include "isa/targets/target.h"
#include "support/arena.h"
#include "support/dot.h"
#include "support/storage.h"

// Beside each kind is the member of Objection that holds its details.
typedef enum ObjectionKind {
  OBJECTION_NONE,
  OBJECTION_NEEDS_PTX_VERSION,  // number, as 10 * major + minor
  OBJECTION_NEEDS_TARGET,       // target
  OBJECTION_NEEDS_TENSOR_CORES, // target
  OBJECTION_ONLY_EMULATED,      // target
  OBJECTION_FAMILY_RULED_OUT,   // newest_family
  OBJECTION_NEEDS_DEPTH,        // number
  OBJECTION_NEEDS_RESULT_SIZE,  // size
  OBJECTION_NEEDS_WARPS,        // number
  OBJECTION_NEEDS_STORAGE,      // storage
} ObjectionKind;

typedef struct Objection {
  ObjectionKind kind;
  union {
    struct {
      int needed, actual;
    } number;
    struct {
      int needed_rows, needed_columns, rows, columns;
    } size;
    struct {
      const Target *needed; // The first that has the instruction.
      const Target *actual; // If null, the words hold for every target with this objection.
    } target;
    struct {
      DotOperand operand;
      Storage needed;
    } storage;
    const char *newest_family; // That `--mma` allows.
  };
} Objection;

// A name for programs, such as "needs-target". It never changes.
const char *objection_name(ObjectionKind kind);

// What follows "it" in a message, as in "needs sm_80 or later, not sm_75". Null for none.
const char *objection_text(Arena *arena, Objection objection);

#endif
