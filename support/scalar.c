// The meaning of each elementwise op. The switches have no `default`, so a new op must be in both.
#include "support/scalar.h"

#include <math.h>

// A launcher whose plan has no such function is built without the math library.
#ifdef LAUNCHER_WITHOUT_MATH
#define SCALAR_MATH(call) 0
#else
#define SCALAR_MATH(call) (call)
#endif

static int64_t scalar_negate(int64_t a) {
  return (int64_t)(0 - (uint64_t)a);
}

static int64_t scalar_divide(int64_t a, int64_t b) {
  if (b == -1) // The one quotient that overflows wraps.
    return scalar_negate(a);
  return b == 0 ? 0 : a / b;
}

static int64_t scalar_remainder(int64_t a, int64_t b) {
  return b == 0 || b == -1 ? 0 : a % b;
}

static int64_t scalar_ceil_divide(int64_t a, int64_t b) {
  bool was_rounded_down = scalar_remainder(a, b) != 0 && (a < 0) == (b < 0);
  return scalar_divide(a, b) + (was_rounded_down ? 1 : 0);
}

// By halves, as C has no wider type.
static uint64_t scalar_multiply_high_unsigned(uint64_t a, uint64_t b) {
  uint64_t a_low = a & UINT32_MAX, a_high = a >> 32, b_low = b & UINT32_MAX, b_high = b >> 32;
  uint64_t first_middle = a_high * b_low + (a_low * b_low >> 32);
  uint64_t second_middle = a_low * b_high + (first_middle & UINT32_MAX);
  return a_high * b_high + (first_middle >> 32) + (second_middle >> 32);
}

// Read as unsigned, a negative factor is 2^64 too great.
static int64_t scalar_multiply_high(int64_t a, int64_t b) {
  uint64_t x = (uint64_t)a, y = (uint64_t)b;
  uint64_t high = scalar_multiply_high_unsigned(x, y);
  if (a < 0)
    high -= y;
  if (b < 0)
    high -= x;
  return (int64_t)high;
}

int64_t scalar_apply_to_integers(ScalarOp op, int64_t a, int64_t b) {
  uint64_t x = (uint64_t)a, y = (uint64_t)b; // These wrap.
  switch (op) {
  case SCALAR_ADD: return (int64_t)(x + y);
  case SCALAR_SUBTRACT: return (int64_t)(x - y);
  case SCALAR_MULTIPLY: return (int64_t)(x * y);
  case SCALAR_MULTIPLY_HIGH: return scalar_multiply_high(a, b);
  case SCALAR_DIVIDE: return scalar_divide(a, b);
  case SCALAR_REMAINDER: return scalar_remainder(a, b);
  case SCALAR_CEIL_DIVIDE: return scalar_ceil_divide(a, b);
  case SCALAR_SHIFT_LEFT: return y < 64 ? (int64_t)(x << y) : 0;
  case SCALAR_SHIFT_RIGHT: return a >> (y < 64 ? y : 63);
  case SCALAR_AND: return a & b;
  case SCALAR_OR: return a | b;
  case SCALAR_XOR: return a ^ b;
  case SCALAR_NOT: return ~a;
  case SCALAR_MINIMUM: return a < b ? a : b;
  case SCALAR_MAXIMUM: return a > b ? a : b;
  case SCALAR_NEGATE: return scalar_negate(a);
  case SCALAR_ABSOLUTE: return a < 0 ? scalar_negate(a) : a;
  case SCALAR_EQUAL: return a == b;
  case SCALAR_NOT_EQUAL: return a != b;
  case SCALAR_LESS: return a < b;
  case SCALAR_LESS_EQUAL: return a <= b;
  case SCALAR_GREATER: return a > b;
  case SCALAR_GREATER_EQUAL: return a >= b;
  case SCALAR_CAST: return a;
  // These take no integers, or are not arithmetic.
  case SCALAR_MULTIPLY_ADD:
  case SCALAR_EXP:
  case SCALAR_EXP2:
  case SCALAR_LOG:
  case SCALAR_LOG2:
  case SCALAR_SQRT:
  case SCALAR_RSQRT:
  case SCALAR_TANH:
  case SCALAR_ERF:
  case SCALAR_LOG1P:
  case SCALAR_SIN:
  case SCALAR_COS:
  case SCALAR_FLOOR:
  case SCALAR_CEIL:
  case SCALAR_ROUND:
  case SCALAR_SELECT:
  case SCALAR_BITCAST:
  case SCALAR_CONSTANT:
  case SCALAR_PARAMETER:
  case SCALAR_DIMENSION: break;
  }
  return 0;
}

