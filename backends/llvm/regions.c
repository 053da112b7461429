// The ops `for` and `if`. The values that cross the edges of their regions become phis.
#include "backends/llvm/assembly.h"
#include "backends/llvm/control.h"
#include "backends/llvm/listing.h"
#include "backends/llvm/ops.h"
#include "backends/llvm/permute.h"
#include "backends/llvm/products.h"
#include "backends/llvm/words.h"

// The registers of the values that cross an edge, with narrow elements packed.
typedef struct Words {
  Ref *items;
  int count;
} Words;

// The register bits along which instructions pack a tile's narrow elements into a word: the first
// of the axis along which the thread holds the longer run.
static LinearMap word_bits(const Value *value) {
  int per_word = 4 / element_info[value->type.element].bytes;
  LinearMap bits = {0};
  if (value->type.element == ELEMENT_BOOL || per_word < 2 || value_size(value) % per_word)
    return bits;
  Layout turned = layout_transpose(value->layout);
  bool runs_along_rows = layout_run(value->layout, per_word) >= layout_run(&turned, per_word);
  Coordinate preferred = runs_along_rows ? ALL_COLUMNS : ALL_ROWS;
  for (int i = 0; i < bits_log2(per_word); i++) {
    Coordinate unused = layout_even_bits(value->layout) & ~linear_reach(&bits);
    linear_append(&bits, bits_lowest(unused & preferred ? unused & preferred : unused));
  }
  return bits;
}

// How a value's registers fall into words.
typedef struct Packing {
  Layout layout;
  LinearMap bits; // Within a word.
  Layout starts;  // Of the words' first elements.
} Packing;

static Packing packing_of(const Emitter *emitter, const Value *value) {
  Packing packing = {.layout = holder_of(emitter, value).layout, .bits = word_bits(value)};
  packing.starts = packing.layout;
  packing.starts.registers &= ~linear_reach(&packing.bits);
  return packing;
}

static Ref pack_word(Emitter *emitter, const Value *value, const Packing *packing, int index) {
  Ref elements[4];
  gather_fragment(&packing->layout, registers_of(emitter, value), &packing->bits,
                  layout_coordinate(&packing->starts, index), elements);
  if (!packing->bits.count)
    return elements[0];
  return word_pack(emitter, value->type.element, elements, 1 << packing->bits.count);
}

static void unpack_word(Emitter *emitter, const Value *value, const Packing *packing, int index,
                        Ref word) {
  Ref elements[4] = {word};
  if (packing->bits.count)
    word_unpack(emitter, value->type.element, word, elements, 1 << packing->bits.count);
  scatter_fragment(&packing->layout, registers_of(emitter, value), &packing->bits,
                   layout_coordinate(&packing->starts, index), elements);
}

static Words pack_values(Emitter *emitter, Value *const *values, int count) {
  int most = 0;
  for (int i = 0; i < count; i++)
    most += value_size(values[i]);
  Words words = {.items = ARENA_ARRAY(emitter->arena, Ref, most)};
  for (int i = 0; i < count; i++) {
    Packing packing = packing_of(emitter, values[i]);
    for (int j = 0; j < layout_size(&packing.starts); j++)
      words.items[words.count++] = pack_word(emitter, values[i], &packing, j);
  }
  return words;
}

static Words pack_yielded(Emitter *emitter, const Block *region) {
  const ValueList *yielded = &region_yield(region)->operands;
  return pack_values(emitter, yielded->items, yielded->count);
}

// Defines the values' registers.
static void unpack_values(Emitter *emitter, Words words, Value *const *values, int count) {
  const Ref *word = words.items;
  for (int i = 0; i < count; i++) {
    define_registers(emitter, values[i]);
    Packing packing = packing_of(emitter, values[i]);
    for (int j = 0; j < layout_size(&packing.starts); j++)
      unpack_word(emitter, values[i], &packing, j, *word++);
  }
}

static void comment_on_body(Emitter *emitter, const Op *loop) {
  static const char *const details[] = {
      [LOOP_PLAIN] = "",
      [LOOP_STEADY] = ", in its steady state",
      [LOOP_PROLOGUE] = ", for the first fills",
      [LOOP_OVER_GRID] = ", for each of this block's grid points",
  };
  emit_comment(emitter, "%s%s", loop == emitter->main_loop ? COMMENT_MAIN_LOOP : "the loop's body",
               details[loop->loop.kind]);
}

// A loop that works on a ring has been scheduled already.
static bool may_unroll(const Op *loop) {
  WALK_OPS(op, loop_body(loop)) {
    if (op_ring(op))
      return false;
  }
  return !op_is_grid_loop(loop);
}

void emit_for(Emitter *emitter, const Op *op) {
  int count = loop_carried_count(op);
  Words words = pack_values(emitter, loop_initial_values(op), count);
  Loop loop = loop_begin(emitter, scalar_of(emitter, loop_from(op)),
                         scalar_of(emitter, loop_to(op)), words.items, words.count);
  *define_registers(emitter, loop_index(op)) = loop.index;
  unpack_values(emitter, words, loop_current_values(op), count);
  comment_on_body(emitter, op);
  emit_block(emitter, loop_body(op));

  words = pack_yielded(emitter, loop_body(op));
  for (int i = 0; i < words.count; i++)
    words.items[i] = word_shift_late(emitter, words.items[i]);
  Ref step = op_is_grid_loop(op) ? emit_block_count(emitter) : emit_int(emitter, 1);
  loop_end(emitter, &loop, step, words.items, may_unroll(op));
  unpack_values(emitter, words, op->results.items, count);
  emit_comment(emitter, "after the loop");
}

// One side of a branch, as it reaches the code after both.
typedef struct Side {
  Words words;
  LLVMBasicBlockRef end;
} Side;

static Side emit_side(Emitter *emitter, const Block *region, LLVMBasicBlockRef after) {
  emit_block(emitter, region);
  Words words = pack_yielded(emitter, region);
  LLVMBasicBlockRef end = LLVMGetInsertBlock(emitter->builder);
  LLVMBuildBr(emitter->builder, after);
  return (Side){words, end};
}

static Words merge_sides(Emitter *emitter, Side first, Side second) {
  Words merged = {ARENA_ARRAY(emitter->arena, Ref, first.words.count), first.words.count};
  for (int i = 0; i < first.words.count; i++) {
    Ref word = first.words.items[i];
    if (word != second.words.items[i]) {
      word = new_phi(emitter, word, first.end);
      LLVMAddIncoming(word, &second.words.items[i], &second.end, 1);
    }
    merged.items[i] = word;
  }
  return merged;
}

void emit_if(Emitter *emitter, const Op *op) {
  LLVMBasicBlockRef otherwise = emit_branch(emitter, scalar_of(emitter, branch_condition(op)));
  LLVMBasicBlockRef after = new_block(emitter);
  Side then_side = emit_side(emitter, branch_then(op), after);
  continue_in(emitter, otherwise);
  Side else_side = emit_side(emitter, branch_else(op), after);
  continue_in(emitter, after);
  unpack_values(emitter, merge_sides(emitter, then_side, else_side), op->results.items,
                op->results.count);
}
