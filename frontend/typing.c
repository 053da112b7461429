// The typing rules: what adapts to what, what broadcasts, and which types each operation takes.
#include "frontend/checker.h"
#include "frontend/limits.h"

#include "support/linear.h"

#include <inttypes.h>
#include <math.h>

static const Operand silent_error = {.kind = OPERAND_ERROR};

static const char *element_name(Operand operand) {
  return element_info[operand.type.element].name;
}

Operand need_data(Checker *checker, Operand operand, const char *role) {
  if (operand.kind <= OPERAND_VALUE)
    return operand;
  const char *way_out = "";
  if (operand.kind == OPERAND_TENSOR)
    way_out = "; read it through a slice, `x[i +: N]`";
  else if (operand.kind == OPERAND_TILE_TYPE)
    way_out = "; make a tile with `zeros` or `full`";
  return refuse(checker, operand.location, "%s must be a scalar or a tile, but this is %s%s", role,
                describe(checker, operand), way_out);
}

Operand need_condition(Checker *checker, Operand operand, const char *role) {
  operand = need_data(checker, operand, role);
  if (operand.kind != OPERAND_ERROR && operand_is_float(operand))
    return refuse(checker, operand.location,
                  "%s must be a bool or an integer, but this is %s; compare it with something",
                  role, describe(checker, operand));
  return apply_cast(checker, operand, ELEMENT_BOOL, operand.location);
}

Operand need_tile(Checker *checker, Operand operand, const char *role) {
  operand = need_data(checker, operand, role);
  if (operand.kind == OPERAND_ERROR || type_is_tile(operand.type))
    return operand;
  return refuse(checker, operand.location, "%s must be a tile, but this is %s", role,
                describe(checker, operand));
}

static bool fits(Element element, Operand constant) {
  if (constant.type.element == ELEMENT_U64 || element == ELEMENT_U64)
    return constant.integer >= 0 || constant.type.element == element;
  return element_wrap(element, constant.integer) == constant.integer;
}

// Gives a constant that adapts its type; leaves other operands as they are.
static Operand adapt(Checker *checker, Operand operand, Element element) {
  if (!operand.adapts)
    return operand;
  const char *name = element_info[element].name;
  if (element_info[element].is_float)
    return constant_cast(operand, element);
  if (operand_is_float(operand))
    return refuse(checker, operand.location,
                  "the float %s does not adapt to %s; cast the other side, as in `f32(x)`, or "
                  "write an integer",
                  constant_text(checker, operand), name);
  if (!fits(element, operand))
    return refuse_with_advice(
        checker, operand.location,
        arena_format(checker->arena, "use a wider type, or `%s(...)` to wrap it", name),
        "%s does not fit in %s", constant_text(checker, operand), name);
  return constant_cast(operand, element);
}

static Operand apply_with(Checker *checker, Opcode code, Operand integer, int64_t number) {
  Operand operands[] = {integer, constant_of_number((Number){.integer = number}, integer.location)};
  return apply(checker, code, (Name){opcode_info[code].name, integer.location}, operands);
}

Operand need_scalar(Checker *checker, Operand operand, const char *role) {
  operand = need_data(checker, operand, role);
  if (operand.kind == OPERAND_ERROR || !type_is_tile(operand.type))
    return operand;
  return refuse(
      checker, operand.location,
      "%s must be a scalar, but this is %s; a slice with no range reads a scalar, as in `t[0, 0]`",
      role, describe(checker, operand));
}

// An i32. A type that has greater numbers stops at the bounds, so that none wraps.
static Operand need_i32(Checker *checker, Operand operand, const char *role, int least, int most) {
  if (operand.kind == OPERAND_ERROR)
    return operand;
  if (!element_is_integer(operand.type.element))
    return refuse(checker, operand.location,
                  "%s must be an integer, but this is %s; cast it with `i32(...)`", role,
                  describe(checker, operand));
  operand = adapt(checker, operand, ELEMENT_I32);
  if (operand.type.element == ELEMENT_I64)
    operand = apply_with(checker, OP_MAXIMUM, operand, least);
  if (operand.type.element == ELEMENT_U32 || element_is_wide(operand.type.element))
    operand = apply_with(checker, OP_MINIMUM, operand, most);
  return apply_cast(checker, operand, ELEMENT_I32, operand.location);
}

Operand need_index(Checker *checker, Operand operand, const char *role) {
  return need_i32(checker, need_scalar(checker, operand, role), role, INT32_MIN, INT32_MAX);
}

// These bounds are multiples of any alignment, so the clamp leaves accesses as wide as they were.
Operand need_position(Checker *checker, Operand operand, const char *role) {
  return need_i32(checker, need_data(checker, operand, role), role, -MAX_DIMENSION, MAX_DIMENSION);
}

