// What a kernel's heading says, in the plain structs of tilec.h.
#ifndef TOOLS_LIB_COMPILE_HEADING_H
#define TOOLS_LIB_COMPILE_HEADING_H

#include "tools/lib/tilec.h"

#include "tools/lib/compile/compile.h"

typedef LIST(tilec_constant) ConstantList;

typedef struct KernelHeading {
  LauncherKernel tables; // Of the first module. All have the same parameters and dimensions.
  LIST(tilec_parameter) parameters;
  LIST(tilec_dimension) dimensions;
  LIST(ConstantList) constants; // By module, as each has its own `auto`s.
} KernelHeading;

// Of the kernel at this index in each module.
KernelHeading heading_describe(Compilation *compilation, int kernel);

// tilec_kernel_infer_shapes, given an argument for each parameter.
int heading_infer_shapes(const KernelHeading *heading, tilec_argument *arguments);

#endif
