// Declares names, finds what each stands for, and reads declarations of variables and parameters:
//   .global .attribute(.managed) .align 16 .v2 .u32 table[2] = {{1, 2}, {3, 4}}, other;
//   .hidden .param .u64 .ptr .global .align 16 pointer
#include "isa/ptx/parser.h"

#include <string.h>

static const int64_t max_variable_bytes = INT64_C(1) << 40;

const char *const ptx_space_names[PTX_SPACE_COUNT] = {".reg",    ".global", ".const",
                                                      ".shared", ".local",  ".param"};

void ptx_add_variable(PtxParser *parser, PtxName *name, PtxVariable variable) {
  name->kind = PTX_OPERAND_VARIABLE;
  name->variable = arena_copy(parser->arena, &variable, sizeof variable);
  if (name->range) // Only a pattern for the registers that turn out to be used.
    return;
  name->variable->index = parser->module->variable_count++;
  PtxVariables *list = parser->function ? &parser->function->variables : &parser->module->variables;
  LIST_PUSH(parser->arena, list, name->variable);
}

// PTX_SPACE_COUNT if the token names none.
static PtxSpace space_at(const PtxParser *parser) {
  PtxSpace space = PTX_SPACE_REGISTER;
  while (space < PTX_SPACE_COUNT && !ptx_is(parser, ptx_space_names[space]))
    space++;
  return ptx_is(parser, ".tex") ? PTX_SPACE_GLOBAL : space;
}

bool ptx_starts_variable(const PtxParser *parser) {
  return space_at(parser) < PTX_SPACE_COUNT || ptx_is(parser, ".align") ||
         ptx_is(parser, ".attribute");
}

void ptx_skip_bank(PtxParser *parser) {
  if (!ptx_is(parser, "[") || ptx_token_after(parser).kind != PTX_TOKEN_INTEGER)
    return;
  ptx_note_construct(parser, parser->token.location, "a bank of constants");
  ptx_skip_group(parser);
}

const char *ptx_parse_attributes(PtxParser *parser) {
  const char *known = NULL;
  if (!ptx_accept(parser, ".attribute"))
    return NULL;
  ptx_expect(parser, "(");
  do {
    if (ptx_accept_noted(parser, ".managed")) {
      known = ".managed";
    } else if (ptx_accept_noted(parser, ".unified")) {
      known = ".unified";
      ptx_skip_group(parser);
    } else {
      ptx_skip_unknown_word(parser);
    }
  } while (ptx_accept(parser, ","));
  ptx_expect(parser, ")");
  return known;
}

bool ptx_is_opaque(const char *type) {
  return !strcmp(type, "texref") || !strcmp(type, "samplerref") || !strcmp(type, "surfref");
}

// 0 if the token is no type of a variable.
static int type_bytes_at(const PtxParser *parser) {
  static const struct {
    const char *name;
    int bytes;
  } types[] = {{".pred", 1},   {".b8", 1},  {".u8", 1},    {".s8", 1},     {".b16", 2},
               {".u16", 2},    {".s16", 2}, {".f16", 2},   {".b32", 4},    {".u32", 4},
               {".s32", 4},    {".f32", 4}, {".f16x2", 4}, {".b64", 8},    {".u64", 8},
               {".s64", 8},    {".f64", 8}, {".b128", 16}, {".texref", 8}, {".samplerref", 8},
               {".surfref", 8}};
  for (int i = 0; i < COUNT_OF(types); i++)
    if (ptx_is(parser, types[i].name))
      return types[i].bytes;
  return 0;
}

static bool accept_alignment(PtxParser *parser, int *alignment) {
  Location at = parser->token.location;
  if (!ptx_accept(parser, ".align"))
    return false;
  *alignment = ptx_parse_count(parser);
  if (!*alignment || *alignment & (*alignment - 1))
    ptx_fail(parser, at, "an alignment must be a power of two");
  return true;
}

// What may stand before or after the state space. A word just before the name is meant as a type.
static void parse_qualifiers(PtxParser *parser, PtxVariable *variable) {
  for (;;) {
    if (ptx_is(parser, ".attribute"))
      variable->attribute = ptx_parse_attributes(parser);
    else if (ptx_is_unknown_directive(parser) && !type_bytes_at(parser) &&
             ptx_token_after(parser).kind != PTX_TOKEN_NAME)
      ptx_skip_unknown_word(parser);
    else if (!accept_alignment(parser, &variable->alignment))
      return;
  }
}

static void parse_space(PtxParser *parser, PtxVariable *variable) {
  variable->space = space_at(parser);
  if (variable->space == PTX_SPACE_COUNT)
    ptx_fail_expecting(parser, "a state space");
  if (!ptx_accept_noted(parser, ".tex"))
    ptx_advance(parser);
  if (variable->space == PTX_SPACE_CONST)
    ptx_skip_bank(parser);
}

