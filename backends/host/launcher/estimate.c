// The rule by which a launch chooses among plans: an estimate of each one's time, from its grid, the
// length of its loops and the GPU's SMs. docs/launch-plan.md has it for other launchers.
#include "backends/host/launcher/launcher.h"

static double launcher_time_of(LauncherCost cost, double count) {
  return cost.fixed + cost.each * count;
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

static double launcher_estimate_split(const LauncherEntry *entry, LauncherWork work, int split) {
  const LauncherTimes *times = &entry->times;
  double blocks = work.points * split, steps = launcher_divide_up(work.steps, split);
  double on_each_sm = launcher_divide_up(blocks, launcher_usable_sms(work.sm_count, split));
  double rounds = launcher_divide_up(on_each_sm, entry->blocks_per_sm);
  double in_sms = rounds * launcher_time_of(times->alone, steps) +
                  (on_each_sm - rounds) * launcher_time_of(times->beside, steps);
  double in_cache = blocks / work.sm_count * launcher_time_of(times->cache, steps);
  double joining = split > 1 ? rounds * launcher_time_of(times->join, split - 1) : 0;
  double rereading = blocks / work.sm_count * launcher_time_of(times->reread, steps);
  return times->start + (in_sms > in_cache ? in_sms : in_cache) + joining +
         (rereading > 0 ? rereading : 0);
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
