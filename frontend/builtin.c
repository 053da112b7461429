// The built-in functions: a table, and a rule for each kind.
#include "frontend/builtin.h"

#include <string.h>

typedef struct Builtin {
  const char *name, *usage;
  int least, most; // Arguments.
  Operand (*rule)(Checker *checker, const Invocation *call);
  Opcode code;
} Builtin;

static Operand emit(Checker *checker, const Invocation *call, Type type, Value *a, Value *b,
                    Value *c) {
  Location location = call->name.location;
  return operand_of(build(builder_for(checker, location), call->code, type, a, b, c), location);
}

static Operand check_elementwise(Checker *checker, const Invocation *call) {
  return apply(checker, call->code, call->name, call->arguments);
}

Element accumulator_element(Element element) {
  if (element == ELEMENT_F64 || element == ELEMENT_U32 || element_is_wide(element))
    return element;
  return element_info[element].is_float ? ELEMENT_F32 : ELEMENT_I32;
}

static Operand check_acctype(Checker *checker, const Invocation *call) {
  Element element;
  if (!need_element(checker, call->arguments[0], "the argument of `acctype`", &element))
    return silent_error;
  return (Operand){.kind = OPERAND_TYPE, .type = type_scalar(accumulator_element(element))};
}

static const char *advise_transposition(Type left, Type right) {
  if (left.columns == right.columns)
    return "`transpose` the second";
  return left.rows == right.rows ? "`transpose` the first" : NULL;
}

static bool can_multiply(Checker *checker, Location location, Type a, Type b) {
  if (a.element != b.element)
    refuse(checker, location,
           "the operands of `dot` must have one type, but they are %s and %s; cast one",
           element_info[a.element].name, element_info[b.element].name);
  else if (a.element == ELEMENT_BOOL)
    refuse(checker, location, "`dot` does not apply to bool; cast with `i8(...)` or `f16(...)`");
  else if (a.element == ELEMENT_E8M0)
    refuse(checker, location,
           "`dot` does not apply to e8m0, which is for scales; cast with `bf16(...)`");
  else if (element_is_wide(a.element))
    refuse(checker, location,
           "`dot` does not apply to %s; cast with `i32(...)` or `f64(...)`, or `sum` the products",
           element_info[a.element].name);
  else if (a.columns != b.rows)
    refuse_with_advice(
        checker, location, advise_transposition(a, b),
        "`dot` cannot multiply [%d, %d] by [%d, %d]: the first needs as many columns as the "
        "second has rows",
        a.rows, a.columns, b.rows, b.columns);
  else
    return need_size_within_limit(checker, (Type){a.element, a.rows, b.columns}, location);
  return false;
}

Operand check_dot(Checker *checker, const Invocation *call) {
  Location location = call->name.location;
  Operand a = need_tile(checker, call->arguments[0], "an operand of `dot`");
  Operand b = need_tile(checker, call->arguments[1], "an operand of `dot`");
  if (a.kind == OPERAND_ERROR || b.kind == OPERAND_ERROR ||
      !can_multiply(checker, location, a.type, b.type))
    return silent_error;
  Operand sum = call->count == 3 ? call->arguments[2] : constant_of_number((Number){0}, location);
  Type type = {accumulator_element(a.type.element), a.type.rows, b.type.columns};
  bool may_use_f16 = a.type.element == ELEMENT_F16 || a.type.element == ELEMENT_E4M3 ||
                     a.type.element == ELEMENT_E5M2 || a.type.element == ELEMENT_E2M1;
  if (may_use_f16 && sum.type.element == ELEMENT_F16)
    type.element = ELEMENT_F16;
  sum = need_type(checker, sum, type, "the accumulator of this `dot`");
  return sum.kind == OPERAND_ERROR ? sum : emit(checker, call, type, a.value, b.value, sum.value);
}

