// A product whose instruction takes its operands in registers: step along k, fetch the operands'
// fragments, and repeat the instruction over the thread's part of the result.
#include "backends/llvm/assembly.h"

// A longer body gains nothing, and costs instruction cache and compile time.
enum { MOST_UNROLLED = 512 };

typedef struct Feed {
  const Operand *operand;
  const LinearMap *fragment;
  SharedTile tile;
  Holder holder;
  Ref *values;
} Feed;

static Feed open_feed(Emitter *emitter, const Op *dot, int index) {
  const MatrixInstruction *instruction = dot->dot.product->instruction;
  const Value *value = op_operand(dot, index);
  Feed feed = {.operand = &dot->dot.product->operands[index],
               .fragment = index ? &instruction->b.registers : &instruction->a.registers,
               .holder = holder_of(emitter, value),
               .values = registers_of(emitter, value)};
  if (value_is_shared(value)) {
    feed.tile = (SharedTile){scalar_of(emitter, value),
                             buffer_view(value->buffer, dot->dot.transposes[index]),
                             value->buffer->type.element, instruction->operand, feed.fragment};
    feed.holder.layout = feed.operand->step;
    feed.values = ARENA_ARRAY(emitter->arena, Ref, layout_size(&feed.operand->step));
  }
  return feed;
}

void emit_fetch(Emitter *emitter, const Op *op) {
  const MatrixInstruction *instruction = op->fetch.product->instruction;
  const Value *value = op_operand(op, 0);
  SharedTile tile = {scalar_of(emitter, value), buffer_view(value->buffer, op->fetch.transposes),
                     value->buffer->type.element, instruction->operand,
                     op->fetch.operand ? &instruction->b.registers : &instruction->a.registers};
  Holder holder = holder_of(emitter, op_result(op));
  shared_read(emitter, &tile, &holder,
              product_depth(op->fetch.product, op->fetch.operand, op->fetch.k),
              define_registers(emitter, op_result(op)));
}

void gather_fragment(const Layout *layout, const Ref *values, const LinearMap *fragment,
                     Coordinate origin, Ref *list) {
  for (int i = 0; i < 1 << fragment->count; i++)
    list[i] = values[layout_register(layout, origin | linear_apply(fragment, (uint32_t)i))];
}

void scatter_fragment(const Layout *layout, Ref *values, const LinearMap *fragment,
                      Coordinate origin, const Ref *list) {
  for (int i = 0; i < 1 << fragment->count; i++)
    values[layout_register(layout, origin | linear_apply(fragment, (uint32_t)i))] = list[i];
}

// A read out of range gives indices of 0, for which the hardware's result is undefined. The second
// index of a group is never 0, so making it at least 1 changes no other word.
Ref gather_indices(Emitter *emitter, const Op *dot, Coordinate row, int k) {
  LLVMBuilderRef builder = emitter->builder;
  const Value *indices = dot_indices(dot);
  Ref pair[2];
  gather_fragment(indices->layout, registers_of(emitter, indices),
                  &dot->dot.product->instruction->indices.registers,
                  row | COLUMN(k / SPARSE_WORD_COLUMNS), pair);
  Ref word = word_pack(emitter, ELEMENT_I16, pair, 2);
  Ref is_low = LLVMBuildNot(builder, LLVMBuildLShr(builder, word, emit_int(emitter, 1), ""), "");
  return LLVMBuildOr(builder, word,
                     LLVMBuildAnd(builder, is_low, emit_int(emitter, 0x44444444), ""), "");
}

static void emit_step(Emitter *emitter, const Op *dot, const Feed feeds[2], int k, Ref *sums,
                      void (*multiply)(Emitter *, Atom *)) {
  const Product *product = dot->dot.product;
  const Layout *result = &product->result;
  const LinearMap *fragment = &product->instruction->c.registers;
  for (int i = 0; i < 2; i++)
    if (feeds[i].tile.address && k % feeds[i].operand->depth == 0)
      shared_read(emitter, &feeds[i].tile, &feeds[i].holder, product_depth(product, i, k),
                  feeds[i].values);
  for (int i = 0; i < layout_size(result); i++) {
    Coordinate at = layout_coordinate(result, i);
    if (at & linear_reach(fragment))
      continue;
    Atom atom = {.product = product};
    gather_fragment(&feeds[0].holder.layout, feeds[0].values, feeds[0].fragment,
                    (at & ALL_ROWS) | product_depth(product, 0, k), atom.a);
    gather_fragment(&feeds[1].holder.layout, feeds[1].values, feeds[1].fragment,
                    (at & ALL_COLUMNS) | ROW(k), atom.b);
    if (product->instruction->is_sparse)
      atom.indices = gather_indices(emitter, dot, at & ALL_ROWS, k);
    gather_fragment(result, sums, fragment, at, atom.c);
    multiply(emitter, &atom);
    scatter_fragment(result, sums, fragment, at, atom.c);
  }
}

// How much of k one trip of the loop covers. Registers cannot be indexed, so an operand in them
// leaves no choice.
static int unrolled_depth(const Op *dot) {
  const Product *product = dot->dot.product;
  int per_step =
      larger(layout_size(&product->result) >> product->instruction->c.registers.count, 1);
  int least = larger(product->operands[0].depth, product->operands[1].depth);
  int depth = larger(MOST_UNROLLED / larger(per_step, 16) * product->instruction->k, least);
  return value_is_shared(dot_left(dot)) && !product->instruction->is_sparse
             ? smaller(depth, product->k)
             : product->k;
}

void emit_register_product(Emitter *emitter, const Op *dot, void (*multiply)(Emitter *, Atom *)) {
  const Product *product = dot->dot.product;
  int count = layout_size(&product->result), depth = unrolled_depth(dot);
  Ref *sums =
      arena_copy(emitter->arena, registers_of(emitter, dot_accumulator(dot)), sizeof *sums * count);
  Feed feeds[2] = {open_feed(emitter, dot, 0), open_feed(emitter, dot, 1)};
  Loop loop = {0};
  if (depth < product->k) {
    loop = loop_begin(emitter, emit_int(emitter, 0), emit_int(emitter, product->k / depth), sums,
                      count);
    for (int i = 0; i < 2; i++)
      feeds[i].holder = holder_in_loop(emitter, &feeds[i].holder,
                                       product_depth(product, i, product->k - depth), &loop);
  }
  for (int k = 0; k < depth; k += product->instruction->k)
    emit_step(emitter, dot, feeds, k, sums, multiply);
  if (loop.head)
    loop_end(emitter, &loop, emit_int(emitter, 1), sums, false);
  emitter->registers[op_result(dot)->id] = sums;
}
