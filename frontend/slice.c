// Square brackets: reads of tensors and tiles, writes, and the type of a tile, `f32[M, N]`.
#include "frontend/checker.h"

#include "ir/build_tiles.h"

#include <string.h>

typedef struct Access {
  Slice slice;
  Location location;
  Element element;
  const Parameter *parameter;                 // Null if a tile is read.
  Value *starts[MAX_RANK], *limits[MAX_RANK]; // A limit is null where none is written.
} Access;

static Operand check_tile_type(Checker *checker, const Expression *expression, Operand name) {
  const Subscript *subscripts = expression->subscripts.items;
  if (expression->subscripts.count != 2 || subscripts[0].extent || subscripts[1].extent)
    return refuse(checker, expression->location,
                  "a tile type has two extents: `%s[M, N]`, or `%s[1, N]` for a row",
                  expression->text, expression->text);
  Type type = {0};
  bool is_sound = need_element(checker, name, "a tile's element", &type.element);
  is_sound &= need_extent(checker, check_expression(checker, subscripts[0].start), &type.rows);
  is_sound &= need_extent(checker, check_expression(checker, subscripts[1].start), &type.columns);
  is_sound = is_sound && need_size_within_limit(checker, type, expression->location);
  return (Operand){.kind = is_sound ? OPERAND_TILE_TYPE : OPERAND_ERROR, .type = type};
}

static Operand check_scalar_position(Checker *checker, const Expression *expression,
                                     const char *role) {
  return need_position(checker, need_scalar(checker, check_expression(checker, expression), role),
                       role);
}

static bool check_subscript(Checker *checker, Subscript subscript, Access *access, int axis) {
  Operand start =
      subscript.extent
          ? check_scalar_position(checker, subscript.start, "the start of a range")
          : need_position(checker, check_expression(checker, subscript.start), "an index");
  bool is_sound = start.kind != OPERAND_ERROR;
  access->starts[axis] = value_of(checker, start);
  if (subscript.extent)
    is_sound &= need_extent(checker, check_expression(checker, subscript.extent),
                            &access->slice.extents[axis]);
  if (subscript.limit) {
    Operand limit = check_scalar_position(checker, subscript.limit, "a limit");
    is_sound &= limit.kind != OPERAND_ERROR;
    access->limits[axis] = value_of(checker, limit);
  }
  return is_sound;
}

static bool may_stand_beside_ranges(Checker *checker, Operand index, int range_count) {
  if (!type_is_tile(index.type) || !range_count || (range_count == 1 && index.type.columns == 1))
    return true;
  if (range_count > 1)
    refuse(checker, index.location,
           "an index tile gives a slice its rows, so only one range can stand beside it");
  else
    refuse_with_advice(checker, index.location,
                       index.type.rows == 1 ? "`transpose` it"
                                            : "use a second index tile in place of the range",
                       "beside a range, an index tile must be a column, `[M, 1]`, but this is %s",
                       describe(checker, index));
  return false;
}

// Brings all the index tiles to one shape.
static bool check_index_tiles(Checker *checker, const Expression *expression, int range_count,
                              Access *access) {
  Operand indices[MAX_RANK];
  int rank = access->slice.rank;
  for (int axis = 0; axis < rank; axis++) {
    indices[axis] =
        operand_of(access->starts[axis], expression->subscripts.items[axis].start->start);
    if (!may_stand_beside_ranges(checker, indices[axis], range_count))
      return false;
  }
  Type shape;
  if (!common_shape(checker, (Name){expression->text, expression->location}, indices, rank, &shape))
    return false;
  access->slice.index_rows = shape.rows;
  access->slice.index_columns = shape.columns;
  for (int axis = 0; axis < rank; axis++)
    if (type_is_tile(indices[axis].type))
      access->starts[axis] =
          build_broadcast(builder_for(checker, access->location), access->starts[axis], shape);
  return true;
}

static bool check_access(Checker *checker, const Expression *expression, Operand source,
                         Access *access) {
  *access =
      (Access){.slice.rank = 2, .location = expression->location, .element = source.type.element};
  if (source.kind == OPERAND_TENSOR) {
    access->parameter = &checker->kernel->parameters.items[source.parameter];
    access->slice = (Slice){.parameter = source.parameter, .rank = access->parameter->rank};
    access->element = access->parameter->element;
  } else if (source.kind != OPERAND_VALUE || !type_is_tile(source.type)) {
    if (source.kind != OPERAND_ERROR)
      refuse(checker, expression->location, "only a tensor or a tile can be sliced, but `%s` is %s",
             expression->text, describe(checker, source));
    return false;
  }
  int rank = access->slice.rank;
  if (expression->subscripts.count != rank) {
    refuse(checker, expression->location, "`%s` has %d %s, but this slice indexes %d",
           expression->text, rank, rank == 1 ? "axis" : "axes", expression->subscripts.count);
    return false;
  }
  bool is_sound = true;
  int range_count = 0;
  for (int axis = 0; axis < rank; axis++) {
    Subscript subscript = expression->subscripts.items[axis];
    is_sound &= check_subscript(checker, subscript, access, axis);
    if (subscript.extent && ++range_count == 3)
      refuse(checker, subscript.start->start,
             "a slice can have two ranges, since tiles have two axes; loop over this one");
  }
  return is_sound && range_count <= 2 &&
         check_index_tiles(checker, expression, range_count, access) &&
         need_size_within_limit(checker, slice_type_of(access->element, &access->slice),
                                expression->location);
}

