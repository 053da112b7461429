// Every byte that a block reads crosses its SM's port, but DRAM serves it only once for all the
// blocks that want it at about the same time. So in a matmul with few rows, whose weights no two
// blocks share, DRAM sets the pace; in a large one, the port does.
#include "backends/plan/traffic.h"

#include "backends/common/atomics.h"

#include <math.h>

// Infinite if a pass has made the value, so that nothing is known of it.
static double typical_extent(const Lowering *lowering, const Parameter *tensor, int axis) {
  double extent = lowering_fact(lowering, tensor->shape[axis]).typical;
  return extent > 0 ? extent : INFINITY;
}

static double tensor_bytes(const Lowering *lowering, const Parameter *tensor) {
  double bytes = element_info[tensor->element].bytes;
  for (int axis = 0; axis < tensor->rank; axis++)
    bytes *= typical_extent(lowering, tensor, axis);
  return bytes;
}

double access_bytes(const Lowering *lowering, const Op *access) {
  const Parameter *tensor = lowering_tensor(lowering, access);
  double bytes = element_info[tensor->element].bytes;
  for (int axis = tensor->rank - 1; axis >= 0; axis--) {
    bool is_whole =
        lowering->choices.expected.has_whole_tiles && !value_is(tensor->shape[axis], OP_CONSTANT);
    double room = is_whole ? INFINITY : typical_extent(lowering, tensor, axis);
    bytes *= fmin(larger(access->slice.extents[axis], 1), room);
    if (axis == tensor->rank - 1)
      bytes = fmax(bytes, SECTOR_BYTES);
  }
  return bytes * larger(access->slice.index_rows * access->slice.index_columns, 1);
}

// Of the points that run at once, how many make the same reads of a tensor. Those points are
// neighbours along the axes that change fastest.
static double count_readers(const Traffic *traffic, int parameter) {
  const Lowering *lowering = traffic->lowering;
  const TypicalLaunch *launch = &lowering->typical;
  double left = traffic->busy_sms * lowering->entry.blocks_per_sm / launch->split, readers = 1;
  for (int turn = 0; turn < launch->rank; turn++) {
    bool is_swapped = lowering->order.is_banded && turn < 2;
    int axis = launch->rank - 1 - (is_swapped ? 1 - turn : turn);
    double span = fmin(launch->extents[axis], left);
    if (is_swapped && turn == 0)
      span = fmin(span, BAND_ROWS);
    if (!(launch->read_axes[parameter] >> axis % AXES_IN_A_SET & 1))
      readers *= span;
    left /= span;
  }
  return readers;
}

double retraced_bytes(const Traffic *traffic) {
  double bytes = 0;
  for (int i = 0; i < traffic->lowering->kernel->parameters.count; i++)
    if (traffic->passes[i] > 1 && count_readers(traffic, i) < 2)
      bytes += traffic->requests[i] * (1 - 1.0 / traffic->passes[i]);
  return bytes;
}

// What the blocks write, and read for the last time, takes nearly half of it.
double kept_bytes(const Card *card, double blocks) {
  return 0.55 * card->l2_bytes / blocks;
}

// The part of the bytes read from a tensor that L2 does not have.
static double miss_share(const Traffic *traffic, int parameter, double readers) {
  const Lowering *lowering = traffic->lowering;
  double bytes = tensor_bytes(lowering, &lowering->kernel->parameters.items[parameter]);
  double all_requests = traffic->requests[parameter] * typical_blocks(&lowering->typical);
  double first_reads = bytes / fmax(all_requests, 1);
  double evicted = 1 - traffic->card->l2_bytes / bytes;
  double retraced = traffic->passes[parameter] > 1 && readers < 2 ? retraced_bytes(traffic) : 0;
  if (retraced > 0) { // Only the blocks that run at once compete for the room.
    double kept = kept_bytes(traffic->card, traffic->busy_sms * lowering->entry.blocks_per_sm);
    evicted = fmin(evicted, 1 - fmin(kept / retraced, 1) * (1 - 1.0 / traffic->passes[parameter]));
  }
  return fmin(fmax(first_reads, evicted), 1 / readers);
}

Demand traffic_of(const Traffic *traffic, const Op *access) {
  const Card *card = traffic->card;
  const Chip *chip = card->chip;
  double bytes = access_bytes(traffic->lowering, access);
  double l2_clocks = bytes * traffic->busy_sms / card->l2_bytes_per_cycle;
  double dram_clocks = bytes * traffic->busy_sms / dram_bytes_per_cycle(card);
  Demand demand = {.busy[UNIT_PORT] = bytes / chip->port_bytes_per_cycle};
  if (op_is(access, WRITES_TENSOR)) {
    demand.busy[UNIT_L2] = l2_clocks;
    if (!op_is_atomic(access)) // Many points add to a line while it is in L2.
      demand.busy[UNIT_WRITE_BACK] = dram_clocks;
    if (access->code == OP_ATOMIC)
      demand.latency = atomic_round_trips(traffic->lowering, access) * chip->latency.l2;
    return demand;
  }
  const Buffer *buffer = op_buffer(access);
  double readers = count_readers(traffic, access->slice.parameter);
  double misses = miss_share(traffic, access->slice.parameter, readers);
  int multicast = buffer && buffer->is_multicast ? traffic->lowering->entry.cluster : 1;
  demand.busy[UNIT_L2] = l2_clocks / fmax(fmin(readers, chip->merged_reads), multicast);
  demand.busy[UNIT_DRAM] = dram_clocks * misses;
  // Those that come just after a miss wait for it too.
  demand.latency = chip->latency.l2 + sqrt(misses) * (chip->latency.dram - chip->latency.l2);
  return demand;
}
