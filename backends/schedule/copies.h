// The method of a load decides who fills its ring, and how far ahead.
#ifndef BACKENDS_SCHEDULE_COPIES_H
#define BACKENDS_SCHEDULE_COPIES_H

#include "backends/common/lowering.h"

// The best method that can bring a load into its buffer.
CopyMethod select_copy(Lowering *lowering, const Op *load);

#endif