bool need_element(Checker *checker, Operand type, const char *role, Element *element) {
  if (type.kind == OPERAND_TYPE)
    *element = type.type.element;
  else if (type.kind != OPERAND_ERROR)
    refuse(checker, type.location, "%s must be a type such as f32, but this is %s", role,
           describe(checker, type));
  return type.kind == OPERAND_TYPE;
}

bool need_integer_constant(Checker *checker, Operand operand, const char *role, int64_t *integer) {
  if (operand.kind == OPERAND_CONSTANT && element_is_integer(operand.type.element)) {
    *integer = fits(ELEMENT_I64, operand) ? operand.integer : INT64_MAX;
    return true;
  }
  if (operand.kind == OPERAND_VALUE)
    refuse(checker, operand.location,
           "%s must be a constant, but this is known only at run time; use one of the kernel's "
           "constants, as in `kernel k<N = 128>`",
           role);
  else if (operand.kind != OPERAND_ERROR)
    refuse(checker, operand.location, "%s must be an integer constant, but this is %s", role,
           describe(checker, operand));
  return false;
}

bool need_extent(Checker *checker, Operand operand, int *extent) {
  int64_t size;
  if (!need_integer_constant(checker, operand, "a tile's extent", &size))
    return false;
  if (size < 1 || size > MAX_TILE_EXTENT) {
    refuse_with_advice(checker, operand.location, size < 1 ? NULL : "loop over smaller tiles",
                       "a tile's extent must be from 1 to %d, but this is %" PRId64,
                       MAX_TILE_EXTENT, size);
    return false;
  }
  *extent = (int)size;
  return true;
}

bool need_size_within_limit(Checker *checker, Type type, Location location) {
  if (type.rows * type.columns <= MAX_TILE_ELEMENTS)
    return true;
  refuse_with_advice(checker, location, "loop over smaller tiles",
                     "a tile of [%d, %d] has more than the limit of %d elements", type.rows,
                     type.columns, MAX_TILE_ELEMENTS);
  return false;
}

// A constant op holds only a double, so a wide integer that has a rest is a sum of two.
static Value *build_wide_constant(Builder *builder, Element element, uint64_t bits) {
  const uint64_t low_bits = UINT32_MAX;
  if (!element_rest(element, bits))
    return build_constant(builder, element, element_decode(element, bits));
  Value *high = build_constant(builder, element, element_decode(element, bits & ~low_bits));
  return build_binary(builder, OP_ADD, high,
                      build_constant(builder, element, (double)(bits & low_bits)));
}

Value *value_of(Checker *checker, Operand operand) {
  operand = adapt(checker, operand, operand.type.element);
  if (operand.kind == OPERAND_VALUE)
    return operand.value;
  Builder *builder = builder_for(checker, operand.location);
  if (operand.kind != OPERAND_CONSTANT)
    return build_constant(builder, operand.type.element, 0);
  if (element_is_wide(operand.type.element))
    return build_wide_constant(builder, operand.type.element, (uint64_t)operand.integer);
  return build_constant(builder, operand.type.element, constant_real(operand));
}

static bool broadcasts_to(Type from, Type to) {
  if (!type_is_tile(from))
    return true;
  bool rows_fit = from.rows == 1 || from.rows == to.rows;
  bool columns_fit = from.columns == 1 || from.columns == to.columns;
  return type_is_tile(to) && rows_fit && columns_fit;
}

static Value *broadcast(Checker *checker, Operand operand, Type shape) {
  Value *value = value_of(checker, operand);
  if (type_same_shape(value->type, shape))
    return value;
  return build(builder_for(checker, operand.location), OP_BROADCAST,
               type_with(shape, value->type.element), value, NULL, NULL);
}

static Operand refuse_shape(Checker *checker, Operand operand, Type type, const char *role) {
  Type swapped = {operand.type.element, operand.type.columns, operand.type.rows};
  const char *advice = NULL;
  if (!type_is_tile(type))
    advice = "use a tile there, or read one element, as in `t[0, 0]`";
  else if (broadcasts_to(swapped, type))
    advice = "its `transpose` would fit";
  Operand error = refuse_with_advice(
      checker, operand.location, advice, "%s must broadcast to %s, but this is %s", role,
      ir_type_name(checker->arena, type), describe(checker, operand));
  warn_if_clamp_misfits(checker, operand, type);
  return error;
}

Operand need_type(Checker *checker, Operand operand, Type type, const char *role) {
  operand = adapt(checker, need_data(checker, operand, role), type.element);
  if (operand.kind == OPERAND_ERROR)
    return operand;
  const char *name = element_info[type.element].name;
  if (operand.type.element != type.element)
    return refuse(checker, operand.location,
                  "%s must be %s, but this is %s; cast it with `%s(...)`", role, name,
                  element_name(operand), name);
  if (!broadcasts_to(operand.type, type))
    return refuse_shape(checker, operand, type, role);
  return operand_of(broadcast(checker, operand, type), operand.location);
}

