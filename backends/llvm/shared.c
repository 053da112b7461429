// Moves tiles between registers and shared memory, by the widest instruction that the two layouts
// allow.
#include "backends/llvm/shared.h"

#include "backends/common/shared_access.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/permute.h"
#include "backends/llvm/products.h"
#include "backends/llvm/words.h"

Ref emit_closed_offset(Emitter *emitter, PanelGap gap, uint32_t bits, Ref offset) {
  if (!gap.bytes || !(bits >> gap.shift))
    return offset;
  LLVMBuilderRef builder = emitter->builder;
  Ref panel = LLVMBuildLShr(builder, offset, emit_int(emitter, gap.shift), "");
  return LLVMBuildSub(builder, offset,
                      LLVMBuildMul(builder, panel, emit_int(emitter, gap.bytes), ""), "");
}

SharedTile shared_tile(const Buffer *buffer, Ref address, Element held) {
  return (SharedTile){address, buffer->offsets, buffer->gap, buffer->type.element, held, NULL, 0};
}

// The offset is the thread's part XOR the register's. Where no thread has a bit, XOR is addition,
// so most of the register's part is the instruction's immediate.
SharedAddress shared_address(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                             Coordinate at) {
  LinearMap threads = linear_compose(&tile->offsets, &holder->layout.threads);
  uint32_t offset = linear_apply(&tile->offsets, tile->origin | at);
  uint32_t mixed = offset & linear_reach(&threads);
  Ref own = emit_linear(emitter, &threads, holder->thread);
  if (mixed)
    own = LLVMBuildXor(emitter->builder, own, emit_int(emitter, mixed), "");
  own = emit_closed_offset(emitter, tile->gap, linear_reach(&threads), own);
  return (SharedAddress){LLVMBuildAdd(emitter->builder, tile->address, own, ""),
                         panel_gap_close(tile->gap, offset ^ mixed)};
}

// A move as it is spelt. Its instructions come in groups, whose words the staggers reorder.
typedef struct Mover {
  SharedAccess access;
  Holder addresser;
  WordFormat format;
  const char *suffix;
  LinearMap group;       // From an instruction's number in its group to its first element.
  Coordinate group_bits; // All the register bits that one group moves.
  LinearMap word_starts; // From a word's number in its group to its first element.
  Ref words[4 << MOST_STAGGERS];
} Mover;

static Mover start_move(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                        SharedMove move) {
  move.offsets = &tile->offsets;
  move.element = tile->stored;
  move.layout = &holder->layout;
  move.order = tile->order;
  SharedAccess access = shared_access(emitter->lowering->platform, &move);
  shared_access_stagger(&access, &move);
  Mover mover = {.access = access,
                 .addresser = {access.addresser, holder->thread},
                 .format = word_format(emitter, tile->stored, 1 << access.covered.count)};
  mover.suffix = mover.format.suffix;
  if (access.matrices)
    mover.suffix = arena_format(emitter->arena, ".x%d%s.shared.b16", access.matrices,
                                access.transposes ? ".trans" : "");
  int bits_within_word = access.covered.count - bits_log2(mover.format.word_count);
  for (int i = bits_within_word; i < access.covered.count; i++)
    linear_append(&mover.word_starts, access.covered.images[i]);
  for (int i = 0; i < access.stagger_count; i++) {
    Coordinate bit = access.staggers[i].register_bit;
    if (linear_find(&access.covered, bit) < 0) {
      linear_append(&mover.group, bit);
      linear_append(&mover.word_starts, bit);
    }
  }
  mover.group_bits = linear_reach(&mover.group) | linear_reach(&access.covered);
  return mover;
}

static int group_size(const Mover *mover) {
  return 1 << mover->group.count;
}

static Coordinate group_member(const Mover *mover, Coordinate first, int number) {
  return first | linear_apply(&mover->group, (uint32_t)number);
}

static Ref *words_of(Mover *mover, int number) {
  return mover->words + number * mover->format.word_count;
}

// Leads from the registers' order to the instructions', and back.
static void swap_staggered_words(Emitter *emitter, Mover *mover) {
  for (int i = 0; i < mover->access.stagger_count; i++) {
    Stagger stagger = mover->access.staggers[i];
    Ref stays = emit_bits_equal(emitter, mover->addresser.thread, UINT32_C(1) << stagger.lane, 0);
    int step = 1 << linear_find(&mover->word_starts, stagger.register_bit);
    for (int word = 0; word < 1 << mover->word_starts.count; word++) {
      if (word & step)
        continue;
      Ref low = mover->words[word], high = mover->words[word + step];
      mover->words[word] = emit_word_choice(emitter, stays, low, high);
      mover->words[word + step] = emit_word_choice(emitter, stays, high, low);
    }
  }
}

