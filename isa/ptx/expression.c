// Works out PTX's constant expressions, which are C's, on 64-bit integers and on doubles.
#include "isa/ptx/parser.h"

#include <limits.h>
#include <string.h>

typedef enum Operator {
  EITHER,
  BOTH,
  BIT_OR,
  BIT_XOR,
  BIT_AND,
  EQUAL,
  UNEQUAL,
  LESS,
  GREATER,
  AT_MOST,
  AT_LEAST,
  SHIFT_LEFT,
  SHIFT_RIGHT,
  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  REMAINDER,
  NO_OPERATOR
} Operator;

static const struct {
  const char *symbol;
  int precedence;
} operators[] = {
    [EITHER] = {"||", 1},      [BOTH] = {"&&", 2},     [BIT_OR] = {"|", 3},
    [BIT_XOR] = {"^", 4},      [BIT_AND] = {"&", 5},   [EQUAL] = {"==", 6},
    [UNEQUAL] = {"!=", 6},     [LESS] = {"<", 7},      [GREATER] = {">", 7},
    [AT_MOST] = {"<=", 7},     [AT_LEAST] = {">=", 7}, [SHIFT_LEFT] = {"<<", 8},
    [SHIFT_RIGHT] = {">>", 8}, [ADD] = {"+", 9},       [SUBTRACT] = {"-", 9},
    [MULTIPLY] = {"*", 10},    [DIVIDE] = {"/", 10},   [REMAINDER] = {"%", 10},
    [NO_OPERATOR] = {"", 0},
};

static PtxConstant integer(uint64_t bits) {
  return (PtxConstant){PTX_OPERAND_INTEGER, bits};
}

static uint64_t integer_of(PtxParser *parser, Location at, PtxConstant value) {
  if (value.kind != PTX_OPERAND_INTEGER)
    ptx_fail(parser, at, "expected an integer here");
  return value.bits;
}

static PtxConstant negate(PtxConstant value) {
  if (value.kind == PTX_OPERAND_INTEGER)
    return integer(0 - value.bits);
  value.bits ^= UINT64_C(1) << (value.kind == PTX_OPERAND_F32 ? 31 : 63);
  return value;
}

static PtxConstant parse_literal(PtxParser *parser) {
  PtxConstant value = integer(parser->token.bits);
  if (parser->token.kind == PTX_TOKEN_F32)
    value.kind = PTX_OPERAND_F32;
  else if (parser->token.kind == PTX_TOKEN_F64)
    value.kind = PTX_OPERAND_F64;
  else if (ptx_is(parser, "WARP_SZ"))
    value.bits = 32;
  else if (parser->token.kind != PTX_TOKEN_INTEGER)
    ptx_fail_expecting(parser, "an operand");
  ptx_advance(parser);
  return value;
}

static PtxConstant parse_unary(PtxParser *parser) {
  Location at = parser->token.location;
  PtxConstant value;
  ptx_descend(parser);
  if (ptx_accept(parser, "-")) {
    value = negate(parse_unary(parser));
  } else if (ptx_accept(parser, "+")) {
    value = parse_unary(parser);
  } else if (ptx_accept(parser, "~")) {
    value = integer(~integer_of(parser, at, parse_unary(parser)));
  } else if (ptx_accept(parser, "!")) {
    value = integer(!integer_of(parser, at, parse_unary(parser)));
  } else if (!ptx_accept(parser, "(")) {
    value = parse_literal(parser);
  } else if (ptx_accept(parser, ".s64") || ptx_accept(parser, ".u64")) {
    ptx_expect(parser, ")");
    value = parse_unary(parser);
  } else {
    value = ptx_parse_constant(parser);
    ptx_expect(parser, ")");
  }
  parser->depth--;
  return value;
}

static Operator operator_at(const PtxParser *parser) {
  if (parser->token.kind != PTX_TOKEN_PUNCTUATION)
    return NO_OPERATOR;
  Operator found = EITHER;
  while (found < NO_OPERATOR && !ptx_is(parser, operators[found].symbol))
    found++;
  return found;
}

