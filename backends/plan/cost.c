// The model of time by which the planner ranks its candidates. It builds up in four steps:
//   - demand.c and traffic.c say what each op asks of each unit;
//   - stretches.c times one team of warps through each loop's body;
//   - here the teams of a block, and then the blocks of an SM, fill each other's waits;
//   - and the grid's points are dealt out to the SMs in waves.
#include "backends/plan/cost.h"

#include <math.h>

// Of the workers that share an SM: how many act as if they were in step.
static const double workers_in_step = 2;
// Those whose jobs differ in length soon drift apart, and keep only so much of that.
static const double uneven_share_in_step = 0.2;

// Where points differ in length, as under a causal mask: the longest over the typical one.
static const double longest_point = 1.6;

// The power of an axis's extent by which finer points are credited, where sizes are open.
static const double small_launch_weight = 0.02;

// The clocks of one worker, a team or a block, over a job.
typedef struct Job {
  double alone;     // With the SM to itself.
  double in_phases; // Without its waits.
  double busy;      // If its phases all overlapped too.
  bool is_uneven;   // Its length differs from worker to worker.
} Job;

// The clocks in which `count` workers each do the job once. Out of step, they hide the more of
// each other's waiting, the more they are. But they start together, and a few mostly stay in step:
// they want the same units at the same time, and wait at the same time.
static double shared_clocks(Job job, double count) {
  double alone = fmax(job.alone, job.busy);
  double out_of_step = sqrt(alone * alone + (count * count - 1) * job.busy * job.busy);
  double in_step = fmax(alone + (count - 1) * job.in_phases, out_of_step);
  double share = fmin(workers_in_step / count, 1) * (job.is_uneven ? uneven_share_in_step : 1);
  return out_of_step + share * (in_step - out_of_step);
}

// ---- One block

// The least time between two waits for a ring, if a pass would otherwise take `pace`. `transfer` is
// that of all the rings that the pass waits for.
static double supply_pace(const Stretch *stretch, const Supply *supply, double pace,
                          double transfer) {
  const Ring *ring = supply->ring;
  if (ring_joins_roles(ring) && !ring->is_released_late) { // The rings' slots are held in turn.
    double held = transfer > 0 ? pace * supply->transfer / transfer : pace;
    if (ring->slots == 1) // A tile that a later product needs too is held for longer.
      held = fmax(held, pace * supply->held / stretch->alone);
    return (supply->latency + supply->transfer + held) / ring->slots;
  }
  double fill = supply->latency + transfer; // The reader always holds a slot of each.
  return ring->slots > 1 ? fill / (ring->slots - 1) : fill + pace;
}

// Its threads start the copies into its one slot, and stand still until those land.
static bool stalls_reader(const Ring *ring) {
  return ring->slots == 1 && ring->completion == COMPLETION_COPY_GROUPS;
}

static double pace_of(const Stretch *stretch) {
  int teams = stretch->teams;
  Job job = {.alone = stretch->alone,
             .in_phases = stretch->in_phases / teams,
             .busy = overlapped_clocks(&stretch->demand) / teams};
  double pace = shared_clocks(job, teams);
  if (!stretch->is_loop)
    return pace;
  double transfer = 0, stall = 0, supplied = stretch->loads_ahead;
  for (int i = 0; i < stretch->supplies.count; i++)
    transfer += stretch->supplies.items[i].transfer;
  for (int i = 0; i < stretch->supplies.count; i++) {
    const Supply *supply = &stretch->supplies.items[i];
    if (stalls_reader(supply->ring))
      stall = fmax(stall, supply->latency + transfer);
    else
      supplied = fmax(supplied, supply_pace(stretch, supply, pace, transfer));
  }
  return overlap_of(pace + stall, supplied);
}

// How long its first wait for another role takes.
static double first_fill_of(const Stretch *stretch) {
  double clocks = 0;
  for (int i = 0; i < stretch->supplies.count; i++) {
    const Supply *supply = &stretch->supplies.items[i];
    if (ring_joins_roles(supply->ring))
      clocks = fmax(clocks, supply->latency + supply->transfer);
  }
  return clocks;
}

// Of one grid point, with the SM to itself.
typedef struct Point {
  double clocks;
  double start; // Before those: until the block runs, and its producer's first tiles have landed.
  double in_phases;
  Demand demand;
} Point;

