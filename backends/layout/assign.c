// Gives every register tile a layout, then converts where a user needs another.
//
// Layouts start at the dots and spread forward to results and backward to operands. A group of
// tiles that no dot reaches takes the layout that suits its largest access. A tile made only of
// scalars and `iota` has no layout of its own: it is computed afresh for each user.
#include "backends/common/product.h"
#include "backends/layout/layout.h"

enum { MOST_GATHERED = 8 };

typedef struct Wanted {
  Value *tile;
  const Layout *layout;
} Wanted;

typedef struct Assigner {
  Lowering *lowering;
  Block *root;
  int value_count;     // Before the pass.
  bool *is_free;       // It is computed afresh for each user.
  bool *is_picked;     // It leads to a pick, which will give it a layout.
  ValueList *versions; // Its conversions or copies so far.
  LIST(Wanted) path;   // Free tiles that wait for an operand. It can be as long as the kernel.
  bool has_changed;
} Assigner;

static bool is_free(const Assigner *assigner, const Value *value) {
  return value->id < assigner->value_count && assigner->is_free[value->id];
}

static bool is_register_tile(const Value *value) {
  return type_is_tile(value->type) && value->storage == STORAGE_REGISTERS;
}

static bool lacks_layout(const Assigner *assigner, const Value *value) {
  return is_register_tile(value) && !value->layout && !is_free(assigner, value);
}

static void offer(Assigner *assigner, Value *value, const Layout *layout) {
  if (layout && lacks_layout(assigner, value)) {
    value->layout = layout;
    assigner->has_changed = true;
  }
}

static void mark_picked(Assigner *assigner, Value *picked) {
  ValueList left = {0};
  LIST_PUSH(assigner->lowering->arena, &left, picked);
  while (left.count) {
    const Value *value = left.items[--left.count];
    const Op *op = assigner->is_picked[value->id] ? NULL : value->op;
    assigner->is_picked[value->id] = true;
    bool leads_on = op && (op_is(op, ELEMENTWISE) || op->code == OP_TRANSPOSE);
    for (int i = 0; leads_on && i < op->operands.count; i++)
      LIST_PUSH(assigner->lowering->arena, &left, op_operand(op, i));
  }
}

static void classify_tiles(Assigner *assigner) {
  WALK_OPS(op, assigner->root) {
    if (op->code == OP_PICK)
      mark_picked(assigner, op_operand(op, 0));
    bool free = op_is(op, PURE) && !op_is(op, ANY_DOT) && op->code != OP_REDUCE;
    for (int i = 0; free && i < op->operands.count; i++)
      free = !type_is_tile(op_operand(op, i)->type) || is_free(assigner, op_operand(op, i));
    if (free)
      assigner->is_free[op_result(op)->id] = type_is_tile(op_result(op)->type);
  }
}

// What a shape-changing op makes of a layout, on the way to `to`. But for a pick, which only leads
// backward, it is the same both ways.
static const Layout *carry(Lowering *lowering, const Op *op, const Layout *layout,
                           const Value *to) {
  if (!layout || op_is(op, ELEMENTWISE))
    return layout;
  LinearMap threads = layout->threads;
  for (int i = 0; i < threads.count; i++)
    threads.images[i] = layout_source(op, threads.images[i]);
  return lowering_keep_layout(lowering, layout_of(threads, to->type));
}

// The layout in which an op needs an operand, given its results'. Null if any will do.
static const Layout *needed(Lowering *lowering, const Op *op, int index) {
  switch (op->code) {
  case OP_DOT:
  case OP_SPARSE_DOT: return lowering_keep_layout(lowering, product_layout(op_product(op), index));
  case OP_FOR: return loop_carried(op, index - LOOP_FIRST_INITIAL).result->layout;
  case OP_YIELD: return op->block->owner->results.items[index]->layout;
  case OP_TRANSPOSE:
  case OP_PICK:
  case OP_BROADCAST: return carry(lowering, op, op_result(op)->layout, op_operand(op, index));
  default: return op_is(op, ELEMENTWISE) ? op_result(op)->layout : NULL;
  }
}

static void spread_forward(Assigner *assigner, const Op *op) {
  if (op_is(op, ANY_DOT))
    offer(assigner, op_result(op), &op_product(op)->result);
  if (op_is(op, ELEMENTWISE) || op->code == OP_TRANSPOSE || op->code == OP_REDUCE)
    for (int i = 0; i < op->operands.count && lacks_layout(assigner, op_result(op)); i++)
      offer(assigner, op_result(op),
            carry(assigner->lowering, op, op_operand(op, i)->layout, op_result(op)));
  for (int i = 0; op->code == OP_YIELD && i < op->operands.count; i++) {
    Value *result = op->block->owner->results.items[i];
    Value *carried =
        op->block->owner->code == OP_FOR ? loop_carried(op->block->owner, i).current : result;
    offer(assigner, result, carried->layout ? carried->layout : op_operand(op, i)->layout);
    offer(assigner, carried, result->layout);
  }
}

