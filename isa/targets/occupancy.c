// The units of allocation are those of the CUDA toolkit's cuda_occupancy.h, which starts with
// Kepler. Earlier targets get Kepler's units, on their own limits.
#include "isa/targets/occupancy.h"

#include "support/linear.h"

enum { REGISTER_UNIT = 256, RESERVED_SHARED = 1024 };

static int blocks_by_registers(const Target *target, int warps, int registers) {
  // sm_60 has two partitions, but takes only the blocks that would fit its family's four.
  int assumed = target_number(target) < 30 ? 1 : 4;
  int partitions = target_number(target) == 60 ? 2 : assumed;
  int per_warp = round_up(larger(registers, 1) * WARP_SIZE, REGISTER_UNIT);
  if (registers > target->registers_per_thread ||
      per_warp * round_up(warps, assumed) > target->registers_per_block)
    return 0;
  return target->registers_per_sm / partitions / per_warp * partitions / warps;
}

static int blocks_by_shared(const Target *target, int bytes) {
  bool reserves = target_number(target) >= 80;
  bytes = reserves ? round_up(bytes + RESERVED_SHARED, 128) : round_up(bytes, 256);
  return target->shared_per_sm / larger(bytes, 1);
}

Occupancy occupancy_of(const Target *target, int threads, int registers, int shared_bytes) {
  int warps = round_up(threads, WARP_SIZE) / WARP_SIZE;
  const Occupancy bounds[] = {
      {target->threads_per_sm / WARP_SIZE / warps, "threads"},
      {target->blocks_per_sm, "blocks"},
      {blocks_by_registers(target, warps, registers), "registers"},
      {blocks_by_shared(target, shared_bytes), "shared memory"},
  };
  Occupancy least = bounds[0];
  for (unsigned i = 1; i < sizeof bounds / sizeof *bounds; i++)
    least = bounds[i].blocks < least.blocks ? bounds[i] : least;
  return least;
}

// The SMs of a whole GPC: 18 in GH100, by NVIDIA's "Hopper Architecture In-Depth"; 20 in GB100, by
// CUTLASS's tile_scheduler_params.h; and 16 in GB202, whose 192 SMs are in 12 GPCs.
static int sms_per_gpc(const Target *target) {
  if (target_number(target) < 100)
    return 18;
  return target_number(target) < 120 ? 20 : 16;
}

// A cluster lies within one GPC. Which SMs a chip lacks differs from card to card, so this assumes,
// as CUTLASS does, whole GPCs and a last one with the rest.
int occupancy_of_clusters(const Target *target, int sm_count, int blocks, int size) {
  int whole = sms_per_gpc(target);
  return sm_count / whole * (whole * blocks / size) + sm_count % whole * blocks / size;
}
