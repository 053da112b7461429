// A cluster of blocks, as the clock runs it. Steering takes each warp through its code a segment
// at a time, ahead of the clock, and leaves facts about the segment's accesses for it to time.
//
// The machine's Cluster, Block, Warp and Path carry what its checks need. Their counterparts here
// are Team, Tenant, Runner and Strand.
#ifndef TOOLS_SIM_TIME_TEAM_H
#define TOOLS_SIM_TIME_TEAM_H

#include "tools/sim/instructions/bulk.h"
#include "tools/sim/time/listing.h"

#include <math.h>

enum { CACHE_LINE_BYTES = 128, SECTOR_BYTES = 32, GROUPS_KEPT = 32 };

typedef struct Team Team;
typedef struct Tenant Tenant;

// When something can go on, in cycles, and what it waits for until then.
typedef struct Moment {
  double at;
  Activity cause;
} Moment;

// A line of global memory and its sectors; or a shared address, or a barrier, and a count.
typedef struct Item {
  uint64_t where;
  uint32_t amount;
} Item;

static inline uint32_t sector_bytes(uint32_t sectors) {
  return ((sectors & 1) + (sectors >> 1 & 1) + (sectors >> 2 & 1) + (sectors >> 3)) * SECTOR_BYTES;
}

typedef struct Items {
  int first, count; // Among its warp's.
} Items;

// What one instruction does in one run of its segment.
typedef struct Fact {
  LaneMask lanes; // If none, it does nothing.
  Items lines, signals;
  uint32_t global_bytes, shared_bytes;
  uint32_t rows, outside_rows; // Of a box.
  int wavefronts;              // In shared memory.
  bool is_remote;              // In another block's.
} Fact;

// Which facts steering finds.
enum { FIND_SIGNALS = 1, FIND_COSTS = 2, FIND_LINES = 4 };

// Lanes that are to run a segment. The strand of least rank goes first.
typedef struct Strand {
  const Segment *segment;
  LaneMask lanes;
  int rank;
} Strand;

// When the latest committed groups of a Queue are done, and what is not yet committed.
typedef struct Groups {
  double done[GROUPS_KEPT], open;
  unsigned count;
} Groups;

// A warp.
typedef struct Runner {
  // For its scheduler.
  Moment due;         // Of its next step; never while it is blocked or has exited.
  const double *gate; // When that step's pipe takes another.
  const Step *step, *end;
  Moment *ready;     // For each register.
  double idle_since; // The end of its last issue.
  double *alarm;     // When its scheduler next looks at its warps; null if it has none.
  Groups groups[QUEUE_COUNT];

  // For the run: when it entered its segment, and how much of that visit is still to be counted.
  double entered, uncounted;

  Tenant *tenant;
  int index;
  const Segment *segment; // Null before its first and after its last.
  const void *awaited;    // Null unless it is blocked.
  bool is_live;
  unsigned cluster_waits;

  Lanes *registers;
  uint8_t *local;
  Strand strands[WARP_SIZE];
  int strand_count;
  int polls; // Its strong loads since a strand last gave way.
  // The barriers that the warp has arrived at, and those that each lane has come to.
  unsigned arrivals, barriers_reached[WARP_SIZE];
  Fact *facts;
  LIST(Item) items;
} Runner;

// A barrier of either kind, or an mbarrier.
typedef struct Meeting {
  uint32_t offset;
  int64_t expected, pending, bytes;
  unsigned phases;
  int votes, voters;
  Moment last, ended; // The latest arrival or bytes of this phase, and the end of the last phase.
} Meeting;

// A block.
struct Tenant {
  Team *team;
  struct Sm *sm; // Null when it is only walked through.
  int rank, live_count;
  unsigned id[3];
  Runner *runners;
  uint8_t *shared; // Null unless what it holds steers.
  Meeting barriers[NAMED_BARRIERS];
  LIST(Meeting *) mbarriers;
};

// What all teams of one pass over a launch share.
typedef struct Steering {
  const Listing *listing;
  Arena *arena;
  const char **failure; // Set before a jump to the arena's `on_exhaustion`.
  int cluster_size, warps_per_block;
  Table written; // The lines of global memory that steering has changed: private copies.
  const Allocation *allocation;
  Warp view; // Stands for a warp before the simulator's own handlers.
  struct Conflict *conflicts;
} Steering;

struct Team {
  Steering *steering;
  uint64_t index, visits;
  Tenant *tenants;
  Runner *runners;
  int runner_count, live_count;
  Meeting barrier;
};

// team.c
Steering *steering_make(Arena *arena, const Listing *listing, const char **failure);
_Noreturn void steering_fail(const Steering *steering, const Runner *runner, const char *reason);
Team *team_make(Steering *steering);
// Makes it the cluster of this number. Its warps do not run until they are started.
void team_assign(Team *team, uint64_t index);
void runner_start(Runner *runner);

static inline Steering *steering_of(const Runner *runner) {
  return runner->tenant->team->steering;
}

static inline const Item *runner_items(const Runner *runner, Items items) {
  return runner->items.items + items.first;
}

static inline uint64_t lane_source(const Runner *runner, const Step *step, int source,
                                   unsigned lane) {
  return runner->registers[step->steering.sources[source]][lane];
}

static inline uint64_t lane_address(const Runner *runner, const Address *address, unsigned lane) {
  return (runner->registers[address->base][lane] + address->offset) & address->mask;
}

// steer.c
const Segment *steer_peek(const Runner *runner); // Null if it has no more to run.
void steer_segment(Runner *runner, Slice slice, unsigned finds);

// contents.c: what memory holds, for steering.
Box contents_box(Runner *runner, const Step *step, unsigned lane);
void contents_access(Runner *runner, const Step *step, LaneMask lanes);

// facts.c
void find_fact(Runner *runner, const Step *step, LaneMask lanes, unsigned finds);
uint32_t copied_bytes(const Runner *runner, const Step *step, unsigned lane); // By a cp.async.
// The blocks that a bulk load writes to, as a bit for each rank.
uint32_t receiving_ranks(const Runner *runner, const Step *step, unsigned lane);
// The block that a shared address, in any space, lies in.
Tenant *tenant_at(const Runner *runner, Space space, uint64_t address);

// meeting.c
// Does a step that synchronises. It may block the warp, or put off its `due`.
void meet(Runner *runner, const Step *step, double now);
void meeting_deliver(const Runner *runner, const Item *signal, double at);
unsigned meeting_phases(const Runner *runner, const Step *step, unsigned lane);
// When no warp can go on: fails one wait on an mbarrier that no loop repeats, if there is one.
bool meeting_give_up(Team *team, double now);
void meeting_retire(Runner *runner, double now);

// walk.c: runs teams with no clock.
// Does the synchronisation that is left of its segment, from `first` on.
void walk_meet(Runner *runner, int first, double now);
_Noreturn void walk_report_deadlock(const Team *team);

typedef struct Walk {
  Slice slice;
  unsigned finds;
  bool (*visit)(void *context, const Runner *runner); // After each segment; false to stop.
  void *context;
  int ranks;      // The blocks that are wanted, from the first,
  uint32_t warps; // and their warps. Others run too if they must, but are not visited.
} Walk;

void walk_cluster(Team *team, uint64_t index, const Walk *walk);

#endif
