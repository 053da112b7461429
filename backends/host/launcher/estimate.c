// The rule by which a launch chooses among plans: an estimate of each one's time, from its grid, the
// length of its loops, the tensors' size and the GPU's SMs. docs/launch-plan.md has it too.
#include "backends/host/launcher/launcher.h"

// Past its limit of power a GPU slows down, by about this share of the excess.
static const double launcher_slowing = 0.28;

// So much of the tensor cores' time counts twice. Of plans that wait equally long for memory, that
// takes the one that multiplies the least padding.
static const double launcher_padding = 0.2;

static double launcher_time_of(LauncherCost cost, double count) {
  return cost.fixed + cost.each * count;
}

static double launcher_least(double a, double b) {
  return a < b ? a : b;
}

static double launcher_most(double a, double b) {
  return a > b ? a : b;
}

// Of whole numbers, without the math library.
static double launcher_divide_up(double count, double size) {
  return (double)(int64_t)((count + size - 1) / size);
}

// A cluster lies within one group of SMs, so large ones leave about an eighth of them unused.
static int launcher_usable_sms(int sm_count, int split) {
  int usable = (split > 2 ? sm_count - sm_count / 8 : sm_count) & -split;
  return usable ? usable : split;
}

// The SMs' work and the memory's overlap, but never quite.
static double launcher_overlap(double in_sm, double in_memory) {
  return launcher_most(in_sm, in_memory) + 0.1 * launcher_least(in_sm, in_memory);
}

// What is left to do when memory has served its last byte: a step, and the point's end.
static double launcher_time_tail(const LauncherTimes *times) {
  return times->alone.each + 0.5 * times->alone.fixed;
}

// For a block on each SM. DRAM serves each byte once, unless L2 loses it, and no more than is asked.
static double launcher_time_memory(const LauncherTimes *times, double bytes, double steps) {
  double fetched = bytes * times->byte + launcher_most(launcher_time_of(times->reread, steps), 0);
  double dram = launcher_least(fetched, launcher_time_of(times->dram, steps));
  return launcher_most(launcher_time_of(times->cache, steps), dram);
}

static double launcher_estimate(const LauncherEntry *entry, const LauncherWork *work, int split) {
  const LauncherTimes *times = &entry->times;
  double blocks = work->points * split, steps = launcher_divide_up(work->steps, split);
  double share = 1.0 / work->sm_count, usable = launcher_usable_sms(work->sm_count, split);
  double alone = launcher_time_of(times->alone, steps), beside = launcher_time_of(times->beside, steps);
  double memory = share * launcher_time_memory(times, work->bytes / (blocks * share), steps);

  double resident = entry->blocks_per_sm, room = usable * resident;
  double waves = launcher_divide_up(blocks, room), in_last = blocks - (waves - 1) * room;
  double time = (waves - 1) * launcher_overlap(alone + (resident - 1) * beside, room * memory);

  double on_busiest = launcher_divide_up(in_last, usable);
  // An SM's blocks end together, so it may take several of the last wave before others are free.
  if (waves > 1 && !entry->is_persistent)
    on_busiest += 0.5 * (launcher_least(resident, in_last) - on_busiest);
  double at_edge = times->alone.fixed + steps * launcher_time_of(times->edge, work->outside_rows);
  time += launcher_overlap(launcher_most(alone, at_edge) + (on_busiest - 1) * beside, in_last * memory + launcher_time_tail(times));
  if (split > 1)
    time += waves * launcher_time_of(times->join, split - 1);

  time += launcher_slowing * launcher_most(blocks * share * launcher_time_of(times->power, steps) - time, 0);
  return times->start + time + launcher_padding * blocks * share * launcher_time_of(times->matrix, steps);
}

int launcher_outside_rows(const LauncherEdge *edge, int64_t extent) {
  return extent > 0 ? edge->rows - 1 - (int)(extent - 1) % edge->rows : 0;
}

// The estimate takes too long to make for every plan and split. So this bounds it from below for
// any split, as if the SMs shared the steps evenly, and those were all that there is.
static double launcher_bound(const LauncherEntry *entry, const LauncherWork *work) {
  const LauncherTimes *times = &entry->times;
  double steps = work->points * work->steps / work->sm_count, resident = entry->blocks_per_sm;
  double in_sm = steps * (times->alone.each + (resident - 1) * times->beside.each) / resident;
  double dram = launcher_least(work->bytes * times->byte, steps * times->dram.each);
  double time = launcher_overlap(in_sm, launcher_most(dram, steps * times->cache.each) + launcher_time_tail(times));
  time += launcher_slowing * launcher_most(steps * times->power.each - time, 0);
  return times->start + time + launcher_padding * steps * times->matrix.each;
}

int launcher_find_split(const LauncherEntry *entry, const LauncherWork *work, double *time) {
  double most_blocks = LAUNCHER_SPLIT_WAVES * work->sm_count * entry->blocks_per_sm;
  double least = *time, bound = launcher_bound(entry, work);
  double unsplit = entry->times.alone.each * work->steps; // The least that a point takes alone.
  int best = 0;
  for (int split = 1; split <= (entry->can_split ? LAUNCHER_MAX_SPLIT : 1); split *= 2) {
    double joining = split > 1 ? (1 - launcher_slowing) * launcher_time_of(entry->times.join, split - 1) : 0;
    if (bound + joining >= least || (split > 1 && work->points * split > most_blocks))
      break;
    double estimate = unsplit < least * split ? launcher_estimate(entry, work, split) : least;
    if (estimate < least) {
      least = estimate;
      best = split;
    }
  }
  *time = least;
  return best;
}
