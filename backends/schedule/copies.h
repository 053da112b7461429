// The method of a load decides who fills its ring, and how far ahead.
#ifndef BACKENDS_SCHEDULE_COPIES_H
#define BACKENDS_SCHEDULE_COPIES_H

#include "backends/common/lowering.h"

// The best method that can bring a load into its buffer. It may widen the load's pieces.
CopyMethod select_copy(Lowering *lowering, Op *load);

// Says, of an access by TMA that has a limit, who moves the tiles that this cuts.
void remark_cut_tiles(Lowering *lowering, const Op *access);

// The registers that a thread needs for a load in this layout, which is null for a scalar. Each
// piece that one instruction loads lands in registers of its own.
int landing_words(const Op *load, const Layout *layout);

#endif
