// Accesses to tensors by the threads themselves: loads, stores and copies into shared memory.
// Each piece is predicated on being in range, so there is no branch and no edge case.
#include "backends/llvm/adaptive.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/copies.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/shared.h"
#include "backends/llvm/window.h"
#include "backends/llvm/words.h"

enum {
  MOST_UNROLLED_PIECES = 16,
  ROLLED_PIECES = 8,
  ROLLED_ADAPTIVE_PIECES = 4, // Each has code for several ways.
  MOST_KEPT_ADDRESSES = 8,    // With more pieces, each one's address is found from the one before.
};

InstructionCode load_instruction(const Emitter *emitter, const Op *load) {
  // A grid that may overlap the one before cannot promise that nothing writes its inputs.
  bool is_read_only = lowering_tensor(emitter->lowering, load)->direction == DIRECTION_IN &&
                      !emitter->lowering->entry.can_overlap && can_use(emitter, PTX_LOAD_READ_ONLY);
  return is_read_only ? PTX_LOAD_READ_ONLY : PTX_LOAD_GLOBAL;
}

void emit_piece_loads(Emitter *emitter, const Op *op, Window window, const Holder *holder,
                      int width, Ref *values) {
  WordFormat format = word_format(emitter, lowering_tensor(emitter->lowering, op)->element, width);
  Ref zero = LLVMConstNull(format.word), zeros[4] = {zero, zero, zero, zero}, words[4];
  for (int i = 0; i < layout_size(&holder->layout); i += format.count) {
    PieceAddress piece = address_piece(emitter, &window, layout_coordinate(&holder->layout, i));
    Assembly assembly = assembly_begin(emitter, format.word, format.word_count, zeros);
    assembly_add(&assembly, piece.is_in_range, load_instruction(emitter, op), "%s %o, [%v+%d];",
                 format.suffix, 0, format.word_count, piece.address, piece.offset);
    assembly_finish(&assembly, words);
    words_unpack(emitter, &format, words, values + i);
  }
}

static void load_tile(Emitter *emitter, const Op *op, const Holder *holder, Ref *values) {
  if (access_adapts(op))
    emit_adaptive_load(emitter, op, holder, values);
  else
    emit_piece_loads(emitter, op, open_window(emitter, op, holder), holder, op->slice.width,
                     values);
}

void emit_load(Emitter *emitter, const Op *op) {
  emit_comment(emitter, "load from %s", lowering_tensor(emitter->lowering, op)->name);
  Holder holder = holder_of(emitter, op_result(op));
  load_tile(emitter, op, &holder, define_registers(emitter, op_result(op)));
}

// Two threads of a scatter may name one place, which is a race unless their stores are strong.
static InstructionCode store_instruction(const Op *store) {
  return access_gathers(store) ? PTX_STORE_VOLATILE : PTX_STORE_GLOBAL;
}

void emit_piece_stores(Emitter *emitter, const Op *op, Window window, const Holder *holder,
                       int width, const Ref *values) {
  window.guard = emit_both(emitter, window.guard, emit_is_owner(emitter, holder));
  WordFormat format = word_format(emitter, stored_value(op)->type.element, width);
  for (int i = 0; i < layout_size(&holder->layout); i += format.count) {
    PieceAddress piece = address_piece(emitter, &window, layout_coordinate(&holder->layout, i));
    Ref words[4];
    words_pack(emitter, &format, values + i, words);
    emit_instruction(emitter, piece.is_in_range, store_instruction(op), "%s [%v+%d], %l;",
                     format.suffix, piece.address, piece.offset, words, format.word_count);
  }
}

void emit_store(Emitter *emitter, const Op *op) {
  const Value *tile = stored_value(op);
  emit_comment(emitter, "store to %s", lowering_tensor(emitter->lowering, op)->name);
  Holder holder = holder_of(emitter, tile);
  if (access_adapts(op))
    emit_adaptive_store(emitter, op, &holder, registers_of(emitter, tile));
  else
    emit_piece_stores(emitter, op, open_window(emitter, op, &holder), &holder, op->slice.width,
                      registers_of(emitter, tile));
}