Operand apply_cast(Checker *checker, Operand operand, Element element, Location location) {
  if (operand.kind == OPERAND_CONSTANT)
    return constant_cast(operand, element);
  if (operand.kind == OPERAND_ERROR || operand.type.element == element)
    return operand;
  return operand_of(build(builder_for(checker, location), OP_CAST, type_with(operand.type, element),
                          operand.value, NULL, NULL),
                    location);
}

static bool rounds_to_whole(Opcode code) {
  return code == OP_FLOOR || code == OP_CEIL || code == OP_ROUND;
}

// Why an op does not take this element type, or null if it does.
static const char *objection(Opcode code, Element element) {
  bool is_float = element_info[element].is_float;
  if (!element_info[element].has_arithmetic && code != OP_SELECT)
    return is_float ? "needs a type with arithmetic; cast with `f32(...)`"
                    : "needs a type with arithmetic; cast with `i8(...)` or `i32(...)`";
  if ((opcode_info[code].traits & FUNCTION) == FUNCTION)
    return is_float && element != ELEMENT_F64 ? NULL
                                              : "takes f16, bf16 or f32; cast with `f32(...)`";
  if (rounds_to_whole(code))
    return is_float ? NULL : "takes floats; for a quotient of integers, use `/` or `cdiv`";
  if (code == OP_REMAINDER && is_float)
    return "takes integers; for floats, `x - y * floor(x / y)` is Python's, but for rounding";
  switch (code) {
  case OP_EQUAL:
  case OP_NOT_EQUAL:
  case OP_SELECT: return NULL;
  case OP_AND:
  case OP_OR:
  case OP_XOR:
  case OP_NOT: return is_float ? "takes integers or bools" : NULL;
  case OP_MULTIPLY_HIGH:
  case OP_REMAINDER:
  case OP_CEIL_DIVIDE:
  case OP_SHIFT_LEFT:
  case OP_SHIFT_RIGHT:
    return element_is_integer(element) ? NULL : "takes integers; cast with `i32(...)`";
  default:
    if (element != ELEMENT_BOOL)
      return NULL;
    return (opcode_info[code].traits & COMPARISON) == COMPARISON
               ? "takes numbers; write a chain as `a < b && b < c`"
               : "takes numbers; cast with `i32(...)` or `f32(...)`";
  }
}

// The type that two operands meet in: that of one that does not adapt, else float over integer.
static Element common_element(Opcode code, Operand a, Operand b) {
  if (!a.adapts || !b.adapts)
    return a.adapts ? b.type.element : a.type.element;
  bool is_function = (opcode_info[code].traits & FUNCTION) == FUNCTION;
  if (is_function || rounds_to_whole(code) || operand_is_float(a) || operand_is_float(b))
    return ELEMENT_F32;
  return a.type.element == ELEMENT_U64 ? a.type.element : b.type.element;
}

static bool is_modular(Opcode code) {
  return code == OP_ADD || code == OP_SUBTRACT || code == OP_MULTIPLY || code == OP_AND ||
         code == OP_OR || code == OP_XOR;
}

// Where only the low bits matter, a constant may be written signed or unsigned: `x & 0xFF` on i8.
static Operand adapt_for(Checker *checker, Opcode code, Operand operand, Element element) {
  if (!is_modular(code) || !operand.adapts || operand_is_float(operand) ||
      !element_is_integer(element))
    return adapt(checker, operand, element);
  bool has_room = element_is_wide(element) ||
                  fabs(constant_real(operand)) < ldexp(1, element_info[element].bits);
  return has_room ? constant_cast(operand, element) : adapt(checker, operand, element);
}

// Two constants that both adapt fold in 64 bits. This leaves one so, in the kind of both.
static Operand widen_for(Checker *checker, Opcode code, Operand constant, Element element) {
  if (element == ELEMENT_F32)
    return constant_of_number((Number){.is_float = true, .real = constant_real(constant)},
                              constant.location);
  if (element == ELEMENT_U64 && !is_modular(code) && !fits(element, constant))
    return adapt(checker, constant, element);
  if (code == OP_NEGATE && element == ELEMENT_U64 && constant.integer != INT64_MIN)
    return refuse(checker, constant.location, "-%s does not fit in 64 bits",
                  constant_text(checker, constant));
  return constant;
}

bool common_shape(Checker *checker, Name name, const Operand *operands, int count, Type *shape) {
  *shape = type_scalar(ELEMENT_BOOL);
  for (int i = 0; i < count; i++) {
    Type type = operands[i].type;
    Type both = {type.element, larger(type.rows, shape->rows),
                 larger(type.columns, shape->columns)};
    if (!broadcasts_to(type, both) || !broadcasts_to(*shape, both)) {
      refuse(
          checker, name.location,
          "`%s` cannot broadcast [%d, %d] with [%d, %d]: on each axis the extents must be equal, "
          "or one of them 1",
          name.text, shape->rows, shape->columns, type.rows, type.columns);
      return false;
    }
    *shape = both;
  }
  return need_size_within_limit(checker, *shape, name.location);
}

