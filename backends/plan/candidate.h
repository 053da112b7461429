// One set of choices for a kernel, and what the planner learns by lowering it.
#ifndef BACKENDS_PLAN_CANDIDATE_H
#define BACKENDS_PLAN_CANDIDATE_H

#include "backends/common/lowering.h"

typedef enum Shortage {
  SHORT_OF_MEMORY = 1 << 0,    // Shared memory has no room for a second stage,
  SHORT_OF_ANY_PLAN = 1 << 1,  // or for any plan so far.
  SHORT_OF_REGISTERS = 1 << 2, // It may spill.
} Shortage;

// For each byte of a plan that has too much shared memory, so a climb finds its way out of those.
static const double oversized_cost = 1e100;

typedef struct Candidate {
  Choices choices;
  double cost; // Its estimated microseconds, or far more if it should not or cannot be used.
  double hope; // What it might cost if it were short of nothing.
  struct {
    int count;
    double cost;
  } best_stages; // As foreseen from this lowering.
  Shortage shortages;
  unsigned open_concessions; // A bit for each that would change something.
  int registers, register_limit;
  int blocks, shared_blocks; // That an SM holds, and that its shared memory alone would.
  int strips;                // Of its largest tile, which as many strips of warps could share.
  bool repeats_products;     // It has more warps than some product has work for.
  bool loads_tiles;          // Into registers, where ptxas may move many loads up at once.
  bool only_streams;         // It has rings, and no product.
} Candidate;

Candidate weigh_candidate(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                          Choices choices);

// What an entry's times are found from.
typedef struct Rating {
  double steps;    // Of a point of the launch that the choices expect.
  double handicap; // A factor for them all.
} Rating;

// Gives `entry` what a launch chooses by: its conditions, its blocks and its times. False if it
// does not fit, may spill or misses an override. `pads`: a product is smaller than its instruction.
bool foresee_entry(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                   Choices choices, Rating rating, Entry *entry, bool *pads);

// Whether choices that expect a split find a loop for it.
bool can_split_loop(Arena *arena, const Kernel *kernel, const BackendOptions *options,
                    Choices choices);

static inline bool candidate_fits(const Candidate *candidate) {
  return candidate->cost < oversized_cost;
}

#endif
