// Compile-time constants. Those that still adapt fold in 64 bits; once cast, they fold as the
// reference evaluator would compute them.
#include "frontend/checker.h"
#include "ir/evaluate.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *constant_name_at(int index) {
  static const char *const others[] = {"true", "false", "inf", NULL};
  return index < ELEMENT_COUNT ? element_info[index].name : others[index - ELEMENT_COUNT];
}

Operand constant_of_number(Number number, Location location) {
  Operand constant = {OPERAND_CONSTANT, location, type_scalar(ELEMENT_I32), .adapts = true,
                      .integer = number.integer};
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

static Operand typed_constant(Element element, double real, Location location) {
  Operand constant = {OPERAND_CONSTANT, location, type_scalar(element), .real = real};
  if (!element_info[element].is_float)
    constant.integer = (int64_t)real;
  return constant;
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
  return operand_is_float(constant) ? constant.real : (double)constant.integer;
}

const char *constant_text(Checker *checker, Operand constant) {
  Arena *arena = checker->arena;
  if (constant.kind == OPERAND_TYPE)
    return element_info[constant.type.element].name;
  if (constant.type.element == ELEMENT_BOOL)
    return constant.integer ? "true" : "false";
  if (!operand_is_float(constant))
    return arena_format(arena, "%" PRId64, constant.integer);
  const char *text = arena_format(arena, "%.15g", constant.real);
  if (strtod(text, NULL) != constant.real)
    text = arena_format(arena, "%.17g", constant.real);
  return text[strspn(text, "-0123456789")] ? text : arena_format(arena, "%s.0", text);
}

Operand constant_cast(Operand constant, Element element) {
  bool wraps = !operand_is_float(constant) && !element_info[element].is_float;
  double real = wraps ? (double)element_wrap(element, constant.integer)
                      : element_round(element, constant_real(constant));
  return typed_constant(element, real, constant.location);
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

Operand constant_fold(Checker *checker, Opcode code, const Operand *operands, Location location) {
  int last = opcode_info[code].operand_count - 1;
  bool compares = (opcode_info[code].traits & COMPARISON) == COMPARISON;
  Element element = operands[0].type.element;
  double reals[3] = {constant_real(operands[0]), constant_real(operands[last])};
  if (!operands[0].adapts) {
    Element result = compares ? ELEMENT_BOOL : element;
    return typed_constant(result, evaluate_element(code, result, element, reals), location);
  }
  if (element_info[element].is_float) {
    double real = scalar_apply_to_reals(opcode_scalar(code), reals);
    return compares ? constant_of_bool(real != 0, location) : constant_of_real(real, location);
  }
  warn_if_degenerate(checker, code, operands[last].integer, location);
  int64_t integer =
      scalar_apply_to_integers(opcode_scalar(code), operands[0].integer, operands[last].integer);
  return compares ? constant_of_bool(integer != 0, location)
                  : constant_of_number((Number){.integer = integer}, location);
}
