#include "backends/families/wmma/wmma.h"
#include "backends/llvm/assembly.h"

#include <string.h>

enum { MOST_WORDS = 8, SUMS = 8 };

typedef struct Words {
  Ref items[MOST_WORDS];
  int count;
} Words;

// Buffers lie in panels as wide as a block, so each block's rows follow one another.
static Words load_block(Emitter *emitter, const char *role, bool is_transposed, Piece piece,
                        SharedAddress address) {
  Words words = {.count = piece.word_count};
  Assembly assembly = assembly_begin(emitter, piece.word, words.count, NULL);
  assembly_add(&assembly, NULL, PTX_WMMA_LOAD,
               ".%s.sync.aligned.%s.m16n16k16.shared.%s %o, [%v+%d], %d;", role,
               is_transposed ? "col" : "row", matrix_type_name(piece.element), 0, words.count,
               address.base, address.offset, WMMA_SIDE);
  assembly_finish(&assembly, words.items);
  return words;
}

// All of a warp's lanes give the same address.
static Holder warp_of(Holder holder) {
  for (int lane = 0; lane < LANE_BITS; lane++)
    holder.layout.threads.images[lane] = 0;
  return holder;
}

// This warp's blocks of an operand at one step of k, by their place along the result's axis.
static Words *load_operand(Emitter *emitter, const Op *dot, int index, int k) {
  const Product *product = dot->dot.product;
  const MatrixInstruction *instruction = product->instruction;
  const Value *value = op_operand(dot, index);
  SharedTile tile = {.address = scalar_of(emitter, value),
                     .offsets = buffer_view(value->buffer, dot->dot.transposes[index])};
  Holder holder = warp_of((Holder){product->operands[index].step, emitter->thread});
  Piece piece = piece_of(emitter, instruction->operand, 1 << instruction->a.registers.count);
  int extent = index ? product->n : product->m;
  Words *blocks = ARENA_ARRAY(emitter->arena, Words, extent / WMMA_SIDE);
  for (int place = 0; place < extent; place += WMMA_SIDE) {
    Coordinate at = index ? COLUMN(place) : ROW(place);
    if (!(at & ~product->result.registers))
      blocks[place / WMMA_SIDE] = load_block(
          emitter, index ? "b" : "a", dot->dot.transposes[index], piece,
          shared_address(emitter, &tile, &holder, at | product_depth(product, index, k)));
  }
  return blocks;
}

static void emit(Emitter *emitter, const Op *dot) {
  const Product *product = dot->dot.product;
  const Layout *result = &product->result;
  LinearMap within = linear_spread(linear_reach(&product->instruction->c.registers));
  const LinearMap *fragment = &within; // The order of a refragment.
  Ref *sums = arena_copy(emitter->arena, registers_of(emitter, dot_accumulator(dot)),
                         sizeof *sums * layout_size(result));
  for (int k = 0; k < product->k; k += WMMA_SIDE) {
    const Words *rows = load_operand(emitter, dot, 0, k),
                *columns = load_operand(emitter, dot, 1, k);
    for (int i = 0; i < layout_size(result); i++) {
      Coordinate at = layout_coordinate(result, i);
      if (at & linear_reach(fragment))
        continue;
      const Words *a = &rows[coordinate_row(at) / WMMA_SIDE];
      const Words *b = &columns[coordinate_column(at) / WMMA_SIDE];
      Ref c[SUMS];
      gather_fragment(result, sums, fragment, at, c);
      Assembly assembly = assembly_begin(emitter, LLVMTypeOf(c[0]), SUMS, NULL);
      assembly_add_matrix(&assembly, product, " %o,\n\t\t%l,\n\t\t%l,\n\t\t%l;", 0, SUMS, a->items,
                          a->count, b->items, b->count, c, SUMS);
      assembly_finish(&assembly, c);
      scatter_fragment(result, sums, fragment, at, c);
    }
  }
  emitter->registers[op_result(dot)->id] = sums;
}

// One block goes through the warp's own part of the buffer.
static void refragment_block(Emitter *emitter, const Op *op, const Holder *holder, Ref *block) {
  Element element = op_buffer(op)->type.element;
  SharedTile tile = shared_tile(
      op_buffer(op), emit_add(emitter, emitter->shared, op_buffer(op)->address), element);
  Holder warp = warp_of(*holder);
  SharedAddress address = shared_address(emitter, &tile, &warp, 0);
  if (op->code == OP_TO_ACCUMULATOR)
    shared_write(emitter, &tile, holder, NULL, block);
  else
    emit_instruction(emitter, NULL, PTX_WMMA_STORE,
                     ".d.sync.aligned.row.m16n16k16.shared.%s [%v], %l, %d;",
                     matrix_type_name(element), address.base, block, SUMS, WMMA_SIDE);
  emit_instruction(emitter, NULL, PTX_WARP_BARRIER, " 0xffffffff;");
  if (op->code == OP_TO_ACCUMULATOR) {
    Words words = load_block(emitter, "c", false, piece_of(emitter, element, SUMS), address);
    memcpy(block, words.items, sizeof words.items);
  } else {
    shared_read(emitter, &tile, holder, 0, block);
  }
  emit_instruction(emitter, NULL, PTX_WARP_BARRIER, " 0xffffffff;");
}

void emit_refragment(Emitter *emitter, const Op *op) {
  const Layout *layout = op_result(op)->layout;
  emit_comment(emitter, "%s wmma's fragments, through shared memory",
               op->code == OP_TO_ACCUMULATOR ? "into" : "out of");
  LinearMap threads = layout->threads;
  for (int i = LANE_BITS; i < threads.count; i++)
    threads.images[i] = ROW(WMMA_SIDE << (i - LANE_BITS));
  Holder holder = {layout_of(threads, op_buffer(op)->type), emitter->thread};
  LinearMap within = linear_spread(holder.layout.registers);
  Ref *values = define_registers(emitter, op_result(op)), block[SUMS];
  for (int i = 0; i < layout_size(layout); i++) {
    Coordinate at = layout_coordinate(layout, i);
    if (at & holder.layout.registers)
      continue;
    gather_fragment(layout, registers_of(emitter, op_operand(op, 0)), &within, at, block);
    refragment_block(emitter, op, &holder, block);
    scatter_fragment(layout, values, &within, at, block);
  }
}

const Family wmma_family = {.arrange = wmma_arrange, .emit = emit};
