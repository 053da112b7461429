// The policies that place a graph's nodes, in the order that they run, and the expander.
#ifndef BACKENDS_SCHEDULE_PIPELINE_PLACEMENT_H
#define BACKENDS_SCHEDULE_PIPELINE_PLACEMENT_H

#include "backends/schedule/pipeline/graph.h"

// fills.c: gives a lag to the fills of the rings that run ahead.
void place_fills_ahead(Graph *graph);

// steps.c. The first cuts a loop's products into their steps along k, before the graph is built. It
// gives the last step, or null if it does not apply; the second has that step run late.
Op *split_into_steps(Lowering *lowering, const Op *loop);
void place_last_step(Graph *graph, const Op *last_step);

// late.c: gives a lag to the products that would otherwise wait for the threads' work.
void place_late_products(Graph *graph);

// ahead.c: gives a lag to the loads into registers whose addresses are known early.
void place_loads_ahead(Graph *graph);

// sequence.c: orders a trip so that asynchronous products run beside as much as they can.
void sequence_products(Graph *graph);

// expand.c: rewrites the block as it is placed. Returns the loop that then stands for the graph's.
Op *expand(const Graph *graph);

// turns.c: has the warpgroups of an expanded loop take turns to start their products.
void take_turns(Lowering *lowering, const Op *loop);

#endif
