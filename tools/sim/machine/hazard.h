// Reports what a kernel did wrong. An error ends its cluster, by a jump to `on_hazard`.
#ifndef TOOLS_SIM_MACHINE_HAZARD_H
#define TOOLS_SIM_MACHINE_HAZARD_H

#include "tools/sim/machine/machine.h"

typedef enum Hazard {
  HAZARD_RACE,
  HAZARD_GLOBAL_RACE,
  HAZARD_COPY_IN_FLIGHT,
  HAZARD_SLOT_IN_USE,
  HAZARD_PROXY_FENCE,
  HAZARD_WGMMA_IN_FLIGHT,
  HAZARD_WGMMA_FENCE,
  HAZARD_MBARRIER,
  HAZARD_BYTE_COUNT,
  HAZARD_BARRIER,
  HAZARD_DEADLOCK,
  HAZARD_REGISTER_POOL,
  HAZARD_EXIT,
  HAZARD_DIVERGENCE,
  HAZARD_OUT_OF_RANGE,
  HAZARD_MISALIGNED,
  HAZARD_UNINITIALISED,
  HAZARD_OPERAND,
  HAZARD_TRAP,
  HAZARD_ASSERTION,
  HAZARD_STEP_LIMIT,
  HAZARD_COUNT
} Hazard;

// `other` is the second party, if there is one.
PRINTF_LIKE(4)
_Noreturn void hazard_error(Hazard hazard, Event event, const Event *other, const char *format,
                            ...);

// Uninitialised data often comes of a race that has yet to show its second party. So the cluster
// runs on, and fails with this report at its end only if it meets no other error.
void hazard_defer_uninitialised(Event event, const Event *other, const char *message);
void hazard_report_deferred(Cluster *cluster);

// For what GPUs are known to forgive. Each kind is said once in a launch.
PRINTF_LIKE(4)
void hazard_warning(Hazard hazard, Event event, const Event *other, const char *format, ...);

static inline bool hazard_has_warned(const Cluster *cluster, Hazard hazard) {
  return cluster->launch->warned >> hazard & 1;
}

// One side of a race between clusters. Blocks are counted as launch_block_id counts them.
typedef struct Party {
  const Instruction *instruction;
  uint64_t block;
} Party;

// Reports a race that `cluster`, which has ended, has with an earlier one. A harmless one is a
// warning. Returns whether the launch fails.
bool hazard_between_clusters(Launch *launch, Arena *arena, uint64_t cluster, bool is_harmless,
                             const Party parties[2], const char *message);

// An error that lists where every thread of the cluster stands.
_Noreturn void hazard_standstill(Hazard hazard, Cluster *cluster, const char *message);

#endif
