// Moves tiles between registers and shared memory, by the widest instruction that the two layouts
// allow.
#include "backends/llvm/assembly.h"

SharedTile shared_tile(const Buffer *buffer, Ref address, Element held) {
  return (SharedTile){address, buffer->offsets, buffer->type.element, held, NULL};
}

// The offset is the thread's part XOR the register's. Where no thread has a bit, XOR is addition,
// so most of the register's part is the instruction's immediate.
SharedAddress shared_address(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                             Coordinate at) {
  LinearMap threads = linear_compose(&tile->offsets, &holder->layout.threads);
  uint32_t offset = linear_apply(&tile->offsets, at), mixed = offset & linear_reach(&threads);
  Ref own = emit_linear(emitter, &threads, holder->thread);
  if (mixed)
    own = LLVMBuildXor(emitter->builder, own, emit_int(emitter, mixed), "");
  return (SharedAddress){LLVMBuildAdd(emitter->builder, tile->address, own, ""),
                         (int)(offset ^ mixed)};
}

// How one instruction covers some register bits, and from which address in each thread.
typedef struct SharedAccess {
  LinearMap covered;
  Holder addresser;
  InstructionCode code;
  const char *suffix;
} SharedAccess;

static SharedAccess plain_transfer(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                                   InstructionCode code) {
  LinearMap vector =
      buffer_vector(&tile->offsets, &holder->layout, element_info[tile->stored].bytes);
  return (SharedAccess){vector, *holder, code,
                        word_format(emitter, tile->stored, 1 << vector.count).suffix};
}

// The coordinate bit that moves by just so many bytes; 0 if there is none.
static Coordinate bit_at(const SharedTile *tile, uint32_t bytes) {
  int bit = linear_find(&tile->offsets, bytes);
  return bit < 0 ? 0 : UINT32_C(1) << bit;
}

// Whether these three coordinate bits, and no others, run along an aligned row of 8 halves.
static bool is_matrix_row(const SharedTile *tile, const Coordinate bits[3]) {
  int bytes = element_info[tile->stored].bytes;
  for (int i = bytes > 2; i < 3; i++)
    if (linear_apply(&tile->offsets, bits[i]) != 2U << i)
      return false;
  LinearMap within_row = linear_mask(&tile->offsets, WIDEST_ACCESS - 1);
  return bits_count(~linear_ignored(&within_row)) == bits_log2(WIDEST_ACCESS / bytes);
}

static Coordinate next_register_bit(const SharedTile *tile, Coordinate left) {
  for (int i = 0; tile->order && i < tile->order->count; i++)
    if (left & tile->order->images[i])
      return tile->order->images[i];
  Coordinate first = left & (bit_at(tile, 2) | ROW(1)); // Neighbours, one way or the other.
  return bits_lowest(first ? first : left);
}

// ldmatrix reads, and stmatrix writes, up to four 8 x 8 matrices, whose rows' addresses come from 8
// lanes each. A thread gets two neighbours of each matrix: along a row, or with .trans down a
// column.
static bool find_matrix_transfer(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                                 InstructionCode code, SharedAccess *transfer) {
  const Coordinate *lanes = holder->layout.threads.images;
  // It moves halves: two bytes travel as one, and a word is a pair that cannot be transposed.
  int bytes = element_info[tile->stored].bytes;
  Coordinate within_half = bit_at(tile, 1), left = holder->layout.registers & ~within_half;
  Coordinate pair = bytes > 2 ? 0 : next_register_bit(tile, left);
  if (bytes > 4 || (bytes <= 2 && !pair) || within_half & ~holder->layout.registers ||
      !can_use(emitter, code))
    return false;
  const Coordinate along[3] = {pair, lanes[0], lanes[1]}, *across = lanes + 2;
  bool transposes = pair && is_matrix_row(tile, across);
  if (!transposes && !is_matrix_row(tile, along))
    return false;
  *transfer = (SharedAccess){.addresser = *holder, .code = code};
  if (within_half)
    linear_append(&transfer->covered, within_half);
  if (pair)
    linear_append(&transfer->covered, pair);
  left &= ~pair;
  for (int lane = 0; lane < LANE_BITS; lane++) {
    Coordinate bit = lane >= 3    ? next_register_bit(tile, left)
                     : transposes ? along[lane]
                                  : across[lane];
    transfer->addresser.layout.threads.images[lane] = bit;
    if (lane >= 3 && bit)
      linear_append(&transfer->covered, bit);
    left &= ~bit;
  }
  transfer->suffix =
      arena_format(emitter->arena, ".x%d%s.shared.b16", (bytes << transfer->covered.count) / 4,
                   transposes ? ".trans" : "");
  return true;
}

void shared_read(Emitter *emitter, const SharedTile *tile, const Holder *holder, Coordinate origin,
                 Ref *values) {
  const Layout *layout = &holder->layout;
  SharedAccess transfer = plain_transfer(emitter, tile, holder, PTX_LOAD_SHARED);
  find_matrix_transfer(emitter, tile, holder, PTX_LOAD_MATRIX, &transfer);
  WordFormat format = word_format(emitter, tile->stored, 1 << transfer.covered.count);
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate at = layout_coordinate(layout, i);
    if (at & linear_reach(&transfer.covered))
      continue;
    SharedAddress address = shared_address(emitter, tile, &transfer.addresser, origin | at);
    Ref words[4], elements[WIDEST_ACCESS];
    bool needs_braces = transfer.code == PTX_LOAD_MATRIX && format.word_count == 1;
    Assembly assembly = assembly_begin(emitter, format.word, format.word_count, NULL);
    assembly_add(&assembly, NULL, transfer.code,
                 needs_braces ? "%s {%o}, [%v+%d];" : "%s %o, [%v+%d];", transfer.suffix, 0,
                 format.word_count, address.base, address.offset);
    assembly_finish(&assembly, words);
    words_unpack(emitter, &format, words, elements);
    scatter_fragment(layout, values, &transfer.covered, at, elements);
  }
  emit_casts(emitter, values, layout_size(layout), tile->stored, tile->held);
}

void shared_write(Emitter *emitter, const SharedTile *tile, const Holder *holder, Ref guard,
                  const Ref *values) {
  const Layout *layout = &holder->layout;
  SharedAccess transfer = plain_transfer(emitter, tile, holder, PTX_STORE_SHARED);
  guard = emit_both(emitter, guard, emit_is_owner(emitter, holder));
  if (!guard && layout_size(layout) * element_info[tile->stored].bytes > 4)
    find_matrix_transfer(emitter, tile, holder, PTX_STORE_MATRIX, &transfer);
  WordFormat format = word_format(emitter, tile->stored, 1 << transfer.covered.count);
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate at = layout_coordinate(layout, i);
    if (at & linear_reach(&transfer.covered))
      continue;
    Ref words[4], elements[WIDEST_ACCESS];
    gather_fragment(layout, values, &transfer.covered, at, elements);
    emit_casts(emitter, elements, format.count, tile->held, tile->stored);
    words_pack(emitter, &format, elements, words);
    SharedAddress address = shared_address(emitter, tile, &transfer.addresser, at);
    emit_instruction(emitter, guard, transfer.code, "%s [%v+%d], %l;", transfer.suffix,
                     address.base, address.offset, words, format.word_count);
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
  Holder holder = holder_of(emitter, op_result(op));
  shared_read(emitter, &tile, &holder, 0, define_registers(emitter, op_result(op)));
}
