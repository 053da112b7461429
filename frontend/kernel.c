// A kernel's heading: its constants with what `-D` says of them, its parameters with their
// dimensions, and its grid. The entry points of the checker are here.
#include "frontend/checker.h"
#include "frontend/habits.h"

#include <string.h>

// The last one wins.
static const char *find_define(Defines defines, const char *name) {
  for (int i = defines.count - 1; i >= 0; i--)
    if (!strcmp(defines.items[i].name, name))
      return defines.items[i].value;
  return NULL;
}

static bool is_auto(Definition constant, Defines defines) {
  const char *define = find_define(defines, constant.name.text);
  return define ? !strcmp(define, "auto") : !constant.value;
}

// OPERAND_ERROR, with no message, if the text is no constant.
static Operand read_define(Checker *checker, const char *text, Location location) {
  const char *digits = text + (*text == '-' || *text == '+');
  Number number;
  Operand constant = lexer_read_number(checker->arena, digits, &number)
                         ? constant_named(digits, location)
                         : constant_of_number(number, location);
  if (digits != text && !constant.adapts)
    constant.kind = OPERAND_ERROR;
  else if (*text == '-')
    constant = constant_fold(checker, OP_NEGATE, &constant, location);
  return constant;
}

static Operand refuse_define(Checker *checker, Name name, const char *text, const char *needed) {
  NameList names = {0};
  for (int i = 0; constant_name_at(i); i++)
    LIST_PUSH(checker->arena, &names, constant_name_at(i));
  const char *meant = habit_synonym(text);
  if (!meant || constant_named(meant, name.location).kind == OPERAND_ERROR)
    meant = text_nearest(text, names.items, names.count);
  bool helps = meant && strcmp(meant, text) != 0 && !strchr("+-.0123456789", *text);
  return refuse(checker, name.location, "-D %s=%s: `%s` must be %s%s", name.text, text, name.text,
                needed, helps ? arena_format(checker->arena, "; did you mean `%s`?", meant) : "");
}

static bool is_integer_between(Operand operand, int64_t least, int64_t most) {
  return operand.kind == OPERAND_CONSTANT && element_is_integer(operand.type.element) &&
         operand.integer >= least && operand.integer <= most;
}

// A constant stays the kind of thing that its default is.
static Operand override(Checker *checker, Name name, const char *text, Operand standard) {
  Operand given = read_define(checker, text, name.location);
  if (standard.kind == OPERAND_ERROR)
    return standard;
  if (standard.kind == OPERAND_TYPE)
    return given.kind == OPERAND_TYPE ? given
                                      : refuse_define(checker, name, text, "a type such as f16");
  if (standard.type.element == ELEMENT_BOOL) {
    bool is_bool = given.kind == OPERAND_CONSTANT && given.type.element == ELEMENT_BOOL;
    if (is_bool || is_integer_between(given, 0, 1))
      return constant_cast(given, ELEMENT_BOOL);
    return refuse_define(checker, name, text, "true or false");
  }
  if (given.kind != OPERAND_CONSTANT || !given.adapts)
    return refuse_define(checker, name, text, "a number");
  if (!standard.adapts)
    return constant_cast(given, standard.type.element);
  if (operand_is_float(standard))
    return constant_of_number((Number){.is_float = true, .real = constant_real(given)},
                              name.location);
  return given;
}

static Operand settle_constant(Checker *checker, Definition constant, const char *define) {
  if (!constant.value) {
    Operand given = read_define(checker, define, constant.name.location);
    if (is_integer_between(given, 1, INT32_MAX))
      return given;
    return refuse_define(checker, constant.name, define, "a positive integer");
  }
  Diagnostics held_before = checker->held;
  Operand standard = check_expression(checker, constant.value);
  if (standard.kind == OPERAND_VALUE || standard.kind == OPERAND_TILE_TYPE)
    return refuse(checker, standard.location,
                  "a default must be a number, a bool or a type, but this is %s",
                  describe(checker, standard));
  if (!define)
    return standard;
  checker->held = held_before; // The default's value is not used.
  checker->auto_name = NULL;
  return override(checker, constant.name, define, standard);
}

