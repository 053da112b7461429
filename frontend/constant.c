// Compile-time constants. Those that still adapt fold in 64 bits; once cast, they fold as the
// reference evaluator would compute them.
#include "frontend/checker.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *constant_name_at(int index) {
  static const char *const others[] = {"true", "false", "inf", NULL};
  return index < ELEMENT_NAMED_COUNT ? element_info[index].name
                                     : others[index - ELEMENT_NAMED_COUNT];
}

Operand constant_of_number(Number number, Location location) {
  Operand constant = {OPERAND_CONSTANT, location, type_scalar(ELEMENT_I32), .adapts = true,
                      .integer = number.integer};
  if (number.is_unsigned)
    constant.type.element = ELEMENT_U64;
  if (number.is_float) {
    constant.type.element = ELEMENT_F32;
    constant.real = number.real;
  }
  return constant;
}

Operand constant_of_bool(bool truth, Location location) {
  return (Operand){OPERAND_CONSTANT, location, type_scalar(ELEMENT_BOOL), .integer = truth};
}

static Operand constant_of_real(double real, Location location) {
  return constant_of_number((Number){.is_float = true, .real = real}, location);
}

static Operand constant_of_bits(Element element, uint64_t bits, Location location) {
  Operand constant = {OPERAND_CONSTANT, location, type_scalar(element),
                      .real = element_decode(element, bits)};
  if (!element_info[element].is_float)
    constant.integer = element_wrap(element, (int64_t)bits);
  return constant;
}

// The type that a constant folds in.
static Element folding_element(Operand constant) {
  if (!constant.adapts || constant.type.element == ELEMENT_U64)
    return constant.type.element;
  return operand_is_float(constant) ? ELEMENT_F64 : ELEMENT_I64;
}

static uint64_t bits_of(Operand constant) {
  Element element = folding_element(constant);
  return element_is_wide(element) ? (uint64_t)constant.integer
                                  : element_encode(element, constant_real(constant));
}

Operand constant_named(const char *name, Location location) {
  if (!strcmp(name, "true") || !strcmp(name, "false"))
    return constant_of_bool(name[0] == 't', location);
  if (!strcmp(name, "inf"))
    return constant_of_real(INFINITY, location);
  Operand type = {.kind = OPERAND_TYPE, .location = location};
  if (!element_from_name(name, &type.type.element))
    type.kind = OPERAND_ERROR;
  return type;
}

double constant_real(Operand constant) {
  if (constant.type.element == ELEMENT_U64)
    return (double)(uint64_t)constant.integer;
  return operand_is_float(constant) ? constant.real : (double)constant.integer;
}

const char *constant_text(Checker *checker, Operand constant) {
  Arena *arena = checker->arena;
  if (constant.kind == OPERAND_TYPE)
    return element_info[constant.type.element].name;
  if (constant.type.element == ELEMENT_BOOL)
    return constant.integer ? "true" : "false";
  if (constant.type.element == ELEMENT_U64)
    return arena_format(arena, "%" PRIu64, (uint64_t)constant.integer);
  if (!operand_is_float(constant))
    return arena_format(arena, "%" PRId64, constant.integer);
  if (isnan(constant.real)) // Its sign means nothing.
    return "nan";
  const char *text = arena_format(arena, "%.15g", constant.real);
  if (strtod(text, NULL) != constant.real)
    text = arena_format(arena, "%.17g", constant.real);
  return text[strspn(text, "-0123456789")] ? text : arena_format(arena, "%s.0", text);
}

Operand constant_cast(Operand constant, Element element) {
  uint64_t bits = scalar_apply_to_bits(SCALAR_CAST, element, folding_element(constant),
                                       (uint64_t[3]){bits_of(constant)});
  return constant_of_bits(element, bits, constant.location);
}

static void warn_if_degenerate(Checker *checker, Opcode code, int64_t right, Location location) {
  bool divides = code == OP_DIVIDE || code == OP_REMAINDER || code == OP_CEIL_DIVIDE;
  bool shifts = code == OP_SHIFT_LEFT || code == OP_SHIFT_RIGHT;
  if (checker->is_moot)
    return;
  if (divides && right == 0)
    warn(checker, location, "dividing by zero gives 0");
  else if (shifts && (right < 0 || right > 63))
    warn(checker, location, "a shift outside 0 to 63 shifts every bit out");
}

// Beside a number of 2^63 or more, the other folds as a u64 too. A negation is signed again.
static Operand fold_integers(Opcode code, Operand a, Operand b, Location location) {
  bool is_unsigned =
      (a.type.element == ELEMENT_U64 || b.type.element == ELEMENT_U64) && code != OP_NEGATE;
  Element element = is_unsigned ? ELEMENT_U64 : ELEMENT_I64;
  uint64_t bits = scalar_apply_to_bits(opcode_scalar(code), element, element,
                                       (uint64_t[3]){bits_of(a), bits_of(b)});
  return constant_of_number(
      (Number){.integer = (int64_t)bits, .is_unsigned = is_unsigned && bits > INT64_MAX}, location);
}

Operand constant_fold(Checker *checker, Opcode code, const Operand *operands, Location location) {
  Operand a = operands[0], b = operands[opcode_info[code].operand_count - 1];
  bool compares = (opcode_info[code].traits & COMPARISON) == COMPARISON;
  if (!a.adapts) {
    Element result = compares ? ELEMENT_BOOL : a.type.element;
    uint64_t bits = scalar_apply_to_bits(opcode_scalar(code), result, a.type.element,
                                         (uint64_t[3]){bits_of(a), bits_of(b)});
    return constant_of_bits(result, bits, location);
  }
  if (operand_is_float(a)) {
    double real = scalar_apply_to_reals(opcode_scalar(code), (double[3]){a.real, constant_real(b)});
    return compares ? constant_of_bool(real != 0, location) : constant_of_real(real, location);
  }
  warn_if_degenerate(checker, code, b.integer, location);
  Operand result = fold_integers(code, a, b, location);
  return compares ? constant_of_bool(result.integer != 0, location) : result;
}
