// Times one pass through each stretch, by one team of warps with the SM to itself.
//
// ptxas interleaves instructions freely up to an op that needs all before it, such as a barrier or
// a reduction. So the code falls into phases. The units overlap within a phase, though only in
// part, and latencies stand between phases. Asynchronous products and fills run on beside the
// phases, until a wait catches up with them.
#include "backends/plan/stretches.h"

#include <math.h>

enum { MOST_PENDING = 8 }; // Of the asynchronous products that are told apart.

// Warps that are in step stall on their own results at the same time, so within a phase they issue
// only this share of what their schedulers could.
static const double issue_share_in_step = 0.5;

// With no second warp on its scheduler, each short stall of a warp holds up its multiply-adds.
static const double lone_warp_stalls = 0.15;

typedef struct Walk {
  const Lowering *lowering;
  const Chip *chip;
  Traffic traffic;
  Demand *fills; // By buffer: what one copy into it asks, where the threads do not do that.
  Stretches stretches;
} Walk;

// Where a team has got to.
typedef struct Pass {
  Stretch stretch;
  double now;
  Demand phase;                      // So far.
  double load_latency;               // Of the loads that the phase must wait for.
  double filled_at;                  // When the rings that it has opened have their first tiles.
  double product_ends[MOST_PENDING]; // The newest first.
  bool has_started_products;
} Pass;

double narrowness_of(const Chip *chip, int warps) {
  return fmax((double)chip->schedulers / warps, 1);
}

