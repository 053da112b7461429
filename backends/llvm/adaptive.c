// Loads into registers, and stores from them, that adapt to their tensor. A piece moves whole if it
// is aligned. If not, it moves as words, and at the ends of a row as single elements.
#include "backends/llvm/adaptive.h"

#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/permute.h"
#include "backends/llvm/words.h"

enum { WORD_BYTES = 4, MOST_WORDS = WIDEST_ACCESS / WORD_BYTES };

// ---- How a slice lies

static Ref low_word(Emitter *emitter, Ref number) {
  return LLVMBuildTrunc(emitter->builder, number, emitter->i32, "");
}

Footing find_footing(Emitter *emitter, const Op *op) {
  LLVMBuilderRef builder = emitter->builder;
  Window corner = open_window(emitter, op, &(Holder){.thread = emitter->thread});
  Ref bits = emit_with(emitter, OP_MULTIPLY, corner.position[1], corner.bytes);
  // A lone row may be aligned though others are not. Else the test is the same in each iteration.
  bool is_lone_row = !corner.stride[0] && !corner.index_count;
  Ref address = is_lone_row
                    ? corner.address
                    : entry_argument(emitter, LAUNCHER_ARGUMENT_ADDRESS, op->slice.parameter, 0);
  for (int axis = 0; !is_lone_row && axis < op->slice.rank - 1; axis++)
    address = LLVMBuildOr(builder, address, stride_of(emitter, &op->slice, axis, corner.bytes), "");
  bits = LLVMBuildOr(builder, low_word(emitter, address),
                     emit_with(emitter, OP_AND, bits, WIDEST_ACCESS - 1), "");
  return (Footing){corner, bits};
}

Ref emit_is_aligned(Emitter *emitter, const Footing *footing, int width) {
  return emit_bits_equal(emitter, footing->low_bits, width * footing->corner.bytes - 1, 0);
}

Ref emit_are_in_range(Emitter *emitter, const Window *window, int side, int count) {
  if (!window->bound[side])
    return NULL;
  Ref starts = emit_with(emitter, OP_MAXIMUM, emit_add(emitter, window->bound[side], 1 - count), 0);
  return LLVMBuildICmp(emitter->builder, LLVMIntULT, window->position[side], starts, "");
}

// Whether the pieces are aligned, and the end of the rows cuts none.
static Ref emit_has_whole_pieces(Emitter *emitter, const Op *op, const Footing *footing,
                                 int width) {
  LLVMBuilderRef builder = emitter->builder;
  Ref is_aligned = emit_is_aligned(emitter, footing, width);
  if (width == 1)
    return is_aligned;
  const Window *corner = &footing->corner;
  Ref room = LLVMBuildSub(builder, corner->bound[1], corner->position[1], "");
  Ref columns = emit_int(emitter, op->slice.extents[op->slice.rank - 1]);
  Ref is_uncut = LLVMBuildOr(builder, LLVMBuildICmp(builder, LLVMIntUGE, room, columns, ""),
                             emit_bits_equal(emitter, room, width - 1, 0), "");
  return emit_both(emitter, is_aligned, is_uncut);
}

// Whether words are a way of their own, between whole pieces and single elements.
static bool has_word_way(const Op *op, int element_bytes) {
  return op->slice.sure_width * element_bytes < WORD_BYTES &&
         op->slice.width * element_bytes > WORD_BYTES;
}

// ---- Loads

// The aligned words that hold a piece, and the places of its first four bytes among them.
typedef struct Cover {
  Ref words[MOST_WORDS + 1], places;
} Cover;

// Where the ways of one load meet. Words are shifted only after that, so that no way waits for its
// loads, and other work can hide them.
typedef struct Meeting {
  LLVMBasicBlockRef block;
  WordFormat format;
  bool has_shifts;
  int pieces;
  Cover *phis;
} Meeting;