static bool scalar_are_ordered(double a, double b) {
  return !element_is_nan(a) && !element_is_nan(b);
}

static bool scalar_is_less(double a, double b) {
  return scalar_are_ordered(a, b) && a < b;
}

static bool scalar_is_at_most(double a, double b) {
  return scalar_are_ordered(a, b) && a <= b;
}

static bool scalar_is_equal(double a, double b) {
  return scalar_is_at_most(a, b) && a >= b;
}

double scalar_apply_to_reals(ScalarOp op, const double *operands) {
  double a = operands[0], b = operands[1];
  switch (op) {
  case SCALAR_ADD: return a + b;
  case SCALAR_SUBTRACT: return a - b;
  case SCALAR_MULTIPLY: return a * b;
  case SCALAR_DIVIDE: return a / b;
  case SCALAR_MINIMUM: return element_is_nan(a) || scalar_is_less(b, a) ? b : a;
  case SCALAR_MAXIMUM: return element_is_nan(a) || scalar_is_less(a, b) ? b : a;
  case SCALAR_NEGATE: return -a;
  case SCALAR_ABSOLUTE: return element_is_negative(a) ? -a : a;
  case SCALAR_EQUAL: return scalar_is_equal(a, b);
  case SCALAR_NOT_EQUAL: return !scalar_is_equal(a, b);
  case SCALAR_LESS: return scalar_is_less(a, b);
  case SCALAR_LESS_EQUAL: return scalar_is_at_most(a, b);
  case SCALAR_GREATER: return scalar_is_less(b, a);
  case SCALAR_GREATER_EQUAL: return scalar_is_at_most(b, a);
  case SCALAR_CAST: return a;
  case SCALAR_MULTIPLY_ADD: return SCALAR_MATH(fmaf((float)a, (float)b, (float)operands[2]));
  case SCALAR_EXP: return SCALAR_MATH(exp(a));
  case SCALAR_EXP2: return SCALAR_MATH(exp2(a));
  case SCALAR_LOG: return SCALAR_MATH(log(a));
  case SCALAR_LOG2: return SCALAR_MATH(log2(a));
  case SCALAR_SQRT: return SCALAR_MATH(sqrt(a));
  case SCALAR_RSQRT: return SCALAR_MATH(1 / sqrt(a));
  case SCALAR_TANH: return SCALAR_MATH(tanh(a));
  case SCALAR_ERF: return SCALAR_MATH(erf(a));
  case SCALAR_LOG1P: return SCALAR_MATH(log1p(a));
  case SCALAR_SIN: return SCALAR_MATH(sin(a));
  case SCALAR_COS: return SCALAR_MATH(cos(a));
  case SCALAR_FLOOR: return SCALAR_MATH(floor(a));
  case SCALAR_CEIL: return SCALAR_MATH(ceil(a));
  case SCALAR_ROUND: return SCALAR_MATH(nearbyint(a));
  // These take no floats, or are not arithmetic.
  case SCALAR_MULTIPLY_HIGH:
  case SCALAR_REMAINDER:
  case SCALAR_CEIL_DIVIDE:
  case SCALAR_SHIFT_LEFT:
  case SCALAR_SHIFT_RIGHT:
  case SCALAR_AND:
  case SCALAR_OR:
  case SCALAR_XOR:
  case SCALAR_NOT:
  case SCALAR_SELECT:
  case SCALAR_BITCAST:
  case SCALAR_CONSTANT:
  case SCALAR_PARAMETER:
  case SCALAR_DIMENSION: break;
  }
  return 0;
}

