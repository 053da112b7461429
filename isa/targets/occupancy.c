// Works out how an SM's threads, registers and shared memory divide among blocks. The units of
// allocation are those of the CUDA toolkit's cuda_occupancy.h, which starts with Kepler. Earlier
// targets get Kepler's units, on their own limits.
#include "isa/targets/occupancy.h"

#include "support/arena.h"
#include "support/linear.h"

// An SM's registers are split into partitions, and a block's warps are dealt out among those. So a
// block needs room as if its warps were a multiple of this.
static int warp_granularity(const Target *target) {
  return target_number(target) < 30 ? 1 : 4;
}

// sm_60 has two, but takes only the blocks that would fit its family's four.
static int register_partitions(const Target *target) {
  return target_number(target) == 60 ? 2 : warp_granularity(target);
}

static int shared_granularity(const Target *target) {
  return target_number(target) < 80 ? 256 : 128;
}

static int blocks_by_registers(const Target *target, int warps, int registers) {
  int per_warp = round_up(larger(registers, 1), REGISTER_GRANULARITY) * WARP_SIZE;
  int per_block = per_warp * round_up(warps, warp_granularity(target));
  if (registers > target->registers_per_thread || per_block > target->registers_per_block)
    return 0;
  int partitions = register_partitions(target);
  int warps_per_partition = target->registers_per_sm / partitions / per_warp;
  return warps_per_partition * partitions / warps;
}

int occupancy_register_limit(const Target *target, int threads, int blocks) {
  int per_block = smaller(target->registers_per_block, target->registers_per_sm / blocks);
  int per_thread = per_block / round_up(threads, warp_granularity(target) * WARP_SIZE);
  return smaller(per_thread - per_thread % REGISTER_GRANULARITY, target->registers_per_thread);
}

int occupancy_by_shared(const Target *target, int shared_bytes) {
  int per_block = round_up(shared_bytes + target->shared_reserved, shared_granularity(target));
  return target->shared_per_sm / larger(per_block, 1);
}

Occupancy occupancy_of(const Target *target, int threads, int registers, int shared_bytes) {
  int warps = round_up(threads, WARP_SIZE) / WARP_SIZE;
  const Occupancy bounds[] = {
      {target->threads_per_sm / WARP_SIZE / warps, "threads"},
      {target->blocks_per_sm, "blocks"},
      {blocks_by_registers(target, warps, registers), "registers"},
      {occupancy_by_shared(target, shared_bytes), "shared memory"},
  };
  Occupancy least = bounds[0];
  for (int i = 1; i < COUNT_OF(bounds); i++)
    if (bounds[i].blocks < least.blocks)
      least = bounds[i];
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
  int gpc_sms = sms_per_gpc(target);
  int whole_gpcs = sm_count / gpc_sms, last_gpc_sms = sm_count % gpc_sms;
  return whole_gpcs * (gpc_sms * blocks / size) + last_gpc_sms * blocks / size;
}
