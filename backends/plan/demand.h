// What one op of the lowered IR asks of an SM, in its clocks, at the rates of hardware.def.
#ifndef BACKENDS_PLAN_DEMAND_H
#define BACKENDS_PLAN_DEMAND_H

#include "backends/common/lowering.h"
#include "isa/targets/hardware.h"

typedef enum Unit {
  // The cores.
  UNIT_ISSUE,
  UNIT_FLOAT,
  UNIT_LOGIC,
  UNIT_SPECIAL, // Functions, and conversions between integers and floats.

  UNIT_MATRIX, // Tensor cores.
  UNIT_SHARED, // Shared memory and L1.

  // The way to the tensors. The last three are this SM's share of the GPU's.
  UNIT_PORT,
  UNIT_L2,
  UNIT_DRAM,
  UNIT_WRITE_BACK, // DRAM too, but no warp waits for it.
  UNIT_COUNT
} Unit;

typedef struct Demand {
  double busy[UNIT_COUNT]; // For all the warps of the op's role.
  double multiply_adds;    // The part of UNIT_FLOAT that products take, without tensor cores.
  double products;         // The multiply-adds of all products, padding and all.
  double latency;          // The least time that one warp takes over it.
} Demand;

// It leaves the latency alone, as that depends on what overlaps.
void demand_add(Demand *sum, const Demand *part, double times);

// All but the traffic beyond the SM, which traffic.h has.
Demand demand_of(const Lowering *lowering, const Chip *chip, const Role *role, const Op *op);

#endif
