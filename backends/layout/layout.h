// The passes that say which thread holds which element.
// lower/passes.c has their order, and each one's file says what it does.
#ifndef BACKENDS_LAYOUT_LAYOUT_H
#define BACKENDS_LAYOUT_LAYOUT_H

#include "backends/common/lowering.h"

void assign_layouts(Lowering *lowering);
void defer_totals(Lowering *lowering);
void coalesce_accesses(Lowering *lowering);
void move_accumulators(Lowering *lowering);

#endif
