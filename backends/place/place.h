// The passes that give out memory, barriers and registers.
// lower/passes.c has their order, and each one's file says what it does.
#ifndef BACKENDS_PLACE_PLACE_H
#define BACKENDS_PLACE_PLACE_H

#include "backends/common/lowering.h"

void allocate_buffers(Lowering *lowering);
void place_barriers(Lowering *lowering);
void number_barriers(Lowering *lowering);
void budget_registers(Lowering *lowering);
void describe_entry(Lowering *lowering);
void choose_swizzles(Lowering *lowering);
void add_cursors(Lowering *lowering);

// The end of budget_registers: the blocks that an SM holds, and each role's share of the registers.
// The planner repeats it for other amounts of shared memory.
void fit_blocks(Lowering *lowering);

#endif
