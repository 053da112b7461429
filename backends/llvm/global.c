// Accesses to tensors by the threads themselves: loads, stores, atomic adds and copies into shared
// memory. Each piece is predicated on being in range, so there is no branch and no edge case.
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/shared.h"
#include "backends/llvm/words.h"

enum { MOST_UNROLLED_PIECES = 16, ROLLED_PIECES = 8 };

// A slice as one thread sees it. Index 0 is the tile's rows, and 1 its columns.
typedef struct Window {
  Ref address; // Of the thread's first element.
  Ref guard;   // The plain indices are in range, and the slice's own guard holds.
  Ref position[2], bound[2];
  Ref stride[2]; // In bytes; null along the tensor's last axis.
  int bytes;
} Window;

// Where one instruction reads or writes.
typedef struct PieceAddress {
  Ref address, is_in_range;
  int offset;
} PieceAddress;

// Position x is in range if, taken as unsigned, it is below this.
static Ref bound_of(Emitter *emitter, const Op *op, int axis) {
  const Value *extent = lowering_tensor(emitter->lowering, op)->shape[axis],
              *limit = slice_limit(op, axis);
  if (limit == extent)
    return scalar_of(emitter, extent);
  Ref end = emit_binary(emitter, OP_MAXIMUM, ELEMENT_I32, scalar_of(emitter, limit),
                        emit_int(emitter, 0));
  return emit_binary(emitter, OP_MINIMUM, ELEMENT_I32, end, scalar_of(emitter, extent));
}

static Ref advance(Emitter *emitter, Ref address, Ref count, Ref stride) {
  LLVMBuilderRef builder = emitter->builder;
  Ref distance = LLVMBuildMul(builder, LLVMBuildSExt(builder, count, emitter->i64, ""), stride, "");
  return LLVMBuildAdd(builder, address, distance, "");
}

// How far a steady state has moved along an axis. In this form LLVM turns it into an addition.
static Ref travel(Emitter *emitter, const Op *op, int axis, Ref stride) {
  LLVMBuilderRef builder = emitter->builder;
  Ref index = LLVMBuildSExt(builder, scalar_of(emitter, read_index(op)), emitter->i64, "");
  Ref first = LLVMBuildSExt(builder, scalar_of(emitter, read_first_index(op)), emitter->i64, "");
  Ref step =
      LLVMBuildMul(builder, stride, LLVMConstInt(emitter->i64, op->slice.steps[axis], false), "");
  return LLVMBuildMul(builder, LLVMBuildSub(builder, index, first, ""), step, "");
}

// In bytes.
static Ref stride_of(Emitter *emitter, const Slice *slice, int axis, int element_bytes) {
  Ref bytes = LLVMConstInt(emitter->i64, element_bytes, false);
  if (axis == slice->rank - 1)
    return bytes;
  Ref elements = entry_argument(emitter, LAUNCHER_ARGUMENT_STRIDE, slice->parameter, axis);
  return LLVMBuildMul(emitter->builder, elements, bytes, "");
}

// The row (side 0) or the column (side 1) of the thread's first element, within the tile.
static Ref thread_position(Emitter *emitter, const Holder *holder, int side) {
  LinearMap threads = holder->layout.threads;
  for (int i = 0; i < threads.count; i++)
    threads.images[i] =
        side ? coordinate_column(threads.images[i]) : coordinate_row(threads.images[i]);
  return emit_linear(emitter, &threads, holder->thread);
}

// Adds one of the tensor's axes to the window, and its start to `*corner`. The thread's part is the
// same in every iteration, so it is summed apart from the slice's.
static void add_axis(Emitter *emitter, const Op *op, const Holder *holder, int axis, Window *window,
                     Ref *corner) {
  LLVMBuilderRef builder = emitter->builder;
  const Slice *slice = &op->slice;
  Ref stride = stride_of(emitter, slice, axis, window->bytes);
  Ref start = scalar_of(emitter, slice_start(op, axis)), bound = bound_of(emitter, op, axis);
  *corner = advance(emitter, *corner, start, stride);
  if (slice->steps[axis]) { // A steady state stays in range.
    *corner = LLVMBuildAdd(builder, *corner, travel(emitter, op, axis, stride), "");
    bound = NULL;
  }
  if (!slice->extents[axis]) {
    Ref is_in_range = bound ? LLVMBuildICmp(builder, LLVMIntULT, start, bound, "") : NULL;
    window->guard = emit_both(emitter, window->guard, is_in_range);
    return;
  }
  int side = axis == slice_axis(slice, 1);
  Ref own = thread_position(emitter, holder, side);
  window->address = advance(emitter, window->address, own, stride);
  window->position[side] = LLVMBuildAdd(builder, start, own, "");
  window->bound[side] = bound;
  window->stride[side] = axis == slice->rank - 1 ? NULL : stride;
}

static Window open_window(Emitter *emitter, const Op *op, const Holder *holder) {
  const Slice *slice = &op->slice;
  Window window = {.address =
                       entry_argument(emitter, LAUNCHER_ARGUMENT_ADDRESS, slice->parameter, 0),
                   .guard = slice->is_guarded ? scalar_of(emitter, read_guard(op)) : NULL,
                   .bytes = element_info[lowering_tensor(emitter->lowering, op)->element].bytes};
  Ref corner = LLVMConstNull(emitter->i64);
  for (int axis = 0; axis < slice->rank; axis++)
    add_axis(emitter, op, holder, axis, &window, &corner);
  window.address = LLVMBuildAdd(emitter->builder, window.address, corner, "");
  return window;
}

