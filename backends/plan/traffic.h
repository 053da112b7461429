// What an access to a tensor asks of the SM's port, of L2 and of DRAM.
#ifndef BACKENDS_PLAN_TRAFFIC_H
#define BACKENDS_PLAN_TRAFFIC_H

#include "backends/plan/demand.h"

// How the points of a typical launch share the memory system.
typedef struct Traffic {
  const Lowering *lowering;
  const Card *card;
  double busy_sms;   // On average.
  double *requests;  // By parameter: the bytes that one point reads.
  const int *passes; // By parameter: how many of a point's outermost loops read it.
} Traffic;

// Of the bytes that one point reads, those that it has read in an earlier loop.
double retraced_bytes(const Traffic *traffic);

// How many of those L2 still has, if so many blocks run at once.
double kept_bytes(const Card *card, double blocks);

// Its latency is that until the first byte of a read arrives. `requests` must be complete.
Demand traffic_of(const Traffic *traffic, const Op *access);

// The bytes of an access that lie within a typical tensor, in whole sectors.
double access_bytes(const Lowering *lowering, const Op *access);

static inline double dram_bytes_per_cycle(const Card *card) {
  return 1000 * card->dram_gigabytes_per_second * card->dram_efficiency / card->megahertz;
}

#endif