double overlap_of(double a, double b) {
  return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

static double busiest_of(const Demand *demand, Unit first, Unit last) {
  double clocks = 0;
  for (Unit unit = first; unit <= last; unit++)
    clocks = fmax(clocks, demand->busy[unit]);
  return clocks;
}

double saturated_clocks(const Demand *demand) {
  return overlap_of(busiest_of(demand, UNIT_ISSUE, UNIT_SHARED),
                    busiest_of(demand, UNIT_PORT, UNIT_DRAM));
}

// ---- Phases

// Warps that are in step want the same unit at the same time, and leave the others idle meanwhile.
// A product's multiply-adds do not stall on each other, so they count as a tensor core's work
// would.
static double phase_clocks(const Demand *demand) {
  const double *busy = demand->busy;
  double issue = fmax(busy[UNIT_ISSUE] - demand->multiply_adds, 0) / issue_share_in_step;
  double arithmetic =
      fmax(busy[UNIT_FLOAT] - demand->multiply_adds, busiest_of(demand, UNIT_LOGIC, UNIT_SPECIAL));
  double products = overlap_of(busy[UNIT_MATRIX] + demand->multiply_adds, busy[UNIT_SHARED]);
  double sm = sqrt(issue * issue + arithmetic * arithmetic + products * products);
  return overlap_of(sm, busiest_of(demand, UNIT_PORT, UNIT_DRAM));
}

// A role with fewer warps than the SM has schedulers leaves the others' cores idle.
static double team_clocks(const Walk *walk, const Pass *pass, const Demand *demand) {
  Demand own = *demand;
  double narrowness = narrowness_of(walk->chip, pass->stretch.role->warps);
  for (Unit unit = UNIT_ISSUE; unit <= UNIT_MATRIX; unit++)
    own.busy[unit] *= narrowness;
  own.multiply_adds *= narrowness;
  bool is_lone = pass->stretch.role->warps <= walk->chip->schedulers;
  double stalls = is_lone ? lone_warp_stalls * own.multiply_adds : 0;
  return (phase_clocks(&own) + stalls) / pass->stretch.teams;
}

static void end_phase(const Walk *walk, Pass *pass) {
  pass->now += pass->load_latency + team_clocks(walk, pass, &pass->phase) + pass->phase.latency;
  if (pass->phase.busy[UNIT_SHARED] > 0) // Its first reads hide behind nothing.
    pass->now += walk->chip->latency.shared;
  Demand within_sm = pass->phase;
  for (Unit unit = UNIT_PORT; unit < UNIT_COUNT; unit++)
    within_sm.busy[unit] = 0;
  pass->stretch.in_phases += phase_clocks(&within_sm);
  pass->phase = (Demand){0};
  pass->load_latency = 0;
}

static void add_to_phase(Pass *pass, const Demand *demand, double chance) {
  demand_add(&pass->stretch.demand, demand, chance);
  demand_add(&pass->phase, demand, chance);
  pass->phase.latency += chance * demand->latency;
}

static void add_between_phases(const Walk *walk, Pass *pass, Demand demand, double chance) {
  double latency = demand.latency;
  demand.latency = 0;
  add_to_phase(pass, &demand, chance);
  end_phase(walk, pass);
  pass->now += chance * latency;
}

// ---- Asynchronous products

static void start_product(const Walk *walk, Pass *pass, const Demand *demand, double chance) {
  end_phase(walk, pass);
  demand_add(&pass->stretch.demand, demand, chance);
  for (int i = MOST_PENDING - 1; i > 0; i--)
    pass->product_ends[i] = pass->product_ends[i - 1];
  pass->product_ends[0] =
      fmax(pass->now, pass->product_ends[0]) + chance * team_clocks(walk, pass, demand);
  pass->has_started_products = true;
}

static void wait_for_product(const Walk *walk, Pass *pass, const Op *wait) {
  end_phase(walk, pass);
  double end = pass->product_ends[smaller(wait->dot_wait.pending, MOST_PENDING - 1)];
  if (end > 0)
    pass->now = fmax(pass->now, end + walk->chip->latency.warpgroup_product);
}

// ---- Loads and rings

// Such a copy counts where it is waited for, since some are only made to keep a loop simple.
static bool fills_by_itself(const Op *op) {
  return op->code == OP_COPY && op_ring(op)->completion != COMPLETION_STORES;
}

static void add_access(const Walk *walk, Pass *pass, const Op *access, double chance) {
  Demand traffic = traffic_of(&walk->traffic, access);
  if (access->code == OP_LOAD && access->slice.is_guarded) { // It runs ahead.
    demand_add(&pass->stretch.demand, &traffic, chance);
    pass->stretch.loads_ahead = fmax(pass->stretch.loads_ahead, traffic.latency);
    return;
  }
  pass->load_latency = fmax(pass->load_latency, chance * traffic.latency);
  traffic.latency = 0;
  add_to_phase(pass, &traffic, chance);
}

// Reads of shared memory queue behind a copy, so about a quarter of its time there is not hidden.
static void start_copy(Pass *pass, const Demand *demand, double chance) {
  double clocks = chance * demand->busy[UNIT_SHARED] / 4;
  pass->now += clocks / pass->stretch.teams;
  pass->stretch.in_phases += clocks;
}

// What filling one slot asks.
static Demand fill_of(const Walk *walk, const Ring *ring) {
  Demand fill = {0};
  for (int i = 0; i < ring->buffers.count; i++) {
    const Demand *copy = &walk->fills[ring->buffers.items[i]->id];
    demand_add(&fill, copy, 1);
    fill.latency = fmax(fill.latency, copy->latency);
  }
  return fill;
}

static void wait_for_slot(const Walk *walk, Pass *pass, const Ring *ring, double chance) {
  end_phase(walk, pass);
  Demand fill = fill_of(walk, ring);
  demand_add(&pass->stretch.demand, &fill, chance);
  if (ring->slots == 1 && !ring_joins_roles(ring)) {
    pass->now = fmax(pass->now, pass->filled_at);
    return;
  }
  Supply supply = {ring, chance * fill.latency, chance * fill.busy[UNIT_PORT],
                   .taken_at = pass->now};
  LIST_PUSH(walk->lowering->arena, &pass->stretch.supplies, supply);
}

static void release_slot(Pass *pass, const Ring *ring) {
  for (int i = 0; i < pass->stretch.supplies.count; i++) {
    Supply *supply = &pass->stretch.supplies.items[i];
    if (supply->ring == ring)
      supply->held = pass->now - supply->taken_at;
  }
}

static void open_ring(const Walk *walk, Pass *pass, const Ring *ring, double chance) {
  Demand fill = fill_of(walk, ring);

  // It lands behind the fills that are still under way.
  pass->filled_at =
      fmax(pass->filled_at, pass->now + chance * fill.latency) + chance * fill.busy[UNIT_PORT];
}

// ---- The walk

static void add_op(const Walk *walk, Pass *pass, const Op *op, double chance) {
  Demand demand = demand_of(walk->lowering, walk->chip, pass->stretch.role, op);
  if (op_is(op, STARTED_DOT))
    start_product(walk, pass, &demand, chance);
  else if (op->code == OP_BARRIER || op->code == OP_REDUCE || op->code == OP_EXCHANGE)
    add_between_phases(walk, pass, demand, chance);
  else
    add_to_phase(pass, &demand, chance);

  if (op->code == OP_DOT_WAIT)
    wait_for_product(walk, pass, op);
  else if (op->code == OP_WAIT)
    wait_for_slot(walk, pass, op_ring(op), chance);
  else if (op->code == OP_RELEASE)
    release_slot(pass, op_ring(op));
  else if (op->code == OP_OPEN)
    open_ring(walk, pass, op_ring(op), chance);
  else if (fills_by_itself(op))
    start_copy(pass, &demand, chance);
  else if (op_is(op, ACCESS))
    add_access(walk, pass, op, chance);
}

// How likely it is that a region of an op other than a loop runs.
static double chance_of(const Block *region) {
  const Op *op = region->owner;
  if (op->code != OP_IF)
    return 1;
  if (op->branch.is_likely)
    return region == branch_then(op) ? 1 : 0;
  return 0.5;
}

static bool is_inner_loop(const Op *op) {
  return op->code == OP_FOR && !op_is_grid_loop(op);
}

static void add_stretch(Walk *walk, const Role *role, const Block *block, double times);

static void walk_block(Walk *walk, Pass *pass, const Block *block, double chance) {
  for (const Op *op = block->first; op; op = op->next) {
    if (is_inner_loop(op)) {
      end_phase(walk, pass);
      pass->now = fmax(pass->now, pass->filled_at);
      double times = pass->stretch.times * chance * fmax(op->loop.trips, 0);
      add_stretch(walk, pass->stretch.role, loop_body(op), times);
    } else if (op_has_regions(op)) {
      FOR_EACH_REGION (region, op) {
        walk_block(walk, pass, region, chance * chance_of(region));
      }
    } else if (op->code != OP_CONSTANT && op->code != OP_BROADCAST && chance > 0) {
      add_op(walk, pass, op, chance);
    }
  }
}

// Whether the role's warps all meet in this block, outside its loops.
static bool keeps_in_step(const Block *block) {
  for (const Op *op = block->first; op; op = op->next) {
    if (op->code == OP_BARRIER || op->code == OP_EXCHANGE)
      return true;
    if (is_inner_loop(op))
      continue;
    FOR_EACH_REGION (region, op) {
      if (keeps_in_step(region))
        return true;
    }
  }
  return false;
}

static bool is_in_open_loop(const Block *block) {
  for (const Op *loop = block->owner; loop; loop = loop->block->owner)
    if (is_inner_loop(loop) && !value_is(loop_to(loop), OP_CONSTANT))
      return true;
  return false;
}

static void add_stretch(Walk *walk, const Role *role, const Block *block, double times) {
  // Warps that share a scheduler can only hide each other's waits while they are out of step.
  int teams = keeps_in_step(block) ? 1 : larger(role->warps / walk->chip->schedulers, 1);
  Pass pass = {.stretch = {role, times, .is_loop = block != role->region, .teams = teams}};
  pass.stretch.grows =
      pass.stretch.is_loop && (is_in_open_loop(block) || !block_has(block, OP_FOR));
  walk_block(walk, &pass, block, 1);
  end_phase(walk, &pass);
  pass.stretch.alone = fmax(pass.now, pass.product_ends[0]);
  double *busy = pass.stretch.demand.busy;
  if (pass.has_started_products) {
    pass.stretch.in_phases = 0;
    // Their sums and all other results contend for the registers.
    busy[UNIT_MATRIX] += walk->chip->write_conflict * fmin(busy[UNIT_ISSUE], busy[UNIT_MATRIX]);
  }
  LIST_PUSH(walk->lowering->arena, &walk->stretches, pass.stretch);
}

static void count_requests(Traffic *traffic, const Block *block, double times) {
  for (const Op *op = block->first; op; op = op->next) {
    if (op_is(op, ACCESS) && !op_is(op, WRITES_TENSOR))
      traffic->requests[op->slice.parameter] += times * access_bytes(traffic->lowering, op);
    FOR_EACH_REGION (region, op) {
      count_requests(traffic, region,
                     times * (is_inner_loop(op) ? op->loop.trips : chance_of(region)));
    }
  }
}

static const int *count_passes(const Lowering *lowering) {
  int count = lowering->kernel->parameters.count;
  int *passes = ARENA_ARRAY(lowering->arena, int, count);
  const Op **last_readers = ARENA_ARRAY(lowering->arena, const Op *, count);
  WALK_OPS(op, lowering->kernel->top) {
    const Op *loop = op_is(op, ACCESS) && !op_is(op, WRITES_TENSOR) ? loop_around(op->block) : NULL;
    while (loop && loop_around(loop->block))
      loop = loop_around(loop->block);
    if (!loop || last_readers[op->slice.parameter] == loop)
      continue;
    last_readers[op->slice.parameter] = loop;
    passes[op->slice.parameter]++;
  }
  return passes;
}

Traffic find_traffic(const Lowering *lowering, double busy_sms) {
  const Kernel *kernel = lowering->kernel;
  Traffic traffic = {lowering, card_typical(lowering->platform.target), busy_sms,
                     ARENA_ARRAY(lowering->arena, double, kernel->parameters.count),
                     count_passes(lowering)};
  count_requests(&traffic, kernel->top, 1);
  return traffic;
}

static void note_fill(Walk *walk, const Op *copy) {
  Demand fill = traffic_of(&walk->traffic, copy);
  if (op_ring(copy)->completion == COMPLETION_BYTE_COUNT) {
    Demand within_sm = demand_of(walk->lowering, walk->chip, op_ring(copy)->writer, copy);
    fill.busy[UNIT_SHARED] = within_sm.busy[UNIT_SHARED];
    fill.latency += walk->chip->latency.tensor_copy + walk->chip->latency.mbarrier;
  }
  walk->fills[op_buffer(copy)->id] = fill;
}

Stretches find_stretches(Traffic traffic) {
  const Lowering *lowering = traffic.lowering;
  const Kernel *kernel = lowering->kernel;
  Walk walk = {.lowering = lowering,
               .chip = traffic.card->chip,
               .traffic = traffic,
               .fills = ARENA_ARRAY(lowering->arena, Demand, lowering->buffers.count)};
  WALK_OPS(op, kernel->top) {
    if (fills_by_itself(op))
      note_fill(&walk, op);
  }
  for (int i = 0; i < lowering->roles.count; i++) {
    const Role *role = lowering->roles.items[i];
    if (!role->is_one_thread)
      add_stretch(&walk, role, role->region, 1);
  }
  return walk.stretches;
}