static Meeting meeting_new(Emitter *emitter, const Op *op, const Holder *holder) {
  LLVMBuilderRef builder = emitter->builder;
  Element element = lowering_tensor(emitter->lowering, op)->element;
  Meeting meeting = {.block = new_block(emitter),
                     .format = word_format(emitter, element, op->slice.width),
                     .has_shifts =
                         has_word_way(op, element_info[element].bytes) &&
                         target_has(emitter->lowering->platform.target, FEATURE_BIT_FIELDS),
                     .pieces = layout_size(&holder->layout) / op->slice.width};
  meeting.phis = ARENA_ARRAY(emitter->arena, Cover, meeting.pieces);
  LLVMBasicBlockRef here = LLVMGetInsertBlock(builder);
  LLVMPositionBuilderAtEnd(builder, meeting.block);
  for (int i = 0; i < meeting.pieces; i++) {
    for (int word = 0; word < meeting.format.word_count + meeting.has_shifts; word++)
      meeting.phis[i].words[word] = LLVMBuildPhi(builder, meeting.format.word, "");
    if (meeting.has_shifts)
      meeting.phis[i].places = LLVMBuildPhi(builder, emitter->i32, "");
  }
  LLVMPositionBuilderAtEnd(builder, here);
  return meeting;
}

static void bring_cover(Emitter *emitter, const Meeting *meeting, int piece, Cover cover) {
  LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
  for (int word = 0; word < meeting->format.word_count + meeting->has_shifts; word++)
    LLVMAddIncoming(meeting->phis[piece].words[word], &cover.words[word], &here, 1);
  if (meeting->has_shifts)
    LLVMAddIncoming(meeting->phis[piece].places, &cover.places, &here, 1);
}

static void bring_elements(Emitter *emitter, const Meeting *meeting, const Ref *values) {
  const WordFormat *format = &meeting->format;
  for (int i = 0; i < meeting->pieces; i++) {
    Cover cover = {.places = emit_int(emitter, IN_ORDER)};
    words_pack(emitter, format, values + i * format->count, cover.words);
    cover.words[format->word_count] = emit_int(emitter, 0);
    bring_cover(emitter, meeting, i, cover);
  }
  LLVMBuildBr(emitter->builder, meeting->block);
}

static void meet(Emitter *emitter, const Meeting *meeting, Ref *values) {
  const WordFormat *format = &meeting->format;
  continue_in(emitter, meeting->block);
  for (int i = 0; i < meeting->pieces; i++) {
    Cover cover = meeting->phis[i];
    for (int word = 0; meeting->has_shifts && word < format->word_count; word++)
      cover.words[word] =
          emit_permutation(emitter, cover.words[word], cover.words[word + 1], cover.places);
    words_unpack(emitter, format, cover.words, values + i * format->count);
  }
}

// Whether the thread's elements, and `margin` more at each end of their rows, are all in range.
static Ref emit_is_inside(Emitter *emitter, Window window, const Layout *layout, int margin) {
  Coordinate last = layout_coordinate(layout, layout_size(layout) - 1);
  window.position[1] = emit_add(emitter, window.position[1], -margin);
  Ref has_rows = emit_are_in_range(emitter, &window, 0, coordinate_row(last) + 1);
  Ref has_columns =
      emit_are_in_range(emitter, &window, 1, coordinate_column(last) + 1 + 2 * margin);
  return emit_both(emitter, emit_both(emitter, window.guard, has_rows), has_columns);
}

static Window without_checks(Window window) {
  window.guard = window.bound[0] = window.bound[1] = NULL;
  return window;
}

// Only the row of a gather may be out of range.
static Cover load_cover(Emitter *emitter, const Op *op, PieceAddress piece, int word_count,
                        bool shifts) {
  enum { EACH_PLACE = 0x1111 };
  Ref skipped = emit_with(emitter, OP_AND, low_word(emitter, piece.address), WORD_BYTES - 1);
  Ref first = LLVMBuildAnd(emitter->builder, piece.address,
                           LLVMConstInt(emitter->i64, ~(uint64_t)(WORD_BYTES - 1), false), "");
  Cover cover = {
      .places = emit_add(emitter, emit_with(emitter, OP_MULTIPLY, skipped, EACH_PLACE), IN_ORDER)};
  Ref zero = emit_int(emitter, 0);
  cover.words[word_count] = zero;
  for (int i = 0; i < word_count + shifts; i++) {
    Assembly load = assembly_begin(emitter, emitter->i32, 1, piece.is_in_range ? &zero : NULL);
    assembly_add(&load, piece.is_in_range, load_instruction(emitter, op), ".b32 %o, [%v+%d];", 0, 1,
                 first, piece.offset + i * WORD_BYTES);
    assembly_finish(&load, &cover.words[i]);
  }
  return cover;
}

