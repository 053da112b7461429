// What an access to a tensor asks of the SM's port, of L2 and of DRAM.
#ifndef BACKENDS_PLAN_TRAFFIC_H
#define BACKENDS_PLAN_TRAFFIC_H

#include "backends/plan/demand.h"

// How the points of a typical launch share the memory system.
typedef struct Traffic {
  const Lowering *lowering;
  const Card *card;
  double busy_sms;  // On average.
  double *requests; // By parameter: the bytes that one point reads.
} Traffic;

// Its latency is that until the first byte of a read arrives. `requests` must be complete.
Demand traffic_of(const Traffic *traffic, const Op *access);

// The bytes of an access that lie within a typical tensor, in whole sectors.
double access_bytes(const Lowering *lowering, const Op *access);

#endif
