// Rewrites the packed types in terms of bytes. From here on a packed tensor's last axis counts
// bytes, and a value of a packed type is a whole byte of such elements.
//
// Loaded elements are widened to a byte each. A dot that has an instruction for the packed type
// takes its operands packed along k: as they were loaded if they lie so, and else packed anew.
#include "backends/common/product.h"
#include "backends/select/select.h"
#include "backends/select/tiles.h"

#include <math.h>

typedef struct Unpacker {
  Lowering *lowering;
  const Fact *facts;
  int value_count; // Before the pass.
  Value **lengths; // For each packed tensor, of its last axis in elements.
} Unpacker;

static Element widened(Element element) {
  if (!element_is_packed(element))
    return element;
  return element_info[element].is_signed ? ELEMENT_I8 : ELEMENT_U8;
}

static Value *in_bytes(Builder *at, Value *position, Element element) {
  return build_with(at, OP_SHIFT_RIGHT, position, bits_log2(element_packing(element)));
}

static bool is_on_byte(const Unpacker *unpacker, const Value *position, Element element) {
  return unpacker->facts[position->id].zero_bits >= bits_log2(element_packing(element));
}

// Whether the slice starts on a byte, and each byte is wholly in range or wholly out. An aligned
// entry asks that of the tensor's own rows.
static bool is_whole(const Unpacker *unpacker, const Op *load) {
  Element element = op_result(load)->type.element;
  int last = load->slice.rank - 1;
  const Value *limit = slice_limit(load, last);
  return unpacker->lowering->choices.is_aligned &&
         load->slice.extents[last] >= element_packing(element) &&
         is_on_byte(unpacker, slice_start(load, last), element) &&
         (limit == unpacker->lengths[load->slice.parameter] ||
          is_on_byte(unpacker, limit, element));
}

// The bytes that the slice starts in, or those `ahead` of them.
static Value *load_bytes(const Unpacker *unpacker, Op *load, int ahead) {
  Kernel *kernel = unpacker->lowering->kernel;
  const Parameter *tensor = lowering_tensor(unpacker->lowering, load);
  int last = tensor->rank - 1;
  Builder at = builder_before(kernel, load);
  Value *start =
      build_with(&at, OP_ADD, in_bytes(&at, slice_start(load, last), tensor->element), ahead);
  Value *limit = slice_limit(load, last);
  limit = limit != unpacker->lengths[load->slice.parameter] && is_whole(unpacker, load)
              ? in_bytes(&at, limit, tensor->element)
              : tensor->shape[last];
  Op *bytes = build_copy(&at, load, &(ValueMap){.arena = kernel->arena});
  op_set_operand(bytes, last, start);
  op_set_operand(bytes, tensor->rank + last, limit);
  int packing = element_packing(tensor->element);
  bytes->slice.extents[last] = round_up(load->slice.extents[last], packing) / packing;
  op_result(bytes)->type = slice_type(kernel, &bytes->slice);
  return op_result(bytes);
}

// For each element of the slice, a byte as an i32.
static Value *spread_bytes(const Unpacker *unpacker, Builder *at, Op *load, int ahead) {
  Value *bytes = build_cast(at, load_bytes(unpacker, load, ahead), ELEMENT_I32);
  int columns = load->slice.extents[load->slice.rank - 1];
  return columns > 1 ? build_pick(at, bytes, columns, columns / bytes->type.columns, 0) : bytes;
}

static Value *build_select(Builder *at, Value *condition, Value *a, Value *b) {
  return build(at, OP_SELECT, a->type, condition, a, b);
}

// The element in the low bits of an i32.
static Value *wrap(Builder *at, Value *value, Element element) {
  int bits = element_info[element].bits;
  if (!element_info[element].is_signed)
    return build_with(at, OP_AND, value, (1 << bits) - 1);
  return build_with(at, OP_SHIFT_RIGHT, build_with(at, OP_SHIFT_LEFT, value, 32 - bits), 32 - bits);
}

