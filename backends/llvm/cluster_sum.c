// Adds up the sums of a cluster's blocks in its first block.
//
// Each of the others leaves its sums in its own shared memory, every thread in places of its own.
// The same thread of the first block reads them, in the order of the ranks. The others wait at
// the cluster's barrier until it has, as their memory goes when they exit.
//
// The threads of other roles never arrive there. The barrier stops counting them once they exit.
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/words.h"

// What one instruction moves of a thread's sums.
typedef struct Piece {
  WordFormat format;
  int first;  // Among all the thread's sums.
  int offset; // From the thread's first place.
} Piece;

typedef struct Sums {
  LIST(Piece) pieces;
  LIST(Ref) values;
  Ref place; // The thread's first, in its own block.
} Sums;

static Sums list_sums(Emitter *emitter, const Op *op) {
  Sums sums = {0};
  int piece_stride = role_threads(emitter->role) * WIDEST_ACCESS;
  for (int i = 0; i < op->operands.count; i++) {
    const Value *part = op_operand(op, i);
    Element element = part->type.element;
    int width = smaller(WIDEST_ACCESS / element_info[element].bytes, value_size(part));
    for (int done = 0; done < value_size(part); done += width) {
      width = smaller(width, (int)bits_highest((uint32_t)(value_size(part) - done)));
      Piece piece = {word_format(emitter, element, width), sums.values.count + done,
                     sums.pieces.count * piece_stride};
      LIST_PUSH(emitter->arena, &sums.pieces, piece);
    }
    for (int j = 0; j < value_size(part); j++)
      LIST_PUSH(emitter->arena, &sums.values, registers_of(emitter, part)[j]);
  }
  Ref own = emit_with(emitter, OP_MULTIPLY, emitter->thread, WIDEST_ACCESS);
  sums.place = LLVMBuildAdd(emitter->builder,
                            emit_add(emitter, emitter->shared, op->scratch->address), own, "");
  return sums;
}

static void meet_cluster(Emitter *emitter) {
  emit_instruction(emitter, NULL, PTX_CLUSTER_ARRIVE, ";");
  emit_instruction(emitter, NULL, PTX_CLUSTER_WAIT, ";");
}

static void hand_over_and_exit(Emitter *emitter, const Sums *sums) {
  if (lowering_is_specialised(emitter->lowering)) // Other warps may still be reading the rings.
    emit_barrier(emitter);
  for (int i = 0; i < sums->pieces.count; i++) {
    const Piece *piece = &sums->pieces.items[i];
    Ref words[4];
    words_pack(emitter, &piece->format, sums->values.items + piece->first, words);
    emit_instruction(emitter, NULL, PTX_STORE_SHARED, "%s [%v+%d], %l;", piece->format.suffix,
                     sums->place, piece->offset, words, piece->format.word_count);
  }
  meet_cluster(emitter);
  meet_cluster(emitter);
  LLVMBuildRetVoid(emitter->builder);
}

// Where `exists` is false, the terms are zeros.
static void add_sums_of(Emitter *emitter, const Sums *sums, Ref rank, Ref exists) {
  Ref place = emit_pure(emitter, emitter->i32, PTX_PEER_ADDRESS, "%v, %v;", sums->place, rank);
  for (int i = 0; i < sums->pieces.count; i++) {
    const Piece *piece = &sums->pieces.items[i];
    const WordFormat *format = &piece->format;
    Ref zero = LLVMConstNull(format->word), zeros[4] = {zero, zero, zero, zero};
    Ref words[4], terms[4], *totals = sums->values.items + piece->first;
    Assembly load =
        assembly_begin(emitter, format->word, format->word_count, exists ? zeros : NULL);
    assembly_add(&load, exists, PTX_LOAD_PEER, "%s %o, [%v+%d];", format->suffix, 0,
                 format->word_count, place, piece->offset);
    assembly_finish(&load, words);
    words_unpack(emitter, format, words, terms);
    for (int j = 0; j < format->count; j++)
      totals[j] = emit_binary(emitter, OP_ADD, format->element, totals[j], terms[j]);
  }
}

// Small sums are read from several blocks at once, so that the latencies overlap.
static void add_sums_of_others(Emitter *emitter, const Op *op, const Sums *sums, Ref size) {
  LLVMBuilderRef builder = emitter->builder;
  int at_once = cluster_sum_peers_at_once(op);
  Ref first = emit_int(emitter, 1);
  Loop loop = loop_begin(emitter, first, size, sums->values.items, sums->values.count);
  add_sums_of(emitter, sums, loop.index, NULL);
  for (int i = 1; i < at_once; i++) {
    Ref rank = emit_add(emitter, loop.index, i);
    Ref exists = LLVMBuildICmp(builder, LLVMIntSLT, rank, size, "");
    add_sums_of(emitter, sums, LLVMBuildSelect(builder, exists, rank, first, ""), exists);
  }
  loop_end(emitter, &loop, emit_int(emitter, at_once), sums->values.items, false);
}

Ref emit_cluster_rank(Emitter *emitter) {
  return emit_pure(emitter, emitter->i32, PTX_MOVE, "%s;", "%cluster_ctarank");
}

Ref emit_cluster_size(Emitter *emitter) {
  return emit_pure(emitter, emitter->i32, PTX_MOVE, "%s;", "%cluster_nctarank");
}

void emit_cluster_sum(Emitter *emitter, const Op *op) {
  LLVMBuilderRef builder = emitter->builder;
  emit_comment(emitter, "add up the sums of the cluster's blocks");
  Sums sums = list_sums(emitter, op);
  Ref size = emit_cluster_size(emitter), zero = emit_int(emitter, 0);
  LLVMBasicBlockRef is_first =
      emit_branch(emitter, LLVMBuildICmp(builder, LLVMIntNE, emit_cluster_rank(emitter), zero, ""));
  hand_over_and_exit(emitter, &sums);
  continue_in(emitter, is_first);

  Ref has_others = LLVMBuildICmp(builder, LLVMIntSGT, size, emit_int(emitter, 1), "");
  emit_instruction(emitter, has_others, PTX_CLUSTER_ARRIVE, ";");
  emit_instruction(emitter, has_others, PTX_CLUSTER_WAIT, ";");
  add_sums_of_others(emitter, op, &sums, size);
  emit_instruction(emitter, has_others, PTX_CLUSTER_ARRIVE, ";");

  for (int i = 0, next = 0; i < op->results.count; i++) {
    const Value *total = op->results.items[i];
    Ref *registers = define_registers(emitter, total);
    for (int j = 0; j < value_size(total) && next < sums.values.count; j++)
      registers[j] = sums.values.items[next++];
  }
}
