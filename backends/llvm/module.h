#ifndef BACKENDS_LLVM_MODULE_H
#define BACKENDS_LLVM_MODULE_H

#include "backends/common/lowering.h"

// The entries as LLVM IR or as LLVM's PTX, and the lowest `.version` that has all their
// instructions. Null after errors.
const char *llvm_compile(Arena *arena, const Target *target, Lowering *const *lowerings, int count,
                         BackendOutput output, int *ptx_version, Diagnostics *diagnostics);

#endif
