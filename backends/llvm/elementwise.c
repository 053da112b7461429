// Elementwise ops, register by register. Narrow floats are computed in f32 and rounded back, unless
// pairs.c has an instruction for them.
#include "backends/llvm/assembly.h"
#include "backends/llvm/ops.h"

#include <string.h>

// An intrinsic such as "llvm.fabs", for the type of its arguments.
static Ref float_intrinsic(Emitter *emitter, const char *name, Ref *arguments, int count) {
  LLVMTypeRef type = LLVMTypeOf(arguments[0]);
  name = arena_format(emitter->arena, "%s.%s", name, type == emitter->f64 ? "f64" : "f32");
  return emit_intrinsic(emitter, name, type, arguments, count);
}

Ref emit_multiply_add(Emitter *emitter, Ref a, Ref b, Ref c) {
  if (LLVMTypeOf(a) == emitter->f32 && !can_use(emitter, PTX_FUSED_MULTIPLY_ADD))
    return emit_pure(emitter, emitter->f32, PTX_MULTIPLY_ADD, "%v, %v, %v;", a, b, c);
  return float_intrinsic(emitter, "llvm.fma", (Ref[]){a, b, c}, 3);
}

static Ref float_binary(Emitter *emitter, Opcode code, Ref a, Ref b) {
  LLVMBuilderRef builder = emitter->builder;
  switch (code) {
  case OP_ADD: return LLVMBuildFAdd(builder, a, b, "");
  case OP_SUBTRACT: return LLVMBuildFSub(builder, a, b, "");
  case OP_MULTIPLY: return LLVMBuildFMul(builder, a, b, "");
  case OP_DIVIDE: return LLVMBuildFDiv(builder, a, b, "");
  case OP_MINIMUM: return float_intrinsic(emitter, "llvm.minnum", (Ref[]){a, b}, 2);
  case OP_MAXIMUM: return float_intrinsic(emitter, "llvm.maxnum", (Ref[]){a, b}, 2);
  case OP_EQUAL: return LLVMBuildFCmp(builder, LLVMRealOEQ, a, b, "");
  case OP_NOT_EQUAL: return LLVMBuildFCmp(builder, LLVMRealUNE, a, b, "");
  case OP_LESS: return LLVMBuildFCmp(builder, LLVMRealOLT, a, b, "");
  case OP_LESS_EQUAL: return LLVMBuildFCmp(builder, LLVMRealOLE, a, b, "");
  case OP_GREATER: return LLVMBuildFCmp(builder, LLVMRealOGT, a, b, "");
  case OP_GREATER_EQUAL: return LLVMBuildFCmp(builder, LLVMRealOGE, a, b, "");
  default: return NULL; // No other op takes two floats.
  }
}

Ref emit_binary(Emitter *emitter, Opcode code, Element element, Ref a, Ref b) {
  return element_info[element].is_float ? float_binary(emitter, code, a, b)
                                        : emit_integer_binary(emitter, code, element, a, b);
}

// Scalars are few and may steer the kernel, so their quotients and roots are exactly rounded.
static bool is_exact(const Emitter *emitter, const Op *op, InstructionCode exact_instruction) {
  return !type_is_tile(op_result(op)->type) && can_use(emitter, exact_instruction);
}

static Ref emit_quotient(Emitter *emitter, const Op *op, Element element, Ref a, Ref b) {
  if (element == ELEMENT_F32 && !is_exact(emitter, op, PTX_EXACT_DIVIDE))
    return emit_pure(emitter, emitter->f32, PTX_DIVIDE, "%v, %v;", a, b);
  return emit_binary(emitter, OP_DIVIDE, element, a, b);
}

static Ref emit_square_root(Emitter *emitter, const Op *op, Ref x) {
  if (is_exact(emitter, op, PTX_EXACT_SQRT))
    return emit_intrinsic(emitter, "llvm.sqrt.f32", emitter->f32, &x, 1);
  return emit_approximation(emitter, PTX_SQRT, x);
}

static Ref emit_negation(Emitter *emitter, Element element, Ref x) {
  LLVMBuilderRef builder = emitter->builder;
  return element_info[element].is_float ? LLVMBuildFNeg(builder, x, "")
                                        : LLVMBuildNeg(builder, x, "");
}

static Ref emit_absolute(Emitter *emitter, Element element, Ref x) {
  if (element_info[element].is_float)
    return float_intrinsic(emitter, "llvm.fabs", &x, 1);
  if (!element_info[element].is_signed)
    return x;
  return emit_binary(emitter, OP_MAXIMUM, element, x, emit_negation(emitter, element, x));
}