static Operand build_elementwise(Checker *checker, Opcode code, Name name, const Operand *operands,
                                 int count) {
  Type type;
  if (!common_shape(checker, name, operands, count, &type))
    return silent_error;
  Value *values[3] = {0};
  for (int i = 0; i < count; i++)
    values[i] = broadcast(checker, operands[i], type);
  bool compares = (opcode_info[code].traits & COMPARISON) == COMPARISON;
  type.element = compares ? ELEMENT_BOOL : operands[count - 1].type.element;
  Builder *builder = builder_for(checker, name.location);
  return operand_of(build(builder, code, type, values[0], values[1], values[2]), name.location);
}

// Orders types by which is the better one to cast to.
static int breadth(Operand operand) {
  const ElementInfo *info = &element_info[operand.type.element];
  return info->has_arithmetic ? 128 * info->is_float + info->bits + info->is_signed : 0;
}

// Brings the operands from `first` on to one element type. False after an error.
static bool unify(Checker *checker, Opcode code, Name name, Operand *first, Operand *last) {
  Element element = common_element(code, *first, *last);
  const char *problem = objection(code, element);
  if (problem) {
    refuse(checker, name.location, "`%s` does not apply to %s: it %s", name.text,
           element_info[element].name, problem);
    return false;
  }
  // The high half of a product means nothing without a width.
  bool stays_wide = first->adapts && last->adapts && code != OP_SELECT && code != OP_MULTIPLY_HIGH;
  for (Operand *operand = first; operand <= last; operand++) {
    *operand = stays_wide ? widen_for(checker, code, *operand, element)
                          : adapt_for(checker, code, *operand, element);
    if (operand->kind == OPERAND_ERROR)
      return false;
  }
  if (stays_wide || first->type.element == last->type.element)
    return true;
  refuse(checker, name.location,
         "the operands of `%s` must have one type, but they are %s and %s; cast one, as in `%s(x)`",
         name.text, element_name(*first), element_name(*last),
         element_name(breadth(*first) > breadth(*last) ? *first : *last));
  return false;
}

static bool is_typed_integer(Operand operand) {
  return !operand.adapts && element_is_integer(operand.type.element) &&
         element_info[operand.type.element].has_arithmetic;
}

// A shift's count, in the type of what it shifts. A count that is too long must not wrap to a short
// one, so any bit that is lost sets the bit of 64.
static Operand convert_count(Checker *checker, Name name, Operand count, Operand shifted) {
  enum { TOO_LONG = 64 };
  if (!is_typed_integer(count) || !is_typed_integer(shifted))
    return count;
  Element element = shifted.type.element;
  Operand low = apply_cast(checker, count, element, count.location);
  if (element_info[count.type.element].bits <= element_info[element].bits)
    return low;
  Operand high = apply_with(checker, OP_AND, count, -TOO_LONG);
  Operand is_long = apply_cast(checker, high, ELEMENT_BOOL, count.location);
  Operand excess = apply_with(checker, OP_MULTIPLY,
                              apply_cast(checker, is_long, element, count.location), TOO_LONG);
  return apply(checker, OP_OR, name, (Operand[]){low, excess});
}

static Opcode opcode_on_bools(Opcode code) {
  if (code == OP_MINIMUM)
    return OP_AND;
  return code == OP_MAXIMUM ? OP_OR : code;
}

Operand apply(Checker *checker, Opcode code, Name name, const Operand *given) {
  int count = opcode_info[code].operand_count;
  Operand operands[3] = {0};
  bool is_sound = true, is_constant = true;
  for (int i = 0; i < count; i++) {
    operands[i] = need_data(checker, given[i], "an operand");
    is_sound &= operands[i].kind != OPERAND_ERROR;
    is_constant &= operands[i].kind == OPERAND_CONSTANT;
  }
  if (!is_sound)
    return silent_error;
  Operand *first = code == OP_SELECT ? &operands[1] : &operands[0]; // A condition stays a bool.
  Operand *last = &operands[count - 1];
  if (last->type.element == ELEMENT_BOOL)
    code = opcode_on_bools(code);
  if (code == OP_SHIFT_LEFT || code == OP_SHIFT_RIGHT)
    *last = convert_count(checker, name, *last, *first);
  if (!unify(checker, code, name, first, last))
    return silent_error;
  if (is_constant)
    return constant_fold(checker, code, operands, name.location);
  return build_elementwise(checker, code, name, operands, count);
}