static PieceAddress address_piece(Emitter *emitter, const Window *window, Coordinate at) {
  PieceAddress piece = {window->address, window->guard, 0};
  for (int side = 1; side >= 0; side--) {
    int distance = side ? coordinate_column(at) : coordinate_row(at);
    if (!window->position[side])
      continue;
    Ref position = emit_add(emitter, window->position[side], distance);
    if (window->bound[side])
      piece.is_in_range =
          emit_both(emitter, piece.is_in_range,
                    LLVMBuildICmp(emitter->builder, LLVMIntULT, position, window->bound[side], ""));
    if (!window->stride[side])
      piece.offset = distance * window->bytes;
    else if (distance)
      piece.address =
          advance(emitter, piece.address, emit_int(emitter, distance), window->stride[side]);
  }
  return piece;
}

static void load_tile(Emitter *emitter, const Op *op, const Holder *holder, Ref *values) {
  const Parameter *tensor = lowering_tensor(emitter->lowering, op);
  Window window = open_window(emitter, op, holder);
  WordFormat format = word_format(emitter, tensor->element, op->slice.width);
  // A grid that may overlap the one before cannot promise that nothing writes its inputs.
  bool is_read_only = tensor->direction == DIRECTION_IN && !emitter->lowering->entry.can_overlap &&
                      can_use(emitter, PTX_LOAD_READ_ONLY);
  Ref zero = LLVMConstNull(format.word), zeros[4] = {zero, zero, zero, zero}, words[4];
  for (int i = 0; i < layout_size(&holder->layout); i += format.count) {
    PieceAddress piece = address_piece(emitter, &window, layout_coordinate(&holder->layout, i));
    Assembly assembly = assembly_begin(emitter, format.word, format.word_count, zeros);
    assembly_add(&assembly, piece.is_in_range, is_read_only ? PTX_LOAD_READ_ONLY : PTX_LOAD_GLOBAL,
                 "%s %o, [%v+%d];", format.suffix, 0, format.word_count, piece.address,
                 piece.offset);
    assembly_finish(&assembly, words);
    words_unpack(emitter, &format, words, values + i);
  }
}

void emit_load(Emitter *emitter, const Op *op) {
  emit_comment(emitter, "load from %s", lowering_tensor(emitter->lowering, op)->name);
  Holder holder = holder_of(emitter, op_result(op));
  load_tile(emitter, op, &holder, define_registers(emitter, op_result(op)));
}

void emit_store(Emitter *emitter, const Op *op) {
  const Value *tile = stored_value(op);
  bool adds = op->code == OP_ATOMIC_ADD;
  emit_comment(emitter, "%s %s", adds ? "add into" : "store to",
               lowering_tensor(emitter->lowering, op)->name);
  Holder holder = holder_of(emitter, tile);
  Window window = open_window(emitter, op, &holder);
  window.guard = emit_both(emitter, window.guard, emit_is_owner(emitter, &holder));
  WordFormat format = word_format(emitter, tile->type.element, op->slice.width);
  for (int i = 0; i < value_size(tile); i += format.count) {
    PieceAddress piece = address_piece(emitter, &window, layout_coordinate(&holder.layout, i));
    Ref words[4];
    words_pack(emitter, &format, registers_of(emitter, tile) + i, words);
    if (adds)
      emit_atomic_add(emitter, format.element, piece.is_in_range, piece.address, piece.offset,
                      *words);
    else
      emit_instruction(emitter, piece.is_in_range, PTX_STORE_GLOBAL, "%s [%v+%d], %l;",
                       format.suffix, piece.address, piece.offset, words, format.word_count);
  }
}

// A piece that is out of range is read with a length of zero, which fills it with zeros.
static void copy_async(Emitter *emitter, const Op *op, const SharedTile *tile,
                       const Holder *holder) {
  Window window = open_window(emitter, op, holder);
  Ref is_owner = emit_is_owner(emitter, holder);
  int bytes = op->slice.width * window.bytes;
  for (int i = 0; i < layout_size(&holder->layout); i += op->slice.width) {
    Coordinate at = layout_coordinate(&holder->layout, i);
    PieceAddress piece = address_piece(emitter, &window, at);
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
    copy_async(emitter, op, tile, holder);
    return;
  }
  Ref *values = ARENA_ARRAY(emitter->arena, Ref, layout_size(&holder->layout));
  load_tile(emitter, op, holder, values);
  shared_write(emitter, tile, holder, NULL, values);
}

// Many narrow pieces are copied in a rolled loop, which bounds both the code and the registers.
void emit_thread_copy(Emitter *emitter, const Op *op, Ref destination) {
  Type type = slice_type(emitter->lowering->kernel, &op->slice);
  SharedTile tile = shared_tile(op_buffer(op), destination, type.element);
  Holder holder = {layout_blocked(type, op->slice.width, emitter->role->warps), emitter->thread};
  int pieces = layout_size(&holder.layout) / op->slice.width;
  if (pieces <= (op->slice.width > 1 ? MOST_UNROLLED_PIECES : ROLLED_PIECES)) {
    copy_part(emitter, op, &tile, &holder);
    return;
  }
  int trips = pieces / ROLLED_PIECES;
  Loop loop = loop_begin(emitter, emit_int(emitter, 0), emit_int(emitter, trips), NULL, 0);
  Coordinate counted = 0;
  while (1 << bits_count(counted) < trips)
    counted |= bits_highest(holder.layout.registers & ~counted);
  holder = holder_in_loop(emitter, &holder, counted, &loop);
  copy_part(emitter, op, &tile, &holder);
  loop_end(emitter, &loop, emit_int(emitter, 1), NULL, false);
}
