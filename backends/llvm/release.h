// All that differs between the LLVM releases that we support: 19 and 22.
#ifndef BACKENDS_LLVM_RELEASE_H
#define BACKENDS_LLVM_RELEASE_H

#include <llvm-c/Core.h>

typedef enum Directive {
  DIRECTIVE_THREADS,
  DIRECTIVE_BLOCKS_PER_SM,
  DIRECTIVE_REGISTERS
} Directive;

// The newest PTX version that every supported release knows.
enum { LLVM_NEWEST_PTX = 85 };

// Sets LLVM's own options, once for the process.
void llvm_configure(void);

void llvm_set_directive(LLVMValueRef kernel, Directive directive, int value);

// Lets the kernel take the address of its last `count` parameters without a local copy.
void llvm_set_grid_constants(LLVMValueRef kernel, int count);

// Such as "19.1.7".
const char *llvm_version(void);

#endif
