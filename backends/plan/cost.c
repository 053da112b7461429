// The model of time by which the planner ranks its candidates. It builds up in four steps:
//   - demand.c and traffic.c say what each op asks of each unit;
//   - stretches.c times one team of warps through each loop's body;
//   - here the teams of a block, and then the blocks of an SM, fill each other's waits;
//   - and the grid's points are dealt out to the SMs in waves.
#include "backends/plan/cost.h"

#include "backends/plan/edges.h"
#include "isa/targets/occupancy.h"

#include <math.h>

// The weights below are fitted to the simulator's clock, over many plans of many kernels.

// Of the workers that share an SM, how many may be in step.
static const double workers_in_step = 2;
// For how much of the time those are: the teams of a block, blocks, and blocks of uneven length.
static const double teams_in_step = 0.25, blocks_in_step = 0.795, uneven_blocks_in_step = 0.6;
// Blocks with fewer warps than the SM has schedulers run side by side, and share only its memories.
// So much of another such block's work costs nothing.
static const double free_share_side_by_side = 0.25;

// A fill meets other SMs' fills in L2, so it takes so many times as long as the port alone would.
static const double crowded_transfer = 1.5;

// Blocks that are in step end together, and their SM may take several of the last wave at once,
// before the other SMs are free. It fills so much of its room, where there are enough for that.
static const double last_wave_clumping = 0.5;

// Where points differ in length, as under a causal mask: how much of a typical one the longest
// still has to run, once its wave is over.
static const double overhang_of_longest = 0.2;

// The power of an axis's extent by which finer points are credited, where sizes are open.
static const double small_launch_weight = 0.02;
// Likewise the power of how much slower a block is alone, by which a plan is charged.
static const double lone_block_weight = 0.05;

// The clocks of one worker, a team or a block, over a job.
typedef struct Job {
  double alone;      // With the SM to itself.
  double in_phases;  // Without its waits.
  double busy;       // If its phases all overlapped too.
  double narrowness; // How many workers it takes to give each scheduler a warp; at least 1.
  double in_step;    // The share of the time for which two of them are in step.
} Job;

// The clocks in which `count` workers each do the job once. Out of step, they hide the more of
// each other's waiting, the more they are. But they start together, and a few mostly stay in step:
// they want the same units at the same time, and wait at the same time.
static double shared_clocks(Job job, double count) {
  double alone = fmax(job.alone, job.busy);
  double unhindered = fmin(count, 1 + free_share_side_by_side * (job.narrowness - 1));
  double queued = (count * count - unhindered * unhindered) * job.busy * job.busy;
  double out_of_step = fmax(sqrt(alone * alone + queued), count * job.busy);
  double in_step = fmax(alone + (count - unhindered) * job.in_phases, out_of_step);
  double share = job.in_step * fmin(workers_in_step * unhindered / count, 1);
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
  double fill = supply->latency + crowded_transfer * transfer;
  // The reader always holds a slot of each.
  return ring->slots > 1 ? fill / larger(ring_distance(ring), 1) : fill + pace;
}

// Its threads start the copies into its one slot, and stand still until those land.
static bool stalls_reader(const Ring *ring) {
  return ring->slots == 1 && ring->completion == COMPLETION_COPY_GROUPS;
}

// `crowding` is the SMs that share L2 and DRAM, over those that the stretches were found for.
static Demand crowded_demand(const Stretch *stretch, double crowding) {
  Demand demand = stretch->demand;
  for (Unit unit = UNIT_L2; unit < UNIT_COUNT; unit++)
    demand.busy[unit] *= crowding;
  return demand;
}

