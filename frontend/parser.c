// Matching tokens, and saying what was expected.
#include "frontend/parser.h"

#include "frontend/limits.h"

#include <string.h>

// What to write in place of the habits of other languages.
static const struct {
  const char *token, *advice;
} habits[] = {
    {"?", "choose with `where(condition, a, b)`"},
    {"@", "the matrix product is `dot(a, b)`"},
    {"**", "multiply, or use `exp2(y * log2(x))`"},
    {".", "values have no members: call `transpose(t)`, `f32(t)` and the like"},
    {"and", "write `&&`"},
    {"or", "write `||`"},
    {"-=", "write `x = x - y`"},
    {"*=", "write `x = x * y`"},
    {"/=", "write `x = x / y`"},
};

bool token_is(const Token *token, const char *text) {
  return !strcmp(token->text, text);
}

bool token_is_reserved(const Token *token) {
  static const char *const words[] = {"let", "var", "for", "if", "else", "require", "return"};
  for (int i = 0; i < COUNT_OF(words); i++)
    if (token_is(token, words[i]))
      return true;
  return false;
}

bool parser_sees(const Parser *parser, const char *text) {
  return !parser->is_lost && token_is(parser->token, text);
}

bool parser_accept(Parser *parser, const char *text) {
  bool is_there = parser_sees(parser, text);
  parser->token += is_there;
  return is_there;
}

void parser_fail(Parser *parser, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!parser->is_lost)
    report_list(&parser->reporter, parser->token->location, NULL, format, arguments);
  va_end(arguments);
  parser->is_lost = true;
}

void parser_fail_expecting(Parser *parser, const char *expected) {
  const Token *token = parser->token;
  for (int i = 0; i < COUNT_OF(habits); i++)
    if (token_is(token, habits[i].token))
      parser_fail(parser, "there is no `%s`; %s", token->text, habits[i].advice);
  if (token->kind == TOKEN_END)
    parser_fail(parser, "expected %s, but the file ends", expected);
  parser_fail(parser, "expected %s, found `%s`", expected, token->text);
}

void parser_expect(Parser *parser, const char *text) {
  if (!parser_accept(parser, text) && !parser->is_lost)
    parser_fail_expecting(parser, arena_format(parser->arena, "`%s`", text));
}

void parser_enter(Parser *parser) {
  if (++parser->nesting <= MAX_NESTING)
    return;
  parser_fail(parser, "this nests more than %d deep; name a part of it with `let` or `fn`",
              MAX_NESTING);
  parser->reporter.has_stopped = true;
}

void parser_leave(Parser *parser) {
  parser->nesting--;
}

bool parser_next_item(Parser *parser, int count, const char *closer) {
  parser->open_brackets += count == 0;
  if (count && !parser->is_lost && !parser_accept(parser, ",") && !parser_sees(parser, closer))
    parser_fail_expecting(parser, arena_format(parser->arena, "`,` or `%s`", closer));
  if (count == MAX_LIST_LENGTH && !parser_sees(parser, closer))
    parser_fail(parser, "a list can have at most %d items", MAX_LIST_LENGTH);
  if (!parser->is_lost && !parser_accept(parser, closer))
    return true;
  parser->open_brackets--;
  return false;
}

Name parse_name(Parser *parser, const char *role) {
  const Token *token = parser->token;
  if (token->kind != TOKEN_NAME)
    parser_fail_expecting(parser, role);
  else if (token_is_reserved(token))
    parser_fail(parser, "expected %s, found the keyword `%s`", role, token->text);
  parser->token += !parser->is_lost;
  return (Name){token->text, token->location};
}
