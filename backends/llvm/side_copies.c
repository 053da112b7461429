// Copies a tile into a slot by cp.async, where the entry has asked nothing of its tensor.
//
// cp.async moves aligned pieces of at least a word. So narrower elements go a word at a time if the
// tensor turns out to allow it, and else one by one through registers, which is slow but right.
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/copies.h"
#include "backends/llvm/words.h"

enum { WORD_BYTES = 4, PIECES_A_TRIP = 4 };

typedef struct SideCopy {
  const Op *op;
  SharedTile tile;
  Holder holder;
  int element_bytes;
  int width; // The elements of a piece.
} SideCopy;

// Whether every piece starts on a word, and is wholly in range or wholly out.
static Ref emit_has_whole_words(Emitter *emitter, const SideCopy *copy) {
  LLVMBuilderRef builder = emitter->builder;
  const Slice *slice = &copy->op->slice;
  int last = slice->rank - 1;
  const Value *extent = lowering_tensor(emitter->lowering, copy->op)->shape[last];
  Ref counts = LLVMBuildOr(builder, scalar_of(emitter, extent),
                           scalar_of(emitter, slice_limit(copy->op, last)), "");
  for (int axis = 0; axis < last; axis++) {
    Ref stride = entry_argument(emitter, LAUNCHER_ARGUMENT_STRIDE, slice->parameter, axis);
    counts = LLVMBuildOr(builder, counts, LLVMBuildTrunc(builder, stride, emitter->i32, ""), "");
  }
  counts = LLVMBuildOr(builder, counts, emit_int(emitter, slice->steps[last]), "");
  counts = LLVMBuildOr(builder, counts, scalar_of(emitter, slice_start(copy->op, last)), "");
  Ref address = entry_argument(emitter, LAUNCHER_ARGUMENT_ADDRESS, slice->parameter, 0);
  Ref bytes = LLVMBuildMul(builder, counts, emit_int(emitter, copy->element_bytes), "");
  bytes = LLVMBuildOr(builder, bytes, LLVMBuildTrunc(builder, address, emitter->i32, ""), "");
  return emit_bits_equal(emitter, bytes, WORD_BYTES - 1, 0);
}

// The loads all start before the first store waits for one.
static void copy_elements(Emitter *emitter, const SideCopy *copy, const Window *window) {
  const Layout *layout = &copy->holder.layout;
  WordFormat format = word_format(emitter, copy->tile.stored, 1);
  Ref zero = LLVMConstNull(format.word);
  Ref *words = ARENA_ARRAY(emitter->arena, Ref, layout_size(layout));
  for (int i = 0; i < layout_size(layout); i++) {
    PieceAddress from = address_piece(emitter, window, layout_coordinate(layout, i));
    Assembly load = assembly_begin(emitter, format.word, 1, &zero);
    assembly_add(&load, from.is_in_range, PTX_LOAD_GLOBAL, "%s %o, [%v+%d];", format.suffix, 0, 1,
                 from.address, from.offset);
    assembly_finish(&load, &words[i]);
  }
  Ref is_owner = emit_is_owner(emitter, &copy->holder);
  for (int i = 0; i < layout_size(layout); i++) {
    SharedAddress to =
        shared_address(emitter, &copy->tile, &copy->holder, layout_coordinate(layout, i));
    emit_instruction(emitter, is_owner, PTX_STORE_SHARED, "%s [%v+%d], %v;", format.suffix, to.base,
                     to.offset, words[i]);
  }
}

static void copy_part(Emitter *emitter, const SideCopy *copy) {
  Window window = open_window(emitter, copy->op, &copy->holder);
  if (copy->width * copy->element_bytes < WORD_BYTES) {
    copy_elements(emitter, copy, &window);
    return;
  }
  if (copy->width == access_sure_width(copy->op)) {
    emit_async_pieces(emitter, &window, &copy->tile, &copy->holder, copy->width);
    return;
  }
  LLVMBasicBlockRef done = new_block(emitter);
  LLVMBasicBlockRef is_unaligned = emit_branch(emitter, emit_has_whole_words(emitter, copy));
  emit_async_pieces(emitter, &window, &copy->tile, &copy->holder, copy->width);
  LLVMBuildBr(emitter->builder, done);
  continue_in(emitter, is_unaligned);
  copy_elements(emitter, copy, &window);
  emit_join(emitter, done);
}

// A producer has few registers, so the copy is rolled into trips of a few pieces or elements.
void emit_side_copy(Emitter *emitter, const Op *op, Ref destination, Ref thread, int warps) {
  const Buffer *buffer = op_buffer(op);
  int bytes = element_info[buffer->type.element].bytes;
  int word = WORD_BYTES / bytes;
  bool has_words = strip_width(op->slice.extents[op->slice.rank - 1]) >= word;
  int width = has_words ? larger(access_sure_width(op), word) : access_sure_width(op);
  SideCopy copy = {.op = op,
                   .tile = shared_tile(buffer, destination, buffer->type.element),
                   .holder = {layout_blocked(buffer->type, width, warps), thread},
                   .element_bytes = bytes,
                   .width = width};
  Coordinate counted =
      bits_to_roll(&copy.holder.layout, width, PIECES_A_TRIP * access_sure_width(op));
  if (!counted) {
    copy_part(emitter, &copy);
    return;
  }
  int trips = 1 << bits_count(counted);
  Loop loop = loop_begin(emitter, emit_int(emitter, 0), emit_int(emitter, trips), NULL, 0);
  copy.holder = holder_in_loop(emitter, &copy.holder, counted, &loop);
  copy_part(emitter, &copy);
  loop_end(emitter, &loop, emit_int(emitter, 1), NULL, false);
}
