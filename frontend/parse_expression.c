// The grammar of expressions, by precedence climbing.
#include "frontend/habits.h"
#include "frontend/parser.h"

typedef struct BinaryOperator {
  const char *text;
  int precedence;
  Opcode code;
} BinaryOperator;

static const BinaryOperator binary_operators[] = {
    {"*", 10, OP_MULTIPLY},
    {"/", 10, OP_DIVIDE},
    {"%", 10, OP_REMAINDER},
    {"+", 9, OP_ADD},
    {"-", 9, OP_SUBTRACT},
    {"<<", 8, OP_SHIFT_LEFT},
    {">>", 8, OP_SHIFT_RIGHT},
    {"<", 7, OP_LESS},
    {"<=", 7, OP_LESS_EQUAL},
    {">", 7, OP_GREATER},
    {">=", 7, OP_GREATER_EQUAL},
    {"==", 6, OP_EQUAL},
    {"!=", 6, OP_NOT_EQUAL},
    {"&", 5, OP_AND},
    {"^", 4, OP_XOR},
    {"|", 3, OP_OR},
    {"&&", 2, OP_AND},
    {"||", 1, OP_OR},
};

static const BinaryOperator *find_binary_operator(const Token *token) {
  if (token->kind != TOKEN_SYMBOL)
    return NULL;
  for (int i = 0; i < COUNT_OF(binary_operators); i++)
    if (token_is(token, binary_operators[i].text))
      return &binary_operators[i];
  return NULL;
}

bool token_is_binary_operator(const Token *token) {
  return find_binary_operator(token) != NULL;
}

// Whether the current token can belong to the expression before it.
static bool runs_on(const Parser *parser) {
  return !parser->is_lost && (parser->open_brackets || !parser->token->starts_line);
}

Expression *expression_of_name(Parser *parser, Name name) {
  Expression *expression = ARENA_NEW(parser->arena, Expression);
  expression->kind = EXPRESSION_NAME;
  expression->text = name.text;
  expression->location = expression->start = name.location;
  return expression;
}

Expression *expression_of_operator(Parser *parser, const Token *token, Opcode code,
                                   Expression *left, Expression *right) {
  Expression *expression = expression_of_name(parser, (Name){token->text, token->location});
  expression->kind = left ? EXPRESSION_BINARY : EXPRESSION_UNARY;
  expression->code = code;
  expression->is_logical = token_is(token, "!") || token_is(token, "&&") || token_is(token, "||");
  if (left) {
    expression->start = left->start;
    LIST_PUSH(parser->arena, &expression->operands, left);
  }
  LIST_PUSH(parser->arena, &expression->operands, right);
  return expression;
}

// NumPy's `:, None` and `None, :`.
static void refuse_new_axis(Parser *parser, const Token *first) {
  bool is_colon = token_is(first, ":");
  if ((is_colon || token_is(first, "None")) && token_is(first + 1, ",") &&
      token_is(first + 2, is_colon ? "None" : ":"))
    parser_fail(parser, "a tile always has two axes: `iota` and a slice of one range are rows, and "
                        "`transpose` makes a row a column");
}

static void refuse_other_ranges(Parser *parser) {
  if (parser_sees(parser, ":") || parser_sees(parser, ".."))
    parser_fail(parser, "a range in a slice is written `start +: extent`");
}

static Subscript parse_subscript(Parser *parser) {
  refuse_new_axis(parser, parser->token);
  refuse_other_ranges(parser);
  Subscript subscript = {.start = parse_expression(parser)};
  refuse_other_ranges(parser);
  if (parser_sees(parser, "limit"))
    parser_fail(parser, "only a range has a `limit`: write `start +: 1 limit end`");
  if (parser_accept(parser, "+:")) {
    subscript.extent = parse_expression(parser);
    if (parser_accept(parser, "limit"))
      subscript.limit = parse_expression(parser);
  }
  return subscript;
}

void parser_refuse_member(Parser *parser) {
  if (parser_sees(parser, "."))
    parser_fail(parser, "%s",
                habit_of_member(parser->arena, parser->token[-1].text, parser->token[1].text));
}

static void parse_arguments(Parser *parser, Expression *call) {
  const char *outer = parser->callee;
  parser->callee = call->text;
  while (parser_next_item(parser, call->operands.count, ")")) {
    LIST_PUSH(parser->arena, &call->operands, parse_expression(parser));
    if (parser_sees(parser, "="))
      parser_fail(parser, "arguments have no names; give them in order");
  }
  parser->callee = outer;
}

