// Copies into shared memory that adapt to their tensor: by cp.async of 16, 8 or 4 bytes, or else
// through registers. cp.async can read part of a piece, so the length of the rows does not matter.
//
// In a loop there is straight code for each width, in a layout that keeps the lanes side by side.
// A ring's first fills, and narrow pieces of a tile that lacks some rows, are rolled up instead.
#include "backends/llvm/adaptive.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"

// How many pieces one trip of a rolled loop moves.
enum { STRAIGHT_PIECES = 16, ROLLED_PIECES = 1, PIECES_IN_REGISTERS = 4 };

typedef struct Copy {
  const Op *op;
  const SharedTile *tile;
  Type part;
  int first; // The part's first column.
  Footing footing;
  int least_width; // Of the cp.async that it may need.
  bool is_hot;     // It runs in each iteration of a loop, and so is worth more code.
  bool may_be_odd; // It may allow none.
} Copy;

// ---- Rolled loops

typedef struct Roll {
  Holder holder;
  Coordinate counted;
  Loop loop;
} Roll;

static Roll roll_begin(Emitter *emitter, const Copy *copy, Holder holder, int width, int pieces) {
  Roll roll = {.holder = holder_from_column(emitter, holder, copy->first),
               .counted = bits_to_roll(&holder.layout, width, pieces * width)};
  if (access_gathers(copy->op)) // Its positions are in registers, which a loop cannot index.
    roll.counted &= ALL_COLUMNS;
  if (!roll.counted)
    return roll;
  Ref trips = emit_int(emitter, 1 << bits_count(roll.counted));
  roll.loop = loop_begin(emitter, emit_int(emitter, 0), trips, NULL, 0);
  roll.holder = holder_in_loop(emitter, &roll.holder, roll.counted, &roll.loop);
  return roll;
}

static void roll_end(Emitter *emitter, const Roll *roll) {
  if (roll->counted)
    loop_end(emitter, &roll->loop, emit_int(emitter, 1), NULL, false);
}

// ptxas would keep the addresses of every way in registers all through a loop (see renewal.c).
static Ref renewed_thread(Emitter *emitter, const Copy *copy) {
  if (!copy->is_hot)
    return emitter->thread;
  return emit_shuffle(emitter, PTX_SHUFFLE_XOR, emitter->thread, 0);
}

// ---- By cp.async

// How many bytes of a piece lie before the end of its row. None, if it starts before the row.
static Ref emit_length(Emitter *emitter, const Window *window, int column, int width) {
  LLVMBuilderRef builder = emitter->builder;
  Ref position = emit_add(emitter, window->position[1], column);
  position = emit_binary(emitter, OP_MINIMUM, ELEMENT_U32, position, window->bound[1]);
  Ref left = LLVMBuildSub(builder, window->bound[1], position, "");
  return emit_with(emitter, OP_MULTIPLY, emit_with(emitter, OP_MINIMUM, left, width),
                   window->bytes);
}

static void copy_pieces(Emitter *emitter, const Copy *copy, const Window *window,
                        const Holder *holder, int width) {
  Ref is_owner = emit_is_owner(emitter, holder);
  int bytes = width * window->bytes;
  Window moved = *window;
  moved.bound[1] = NULL;
  for (int i = 0, row = 0; i < layout_size(&holder->layout); i += width) {
    Coordinate at = layout_coordinate(&holder->layout, i);
    if (!window->index_count && coordinate_row(at) != row) {
      moved.address = LLVMBuildFreeze(emitter->builder, moved.address, "");
      window_move_down(emitter, &moved, coordinate_row(at) - row);
      row = coordinate_row(at);
    }
    PieceAddress from = address_piece(emitter, &moved, at ^ ROW(row));
    SharedAddress to = shared_address(emitter, copy->tile, holder, at);
    Ref length = emit_length(emitter, window, coordinate_column(at), width);
    if (from.is_in_range)
      length = emit_pure(emitter, emitter->i32, PTX_SELECT, "%v, 0, %v;", length, from.is_in_range);
    emit_instruction(emitter, is_owner, bytes == WIDEST_ACCESS ? PTX_COPY_ASYNC_16 : PTX_COPY_ASYNC,
                     " [%v+%d], [%v+%d], %d, %v;", to.base, to.offset, from.address, from.offset,
                     bytes, length);
  }
}

static void copy_straight(Emitter *emitter, const Copy *copy, Layout layout, int width,
                          bool has_all_rows) {
  Roll roll = roll_begin(emitter, copy, (Holder){layout, emitter->thread}, width, STRAIGHT_PIECES);
  Window window = window_from_corner(emitter, copy->op, copy->footing.corner, &roll.holder);
  if (has_all_rows)
    window.guard = window.bound[0] = NULL;
  copy_pieces(emitter, copy, &window, &roll.holder, width);
  roll_end(emitter, &roll);
}

