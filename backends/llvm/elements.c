// Elements as LLVM types and constants.
#include "backends/llvm/emitter.h"

LLVMTypeRef element_type(Emitter *emitter, Element element) {
  switch (element) {
  case ELEMENT_F32: return emitter->f32;
  case ELEMENT_F64: return emitter->f64;
  case ELEMENT_BOOL: return emitter->i1;
  default: return LLVMIntTypeInContext(emitter->context, 8 * element_info[element].bytes);
  }
}

Ref emit_number(Emitter *emitter, Element element, double number) {
  LLVMTypeRef type = element_type(emitter, element);
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind
             ? LLVMConstInt(type, element_encode(element, number), false)
             : LLVMConstReal(type, number);
}
