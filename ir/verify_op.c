// The verifier's rules for each kind of op: how its operands, results and regions must agree.
#include "ir/lowered.h"
#include "ir/pick.h"
#include "ir/verify.h"

static const char *require(bool holds, const char *rule) {
  return holds ? NULL : rule;
}

// Until layouts are assigned, only a few tiles have one.
static bool layouts_agree(const Value *a, const Value *b) {
  return !a->layout || !b->layout || layout_equal(a->layout, b->layout);
}

// Whether `to` can stand for `from` with no instruction between them.
static bool can_flow(const Value *from, const Value *to) {
  return type_equal(from->type, to->type) && value_fits_storage(from, to->storage) &&
         layouts_agree(from, to) && (!from->is_in_flight || to->is_in_flight);
}

static Type operand_type(const Op *op) {
  return op_operand(op, 0)->type;
}

static Type transposed(Type type) {
  return (Type){type.element, type.columns, type.rows};
}

// ---- Tiles

static const char *check_elementwise(const Op *op) {
  const Value *result = op_result(op);
  for (int i = 0; i < op->operands.count; i++) {
    const Value *operand = op_operand(op, i);
    if (!type_same_shape(operand->type, result->type) || !layouts_agree(operand, result))
      return "an operand differs from the result in shape or layout";
  }
  return NULL;
}

static const char *check_ramp(const Op *op) {
  const Value *integers = op_operand(op, 0), *result = op_result(op);
  if (!value_is(op_operand(op, 1), OP_CONSTANT) || !value_is(op_operand(op, 2), OP_CONSTANT))
    return "its steps are not constants";
  return require(type_equal(type_with(integers->type, ELEMENT_F32), result->type) &&
                     integers->type.element == ELEMENT_I32 && layouts_agree(integers, result),
                 "it does not turn i32 into f32 of the same shape and layout");
}

static const char *check_broadcast(const Op *op) {
  Type from = operand_type(op), to = op_result(op)->type;
  bool rows_fit = from.rows <= 1 || from.rows == to.rows;
  bool columns_fit = from.columns <= 1 || from.columns == to.columns;
  return require(from.element == to.element && rows_fit && columns_fit,
                 "it changes more than extents of 1");
}

static const char *check_expansion(const Op *op) {
  Type values = operand_type(op), indices = op_operand(op, 1)->type, dense = op_result(op)->type;
  return require(2 * values.columns == dense.columns &&
                     SPARSE_WORD_COLUMNS * indices.columns == dense.columns,
                 "its values or its indices do not match the dense columns");
}

// Lowering reduces in several steps, so the axis may be left with any extent.
static const char *check_reduction(const Op *op) {
  Type from = operand_type(op), to = op_result(op)->type;
  return require(op->reduction.axis == 1 ? from.rows == to.rows : from.columns == to.columns,
                 "it changes the extent of the other axis");
}

static const char *check_pick(const Op *op) {
  Type from = operand_type(op), to = op_result(op)->type;
  Coordinate sources = pick_source(&op->pick, type_bits(to)) | op->pick.origin;
  return require(!(sources & ~type_bits(from)), "it picks outside its operand");
}

static const char *check_take(const Op *op) {
  Type result = op_result(op)->type;
  for (int axis = 0; axis < 2; axis++) {
    const Value *positions = take_positions(op, axis);
    if (!type_equal(positions->type, type_with(result, ELEMENT_I32)) ||
        !layouts_agree(positions, op_result(op)))
      return "its positions are not i32 of the result's shape and layout";
  }
  return require(type_is_tile(operand_type(op)) && operand_type(op).element == result.element,
                 "it does not take from a tile of the result's type");
}

// ---- Dots

// Of the left or the right operand, as the dot sees it.
static Type factor_type(const Op *dot, int index) {
  Type type = op_operand(dot, index)->type;
  FactorView view = dot->dot.views[index];
  if (view.rows)
    type = (Type){type.element, view.rows, view.columns};
  return view.is_transposed ? transposed(type) : type;
}

static bool fits_its_tile(FactorView view, Type tile) {
  Coordinate bits = view.rows ? type_bits((Type){tile.element, view.rows, view.columns}) : 0;
  return !(view.origin & bits) && coordinate_row(view.origin) + view.rows <= tile.rows &&
         coordinate_column(view.origin) + view.columns <= tile.columns;
}