// One element of the result, from one of each operand. They have the type `element`.
static Ref emit_element(Emitter *emitter, const Op *op, Element element, const Ref *x) {
  switch (opcode_scalar(op->code)) {
  case SCALAR_ADD:
  case SCALAR_SUBTRACT:
  case SCALAR_MULTIPLY:
  case SCALAR_MULTIPLY_HIGH:
  case SCALAR_REMAINDER:
  case SCALAR_CEIL_DIVIDE:
  case SCALAR_SHIFT_LEFT:
  case SCALAR_SHIFT_RIGHT:
  case SCALAR_AND:
  case SCALAR_OR:
  case SCALAR_XOR:
  case SCALAR_MINIMUM:
  case SCALAR_MAXIMUM:
  case SCALAR_EQUAL:
  case SCALAR_NOT_EQUAL:
  case SCALAR_LESS:
  case SCALAR_LESS_EQUAL:
  case SCALAR_GREATER:
  case SCALAR_GREATER_EQUAL: return emit_binary(emitter, op->code, element, x[0], x[1]);
  case SCALAR_DIVIDE: return emit_quotient(emitter, op, element, x[0], x[1]);
  case SCALAR_NOT: return LLVMBuildNot(emitter->builder, x[0], "");
  case SCALAR_NEGATE: return emit_negation(emitter, element, x[0]);
  case SCALAR_ABSOLUTE: return emit_absolute(emitter, element, x[0]);
  case SCALAR_SELECT: return LLVMBuildSelect(emitter->builder, x[0], x[1], x[2], "");
  case SCALAR_MULTIPLY_ADD: return emit_multiply_add(emitter, x[0], x[1], x[2]);
  case SCALAR_EXP: return emit_exp(emitter, x[0]);
  case SCALAR_EXP2: return emit_approximation(emitter, PTX_EXP2, x[0]);
  case SCALAR_LOG: return emit_log(emitter, x[0]);
  case SCALAR_LOG2: return emit_approximation(emitter, PTX_LOG2, x[0]);
  case SCALAR_SQRT: return emit_square_root(emitter, op, x[0]);
  case SCALAR_RSQRT: return emit_approximation(emitter, PTX_RSQRT, x[0]);
  case SCALAR_TANH: return emit_tanh(emitter, x[0]);
  case SCALAR_ERF: return emit_erf(emitter, x[0]);
  case SCALAR_LOG1P: return emit_log1p(emitter, x[0]);
  case SCALAR_SIN: return emit_sin(emitter, x[0]);
  case SCALAR_COS: return emit_cos(emitter, x[0]);
  case SCALAR_FLOOR: return float_intrinsic(emitter, "llvm.floor", (Ref[]){x[0]}, 1);
  case SCALAR_CEIL: return float_intrinsic(emitter, "llvm.ceil", (Ref[]){x[0]}, 1);
  case SCALAR_ROUND: return float_intrinsic(emitter, "llvm.rint", (Ref[]){x[0]}, 1);
  // A cast takes whole tiles at once, and the leaves are not elementwise.
  case SCALAR_CAST:
  case SCALAR_BITCAST:
  case SCALAR_CONSTANT:
  case SCALAR_PARAMETER:
  case SCALAR_DIMENSION: break;
  }
  return NULL;
}

void emit_elementwise(Emitter *emitter, const Op *op) {
  const Value *result = op_result(op);
  Element element = op_last_operand(op)->type.element;
  int count = value_size(result);
  Ref *values = define_registers(emitter, result);
  if (emit_lookup(emitter, op) || emit_pairwise(emitter, op))
    return;
  if (op->code == OP_CAST) {
    memcpy(values, registers_of(emitter, op_operand(op, 0)), sizeof *values * count);
    emit_casts(emitter, values, count, element, result->type.element);
    return;
  }
  if (op->code == OP_BITCAST) {
    for (int i = 0; i < count; i++)
      values[i] = LLVMBuildBitCast(emitter->builder, registers_of(emitter, op_operand(op, 0))[i],
                                   element_type(emitter, result->type.element), "");
    return;
  }
  if (emit_dpx(emitter, op))
    return;
  Element working = op->code == OP_SELECT ? element : working_element(element);
  for (int i = 0; i < count; i++) {
    Ref x[3] = {0};
    for (int j = 0; j < op->operands.count; j++)
      x[j] = emit_cast(emitter, registers_of(emitter, op_operand(op, j))[i], element, working);
    values[i] = emit_element(emitter, op, working, x);
  }
  if (!op_is(op, COMPARISON))
    emit_casts(emitter, values, count, working, element);
}

Ref emit_with(Emitter *emitter, Opcode code, Ref word, int64_t number) {
  return emit_binary(emitter, code, ELEMENT_I32, word, emit_int(emitter, number));
}
