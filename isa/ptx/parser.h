// What the parts of the PTX reader share. reader.c reads functions and statements, and the
// others what their headings below say. The first error ends the reading, by a jump to `on_error`.
#ifndef ISA_PTX_PARSER_H
#define ISA_PTX_PARSER_H

#include "isa/ptx/lexer.h"
#include "isa/ptx/names.h"

typedef struct PtxParser {
  Arena *arena;
  Diagnostics *diagnostics;
  jmp_buf on_error;
  PtxLexer lexer;
  PtxToken token;
  int previous_line; // Of the token before.
  int depth;
  PtxModule *module;
  PtxFunction *function; // Null between functions.
  PtxPosition position;  // By the last `.loc` in that function.
  const PtxScope *scope;
  PtxScope module_scope, unknown_directives;
  LIST(const PtxScope *) instruction_scopes;
  PtxNames names;
} PtxParser;

// Where a directive stands. These are bits, so that a table can list several.
typedef enum PtxPlace {
  PTX_IN_MODULE = 1 << 0,
  PTX_IN_BODY = 1 << 1,
  PTX_IN_KERNEL_HEADER = 1 << 2,
  PTX_IN_FUNCTION_HEADER = 1 << 3,
  PTX_IN_PROTOTYPE = 1 << 4,
} PtxPlace;

// Tokens and operands: parser.c.

PRINTF_LIKE(3) _Noreturn void ptx_fail(PtxParser *parser, Location at, const char *format, ...);
_Noreturn void ptx_fail_expecting(PtxParser *parser, const char *what);

// Bounds the recursion that nested text causes. Leave with `parser->depth--`.
void ptx_descend(PtxParser *parser);

void ptx_advance(PtxParser *parser);
bool ptx_is(const PtxParser *parser, const char *text);
bool ptx_accept(PtxParser *parser, const char *text);
void ptx_expect(PtxParser *parser, const char *text);
PtxToken ptx_token_after(const PtxParser *parser);

// Passes a bracket and all up to its partner, or else one token.
void ptx_skip_group(PtxParser *parser);

// These add to the module's notes. A phrase is one of rules/directives.def.
bool ptx_accept_noted(PtxParser *parser, const char *text);
void ptx_note_construct(PtxParser *parser, Location at, const char *phrase);

// Takes a token of this kind and returns its text, less any leading dot.
const char *ptx_parse_word(PtxParser *parser, PtxTokenKind kind, const char *what);

// A name comes back as a variable with only `name` set: labels may be declared later.
PtxOperand ptx_parse_operand(PtxParser *parser);
void ptx_parse_operands(PtxParser *parser, PtxOperand *group, const char *closer);

// Constant expressions: expression.c.

typedef struct PtxConstant {
  PtxOperandKind kind; // An integer, f32 or f64.
  uint64_t bits;
} PtxConstant;

PtxConstant ptx_parse_constant(PtxParser *parser);
uint64_t ptx_parse_integer(PtxParser *parser);
int ptx_parse_count(PtxParser *parser);

// Variables and parameters: variables.c.

bool ptx_starts_variable(const PtxParser *parser);
void ptx_parse_variables(PtxParser *parser, PtxLinkage linkage);
void ptx_parse_parameters(PtxParser *parser, PtxVariables *parameters, PtxRole role);
void ptx_add_variable(PtxParser *parser, PtxName *name, PtxVariable variable);

// Reads `.attribute(.managed)`, if it is there. Returns the last attribute that it knows, or null.
const char *ptx_parse_attributes(PtxParser *parser);

// Passes the `[2]` of `.const[2]`, if it is there.
void ptx_skip_bank(PtxParser *parser);

// Directives that declare nothing: directives.c.

void ptx_parse_header_directives(PtxParser *parser, PtxFunction *function, PtxPlace place);
bool ptx_skip_annotation(PtxParser *parser, PtxPlace place);
bool ptx_is_unknown_directive(const PtxParser *parser);

// These warn of it. A word may have arguments in parentheses; it comes back less its dot.
const char *ptx_skip_unknown_word(PtxParser *parser);
void ptx_skip_unknown_statement(PtxParser *parser, PtxPlace place);

// Names in scopes: variables.c.

PtxName *ptx_declare(PtxParser *parser, const char *text, int range, Location location);
void ptx_resolve(PtxParser *parser, const PtxScope *scope, PtxOperand *operand);

#endif
