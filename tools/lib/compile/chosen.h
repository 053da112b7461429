// The kernels of a source that a request asks for.
#ifndef TOOLS_LIB_COMPILE_CHOSEN_H
#define TOOLS_LIB_COMPILE_CHOSEN_H

#include "tools/lib/call/request.h"

typedef struct ChosenKernel {
  const Program *program;
  int index;
  Defines defines;
} ChosenKernel;

typedef LIST(ChosenKernel) ChosenKernels;
// False after errors: no kernel is left, or a -D names nothing in any of them.
bool choose_kernels(Diagnostics *diagnostics, const Request *request, const Program *program,
                    ChosenKernels *chosen);

#endif
