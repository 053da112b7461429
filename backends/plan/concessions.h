// What the planner can give up of its most ambitious choices.
#ifndef BACKENDS_PLAN_CONCESSIONS_H
#define BACKENDS_PLAN_CONCESSIONS_H

#include "backends/plan/candidate.h"

// Whether it makes a plan faster that is short of nothing.
typedef enum Pays { PAYS_NEVER, PAYS_SELDOM, PAYS_OFTEN } Pays;

typedef struct Concession {
  bool (*is_open)(const Lowering *lowering); // It would change something, and the options allow it.
  void (*make)(Choices *choices);
  Shortage relieves;
  Pays pays;
} Concession;

// The least valuable first.
extern const Concession concessions[];
extern const int concession_count;

// A bit for each.
unsigned find_open_concessions(const Lowering *lowering);

#endif
