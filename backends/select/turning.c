// Turns a factor that an instruction reads only along k, and that lies the other way: it passes
// through registers into a buffer of its transpose.
#include "backends/select/turning.h"

#include "backends/common/product.h"
#include "ir/build_tiles.h"

// For a tile that is loaded one way and shared the other. Lanes lie along k as in the left factor's
// fragment and, for bytes, hold two rows each: ldmatrix and stmatrix then move it.
static Layout turning_layout(const Product *product, Type type) {
  const Coordinate *quad = product->instruction->left.fragment.threads.images;
  int lane_rows = element_info[type.element].bytes == 1 ? 2 : 1;
  LinearMap threads =
      LINEAR_MAP(quad[0], quad[1], ROW(lane_rows), ROW(2 * lane_rows), ROW(4 * lane_rows));
  Coordinate within_warp = ROW(8 * lane_rows - 1) | COLUMN(product->instruction->k - 1);
  Coordinate undivided = type_bits(type) & ~within_warp;
  for (int bit = 0; bit < bits_log2(product->query.warps); bit++) {
    Coordinate highest = bits_highest(undivided);
    linear_append(&threads, highest);
    undivided &= ~highest;
  }
  return layout_of(threads, type);
}

// Puts the columns, which count along k, in the order that a relabelled instruction sums them.
static void reorder_depth(Buffer *buffer, const LinearMap *depth_order) {
  LinearMap reordered = linear_compose(&buffer->offsets, depth_order);
  for (int bit = 0; bit < reordered.count; bit++)
    buffer->offsets.images[bit] = reordered.images[bit];
}

Value *put_turned(Lowering *lowering, const Op *dot, Value *tile) {
  const Product *product = op_product(dot);
  Builder builder = builder_after_value(lowering->kernel, tile);
  Value *turned = build_transpose(&builder, tile);
  if (value_is(tile, OP_LOAD))
    turned->layout = lowering_keep_layout(lowering, turning_layout(product, turned->type));
  Value *shared = build(&builder, OP_SHARE, turned->type, turned, NULL, NULL);
  value_set_buffer(shared, lowering_add_buffer(lowering, turned->type));
  buffer_arrange(shared->buffer, true);
  reorder_depth(shared->buffer, &product->depth_order);
  REMARK(lowering, REMARK_APPLIED, dot->location, {.kind = SUBJECT_TRANSPOSITION},
         {REASON_READS_ONLY_ALONG_K, .element = tile->type.element});
  return shared;
}
