// The numbers that a kernel tests its inputs against, which random values seldom meet.
#ifndef TOOLS_LIB_VERIFY_HINTS_H
#define TOOLS_LIB_VERIFY_HINTS_H

#include "ir/evaluate.h"

typedef LIST(double) NumberList;

// The finite scalars that tiles made from loaded values are compared with, or clamped to. Without
// `arguments`, each scalar parameter counts as 1.
NumberList hints_find(Arena *arena, const Kernel *kernel, const Argument *arguments);

// Which of zero, the infinities and NaN the kernel tests a float tensor's values for.
NumberList hints_find_special(Arena *arena, const Kernel *kernel, int parameter);

#endif