// Goes on only with what it has no straight code for. The widest pieces are few enough to check.
static void copy_if_straight(Emitter *emitter, const Copy *copy, LLVMBasicBlockRef done) {
  int widest = copy->op->slice.width, warps = emitter->role->warps;
  const Window *corner = &copy->footing.corner;
  Footing of_all_rows = copy->footing; // One test then asks both.
  Ref has_all_rows =
      emit_both(emitter, corner->guard, emit_are_in_range(emitter, corner, 0, copy->part.rows));
  if (has_all_rows)
    of_all_rows.low_bits = emit_pure(emitter, emitter->i32, PTX_SELECT, "%v, 1, %v;",
                                     copy->footing.low_bits, has_all_rows);
  int least = access_gathers(copy->op) ? widest : copy->least_width;
  for (int width = widest; width >= least; width /= 2) {
    bool is_checked = width == widest;
    LLVMBasicBlockRef otherwise = emit_branch(
        emitter, emit_is_aligned(emitter, is_checked ? &copy->footing : &of_all_rows, width));
    Layout layout = is_checked ? layout_of_copy(copy->op, copy->part, warps)
                               : layout_blocked(copy->part, width, warps);
    copy_straight(emitter, copy, layout, width, !is_checked);
    LLVMBuildBr(emitter->builder, done);
    continue_in(emitter, otherwise);
  }
}

static void copy_rolled(Emitter *emitter, const Copy *copy, Holder holder) {
  int width = copy->op->slice.width;
  Roll roll = roll_begin(emitter, copy, holder, width, ROLLED_PIECES);
  Window window = open_window(emitter, copy->op, &roll.holder);
  LLVMBasicBlockRef done = new_block(emitter);
  if (copy->is_hot && width > copy->least_width) // The widest have gone straight.
    width /= 2;
  for (; width > copy->least_width; width /= 2) {
    LLVMBasicBlockRef otherwise =
        emit_branch(emitter, emit_is_aligned(emitter, &copy->footing, width));
    copy_pieces(emitter, copy, &window, &roll.holder, width);
    LLVMBuildBr(emitter->builder, done);
    continue_in(emitter, otherwise);
  }
  copy_pieces(emitter, copy, &window, &roll.holder, width);
  emit_join(emitter, done);
  roll_end(emitter, &roll);
}

// ---- Through registers

// Each trip waits for memory once.
static void copy_through_registers(Emitter *emitter, const Copy *copy, Holder holder) {
  int pieces = copy->is_hot ? PIECES_IN_REGISTERS : 1;
  Roll roll = roll_begin(emitter, copy, holder, copy->op->slice.width, pieces);
  Ref *values = ARENA_ARRAY(emitter->arena, Ref, layout_size(&roll.holder.layout));
  emit_unaligned_load(emitter, copy->op, &copy->footing, &roll.holder, values);
  shared_write(emitter, copy->tile, &roll.holder, NULL, values);
  roll_end(emitter, &roll);
}

void emit_adaptive_copy(Emitter *emitter, const Op *op, const SharedTile *tile, Type part,
                        int first) {
  int bytes = element_info[part.element].bytes;
  int word = larger(copy_instructions[COPY_ASYNC].least_bytes / bytes, 1);
  const Op *loop = loop_around(op->block);
  Copy copy = {.op = op,
               .tile = tile,
               .part = part,
               .first = first,
               .footing = find_footing(emitter, op),
               .least_width = larger(op->slice.sure_width, word),
               .is_hot = loop && loop->loop.kind != LOOP_PROLOGUE,
               .may_be_odd = op->slice.sure_width < word};
  LLVMBasicBlockRef done = new_block(emitter);
  if (copy.is_hot)
    copy_if_straight(emitter, &copy, done);
  // A fill for an iteration that never comes is read only by fragments that are fetched ahead.
  if (op->slice.is_guarded && !lowering_has(emitter->lowering, OP_FETCH)) {
    LLVMBasicBlockRef is_needed = new_block(emitter);
    LLVMBuildCondBr(emitter->builder, scalar_of(emitter, read_guard(op)), is_needed, done);
    continue_in(emitter, is_needed);
  }
  Holder holder = {layout_of_copy(op, part, emitter->role->warps), renewed_thread(emitter, &copy)};
  if (copy.may_be_odd) {
    LLVMBasicBlockRef is_odd = emit_branch(emitter, emit_is_aligned(emitter, &copy.footing, word));
    copy_rolled(emitter, &copy, holder);
    LLVMBuildBr(emitter->builder, done);
    continue_in(emitter, is_odd);
    copy_through_registers(emitter, &copy, holder);
  } else {
    copy_rolled(emitter, &copy, holder);
  }
  emit_join(emitter, done);
}
