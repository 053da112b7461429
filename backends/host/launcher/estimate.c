// The rule by which a launch chooses among plans: an estimate of each one's time, from its grid, the
// length of its loops, the tensors' size and the GPU's SMs. docs/launch-plan.md has it too.
#include "backends/host/launcher/launcher.h"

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

// For a block on each SM. DRAM serves each byte once, unless L2 loses it, and no more than is asked.
static double launcher_time_memory(const LauncherTimes *times, double bytes, double steps) {
  double fetched = bytes * times->byte + launcher_most(launcher_time_of(times->reread, steps), 0);
  double dram = launcher_least(fetched, launcher_time_of(times->dram, steps));
  return launcher_most(launcher_time_of(times->cache, steps), dram);
}

static double launcher_estimate_split(const LauncherEntry *entry, LauncherWork work, int split) {
  const LauncherTimes *times = &entry->times;
  double blocks = work.points * split, steps = launcher_divide_up(work.steps, split);
  double share = 1.0 / work.sm_count, usable = launcher_usable_sms(work.sm_count, split);
  double alone = launcher_time_of(times->alone, steps), beside = launcher_time_of(times->beside, steps);
  double memory = share * launcher_time_memory(times, work.bytes / (blocks * share), steps);

  double resident = entry->blocks_per_sm, room = usable * resident;
  double waves = launcher_divide_up(blocks, room), in_last = blocks - (waves - 1) * room;
  double time = (waves - 1) * launcher_overlap(alone + (resident - 1) * beside, room * memory);

  double on_busiest = launcher_divide_up(in_last, usable);
  // An SM's blocks end together, so it may take several of the last wave before others are free.
  if (waves > 1 && !entry->is_persistent)
    on_busiest += 0.5 * (launcher_least(resident, in_last) - on_busiest);
  double at_edge = times->alone.fixed + steps * launcher_time_of(times->edge, work.outside_rows);
  double tail = 0.5 * times->alone.fixed + times->alone.each; // After memory's last byte.
  time += launcher_overlap(launcher_most(alone, at_edge) + (on_busiest - 1) * beside, in_last * memory + tail);
  if (split > 1)
    time += waves * launcher_time_of(times->join, split - 1);

  // Past its limit of power a GPU slows down, though by far less than the excess.
  time += 0.28 * launcher_most(blocks * share * launcher_time_of(times->power, steps) - time, 0);
  // Of plans that wait as long for memory, the one that multiplies less padding is the better.
  return times->start + time + 0.2 * blocks * share * launcher_time_of(times->matrix, steps);
}

int launcher_outside_rows(const LauncherEdge *edge, int64_t extent) {
  return edge->rows && extent > 0 ? edge->rows - 1 - (int)(extent - 1) % edge->rows : 0;
}

double launcher_estimate(const LauncherEntry *entry, LauncherWork work, int *split) {
  double least = launcher_estimate_split(entry, work, 1);
  *split = 1;
  for (int blocks = 2; entry->can_split && blocks <= LAUNCHER_MAX_SPLIT; blocks *= 2) {
    if (work.points * blocks > LAUNCHER_SPLIT_WAVES * work.sm_count * entry->blocks_per_sm)
      break;
    double time = launcher_estimate_split(entry, work, blocks);
    if (time < least) {
      least = time;
      *split = blocks;
    }
  }
  return least;
}