static Value *narrow(Kernel *kernel, Op *cast) {
  Builder at = builder_before(kernel, cast);
  Element element = op_result(cast)->type.element;
  Value *value = build_cast(&at, op_operand(cast, 0), ELEMENT_I32);
  if (element_info[op_operand(cast, 0)->type.element].is_float) {
    value = build_with(&at, OP_MAXIMUM, value, element_round(element, -INFINITY));
    value = build_with(&at, OP_MINIMUM, value, element_round(element, INFINITY));
  }
  return build_cast(&at, wrap(&at, value, element), widened(element));
}

static Value *unpack(const Unpacker *unpacker, Op *load) {
  Builder at = builder_before(unpacker->lowering->kernel, load);
  Element element = op_result(load)->type.element;
  Type type = type_with(op_result(load)->type, ELEMENT_I32);
  int last = load->slice.rank - 1, packing = element_packing(element), bits = 8 / packing;
  Value *start = slice_start(load, last), *byte = spread_bytes(unpacker, &at, load, 0);
  Value *column = load->slice.extents[last] ? build_columns(&at, type) : build_number(&at, type, 0);
  Value *place = build_with(&at, OP_AND, column, packing - 1);
  if (!is_on_byte(unpacker, start, element)) {
    place = build_binary(&at, OP_ADD, place,
                         build_spread(&at, build_with(&at, OP_AND, start, packing - 1), type));
    byte = build_select(&at, build_with(&at, OP_LESS, place, packing), byte,
                        spread_bytes(unpacker, &at, load, 1));
    place = build_with(&at, OP_AND, place, packing - 1);
  }
  Value *value = build_binary(&at, OP_SHIFT_RIGHT, byte, build_with(&at, OP_MULTIPLY, place, bits));
  value = wrap(&at, value, element);
  if (!is_whole(unpacker, load)) {
    Value *end = build_binary(&at, OP_MINIMUM, slice_limit(load, last),
                              unpacker->lengths[load->slice.parameter]);
    Value *position = build_binary(&at, OP_ADD, column, build_spread(&at, start, type));
    value = build_select(&at, build_binary(&at, OP_LESS, position, build_spread(&at, end, type)),
                         value, build_number(&at, type, 0));
  }
  return build_cast(&at, value, widened(element));
}

// For packing a loaded tile's columns. A thread takes a word's worth along both axes, and the lanes
// alternate between them, so that neither its reads nor its writes crowd into few banks.
static Layout turning_layout(const Lowering *lowering, Type type) {
  enum { WORD = 4 };
  Coordinate left =
      type_bits(type) & ~ROW(WORD * element_packing(type.element) - 1) & ~COLUMN(WORD - 1);
  LinearMap threads = {0};
  while (threads.count < bits_log2(role_threads(lowering_main_role(lowering)))) {
    Coordinate wanted = left & coordinate_axis(threads.count % 2);
    Coordinate spare = type_bits(type) & ~linear_reach(&threads);
    linear_append(&threads, left ? bits_lowest(wanted ? wanted : left) : bits_highest(spare));
    left &= ~linear_reach(&threads);
  }
  return layout_of(threads, type);
}

// A tile, or its transpose, packed along its rows.
static Value *pack(const Unpacker *unpacker, Value *tile, bool transposes) {
  if (transposes && value_is(tile, OP_TRANSPOSE))
    return pack(unpacker, op_operand(tile->op, 0), false);
  if (!transposes && value_is(tile, OP_LOAD) && is_whole(unpacker, tile->op))
    return load_bytes(unpacker, tile->op, 0);
  Builder at = builder_after_value(unpacker->lowering->kernel, tile);
  Element element = tile->type.element;
  int packing = element_packing(element), bits = 8 / packing;
  Value *wide = build_with(&at, OP_AND, build_cast(&at, tile, ELEMENT_I32), (1 << bits) - 1);
  wide = transposes ? build_transpose(&at, wide) : wide;
  Value *bytes = NULL;
  for (int i = 0; i < packing; i++) {
    Value *part = build_with(&at, OP_SHIFT_LEFT,
                             build_pick(&at, wide, wide->type.columns / packing, 1, i), i * bits);
    bytes = bytes ? build_binary(&at, OP_OR, bytes, part) : part;
  }
  bytes = build_cast(&at, bytes, element);
  if (transposes && value_is(tile, OP_LOAD))
    bytes->layout =
        lowering_keep_layout(unpacker->lowering, turning_layout(unpacker->lowering, bytes->type));
  return bytes;
}