// Where a u64 differs from an i64.
static uint64_t scalar_apply_to_unsigned(ScalarOp op, uint64_t a, uint64_t b) {
  const uint64_t top = UINT64_C(1) << 63;
  if (op == SCALAR_DIVIDE)
    return b ? a / b : 0;
  if (op == SCALAR_CEIL_DIVIDE)
    return b ? a / b + (a % b != 0) : 0;
  if (op == SCALAR_MULTIPLY_HIGH)
    return scalar_multiply_high_unsigned(a, b);
  if (op == SCALAR_REMAINDER)
    return b ? a % b : 0;
  if (op == SCALAR_SHIFT_RIGHT)
    return b < 64 ? a >> b : 0;
  if (op == SCALAR_ABSOLUTE)
    return a;
  if (op == SCALAR_MINIMUM || op == SCALAR_MAXIMUM)
    return (a < b) == (op == SCALAR_MINIMUM) ? a : b;
  uint64_t flip = op >= SCALAR_LESS && op <= SCALAR_GREATER_EQUAL ? top : 0; // It keeps the order.
  return (uint64_t)scalar_apply_to_integers(op, (int64_t)(a ^ flip), (int64_t)(b ^ flip));
}

// The nearest double would round a second time on its way to a narrower float. So what a double has
// no room for only sets the last bit that it keeps.
static uint64_t scalar_cast_wide_to_float(Element to, Element from, uint64_t bits) {
  const uint64_t low_bits = 0x7FF;
  uint64_t size = from == ELEMENT_I64 && (int64_t)bits < 0 ? 0 - bits : bits;
  if (to != ELEMENT_F64 && size >> 53)
    bits = (bits | ((bits & low_bits) + low_bits)) & ~low_bits;
  return element_encode(to, element_decode(from, bits));
}

static uint64_t scalar_apply_to_wide(ScalarOp op, Element result, Element operand,
                                     const uint64_t *operands) {
  if (element_info[result].is_float)
    return scalar_cast_wide_to_float(result, operand, operands[0]);
  int64_t a = element_wrap(operand, (int64_t)operands[0]);
  int64_t b = element_wrap(operand, (int64_t)operands[1]);
  uint64_t bits = operand == ELEMENT_U64 ? scalar_apply_to_unsigned(op, operands[0], operands[1])
                                         : (uint64_t)scalar_apply_to_integers(op, a, b);
  if (element_is_wide(result))
    return bits;
  return element_encode(result, (double)element_wrap(result, (int64_t)bits));
}

static bool scalar_needs_bits(Element result, Element operand) {
  return element_is_wide(operand) || (element_is_wide(result) && !element_info[operand].is_float);
}

double scalar_apply(ScalarOp op, Element result, Element operand, const double *operands) {
  if (op == SCALAR_SELECT)
    return operands[0] > 0 ? operands[1] : operands[2];
  if (op == SCALAR_BITCAST)
    return element_decode(result, element_encode(operand, operands[0]));
  if (scalar_needs_bits(result, operand)) {
    uint64_t bits[2] = {element_encode(operand, operands[0]), element_encode(operand, operands[1])};
    return element_decode(result, scalar_apply_to_wide(op, result, operand, bits));
  }
  if (element_info[operand].is_float || element_info[result].is_float)
    return element_round(result, scalar_apply_to_reals(op, operands));
  if (op == SCALAR_NOT && result == ELEMENT_BOOL)
    return 1 - operands[0];
  int64_t a = (int64_t)operands[0], b = (int64_t)operands[1];
  if (op == SCALAR_MULTIPLY_HIGH) // The whole product has at most 64 bits.
    return element_decode(result, (uint64_t)a * (uint64_t)b >> element_info[result].bits);
  return (double)element_wrap(result, scalar_apply_to_integers(op, a, b));
}

uint64_t scalar_apply_to_bits(ScalarOp op, Element result, Element operand,
                              const uint64_t *operands) {
  if (op == SCALAR_SELECT)
    return operands[0] ? operands[1] : operands[2];
  if (op == SCALAR_BITCAST)
    return operands[0];
  if (scalar_needs_bits(result, operand))
    return scalar_apply_to_wide(op, result, operand, operands);
  double numbers[3];
  for (int i = 0; i < 3; i++)
    numbers[i] = element_decode(operand, operands[i]);
  return element_encode(result, scalar_apply(op, result, operand, numbers));
}
