// The syntax tree: what the parser makes and the checker reads. Names are not yet resolved.
#ifndef FRONTEND_SYNTAX_H
#define FRONTEND_SYNTAX_H

#include "frontend/frontend.h"
#include "frontend/lexer.h"

typedef struct Name {
  const char *text;
  Location location;
} Name;

typedef struct Expression Expression;
typedef LIST(Expression *) ExpressionList;

// `start +: extent limit end`, of which a plain index has only the start.
typedef struct Subscript {
  Expression *start, *extent, *limit;
} Subscript;

typedef enum ExpressionKind {
  EXPRESSION_NUMBER,
  EXPRESSION_NAME,
  EXPRESSION_UNARY,
  EXPRESSION_BINARY,
  EXPRESSION_CALL,
  EXPRESSION_SLICE, // Also a tile's type, `f32[M, N]`.
} ExpressionKind;

struct Expression {
  ExpressionKind kind;
  const char *text;         // The name, the number or the operator.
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
  STATEMENT_LET,        // name, value
  STATEMENT_VAR,        // name, value
  STATEMENT_ASSIGN,     // name, value; `x += y` is `x = x + y`
  STATEMENT_STORE,      // slice, value
  STATEMENT_ATOMIC_ADD, // slice, value
  STATEMENT_REQUIRE,    // value, text
  STATEMENT_FOR,        // name, value, end, body
  STATEMENT_IF,         // value, body, otherwise
} StatementKind;

struct Statement {
  StatementKind kind;
  Location location;
  Name name;
  Expression *slice, *value, *end;
  const char *text;
  StatementList body, otherwise;
};

// A kernel's constant and its default, which is null for `auto`; or a grid index and its extent.
typedef struct Definition {
  Name name;
  Expression *value;
} Definition;

typedef struct ParameterSyntax {
  Name name;
  Direction direction;
  Expression *type;
  ExpressionList shape;
  LIST(const char *) shape_texts;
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
  LIST(Name) parameters;
  StatementList body;
  Expression *result;
} Function;

struct Program {
  LIST(KernelSyntax) kernels;
  LIST(Function) functions; // Sorted by name.
};

const Function *program_function(const Program *program, const char *name);

#endif
