// A lowered kernel as the model of time sees it: stretches of code that each run so many times.
#ifndef BACKENDS_PLAN_STRETCHES_H
#define BACKENDS_PLAN_STRETCHES_H

#include "backends/plan/traffic.h"

// A ring that a stretch waits for.
typedef struct Supply {
  const Ring *ring;
  double latency;  // From the start of a fill until its first byte,
  double transfer; // and from then to its last.
  double taken_at; // When in the pass its slot is waited for,
  double held;     // and for how long it is kept, if the same pass releases it.
} Supply;

// The body of a loop without the loops in it, or else all of a role's code outside loops.
typedef struct Stretch {
  const Role *role;
  double times; // For one grid point.
  bool is_loop;
  bool grows;    // It runs more often where the tensors are larger, or is an innermost loop.
  Demand demand; // Of one pass, with the fills that it waits for.
  int teams;     // The groups of its warps that no barrier keeps in step with each other.
  double alone;  // The clocks of one pass by one team, if it had the SM to itself.
  // The clocks of one pass without its latencies, if no phase overlaps another. They are 0 where
  // asynchronous products run beside the phases.
  double in_phases;
  double loads_ahead; // The latency of loads into registers that only a later pass uses.
  LIST(Supply) supplies;
} Stretch;

typedef LIST(Stretch) Stretches;

Traffic find_traffic(const Lowering *lowering, double busy_sms);
Stretches find_stretches(Traffic traffic);

// The clocks that a demand takes if enough warps, out of step, keep every unit supplied.
double saturated_clocks(const Demand *demand);

// How many groups of so many warps it takes to give each scheduler one; at least 1.
double narrowness_of(const Chip *chip, int warps);

// A little over the longer of two times that overlap, the more so the closer they are.
double overlap_of(double a, double b);

#endif