// A piece that is out of range is read with a length of zero, which fills it with zeros.
void emit_async_pieces(Emitter *emitter, const Window *window, const SharedTile *tile,
                       const Holder *holder, int width) {
  Ref is_owner = emit_is_owner(emitter, holder);
  int bytes = width * window->bytes;
  bool walks_down =
      layout_size(&holder->layout) / width > MOST_KEPT_ADDRESSES && !window->index_count;
  Window moved = *window;
  for (int i = 0, row = 0; i < layout_size(&holder->layout); i += width) {
    Coordinate at = layout_coordinate(&holder->layout, i);
    if (walks_down && coordinate_row(at) != row) {
      // Frozen, or LLVM would still keep each row's address in registers of its own.
      moved.address = LLVMBuildFreeze(emitter->builder, moved.address, "");
      window_move_down(emitter, &moved, coordinate_row(at) - row);
      row = coordinate_row(at);
    }
    PieceAddress piece = address_piece(emitter, &moved, walks_down ? at & ALL_COLUMNS : at);
    SharedAddress to = shared_address(emitter, tile, holder, at);
    // LLVM would turn a select on a conjunction into a chain of selects.
    Ref length = !piece.is_in_range ? emit_int(emitter, bytes)
                                    : emit_pure(emitter, emitter->i32, PTX_SELECT, "%d, 0, %v;",
                                                bytes, piece.is_in_range);
    emit_instruction(emitter, is_owner, bytes == WIDEST_ACCESS ? PTX_COPY_ASYNC_16 : PTX_COPY_ASYNC,
                     " [%v+%d], [%v+%d], %d, %v;", to.base, to.offset, piece.address, piece.offset,
                     bytes, length);
  }
}

static void copy_part(Emitter *emitter, const Op *op, const SharedTile *tile,
                      const Holder *holder) {
  if (op_ring(op)->completion == COMPLETION_COPY_GROUPS) {
    Window window = open_window(emitter, op, holder);
    emit_async_pieces(emitter, &window, tile, holder, op->slice.width);
    return;
  }
  Ref *values = ARENA_ARRAY(emitter->arena, Ref, layout_size(&holder->layout));
  load_tile(emitter, op, holder, values);
  shared_write(emitter, tile, holder, NULL, values);
}

// Many narrow pieces are copied in a rolled loop, which bounds both the code and the registers.
static void copy_held(Emitter *emitter, const Op *op, const SharedTile *tile, Holder holder) {
  int pieces = layout_size(&holder.layout) / op->slice.width;
  int rolled = access_adapts(op) ? ROLLED_ADAPTIVE_PIECES : ROLLED_PIECES;
  Coordinate counted = bits_to_roll(&holder.layout, op->slice.width, rolled * op->slice.width);
  if (access_gathers(op)) // Its positions are in registers, which a loop cannot index.
    counted &= access_gathers_rows(op) ? ALL_COLUMNS : 0;
  if (!counted || pieces <= (access_sure_width(op) > 1 ? MOST_UNROLLED_PIECES : rolled)) {
    copy_part(emitter, op, tile, &holder);
    return;
  }
  int trips = 1 << bits_count(counted);
  Loop loop = loop_begin(emitter, emit_int(emitter, 0), emit_int(emitter, trips), NULL, 0);
  holder = holder_in_loop(emitter, &holder, counted, &loop);
  copy_part(emitter, op, tile, &holder);
  loop_end(emitter, &loop, emit_int(emitter, 1), NULL, false);
}

// As if further bits of each thread's number said so.
Holder holder_from_column(Emitter *emitter, Holder holder, int first) {
  uint32_t set_bits = 0;
  for (Coordinate bits = COLUMN(first); bits; bits &= bits - 1) {
    set_bits |= UINT32_C(1) << holder.layout.threads.count;
    linear_append(&holder.layout.threads, bits_lowest(bits));
  }
  if (set_bits)
    holder.thread = LLVMBuildOr(emitter->builder, holder.thread, emit_int(emitter, set_bits), "");
  return holder;
}

// Lanes that kept within a narrow strip would each read part of a sector. So a row of 272 bytes
// is copied as 256 and 16, and not as 17 strips.
void emit_thread_copy(Emitter *emitter, const Op *op, Ref destination) {
  Type type = slice_type(emitter->lowering->kernel, &op->slice);
  SharedTile tile = shared_tile(op_buffer(op), destination, type.element);
  bool takes_parts = !access_gathers(op) && op->slice.width > 1 &&
                     strip_width(type.columns) * element_info[type.element].bytes < SECTOR_BYTES;
  for (int first = 0; first < type.columns;) {
    int left = type.columns - first;
    Type part = type_resized(type, 1, takes_parts ? (int)bits_highest((uint32_t)left) : left);
    Holder holder = {layout_of_copy(op, part, emitter->role->warps), emitter->thread};
    if (access_adapts(op) && op_ring(op)->completion == COMPLETION_COPY_GROUPS)
      emit_adaptive_copy(emitter, op, &tile, part, first);
    else
      copy_held(emitter, op, &tile, holder_from_column(emitter, holder, first));
    first += part.columns;
  }
}
