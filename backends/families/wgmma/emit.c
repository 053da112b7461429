// A whole product is one piece of assembly, from its fence to its commit, so that LLVM can put no
// access to the accumulators in between.
#include "backends/families/wgmma/wgmma.h"
#include "backends/llvm/assembly.h"

// The PTX manual's "Matrix Descriptor Format": addresses and offsets count units of 16 bytes.
enum {
  ADDRESS_MASK = 0x3FFFF,
  UNIT_BITS = 4,
  LEADING_SHIFT = 16,
  STRIDE_SHIFT = 32,
  SWIZZLE_SHIFT = 62,
  CORE_ROWS = 8
};

enum { HALF_ONES = 0x3C003C00, FRAGMENT_WORDS = 4 };

typedef struct Described {
  LinearMap offsets;
  Ref first; // The descriptor of this warpgroup's part of the operand.
} Described;

static bool is_k_major(const Op *dot, int index) {
  return dot->dot.transposes[index] == (index == 1);
}

static Described describe(Emitter *emitter, const Op *dot, int index) {
  const Value *operand = op_operand(dot, index);
  const Buffer *buffer = operand->buffer;
  Described described = {.offsets = buffer_view(buffer, dot->dot.transposes[index])};
  LinearMap warps = {0};
  const LinearMap *threads = &dot->dot.product->result.threads;
  for (int i = LANE_BITS; i < threads->count; i++) {
    bool is_within_group = i < dot->dot.product->instruction->c.threads.count;
    linear_append(&warps, is_within_group
                              ? 0
                              : linear_apply(&described.offsets,
                                             threads->images[i] & coordinate_axis(index)));
  }
  LLVMBuilderRef builder = emitter->builder;
  Ref own = emit_linear(emitter, &warps, emitter->warp);
  if (emitter->lowering->entry.cluster >
      1) // The high bits of addresses then hold the block's rank.
    own = LLVMBuildSub(builder, own,
                       LLVMBuildAnd(builder, emitter->shared, emit_int(emitter, ~ADDRESS_MASK), ""),
                       "");
  Ref address = LLVMBuildAdd(builder, scalar_of(emitter, operand), own, "");

  // The leading offset leads to the next panel; a k-major instruction stays within one.
  int leading = is_k_major(dot, index) ? 1 : buffer->type.rows * buffer->span >> UNIT_BITS;
  Ref low = emit_add(emitter, LLVMBuildLShr(builder, address, emit_int(emitter, UNIT_BITS), ""),
                     leading << LEADING_SHIFT);
  uint64_t swizzle = 1 + bits_log2(WIDEST_SWIZZLE / buffer->span);
  uint64_t high = swizzle << SWIZZLE_SHIFT | (uint64_t)(CORE_ROWS * buffer->span >> UNIT_BITS)
                                                 << STRIDE_SHIFT;
  described.first = LLVMBuildOr(builder, LLVMBuildZExt(builder, low, emitter->i64, ""),
                                LLVMConstInt(emitter->i64, high, false), "");
  return described;
}

// One sum of 64 bits takes fewer machine instructions than setting each half.
static Ref descriptor_at(Emitter *emitter, const Described *described, Coordinate at) {
  Ref step = LLVMConstInt(emitter->i64, linear_apply(&described->offsets, at) >> UNIT_BITS, false);
  return LLVMBuildAdd(emitter->builder, described->first, step, "");
}

// Whether a tile may still be in the registers that a product accumulated it in. If one of those is
// an operand, ptxas serialises the products, so it gets a copy that it cannot see through.
static bool is_accumulator(const Value *tile) {
  while (!tile->op || op_has_regions(tile->op)) { // Follows what a region carries.
    const Op *owner = tile->op ? tile->op : tile->block->owner;
    Value *const *values = tile->op ? owner->results.items : loop_current_values(owner);
    int index = 0;
    while (values[index] != tile)
      index++;
    const Value *yielded = op_operand(op_region(owner, 0)->last, index);
    if (!yielded->op)
      return false;
    tile = yielded;
  }
  return value_is(tile, OP_DOT_WAIT);
}

// Zero, in a form that ptxas cannot fold or match with that of another `number`.
static Ref hidden_zero(Emitter *emitter, int number) {
  enum { WARP_NUMBER_BITS = 5 };
  return LLVMBuildAnd(emitter->builder, emitter->warp,
                      emit_int(emitter, (int64_t)number << WARP_NUMBER_BITS), "");
}

static void gather_left_words(Emitter *emitter, const Op *dot, Coordinate origin,
                              Ref words[FRAGMENT_WORDS]) {
  const MatrixInstruction *instruction = dot->dot.product->instruction;
  const Value *operand = dot_left(dot);
  Piece piece = piece_of(emitter, instruction->operand, 1 << instruction->a.registers.count);
  Ref elements[WIDEST_ACCESS];
  gather_fragment(operand->layout, registers_of(emitter, operand), &instruction->a.registers,
                  origin, elements);
  piece_pack(emitter, &piece, elements, words);
  bool needs_hiding = is_accumulator(operand) || operand == dot_accumulator(dot);
  for (int i = 0; needs_hiding && i < FRAGMENT_WORDS; i++)
    words[i] = emit_pure(emitter, emitter->i32, PTX_MULTIPLY_PAIR, "%v, %v;", words[i],
                         emit_int(emitter, HALF_ONES));
}

