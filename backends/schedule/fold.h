// Folds a softmax's scale into the multiply-add before its exponential.
#ifndef BACKENDS_SCHEDULE_FOLD_H
#define BACKENDS_SCHEDULE_FOLD_H

#include "backends/common/lowering.h"

// If `op` scales a tile on its way into a softmax, folds it into its users and returns the scale,
// which comes from outside the op's block. The block is then right only for a scale that is
// positive and finite.
Value *fold_scale(Lowering *lowering, Op *op);

#endif
