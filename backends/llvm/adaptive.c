// Loads into registers, and stores from them, that adapt to their tensor. A piece moves whole if it
// is aligned. If not, it moves as words, and at the ends of a row as single elements.
#include "backends/llvm/adaptive.h"

#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/permute.h"
#include "backends/llvm/words.h"

enum { WORD_BYTES = 4, MOST_WORDS = WIDEST_ACCESS / WORD_BYTES };

// A thread with more holds a product's sums, whose store is seldom worth the code of a third way.
enum { MOST_ELEMENTS_FOR_WORD_STORES = 32 };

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
  Ref address = is_lone_row ? corner.address : entry_argument(emitter, LAUNCHER_ARGUMENT_ADDRESS, op->slice.parameter, 0);
  for (int axis = 0; !is_lone_row && axis < op->slice.rank - 1; axis++)
    address = LLVMBuildOr(builder, address, stride_of(emitter, &op->slice, axis, corner.bytes), "");
  bits = LLVMBuildOr(builder, low_word(emitter, address), emit_with(emitter, OP_AND, bits, WIDEST_ACCESS - 1), "");
  return (Footing){corner, bits};
}

Ref emit_is_aligned(Emitter *emitter, const Footing *footing, int width) {
  return emit_bits_equal(emitter, footing->low_bits, width * footing->corner.bytes - 1, 0);
}

// Whether, besides, the end of the rows cuts no piece.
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
  return element_bytes < WORD_BYTES && op->slice.width * element_bytes > WORD_BYTES;
}

// ---- Loads

// The ways of one load meet here, with its elements packed in words.
typedef struct Meeting {
  LLVMBasicBlockRef block;
  WordFormat format;
  int size;
  Ref *phis;
} Meeting;

static Meeting meeting_new(Emitter *emitter, const Op *op, const Holder *holder) {
  Element element = lowering_tensor(emitter->lowering, op)->element;
  Meeting meeting = {new_block(emitter), word_format(emitter, element, op->slice.width),
                     layout_size(&holder->layout), NULL};
  int count = meeting.size / meeting.format.count * meeting.format.word_count;
  meeting.phis = ARENA_ARRAY(emitter->arena, Ref, count);
  LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
  LLVMPositionBuilderAtEnd(emitter->builder, meeting.block);
  for (int i = 0; i < count; i++)
    meeting.phis[i] = LLVMBuildPhi(emitter->builder, meeting.format.word, "");
  LLVMPositionBuilderAtEnd(emitter->builder, here);
  return meeting;
}

static void go_to_meeting(Emitter *emitter, const Meeting *meeting, const Ref *values) {
  LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
  Ref *phi = meeting->phis;
  for (int i = 0; i < meeting->size; i += meeting->format.count) {
    Ref words[MOST_WORDS];
    words_pack(emitter, &meeting->format, values + i, words);
    for (int word = 0; word < meeting->format.word_count; word++)
      LLVMAddIncoming(*phi++, &words[word], &here, 1);
  }
  LLVMBuildBr(emitter->builder, meeting->block);
}

static void meet(Emitter *emitter, const Meeting *meeting, Ref *values) {
  const WordFormat *format = &meeting->format;
  continue_in(emitter, meeting->block);
  for (int i = 0; i < meeting->size; i += format->count)
    words_unpack(emitter, format, meeting->phis + i / format->count * format->word_count,
                 values + i);
}

// Whether each of the thread's pieces lies wholly outside its row, or else so far inside that the
// words round it do too.
static Ref emit_words_stay_in_rows(Emitter *emitter, const Window *window, const Layout *layout,
                                   int width, Ref is_on_words) {
  LLVMBuilderRef builder = emitter->builder;
  Ref margin = LLVMBuildSelect(builder, is_on_words, emit_int(emitter, 0),
                               emit_int(emitter, WORD_BYTES / window->bytes - 1), "");
  Ref starts = LLVMBuildSub(builder, emit_add(emitter, window->bound[1], 1 - width),
                            LLVMBuildAdd(builder, margin, margin, ""), "");
  starts = emit_with(emitter, OP_MAXIMUM, starts, 0);
  Ref first = LLVMBuildSub(builder, window->position[1], margin, "");
  Ref reach = emit_add(emitter, window->bound[1], width - 1), all = NULL;
  for (int i = 0; i < layout_size(layout); i += width) {
    Coordinate at = layout_coordinate(layout, i);
    if (coordinate_row(at))
      continue;
    int column = coordinate_column(at);
    Ref last = emit_add(emitter, window->position[1], column + width - 1);
    Ref is_inside =
        LLVMBuildICmp(builder, LLVMIntULT, emit_add(emitter, first, column), starts, "");
    Ref is_outside = LLVMBuildICmp(builder, LLVMIntUGE, last, reach, "");
    all = emit_both(emitter, all, LLVMBuildOr(builder, is_inside, is_outside, ""));
  }
  return all;
}

