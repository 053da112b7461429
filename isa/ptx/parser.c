// Reads PTX's tokens and operands.
#include "isa/ptx/parser.h"

#include <string.h>

enum { MAX_DEPTH = 200 };

void ptx_fail(PtxParser *parser, Location at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_format_list(parser->arena, format, arguments);
  va_end(arguments);
  diagnose(parser->diagnostics, SEVERITY_ERROR, at, "%s", message);
  longjmp(parser->on_error, 1);
}

void ptx_fail_expecting(PtxParser *parser, const char *what) {
  const PtxToken *token = &parser->token;
  if (token->kind == PTX_TOKEN_END)
    ptx_fail(parser, token->location, "expected %s, but the text ends", what);
  ptx_fail(parser, token->location, "expected %s, not '%.*s'", what, (int)token->length,
           token->start);
}

void ptx_descend(PtxParser *parser) {
  if (++parser->depth > MAX_DEPTH)
    ptx_fail(parser, parser->token.location, "nested more than %d deep", MAX_DEPTH);
}

void ptx_advance(PtxParser *parser) {
  parser->previous_line = parser->token.location.line;
  parser->token = ptx_lexer_next(&parser->lexer);
  if (parser->token.kind == PTX_TOKEN_INVALID)
    ptx_fail(parser, parser->token.location, "%s", parser->token.problem);
}

bool ptx_is(const PtxParser *parser, const char *text) {
  const PtxToken *token = &parser->token;
  return token->length && *token->start == *text && !strncmp(token->start, text, token->length) &&
         !text[token->length];
}

bool ptx_accept(PtxParser *parser, const char *text) {
  if (!ptx_is(parser, text))
    return false;
  ptx_advance(parser);
  return true;
}

void ptx_note_construct(PtxParser *parser, Location at, const char *phrase) {
  LIST_PUSH(parser->arena, &parser->module->notes, (PtxNote){phrase, at, .is_construct = true});
}

bool ptx_accept_noted(PtxParser *parser, const char *text) {
  if (ptx_is(parser, text))
    LIST_PUSH(parser->arena, &parser->module->notes,
              (PtxNote){text + (*text == '.'), parser->token.location, .is_construct = false});
  return ptx_accept(parser, text);
}

void ptx_expect(PtxParser *parser, const char *text) {
  if (!ptx_accept(parser, text))
    ptx_fail_expecting(parser, arena_format(parser->arena, "'%s'", text));
}

const char *ptx_parse_word(PtxParser *parser, PtxTokenKind kind, const char *what) {
  if (parser->token.kind != kind)
    ptx_fail_expecting(parser, what);
  size_t dot = kind == PTX_TOKEN_DOTTED;
  const char *word =
      arena_string(parser->arena, parser->token.start + dot, parser->token.length - dot);
  ptx_advance(parser);
  return word;
}

PtxToken ptx_token_after(const PtxParser *parser) {
  PtxLexer lexer = parser->lexer;
  return ptx_lexer_next(&lexer);
}

void ptx_skip_group(PtxParser *parser) {
  int depth = 0;
  do {
    if (parser->token.kind == PTX_TOKEN_END)
      ptx_fail_expecting(parser, "a closing bracket");
    depth += ptx_is(parser, "(") || ptx_is(parser, "[") || ptx_is(parser, "{");
    depth -= ptx_is(parser, ")") || ptx_is(parser, "]") || ptx_is(parser, "}");
    ptx_advance(parser);
  } while (depth > 0);
}

void ptx_parse_operands(PtxParser *parser, PtxOperand *group, const char *closer) {
  if (ptx_accept(parser, closer))
    return;
  do
    LIST_PUSH(parser->arena, &group->items, ptx_parse_operand(parser));
  while (ptx_accept(parser, ","));
  ptx_expect(parser, closer);
}

