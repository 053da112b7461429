// Accesses to tensors by the threads themselves: loads, stores, atomic adds and copies into shared
// memory. Each piece is predicated on being in range, so there is no branch and no edge case.
#include "backends/llvm/assembly.h"

enum { MOST_UNROLLED_PIECES = 16, ROLLED_PIECES = 8 };

// A slice as one thread sees it. Index 0 is the tile's rows, and 1 its columns.
typedef struct Window {
  Ref address; // Of the thread's first element.
  Ref guard;   // The plain indices are in range, and the slice's own guard holds.
  Ref position[2], bound[2];
  Ref stride[2]; // In bytes; null along the tensor's last axis.
  int bytes;
} Window;

typedef struct Spot {
  Ref address, is_in_range;
  int offset;
} Spot;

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

static Window open_window(Emitter *emitter, const Op *op, const Holder *holder) {
  LLVMBuilderRef builder = emitter->builder;
  const Slice *slice = &op->slice;
  Window window = {.address =
                       entry_argument(emitter, LAUNCHER_ARGUMENT_ADDRESS, slice->parameter, 0),
                   .guard = slice->is_guarded ? scalar_of(emitter, read_guard(op)) : NULL,
                   .bytes = element_info[lowering_tensor(emitter->lowering, op)->element].bytes};
  // The thread's part is the same in every iteration, so it is summed apart from the slice's.
  Ref bytes = LLVMConstInt(emitter->i64, window.bytes, false), corner = LLVMConstNull(emitter->i64);
  for (int axis = 0; axis < slice->rank; axis++) {
    bool is_last = axis == slice->rank - 1, is_inside = slice->steps[axis];
    Ref stride = is_last ? bytes
                         : LLVMBuildMul(builder,
                                        entry_argument(emitter, LAUNCHER_ARGUMENT_STRIDE,
                                                       slice->parameter, axis),
                                        bytes, "");
    Ref start = scalar_of(emitter, slice_start(op, axis)), bound = bound_of(emitter, op, axis);
    corner = advance(emitter, corner, start, stride);
    if (is_inside)
      corner = LLVMBuildAdd(builder, corner, travel(emitter, op, axis, stride), "");
    if (!slice->extents[axis]) {
      if (!is_inside)
        window.guard =
            emit_both(emitter, window.guard, LLVMBuildICmp(builder, LLVMIntULT, start, bound, ""));
      continue;
    }
    int side = axis == slice_axis(slice, 1);
    LinearMap threads = linear_mask(&holder->layout.threads, coordinate_axis(side));
    for (int i = 0; !side && i < threads.count; i++)
      threads.images[i] = coordinate_transpose(threads.images[i]);
    Ref own = emit_linear(emitter, &threads, holder->thread);
    window.address = advance(emitter, window.address, own, stride);
    window.position[side] = LLVMBuildAdd(builder, start, own, "");
    window.bound[side] = is_inside ? NULL : bound;
    window.stride[side] = is_last ? NULL : stride;
  }
  window.address = LLVMBuildAdd(builder, window.address, corner, "");
  return window;
}

static Spot spot_at(Emitter *emitter, const Window *window, Coordinate at) {
  Spot spot = {window->address, window->guard, 0};
  for (int side = 1; side >= 0; side--) {
    int distance = side ? coordinate_column(at) : coordinate_row(at);
    if (!window->position[side])
      continue;
    Ref position = emit_add(emitter, window->position[side], distance);
    if (window->bound[side])
      spot.is_in_range =
          emit_both(emitter, spot.is_in_range,
                    LLVMBuildICmp(emitter->builder, LLVMIntULT, position, window->bound[side], ""));
    if (!window->stride[side])
      spot.offset = distance * window->bytes;
    else if (distance)
      spot.address =
          advance(emitter, spot.address, emit_int(emitter, distance), window->stride[side]);
  }
  return spot;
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
    Spot spot = spot_at(emitter, &window, layout_coordinate(&holder->layout, i));
    Assembly assembly = assembly_begin(emitter, format.word, format.word_count, zeros);
    assembly_add(&assembly, spot.is_in_range, is_read_only ? PTX_LOAD_READ_ONLY : PTX_LOAD_GLOBAL,
                 "%s %o, [%v+%d];", format.suffix, 0, format.word_count, spot.address, spot.offset);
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
    Spot spot = spot_at(emitter, &window, layout_coordinate(&holder.layout, i));
    Ref words[4];
    words_pack(emitter, &format, registers_of(emitter, tile) + i, words);
    if (adds)
      emit_atomic_add(emitter, format.element, spot.is_in_range, spot.address, spot.offset, *words);
    else
      emit_instruction(emitter, spot.is_in_range, PTX_STORE_GLOBAL, "%s [%v+%d], %l;",
                       format.suffix, spot.address, spot.offset, words, format.word_count);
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
    Spot spot = spot_at(emitter, &window, at);
    SharedAddress to = shared_address(emitter, tile, holder, at);
    // LLVM would turn a select on a conjunction into a chain of selects.
    Ref length = !spot.is_in_range ? emit_int(emitter, bytes)
                                   : emit_pure(emitter, emitter->i32, PTX_SELECT, "%d, 0, %v;",
                                               bytes, spot.is_in_range);
    emit_instruction(emitter, is_owner, bytes == WIDEST_ACCESS ? PTX_COPY_ASYNC_16 : PTX_COPY_ASYNC,
                     " [%v+%d], [%v+%d], %d, %v;", to.base, to.offset, spot.address, spot.offset,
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
