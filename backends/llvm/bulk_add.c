// An atomic add by TMA. In each round a warp writes its runs to its own part of the buffer, and
// each lane then has TMA add one of them, cut to the tensor's bounds.
#include "backends/common/runs.h"
#include "backends/llvm/assembly.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/window.h"
#include "backends/llvm/words.h"

typedef struct Staging {
  const Op *op;
  const Value *tile;
  WarpRuns runs;
  int element_bytes;
  Ref address; // Of this warp's part.
} Staging;

static Ref scale(Emitter *emitter, Ref count, int factor) {
  return LLVMBuildMul(emitter->builder, count, emit_int(emitter, factor), "");
}

// Where in the warp's part an element goes.
static int offset_of(const Staging *staging, Coordinate at) {
  int run = (int)bits_gather(at, staging->runs.others);
  int column = coordinate_column(at) % staging->runs.length;
  return run * staging->runs.pitch + column * staging->element_bytes;
}

// Of the thread's first element.
static Ref own_address(Emitter *emitter, const Staging *staging) {
  LinearMap runs = {0}, columns = {0};
  for (int i = 0; i < LANE_BITS; i++) {
    Coordinate step = staging->tile->layout->threads.images[i];
    linear_append(&runs, bits_gather(step, staging->runs.others));
    linear_append(&columns, (uint32_t)offset_of(staging, step & ~staging->runs.others));
  }
  Ref run = scale(emitter, emit_linear(emitter, &runs, emitter->thread), staging->runs.pitch);
  Ref start = LLVMBuildAdd(emitter->builder, staging->address, run, "");
  return LLVMBuildAdd(emitter->builder, start, emit_linear(emitter, &columns, emitter->thread), "");
}

static void write_runs(Emitter *emitter, const Staging *staging, Coordinate round) {
  const Value *tile = staging->tile;
  int width = layout_run(tile->layout, WIDEST_ACCESS / staging->element_bytes);
  WordFormat format = word_format(emitter, tile->type.element, width);
  Ref own = own_address(emitter, staging);
  for (int i = 0; i < value_size(tile); i += width) {
    Coordinate at = layout_coordinate(tile->layout, i);
    if ((at & op_buffer(staging->op)->rounds) != round)
      continue;
    Ref words[4];
    words_pack(emitter, &format, registers_of(emitter, tile) + i, words);
    emit_instruction(emitter, NULL, PTX_STORE_SHARED, "%s [%v+%d], %l;", format.suffix, own,
                     offset_of(staging, at), words, format.word_count);
  }
}

// The lanes count through the first 32 runs, and the registers through the rest.
static Holder run_starts(Emitter *emitter, const Staging *staging) {
  Layout layout = {.threads = staging->tile->layout->threads, .registers = staging->runs.others};
  for (int i = 0; i < LANE_BITS; i++) {
    layout.threads.images[i] = bits_lowest(layout.registers);
    layout.registers &= ~layout.threads.images[i];
  }
  return (Holder){layout, emitter->thread};
}

static const char *type_suffix(Element element) {
  return element == ELEMENT_I32 ? "s32" : element_info[element].name;
}

static void add_run(Emitter *emitter, const Staging *staging, Window window, Coordinate at,
                    Ref source) {
  LLVMBuilderRef builder = emitter->builder;
  Ref start = emit_add(emitter, window.position[1], coordinate_column(at));
  Ref from = emit_binary(emitter, OP_MAXIMUM, ELEMENT_I32, start, emit_int(emitter, 0));
  Ref to = emit_binary(emitter, OP_MINIMUM, ELEMENT_I32,
                       emit_add(emitter, start, staging->runs.length), window.bound[1]);
  window.bound[1] = NULL; // The run may start out of range, and yet reach into it.
  PieceAddress piece = address_piece(emitter, &window, at);
  Ref skipped = scale(emitter, LLVMBuildSub(builder, from, start, ""), staging->element_bytes);
  Ref destination =
      LLVMBuildAdd(builder, piece.address, LLVMBuildZExt(builder, skipped, emitter->i64, ""), "");
  Ref is_there = LLVMBuildICmp(builder, LLVMIntSLT, from, to, "");
  emit_instruction(emitter, emit_both(emitter, piece.is_in_range, is_there), PTX_BULK_ADD,
                   ".%s [%v+%d], [%v], %v;", type_suffix(staging->tile->type.element), destination,
                   piece.offset, LLVMBuildAdd(builder, source, skipped, ""),
                   scale(emitter, LLVMBuildSub(builder, to, from, ""), staging->element_bytes));
}

static void add_runs(Emitter *emitter, const Staging *staging, Coordinate round) {
  Holder starts = run_starts(emitter, staging);
  Window window = open_window(emitter, staging->op, &starts);
  window.guard = emit_both(emitter, window.guard, emit_is_owner(emitter, &starts));
  Ref lane = LLVMBuildAnd(emitter->builder, emitter->thread, emit_int(emitter, WARP_SIZE - 1), "");
  Ref own = LLVMBuildAdd(emitter->builder, staging->address,
                         scale(emitter, lane, staging->runs.pitch), "");
  for (int i = 0; i < layout_size(&starts.layout); i++) {
    Coordinate at = layout_coordinate(&starts.layout, i);
    add_run(emitter, staging, window, round | at, emit_add(emitter, own, offset_of(staging, at)));
  }
  emit_instruction(emitter, NULL, PTX_BULK_COMMIT, ";");
}

void emit_bulk_add(Emitter *emitter, const Op *op) {
  const Buffer *buffer = op_buffer(op);
  const Value *tile = stored_value(op);
  emit_comment(emitter, "add into %s, through shared memory",
               lowering_tensor(emitter->lowering, op)->name);
  Ref part = scale(emitter, emitter->warp, buffer_bytes(buffer) / emitter->role->warps);
  Ref first_part = emit_add(emitter, emitter->shared, buffer->address);
  Staging staging = {op, tile, warp_runs(tile, buffer->rounds),
                     element_info[tile->type.element].bytes,
                     LLVMBuildAdd(emitter->builder, first_part, part, "")};
  for (uint32_t i = 0; i < UINT32_C(1) << bits_count(buffer->rounds); i++) {
    Coordinate round = bits_spread(i, buffer->rounds);
    emit_instruction(emitter, NULL, PTX_BULK_WAIT_READ, " 0;");
    emit_instruction(emitter, NULL, PTX_WARP_BARRIER, " 0xffffffff;");
    write_runs(emitter, &staging, round);
    emit_instruction(emitter, NULL, PTX_PROXY_FENCE, ";");
    emit_instruction(emitter, NULL, PTX_WARP_BARRIER, " 0xffffffff;");
    add_runs(emitter, &staging, round);
  }
}