static void remark_on_widening(Lowering *lowering, const Op *dot, const MatrixQuery *query) {
  REMARK(lowering, REMARK_APPLIED, dot->location,
         {SUBJECT_UNPACKING, .widening = {query->operand, widened(query->operand)}});
  for (int i = 0; lowering->remarks && !query->is_sparse && i < matrix_instruction_count; i++) {
    const MatrixInstruction *row = &matrix_instructions[i];
    if (matrix_takes(row, query))
      REMARK_DETAIL(
          lowering, REMARK_REJECTED, dot->location,
          {SUBJECT_MATRIX, .instruction = {row, matrix_spell(lowering->arena, row, row->n, NULL)}},
          {REASON_OBJECTION, .objection = matrix_objection(row, query)});
  }
}

// A sparse operand is widened too, since only bytes have a 2:4 instruction.
static void pack_operands(const Unpacker *unpacker, Op *dot) {
  Lowering *lowering = unpacker->lowering;
  MatrixQuery query = product_query(lowering, dot);
  if (query.is_sparse || !matrix_select(&query)) {
    remark_on_widening(lowering, dot, &query);
    return;
  }
  Builder at = builder_before(lowering->kernel, dot);
  op_set_operand(dot, DOT_LEFT, pack(unpacker, dot_left(dot), false));
  op_set_operand(dot, DOT_RIGHT, build_transpose(&at, pack(unpacker, dot_right(dot), true)));
}

static void count_in_bytes(Unpacker *unpacker, int index) {
  Kernel *kernel = unpacker->lowering->kernel;
  Parameter *tensor = &kernel->parameters.items[index];
  Value **length = &tensor->shape[tensor->rank - 1];
  Builder at = builder_before(kernel, kernel->top->last);
  unpacker->lengths[index] = *length;
  *length = in_bytes(&at, build_with(&at, OP_ADD, *length, element_packing(tensor->element) - 1),
                     tensor->element);
}

static void widen_values(const Unpacker *unpacker, const ValueList *values) {
  for (int i = 0; i < values->count; i++)
    if (values->items[i]->id < unpacker->value_count)
      values->items[i]->type.element = widened(values->items[i]->type.element);
}

static bool is_packed(const Unpacker *unpacker, const Value *value) {
  return value->id < unpacker->value_count && element_is_packed(value->type.element);
}

static bool has_packed_values(const Unpacker *unpacker) {
  WALK_OPS(op, unpacker->lowering->kernel->top) {
    if (op->results.count && is_packed(unpacker, op_result(op)))
      return true;
  }
  return false;
}

void unpack_types(Lowering *lowering) {
  Kernel *kernel = lowering->kernel;
  Unpacker unpacker = {.lowering = lowering, .value_count = kernel->value_count};
  if (!has_packed_values(&unpacker))
    return;
  unpacker.facts = ir_analyse(kernel);
  unpacker.lengths = ARENA_ARRAY(lowering->arena, Value *, kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++)
    if (element_is_packed(kernel->parameters.items[i].element))
      count_in_bytes(&unpacker, i);
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_DOT && is_packed(&unpacker, op_operand(op, 0)))
      pack_operands(&unpacker, op);
  }
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_LOAD && is_packed(&unpacker, op_result(op)))
      value_replace(op_result(op), unpack(&unpacker, op));
    if (op->code == OP_CAST && is_packed(&unpacker, op_result(op)))
      value_replace(op_result(op), narrow(kernel, op));
    widen_values(&unpacker, &op->results);
    if (op->code == OP_FOR)
      widen_values(&unpacker, &loop_body(op)->arguments);
  }
  ir_simplify(kernel);
}
