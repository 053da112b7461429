// Tells whether a kernel's `auto`s only say how its work is cut into tiles.
#ifndef IR_RETILING_H
#define IR_RETILING_H

#include "ir/ir.h"

// Of two checked kernels that differ only in their `auto`s: false if their results are seen to
// differ by more than rounding, as where a tile's number is stored, or indexes a tensor.
bool ir_is_retiling(Arena *arena, const Kernel *kernel, const Kernel *other);

#endif