// The rows of the first operand that differ between a warpgroup's instructions.
static Coordinate row_blocks(const Product *product) {
  return product->result.registers & ALL_ROWS & ~linear_reach(&product->instruction->c.registers);
}

// Where the copy of a fragment starts, among the registers that copy_left_operand declares.
static int left_register(const Product *product, int k, Coordinate at) {
  LinearMap blocks = linear_spread(row_blocks(product));
  int fragment = k / product->instruction->k << blocks.count;
  for (int i = 0; i < blocks.count; i++)
    fragment |= at & blocks.images[i] ? 1 << i : 0;
  return fragment * FRAGMENT_WORDS;
}

// Nothing may touch a first operand's registers, even to read them, until the wait. Other values
// may share them, so the instructions get registers of their own. ptxas removes the moves.
static void copy_left_operand(Assembly *assembly, const Op *dot) {
  Emitter *emitter = assembly->emitter;
  const Product *product = dot->dot.product;
  assembly_append(assembly, "\n\t.reg .b32 left<%d>;", left_register(product, product->k, 0));
  for (int k = 0; k < product->k; k += product->instruction->k)
    for (int block = 0; block < 1 << bits_count(row_blocks(product)); block++) {
      Coordinate at = bits_spread((uint32_t)block, row_blocks(product));
      Ref words[FRAGMENT_WORDS];
      gather_left_words(emitter, dot, at | product_depth(product, 0, k), words);
      // If all rows are alike, ptxas merges the blocks' instructions, and must then serialise them.
      if (block && !k)
        words[0] = LLVMBuildOr(emitter->builder, words[0], hidden_zero(emitter, block), "");
      for (int i = 0; i < FRAGMENT_WORDS; i++)
        assembly_add(assembly, NULL, PTX_MOVE, " left%d, %v;", left_register(product, k, at) + i,
                     words[i]);
    }
}

static void append_left_fragment(Assembly *assembly, int first) {
  assembly_append(assembly, "{left%d, left%d, left%d, left%d}", first, first + 1, first + 2,
                  first + 3);
}

// The accumulators in the order of the instructions' operand lists, one instruction after another.
static LinearMap accumulator_order(const Product *product, int *per_instruction) {
  LinearMap order = product->instruction->c.registers;
  for (int column = product->instruction->n; column < product->instruction_n; column *= 2)
    linear_append(&order, COLUMN(column));
  *per_instruction = 1 << order.count;
  for (Coordinate left = product->result.registers & ~linear_reach(&order); left; left &= left - 1)
    linear_append(&order, bits_lowest(left));
  return order;
}

// Whether to add to the accumulator; for floats, the operands' signs; for 16-bit ones, which of
// those in shared memory are transposed.
static void append_modes(Assembly *assembly, const Op *dot, bool adds) {
  const MatrixInstruction *instruction = dot->dot.product->instruction;
  assembly_append(assembly, ", %d%s", adds,
                  element_info[instruction->operand].is_float ? ", 1, 1" : "");
  for (int i = 0; i < 2 && !instruction->needs_k_major; i++)
    if (value_is_shared(op_operand(dot, i)))
      assembly_append(assembly, ", %d", !is_k_major(dot, i));
  assembly_append(assembly, ";");
}

static void add_instructions(Assembly *assembly, const Op *dot, const LinearMap *order,
                             int per_instruction) {
  Emitter *emitter = assembly->emitter;
  const Product *product = dot->dot.product;
  bool is_shared = value_is_shared(dot_left(dot));
  Described a = is_shared ? describe(emitter, dot, 0) : (Described){0},
            b = describe(emitter, dot, 1);
  int per_word = layout_size(&product->result) / assembly->result_count;
  for (int k = 0; k < product->k; k += product->instruction->k)
    for (int first = 0; first < layout_size(&product->result); first += per_instruction) {
      Coordinate at = linear_apply(order, (uint32_t)first);
      Coordinate in_a = (at & ALL_ROWS) | product_depth(product, 0, k);
      assembly_add_matrix(assembly, product, "\n\t\t%o,\n\t\t", first / per_word,
                          per_instruction / per_word);
      if (is_shared)
        assembly_append(assembly, "%v", descriptor_at(emitter, &a, in_a));
      else
        append_left_fragment(assembly, left_register(product, k, at));
      assembly_append(assembly, ", %v", descriptor_at(emitter, &b, (at & ALL_COLUMNS) | ROW(k)));
      if (product->instruction->is_sparse)
        assembly_append(assembly, ", %v, 0", gather_indices(emitter, dot, at & ALL_ROWS, k));
      append_modes(assembly, dot, k || assembly->initial);
    }
}