// The divisor is not zero.
static uint64_t apply_to_integers(Operator operation, uint64_t a, uint64_t b) {
  switch (operation) {
  case EITHER: return a || b;
  case BOTH: return a && b;
  case BIT_OR: return a | b;
  case BIT_XOR: return a ^ b;
  case BIT_AND: return a & b;
  case EQUAL: return a == b;
  case UNEQUAL: return a != b;
  case LESS: return (int64_t)a < (int64_t)b;
  case GREATER: return (int64_t)a > (int64_t)b;
  case AT_MOST: return (int64_t)a <= (int64_t)b;
  case AT_LEAST: return (int64_t)a >= (int64_t)b;
  case SHIFT_LEFT: return a << (b & 63);
  case SHIFT_RIGHT: return (uint64_t)((int64_t)a >> (b & 63));
  case ADD: return a + b;
  case SUBTRACT: return a - b;
  case MULTIPLY: return a * b;
  case DIVIDE: return b == UINT64_MAX ? 0 - a : (uint64_t)((int64_t)a / (int64_t)b);
  default: return a % b;
  }
}

static PtxConstant apply_to_doubles(PtxParser *parser, Location at, Operator operation,
                                    PtxConstant left, PtxConstant right) {
  double a, b;
  memcpy(&a, &left.bits, sizeof a);
  memcpy(&b, &right.bits, sizeof b);
  switch (operation) {
  case EQUAL: return integer(a == b);
  case UNEQUAL: return integer(a != b);
  case LESS: return integer(a < b);
  case GREATER: return integer(a > b);
  case AT_MOST: return integer(a <= b);
  case AT_LEAST: return integer(a >= b);
  case ADD: a += b; break;
  case SUBTRACT: a -= b; break;
  case MULTIPLY: a *= b; break;
  case DIVIDE: a /= b; break;
  default: ptx_fail(parser, at, "'%s' takes integers", operators[operation].symbol);
  }
  memcpy(&left.bits, &a, sizeof a);
  return left;
}

static PtxConstant apply(PtxParser *parser, Location at, Operator operation, PtxConstant left,
                         PtxConstant right) {
  if ((operation == DIVIDE || operation == REMAINDER) && !right.bits)
    ptx_fail(parser, at, "division by zero");
  if (left.kind == PTX_OPERAND_F64 && right.kind == PTX_OPERAND_F64)
    return apply_to_doubles(parser, at, operation, left, right);
  return integer(
      apply_to_integers(operation, integer_of(parser, at, left), integer_of(parser, at, right)));
}

static PtxConstant parse_binary(PtxParser *parser, int least_precedence) {
  PtxConstant value = parse_unary(parser);
  for (;;) {
    Operator operation = operator_at(parser);
    int precedence = operators[operation].precedence;
    if (precedence < least_precedence)
      return value;
    Location at = parser->token.location;
    ptx_advance(parser);
    value = apply(parser, at, operation, value, parse_binary(parser, precedence + 1));
  }
}

PtxConstant ptx_parse_constant(PtxParser *parser) {
  Location at = parser->token.location;
  PtxConstant value = parse_binary(parser, operators[EITHER].precedence);
  if (!ptx_accept(parser, "?"))
    return value;
  ptx_descend(parser);
  PtxConstant if_true = ptx_parse_constant(parser);
  ptx_expect(parser, ":");
  PtxConstant if_false = ptx_parse_constant(parser);
  parser->depth--;
  return integer_of(parser, at, value) ? if_true : if_false;
}

uint64_t ptx_parse_integer(PtxParser *parser) {
  Location at = parser->token.location;
  return integer_of(parser, at, ptx_parse_constant(parser));
}

// It stops at a comparison, since `>` ends a range of names.
int ptx_parse_count(PtxParser *parser) {
  Location at = parser->token.location;
  uint64_t value = integer_of(parser, at, parse_binary(parser, operators[SHIFT_LEFT].precedence));
  if (value > INT_MAX)
    ptx_fail(parser, at, "this number must lie between 0 and %d", INT_MAX);
  return (int)value;
}
