// A product whose instruction takes its operands in registers: step along k, fetch the factors'
// fragments, and repeat the instruction over the thread's part of the result.
#include "backends/llvm/products.h"

#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/shared.h"
#include "backends/llvm/words.h"

enum {
  MOST_UNROLLED = 512, // Instructions. A longer body only costs instruction cache and compile time.
  MOST_UNROLLED_STEPS = 32,
};

// Where a thread finds the fragments of a factor.
typedef struct FactorSource {
  Holder holder;
  Ref *registers; // The whole factor; or, if it is in shared memory, the step in hand.
  SharedTile shared;
} FactorSource;

SharedTile shared_factor(Emitter *emitter, const Product *product, DotOperand factor,
                         const Value *tile, FactorView view) {
  const MatrixOperand *operand = &product->instruction->operands[factor];
  return (SharedTile){.address = scalar_of(emitter, tile),
                      .offsets = buffer_view(tile->buffer, view.is_transposed),
                      .origin = view_origin(view),
                      .gap = tile->buffer->gap,
                      .stored = tile->buffer->type.element,
                      .held = operand->element,
                      .order = &operand->fragment.registers};
}

static FactorSource source_of(Emitter *emitter, const Op *dot, DotOperand factor) {
  const Value *tile = op_operand(dot, factor);
  const Product *product = op_product(dot);
  if (!value_is_shared(tile)) {
    int count = layout_size(tile->layout);
    Ref *registers =
        arena_copy(emitter->arena, registers_of(emitter, tile), sizeof *registers * count);
    if (product->factors[factor].conversion_cost) // It may have been fetched raw.
      emit_casts(emitter, registers, count, tile->type.element,
                 product->instruction->operands[factor].element);
    return (FactorSource){.holder = holder_of(emitter, tile), .registers = registers};
  }
  const Layout *step = &product->factors[factor].step;
  return (FactorSource){.holder = {*step, emitter->thread},
                        .registers = ARENA_ARRAY(emitter->arena, Ref, layout_size(step)),
                        .shared =
                            shared_factor(emitter, product, factor, tile, dot->dot.views[factor])};
}

