// What selection asks the table of instructions.
#ifndef BACKENDS_SELECT_QUERY_H
#define BACKENDS_SELECT_QUERY_H

#include "backends/common/lowering.h"

// Of a dot whose operands are still in registers.
MatrixQuery dot_query(const Lowering *lowering, const Op *dot);

#endif
