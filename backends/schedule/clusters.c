// Groups the blocks of a persistent entry into clusters. Neighbouring blocks take neighbouring
// points, which differ only in the grid's fastest axis, so a tile that does not depend on that axis
// is fetched once: each block fetches a part, and multicasts it to all.
//
// That holds when the cluster's size divides the axis. When at run time it does not, the same code
// has each block fetch every part for itself, so no block ever idles.
#include "backends/schedule/schedule.h"

enum { DEFAULT_SIZE = 2, LEAST_PART_ROWS = 8 };

static int fastest_axis(const Lowering *lowering) {
  return lowering->kernel->top->last->operands.count - (lowering->order.is_grouped ? 2 : 1);
}

static bool is_common(const Lowering *lowering, const Op *copy, int size) {
  for (const Op *owner = copy->block->owner; owner->code != OP_GRID; owner = owner->block->owner)
    if (owner->code == OP_IF)
      return false;
  for (int i = 0; i < copy->operands.count; i++)
    if (lowering_fact(lowering, op_operand(copy, i)).axes >> fastest_axis(lowering) % 32 & 1)
      return false;
  return copy->block->owner->code == OP_FOR &&
         copy->transfer.buffer->type.rows >= size * LEAST_PART_ROWS;
}

void form_clusters(Lowering *lowering) {
  int size = lowering->options->cluster ? lowering->options->cluster : DEFAULT_SIZE;
  lowering->entry.cluster = 1;
  // Code for a plain target may meet a GPU that only emulates multicast.
  const Target *target = lowering->platform.target;
  bool is_wanted =
      lowering->options->cluster || (target->is_specific && target_has(target, FEATURE_MULTICAST));
  if (size == 1 || !is_wanted || !lowering_is_persistent(lowering))
    return;
  Op *grid = lowering->kernel->top->last;
  Value *extent = grid_extent(grid, fastest_axis(lowering));
  if (!lowering->options->cluster && value_is(extent, OP_CONSTANT) &&
      (int)extent->op->number % size)
    return;
  WALK_OPS(op, grid_body(grid)) {
    if (op->code != OP_COPY || op_ring(op)->completion != COMPLETION_BYTE_COUNT ||
        !is_common(lowering, op, size))
      continue;
    op->transfer.buffer->box_rows =
        smaller(op->transfer.buffer->box_rows, op->transfer.buffer->type.rows / size);
    op->transfer.buffer->is_multicast = op_ring(op)->spans_cluster = true;
    lowering->entry.cluster = size;
    lowering->cluster_extent = extent;
    REMARK(lowering, REMARK_APPLIED, op->location, {SUBJECT_MULTICAST, .blocks = size});
  }
}