static void check_constants(Checker *checker, const KernelSyntax *syntax, Defines defines,
                            const int *autos) {
  for (int i = 0; i < syntax->constants.count; i++) {
    Definition constant = syntax->constants.items[i];
    Name name = constant.name;
    bool is_picked = is_auto(constant, defines);
    checker->auto_name = is_picked ? name.text : NULL;
    Operand operand = is_picked
                          ? constant_of_number((Number){.integer = *autos++}, name.location)
                          : settle_constant(checker, constant, find_define(defines, name.text));
    scope_declare(checker, name, BINDING_CONSTANT, operand);
    if (operand.kind != OPERAND_ERROR)
      LIST_PUSH(checker->arena, &checker->kernel->settings,
                (Setting){name.text, constant_text(checker, operand), is_picked, constant.step});
  }
}

static Value *build_leaf(Checker *checker, Opcode code, Element element, int index, Name name) {
  Value *value =
      build(builder_for(checker, name.location), code, type_scalar(element), NULL, NULL, NULL);
  if (code == OP_PARAMETER)
    value->op->parameter = index;
  else
    value->op->dimension = index;
  return value;
}

static void declare_dimension(Checker *checker, Name name, int axis, Defines defines) {
  Kernel *kernel = checker->kernel;
  Dimension dimension = {.name = name.text, .parameter = kernel->parameters.count, .axis = axis};
  const char *define = find_define(defines, name.text);
  if (define) {
    Operand size = read_define(checker, define, name.location);
    dimension.is_fixed = is_integer_between(size, 0, MAX_DIMENSION);
    if (dimension.is_fixed)
      dimension.size = (int)size.integer;
    else
      refuse_define(checker, name, define, "a size from 0 to 2^30");
  }
  Value *value =
      dimension.is_fixed
          ? build_constant(builder_for(checker, name.location), ELEMENT_I32, dimension.size)
          : build_leaf(checker, OP_DIMENSION, ELEMENT_I32, kernel->dimensions.count, name);
  LIST_PUSH(checker->arena, &kernel->dimensions, dimension);
  scope_declare(checker, name, BINDING_DIMENSION, operand_of(value, name.location));
}

static bool check_parameter_type(Checker *checker, const ParameterSyntax *syntax,
                                 Element *element) {
  checker->auto_name = NULL;
  Operand type = check_expression(checker, syntax->type);
  if (checker->auto_name && type.kind == OPERAND_TYPE)
    refuse(checker, type.location,
           "a parameter's type cannot depend on `%s`, which is `auto` and differs between targets",
           checker->auto_name);
  checker->auto_name = NULL;
  if (syntax->direction != DIRECTION_IN && !syntax->shape.count)
    refuse(checker, syntax->name.location,
           "a scalar is passed by value and cannot be written; make `%s` a tensor: `%s[1]`",
           syntax->name.text, syntax->type->text);
  else if (type.kind == OPERAND_TYPE && element_is_packed(type.type.element) &&
           !syntax->shape.count)
    refuse(checker, type.location, "%s is packed, so only a tensor can have it; use i8",
           element_info[type.type.element].name);
  else if (syntax->shape.count > MAX_RANK)
    refuse(checker, syntax->name.location,
           "a tensor can have %d axes, but `%s` has %d; merge some of them", MAX_RANK,
           syntax->name.text, syntax->shape.count);
  else
    return need_element(checker, type, "a parameter's element type", element);
  return false;
}

