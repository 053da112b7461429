// The passes that say who does each piece of work, and when.
// lower/passes.c has their order, and each one's file says what it does.
#ifndef BACKENDS_SCHEDULE_SCHEDULE_H
#define BACKENDS_SCHEDULE_SCHEDULE_H

#include "backends/common/lowering.h"

void reverse_second_passes(Lowering *lowering);
void split_loop(Lowering *lowering);
void choose_grid_order(Lowering *lowering);
void form_rings(Lowering *lowering);
void add_converter(Lowering *lowering);
void form_clusters(Lowering *lowering);
void map_grid(Lowering *lowering);
void split_roles(Lowering *lowering);
void add_up_split_sums(Lowering *lowering);
void stage_adds(Lowering *lowering);
void stage_stores(Lowering *lowering);
void pipeline_loops(Lowering *lowering);
void start_products(Lowering *lowering);
bool loop_only_accumulates(const Op *loop); // So that its products can stay in flight round it.
void place_releases(Lowering *lowering);
void peel_loops(Lowering *lowering);
void skip_rescales(Lowering *lowering);

// Part of the pass `loops`. Returns whether it changed any.
bool narrow_loops(Lowering *lowering);

// The smallest box that is worth a transfer by TMA: its rows, and the bytes of each.
enum { LEAST_BOX_ROWS = 8, LEAST_BOX_BYTES = 32 };

// Whether the roles should run on from one grid point to the next.
bool lowering_is_persistent(const Lowering *lowering);

#endif