static const char *check_dot(const Op *dot) {
  for (int i = 0; i < DOT_FACTOR_COUNT; i++)
    if (!fits_its_tile(dot->dot.views[i], op_operand(dot, i)->type))
      return "it reads no aligned part of a factor";
  Type left = factor_type(dot, DOT_LEFT), right = factor_type(dot, DOT_RIGHT);
  Type result = op_result(dot)->type;
  int depth = op_is(dot, SPARSE) ? 2 * left.columns : left.columns;
  if (left.rows != result.rows || right.columns != result.columns || depth != right.rows)
    return "the shapes do not multiply";
  if (op_is(dot, STARTED_DOT) && !op_result(dot)->is_in_flight)
    return "its result is not in flight";
  return require(can_flow(dot_accumulator(dot), op_result(dot)),
                 "the accumulator differs from the result");
}

static const char *check_dot_wait(const Op *wait) {
  for (int i = 0; i < wait->results.count; i++)
    if (!op_operand(wait, i)->is_in_flight || wait->results.items[i]->is_in_flight)
      return "it does not land a tile that is in flight";
  return NULL;
}

// ---- Accesses

static const char *check_slice(const Kernel *kernel, const Op *access) {
  if (access->slice.rank != kernel->parameters.items[access->slice.parameter].rank ||
      access->operands.count < slice_operand_count(access))
    return "it lacks a start or a limit for an axis of its tensor";
  const Slice *slice = &access->slice;
  Type index_tile = {ELEMENT_I32, slice->index_rows, slice->index_columns};
  for (int i = 0; i < slice_operand_count(access); i++) {
    Type type = op_operand(access, i)->type;
    bool is_index = i < slice->rank && !slice->extents[i];
    if (!type_equal(type, type_scalar(ELEMENT_I32)) && !(is_index && type_equal(type, index_tile)))
      return "a start or a limit is not an i32";
  }
  return NULL;
}

static const char *check_moved_tile(const Kernel *kernel, const Op *access, const Value *tile) {
  if (!type_equal(tile->type, slice_type(kernel, &access->slice)))
    return "the tile differs from the slice in type";
  return check_slice(kernel, access);
}

static const char *check_load(const Kernel *kernel, const Op *load) {
  const char *fault = check_moved_tile(kernel, load, op_result(load));
  return fault ? fault
               : require(load->operands.count == read_operand_count(load),
                         "its operands do not match its slice");
}

static const char *check_write(const Kernel *kernel, const Op *store) {
  if (store->operands.count != slice_operand_count(store) + 1)
    return "it has no value to write";
  if (kernel->parameters.items[store->slice.parameter].direction == DIRECTION_IN)
    return "it writes an input";
  if (old_values(store) && !type_equal(old_values(store)->type, stored_value(store)->type))
    return "the old values differ from the new in type";
  return check_moved_tile(kernel, store, stored_value(store));
}

// ---- Rings

static const char *check_put(const Op *put) {
  return require(put->operands.count && type_same_shape(operand_type(put), op_buffer(put)->type),
                 "it has no tile of its buffer's shape");
}

static const char *check_wait(const Op *wait) {
  const Ring *ring = op_ring(wait);
  bool agrees = wait->results.count == ring->buffers.count;
  for (int i = 0; agrees && i < ring->buffers.count; i++)
    agrees = wait->results.items[i]->buffer == ring->buffers.items[i];
  return require(agrees, "it does not give a tile in each of the ring's buffers");
}

// ---- Control

static const char *check_loop(const Op *loop) {
  int count = loop_carried_count(loop);
  if (loop->regions.count != 1 || loop->operands.count != LOOP_FIRST_INITIAL + count ||
      loop_body(loop)->arguments.count != LOOP_FIRST_CURRENT + count)
    return "it lacks a body, or an operand and an argument for each result";
  for (int i = 0; i < count; i++) {
    const Value *current = loop_current_values(loop)[i];
    if (!can_flow(loop_initial_values(loop)[i], current) ||
        !can_flow(current, loop->results.items[i]))
      return "a carried value changes its type, storage, layout or state";
  }
  return NULL;
}