// 0 after an error.
static int check_alignment(Checker *checker, const Expression *syntax, Element element) {
  enum { LARGEST_ALIGNMENT = 256 }; // What CUDA's allocations have.
  checker->auto_name = NULL;
  Operand given = check_expression(checker, syntax);
  const char *auto_name = checker->auto_name;
  checker->auto_name = NULL;
  int least = element_info[element].bytes;
  if (given.kind == OPERAND_ERROR)
    return 0;
  if (auto_name)
    refuse(checker, syntax->start,
           "an alignment cannot depend on `%s`, which is `auto` and differs between targets",
           auto_name);
  else if (!is_integer_between(given, INT64_MIN, INT64_MAX))
    refuse(checker, syntax->start, "an alignment must be a constant integer, but this is %s",
           describe(checker, given));
  else if (!is_integer_between(given, least, LARGEST_ALIGNMENT) ||
           given.integer & (given.integer - 1))
    refuse(checker, syntax->start,
           "an alignment of %s must be a power of two from %d to %d bytes, but this is %s",
           element_info[element].name, least, LARGEST_ALIGNMENT, constant_text(checker, given));
  else
    return (int)given.integer;
  return 0;
}

static bool may_be_dimension(const Program *program, const Expression *extent) {
  return extent->kind == EXPRESSION_NAME && !frontend_is_file_constant(program, extent->text);
}

static void declare_parameter(Checker *checker, const ParameterSyntax *syntax, Defines defines) {
  Name name = syntax->name;
  Parameter parameter = {
      .name = name.text, .location = name.location, .direction = syntax->direction};
  bool is_sound = check_parameter_type(checker, syntax, &parameter.element);
  parameter.declared_element = parameter.element;
  parameter.rank = is_sound ? syntax->shape.count : 0;
  for (int axis = 0; axis < syntax->shape.count; axis++) {
    const Expression *extent = syntax->shape.items[axis];
    if (may_be_dimension(checker->program, extent) && !scope_find(checker, extent->text))
      declare_dimension(checker, (Name){extent->text, extent->location}, axis, defines);
  }
  if (is_sound && syntax->alignment)
    parameter.alignment = check_alignment(checker, syntax->alignment, parameter.element);
  int index = checker->kernel->parameters.count;
  Operand operand = {is_sound ? OPERAND_TENSOR : OPERAND_ERROR, name.location, .parameter = index};
  if (is_sound && !parameter.rank)
    operand = operand_of(build_leaf(checker, OP_PARAMETER, parameter.element, index, name),
                         name.location);
  LIST_PUSH(checker->arena, &checker->kernel->parameters, parameter);
  scope_declare(checker, name, BINDING_PARAMETER, operand);
}

// After all are declared, since an extent may use a dimension of a later parameter.
static void check_shape(Checker *checker, const ParameterSyntax *syntax, Parameter *parameter) {
  for (int axis = 0; axis < parameter->rank; axis++) {
    const Expression *extent = syntax->shape.items[axis];
    Value *size = check_launch_value(checker, extent, LAUNCH_SHAPE);
    if (size && value_is(size, OP_CONSTANT) &&
        (size->op->number < 0 || size->op->number > MAX_DIMENSION))
      refuse(checker, extent->start, "a tensor's extent must be from 0 to 2^30, but this is %.0f",
             size->op->number);
    parameter->shape[axis] = size;
  }
}

static void check_grid(Checker *checker, const KernelSyntax *syntax) {
  Kernel *kernel = checker->kernel;
  Block *body = op_add_region(kernel, checker->grid);
  for (int i = 0; i < syntax->grid.count; i++) {
    Definition axis = syntax->grid.items[i];
    Value *extent = check_launch_value(checker, axis.value, LAUNCH_GRID);
    if (extent) // After an error, the body is still checked.
      op_add_operand(kernel, checker->grid, extent);
    checker->auto_name = NULL;
    Value *index = block_add_argument(kernel, body, type_scalar(ELEMENT_I32));
    scope_declare(checker, axis.name, BINDING_INDEX, operand_of(index, axis.name.location));
  }
  checker->builder = builder_at_end(kernel, body);
  check_statements(checker, syntax->body);
  build_op(builder_for(checker, syntax->grid_location), OP_YIELD);
}