static double pace_of(const Stretch *stretch, const Demand *demand) {
  int teams = stretch->teams;
  Job job = {.alone = stretch->alone,
             .in_phases = stretch->in_phases / teams,
             .busy = saturated_clocks(demand) / teams,
             .narrowness = 1,
             .in_step = teams_in_step};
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

static const Op *find_cluster_sum(const Lowering *lowering) {
  const Op *op = lowering->entry.can_split ? lowering_main_role(lowering)->region->first : NULL;
  while (op && op->code != OP_CLUSTER_SUM)
    op = op->next;
  return op;
}

LauncherCost join_clocks(const TimeModel *model) {
  const Op *sum = find_cluster_sum(model->lowering);
  if (!sum)
    return (LauncherCost){0};
  const Chip *chip = model->card->chip;
  const Latencies *latency = chip->probed ? &chip->probed->latency : &chip->latency;
  double bytes = buffer_bytes(sum->scratch);
  return (LauncherCost){latency->barrier + bytes / chip->shared_bytes_per_cycle +
                            2 * latency->cluster_release + latency->cluster_barrier +
                            latency->remote_shared,
                        bytes / chip_sending_rate(chip)};
}

// With its loops `length` times as long as they typically are.
static Point time_stretched_point(const TimeModel *model, double busy_sms, double length) {
  const Roles *roles = &model->lowering->roles;
  Point point = {0};
  double first_fill = 0;
  for (int r = 0; r < roles->count; r++) {
    double clocks = 0;
    for (int i = 0; i < model->stretches.count; i++) {
      const Stretch *stretch = &model->stretches.items[i];
      if (stretch->role != roles->items[r])
        continue;
      Demand demand = crowded_demand(stretch, busy_sms / model->busy_sms);
      double times = stretch->times * (stretch->grows ? length : 1);
      clocks += times * pace_of(stretch, &demand);
      point.in_phases += times * stretch->in_phases;
      demand_add(&point.demand, &demand, times);
      first_fill = fmax(first_fill, first_fill_of(stretch));
    }
    point.clocks = overlap_of(point.clocks, clocks);
  }
  point.demand.busy[UNIT_DRAM] += point.demand.busy[UNIT_WRITE_BACK];
  point.clocks = fmax(point.clocks, saturated_clocks(&point.demand));
  point.start = model->card->chip->latency.block_start + first_fill;
  return point;
}

static Point time_point(const TimeModel *model, double busy_sms) {
  Point point = time_stretched_point(model, busy_sms, 1);
  LauncherCost join = join_clocks(model);
  point.start += join.fixed + join.each * (model->lowering->typical.split - 1);
  return point;
}

// ---- The launch

static bool has_uneven_points(const Lowering *lowering) {
  for (uint32_t axes = lowering->order.reversed; axes; axes ^= bits_lowest(axes))
    if (lowering->typical.extents[bits_log2(bits_lowest(axes))] > 1)
      return true;
  return false;
}

// Whether the last wave is full is chance, unless the grid's size is fixed and its points alike.
static bool has_whole_waves(const Lowering *lowering) {
  return lowering->typical.is_grid_fixed && !has_uneven_points(lowering);
}

// A persistent block starts only once.
static double start_of_each(const TimeModel *model, const Point *point) {
  return model->lowering->entry.is_persistent ? 0 : point->start;
}

// Whether blocks of one length drift apart is chance, which a plan for all sizes does not count on.
static double share_in_step(const Lowering *lowering) {
  if (has_uneven_points(lowering))
    return uneven_blocks_in_step;
  return lowering->typical.is_grid_fixed ? blocks_in_step : 1;
}

// In which so many blocks of an SM each do one point.
static double wave_clocks(const TimeModel *model, const Point *point, double blocks) {
  Job job = {.alone = point->clocks + start_of_each(model, point),
             .in_phases = fmin(point->in_phases, point->clocks),
             .busy = saturated_clocks(&point->demand),
             .narrowness = narrowness_of(model->card->chip, model->lowering->choices.warps),
             .in_step = share_in_step(model->lowering)};
  return shared_clocks(job, blocks);
}

// The full waves have all the SMs share L2 and DRAM. The last may have too few to keep those busy.
static double clocks_of_whole_waves(const TimeModel *model, double blocks) {
  double sms = model->sms, points = typical_blocks(&model->lowering->typical);
  double full_waves = floor(points / (blocks * sms)), left = points - full_waves * blocks * sms;
  Point among_all = time_point(model, sms);
  double clocks = full_waves * wave_clocks(model, &among_all, blocks);
  if (left <= 0)
    return clocks;
  double last_blocks = ceil(left / sms);
  Point among_few = time_point(model, left / last_blocks);
  double room = fmin(blocks, left) - last_blocks;
  last_blocks += last_wave_clumping * room * fmin(left / sms, 1);
  return clocks + wave_clocks(model, &among_few, last_blocks);
}

// How much longer than the others a block takes whose tiles hang over the tensors' ends.
static double delay_at_edges(const TimeModel *model, const Point *point) {
  int rows = has_whole_waves(model->lowering) ? count_outside_rows(model->lowering) : 0;
  if (!rows)
    return 0;
  double steps = 0;
  for (int i = 0; i < model->stretches.count; i++)
    steps = fmax(steps, model->stretches.items[i].times);
  double delay = steps * rows * model->card->chip->traffic.outside_row_cycles;
  double hidden = point->clocks - point->demand.busy[UNIT_PORT];
  return lowering_deepest_ring(model->lowering) > 1 ? fmax(delay - hidden, 0) : delay;
}

static double launch_clocks(const TimeModel *model, const Point *point) {
  double blocks = fmin(model->lowering->entry.blocks_per_sm, model->points_per_sm);
  double waves = model->points_per_sm / blocks;
  double clocks = has_whole_waves(model->lowering) && waves > 1
                      ? clocks_of_whole_waves(model, blocks)
                      : waves * wave_clocks(model, point, blocks);
  if (has_uneven_points(model->lowering)) {
    double longest = wave_clocks(model, point, blocks) + overhang_of_longest * point->clocks;
    clocks = overlap_of(clocks, longest);
  }
  return clocks + delay_at_edges(model, point) + point->start - start_of_each(model, point);
}

// The clocks over which a point's work would draw an SM's share of the card's limit of power. Its
// traffic was timed with `busy_sms` at work.
static double power_clocks(const Card *card, const Point *point, double busy_sms) {
  const double *busy = point->demand.busy;
  double l2 = (busy[UNIT_L2] + busy[UNIT_DRAM]) * card->sm_count / busy_sms;
  return busy[UNIT_MATRIX] + power_fractions.issue * busy[UNIT_ISSUE] + power_fractions.l2 * l2;
}

// A card with a limit on its power slows down with the cube root of its load.
static double megahertz_under(const TimeModel *model, const Point *point, double clocks) {
  const Card *card = model->card;
  if (!card->loaded_megahertz)
    return card->megahertz;
  double each = power_clocks(card, point, model->busy_sms);
  double load = each * typical_blocks(&model->lowering->typical) / (card->sm_count * clocks);
  return fmin(card->megahertz, card->loaded_megahertz / cbrt(load));
}

TimeModel model_time(const Lowering *lowering) {
  const Card *card = card_typical(lowering->platform.target);
  int split = lowering->typical.split, sms = card->sm_count;
  if (split > 1)
    sms = larger(occupancy_of_clusters(lowering->platform.target, sms, 1, split), 1) * split;
  double points = typical_blocks(&lowering->typical), points_per_sm = fmax(points / sms, 1);
  if (has_whole_waves(lowering))
    points_per_sm = ceil(points_per_sm);
  double busy_sms = points / points_per_sm;
  Traffic traffic = find_traffic(lowering, busy_sms);
  return (TimeModel){lowering,
                     card,
                     sms,
                     points_per_sm,
                     busy_sms,
                     retraced_bytes(&traffic),
                     find_stretches(traffic)};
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

// Such a launch may also give an SM only one block, which then has no other to fill its waits.
static double charge_for_lone_blocks(const TimeModel *model, const Point *point) {
  if (model->lowering->typical.is_grid_fixed)
    return 1;
  double blocks = fmin(model->lowering->entry.blocks_per_sm, model->points_per_sm);
  Point lone = time_point(model, 1);
  double slowdown = blocks * wave_clocks(model, &lone, 1) / wave_clocks(model, point, blocks);
  return pow(slowdown, lone_block_weight);
}

double launch_microseconds(const TimeModel *model) {
  Point point = time_point(model, model->busy_sms);
  double clocks = launch_clocks(model, &point);
  double microseconds =
      model->card->launch_microseconds + clocks / megahertz_under(model, &point, clocks);
  return microseconds * charge_for_lone_blocks(model, &point) /
         credit_for_small_launches(model->lowering);
}

BlockClocks time_block(const TimeModel *model, double length) {
  const Card *card = model->card;
  Point lone = time_stretched_point(model, 1, length);
  Point among_all = time_stretched_point(model, card->sm_count, length);
  among_all.demand.busy[UNIT_DRAM] = 0; // How much comes from there hangs on the sizes.
  int blocks = model->lowering->entry.blocks_per_sm;
  double alone = wave_clocks(model, &lone, 1), together = wave_clocks(model, &lone, blocks);
  return (BlockClocks){.start = lone.start - start_of_each(model, &lone),
                       .alone = alone,
                       .beside = blocks > 1 ? (together - alone) / (blocks - 1) : 0,
                       .power = power_clocks(card, &among_all, card->sm_count),
                       .demand = among_all.demand};
}