static Op *build_access(Checker *checker, Opcode code, const Access *access) {
  Builder *builder = builder_for(checker, access->location);
  Value *limits[MAX_RANK];
  for (int axis = 0; axis < access->slice.rank; axis++) {
    limits[axis] = access->limits[axis] ? access->limits[axis] : access->parameter->shape[axis];
    if (!limits[axis]) // The shape is in error, or not yet checked.
      limits[axis] = build_constant(builder, ELEMENT_I32, 0);
  }
  Op *op = build_op(builder, code);
  op->slice = access->slice;
  for (int axis = 0; axis < access->slice.rank; axis++)
    op_add_operand(checker->kernel, op, access->starts[axis]);
  for (int axis = 0; axis < access->slice.rank; axis++)
    op_add_operand(checker->kernel, op, limits[axis]);
  return op;
}

// Of the elements along one axis of what is sliced: a scalar, a row, a column or a whole tile.
static Value *build_positions(Builder *at, const Slice *slice, int axis, Value *start) {
  if (!slice->extents[axis])
    return start;
  Value *numbers =
      build_numbers_along(at, slice_type_of(ELEMENT_I32, slice), axis == slice_axis(slice, 1));
  return build_binary(at, OP_ADD, numbers, build_broadcast(at, start, numbers->type));
}

static Value *build_is_below(Builder *at, Value *positions, Value *end) {
  return build_binary(at, OP_LESS, positions, build_broadcast(at, end, positions->type));
}

static Value *build_tile_read(Builder *at, Value *tile, const Access *access) {
  Value *positions[2];
  unsigned indexed_axes = 0;
  for (int axis = 0; axis < 2; axis++) {
    Value *own = build_positions(at, &access->slice, axis, access->starts[axis]);
    if (access->limits[axis])
      own = build_select(at, build_is_below(at, own, access->limits[axis]), own,
                         build_number(at, own->type, -1));
    positions[axis] = own;
    indexed_axes |= (unsigned)!access->slice.extents[axis] << axis;
  }
  Value *read = build_take(at, tile, positions[0], positions[1]);
  read->op->take.indexed_axes = indexed_axes;
  return read;
}

// `read` where `positions` lie from 0 up to `end`, and else `filling`.
static Value *build_filled(Builder *at, Value *read, Value *positions, Value *end, Value *filling) {
  Value *is_inside = build_binary(at, OP_AND, build_with(at, OP_GREATER_EQUAL, positions, 0),
                                  build_is_below(at, positions, end));
  return build_select(at, build_broadcast(at, is_inside, read->type), read, filling);
}

Value *build_padded_read(Builder *at, Value *read, Value *filling) {
  const Op *op = read->op;
  for (int axis = 0; op->code == OP_TAKE && axis < 2; axis++) {
    Value *end = build_constant(at, ELEMENT_I32, type_extent(take_source(op)->type, axis));
    read = build_filled(at, read, value_unbroadcast(take_positions(op, axis)), end, filling);
  }
  for (int axis = 0; op->code == OP_LOAD && axis < op->slice.rank; axis++) {
    Value *end = slice_limit(op, axis),
          *size = at->kernel->parameters.items[op->slice.parameter].shape[axis];
    if (size && size != end)
      end = build_binary(at, OP_MINIMUM, end, size);
    read = build_filled(at, read, build_positions(at, &op->slice, axis, slice_start(op, axis)), end,
                        filling);
  }
  return read;
}

Operand check_slice(Checker *checker, const Expression *slice) {
  Operand name = check_name(checker, slice);
  if (name.kind == OPERAND_TYPE)
    return check_tile_type(checker, slice, name);
  Access access;
  if (!check_access(checker, slice, name, &access))
    return (Operand){.kind = OPERAND_ERROR};
  if (!access.parameter)
    return operand_of(build_tile_read(builder_for(checker, slice->location), name.value, &access),
                      slice->location);
  if (access.parameter->direction == DIRECTION_OUT)
    return refuse(checker, slice->location, "`%s` is `out` and cannot be read; declare it `inout`",
                  access.parameter->name);
  Op *load = build_access(checker, OP_LOAD, &access);
  Type type = slice_type(checker->kernel, &access.slice);
  return operand_of(op_add_result(checker->kernel, load, type), slice->location);
}

