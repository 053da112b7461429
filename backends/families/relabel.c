// A product does not care in which order k is summed, nor which column of the result is called
// which, as long as its operands agree. Two such relabellings of an instruction's fragments let
// 8-bit and 32-bit operands stay as they come.
#include "backends/common/product.h"

enum { MOST_STEPS_BACK = 16 };

// Sends bit i of one axis to images[i]; later bits stay.
static void relabel_map(LinearMap *map, int axis, const LinearMap *images) {
  for (int i = 0; i < map->count; i++) {
    Coordinate at = axis ? map->images[i] : coordinate_transpose(map->images[i]);
    if (at && at < COLUMN(1 << images->count))
      map->images[i] = axis ? linear_apply(images, at) : ROW(linear_apply(images, at));
  }
}

static void relabel(Fragment *fragment, int axis, const LinearMap *images) {
  relabel_map(&fragment->threads, axis, images);
  relabel_map(&fragment->registers, axis, images);
}

// The product that a tile is computed from, element by element.
static const Product *source_of(const Value *tile, int *steps) {
  const Op *op = tile->op;
  if (!op || op_product(op) || ++*steps > MOST_STEPS_BACK)
    return op ? op_product(op) : NULL;
  if (op->code == OP_IF)
    return source_of(region_yielded(branch_else(op), value_result_index(tile)), steps);
  const Product *source = NULL;
  for (int i = 0; op_is(op, ELEMENTWISE) && i < op->operands.count && !source; i++)
    source = source_of(op_operand(op, i), steps);
  return source;
}

// Gives the first operand's lanes the columns that they hold of the earlier product's result, so
// that the one feeds the other with no move at all.
static bool follow_source(MatrixInstruction *instruction, Product *product, const Product *source) {
  const Coordinate *own = instruction->a.threads.images, *held = source->result.threads.images;
  Coordinate left = COLUMN(instruction->k - 1) & ~(held[0] | held[1]);
  if (!((own[0] | own[1]) & ALL_COLUMNS) || (own[0] == held[0] && own[1] == held[1]) ||
      bits_count(left) != bits_log2(instruction->k) - 2)
    return false;
  LinearMap images = {0};
  product->depth_order.count = bits_log2(instruction->k);
  for (Coordinate bit = 1; bit < COLUMN(instruction->k); bit *= 2) {
    Coordinate image = bit == own[0] ? held[0] : bit == own[1] ? held[1] : bits_lowest(left);
    left &= ~image;
    linear_append(&images, image);
    product->depth_order.images[bits_log2(image)] = bit;
  }
  relabel(&instruction->a, 1, &images);
  relabel(&instruction->b, 0, &images);
  return true;
}

// ldmatrix transposes pairs of bytes, so each instruction takes every other column.
static void interleave_columns(MatrixInstruction *instruction) {
  const LinearMap images = LINEAR_MAP(COLUMN(2), COLUMN(4), COLUMN(8));
  relabel(&instruction->b, 1, &images);
  relabel(&instruction->c, 1, &images);
  instruction->n *= 2;
}

bool product_relabel(Arena *arena, Product *product, const Op *dot) {
  const MatrixInstruction *row = product->instruction;
  int bytes = element_info[row->operand].bytes, steps = 0;
  // A second operand that lies along k is read as it lies.
  if (row->family < MATRIX_MMA || bytes == 2 || value_is(dot_right(dot), OP_TRANSPOSE))
    return false;
  MatrixInstruction *instruction = arena_copy(arena, row, sizeof *row);
  product->instruction = instruction;
  const Product *source = source_of(dot_left(dot), &steps);
  bool follows = source && !row->is_sparse && !product->operands[0].is_shared &&
                 follow_source(instruction, product, source);
  bool interleaves = row->family == MATRIX_MMA && bytes == 1 && product->n > row->n;
  if (interleaves)
    interleave_columns(instruction);
  return follows || interleaves;
}
