// Moves tiles between registers and shared memory, by the widest instruction that the two layouts
// allow.
#include "backends/llvm/shared.h"

#include "backends/llvm/assembly.h"
#include "backends/llvm/matrix_access.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/products.h"
#include "backends/llvm/words.h"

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

static SharedAccess plain_access(Emitter *emitter, const SharedTile *tile, const Holder *holder,
                                 InstructionCode code) {
  LinearMap vector =
      buffer_vector(&tile->offsets, &holder->layout, element_info[tile->stored].bytes);
  return (SharedAccess){vector, *holder, code,
                        word_format(emitter, tile->stored, 1 << vector.count).suffix};
}

void shared_read(Emitter *emitter, const SharedTile *tile, const Holder *holder, Coordinate origin,
                 Ref *values) {
  const Layout *layout = &holder->layout;
  SharedAccess access = plain_access(emitter, tile, holder, PTX_LOAD_SHARED);
  find_matrix_access(emitter, tile, holder, PTX_LOAD_MATRIX, &access);
  WordFormat format = word_format(emitter, tile->stored, 1 << access.covered.count);
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate at = layout_coordinate(layout, i);
    if (at & linear_reach(&access.covered))
      continue;
    SharedAddress address = shared_address(emitter, tile, &access.addresser, origin | at);
    Ref words[4], elements[WIDEST_ACCESS];
    bool needs_braces = access.code == PTX_LOAD_MATRIX && format.word_count == 1;
    Assembly assembly = assembly_begin(emitter, format.word, format.word_count, NULL);
    assembly_add(&assembly, NULL, access.code,
                 needs_braces ? "%s {%o}, [%v+%d];" : "%s %o, [%v+%d];", access.suffix, 0,
                 format.word_count, address.base, address.offset);
    assembly_finish(&assembly, words);
    words_unpack(emitter, &format, words, elements);
    scatter_fragment(layout, values, &access.covered, at, elements);
  }
  emit_casts(emitter, values, layout_size(layout), tile->stored, tile->held);
}

void shared_write(Emitter *emitter, const SharedTile *tile, const Holder *holder, Ref guard,
                  const Ref *values) {
  const Layout *layout = &holder->layout;
  SharedAccess access = plain_access(emitter, tile, holder, PTX_STORE_SHARED);
  guard = emit_both(emitter, guard, emit_is_owner(emitter, holder));
  if (!guard && layout_size(layout) * element_info[tile->stored].bytes > 4)
    find_matrix_access(emitter, tile, holder, PTX_STORE_MATRIX, &access);
  WordFormat format = word_format(emitter, tile->stored, 1 << access.covered.count);
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate at = layout_coordinate(layout, i);
    if (at & linear_reach(&access.covered))
      continue;
    Ref words[4], elements[WIDEST_ACCESS];
    gather_fragment(layout, values, &access.covered, at, elements);
    emit_casts(emitter, elements, format.count, tile->held, tile->stored);
    words_pack(emitter, &format, elements, words);
    SharedAddress address = shared_address(emitter, tile, &access.addresser, at);
    emit_instruction(emitter, guard, access.code, "%s [%v+%d], %l;", access.suffix, address.base,
                     address.offset, words, format.word_count);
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
  Ref *values = define_registers(emitter, op_result(op));
  if (!shared_read_split_words(emitter, &tile, &holder, values))
    shared_read(emitter, &tile, &holder, 0, values);
}
