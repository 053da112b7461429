// Reads a tile of bytes from shared memory whose words are split among lanes, as a fragment of
// 4-bit elements has them. In place of a load for each byte, all those lanes load the same wide
// pieces, and each takes its own bytes by the permutation that it needs anyway.
#include "backends/llvm/permute.h"
#include "backends/llvm/products.h"
#include "backends/llvm/shared.h"
#include "backends/llvm/words.h"

enum { WORD_BYTES = 4 };

static Coordinate bit_at(const SharedTile *tile, uint32_t offset) {
  int bit = linear_find(&tile->offsets, offset);
  return bit < 0 ? 0 : UINT32_C(1) << bit;
}

bool shared_read_split_words(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                             Ref *values) {
  const Layout *layout = &holder->layout;
  if (element_info[tile->stored].bytes != 1 || tile->stored == ELEMENT_BOOL ||
      layout_is_skewed(layout) || !can_use(emitter, PTX_LOGIC))
    return false;
  LinearMap in_word = LINEAR_MAP(bit_at(tile, 1), bit_at(tile, 2));
  Coordinate split = linear_reach(&in_word) & layout_lane_bits(layout);
  if (!split || !(bit_at(tile, WORD_BYTES) & layout->registers))
    return false;

  Holder whole = {
      {.threads = linear_mask(&layout->threads, ~split), .registers = layout->registers | split},
      holder->thread};
  Ref *bytes = ARENA_ARRAY(emitter->arena, Ref, layout_size(&whole.layout));
  shared_read(emitter, tile, &whole, 0, bytes);

  LinearMap own = linear_mask(&layout->threads, split);
  own = linear_compose(&tile->offsets, &own);
  Ref skipped = emit_linear(emitter, &own, holder->thread);
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate at = layout_coordinate(layout, i), within_word = at & linear_reach(&in_word);
    Ref elements[WORD_BYTES];
    gather_fragment(&whole.layout, bytes, &in_word, at ^ within_word, elements);
    Ref word = word_pack(emitter, tile->stored, elements, WORD_BYTES);
    word_unpack(emitter, tile->stored, word_skip_bytes(emitter, word, skipped), elements,
                WORD_BYTES);
    values[i] = elements[linear_apply(&tile->offsets, within_word)];
  }
  return true;
}
