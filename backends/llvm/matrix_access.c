// ldmatrix reads, and stmatrix writes, up to four matrices of 8 x 8 halves (16 bits each). Each row
// is 16 aligned bytes, whose address one lane gives: lane bits 0 to 2 choose the row, and 3 and 4
// the matrix. Of each matrix a thread holds a pair of halves:
//
//                     the pair, and lane bits 0 and 1      lane bits 2 to 4
//     plain           run along a row                      choose the row
//     with .trans     choose the row                       run along a row
#include "backends/llvm/matrix_access.h"

#include "backends/llvm/shared.h"

enum { SIDE_BITS = 3, HALF_BYTES = 2 };

// The coordinate bit that moves by just so many bytes; 0 if there is none.
static Coordinate bit_at(const SharedTile *tile, uint32_t bytes) {
  int bit = linear_find(&tile->offsets, bytes);
  return bit < 0 ? 0 : UINT32_C(1) << bit;
}

// Whether these coordinate bits, and no others, step through the halves of an aligned row.
static bool runs_along_row(const SharedTile *tile, const Coordinate bits[SIDE_BITS]) {
  int bytes = element_info[tile->stored].bytes;
  int first = bytes > HALF_BYTES ? 1 : 0; // A word is a pair of halves by itself.
  for (int i = first; i < SIDE_BITS; i++)
    if (linear_apply(&tile->offsets, bits[i]) != (uint32_t)HALF_BYTES << i)
      return false;
  LinearMap within_row = linear_mask(&tile->offsets, WIDEST_ACCESS - 1);
  return bits_count(~linear_ignored(&within_row)) == bits_log2(WIDEST_ACCESS / bytes);
}

// Takes from `*left` the register bit that should come next in the instruction's operands: one that
// the tile's user wants side by side, or else a neighbour. 0 if none is left.
static Coordinate take_register_bit(const SharedTile *tile, Coordinate *left) {
  Coordinate neighbours = *left & (bit_at(tile, HALF_BYTES) | ROW(1));
  Coordinate bit = bits_lowest(neighbours ? neighbours : *left);
  for (int i = 0; tile->order && i < tile->order->count; i++)
    if (*left & tile->order->images[i]) {
      bit = tile->order->images[i];
      break;
    }
  *left &= ~bit;
  return bit;
}

static void cover(SharedAccess *access, Coordinate bit) {
  if (bit)
    linear_append(&access->covered, bit);
}

void find_matrix_access(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                        InstructionCode code, SharedAccess *access) {
  const Layout *layout = &holder->layout;
  int bytes = element_info[tile->stored].bytes;
  if (!can_use(emitter, code) || bytes > 2 * HALF_BYTES || layout_is_skewed(layout))
    return;

  // The thread must hold whole halves, and pairs of them.
  Coordinate within_half = bit_at(tile, 1);
  if (within_half & ~layout->registers)
    return;
  Coordinate left = layout->registers & ~within_half;
  Coordinate pair = bytes > HALF_BYTES ? 0 : take_register_bit(tile, &left);
  if (bytes <= HALF_BYTES && !pair)
    return;

  const Coordinate *lanes = layout->threads.images;
  const Coordinate low_bits[SIDE_BITS] = {pair, lanes[0], lanes[1]}, *high_bits = lanes + 2;
  bool transposes = pair && runs_along_row(tile, high_bits); // A word cannot be transposed.
  if (!transposes && !runs_along_row(tile, low_bits))
    return;

  *access = (SharedAccess){.addresser = *holder, .code = code};
  cover(access, within_half);
  cover(access, pair);
  Coordinate *addressers = access->addresser.layout.threads.images;
  for (int lane = 0; lane < SIDE_BITS; lane++)
    addressers[lane] = transposes ? low_bits[lane] : high_bits[lane];
  for (int lane = SIDE_BITS; lane < LANE_BITS; lane++) {
    addressers[lane] = take_register_bit(tile, &left);
    cover(access, addressers[lane]);
  }
  int matrices = (bytes << access->covered.count) / (2 * HALF_BYTES);
  access->suffix =
      arena_format(emitter->arena, ".x%d%s.shared.b16", matrices, transposes ? ".trans" : "");
}