static Point time_point(const TimeModel *model) {
  const Roles *roles = &model->lowering->roles;
  Point point = {0};
  double first_fill = 0;
  for (int r = 0; r < roles->count; r++) {
    double clocks = 0;
    for (int i = 0; i < model->stretches.count; i++) {
      const Stretch *stretch = &model->stretches.items[i];
      if (stretch->role != roles->items[r])
        continue;
      clocks += stretch->times * pace_of(stretch);
      point.in_phases += stretch->times * stretch->in_phases;
      demand_add(&point.demand, &stretch->demand, stretch->times);
      first_fill = fmax(first_fill, first_fill_of(stretch));
    }
    point.clocks = overlap_of(point.clocks, clocks);
  }
  point.demand.busy[UNIT_DRAM] += point.demand.busy[UNIT_WRITE_BACK];
  point.clocks = fmax(point.clocks, overlapped_clocks(&point.demand));
  point.start = model->card->chip->latency.block_start + first_fill;
  return point;
}

// ---- The launch

static bool has_uneven_points(const Lowering *lowering) {
  return lowering->order.reversed != 0;
}

// Whether the last wave is full is chance, unless the grid's size is fixed and its points alike.
static bool has_whole_waves(const Lowering *lowering) {
  return lowering->typical.is_grid_fixed && !has_uneven_points(lowering);
}

static double launch_clocks(const TimeModel *model, const Point *point) {
  const Entry *entry = &model->lowering->entry;
  double start_of_each = entry->is_persistent ? 0 : point->start;
  Job job = {.alone = point->clocks + start_of_each,
             .in_phases = fmin(point->in_phases, point->clocks),
             .busy = overlapped_clocks(&point->demand),
             .is_uneven = has_uneven_points(model->lowering)};
  double blocks = fmin(entry->blocks_per_sm, model->points_per_sm);
  double waves = model->points_per_sm / blocks, last_blocks = 0;
  if (has_whole_waves(model->lowering)) {
    waves = floor(waves);
    last_blocks = model->points_per_sm - waves * blocks;
  }
  double clocks = waves * shared_clocks(job, blocks);
  if (last_blocks > 0)
    clocks += shared_clocks(job, last_blocks);
  if (has_uneven_points(model->lowering))
    clocks = overlap_of(clocks, longest_point * point->clocks + start_of_each);
  return clocks + point->start - start_of_each;
}

// A card with a limit on its power slows down with the cube root of its load.
static double megahertz_under(const TimeModel *model, const Point *point, double clocks) {
  const Card *card = model->card;
  if (!card->loaded_megahertz)
    return card->megahertz;
  const double *busy = point->demand.busy;
  double l2 = (busy[UNIT_L2] + busy[UNIT_DRAM]) * card->sm_count / model->busy_sms;
  double each =
      busy[UNIT_MATRIX] + power_fractions.issue * busy[UNIT_ISSUE] + power_fractions.l2 * l2;
  double load = each * model->lowering->typical.points / (card->sm_count * clocks);
  return fmin(card->megahertz, card->loaded_megahertz / cbrt(load));
}

TimeModel model_time(const Lowering *lowering) {
  const Card *card = card_typical(lowering->platform.target);
  double points = lowering->typical.points, points_per_sm = fmax(points / card->sm_count, 1);
  if (has_whole_waves(lowering))
    points_per_sm = ceil(points_per_sm);
  double busy_sms = points / points_per_sm;
  return (TimeModel){lowering, card, points_per_sm, busy_sms, find_stretches(lowering, busy_sms)};
}

// One plan serves all sizes, and a small launch fills more SMs if its points are small. So where
// sizes are open, finer points get a little credit: most along the first tiled axis, which is the
// likeliest to be short, as the rows of a batch are.
static double credit_for_small_launches(const Lowering *lowering) {
  const TypicalLaunch *launch = &lowering->typical;
  double credit = 1, weight = small_launch_weight;
  for (uint32_t axes = launch->open_tiled_axes; axes; axes ^= bits_lowest(axes)) {
    credit *= pow(launch->extents[bits_log2(bits_lowest(axes))], weight);
    weight *= 0.75;
  }
  return credit;
}

// Such a launch may also give an SM only one block, which should then use all its schedulers.
static double charge_for_few_warps(const TimeModel *model) {
  const Lowering *lowering = model->lowering;
  double narrowness = (double)model->card->chip->schedulers / lowering->choices.warps;
  return lowering->typical.is_grid_fixed ? 1 : pow(fmax(narrowness, 1), small_launch_weight);
}

double launch_microseconds(const TimeModel *model) {
  Point point = time_point(model);
  double clocks = launch_clocks(model, &point);
  double microseconds =
      model->card->launch_microseconds + clocks / megahertz_under(model, &point, clocks);
  return microseconds * charge_for_few_warps(model) / credit_for_small_launches(model->lowering);
}
