// LLVM 19 takes a kernel's properties as metadata and 22 as attributes. Each ignores the other's
// form, or crashes on it, so only one may be written.
#include "backends/llvm/release.h"

#include "support/arena.h"

#include <llvm-c/Support.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <string.h>

const char *llvm_version(void) {
  return LLVM_VERSION_STRING;
}

// CodeGenPrepare takes quadratic time, but has a linear way, meant for huge functions. The passes
// that are named gain us nothing: the first two are quadratic too, and the rest look for memory
// accesses and calls that the emitter never writes. Only LLVM 22 can turn them off.
void llvm_configure(void) {
  static const char *const arguments[] = {
      "tilec", "-cgpp-huge-func=0",
      ("-opt-disable=slsr,nary-reassociate,sroa,separate-const-offset-from-gep,"
       "load-store-vectorizer,mergeicmps,expand-memcmp,partially-inline-libcalls")};
  LLVMParseCommandLineOptions(COUNT_OF(arguments) - (LLVM_VERSION_MAJOR == 19), arguments, NULL);
}

static LLVMContextRef context_of(LLVMValueRef kernel) {
  return LLVMGetModuleContext(LLVMGetGlobalParent(kernel));
}

#if LLVM_VERSION_MAJOR == 19

static LLVMMetadataRef number(LLVMValueRef kernel, int value) {
  return LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context_of(kernel)), value, 0));
}

static void annotate(LLVMValueRef kernel, const char *key, LLVMMetadataRef value) {
  LLVMContextRef context = context_of(kernel);
  LLVMMetadataRef parts[] = {LLVMValueAsMetadata(kernel),
                             LLVMMDStringInContext2(context, key, strlen(key)), value};
  LLVMAddNamedMetadataOperand(
      LLVMGetGlobalParent(kernel), "nvvm.annotations",
      LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, parts, COUNT_OF(parts))));
}

void llvm_set_directive(LLVMValueRef kernel, Directive directive, int value) {
  static const char *const keys[] = {"reqntidx", "minctasm", "maxnreg"};
  annotate(kernel, keys[directive], number(kernel, value));
}

// LLVM reads only a kernel's first list of these, and copies any other tensor map to local memory.
void llvm_set_grid_constants(LLVMValueRef kernel, int count) {
  if (!count)
    return;
  LLVMMetadataRef positions[count];
  for (int i = 0; i < count; i++)
    positions[i] = number(kernel, (int)LLVMCountParams(kernel) - i); // From 1.
  annotate(kernel, "grid_constant", LLVMMDNodeInContext2(context_of(kernel), positions, count));
}

#else

static void add_attribute(LLVMValueRef kernel, LLVMAttributeIndex index, const char *key,
                          const char *value) {
  LLVMAddAttributeAtIndex(
      kernel, index,
      LLVMCreateStringAttribute(context_of(kernel), key, strlen(key), value, strlen(value)));
}

void llvm_set_directive(LLVMValueRef kernel, Directive directive, int value) {
  static const char *const keys[] = {"nvvm.reqntid", "nvvm.minctasm", "nvvm.maxnreg"};
  char digits[16];
  snprintf(digits, sizeof digits, "%d", value);
  add_attribute(kernel, LLVMAttributeFunctionIndex, keys[directive], digits);
}

void llvm_set_grid_constants(LLVMValueRef kernel, int count) {
  for (int i = 0; i < count; i++)
    add_attribute(kernel, LLVMCountParams(kernel) - i, "nvvm.grid_constant", "");
}

#endif
