// Turns a factor that lies the wrong way for its instruction.
#ifndef BACKENDS_SELECT_TURNING_H
#define BACKENDS_SELECT_TURNING_H

#include "backends/common/lowering.h"

// The transpose of `tile`, a factor of `dot`, in shared memory.
Value *put_turned(Lowering *lowering, const Op *dot, Value *tile);

#endif
