#ifndef BACKENDS_SELECT_COPIES_H
#define BACKENDS_SELECT_COPIES_H

#include "backends/common/lowering.h"

// The best method that can bring a load into its buffer.
CopyMethod select_copy(Lowering *lowering, const Op *load);

#endif