static void spread_backward(Assigner *assigner, const Block *block) {
  for (const Op *op = block->last; op; op = op->previous) {
    for (int i = 0; op->code == OP_FOR && i < op->results.count; i++)
      offer(assigner, loop_carried(op, i).current, loop_carried(op, i).result->layout);
    FOR_EACH_REGION (region, op) {
      spread_backward(assigner, region);
    }
    for (int i = 0; i < op->operands.count; i++)
      if (lacks_layout(assigner, op_operand(op, i)))
        offer(assigner, op_operand(op, i), needed(assigner->lowering, op, i));
  }
}

static const Layout *default_layout(Lowering *lowering, const Op *user, Type type, int width) {
  const Role *role = lowering_role(lowering, user);
  int share = larger(type.rows * type.columns / role_threads(role), 1);
  width = smaller(smaller(width, share), type.columns);
  return lowering_keep_layout(lowering, layout_blocked(type, width, role->warps));
}

// Lays out the largest tile that has no layout, preferring one that is loaded or stored.
static void seed(Assigner *assigner) {
  Value *best = NULL;
  const Op *best_op = NULL;
  int best_score = 0, best_width = 1;
  WALK_OPS(op, assigner->root) {
    bool is_access = op_is(op, ACCESS) && op->code != OP_COPY;
    for (int i = 0; i < op->operands.count + op->results.count; i++) {
      Value *value =
          i < op->results.count ? op->results.items[i] : op_operand(op, i - op->results.count);
      if (!lacks_layout(assigner, value) || assigner->is_picked[value->id])
        continue;
      int width =
          is_access ? op->slice.width : WIDEST_ACCESS / element_info[value->type.element].bytes;
      int score = value->type.rows * value->type.columns * 32 + (is_access ? width : 0);
      if (score > best_score) {
        best = value;
        best_op = op;
        best_score = score;
        best_width = width;
      }
    }
  }
  if (best)
    offer(assigner, best, default_layout(assigner->lowering, best_op, best->type, best_width));
}

static void spread(Assigner *assigner) {
  do {
    assigner->has_changed = false;
    WALK_OPS(op, assigner->root) {
      spread_forward(assigner, op);
    }
    if (!assigner->has_changed)
      spread_backward(assigner, assigner->root);
    if (!assigner->has_changed)
      seed(assigner);
  } while (assigner->has_changed);
}

static bool has_shuffles(const Lowering *lowering) {
  return platform_has(lowering->platform, PTX_SHUFFLE_XOR);
}

Value *build_conversion(Lowering *lowering, Builder *builder, Value *value, const Layout *layout) {
  if (layout_equal(value->layout, layout))
    return value;
  bool shuffles = has_shuffles(lowering) && layout_is_shuffle(value->layout, layout);
  Value *converted =
      build(builder, shuffles ? OP_SHUFFLE : OP_EXCHANGE, value->type, value, NULL, NULL);
  converted->layout = layout;
  if (!shuffles)
    converted->op->scratch = lowering_add_buffer(lowering, value->type);
  return converted;
}

// A version of a tile that `user` can see; null if there is none yet.
static Value *find_version(const Assigner *assigner, const Op *user, Wanted wanted) {
  const ValueList *versions = &assigner->versions[wanted.tile->id];
  for (int i = 0; i < versions->count; i++)
    if (layout_equal(versions->items[i]->layout, wanted.layout) &&
        block_contains(value_block(versions->items[i]), user->block))
      return versions->items[i];
  return NULL;
}

// Computes a free tile just before `user`. If an operand must come first, returns that instead.
static Wanted try_computing(Assigner *assigner, Op *user, Wanted wanted) {
  Lowering *lowering = assigner->lowering;
  const Op *op = wanted.tile->op;
  Value *operands[3] = {0};
  for (int i = 0; i < op->operands.count; i++) {
    operands[i] = op_operand(op, i);
    if (!type_is_tile(operands[i]->type))
      continue;
    Wanted operand = {operands[i], carry(lowering, op, wanted.layout, operands[i])};
    operands[i] = find_version(assigner, user, operand);
    if (!operands[i])
      return operand;
  }
  Builder builder = builder_before(lowering->kernel, user);

  Value *version = build_variant(&builder, op, operands);
  version->layout = wanted.layout;
  LIST_PUSH(lowering->arena, &assigner->versions[wanted.tile->id], version);
  return (Wanted){0};
}

