// Roundings are taken as independent, so their errors add as squares.
#include "tools/lib/verify/accuracy.h"

#include <math.h>

// Tensor cores align and truncate the terms of a sum, which costs an f32 or an f64 its last few
// bits. With 8-bit operands, Hopper's keep far fewer.
enum { DOUBTFUL_BITS = 3, FP8_SUM_BITS = 13 };

// Of division and the functions, which are approximated to a few units in an f32's last place.
static const double function_error = 0x1p-18;

Accuracy accuracy_of_number(double number) {
  if (number == 0 || !isfinite(number))
    return (Accuracy){0, INFINITY, 0};
  double quantum = ldexp(1, ilogb(number));
  while (fmod(number, quantum) != 0)
    quantum /= 2;
  return (Accuracy){fabs(number), quantum, 0};
}

Accuracy accuracy_either(Accuracy a, Accuracy b) {
  return (Accuracy){fmax(a.bound, b.bound), fmin(a.quantum, b.quantum), fmax(a.error, b.error)};
}

static int trusted_bits(Element element) {
  int bits = element_info[element].fraction_bits + 1;
  return element == ELEMENT_F32 || element == ELEMENT_F64 ? bits - DOUBTFUL_BITS : bits;
}

static Accuracy as_integer(Element element, double bound, double error) {
  double range = element == ELEMENT_BOOL ? 1 : ldexp(1, element_info[element].bits);
  return (Accuracy){fmin(bound, range), 1, error};
}

// A result that is rounded to `bits` of `element` up to `count` times on its way.
static Accuracy rounded_to(Element element, int bits, Accuracy ideal, double count) {
  if (!element_info[element].is_float)
    return as_integer(element, ideal.bound, ideal.error);
  int range = (1 << (element_info[element].exponent_bits - 1)) - 2;
  bool fits = ideal.bound <= ldexp(ideal.quantum, bits) && ideal.bound <= ldexp(1, range) &&
              ideal.quantum >= ldexp(1, -range);
  if (ideal.error > 0 || !fits)
    ideal.error = hypot(ideal.error, ldexp(sqrt(count), -bits));
  return ideal;
}

static Accuracy rounded(Element element, Accuracy ideal, double count) {
  return rounded_to(element, trusted_bits(element), ideal, count);
}

static Accuracy sum(Accuracy a, Accuracy b) {
  Accuracy result = accuracy_either(a, b);
  result.bound = a.bound + b.bound;
  return result;
}

static Accuracy product(Accuracy a, Accuracy b) {
  return (Accuracy){a.bound * b.bound, a.quantum * b.quantum, fmax(a.error, b.error)};
}

static Accuracy repeated(Accuracy term, int count) {
  term.bound *= count;
  return term;
}

Accuracy accuracy_of_sum(Element element, Accuracy a, Accuracy b) {
  return rounded(element, sum(a, b), 1);
}

static Accuracy of_cast(Element element, Accuracy operand) {
  if (!element_info[element].is_float)
    return as_integer(element, fmax(operand.bound, 1), operand.error);
  if (operand.error > 0 || element == ELEMENT_TF32) // Its ties may go either way.
    return rounded(element, operand, 1);
  operand.bound = fmax(operand.bound, element_round(element, operand.bound));
  return operand;
}

static Accuracy of_reduction(const Op *op, Accuracy operand) {
  if (op->reduction.combine != OP_ADD)
    return operand;
  Type type = op_operand(op, 0)->type;
  int extent = op->reduction.axis ? type.columns : type.rows;
  return rounded(type.element, repeated(operand, extent),
                 element_info[type.element].bytes > 2 ? extent : 1);
}

Accuracy accuracy_of_op(const Op *op, const Accuracy *operands) {
  Type type = op_result(op)->type;
  Element element = type.element;
  if (op->code == OP_IOTA)
    return as_integer(element, fmax(type.rows, type.columns), 0);
  Accuracy any = operands[0];
  for (int i = 1; i < op->operands.count; i++)
    any = accuracy_either(any, operands[i]);

  switch (op->code) {
  case OP_ADD:
  case OP_SUBTRACT: return accuracy_of_sum(element, operands[0], operands[1]);
  case OP_MULTIPLY: return rounded(element, product(operands[0], operands[1]), 1);
  case OP_MULTIPLY_ADD:
  case OP_DOT: {
    int depth = op->code == OP_DOT ? op_operand(op, 0)->type.columns : 1;
    Accuracy products = repeated(product(operands[0], operands[1]), depth);
    bool is_fp8 =
        element == ELEMENT_F32 && element_info[op_operand(op, 0)->type.element].bytes == 1;
    return rounded_to(element, is_fp8 ? FP8_SUM_BITS : trusted_bits(element),
                      sum(products, operands[2]), depth);
  }
  case OP_REDUCE: return of_reduction(op, any);
  case OP_EXPAND: return operands[0];
  case OP_CAST: return of_cast(element, any);
  case OP_SHIFT_LEFT: return as_integer(element, INFINITY, any.error);
  case OP_AND:
  case OP_OR:
  case OP_XOR:
  case OP_NOT: return as_integer(element, 2 * any.bound + 1, any.error);
  default: break;
  }
  if (op_is(op, COMPARISON))
    return as_integer(element, 1, any.error);
  if (!element_info[element].is_float)
    return as_integer(element, any.bound, any.error);
  if (op->code == OP_DIVIDE && element == ELEMENT_F64)
    return rounded(element, (Accuracy){INFINITY, 0, any.error}, 1);
  if (op_is(op, FUNCTION) || op->code == OP_DIVIDE)
    return rounded(element, (Accuracy){INFINITY, 0, hypot(any.error, function_error)}, 1);
  return any; // It moves, picks or negates elements.
}
