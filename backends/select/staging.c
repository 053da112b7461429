// Gives a buffer to each tile that a dot reads from shared memory. A loaded tile goes straight
// there, and a computed one is shared where it is computed. A transposition becomes a way of
// reading the buffer.
#include "backends/common/product.h"
#include "backends/select/select.h"
#include "backends/select/tiles.h"

typedef struct Stager {
  Lowering *lowering;
  ValueMap shared; // For each tile, its copy in shared memory.
  bool *is_seen;
  int old_value_count;
} Stager;

enum { LEAST_PREFETCHED_ELEMENTS = 512 };

static Value *add_buffer(Lowering *lowering, Value *tile, Element element) {
  if (!value_is(tile, OP_LOAD) || value_is_shared(tile)) {
    Builder builder = builder_after_value(lowering->kernel, tile);
    tile = build(&builder, OP_SHARE, tile->type, tile, NULL, NULL);
  }
  value_set_buffer(tile, lowering_add_buffer(lowering, type_with(tile->type, element)));
  return tile;
}

static Value *stage(Stager *stager, Value *tile, Element element, int panel) {
  Value *shared = value_map_get(&stager->shared, tile);
  if (value_is_shared(shared) && shared->buffer->type.element == element &&
      shared->buffer->panel == panel)
    return shared;
  shared = add_buffer(stager->lowering, tile, element);
  shared->buffer->panel = panel;
  buffer_arrange(shared->buffer, false);
  value_map_set(&stager->shared, tile, shared);
  return shared;
}

// For a tile that is loaded one way and shared the other. Lanes lie along k as in the first
// operand's fragment and, for bytes, hold two rows each: ldmatrix and stmatrix then move it.
static Layout turning_layout(const Product *product, Type type) {
  const MatrixInstruction *instruction = product->instruction;
  int row = element_info[type.element].bytes == 1 ? 2 : 1;
  LinearMap threads = LINEAR_MAP(instruction->a.threads.images[0], instruction->a.threads.images[1],
                                 ROW(row), ROW(2 * row), ROW(4 * row));
  Coordinate left = type_bits(type) & ~ROW(8 * row - 1) & ~COLUMN(instruction->k - 1);
  for (; threads.count < bits_log2(product->query.warps * WARP_SIZE); left &= ~bits_highest(left))
    linear_append(&threads, bits_highest(left));
  return layout_of(threads, type);
}

// Shares a tile's transpose, with k in the order that the instruction sums it.
static Value *stage_turned(Lowering *lowering, const Op *dot, Value *tile) {
  const Product *product = dot->dot.product;
  Builder builder = builder_after_value(lowering->kernel, tile);
  Value *turned = build_transpose(&builder, tile);
  if (value_is(tile, OP_LOAD))
    turned->layout = lowering_keep_layout(lowering, turning_layout(product, turned->type));
  Value *shared = add_buffer(lowering, turned, tile->type.element);
  buffer_arrange(shared->buffer, true);
  LinearMap in_order = linear_compose(&shared->buffer->offsets, &product->depth_order);
  for (int i = 0; i < in_order.count; i++)
    shared->buffer->offsets.images[i] = in_order.images[i];
  REMARK(lowering, REMARK_APPLIED, dot->location, {.kind = SUBJECT_TRANSPOSITION},
         {REASON_READS_ONLY_ALONG_K, .element = tile->type.element});
  return shared;
}

static void stage_operand(Stager *stager, Op *dot, int index) {
  const Product *product = dot->dot.product;
  const Operand *wanted = &product->operands[index];
  Value *operand = op_operand(dot, index), *shared;
  bool transposes = value_is(operand, OP_TRANSPOSE);
  Value *tile = transposes ? op_operand(operand->op, 0) : operand;
  if (!wanted->is_shared && !value_is(tile, OP_LOAD) && !transposes)
    return;
  if (product->instruction->needs_k_major && transposes != (index == 1)) {
    shared = stage_turned(stager->lowering, dot, tile);
    transposes = !transposes;
  } else {
    bool widens = stager->lowering->choices.widens;
    shared = stage(stager, tile, widens ? product->instruction->operand : tile->type.element,
                   wanted->panel);
    if (wanted->is_swizzled)
      buffer_arrange(shared->buffer, true);
  }
  shared->buffer->feeds_async |= product_family(product)->is_async;
  op_set_operand(dot, index, shared);
  dot->dot.transposes[index] = transposes;
}

// Returns whether it was seen before. What staging made leads straight to older values.
static bool mark_seen(Stager *stager, const Value *value) {
  if (value->id >= stager->old_value_count)
    return false;
  bool was_seen = stager->is_seen[value->id];
  stager->is_seen[value->id] = true;
  return was_seen;
}

// Loads that an operand is computed from, in the same loop, also gain from running ahead.
static void stage_sources(Stager *stager, const Op *dot, Value *operand) {
  Arena *arena = stager->lowering->arena;
  ValueList left = {0};
  LIST_PUSH(arena, &left, operand);
  while (left.count) {
    Value *value = left.items[--left.count];
    const Op *op = value->op;
    if (!op || op->block != dot->block || mark_seen(stager, value))
      continue;
    if (op->code == OP_LOAD && !value_is_shared(value) &&
        value->type.rows * value->type.columns >= LEAST_PREFETCHED_ELEMENTS &&
        op->slice.width * element_info[value->type.element].bytes >=
            copy_instructions[COPY_ASYNC].least_bytes)
      buffer_arrange(stage(stager, value, value->type.element, 0)->buffer, true);
    if (op_is(op, ELEMENTWISE) || op->code == OP_TRANSPOSE || op->code == OP_PICK ||
        op->code == OP_SHARE)
      for (int i = op->operands.count - 1; i >= 0; i--)
        LIST_PUSH(arena, &left, op_operand(op, i));
  }
}

// Whatever else uses a tile that is now loaded into shared memory reads it from there.
static void unshare_other_uses(Kernel *kernel) {
  WALK_OPS(op, kernel->top) {
    for (int i = op_is(op, ANY_DOT) ? DOT_ACCUMULATOR : 0; i < op->operands.count; i++) {
      Value *value = op_operand(op, i);
      Builder builder = builder_before(kernel, op);
      if (value_is_shared(value))
        op_set_operand(op, i, build(&builder, OP_UNSHARE, value->type, value, NULL, NULL));
    }
  }
}

void stage_operands(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  Stager stager = {lowering,
                   {.arena = lowering->arena},
                   ARENA_ARRAY(lowering->arena, bool, kernel->value_count),
                   kernel->value_count};
  WALK_OPS(op, kernel->top) {
    for (int i = 0; op_is(op, ANY_DOT) && i < 2; i++)
      stage_operand(&stager, op, i);
  }
  WALK_OPS(op, kernel->top) {
    if (op_is(op, ANY_DOT) && op->block->owner->code == OP_FOR &&
        lowering->choices.copy >= COPY_ASYNC && lowering->choices.stages > 1)
      for (int i = 0; i < op->operands.count; i++)
        if (i != DOT_ACCUMULATOR)
          stage_sources(&stager, op, op_operand(op, i));
  }
  ir_remove_dead(kernel);
  unshare_other_uses(kernel);
}
