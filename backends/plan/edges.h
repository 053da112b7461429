// Where a loop's TMA copies can lie partly outside their tensors in every step.
#ifndef BACKENDS_PLAN_EDGES_H
#define BACKENDS_PLAN_EDGES_H

#include "backends/common/lowering.h"

// The first few. The rest of `edges` is left as it is.
void find_edges(const Lowering *lowering, LauncherEdge edges[LAUNCHER_MAX_EDGES]);

// The rows of boxes that are outside at those edges, in the typical launch.
int count_outside_rows(const Lowering *lowering);

#endif