static Operand check_transpose(Checker *checker, const Invocation *call) {
  Operand tile = need_data(checker, call->arguments[0], "the argument of `transpose`");
  if (tile.kind == OPERAND_ERROR || !type_is_tile(tile.type))
    return tile;
  Type type = {tile.type.element, tile.type.columns, tile.type.rows};
  return emit(checker, call, type, tile.value, NULL, NULL);
}

static Operand check_expand(Checker *checker, const Invocation *call) {
  Operand values = need_tile(checker, call->arguments[0], "the first argument of `expand`");
  Operand indices = need_tile(checker, call->arguments[1], "the second argument of `expand`");
  if (values.kind == OPERAND_ERROR || indices.kind == OPERAND_ERROR)
    return silent_error;
  if (values.type.element == ELEMENT_E8M0)
    return refuse(checker, values.location, "`expand` does not apply to e8m0, which has no zero");
  Type dense = {values.type.element, values.type.rows, 2 * values.type.columns};
  Type words = {ELEMENT_I16, dense.rows, dense.columns / SPARSE_WORD_COLUMNS};
  if (dense.columns % SPARSE_WORD_COLUMNS || dense.columns > MAX_TILE_EXTENT)
    return refuse(checker, values.location,
                  "`expand` takes from %d to %d columns of values, in steps of %d, but this is %s",
                  SPARSE_WORD_COLUMNS / 2, MAX_TILE_EXTENT / 2, SPARSE_WORD_COLUMNS / 2,
                  describe(checker, values));
  indices = need_type(checker, indices, words, "the indices of these values");
  if (indices.kind == OPERAND_ERROR || !need_size_within_limit(checker, dense, call->name.location))
    return silent_error;
  return emit(checker, call, dense, values.value, indices.value, NULL);
}

// `zeros` and `full`.
static Operand check_fill(Checker *checker, const Invocation *call) {
  Operand type = call->arguments[0];
  if (type.kind == OPERAND_ERROR)
    return type;
  if (type.kind != OPERAND_TILE_TYPE)
    return refuse(checker, type.location, "`%s` needs a tile type such as `f32[64, 64]`, not %s",
                  call->name.text, describe(checker, type));
  Operand zero = constant_of_number((Number){0}, call->name.location);
  return need_type(checker, call->count == 2 ? call->arguments[1] : zero, type.type,
                   "the filling of this tile");
}

static Operand check_iota(Checker *checker, const Invocation *call) {
  Type type = {ELEMENT_I32, 1, 1};
  if (!need_extent(checker, call->arguments[0], &type.columns))
    return silent_error;
  return emit(checker, call, type, NULL, NULL, NULL);
}

bool need_axis(Checker *checker, Operand operand, const char *meaning, int *axis) {
  int64_t number;
  if (!need_integer_constant(checker, operand, "an axis", &number))
    return false;
  if (number < -2 || number > 1) {
    refuse(checker, operand.location, "a tile has two axes: %s", meaning);
    return false;
  }
  *axis = (int)(number < 0 ? number + 2 : number); // A negative one counts from the last.
  return true;
}

Operand need_reducible(Checker *checker, const Invocation *call, Operand tile, int axis) {
  Location location = call->name.location;
  Element element = tile.type.element;
  if (!element_info[element].has_arithmetic)
    return refuse(checker, location,
                  "`%s` does not apply to %s, which has no arithmetic; cast with `%s(...)`",
                  call->name.text, element_info[element].name,
                  element_info[accumulator_element(element)].name);
  if (element == ELEMENT_BOOL && call->code == OP_ADD)
    return refuse(checker, location,
                  "`%s` does not apply to bool; to count, cast: `%s(i32(t), %d)`", call->name.text,
                  call->name.text, axis);
  return element == ELEMENT_BOOL ? apply_cast(checker, tile, ELEMENT_I32, location) : tile;
}

