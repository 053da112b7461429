// Tiles are taken to start at multiples of their extents, as they do in a grid of tiles.
#include "backends/plan/edges.h"

#include "backends/host/launcher/launcher.h"

// Along the tile's rows (0) or its columns (1). A wide tile is copied as several boxes side by
// side, and a row of a box counts only if all of it is outside.
static LauncherEdge edge_of(const Lowering *lowering, const Op *copy, int side) {
  const Op *loop = loop_around(copy->block);
  int place = slice_axis(&copy->slice, side);
  if (!loop || place < 0 || block_contains(loop_body(loop), value_block(slice_start(copy, place))))
    return (LauncherEdge){0};
  const Buffer *buffer = op_buffer(copy);
  int box_columns = buffer->panels.row_bytes / element_info[buffer->type.element].bytes;
  int boxes = buffer->type.columns / box_columns;
  if (side == 1 && boxes == 1)
    return (LauncherEdge){0};
  return (LauncherEdge){copy->slice.parameter,
                        parameter_stored_axis(lowering_tensor(lowering, copy), place),
                        copy->slice.extents[place], .piece = side ? box_columns : 1,
                        .rows = side ? buffer->type.rows : boxes};
}

void find_edges(const Lowering *lowering, LauncherEdge edges[LAUNCHER_MAX_EDGES]) {
  const Role *producer = lowering_producer(lowering);
  if (!producer)
    return;
  int count = 0;
  WALK_OPS(op, producer->region) {
    // A tile that a limit cuts is not left to TMA.
    if (op->code != OP_COPY || !op_buffer(op)->box_rows || access_has_limit(lowering, op))
      continue;
    for (int side = 0; side < 2 && count < LAUNCHER_MAX_EDGES; side++) {
      edges[count] = edge_of(lowering, op, side);
      count += edges[count].rows > 0;
    }
  }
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
