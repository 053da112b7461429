// Chooses a few plans that, beside a kernel's first, serve all its sizes well.
#ifndef BACKENDS_PLAN_PLANS_H
#define BACKENDS_PLAN_PLANS_H

#include "backends/plan/proposals.h"

// The proposer has the first plan's entries. It gives at most `most` others, the most useful first.
Proposals choose_plans(Proposer *proposer, int most);

#endif