static Operand check_reduction(Checker *checker, const Invocation *call) {
  Location location = call->name.location;
  Operand given = need_tile(checker, call->arguments[0], "what is reduced");
  int axis;
  if (!need_axis(checker, call->arguments[1], "0 reduces it to one row, and 1 to one column",
                 &axis) ||
      given.kind == OPERAND_ERROR)
    return silent_error;
  Operand tile = need_reducible(checker, call, given, axis);
  if (tile.kind == OPERAND_ERROR)
    return tile;
  Value *result = build_reduction(builder_for(checker, location), call->code, tile.value, axis);
  return apply_cast(checker, operand_of(result, location), given.type.element, location);
}

static Operand check_pad(Checker *checker, const Invocation *call) {
  Operand read = need_data(checker, call->arguments[0], "what is padded");
  Operand filling = need_scalar(checker, call->arguments[1], "the filling of `pad`");
  if (read.kind == OPERAND_ERROR)
    return read;
  if (call->syntax->operands.items[0]->kind != EXPRESSION_SLICE)
    return refuse(
        checker, read.location,
        "`pad` needs the slice itself, as in `pad(x[i +: N], -inf)`, to know what is out of range");
  filling = need_type(checker, filling, read.type, "the filling of `pad`");
  if (filling.kind == OPERAND_ERROR)
    return filling;
  Builder *at = builder_for(checker, call->name.location);
  return operand_of(build_padded_read(at, read.value, filling.value), call->name.location);
}

static Operand check_pow2(Checker *checker, const Invocation *call) {
  int64_t least, power = 1;
  if (!need_integer_constant(checker, call->arguments[0], "the argument of `pow2`", &least))
    return silent_error;
  if (least > INT64_C(1) << 62)
    return refuse(checker, call->name.location, "this power of two does not fit in 64 bits");
  while (power < least)
    power *= 2;
  return constant_of_number((Number){.integer = power}, call->name.location);
}

static const Builtin builtins[] = {
    {"dot", "a, b) or dot(a, b, acc", 2, 3, check_dot, OP_DOT},
    {"dot_scaled", "a, sa, b, sb) or dot_scaled(a, sa, b, sb, acc", 4, 5, check_scaled_dot, OP_DOT},
    {"transpose", "t", 1, 1, check_transpose, OP_TRANSPOSE},
    {"expand", "values, indices", 2, 2, check_expand, OP_EXPAND},
    {"pad", "slice, x", 2, 2, check_pad, OP_TAKE},
    {"reshape", "t, M, N", 3, 3, check_reshape, OP_TAKE},
    {"concat", "a, b, axis", 3, 3, check_concat, OP_TAKE},
    {"repeat", "t, n, axis", 3, 3, check_repeat, OP_TAKE},
    {"bitcast", "T, t", 2, 2, check_bitcast, OP_BITCAST},
    {"zeros", "T[M, N]", 1, 1, check_fill, OP_BROADCAST},
    {"full", "T[M, N], x", 2, 2, check_fill, OP_BROADCAST},
    {"iota", "N", 1, 1, check_iota, OP_IOTA},
    {"sum", "t, axis", 2, 2, check_reduction, OP_ADD},
    {"amax", "t, axis", 2, 2, check_reduction, OP_MAXIMUM},
    {"amin", "t, axis", 2, 2, check_reduction, OP_MINIMUM},
    {"cumsum", "t, axis", 2, 2, check_cumsum, OP_ADD},
    {"argmax", "t, axis", 2, 2, check_extreme_position, OP_MAXIMUM},
    {"argmin", "t, axis", 2, 2, check_extreme_position, OP_MINIMUM},
    {"argsort", "t, axis", 2, 2, check_argsort, OP_MINIMUM},
    {"where", "condition, a, b", 3, 3, check_elementwise, OP_SELECT},
    {"min", "a, b) or amin(t, axis", 2, 2, check_elementwise, OP_MINIMUM},
    {"max", "a, b) or amax(t, axis", 2, 2, check_elementwise, OP_MAXIMUM},
    {"abs", "x", 1, 1, check_elementwise, OP_ABSOLUTE},
    {"cdiv", "a, b", 2, 2, check_elementwise, OP_CEIL_DIVIDE},
    {"exp", "x", 1, 1, check_elementwise, OP_EXP},
    {"exp2", "x", 1, 1, check_elementwise, OP_EXP2},
    {"log", "x", 1, 1, check_elementwise, OP_LOG},
    {"log2", "x", 1, 1, check_elementwise, OP_LOG2},
    {"sqrt", "x", 1, 1, check_elementwise, OP_SQRT},
    {"rsqrt", "x", 1, 1, check_elementwise, OP_RSQRT},
    {"tanh", "x", 1, 1, check_elementwise, OP_TANH},
    {"erf", "x", 1, 1, check_elementwise, OP_ERF},
    {"log1p", "x", 1, 1, check_elementwise, OP_LOG1P},
    {"sin", "x", 1, 1, check_elementwise, OP_SIN},
    {"cos", "x", 1, 1, check_elementwise, OP_COS},
    {"floor", "x", 1, 1, check_elementwise, OP_FLOOR},
    {"ceil", "x", 1, 1, check_elementwise, OP_CEIL},
    {"round", "x", 1, 1, check_elementwise, OP_ROUND},
    {"mulhi", "a, b", 2, 2, check_elementwise, OP_MULTIPLY_HIGH},
    {"pow2", "n", 1, 1, check_pow2, OP_CONSTANT},
    {"acctype", "T", 1, 1, check_acctype, OP_CONSTANT},
};

