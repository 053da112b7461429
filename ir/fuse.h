// What the two files of the pass `fuse` share.
#ifndef IR_FUSE_H
#define IR_FUSE_H

#include "ir/build.h"

// Whether a dot starts from zero, or ends a chain of dots that does, and may start from another
// tile instead.
bool dot_can_take_addend(const Op *dot);

// Applies the constant factors of running sums after their loops. False if there are none.
bool ir_move_scales(Kernel *kernel);

#endif