static void compute_afresh(Assigner *assigner, Op *user, Wanted wanted) {
  LIST_PUSH(assigner->lowering->arena, &assigner->path, wanted);
  while (assigner->path.count) {
    Wanted missing = try_computing(assigner, user, assigner->path.items[assigner->path.count - 1]);
    if (missing.tile)
      LIST_PUSH(assigner->lowering->arena, &assigner->path, missing);
    else
      assigner->path.count--;
  }
}

// A tile in the layout that `user` wants. A conversion goes beside the definition, out of any loop.
static Value *obtain(Assigner *assigner, Op *user, Wanted wanted) {
  Lowering *lowering = assigner->lowering;
  Value *version = find_version(assigner, user, wanted);
  if (version)
    return version;
  if (is_free(assigner, wanted.tile)) {
    compute_afresh(assigner, user, wanted);
    return find_version(assigner, user, wanted);
  }
  Builder builder = builder_after_value(lowering->kernel, wanted.tile);
  version = build_conversion(lowering, &builder, wanted.tile, wanted.layout);
  LIST_PUSH(lowering->arena, &assigner->versions[wanted.tile->id], version);
  return version;
}

static void convert_operands(Assigner *assigner, Op *op) {
  Lowering *lowering = assigner->lowering;
  for (int i = 0; i < op->operands.count; i++) {
    Value *value = op_operand(op, i);
    if (!is_register_tile(value))
      continue;
    const Layout *layout = needed(lowering, op, i);
    if (!layout && is_free(assigner, value))
      layout = default_layout(lowering, op, value->type, op_is(op, ACCESS) ? op->slice.width : 4);
    if (layout)
      op_set_operand(op, i, obtain(assigner, op, (Wanted){value, layout}));
  }
}

// Reduces as far as shuffles reach, to a tile with an element for each of the threads beyond, and
// brings some of those together. Returns `tile` if shuffles reach all.
static Value *reduce_in_part(Lowering *lowering, Op *op, Value *tile) {
  int axis = op->reduction.axis;
  LinearMap threads = linear_mask(&tile->layout->threads, ~coordinate_axis(axis));
  LinearMap gathered = threads;
  Type partial = op_result(op)->type;
  int *parts = axis ? &partial.columns : &partial.rows;
  for (int i = has_shuffles(lowering) ? LANE_BITS : 0; i < threads.count; i++)
    if (tile->layout->threads.images[i] & coordinate_axis(axis)) {
      threads.images[i] = axis ? COLUMN(*parts) : ROW(*parts);
      gathered.images[i] = *parts < MOST_GATHERED ? 0 : threads.images[i];
      *parts *= 2;
    }
  if (*parts == 1)
    return tile;
  partial.element = working_element(partial.element); // So floats are rounded once.
  Builder builder = builder_before(lowering->kernel, op);
  Value *first = build(&builder, OP_REDUCE, partial, tile, NULL, NULL);
  first->op->reduction = op->reduction;
  first->layout = lowering_keep_layout(lowering, layout_of(threads, partial));
  return build_conversion(lowering, &builder, first,
                          lowering_keep_layout(lowering, layout_of(gathered, partial)));
}

static void split_reduction(Lowering *lowering, Op *op) {
  Value *tile = op_operand(op, 0), *result = op_result(op);
  for (Value *part; (part = reduce_in_part(lowering, op, tile)) != tile;)
    tile = part;
  op_set_operand(op, 0, tile);
  const Layout *wanted = result->layout;
  result->layout = lowering_keep_layout(lowering, layout_of(tile->layout->threads, result->type));
  Builder builder = builder_after(lowering->kernel, op);
  Value *converted = build_conversion(lowering, &builder, result, wanted);
  if (converted != result)
    value_replace(result, converted);
}

void assign_layouts(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  Assigner assigner = {.lowering = lowering,
                       .root = lowering->kernel->top,
                       .value_count = kernel->value_count,
                       .is_free = ARENA_ARRAY(lowering->arena, bool, kernel->value_count),
                       .is_picked = ARENA_ARRAY(lowering->arena, bool, kernel->value_count),
                       .versions = ARENA_ARRAY(lowering->arena, ValueList, kernel->value_count)};
  classify_tiles(&assigner);
  spread(&assigner);
  WALK_OPS(op, assigner.root) {
    if (!op_is(op, CONVERSION) && !(op->results.count && is_free(&assigner, op_result(op))))
      convert_operands(&assigner, op);
  }
  WALK_OPS(op, assigner.root) {
    if (op->code == OP_REDUCE)
      split_reduction(lowering, op);
  }
  ir_remove_dead(kernel);
}