const char *builtin_name_at(int index) {
  if (index < COUNT_OF(builtins))
    return builtins[index].name;
  index -= COUNT_OF(builtins);
  if (index < COUNT_OF(atomic_combines))
    return atomic_name(atomic_combines[index]);
  return debug_name_at(index - COUNT_OF(atomic_combines));
}

// The ops that lead to a built-in's result, apart from a dot or a reduction that the source names.
static void mark_implicit(const Checker *checker, Operand result, int first_id) {
  if (result.kind != OPERAND_VALUE)
    return;
  Op *op =
      checker->builder.before ? checker->builder.before->previous : checker->builder.block->last;
  for (; op && op->results.count && op_result(op)->id >= first_id; op = op->previous)
    op->is_implicit = op != result.value->op || op_is(op, ELEMENTWISE);
}

static Operand invoke(Checker *checker, const Builtin *builtin, const Expression *call) {
  Invocation invocation = {
      call, {call->text, call->location}, builtin->code, call->operands.count, {{0}}};
  if (invocation.count < builtin->least || invocation.count > builtin->most)
    return refuse(checker, call->location, "`%s` is given %d argument%s; write %s(%s)", call->text,
                  invocation.count, invocation.count == 1 ? "" : "s", call->text, builtin->usage);
  for (int i = 0; i < invocation.count; i++) {
    Operand *argument = &invocation.arguments[i];
    *argument = check_expression(checker, call->operands.items[i]);
    if (builtin->code != OP_SELECT || i > 0)
      continue;
    // On a constant, `where` yields the chosen side and never looks at the other.
    *argument = need_condition(checker, *argument, "the condition of `where`");
    if (argument->kind == OPERAND_CONSTANT)
      return check_expression(checker, call->operands.items[argument->integer ? 1 : 2]);
    if (argument->kind == OPERAND_ERROR)
      return *argument;
  }
  int first_id = checker->kernel->value_count;
  Operand result = builtin->rule(checker, &invocation);
  if (builtin->rule != check_elementwise)
    mark_implicit(checker, result, first_id);
  return result;
}

bool check_builtin(Checker *checker, const Expression *call, Operand *result) {
  for (int i = 0; i < COUNT_OF(builtins); i++)
    if (!strcmp(call->text, builtins[i].name)) {
      *result = invoke(checker, &builtins[i], call);
      return true;
    }
  return false;
}