static void emit(Emitter *emitter, const Op *dot) {
  const Product *product = dot->dot.product;
  const Value *accumulator = dot_accumulator(dot);
  int per_instruction = 0;
  LinearMap order = accumulator_order(product, &per_instruction);
  Piece all = piece_of(emitter, accumulator->type.element, layout_size(&product->result));
  Ref *sums = ARENA_ARRAY(emitter->arena, Ref, all.count);
  Ref *words = ARENA_ARRAY(emitter->arena, Ref, all.word_count);
  gather_fragment(&product->result, registers_of(emitter, accumulator), &order, 0, sums);
  piece_pack(emitter, &all, sums, words);
  Assembly assembly = assembly_begin(emitter, all.word, all.word_count,
                                     value_is_number(accumulator, 0) ? NULL : words);
  bool has_left_registers = !value_is_shared(dot_left(dot));
  if (has_left_registers) {
    assembly_append(&assembly, "{");
    copy_left_operand(&assembly, dot);
  }
  assembly_add(&assembly, NULL, PTX_WGMMA_FENCE, ";");
  add_instructions(&assembly, dot, &order, per_instruction);
  assembly_add(&assembly, NULL, PTX_WGMMA_COMMIT, ";");
  assembly_append(&assembly, has_left_registers ? "\n\t}" : "");
  assembly_finish(&assembly, words);
  piece_unpack(emitter, &all, words, sums);
  scatter_fragment(&product->result, define_registers(emitter, op_result(dot)), &order, 0, sums);
}

// ptxas hoists a wait to the top of its basic block, above the very work that should overlap the
// product. A loop that is never entered, though ptxas cannot know it, keeps the wait in its place.
static void end_basic_block(Emitter *emitter) {
  Ref never = LLVMBuildICmp(emitter->builder, LLVMIntSLT, emitter->warp, emit_int(emitter, 0), "");
  Assembly assembly = assembly_begin(emitter, NULL, 0, NULL);
  assembly_append(&assembly, "{\n\tnever:");
  assembly_add(&assembly, never, PTX_SLEEP, " 0;");
  assembly_add(&assembly, never, PTX_BRANCH, " never;\n\t}");
  assembly_finish(&assembly, NULL);
}

typedef LIST(Ref) Words;

static Piece piece_of_tile(Emitter *emitter, const Value *tile) {
  return piece_of(emitter, tile->type.element, value_size(tile));
}

static void push_words(Emitter *emitter, Words *words, const Value *tile) {
  Piece piece = piece_of_tile(emitter, tile);
  for (int i = 0; i < piece.word_count; i++)
    LIST_PUSH(emitter->arena, words, NULL);
  piece_pack(emitter, &piece, registers_of(emitter, tile),
             words->items + words->count - piece.word_count);
}

// ptxas would see through a move.
void emit_duplicate(Emitter *emitter, const Op *op) {
  LLVMBuilderRef builder = emitter->builder;
  const Value *tile = op_result(op);
  Piece piece = piece_of_tile(emitter, tile);
  Ref zero = hidden_zero(emitter, tile->id);
  Words words = {0};
  push_words(emitter, &words, op_operand(op, 0));
  for (int i = 0; i < words.count; i++) {
    Ref bits = LLVMBuildBitCast(builder, words.items[i], emitter->i32, "");
    words.items[i] =
        LLVMBuildBitCast(builder, LLVMBuildOr(builder, bits, zero, ""), piece.word, "");
  }
  piece_unpack(emitter, &piece, words.items, define_registers(emitter, tile));
}

// The landed tiles pass through empty assembly after the wait, so that no read of them can move
// above it. They cannot pass through the wait itself: LLVM may copy what assembly changes, and puts
// those copies just before it.
void emit_product_wait(Emitter *emitter, const Op *op) {
  if (op->dot_wait.follows_work)
    end_basic_block(emitter);
  Assembly wait = assembly_begin(emitter, NULL, 0, NULL);
  assembly_add(&wait, NULL, PTX_WGMMA_WAIT, " %d;", op->dot_wait.pending);
  assembly_finish(&wait, NULL);
  Words landed = {0};
  for (int i = 0; i < op->results.count; i++)
    push_words(emitter, &landed, op_operand(op, i));
  Assembly passage = assembly_begin(emitter, NULL, landed.count, landed.items);
  assembly_finish(&passage, landed.items);
  for (int i = 0, first = 0; i < op->results.count; i++) {
    Piece piece = piece_of_tile(emitter, op->results.items[i]);
    piece_unpack(emitter, &piece, landed.items + first,
                 define_registers(emitter, op->results.items[i]));
    first += piece.word_count;
  }
}

const Family wgmma_family = {.arrange = wgmma_arrange, .emit = emit, .is_async = true};
