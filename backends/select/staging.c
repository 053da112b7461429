// Gives a buffer to each tile that a dot or a take reads from shared memory. A loaded tile goes
// straight there, and a computed one is shared where it is computed. A transposition or a part
// (parts.h) becomes a way of reading the buffer. Of a converted factor (converted.h), only the raw
// tiles get buffers.
#include "backends/common/product.h"
#include "backends/select/converted.h"
#include "backends/select/parts.h"
#include "backends/select/select.h"
#include "backends/select/turning.h"
#include "ir/build_tiles.h"

typedef struct Stager {
  Lowering *lowering;
  ValueMap shared; // For each tile, its latest copy in shared memory.
  bool *is_seen;   // By id, for the values from before the pass.
  int old_value_count;
} Stager;

enum { LEAST_PREFETCHED_ELEMENTS = 512 };

// ---- Buffers

// The tile in a buffer of its own, which is not arranged yet.
static Value *put_in_new_buffer(Lowering *lowering, Value *tile, Element element) {
  bool is_loaded_straight = value_is(tile, OP_LOAD) && !value_is_shared(tile);
  if (!is_loaded_straight) {
    Builder builder = builder_after_value(lowering->kernel, tile);
    tile = build(&builder, OP_SHARE, tile->type, tile, NULL, NULL);
  }
  value_set_buffer(tile, lowering_add_buffer(lowering, type_with(tile->type, element)));
  return tile;
}

static bool can_reuse(const Buffer *buffer, Element element, int panel_columns) {
  int fixed_bytes = buffer->panels.is_fixed ? buffer->panels.row_bytes : 0;
  return buffer->type.element == element && !buffer->panels.is_pitched &&
         fixed_bytes == panel_columns * element_info[element].bytes;
}

// The tile in shared memory, as `element`s, and in plain panels unless `panel_columns` is 0.
static Value *put_in_buffer(Stager *stager, Value *tile, Element element, int panel_columns) {
  Value *shared = value_map_get(&stager->shared, tile);
  if (value_is_shared(shared) && can_reuse(shared->buffer, element, panel_columns))
    return shared;
  shared = put_in_new_buffer(stager->lowering, tile, element);
  if (panel_columns)
    buffer_fix_panels(shared->buffer, panel_columns);
  else
    buffer_arrange(shared->buffer, false);
  value_map_set(&stager->shared, tile, shared);
  return shared;
}

// ---- A dot's factors

static Value *put_as_it_lies(Stager *stager, const Product *product, DotOperand factor,
                             Value *tile) {
  const ProductFactor *wanted = &product->factors[factor];
  Element element = stager->lowering->choices.widens
                        ? product->instruction->operands[factor].element
                        : tile->type.element;
  Value *shared = put_in_buffer(stager, tile, element, wanted->panel_columns);
  if (wanted->is_swizzled)
    buffer_arrange(shared->buffer, true);
  if (wanted->widest_panel)
    buffer_narrow_panels(shared->buffer, wanted->widest_panel);
  return shared;
}

// A load that is only cast to a type of the same size has the fragments of a plain factor. So a
// product that reads those by steps can take it raw, and cast each step. False if this is not one.
static bool stage_raw_factor(Stager *stager, Op *dot, DotOperand factor) {
  const Product *product = op_product(dot);
  Value *tile = op_operand(dot, factor);
  int bits = element_info[tile->type.element].bits, casts = 0;
  bool is_transposed = false;
  for (; value_is(tile, OP_CAST) || value_is(tile, OP_TRANSPOSE); tile = op_operand(tile->op, 0)) {
    casts += value_is(tile, OP_CAST);
    is_transposed ^= value_is(tile, OP_TRANSPOSE);
  }
  if (!product->family->can_fetch_ahead || casts != 1 || !value_is(tile, OP_LOAD) ||
      element_info[tile->type.element].bits != bits)
    return false;
  Value *shared = put_in_buffer(stager, tile, tile->type.element, 0);
  buffer_arrange(shared->buffer, true);
  op_set_operand(dot, factor, shared);
  dot->dot.views[factor].is_transposed = is_transposed;
  return true;
}

// The same elements, in a buffer of the tile's transposition.
static FactorView view_of_turned(FactorView view) {
  return (FactorView){!view.is_transposed, view.columns, view.rows,
                      coordinate_transpose(view.origin)};
}

static void stage_factor(Stager *stager, Op *dot, DotOperand factor) {
  const Product *product = op_product(dot);
  if (product->factors[factor].conversion_cost && stage_raw_factor(stager, dot, factor))
    return;
  Value *tile = op_operand(dot, factor);
  bool is_transposed = value_is(tile, OP_TRANSPOSE);
  tile = value_untransposed(tile);
  FactorView view = {.is_transposed = is_transposed};
  if (value_is_factor_part(tile)) {
    view = (FactorView){is_transposed, tile->type.rows, tile->type.columns, tile->op->take.origin};
    tile = take_source(tile->op);
    REMARK(stager->lowering, REMARK_APPLIED, dot->location, {.kind = SUBJECT_PART});
  }
  bool stays_in_registers =
      !product->factors[factor].is_shared && !value_is(tile, OP_LOAD) && !is_transposed;
  if (stays_in_registers || product->factors[factor].conversion_cost)
    return;

  Major needed = product->instruction->operands[factor].major;
  bool must_turn = needed != ANY_MAJOR && needed != factor_major(factor, is_transposed);
  Value *shared = must_turn ? put_turned(stager->lowering, dot, tile)
                            : put_as_it_lies(stager, product, factor, tile);
  shared->buffer->feeds_async |= product->instruction->is_async;
  op_set_operand(dot, factor, shared);
  dot->dot.views[factor] = must_turn ? view_of_turned(view) : view;
  // A descriptor that reads across k starts on a whole panel.
  bool reads_across_k = !must_turn && factor_major(factor, is_transposed) != K_MAJOR;
  if (view.rows && reads_across_k && product->instruction->is_async)
    buffer_narrow_panels(shared->buffer, strip_width(view.columns));
}