// A kernel may have a constant or a dimension of that name too, which takes other values.
static bool drops_debugging(Checker *checker, Defines defines) {
  const char *define = find_define(defines, FRONTEND_NO_DEBUG);
  if (!define)
    return false;
  Operand given = read_define(checker, define, checker->kernel->location);
  bool is_bool = given.kind == OPERAND_CONSTANT && given.type.element == ELEMENT_BOOL;
  if (is_bool || is_integer_between(given, INT64_MIN, INT64_MAX))
    return given.integer != 0;
  if (!scope_find(checker, FRONTEND_NO_DEBUG))
    refuse_define(checker, (Name){FRONTEND_NO_DEBUG, checker->kernel->location}, define, "0 or 1");
  return false;
}

Kernel *frontend_check(Arena *arena, const Program *program, int index, Defines defines,
                       const int *autos, Diagnostics *diagnostics) {
  const KernelSyntax *syntax = program_kernel(program, index);
  Kernel *kernel = kernel_new(arena, syntax->name.text, syntax->name.location);
  Checker checker = checker_start(arena, program, kernel, (Reporter){.diagnostics = diagnostics});
  check_constants(&checker, syntax, defines, autos);
  checker.drops_debugging = drops_debugging(&checker, defines);
  report_held(&checker, &program->held);
  report_held(&checker, &checker.held);

  checker.builder = builder_at_end(kernel, kernel->top);
  for (int i = 0; i < syntax->parameters.count; i++)
    declare_parameter(&checker, &syntax->parameters.items[i], defines);
  checker.grid = build_op(builder_for(&checker, syntax->grid_location), OP_GRID);
  checker.is_in_shape = true;
  for (int i = 0; i < syntax->parameters.count; i++)
    check_shape(&checker, &syntax->parameters.items[i], &kernel->parameters.items[i]);
  checker.is_in_shape = false;
  check_grid(&checker, syntax);
  check_size(&checker);
  check_packed_writes(&checker);
  return checker.reporter.error_count ? NULL : kernel;
}

int frontend_auto_count(const Program *program, int kernel, Defines defines) {
  const KernelSyntax *syntax = program_kernel(program, kernel);
  int count = 0;
  for (int i = 0; i < syntax->constants.count; i++)
    count += is_auto(syntax->constants.items[i], defines);
  return count;
}

int frontend_auto_step(const Program *program, int kernel, Defines defines, int auto_index) {
  const KernelSyntax *syntax = program_kernel(program, kernel);
  for (int i = 0, autos = 0; i < syntax->constants.count; i++)
    if (is_auto(syntax->constants.items[i], defines) && autos++ == auto_index)
      return syntax->constants.items[i].step;
  return 0;
}

const char **frontend_definable_names(Arena *arena, const Program *program, int kernel,
                                      int *count) {
  const KernelSyntax *syntax = program_kernel(program, kernel);
  NameList names = {0};
  for (int i = 0; i < syntax->constants.count; i++)
    name_list_add_once(arena, &names, syntax->constants.items[i].name.text);
  for (int i = 0; i < syntax->parameters.count; i++) {
    ExpressionList shape = syntax->parameters.items[i].shape;
    for (int axis = 0; axis < shape.count; axis++)
      if (may_be_dimension(program, shape.items[axis]))
        name_list_add_once(arena, &names, shape.items[axis]->text);
  }
  *count = names.count;
  return names.items;
}

NameList frontend_dimension_names(Arena *arena, const Program *program, int kernel) {
  int count = 0;
  const char **definable = frontend_definable_names(arena, program, kernel, &count);
  NameList names = {0};
  for (int i = program_kernel(program, kernel)->constants.count; i < count; i++)
    LIST_PUSH(arena, &names, definable[i]);
  return names;
}

NameList frontend_parameter_names(Arena *arena, const Program *program, int kernel) {
  const KernelSyntax *syntax = program_kernel(program, kernel);
  NameList names = {0};
  for (int i = 0; i < syntax->parameters.count; i++)
    LIST_PUSH(arena, &names, syntax->parameters.items[i].name.text);
  return names;
}