// The aligned words that hold a piece, and the places of its first four bytes among them.
typedef struct Cover {
  Ref words[MOST_WORDS + 1], places;
} Cover;

static Cover load_cover(Emitter *emitter, const Op *op, PieceAddress piece, int word_count) {
  enum { EACH_PLACE = 0x1111 };
  LLVMBuilderRef builder = emitter->builder;
  Ref skipped = emit_with(emitter, OP_AND, low_word(emitter, piece.address), WORD_BYTES - 1);
  Ref first = LLVMBuildAnd(builder, piece.address,
                           LLVMConstInt(emitter->i64, ~(uint64_t)(WORD_BYTES - 1), false), "");
  Ref zero = emit_int(emitter, 0), zeros[] = {zero, zero, zero, zero, zero};
  Ref needs_last =
      emit_both(emitter, piece.is_in_range, LLVMBuildICmp(builder, LLVMIntNE, skipped, zero, ""));
  Assembly assembly = assembly_begin(emitter, emitter->i32, word_count + 1, zeros);
  assembly.writes_before_reading = true;
  for (int i = 0; i <= word_count; i++)
    assembly_add(&assembly, i < word_count ? piece.is_in_range : needs_last,
                 load_instruction(emitter, op), ".b32 %o, [%v+%d];", i, 1, first,
                 piece.offset + i * WORD_BYTES);
  Cover cover = {
      .places = emit_add(emitter, emit_with(emitter, OP_MULTIPLY, skipped, EACH_PLACE), IN_ORDER)};
  assembly_finish(&assembly, cover.words);
  return cover;
}

// The loads all start before the first shift waits for one.
static void load_shifted_words(Emitter *emitter, const Op *op, const Window *window,
                               const Layout *layout, const WordFormat *format, Ref *values) {
  int pieces = layout_size(layout) / format->count;
  Cover *covers = ARENA_ARRAY(emitter->arena, Cover, pieces);
  for (int i = 0; i < pieces; i++) {
    Coordinate at = layout_coordinate(layout, i * format->count);
    covers[i] = load_cover(emitter, op, address_piece(emitter, window, at), format->word_count);
  }
  for (int i = 0; i < pieces; i++) {
    Ref words[MOST_WORDS];
    for (int word = 0; word < format->word_count; word++)
      words[word] = emit_permutation(emitter, covers[i].words[word], covers[i].words[word + 1],
                                     covers[i].places);
    words_unpack(emitter, format, words, values + i * format->count);
  }
}

static void load_unaligned(Emitter *emitter, const Op *op, const Footing *footing,
                           const Holder *holder, const Meeting *meeting, Ref *values) {
  int bytes = footing->corner.bytes;
  if (has_word_way(op, bytes) && op->slice.sure_width * bytes < WORD_BYTES &&
      target_has(emitter->lowering->platform.target, FEATURE_BIT_FIELDS)) {
    Window window = open_window(emitter, op, holder);
    Ref is_on_words = emit_is_aligned(emitter, footing, WORD_BYTES / bytes);
    Ref has_words =
        emit_words_stay_in_rows(emitter, &window, &holder->layout, op->slice.width, is_on_words);
    // The bytes beside a piece may be another thread's to write.
    if (lowering_tensor(emitter->lowering, op)->direction != DIRECTION_IN)
      has_words = emit_both(emitter, has_words, is_on_words);
    LLVMBasicBlockRef is_at_edge = emit_branch(emitter, has_words);
    load_shifted_words(emitter, op, &window, &holder->layout, &meeting->format, values);
    go_to_meeting(emitter, meeting, values);
    continue_in(emitter, is_at_edge);
  }
  emit_piece_loads(emitter, op, holder, op->slice.sure_width, values);
  go_to_meeting(emitter, meeting, values);
  meet(emitter, meeting, values);
}

void emit_unaligned_load(Emitter *emitter, const Op *op, const Footing *footing,
                         const Holder *holder, Ref *values) {
  Meeting meeting = meeting_new(emitter, op, holder);
  load_unaligned(emitter, op, footing, holder, &meeting, values);
}