// ---- The tiles that are taken from

static bool fits_in_lanes(const Lowering *lowering, Type table) {
  return platform_has(lowering->platform, PTX_SHUFFLE_FROM) && !type_strip_bits(table) &&
         table.rows * table.columns <= WARP_SIZE;
}

static void stage_tables(Lowering *lowering) {
  ValueMap shared = {.arena = lowering->arena};
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code != OP_TAKE || (op->take.is_part && is_only_a_factor(op_result(op))))
      continue;
    Value *table = take_source(op);
    bool stays_in_registers = fits_in_lanes(lowering, table->type);
    REMARK(lowering, REMARK_APPLIED, op->location,
           {.kind = stays_in_registers ? SUBJECT_LANE_TABLE : SUBJECT_LOOK_UP});
    if (stays_in_registers)
      continue;
    if (!value_map_has(&shared, table)) {
      value_map_set(&shared, table, put_in_new_buffer(lowering, table, table->type.element));
      buffer_fix_pitch(value_map_get(&shared, table)->buffer);
    }
    op->code = OP_LOOK_UP;
    op_set_operand(op, TAKE_SOURCE, value_map_get(&shared, table));
  }
}

// ---- The loads that an operand is computed from, which in a loop also gain from running ahead

// Returns whether it was seen before. What staging made leads straight to older values.
static bool mark_seen(Stager *stager, const Value *value) {
  if (value->id >= stager->old_value_count)
    return false;
  bool was_seen = stager->is_seen[value->id];
  stager->is_seen[value->id] = true;
  return was_seen;
}

// Fragments read a tensor badly, so a converted factor's tiles are staged however they are copied.
static bool is_worth_staging(const Value *tile, bool is_converted) {
  if (!value_is(tile, OP_LOAD) || value_is_shared(tile))
    return false;
  if (is_converted && tile->type.rows > 1 && tile->type.columns > 1)
    return true;
  int piece_bytes = tile->op->slice.width * element_info[tile->type.element].bytes;
  return tile->type.rows * tile->type.columns >= LEAST_PREFETCHED_ELEMENTS &&
         piece_bytes >= copy_instructions[COPY_ASYNC].least_bytes;
}

static bool passes_elements_on(const Op *op) {
  return op_is(op, ELEMENTWISE) || op->code == OP_TRANSPOSE || op->code == OP_PICK ||
         op->code == OP_TAKE || op->code == OP_LOOK_UP || op->code == OP_SHARE;
}

static void stage_sources(Stager *stager, const Block *body, Value *operand, bool is_converted) {
  Arena *arena = stager->lowering->arena;
  ValueList pending = {0};
  LIST_PUSH(arena, &pending, operand);
  while (pending.count) {
    Value *value = pending.items[--pending.count];
    const Op *op = value->op;
    if (!op || op->block != body || mark_seen(stager, value))
      continue;
    if (is_worth_staging(value, is_converted))
      buffer_arrange(put_in_buffer(stager, value, value->type.element, 0)->buffer, true);
    if (passes_elements_on(op))
      for (int i = op->operands.count - 1; i >= 0; i--) // So that the first is visited first.
        LIST_PUSH(arena, &pending, op_operand(op, i));
  }
}

static void stage_sources_in_loops(Stager *stager) {
  WALK_OPS(op, stager->lowering->kernel->top) {
    if (!op_is(op, ANY_DOT))
      continue;
    bool runs_ahead = loads_run_ahead(stager->lowering) && op->block->owner->code == OP_FOR;
    for (int i = 0; i < op->operands.count; i++) {
      bool is_converted = i < DOT_FACTOR_COUNT && op_product(op)->factors[i].conversion_cost;
      if (is_converted || (runs_ahead && i != DOT_ACCUMULATOR))
        stage_sources(stager, op->block, op_operand(op, i), is_converted);
    }
  }
}

// ---- The pass

// Whatever else uses a tile that is now loaded into shared memory reads it from there.
static void unshare_other_uses(Kernel *kernel) {
  WALK_OPS(op, kernel->top) {
    for (int i = 0; i < op->operands.count; i++) {
      Value *value = op_operand(op, i);
      bool is_factor = op_is(op, ANY_DOT) && i < DOT_FACTOR_COUNT;
      bool is_table = op->code == OP_LOOK_UP && i == TAKE_SOURCE;
      if (!value_is_shared(value) || is_factor || is_table)
        continue;
      Builder builder = builder_before(kernel, op);
      op_set_operand(op, i, build(&builder, OP_UNSHARE, value->type, value, NULL, NULL));
    }
  }
}

void stage_operands(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  Stager stager = {.lowering = lowering,
                   .shared = {.arena = lowering->arena},
                   .is_seen = ARENA_ARRAY(lowering->arena, bool, kernel->value_count),
                   .old_value_count = kernel->value_count};
  stage_tables(lowering);
  WALK_OPS(op, kernel->top) {
    if (op_is(op, ANY_DOT)) {
      stage_factor(&stager, op, DOT_LEFT);
      stage_factor(&stager, op, DOT_RIGHT);
    }
  }
  stage_sources_in_loops(&stager);
  ir_remove_dead(kernel);
  unshare_other_uses(kernel);
}
