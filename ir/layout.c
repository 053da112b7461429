#include "ir/layout.h"

Coordinate type_bits(Type type) {
  return type_is_tile(type) ? ROW(type.rows - 1) | COLUMN(type.columns - 1) : 0;
}

Layout layout_of(LinearMap threads, Type type) {
  Layout layout = {.threads = linear_mask(&threads, type_bits(type))};
  layout.registers = type_bits(type) & ~linear_reach(&layout.threads);
  return layout;
}

Layout layout_blocked(Type type, int width, int warps) {
  Coordinate left = type_bits(type) & ~COLUMN(width - 1);
  LinearMap threads = {0};
  for (int bit = 0; bit < LANE_BITS + bits_log2(warps); bit++) {
    // Warps take whole rows where they can, which keeps a row's reduction within a warp.
    bool takes_row = bit >= LANE_BITS && left & ALL_ROWS;
    Coordinate taken = bits_lowest(takes_row ? left & ALL_ROWS : left);
    linear_append(&threads, taken);
    left &= ~taken;
  }
  return layout_of(threads, type);
}

Layout layout_transpose(const Layout *layout) {
  Layout transposed = {.registers = coordinate_transpose(layout->registers)};
  for (int i = 0; i < layout->threads.count; i++)
    linear_append(&transposed.threads, coordinate_transpose(layout->threads.images[i]));
  return transposed;
}

bool layout_equal(const Layout *a, const Layout *b) {
  return a->registers == b->registers && linear_equal(&a->threads, &b->threads);
}

bool value_same_layout(const Value *a, const Value *b) {
  return a->layout && b->layout ? layout_equal(a->layout, b->layout) : a->layout == b->layout;
}

Coordinate layout_source(const Op *op, Coordinate at) {
  if (op->code != OP_PICK)
    return op->code == OP_TRANSPOSE ? coordinate_transpose(at) : at;
  int group = op->pick.group_columns;
  int share = op_operand(op, 0)->type.columns / (op_result(op)->type.columns / group);
  return (at & ALL_ROWS) | COLUMN(coordinate_column(at) / group * share);
}

Coordinate layout_lane_bits(const Layout *layout) {
  return linear_apply(&layout->threads, (1 << LANE_BITS) - 1);
}

Coordinate layout_warp_bits(const Layout *layout) {
  return linear_reach(&layout->threads) & ~layout_lane_bits(layout);
}

int layout_run(const Layout *layout, int most) {
  int run = 1;
  while (run < most && layout->registers & COLUMN(run))
    run *= 2;
  return run;
}

bool layout_is_shuffle(const Layout *from, const Layout *to) {
  for (int i = 0; i < from->threads.count; i++) {
    Coordinate old = from->threads.images[i], new = to->threads.images[i];
    if (old != new && !(i < LANE_BITS && old & to->registers && new & from->registers))
      return false;
  }
  return true;
}

static void print_bit(Text *out, Coordinate bit) {
  if (!bit)
    text_append(out, " -");
  else if (bit & ALL_ROWS)
    text_format(out, " r%d", coordinate_row(bit));
  else
    text_format(out, " c%d", coordinate_column(bit));
}

void layout_print(Text *out, const Layout *layout) {
  text_append(out, "{lanes");
  for (int i = 0; i < layout->threads.count; i++) {
    text_append(out, i == LANE_BITS ? ", warps" : "");
    print_bit(out, layout->threads.images[i]);
  }
  text_append(out, "}");
}
