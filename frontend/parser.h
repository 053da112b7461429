// The parser's cursor over the tokens, shared by parse.c and the files named parse_*.c.
//
// After a syntax error the parser is lost: it matches no token and reports nothing, so every rule
// returns at once, until a statement or a definition finds its feet again.
#ifndef FRONTEND_PARSER_H
#define FRONTEND_PARSER_H

#include "frontend/syntax.h"

typedef struct Parser {
  Arena *arena;
  Reporter *reporter;
  const Token *token;
  int open_brackets; // Within them, a line's end means nothing.
  int nesting;
  const char *callee; // Of the innermost call whose arguments are being parsed; or null.
  bool is_lost;
  bool is_in_function;
} Parser;

bool token_is(const Token *token, const char *text);
bool token_is_reserved(const Token *token);
bool token_is_binary_operator(const Token *token);
// Whether no block can go on here, as something starts that only a file can hold.
bool token_starts_definition(const Token *token);

bool parser_sees(const Parser *parser, const char *text);
bool parser_accept(Parser *parser, const char *text);
void parser_expect(Parser *parser, const char *text);

// Reports an error at the current token, and is lost from then on.
PRINTF_LIKE(2) void parser_fail(Parser *parser, const char *format, ...);
void parser_fail_expecting(Parser *parser, const char *expected);
// Fails if another language starts a statement or a definition with the current token.
void parser_refuse_word(Parser *parser);

// Bracket a rule that may recur. The parser stops for good when they nest too deeply.
void parser_enter(Parser *parser);
void parser_leave(Parser *parser);

// Steps through a list after its opening bracket: `for (n = 0; parser_next_item(p, n, ")"); n++)`.
bool parser_next_item(Parser *parser, int count, const char *closer);

// The tokens from `first` up to the current one, on one line and without comments.
const char *parser_text_since(Parser *parser, const Token *first);

Name parse_name(Parser *parser, const char *role);
Name parse_string(Parser *parser, const char *role); // Without its quotes.

// parse_expression.c

// Fails on a `.`, as in `tl.load` or `t.T`.
void parser_refuse_member(Parser *parser);
Expression *parse_unary(Parser *parser);
Expression *parse_expression(Parser *parser);
Expression *expression_of_name(Parser *parser, Name name);
Expression *expression_of_operator(Parser *parser, const Token *token, Opcode code,
                                   Expression *left, Expression *right);

// parse_statement.c

Statement *parse_statement(Parser *parser);
StatementList parse_block(Parser *parser);
// A function's block, which may end in `return`.
void parse_function_body(Parser *parser, Function *function);

#endif