static void parse_name(PtxParser *parser, PtxOperand *operand) {
  operand->name = ptx_parse_word(parser, PTX_TOKEN_NAME, "a name");
  operand->kind = strcmp(operand->name, "_") ? PTX_OPERAND_VARIABLE : PTX_OPERAND_SINK;
  if (!strcmp(operand->name, "generic") && ptx_accept(parser, "(")) {
    ptx_note_construct(parser, operand->location, "the operator generic()");
    operand->name = ptx_parse_word(parser, PTX_TOKEN_NAME, "a variable");
    ptx_expect(parser, ")");
  }
  if (parser->token.kind == PTX_TOKEN_DOTTED)
    operand->name = arena_format(parser->arena, "%s.%s", operand->name,
                                 ptx_parse_word(parser, PTX_TOKEN_DOTTED, "a component"));
  if (ptx_is(parser, "+") || ptx_is(parser, "-"))
    operand->bits = ptx_parse_integer(parser);
}

// An element, `table[1]`, or a range of labels, `L<4>`.
static void parse_selection(PtxParser *parser, PtxOperand *operand) {
  PtxOperand selection = {.kind = PTX_OPERAND_DERIVED, .location = operand->location};
  if (ptx_accept(parser, "[")) {
    LIST_PUSH(parser->arena, &selection.items, *operand);
    ptx_parse_operands(parser, &selection, "]");
    *operand = selection;
  } else if (ptx_accept(parser, "<")) {
    ptx_parse_count(parser);
    ptx_expect(parser, ">");
    *operand = selection;
  }
}

static void derive(PtxParser *parser, PtxOperand *operand) {
  operand->kind = PTX_OPERAND_DERIVED;
  LIST_PUSH(parser->arena, &operand->items, ptx_parse_operand(parser));
}

static void parse_number(PtxParser *parser, PtxOperand *operand) {
  PtxToken number = ptx_is(parser, "-") ? ptx_token_after(parser) : parser->token;
  bool is_warp_size =
      number.length == strlen("WARP_SZ") && !strncmp(number.start, "WARP_SZ", number.length);
  if (number.kind == PTX_TOKEN_NAME && !is_warp_size) {
    ptx_advance(parser);
    derive(parser, operand);
    return;
  }
  PtxConstant constant = ptx_parse_constant(parser);
  operand->kind = constant.kind;
  operand->bits = constant.bits;
  if (constant.kind == PTX_OPERAND_INTEGER && ptx_accept(parser, "(")) { // The number is a mask.
    derive(parser, operand);
    ptx_expect(parser, ")");
  }
}

static bool starts_list(const PtxParser *parser) {
  if (!ptx_is(parser, "("))
    return false;
  PtxToken next = ptx_token_after(parser);
  return next.kind == PTX_TOKEN_NAME || (next.length && *next.start == ')');
}

PtxOperand ptx_parse_operand(PtxParser *parser) {
  PtxOperand operand = {.location = parser->token.location};
  ptx_descend(parser);
  if (ptx_is(parser, "!") && ptx_token_after(parser).kind == PTX_TOKEN_NAME)
    operand.is_negated = ptx_accept(parser, "!");
  if (parser->token.kind == PTX_TOKEN_NAME && !ptx_is(parser, "WARP_SZ")) {
    parse_name(parser, &operand);
    parse_selection(parser, &operand);
  } else if (ptx_accept(parser, "{")) {
    operand.kind = PTX_OPERAND_VECTOR;
    ptx_parse_operands(parser, &operand, "}");
  } else if (ptx_accept(parser, "[")) {
    operand.kind = PTX_OPERAND_ADDRESS;
    ptx_parse_operands(parser, &operand, "]");
    ptx_accept_noted(parser, ".unified");
  } else if (starts_list(parser)) {
    operand.kind = PTX_OPERAND_LIST;
    ptx_advance(parser);
    ptx_parse_operands(parser, &operand, ")");
  } else {
    parse_number(parser, &operand);
  }
  if (ptx_accept(parser, "|")) {
    PtxOperand pair = {.kind = PTX_OPERAND_PAIR, .location = operand.location};
    LIST_PUSH(parser->arena, &pair.items, operand);
    LIST_PUSH(parser->arena, &pair.items, ptx_parse_operand(parser));
    operand = pair;
  }
  parser->depth--;
  return operand;
}
