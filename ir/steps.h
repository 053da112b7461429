// How long a grid point works, in terms that a launcher can evaluate.
#ifndef IR_STEPS_H
#define IR_STEPS_H

#include "ir/ir.h"

// How often a point in the middle of the grid runs the bodies of its innermost loops. The result
// is an i32 of the dimensions and the scalar parameters, in a block of its own. A loop whose length
// comes from memory counts with a guess.
Value *ir_count_steps(Arena *arena, const Kernel *checked);

#endif
