// The language's functions in f32, from the hardware's approximations: no libdevice is needed.
#include "backends/llvm/assembly.h"

#include <math.h>

static Ref number(Emitter *emitter, double value) {
  return emit_number(emitter, ELEMENT_F32, value);
}

Ref emit_approximation(Emitter *emitter, InstructionCode code, Ref x) {
  return emit_pure(emitter, emitter->f32, code, "%v;", x);
}

static Ref times(Emitter *emitter, Ref a, Ref b) {
  return emit_binary(emitter, OP_MULTIPLY, ELEMENT_F32, a, b);
}

// The coefficients start with the constant.
static Ref polynomial(Emitter *emitter, Ref x, const double *coefficients, int count) {
  Ref sum = number(emitter, coefficients[count - 1]);
  for (int i = count - 2; i >= 0; i--)
    sum = emit_multiply_add(emitter, sum, x, number(emitter, coefficients[i]));
  return sum;
}

// An odd function: `far`, its value at |x|, from `edge` on, and x P(x^2) below it or for a NaN.
static Ref odd_function(Emitter *emitter, Ref x, Ref size, Ref far, double edge,
                        const double *series, int count) {
  LLVMBuilderRef builder = emitter->builder;
  Ref near = times(emitter, x, polynomial(emitter, times(emitter, x, x), series, count));
  Ref is_negative = emit_binary(emitter, OP_LESS, ELEMENT_F32, x, number(emitter, 0));
  far = LLVMBuildSelect(builder, is_negative, LLVMBuildFNeg(builder, far, ""), far, "");
  return LLVMBuildSelect(
      builder, emit_binary(emitter, OP_GREATER_EQUAL, ELEMENT_F32, size, number(emitter, edge)),
      far, near, "");
}

// 1 - 2 / (e^2x + 1) cancels near zero, where the Taylor series takes over.
Ref emit_tanh(Emitter *emitter, Ref x) {
  static const double series[] = {1, -1.0 / 3, 2.0 / 15, -17.0 / 315};
  Ref size = emit_intrinsic(emitter, "llvm.fabs.f32", emitter->f32, &x, 1),
      one = number(emitter, 1);
  Ref power =
      emit_approximation(emitter, PTX_EXP2, times(emitter, size, number(emitter, 2 * M_LOG2E)));
  Ref inverse = emit_approximation(emitter, PTX_RECIPROCAL,
                                   emit_binary(emitter, OP_ADD, ELEMENT_F32, power, one));
  Ref far = emit_multiply_add(emitter, inverse, number(emitter, -2), one);
  return odd_function(emitter, x, size, far, 0.25, series, COUNT_OF(series));
}

// Least-squares fits at Chebyshev points: of erf(x) / x on [0, 1], and of log2(erfc(x)) on [1, 4],
// weighted by erfc. From 4 on, erf rounds to 1.
Ref emit_erf(Emitter *emitter, Ref x) {
  static const double series[] = {1.12837915,    -0.376124147,  0.112807888,
                                  -0.0267269815, 0.00493450686, -0.000569665597};
  static const double exponent[] = {-0.000508766357, -1.62598084,    -0.920756386,  -0.14865808,
                                    0.0314610827,    -0.00424148524, 0.000267765313};
  Ref size = emit_intrinsic(emitter, "llvm.fabs.f32", emitter->f32, &x, 1);
  Ref clamped = emit_binary(emitter, OP_MINIMUM, ELEMENT_F32, size, number(emitter, 4));
  Ref rest = emit_approximation(emitter, PTX_EXP2,
                                polynomial(emitter, clamped, exponent, COUNT_OF(exponent)));
  Ref far = emit_binary(emitter, OP_SUBTRACT, ELEMENT_F32, number(emitter, 1), rest);
  return odd_function(emitter, x, size, far, 1, series, COUNT_OF(series));
}

Ref emit_exp(Emitter *emitter, Ref x) {
  return emit_approximation(emitter, PTX_EXP2, times(emitter, x, number(emitter, M_LOG2E)));
}

Ref emit_log(Emitter *emitter, Ref x) {
  return times(emitter, emit_approximation(emitter, PTX_LOG2, x), number(emitter, M_LN2));
}
