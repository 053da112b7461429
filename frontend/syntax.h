// The syntax tree: what the parser makes and the checker reads. Names are not yet resolved.
#ifndef FRONTEND_SYNTAX_H
#define FRONTEND_SYNTAX_H

#include "frontend/frontend.h"
#include "frontend/lexer.h"

typedef struct Name {
  const char *text;
  Location location;
} Name;

typedef LIST(Name) NameSequence;

typedef struct Expression Expression;
typedef LIST(Expression *) ExpressionList;

// `start +: extent limit end`, of which a plain index has only the start.
typedef struct Subscript {
  Expression *start, *extent, *limit;
} Subscript;

typedef enum ExpressionKind {
  EXPRESSION_NUMBER,
  EXPRESSION_STRING,
  EXPRESSION_NAME,
  EXPRESSION_UNARY,
  EXPRESSION_BINARY,
  EXPRESSION_CALL,
  EXPRESSION_SLICE, // Also a tile's type, `f32[M, N]`.
} ExpressionKind;

struct Expression {
  ExpressionKind kind;
  const char *text;         // The name, the number, the operator, or a string less its quotes.
  Location location, start; // Of `text`, and of the whole.
  Number number;
  Opcode code;     // Of an operator.
  bool is_logical; // `!`, `&&` or `||`, rather than `~`, `&` or `|`.
  ExpressionList operands;
  LIST(Subscript) subscripts;
};

typedef struct Statement Statement;
typedef LIST(Statement *) StatementList;

typedef enum StatementKind {
  STATEMENT_LET,     // names, values
  STATEMENT_VAR,     // names, values
  STATEMENT_ASSIGN,  // names, values; `x += y` is `x = x + y`
  STATEMENT_STORE,   // slice, value
  STATEMENT_CALL,    // value
  STATEMENT_REQUIRE, // value, text
  STATEMENT_FOR,     // names (its index), value, end, body
  STATEMENT_IF,      // value, body, otherwise
} StatementKind;

struct Statement {
  StatementKind kind;
  Location location;
  NameSequence names;
  ExpressionList values; // One for each name, or a call that gives them all.
  Expression *slice, *value, *end;
  const char *text;
  StatementList body, otherwise;
};

// A kernel's constant and its default, which is null for `auto`; or a grid index and its extent.
typedef struct Definition {
  Name name;
  Expression *value;
  int step; // Of `auto(16)`; else 0.
} Definition;

typedef struct ParameterSyntax {
  Name name;
  Direction direction;
  Expression *type;
  ExpressionList shape;
  LIST(const char *) shape_texts;
  Expression *alignment; // Null if it declares none.
} ParameterSyntax;

typedef struct KernelSyntax {
  Name name;
  LIST(Definition) constants, grid;
  LIST(ParameterSyntax) parameters;
  Location grid_location;
  StatementList body;
} KernelSyntax;

typedef struct Function {
  Name name;
  NameSequence parameters;
  StatementList body;
  ExpressionList results; // Empty if it has no `return`.
} Function;

typedef struct FileSyntax {
  NameSequence imports;    // Their paths.
  StatementList constants; // The `let`s.
  LIST(Function) functions;
  LIST(KernelSyntax) kernels;
} FileSyntax;

// Parses an imported file, or if `import` is null the reporter's source.
FileSyntax parse_file(Arena *arena, Reporter *reporter, const Source *import);

#endif