// A thread takes words if those round its pieces lie inside their rows. It may not read beside its
// pieces in a tensor that others write.
static void bring_words_if_inside(Emitter *emitter, const Op *op, const Footing *footing,
                                  Window window, const Layout *layout, const Meeting *meeting) {
  bool shifts = lowering_tensor(emitter->lowering, op)->direction == DIRECTION_IN;
  int word = WORD_BYTES / window.bytes;
  Ref has_words = emit_is_inside(emitter, window, layout, shifts ? word : 0);
  if (!shifts)
    has_words = emit_both(emitter, has_words, emit_is_aligned(emitter, footing, word));
  LLVMBasicBlockRef is_at_edge = emit_branch(emitter, has_words);
  window = without_checks(window);
  for (int i = 0; i < meeting->pieces; i++) {
    PieceAddress piece =
        address_piece(emitter, &window, layout_coordinate(layout, i * op->slice.width));
    bring_cover(emitter, meeting, i,
                load_cover(emitter, op, piece, meeting->format.word_count, shifts));
  }
  LLVMBuildBr(emitter->builder, meeting->block);
  continue_in(emitter, is_at_edge);
}

static void load_unaligned(Emitter *emitter, const Op *op, const Footing *footing, Window window,
                           const Holder *holder, const Meeting *meeting, Ref *values) {
  if (meeting->has_shifts)
    bring_words_if_inside(emitter, op, footing, window, &holder->layout, meeting);
  emit_piece_loads(emitter, op, window, holder, op->slice.sure_width, values);
  bring_elements(emitter, meeting, values);
  meet(emitter, meeting, values);
}

void emit_unaligned_load(Emitter *emitter, const Op *op, const Footing *footing,
                         const Holder *holder, Ref *values) {
  Meeting meeting = meeting_new(emitter, op, holder);
  load_unaligned(emitter, op, footing, open_window(emitter, op, holder), holder, &meeting, values);
}

void emit_adaptive_load(Emitter *emitter, const Op *op, const Holder *holder, Ref *values) {
  Footing footing = find_footing(emitter, op);
  Window window = open_window(emitter, op, holder);
  Meeting meeting = meeting_new(emitter, op, holder);
  LLVMBasicBlockRef is_unaligned =
      emit_branch(emitter, emit_has_whole_pieces(emitter, op, &footing, op->slice.width));
  emit_piece_loads(emitter, op, window, holder, op->slice.width, values);
  bring_elements(emitter, &meeting, values);
  continue_in(emitter, is_unaligned);
  load_unaligned(emitter, op, &footing, window, holder, &meeting, values);
}

// ---- Stores

// A tile in a thread's registers.
typedef struct Held {
  Holder holder;
  Element element;
  const Ref *values;
} Held;

// The lane bit that moves furthest, if that is beyond a piece; else -1. The threads of a scatter
// keep their rows, whose positions they hold.
static int furthest_lane(const Op *op, const Layout *layout) {
  Coordinate distance = COLUMN(op->slice.width - 1);
  int furthest = -1;
  for (int lane = 0; lane < LANE_BITS; lane++) {
    Coordinate image = layout->threads.images[lane];
    if (image > distance && !(access_gathers(op) && coordinate_row(image))) {
      distance = image;
      furthest = lane;
    }
  }
  return furthest;
}