// A name, a call or a slice.
static Expression *parse_named(Parser *parser) {
  Expression *expression = expression_of_name(parser, parse_name(parser, "an expression"));
  if (runs_on(parser) && parser_accept(parser, "(")) {
    expression->kind = EXPRESSION_CALL;
    parse_arguments(parser, expression);
  } else if (runs_on(parser) && parser_accept(parser, "[")) {
    expression->kind = EXPRESSION_SLICE;
    while (parser_next_item(parser, expression->subscripts.count, "]"))
      LIST_PUSH(parser->arena, &expression->subscripts, parse_subscript(parser));
    if (runs_on(parser) && parser_sees(parser, "["))
      parser_fail(parser, "all of a slice's indices go in one pair of brackets: `%s[i, j]`",
                  expression->text);
  }
  return expression;
}

static void refuse_tuple(Parser *parser) {
  const char *advice = "several values need no brackets: `return a, b`";
  if (parser->callee)
    advice = habit_advice(HABIT_TUPLE, parser->callee);
  parser_fail(parser, "there are no tuples or lists; %s",
              advice ? advice : "each argument is one value");
}

static Expression *parse_parenthesised(Parser *parser) {
  Location start = parser->token++->location;
  parser->open_brackets++;
  Expression *expression = parse_expression(parser);
  expression->start = start;
  parser->open_brackets--;
  if (parser_sees(parser, ","))
    refuse_tuple(parser);
  parser_expect(parser, ")");
  return expression;
}

static Expression *parse_literal(Parser *parser) {
  const Token *token = parser->token;
  if (token->kind == TOKEN_STRING) {
    Expression *string = expression_of_name(parser, parse_string(parser, "a string"));
    string->kind = EXPRESSION_STRING;
    return string;
  }
  parser->token++;
  Expression *number = expression_of_name(parser, (Name){token->text, token->location});
  number->kind = EXPRESSION_NUMBER;
  number->number = token->number;
  return number;
}

// Whether a second operand follows the first with no operator between them.
static bool sees_operand(const Parser *parser) {
  const Token *token = parser->token;
  return runs_on(parser) && token->kind != TOKEN_SYMBOL && token->kind != TOKEN_END &&
         !token_is(token, "limit") && !habit_advice(HABIT_TOKEN, token->text);
}

// What other languages put after an operand.
static void refuse_sequel(Parser *parser, const Token *first) {
  parser_refuse_member(parser);
  if (runs_on(parser) && parser_sees(parser, "[")) {
    refuse_new_axis(parser, parser->token + 1);
    parser_fail(parser, "only a name can be sliced; name this with `let`");
  }
  if (!sees_operand(parser))
    return;
  const char *advice = parser->token == first + 1 ? habit_advice(HABIT_PREFIX, first->text) : NULL;
  if (advice) {
    parser->token = first;
    parser_fail(parser, "there is no `%s`; %s", first->text, advice);
  } else if (parser_sees(parser, "if")) {
    parser_fail(parser, "`if` starts a statement; choose a value with `where(condition, a, b)`");
  } else if (token_is(first, "(") && parser->token == first + 3) {
    parser_fail(parser, "a cast is a call of the type: `f32(x)`");
  }
}

static Expression *parse_primary(Parser *parser) {
  const Token *first = parser->token;
  if (parser_sees(parser, "["))
    refuse_tuple(parser);
  Expression *expression;
  if (parser_sees(parser, "("))
    expression = parse_parenthesised(parser);
  else if (!parser->is_lost && (first->kind == TOKEN_NUMBER || first->kind == TOKEN_STRING))
    expression = parse_literal(parser);
  else
    expression = parse_named(parser);
  refuse_sequel(parser, first);
  return expression;
}

Expression *parse_unary(Parser *parser) {
  parser_enter(parser);
  const Token *token = parser->token;
  Expression *expression;
  if (parser_accept(parser, "-"))
    expression = expression_of_operator(parser, token, OP_NEGATE, NULL, parse_unary(parser));
  else if (parser_accept(parser, "!") || parser_accept(parser, "~"))
    expression = expression_of_operator(parser, token, OP_NOT, NULL, parse_unary(parser));
  else
    expression = parse_primary(parser);
  parser_leave(parser);
  return expression;
}

static Expression *parse_binary(Parser *parser, int least_precedence) {
  Expression *left = parse_unary(parser);
  while (runs_on(parser)) {
    const BinaryOperator *found = find_binary_operator(parser->token);
    if (!found || found->precedence < least_precedence)
      break;
    const Token *token = parser->token++;
    Expression *right = parse_binary(parser, found->precedence + 1);
    left = expression_of_operator(parser, token, found->code, left, right);
  }
  return left;
}

Expression *parse_expression(Parser *parser) {
  return parse_binary(parser, 1);
}