static const char *check_yield(const Op *yield) {
  const Op *owner = yield->block->owner;
  if (!owner || yield->next || yield->operands.count != owner->results.count)
    return "it does not end a region with a value for each result";
  Value *const *receivers =
      owner->code == OP_FOR ? loop_current_values(owner) : owner->results.items;
  for (int i = 0; i < yield->operands.count; i++)
    if (!can_flow(op_operand(yield, i), receivers[i]))
      return "a value changes its type, storage, layout or state on the way";
  return NULL;
}

static const char *check_message(const Op *op) {
  for (int i = 0; i < op->operands.count; i++) {
    Type type = op_operand(op, i)->type;
    bool is_last = i == op->operands.count - 1;
    if (type_is_tile(type) != (is_last && op->message.rows))
      return "its tile is not its last operand";
    if (is_last && (type.rows < op->message.rows || type.columns < op->message.columns))
      return "its tile is smaller than its message says";
  }
  return require(op->code != OP_ASSERT || op_last_operand(op)->type.element == ELEMENT_BOOL,
                 "its condition is no bool");
}

static const char *check_cluster_sum(const Op *op) {
  bool matches = op->operands.count == op->results.count;
  for (int i = 0; matches && i < op->operands.count; i++)
    matches = type_equal(op_operand(op, i)->type, op->results.items[i]->type);
  return require(matches, "its results do not match its operands");
}

static const char *check_in_top_block(const Op *op) {
  return require(!op->block->owner, "it is not in the top block");
}

const char *ir_verify_op(const Kernel *kernel, const Op *op) {
  switch (op->code) {
  case OP_CONSTANT:
  case OP_CLUSTER_RANK:
  case OP_CLUSTER_SIZE:
  case OP_BLOCK_INDEX: return require(!type_is_tile(op_result(op)->type), "it gives a tile");
  case OP_PARAMETER:
  case OP_DIMENSION:
  case OP_REQUIRE:
  case OP_GRID:
  case OP_ROLES: return check_in_top_block(op);
  case ELEMENTWISE_OPS:
  case OP_RESCALE:
  case OP_DUPLICATE: return check_elementwise(op);
  case OP_IOTA: return require(op_result(op)->type.rows == 1, "it does not give one row");
  case OP_BROADCAST: return check_broadcast(op);
  case OP_TRANSPOSE:
    return require(type_equal(transposed(operand_type(op)), op_result(op)->type),
                   "it does not swap the extents");
  case OP_EXPAND: return check_expansion(op);
  case OP_REDUCE: return check_reduction(op);
  case OP_PICK: return check_pick(op);
  case OP_TAKE:
  case OP_LOOK_UP: return check_take(op);
  case OP_RAMP: return check_ramp(op);
  case OP_DOT:
  case OP_SPARSE_DOT:
  case OP_DOT_START:
  case OP_SPARSE_DOT_START: return check_dot(op);
  case OP_CLUSTER_SUM: return check_cluster_sum(op);
  case OP_DOT_WAIT: return check_dot_wait(op);
  case OP_LOAD: return check_load(kernel, op);
  case OP_COPY: return check_slice(kernel, op);
  case OP_STORE:
  case OP_ATOMIC:
  case OP_BULK_ADD:
  case OP_TENSOR_STORE: return check_write(kernel, op);
  case OP_PRINT:
  case OP_ASSERT: return check_message(op);
  case OP_FOR: return check_loop(op);
  case OP_IF: return require(op->regions.count == 2, "it does not have two regions");
  case OP_YIELD: return check_yield(op);
  case OP_SHUFFLE:
  case OP_EXCHANGE:
  case OP_SHARE:
  case OP_UNSHARE:
  case OP_TO_ACCUMULATOR:
  case OP_FROM_ACCUMULATOR:
    return require(type_equal(operand_type(op), op_result(op)->type), "a move changes the type");
  case OP_PUT: return check_put(op);
  case OP_WAIT: return check_wait(op);
  // These have no rule of their own, or only the protocol of verify_rings.c.
  case OP_FETCH:
  case OP_BARRIER:
  case OP_TAKE_TURN:
  case OP_PASS_TURN:
  case OP_OPEN:
  case OP_ACQUIRE:
  case OP_COMMIT:
  case OP_RELEASE:
  case OP_CLOSE:
  case OP_DRAIN:
  case OP_ADVANCE:
  case OP_EMPTY_BARRIER: return NULL;
  }
  return NULL;
}