static void parse_type(PtxParser *parser, PtxVariable *variable) {
  variable->lanes = 1;
  if (ptx_accept(parser, ".v2"))
    variable->lanes = 2;
  else if (ptx_accept(parser, ".v4"))
    variable->lanes = 4;
  Location at = parser->token.location;
  variable->element_bytes = type_bytes_at(parser);
  variable->type = ptx_parse_word(parser, PTX_TOKEN_DOTTED, "a type");
  if (!variable->element_bytes)
    ptx_fail(parser, at, "'.%s' is not a type that a variable can have", variable->type);
  variable->bytes = variable->element_bytes * variable->lanes;
}

static bool accept_for_kernel(PtxParser *parser, const PtxVariable *variable, const char *word) {
  if (ptx_is(parser, word) && variable->role != PTX_ROLE_KERNEL_PARAMETER)
    ptx_fail(parser, parser->token.location, "'%s' belongs to a kernel's parameter", word);
  return ptx_accept_noted(parser, word);
}

// What follows `.ptr`: where the parameter points, and how that is aligned.
static void skip_pointee(PtxParser *parser) {
  Location at = parser->token.location;
  PtxSpace space = space_at(parser);
  if (space == PTX_SPACE_REGISTER || space == PTX_SPACE_PARAM)
    ptx_fail(parser, at, "a parameter cannot point into %s", ptx_space_names[space]);
  if (space < PTX_SPACE_COUNT)
    ptx_advance(parser);
  else if (ptx_accept(parser, ".texref") || ptx_accept(parser, ".samplerref") ||
           ptx_accept(parser, ".surfref"))
    ptx_note_construct(parser, at, "a pointer to a texture, sampler or surface");
  int alignment;
  accept_alignment(parser, &alignment);
}

// All that stands before the names.
static PtxVariable parse_specifiers(PtxParser *parser, PtxRole role) {
  PtxVariable variable = {.role = role};
  accept_for_kernel(parser, &variable, ".hidden");
  parse_qualifiers(parser, &variable);
  parse_space(parser, &variable);
  parse_qualifiers(parser, &variable);
  parse_type(parser, &variable);
  if (accept_for_kernel(parser, &variable, ".ptr"))
    skip_pointee(parser);
  else if (role == PTX_ROLE_KERNEL_PARAMETER)
    accept_alignment(parser, &variable.alignment);
  while (ptx_is_unknown_directive(parser) && !type_bytes_at(parser))
    ptx_skip_unknown_word(parser);
  if (!variable.alignment)
    variable.alignment = (int)variable.bytes;
  return variable;
}

static void note_initial_value(PtxParser *parser, const PtxOperand *value) {
  const char *construct = NULL;
  if (value->kind == PTX_OPERAND_DERIVED && value->items.count)
    construct = value->items.items[0].kind == PTX_OPERAND_INTEGER ? "a mask of a number"
                                                                  : "a mask of an address";
  else if (value->function)
    construct = value->function->is_entry ? "a kernel's address as an initial value"
                                          : "a function's address as an initial value";
  else if (value->variable)
    construct = "a variable's address as an initial value";
  if (construct)
    ptx_note_construct(parser, value->location, construct);
}

static void flatten_initializer(PtxParser *parser, PtxVariable *variable, PtxOperand value) {
  if (value.kind != PTX_OPERAND_VECTOR) {
    ptx_resolve(parser, parser->scope, &value);
    note_initial_value(parser, &value);
    LIST_PUSH(parser->arena, &variable->initializer, value);
    return;
  }
  for (int i = 0; i < value.items.count; i++)
    flatten_initializer(parser, variable, value.items.items[i]);
}

static void parse_initializer(PtxParser *parser, PtxVariable *variable) {
  if (ptx_is_opaque(variable->type)) {
    ptx_skip_group(parser);
    return;
  }
  flatten_initializer(parser, variable, ptx_parse_operand(parser));
  int64_t given = (int64_t)variable->initializer.count * variable->element_bytes;
  if (variable->bytes && given > variable->bytes)
    ptx_fail(parser, variable->location, "'%s' has more values than elements", variable->name);
  variable->bytes = variable->bytes ? variable->bytes : given;
}

// The name, and an array's sizes. Returns the 9 of `%r<9>`, or 0.
static int parse_declarator(PtxParser *parser, PtxVariable *variable) {
  variable->location = parser->token.location;
  variable->name = ptx_parse_word(parser, PTX_TOKEN_NAME, "a name");
  int range = 0;
  if (ptx_accept(parser, "<")) {
    range = ptx_parse_count(parser);
    ptx_expect(parser, ">");
  }
  while (ptx_accept(parser, "[")) {
    int64_t length = ptx_is(parser, "]") ? 0 : ptx_parse_count(parser);
    if (length && variable->bytes > max_variable_bytes / length)
      ptx_fail(parser, variable->location, "'%s' is too large", variable->name);
    variable->bytes *= length;
    variable->is_array = true;
    ptx_expect(parser, "]");
  }
  return range;
}

