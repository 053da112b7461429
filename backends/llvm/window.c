// A thread finds its first element once. Its others lie a constant number of rows and columns on.
#include "backends/llvm/window.h"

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

Ref stride_of(Emitter *emitter, const Slice *slice, int axis, int element_bytes) {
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
  if (type_is_tile(slice_start(op, axis)->type)) {
    window->indices[window->index_count++] = (IndexTile){slice_start(op, axis), stride, bound};
    return;
  }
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

void find_walked_tensors(Emitter *emitter) {
  const Kernel *kernel = emitter->lowering->kernel;
  emitter->is_walked_down = ARENA_ARRAY(emitter->arena, bool, kernel->parameters.count);
  WALK_OPS(op, kernel->top) {
    for (int axis = 0; op_is(op, ACCESS) && axis < op->slice.rank - 1; axis++)
      if (op->slice.steps[axis])
        emitter->is_walked_down[op->slice.parameter] = true;
  }
}

Window open_window(Emitter *emitter, const Op *op, const Holder *holder) {
  const Slice *slice = &op->slice;
  Window window = {.address =
                       entry_argument(emitter, LAUNCHER_ARGUMENT_ADDRESS, slice->parameter, 0),
                   .guard = slice->is_guarded ? scalar_of(emitter, read_guard(op)) : NULL,
                   .bytes = element_info[lowering_tensor(emitter->lowering, op)->element].bytes};
  Ref corner = LLVMConstNull(emitter->i64);
  for (int axis = 0; axis < slice->rank; axis++)
    add_axis(emitter, op, holder, axis, &window, &corner);
  // Tensors that a loop walks down share the thread's column. LLVM would take that out of their
  // addresses and add it anew in each iteration, but it does not look into a frozen value.
  if (emitter->is_walked_down[slice->parameter])
    window.address = LLVMBuildFreeze(emitter->builder, window.address, "");
  window.address = LLVMBuildAdd(emitter->builder, window.address, corner, "");
  return window;
}

Window window_from_corner(Emitter *emitter, const Op *op, Window corner, const Holder *holder) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMBasicBlockRef here = LLVMGetInsertBlock(builder);
  LLVMMetadataRef line = LLVMGetCurrentDebugLocation2(builder);
  LLVMBasicBlockRef origin = LLVMGetInstructionParent(holder->thread);
  if (origin != here)
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(origin));
  Ref offset = LLVMConstNull(emitter->i64), own[2] = {0};
  for (int side = 0; side < 2; side++) {
    if (!corner.position[side])
      continue;
    Ref stride = stride_of(emitter, &op->slice, slice_axis(&op->slice, side), corner.bytes);
    own[side] = thread_position(emitter, holder, side);
    offset = advance(emitter, offset, own[side], stride);
  }
  LLVMPositionBuilderAtEnd(builder, here);
  LLVMSetCurrentDebugLocation2(builder, line);
  corner.address = LLVMBuildAdd(builder, corner.address, offset, "");
  for (int side = 0; side < 2; side++)
    if (own[side])
      corner.position[side] = LLVMBuildAdd(builder, corner.position[side], own[side], "");
  return corner;
}

void window_move_down(Emitter *emitter, Window *window, int rows) {
  if (!rows)
    return;
  window->address = advance(emitter, window->address, emit_int(emitter, rows), window->stride[0]);
  window->position[0] = emit_add(emitter, window->position[0], rows);
}

PieceAddress address_piece(Emitter *emitter, const Window *window, Coordinate at) {
  PieceAddress piece = {window->address, window->guard, 0};
  for (int i = 0; i < window->index_count; i++) {
    const IndexTile *index = &window->indices[i];
    Ref position =
        registers_of(emitter, index->positions)[layout_register(index->positions->layout, at)];
    Ref is_in_range = LLVMBuildICmp(emitter->builder, LLVMIntULT, position, index->bound, "");
    piece.is_in_range = emit_both(emitter, piece.is_in_range, is_in_range);
    piece.address = advance(emitter, piece.address, position, index->stride);
  }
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
