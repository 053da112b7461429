// Tiles are taken to start at multiples of their extents, as they do in a grid of tiles.
#include "backends/plan/edges.h"

#include "backends/host/launcher/launcher.h"

// A tile that a limit cuts is not left to TMA.
static bool is_copy_at_edge(const Lowering *lowering, const Op *copy) {
  if (copy->code != OP_COPY || !op_buffer(copy)->box_rows)
    return false;
  const Op *loop = loop_around(copy->block);
  int axis = slice_axis(&copy->slice, 0);
  return loop && axis >= 0 && !access_has_limit(lowering, copy) &&
         !block_contains(loop_body(loop), value_block(slice_start(copy, axis)));
}

void find_edges(const Lowering *lowering, LauncherEdge edges[LAUNCHER_MAX_EDGES]) {
  const Role *producer = lowering_producer(lowering);
  if (!producer)
    return;
  int count = 0;
  WALK_OPS(op, producer->region) {
    if (!is_copy_at_edge(lowering, op) ||
        count == LAUNCHER_MAX_EDGES)
      continue;
    int place = slice_axis(&op->slice, 0);
    edges[count++] = (LauncherEdge){op->slice.parameter,
                                    parameter_stored_axis(lowering_tensor(lowering, op), place),
                                    op->slice.extents[place]};
  }
}

double outside_row_clocks(const Lowering *lowering, const Chip *chip) {
  int boxes = 0;
  WALK_OPS(op, lowering->kernel->top) {
    if (!is_copy_at_edge(lowering, op))
      continue;
    const Buffer *buffer = op_buffer(op);
    int row_bytes = buffer->type.columns * element_info[buffer->type.element].bytes;
    boxes = larger(boxes, row_bytes / buffer->panels.row_bytes);
  }
  return boxes * chip->traffic.outside_row_cycles;
}

int count_outside_rows(const Lowering *lowering) {
  LauncherEdge edges[LAUNCHER_MAX_EDGES] = {0};
  find_edges(lowering, edges);
  int rows = 0;
  for (int i = 0; i < LAUNCHER_MAX_EDGES && edges[i].rows; i++) {
    const Parameter *tensor = &lowering->kernel->parameters.items[edges[i].parameter];
    const Value *extent = tensor->shape[parameter_stored_axis(tensor, edges[i].axis)];
    rows += launcher_outside_rows(&edges[i], (int64_t)lowering_fact(lowering, extent).typical);
  }
  return rows;
}