static void load_words(Emitter *emitter, const Mover *mover, SharedAddress address, Ref *words) {
  const WordFormat *format = &mover->format;
  bool needs_braces = mover->access.matrices == 1;
  Assembly assembly = assembly_begin(emitter, format->word, format->word_count, NULL);
  assembly_add(&assembly, NULL, mover->access.code,
               needs_braces ? "%s {%o}, [%v+%d];" : "%s %o, [%v+%d];", mover->suffix, 0,
               format->word_count, address.base, address.offset);
  assembly_finish(&assembly, words);
}

void shared_read(Emitter *emitter, const SharedTile *tile, const Holder *holder, Coordinate origin,
                 Ref *values) {
  const Layout *layout = &holder->layout;
  Mover mover = start_move(emitter, tile, holder, (SharedMove){0});
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate first = layout_coordinate(layout, i);
    if (first & mover.group_bits)
      continue;
    for (int number = 0; number < group_size(&mover); number++) {
      Coordinate at = origin | group_member(&mover, first, number);
      load_words(emitter, &mover, shared_address(emitter, tile, &mover.addresser, at),
                 words_of(&mover, number));
    }
    swap_staggered_words(emitter, &mover);
    for (int number = 0; number < group_size(&mover); number++) {
      Ref elements[WIDEST_ACCESS];
      words_unpack(emitter, &mover.format, words_of(&mover, number), elements);
      scatter_fragment(layout, values, &mover.access.covered, group_member(&mover, first, number),
                       elements);
    }
  }
  emit_casts(emitter, values, layout_size(layout), tile->stored, tile->held);
}

void shared_write(Emitter *emitter, const SharedTile *tile, const Holder *holder, Ref guard,
                  const Ref *values) {
  const Layout *layout = &holder->layout;
  guard = emit_both(emitter, guard, emit_is_owner(emitter, holder));
  Mover mover = start_move(emitter, tile, holder,
                           (SharedMove){.is_write = true, .is_guarded = guard != NULL});
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate first = layout_coordinate(layout, i);
    if (first & mover.group_bits)
      continue;
    for (int number = 0; number < group_size(&mover); number++) {
      Ref elements[WIDEST_ACCESS];
      gather_fragment(layout, values, &mover.access.covered, group_member(&mover, first, number),
                      elements);
      emit_casts(emitter, elements, mover.format.count, tile->held, tile->stored);
      words_pack(emitter, &mover.format, elements, words_of(&mover, number));
    }
    swap_staggered_words(emitter, &mover);
    for (int number = 0; number < group_size(&mover); number++) {
      SharedAddress address =
          shared_address(emitter, tile, &mover.addresser, group_member(&mover, first, number));
      emit_instruction(emitter, guard, mover.access.code, "%s [%v+%d], %l;", mover.suffix,
                       address.base, address.offset, words_of(&mover, number),
                       mover.format.word_count);
    }
  }
}

void emit_share(Emitter *emitter, const Op *op) {
  const Value *value = op_operand(op, 0);
  const Buffer *buffer = op_result(op)->buffer;
  emit_comment(emitter, "share an operand");
  SharedTile tile =
      shared_tile(buffer, emit_add(emitter, emitter->shared, buffer->address), value->type.element);
  Holder holder = holder_of(emitter, value);
  shared_write(emitter, &tile, &holder, NULL, registers_of(emitter, value));
  if (op->share.has_fence)
    emit_instruction(emitter, NULL, PTX_PROXY_FENCE, ";");
  *define_registers(emitter, op_result(op)) = tile.address;
}

void emit_unshare(Emitter *emitter, const Op *op) {
  const Value *value = op_operand(op, 0);
  SharedTile tile = shared_tile(value->buffer, scalar_of(emitter, value), value->type.element);
  tile.order = order_for_users(op_result(op));
  Holder holder = holder_of(emitter, op_result(op));
  Ref *values = define_registers(emitter, op_result(op));
  if (!shared_read_split_words(emitter, &tile, &holder, values))
    shared_read(emitter, &tile, &holder, 0, values);
}