// Pairs of lanes swap half of their elements, so that a lane bit and a register bit trade places.
static Held trade(Emitter *emitter, Held held, int lane, Coordinate column) {
  LLVMBuilderRef builder = emitter->builder;
  const Layout *from = &held.holder.layout;
  Layout to = *from, half = *from;
  Coordinate taken = from->threads.images[lane];
  to.threads.images[lane] = column;
  to.registers ^= column | taken;
  half.registers ^= column;
  int count =
      smaller(WORD_BYTES / element_info[held.element].bytes, strip_width(layout_size(&half)));
  Ref *values = ARENA_ARRAY(emitter->arena, Ref, layout_size(from));
  Ref is_low = emit_bits_equal(emitter, held.holder.thread, UINT32_C(1) << lane, 0);
  for (int first = 0; first < layout_size(&half); first += count) {
    Ref lows[WORD_BYTES], highs[WORD_BYTES];
    for (int i = 0; i < count; i++) {
      Coordinate at = layout_coordinate(&half, first + i);
      lows[i] = held.values[layout_register(from, at)];
      highs[i] = held.values[layout_register(from, at | column)];
    }
    Ref low = word_pack(emitter, held.element, lows, count);
    Ref high = word_pack(emitter, held.element, highs, count);
    Ref sent = LLVMBuildSelect(builder, is_low, high, low, "");
    Ref received = emit_shuffle(emitter, PTX_SHUFFLE_XOR, sent, 1 << lane);
    word_unpack(emitter, held.element, LLVMBuildSelect(builder, is_low, low, received, ""), lows,
                count);
    word_unpack(emitter, held.element, LLVMBuildSelect(builder, is_low, received, high, ""), highs,
                count);
    for (int i = 0; i < count; i++) {
      Coordinate at = layout_coordinate(&half, first + i);
      values[layout_register(&to, at)] = lows[i];
      values[layout_register(&to, at | taken)] = highs[i];
    }
  }
  return (Held){{to, held.holder.thread}, held.element, values};
}

// Each narrow store of a wide piece would write a little of many sectors. So the lanes first trade
// parts of their pieces, until neighbouring runs of `width` are in different lanes. That is not
// worth a later PTX.
static Held spread_pieces(Emitter *emitter, const Op *op, Held held, int width) {
  const Target *target = emitter->lowering->platform.target;
  if (element_info[held.element].bytes > WORD_BYTES || layout_is_skewed(&held.holder.layout) ||
      instructions[PTX_SHUFFLE_XOR].ptx_version > target->ptx_version)
    return held;
  for (int column = layout_run(&held.holder.layout, op->slice.width) / 2; column >= width;
       column /= 2) {
    int lane = furthest_lane(op, &held.holder.layout);
    if (lane < 0)
      break;
    held = trade(emitter, held, lane, COLUMN(column));
  }
  return held;
}

// Beside a product, a store takes little of the time and much of the code.
static bool deserves_all_ways(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op_product(op))
      return false;
  }
  return true;
}

static void store_if(Emitter *emitter, Ref condition, const Op *op, Window corner, const Held *held,
                     int width, LLVMBasicBlockRef done) {
  LLVMBasicBlockRef otherwise = emit_branch(emitter, condition);
  emit_piece_stores(emitter, op, window_from_corner(emitter, op, corner, &held->holder),
                    &held->holder, width, held->values);
  LLVMBuildBr(emitter->builder, done);
  continue_in(emitter, otherwise);
}

void emit_adaptive_store(Emitter *emitter, const Op *op, const Holder *holder, const Ref *values) {
  Footing footing = find_footing(emitter, op);
  Window corner = footing.corner;
  Type type = stored_value(op)->type;
  int width = op->slice.width, sure_width = op->slice.sure_width;
  int word = larger(WORD_BYTES / corner.bytes, sure_width);
  Held held = {*holder, type.element, values};
  LLVMBasicBlockRef done = new_block(emitter);
  store_if(emitter, emit_has_whole_pieces(emitter, op, &footing, width), op, corner, &held, width,
           done);
  held = spread_pieces(emitter, op, held, word);
  if (deserves_all_ways(emitter->lowering)) {
    if (has_word_way(op, corner.bytes))
      store_if(emitter, emit_has_whole_pieces(emitter, op, &footing, word), op, corner, &held, word,
               done);
    held = spread_pieces(emitter, op, held, sure_width);
    Window unchecked = corner;
    unchecked.bound[1] = NULL;
    store_if(emitter, emit_are_in_range(emitter, &corner, 1, type.columns), op, unchecked, &held,
             sure_width, done);
  }
  emit_piece_stores(emitter, op, open_window(emitter, op, &held.holder), &held.holder, sure_width,
                    held.values);
  emit_join(emitter, done);
}
