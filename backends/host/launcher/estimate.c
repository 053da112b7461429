// The rule by which a launch chooses among plans: an estimate of each one's time, from its grid,
// the length of its loops, the tensors' size and the GPU's SMs. docs/launch-plan.md has it too.
#include "backends/host/launcher/launcher.h"

// Past its limit of power a GPU slows down, by about this share of the excess.
static const double launcher_slowing = 0.28;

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
  int usable = (split > 2 ? sm_count - sm_count / 8 : sm_count) / split * split;
  return usable ? usable : split;
}

// The SMs' work and the memory's overlap, but never quite.
static double launcher_overlap(double in_sm, double in_memory) {
  return launcher_most(in_sm, in_memory) + 0.1 * launcher_least(in_sm, in_memory);
}

// Plans that wait for memory take much the same time, to within this estimate's error. Of those,
// the one is taken whose busiest SM multiplies the least, as it has little padding and many SMs:
// twice the products count as at most 3% more time.
static double launcher_weigh_products(double time, double products) {
  return products > 0 ? time + 0.18 * time * products / (products + 0.05 * time) : time;
}

// What is left to do when memory has served its last byte: a step, and the point's end.
static double launcher_time_tail(const LauncherTimes *times) {
  return times->alone.each + 0.5 * times->alone.fixed;
}

// For a block on each SM. DRAM serves each byte once, unless L2 loses it, and no more than is
// asked.
static double launcher_time_memory(const LauncherTimes *times, double bytes, double steps) {
  double fetched = bytes * times->byte + launcher_most(launcher_time_of(times->reread, steps), 0);
  double dram = launcher_least(fetched, launcher_time_of(times->dram, steps));
  return launcher_most(launcher_time_of(times->cache, steps), dram);
}

static double launcher_estimate(const LauncherEntry *entry, const LauncherWork *work, int split) {
  const LauncherTimes *times = &entry->times;
  double blocks = work->points * split, steps = launcher_divide_up(work->steps, split);
  double share = 1.0 / work->sm_count, usable = launcher_usable_sms(work->sm_count, split);
  double alone = launcher_time_of(times->alone, steps),
         beside = launcher_time_of(times->beside, steps);
  double memory = share * launcher_time_memory(times, work->bytes / (blocks * share), steps);

  double resident = entry->blocks_per_sm, room = usable * resident;
  double waves = launcher_divide_up(blocks, room), in_last = blocks - (waves - 1) * room;
  double time = (waves - 1) * launcher_overlap(alone + (resident - 1) * beside, room * memory);

  double on_busiest = launcher_divide_up(in_last, usable);
  // An SM's blocks end together, so it may take several of the last wave before others are free.
  if (waves > 1 && !entry->is_persistent)
    on_busiest += 0.5 * (launcher_least(resident, in_last) - on_busiest);
  double at_edge = times->alone.fixed + steps * launcher_time_of(times->edge, work->outside_rows);
  time += launcher_overlap(launcher_most(alone, at_edge) + (on_busiest - 1) * beside,
                           in_last * memory + launcher_time_tail(times));
  if (split > 1)
    time += waves * launcher_time_of(times->join, split - 1);

  time += launcher_slowing *
          launcher_most(blocks * share * launcher_time_of(times->power, steps) - time, 0);
  double products = launcher_divide_up(blocks, usable) * launcher_time_of(times->matrix, steps);
  return launcher_weigh_products(times->start + time, products);
}

int launcher_outside_rows(const LauncherEdge *edge, int64_t extent) {
  int outside = extent > 0 ? edge->extent - 1 - (int)(extent - 1) % edge->extent : 0;
  return outside / edge->piece * edge->rows;
}

// As if the SMs shared the steps evenly, and those were all that there is.
LauncherBound launcher_bound(const LauncherEntry *entry, const LauncherWork *work) {
  const LauncherTimes *times = &entry->times;
  double steps = work->points * work->steps / work->sm_count, resident = entry->blocks_per_sm;
  double in_sm = steps * (times->alone.each + (resident - 1) * times->beside.each) / resident;
  double dram = launcher_least(work->bytes * times->byte, steps * times->dram.each);
  double in_memory = launcher_most(dram, steps * times->cache.each) + launcher_time_tail(times);
  double time = launcher_overlap(
      launcher_most(in_sm, entry->can_split ? 0 : launcher_time_of(times->alone, work->steps)),
      in_memory);
  time += times->start + launcher_slowing * launcher_most(steps * times->power.each - time, 0);
  double whole = launcher_weigh_products(time, steps * times->matrix.each);
  LauncherBound bound = {whole, times->start + 0.1 * in_memory + whole - time};
  return bound;
}

int launcher_find_split(const LauncherEntry *entry, const LauncherWork *work, LauncherBound bound,
                        double *time) {
  const LauncherTimes *times = &entry->times;
  double most_blocks = LAUNCHER_SPLIT_WAVES * work->sm_count * entry->blocks_per_sm;
  int best = 0;
  for (int split = 1; split <= (entry->can_split ? LAUNCHER_MAX_SPLIT : 1);
       split += split < 4 ? 1 : 2) {
    double blocks = work->points * split;
    double joining =
        split > 1 ? (1 - launcher_slowing) * launcher_time_of(times->join, split - 1) : 0;
    if (bound.whole + joining >= *time || (split > 1 && blocks > most_blocks))
      break;
    // The least that the busiest SM takes, times `split`.
    double busiest = times->alone.fixed * split + times->alone.each * work->steps;
    if (blocks > work->sm_count)
      busiest += entry->blocks_per_sm > 1 ? times->beside.each * work->steps : busiest;
    if (busiest >= (*time - bound.beside_sm - joining) * split)
      continue;
    double estimate = launcher_estimate(entry, work, split);
    if (estimate < *time) {
      *time = estimate;
      best = split;
    }
  }
  return best;
}