void emit_fetch(Emitter *emitter, const Op *op) {
  const Fetch *fetch = &op->fetch;
  SharedTile tile =
      shared_factor(emitter, fetch->product, fetch->operand, op_operand(op, 0), fetch->view);
  tile.held = op_result(op)->type.element;
  Holder holder = holder_of(emitter, op_result(op));
  shared_read(emitter, &tile, &holder, product_depth(fetch->product, fetch->operand, fetch->k),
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
static Ref make_indices_valid(Emitter *emitter, Ref word) {
  enum { LOW_BITS_OF_SECOND_INDICES = 0x44444444 };
  enum { OR_WITH_MASKED_COMPLEMENT = 0xF2 }; // The table of a | (~b & c), which LLVM would split.
  Ref high_bits = LLVMBuildLShr(emitter->builder, word, emit_int(emitter, 1), "");
  return emit_pure(emitter, emitter->i32, PTX_LOGIC, "%v, %v, %v, %d;", word, high_bits,
                   emit_int(emitter, LOW_BITS_OF_SECOND_INDICES), OR_WITH_MASKED_COMPLEMENT);
}

Ref gather_indices(Emitter *emitter, const Op *dot, Coordinate rows, int k) {
  const MatrixOperand *operand = &op_product(dot)->instruction->indices;
  const Value *indices = dot_indices(dot);
  Ref pair[2];
  gather_fragment(indices->layout, registers_of(emitter, indices), &operand->fragment.registers,
                  rows | COLUMN(k / SPARSE_WORD_COLUMNS), pair);
  return make_indices_valid(emitter, word_pack(emitter, operand->element, pair, COUNT_OF(pair)));
}

// A factor's fragment for the instruction that gives the result at `at`.
static void gather_factor(const Product *product, const FactorSource *sources, DotOperand factor,
                          Coordinate at, int k, Ref *list) {
  Coordinate origin = (at & factor_result_bits(factor)) | product_depth(product, factor, k);
  gather_fragment(&sources[factor].holder.layout, sources[factor].registers,
                  &product->instruction->operands[factor].fragment.registers, origin, list);
}

// One read from shared memory may serve several steps.
static void read_factors(Emitter *emitter, const Op *dot, const FactorSource *sources, int k) {
  const Product *product = op_product(dot);
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    const FactorSource *source = &sources[factor];
    if (value_is_shared(op_operand(dot, factor)) && k % product->factors[factor].depth == 0)
      shared_read(emitter, &source->shared, &source->holder, product_depth(product, factor, k),
                  source->registers);
  }
}

static void multiply_step(Emitter *emitter, const Op *dot, const FactorSource *sources, int k,
                          Ref *sums, Multiply *multiply) {
  const Product *product = op_product(dot);
  const Layout *result = &product->result;
  const LinearMap *fragment = &product->instruction->accumulator.fragment.registers;
  for (int i = 0; i < layout_size(result); i++) {
    Coordinate at = layout_coordinate(result, i);
    bool starts_fragment = !(at & linear_reach(fragment));
    if (!starts_fragment)
      continue;
    Fragments fragments = {0};
    gather_factor(product, sources, DOT_LEFT, at, k, fragments.left);
    gather_factor(product, sources, DOT_RIGHT, at, k, fragments.right);
    if (matrix_is_sparse(product->instruction))
      fragments.indices = gather_indices(emitter, dot, at & ALL_ROWS, k);
    gather_fragment(result, sums, fragment, at, fragments.sums);
    multiply(emitter, product, &fragments);
    scatter_fragment(result, sums, fragment, at, fragments.sums);
  }
}

// How much of k one trip of the loop covers.
static int unrolled_depth(const Op *dot) {
  const Product *product = op_product(dot);
  const MatrixInstruction *row = product->instruction;
  // Registers cannot be indexed, so an operand in them leaves no choice.
  if (!value_is_shared(dot_left(dot)) || !value_is_shared(dot_right(dot)) || matrix_is_sparse(row))
    return product->k;
  int sums_per_instruction = 1 << row->accumulator.fragment.registers.count;
  int instructions_per_step = larger(layout_size(&product->result) / sums_per_instruction, 1);
  int steps = smaller(MOST_UNROLLED / instructions_per_step, MOST_UNROLLED_STEPS);
  int deepest_read = larger(product->factors[DOT_LEFT].depth, product->factors[DOT_RIGHT].depth);
  if (steps * row->k >= product->k)
    return product->k;
  int depth = larger((int)bits_highest((uint32_t)steps) * row->k, deepest_read);
  return smaller(depth, strip_width(product->k));
}

void emit_register_product(Emitter *emitter, const Op *dot, Multiply *multiply) {
  const Product *product = op_product(dot);
  int sum_count = layout_size(&product->result);
  Ref *sums = arena_copy(emitter->arena, registers_of(emitter, dot_accumulator(dot)),
                         sizeof *sums * sum_count);
  FactorSource sources[] = {source_of(emitter, dot, DOT_LEFT), source_of(emitter, dot, DOT_RIGHT)};
  int depth = larger(unrolled_depth(dot), 1), trips = product->k / depth;
  Loop loop = {0};
  if (trips > 1) {
    loop = loop_begin(emitter, emit_int(emitter, 0), emit_int(emitter, trips), sums, sum_count);
    for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
      Coordinate trip_bits = product_depth(product, factor, (bits_ceiling(trips) - 1) * depth);
      sources[factor].holder = holder_in_loop(emitter, &sources[factor].holder, trip_bits, &loop);
    }
  }
  for (int k = 0; k < depth; k += product->instruction->k) {
    read_factors(emitter, dot, sources, k);
    multiply_step(emitter, dot, sources, k, sums, multiply);
  }
  if (trips > 1)
    loop_end(emitter, &loop, emit_int(emitter, 1), sums, false);
  emitter->registers[op_result(dot)->id] = sums;
}