void emit_adaptive_load(Emitter *emitter, const Op *op, const Holder *holder, Ref *values) {
  Footing footing = find_footing(emitter, op);
  Meeting meeting = meeting_new(emitter, op, holder);
  LLVMBasicBlockRef is_unaligned =
      emit_branch(emitter, emit_has_whole_pieces(emitter, op, &footing, op->slice.width));
  emit_piece_loads(emitter, op, holder, op->slice.width, values);
  go_to_meeting(emitter, &meeting, values);
  continue_in(emitter, is_unaligned);
  load_unaligned(emitter, op, &footing, holder, &meeting, values);
}

// ---- Stores

// A tile in a thread's registers.
typedef struct Held {
  Holder holder;
  Element element;
  const Ref *values;
} Held;

// The lane bit that moves furthest along a row, if that is further than `column`; else -1.
static int furthest_lane(const Layout *layout, Coordinate column) {
  int furthest = -1;
  for (int lane = 0; lane < LANE_BITS; lane++) {
    Coordinate image = layout->threads.images[lane];
    if (!coordinate_row(image) && image > column) {
      column = image;
      furthest = lane;
    }
  }
  return furthest;
}

// Pairs of lanes swap half of their words, so that a lane bit and a register bit trade places.
static Held trade(Emitter *emitter, Held held, int lane, Coordinate column) {
  const Layout *from = &held.holder.layout;
  Layout to = *from;
  Coordinate taken = from->threads.images[lane];
  to.threads.images[lane] = column;
  to.registers ^= column | taken;
  int count = WORD_BYTES / element_info[held.element].bytes;
  Ref *values = ARENA_ARRAY(emitter->arena, Ref, layout_size(from));
  Ref is_low = emit_bits_equal(emitter, held.holder.thread, UINT32_C(1) << lane, 0);
  for (int i = 0; i < layout_size(from); i += count) {
    Coordinate at = layout_coordinate(from, i);
    if (at & column)
      continue;
    Ref low = word_pack(emitter, held.element, held.values + i, count);
    Ref high =
        word_pack(emitter, held.element, held.values + layout_register(from, at | column), count);
    Ref sent = LLVMBuildSelect(emitter->builder, is_low, high, low, "");
    Ref received = emit_shuffle(emitter, PTX_SHUFFLE_XOR, sent, 1 << lane);
    word_unpack(emitter, held.element, LLVMBuildSelect(emitter->builder, is_low, low, received, ""),
                values + layout_register(&to, at), count);
    word_unpack(emitter, held.element,
                LLVMBuildSelect(emitter->builder, is_low, received, high, ""),
                values + layout_register(&to, at | taken), count);
  }
  return (Held){{to, held.holder.thread}, held.element, values};
}

// Each narrow store of a wide piece would write a little of many sectors. So the lanes first trade
// words, until neighbouring words are in different lanes. That is not worth a later PTX.
static Held spread_words(Emitter *emitter, Held held, int width) {
  int bytes = element_info[held.element].bytes;
  const Target *target = emitter->lowering->platform.target;
  if (bytes > WORD_BYTES || layout_is_skewed(&held.holder.layout) ||
      instructions[PTX_SHUFFLE_XOR].ptx_version > target->ptx_version)
    return held;
  for (int column = width / 2; column * bytes >= WORD_BYTES; column /= 2) {
    int lane = furthest_lane(&held.holder.layout, COLUMN(width - 1));
    if (lane >= 0)
      held = trade(emitter, held, lane, COLUMN(column));
  }
  return held;
}

static void store_if_whole(Emitter *emitter, const Op *op, const Footing *footing, const Held *held,
                           int width, LLVMBasicBlockRef done) {
  LLVMBasicBlockRef otherwise =
      emit_branch(emitter, emit_has_whole_pieces(emitter, op, footing, width));
  emit_piece_stores(emitter, op, &held->holder, width, held->values);
  LLVMBuildBr(emitter->builder, done);
  continue_in(emitter, otherwise);
}

void emit_adaptive_store(Emitter *emitter, const Op *op, const Holder *holder, const Ref *values) {
  Footing footing = find_footing(emitter, op);
  int bytes = footing.corner.bytes, sure_width = op->slice.sure_width;
  Held held = {*holder, stored_value(op)->type.element, values};
  LLVMBasicBlockRef done = new_block(emitter);
  store_if_whole(emitter, op, &footing, &held, op->slice.width, done);
  if (sure_width * bytes <= WORD_BYTES)
    held = spread_words(emitter, held, op->slice.width);
  bool is_short = layout_size(&holder->layout) <= MOST_ELEMENTS_FOR_WORD_STORES;
  if (has_word_way(op, bytes) && sure_width * bytes < WORD_BYTES && is_short)
    store_if_whole(emitter, op, &footing, &held, WORD_BYTES / bytes, done);
  emit_piece_stores(emitter, op, &held.holder, sure_width, held.values);
  emit_join(emitter, done);
}