static bool has_atomic(Opcode combine, Element element) {
  return element_info[element].bytes >= 4 ||
         (combine == OP_ADD && (element == ELEMENT_F16 || element == ELEMENT_BF16));
}

static bool may_write(Checker *checker, Opcode code, const Access *access) {
  const Parameter *parameter = access->parameter;
  Opcode combine = access->slice.combine;
  if (!parameter)
    refuse(checker, access->location,
           "a part of a tile cannot be written; make a new tile with `where` or `concat`");
  else if (code == OP_STORE && parameter->direction == DIRECTION_IN)
    refuse(checker, access->location, "`%s` is an input; to write it, declare it `out` or `inout`",
           parameter->name);
  else if (code == OP_ATOMIC && parameter->direction != DIRECTION_INOUT)
    refuse(checker, access->location, "`%s` reads and writes `%s`; declare it `inout`",
           atomic_name(combine), parameter->name);
  else if (code == OP_ATOMIC && !has_atomic(combine, parameter->element))
    refuse(checker, access->location,
           "`%s` needs a tensor of %sf32, f64 or integers of 32 or 64 bits, but `%s` is %s",
           atomic_name(combine), combine == OP_ADD ? "f16, bf16, " : "", parameter->name,
           element_info[parameter->element].name);
  else
    return true;
  return false;
}

// A tile of one element is written as a range of one.
static void make_tile(Access *access) {
  if (!type_is_tile(slice_type_of(access->element, &access->slice)))
    access->slice.extents[access->slice.rank - 1] = 1;
}

// Null after an error.
static Op *build_write(Checker *checker, Opcode code, Access *access, Operand value) {
  if (type_is_tile(value.type))
    make_tile(access);
  value = need_type(checker, value, slice_type(checker->kernel, &access->slice),
                    "a value written to this slice");
  if (value.kind == OPERAND_ERROR)
    return NULL;
  Op *write = build_access(checker, code, access);
  op_add_operand(checker->kernel, write, value.value);
  return write;
}

void check_write(Checker *checker, const Statement *statement) {
  Access access;
  bool is_sound =
      check_access(checker, statement->slice, check_name(checker, statement->slice), &access) &&
      may_write(checker, OP_STORE, &access);
  Operand value = check_expression(checker, statement->value);
  if (is_sound)
    build_write(checker, OP_STORE, &access, value);
}

// One thread finds a scalar's old value, so it reaches the others as an element of a tile does.
static void build_fetching_atomic(Checker *checker, Access *access, Operand value, Operand *old) {
  bool is_scalar =
      !type_is_tile(value.type) && !type_is_tile(slice_type_of(access->element, &access->slice));
  make_tile(access);
  Op *atomic = build_write(checker, OP_ATOMIC, access, value);
  if (!atomic)
    return;
  Value *found = op_add_result(checker->kernel, atomic, stored_value(atomic)->type);
  if (is_scalar) {
    Builder *at = builder_for(checker, access->location);
    Value *zero = build_constant(at, ELEMENT_I32, 0);
    found = build_take(at, found, zero, zero);
  }
  *old = operand_of(found, old->location);
}

static void check_atomic_by(Checker *checker, const Expression *call, Opcode combine,
                            Operand *old) {
  ExpressionList arguments = call->operands;
  if (arguments.count != 2 || arguments.items[0]->kind != EXPRESSION_SLICE) {
    refuse(checker, call->location, "`%s` takes a slice and a value: `%s(x[i +: N], t)`",
           call->text, call->text);
    return;
  }
  const Expression *slice = arguments.items[0];
  Access access;
  bool is_sound = check_access(checker, slice, check_name(checker, slice), &access);
  access.slice.combine = combine;
  is_sound = is_sound && may_write(checker, OP_ATOMIC, &access);
  Operand value = check_expression(checker, arguments.items[1]);
  if (is_sound && old)
    build_fetching_atomic(checker, &access, value, old);
  else if (is_sound)
    build_write(checker, OP_ATOMIC, &access, value);
}

bool check_atomic(Checker *checker, const Expression *call, Operand *old) {
  for (int i = 0; i < COUNT_OF(atomic_combines); i++)
    if (!strcmp(call->text, atomic_name(atomic_combines[i]))) {
      check_atomic_by(checker, call, atomic_combines[i], old);
      return true;
    }
  return false;
}
