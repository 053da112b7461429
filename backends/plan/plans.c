// A set of plans is as good as the mean, over the samples, of how far its best plan falls behind
// the best of all proposals. The set is built greedily, and its members are then exchanged for
// better.
#include "backends/plan/plans.h"

#include "backends/plan/autos.h"

#include <math.h>

enum { MOST_TURNS = 80, MOST_SEARCH_WORK = MOST_PLANNING_WORK / 2, EXCHANGE_ROUNDS = 2 };

// A plan must take this much off the mean, for its code and the time to compile it.
static const double least_gain = 0.001;

// A sample that is this near its roofline has little to gain from a search.
static const double least_searched_gap = 1.15;

typedef struct Cover {
  const Proposer *proposer;
  int given;      // How many of the proposals are the first plan's.
  double *least;  // By sample: of all proposals.
  double *served; // By sample: of the first plan and the chosen.
  Proposals chosen;
} Cover;

// It grows faster than the loss, as one launch that takes twice the time is worse than many that
// take a little more; but not without bound, for the sake of sizes that no one has.
static double penalty_of(double microseconds, double least) {
  double loss = fmin(microseconds / least, 1e6) - 1;
  return loss < 1 ? loss * (1 + loss) : 2 + log(loss);
}

static void take_least(double *times, const Proposal *proposal, int count) {
  for (int i = 0; i < count; i++)
    times[i] = fmin(times[i], proposal->microseconds[i]);
}

static void serve_without(Cover *cover, int left_out) {
  int count = cover->proposer->samples.list.count;
  for (int i = 0; i < count; i++)
    cover->served[i] = INFINITY;
  for (int i = 0; i < cover->given; i++)
    take_least(cover->served, cover->proposer->all.items[i], count);
  for (int i = 0; i < cover->chosen.count; i++)
    if (i != left_out)
      take_least(cover->served, cover->chosen.items[i], count);
}

static double gain_of(const Cover *cover, const Proposal *proposal) {
  int count = cover->proposer->samples.list.count;
  double gain = 0;
  for (int i = 0; i < count; i++)
    if (proposal->microseconds[i] < cover->served[i])
      gain += penalty_of(cover->served[i], cover->least[i]) -
              penalty_of(proposal->microseconds[i], cover->least[i]);
  return gain / count;
}

// The proposal that adds most to the chosen ones but `left_out`; null if none adds enough.
static const Proposal *find_most_useful(Cover *cover, int left_out) {
  serve_without(cover, left_out);
  const Proposal *best = NULL;
  double most = least_gain;
  for (int i = cover->given; i < cover->proposer->all.count; i++) {
    double gain = gain_of(cover, cover->proposer->all.items[i]);
    if (gain > most) {
      most = gain;
      best = cover->proposer->all.items[i];
    }
  }
  return best;
}

static void fill_up(Cover *cover, int most) {
  const Proposal *next = NULL;
  while (cover->chosen.count < most && (next = find_most_useful(cover, -1)))
    LIST_PUSH(cover->proposer->arena, &cover->chosen, next);
}

// An early choice was a compromise between sizes that later ones serve better.
static void exchange_each(Cover *cover) {
  Proposals *chosen = &cover->chosen;
  for (int i = 0; i < chosen->count; i++) {
    chosen->items[i] = find_most_useful(cover, i);
    if (!chosen->items[i])
      chosen->items[i--] = chosen->items[--chosen->count];
  }
}

static Proposals cover_samples(const Proposer *proposer, int given, int most) {
  int count = proposer->samples.list.count;
  Cover cover = {proposer, given, ARENA_ARRAY(proposer->arena, double, count),
                 ARENA_ARRAY(proposer->arena, double, count), .chosen = {0}};
  for (int i = 0; i < count; i++)
    cover.least[i] = INFINITY;
  for (int i = 0; i < proposer->all.count; i++)
    take_least(cover.least, proposer->all.items[i], count);
  fill_up(&cover, most);
  for (int round = 0; round < EXCHANGE_ROUNDS; round++) {
    exchange_each(&cover);
    fill_up(&cover, most);
  }
  return cover.chosen;
}

// -1 if none is left.
static int find_worst_served(const Proposer *proposer, const bool *is_searched) {
  int worst = -1;
  double most = 0;
  for (int i = 0; i < proposer->samples.list.count; i++) {
    double gap = is_searched[i] ? 0 : gap_to_roofline(proposer, i);
    if (gap > most) {
      most = gap;
      worst = i;
    }
  }
  return worst;
}

// Searches take turns: one for the next sample, which is likely a usual one, and one for the worst
// served.
static void gather_proposals(Proposer *proposer) {
  int count = proposer->samples.list.count;
  bool *is_searched = ARENA_ARRAY(proposer->arena, bool, count);
  size_t work_limit = proposer->arena->work + MOST_SEARCH_WORK;
  for (int turn = 0; turn < smaller(2 * count, MOST_TURNS) && proposer->arena->work < work_limit;
       turn++) {
    int sample = turn % 2 ? find_worst_served(proposer, is_searched) : turn / 2;
    if (sample < 0 || is_searched[sample])
      continue;
    is_searched[sample] = true;
    if (gap_to_roofline(proposer, sample) > least_searched_gap)
      propose_for_sample(proposer, sample);
  }
}

// Only the plans that are of use to aligned tensors are tried for others.
Proposals choose_plans(Proposer *proposer, int most) {
  int given = proposer->all.count;
  size_t work_limit = proposer->arena->work + MOST_PLANNING_WORK;
  gather_proposals(proposer);
  Proposals aligned = cover_samples(proposer, given, most);
  for (int i = 0; i < aligned.count && proposer->arena->work < work_limit; i++)
    propose_neighbours(proposer, aligned.items[i]);
  aligned = cover_samples(proposer, given, most);
  if (proposer->options->assume_aligned)
    return aligned;
  for (int i = 0; i < aligned.count; i++)
    propose_less_aligned(proposer, aligned.items[i]);
  return cover_samples(proposer, given, most);
}