// A variable that other modules see may also be declared `.extern`, any number of times. This gives
// what stands for it then, or null if it is not declared again in that way.
static PtxVariable *redeclare(PtxParser *parser, PtxVariable variable) {
  const PtxName *name = ptx_names_find(&parser->names, parser->scope, variable.name);
  if (parser->function || !name || !name->variable || name->range)
    return NULL;
  PtxVariable *earlier = name->variable;
  if (!earlier->has_linkage || !variable.has_linkage || !(earlier->is_extern || variable.is_extern))
    return NULL;
  if (earlier->space != variable.space || earlier->element_bytes != variable.element_bytes)
    ptx_fail(parser, variable.location, "'%s' has another type or state space on line %d",
             variable.name, earlier->location.line);
  variable.index = earlier->index;
  if (!variable.is_extern)
    *earlier = variable;
  return earlier;
}

// It is declared first, since its initial value may be its own address.
static void parse_variable(PtxParser *parser, PtxVariable variable) {
  int range = parse_declarator(parser, &variable);
  PtxVariable *declared = range ? NULL : redeclare(parser, variable);
  if (!declared) {
    PtxName *name = ptx_declare(parser, variable.name, range, variable.location);
    ptx_add_variable(parser, name, variable);
    declared = name->variable;
  }
  if (ptx_accept(parser, "="))
    parse_initializer(parser, declared);
}

void ptx_parse_variables(PtxParser *parser, PtxLinkage linkage) {
  Location at = parser->token.location;
  PtxVariable common = parse_specifiers(parser, PTX_ROLE_VARIABLE);
  common.is_extern = linkage == PTX_LINKAGE_EXTERN;
  common.has_linkage = linkage != PTX_LINKAGE_NONE;
  if (linkage == PTX_LINKAGE_COMMON && common.space != PTX_SPACE_GLOBAL)
    ptx_fail(parser, at, "'.common' belongs to a variable in .global");
  if (!parser->function && (common.space == PTX_SPACE_REGISTER || common.space == PTX_SPACE_LOCAL))
    ptx_note_construct(parser, at, "a .reg or .local variable outside a function");
  do
    parse_variable(parser, common);
  while (ptx_accept(parser, ","));
  ptx_expect(parser, ";");
}

static PtxVariable *parse_parameter(PtxParser *parser, PtxRole role) {
  Location at = parser->token.location;
  PtxVariable variable = parse_specifiers(parser, role);
  if (parse_declarator(parser, &variable))
    ptx_fail(parser, variable.location, "a parameter cannot be a range of names");
  if (role != PTX_ROLE_KERNEL_PARAMETER && variable.space == PTX_SPACE_PARAM)
    ptx_note_construct(parser, at, "a function's parameter in .param");
  if (!variable.bytes)
    ptx_note_construct(parser, at, "a parameter of no stated size");
  if (!strcmp(variable.name, "_")) // As in a `.callprototype`.
    return arena_copy(parser->arena, &variable, sizeof variable);
  PtxName *name = ptx_declare(parser, variable.name, 0, variable.location);
  ptx_add_variable(parser, name, variable);
  return name->variable;
}

void ptx_parse_parameters(PtxParser *parser, PtxVariables *parameters, PtxRole role) {
  Location at = parser->token.location;
  if (!ptx_accept(parser, "(") || ptx_accept(parser, ")"))
    return;
  if (role == PTX_ROLE_KERNEL_PARAMETER)
    ptx_note_construct(parser, at, "a kernel's list of parameters");
  do
    LIST_PUSH(parser->arena, parameters, parse_parameter(parser, role));
  while (ptx_accept(parser, ","));
  ptx_expect(parser, ")");
}

void ptx_resolve(PtxParser *parser, const PtxScope *scope, PtxOperand *operand) {
  for (int i = 0; i < operand->items.count; i++)
    ptx_resolve(parser, scope, &operand->items.items[i]);
  if (operand->kind != PTX_OPERAND_VARIABLE)
    return;
  PtxName *name = ptx_names_find(&parser->names, scope, operand->name);
  if (!name) {
    const char *whole = arena_string(parser->arena, operand->name, strcspn(operand->name, "."));
    bool is_part = ptx_names_find(&parser->names, scope, whole);
    if (!is_part && !ptx_is_special_register(operand->name))
      ptx_fail(parser, operand->location, "'%s' is not declared", operand->name);
    operand->kind = is_part ? PTX_OPERAND_DERIVED : PTX_OPERAND_SPECIAL;
    return;
  }
  if (name->range) {
    PtxVariable member = *name->variable;
    member.name = operand->name;
    name = ptx_names_declare(&parser->names, name->scope, member.name, 0);
    ptx_add_variable(parser, name, member);
  }
  operand->kind = name->kind;
  operand->variable = name->variable;
  operand->function = name->function;
  if (name->kind == PTX_OPERAND_LABEL)
    operand->bits = (uint64_t)name->instruction;
}

PtxName *ptx_declare(PtxParser *parser, const char *text, int range, Location location) {
  PtxName *name = ptx_names_declare(&parser->names, parser->scope, text, range);
  if (name->kind != PTX_OPERAND_NONE)
    ptx_fail(parser, location, "'%s' is declared twice in this scope", text);
  return name;
}
