// Reads PTX text into a tree, with every name resolved and every part located.
// It knows the grammar, not the instructions: an opcode and its modifiers are just words.
#ifndef ISA_PTX_READER_H
#define ISA_PTX_READER_H

#include "support/diagnostics.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum PtxSpace {
  PTX_SPACE_REGISTER,
  PTX_SPACE_GLOBAL,
  PTX_SPACE_CONST,
  PTX_SPACE_SHARED,
  PTX_SPACE_LOCAL,
  PTX_SPACE_PARAM,
  PTX_SPACE_COUNT
} PtxSpace;

extern const char *const ptx_space_names[PTX_SPACE_COUNT]; // With their dots.

typedef enum PtxLinkage {
  PTX_LINKAGE_NONE,
  PTX_LINKAGE_EXTERN,
  PTX_LINKAGE_VISIBLE, // Or weak.
  PTX_LINKAGE_COMMON
} PtxLinkage;

typedef enum PtxRole {
  PTX_ROLE_VARIABLE,
  PTX_ROLE_KERNEL_PARAMETER,
  PTX_ROLE_PARAMETER, // Of a `.func`, as is a result.
  PTX_ROLE_RESULT
} PtxRole;

typedef enum PtxOperandKind {
  PTX_OPERAND_NONE,
  PTX_OPERAND_VARIABLE, // `variable`, plus the offset in `bits`. Registers are variables too.
  PTX_OPERAND_SPECIAL,  // `name`, such as "%tid.x".
  PTX_OPERAND_LABEL,    // `bits` is the index of the instruction that it marks.
  PTX_OPERAND_FUNCTION, // `function`
  PTX_OPERAND_INTEGER,  // `bits`
  PTX_OPERAND_F32,      // `bits`
  PTX_OPERAND_F64,      // `bits`
  PTX_OPERAND_SINK,     // `_`
  PTX_OPERAND_VECTOR,   // `{a, b}`, in `items`.
  PTX_OPERAND_ADDRESS,  // `[a+4]` or `[map, {x, y}]`, in `items`.
  PTX_OPERAND_PAIR,     // `d|p`, in `items`.
  PTX_OPERAND_DERIVED,  // Made from a variable: `v.x`, `a.b0`, `-a`, `0xFF(a)`, `a[1]`.
  PTX_OPERAND_LIST      // `(a, b)` of a call, in `items`.
} PtxOperandKind;

typedef struct PtxOperand {
  PtxOperandKind kind;
  Location location;
  bool is_negated; // `!p`
  const char *name;
  uint64_t bits;
  const struct PtxVariable *variable;
  const struct PtxFunction *function;
  LIST(struct PtxOperand) items;
} PtxOperand;

typedef struct PtxVariable {
  const char *name, *type; // The type has no dot: "b32", "pred".
  Location location;
  PtxSpace space;
  PtxRole role;
  const char *attribute; // ".managed", ".unified" or null.
  bool is_extern, has_linkage, is_array;
  int lanes; // The 2 of `.v2`, or 1.
  int element_bytes, alignment;
  int64_t bytes;                // 0 for an array of no stated size.
  int index;                    // Numbers all the variables of the module, from 0.
  LIST(PtxOperand) initializer; // Nested braces are flattened.
} PtxVariable;

typedef LIST(PtxVariable *) PtxVariables;

// What the last `.loc` before an instruction says. The line is 0 if there is none.
typedef struct PtxPosition {
  int file, line;
} PtxPosition;

// `label: .branchtargets a, b;` is kept as an instruction whose opcode is ".branchtargets".
typedef struct PtxInstruction {
  Location location;
  PtxPosition position;
  PtxOperand guard; // PTX_OPERAND_NONE if it always runs.
  const char *opcode;
  LIST(const char *) modifiers; // In the order written, without dots.
  LIST(PtxOperand) operands;
} PtxInstruction;

// What stands between a function's parameters and its body: `.maxntid 128, 1, 1`.
typedef struct PtxDirective {
  const char *name; // Without its dot.
  Location location;
  LIST(int) values;
} PtxDirective;

typedef struct PtxFunction {
  const char *name;
  Location location;
  PtxLinkage linkage;
  bool is_entry, has_body;
  PtxVariables parameters, results;
  PtxVariables variables; // Of all its scopes. Of `%r<9>`, only the registers that are used.
  LIST(PtxDirective) directives;
  LIST(PtxInstruction) instructions;
} PtxFunction;

// Where something stands that only legality depends on.
typedef struct PtxNote {
  const char *text; // A word less its dot, such as "weak"; or a phrase, "a bank of constants".
  Location location;
  bool is_construct; // The text is a phrase.
} PtxNote;

// `.file 1 "k.cu"`
typedef struct PtxFile {
  int number;
  const char *name; // Without its quotes.
} PtxFile;

typedef struct PtxModule {
  int version; // 8.7 is 87.
  const char *target;
  Location version_location, target_location;
  int address_size;
  int variable_count;
  PtxVariables variables; // Those declared outside functions.
  LIST(PtxFunction *) functions;
  LIST(PtxNote) notes;
  LIST(PtxFile) files;
} PtxModule;

// Reads `diagnostics->source` into `diagnostics->arena`. Null after an error. It warns of
// nothing but directives that it does not know.
PtxModule *ptx_read(Diagnostics *diagnostics);

// Null if the function has no such directive.
const PtxDirective *ptx_find_directive(const PtxFunction *function, const char *name);

// A texture, sampler or surface, which is read as a handle of 8 bytes.
bool ptx_is_opaque(const char *type);

// The opcode with its modifiers: "ld.global.f32".
const char *ptx_spelling(Arena *arena, const PtxInstruction *instruction);

#endif
