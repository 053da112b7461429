// Reads a PTX module's functions and statements by recursive descent. A function's names are
// resolved when its body ends, since a branch may come before its label.
#include "isa/ptx/parser.h"
#include "support/source.h"

#include <stdlib.h>
#include <string.h>

static void enter_scope(PtxParser *parser) {
  PtxScope *scope = ARENA_NEW(parser->arena, PtxScope);
  scope->parent = parser->scope;
  parser->scope = scope;
}

static void finish_instruction(PtxParser *parser, PtxInstruction instruction) {
  while (parser->token.kind == PTX_TOKEN_DOTTED) {
    bool may_have_bank = ptx_is(parser, ".const") && !strcmp(instruction.opcode, "ld");
    LIST_PUSH(parser->arena, &instruction.modifiers,
              ptx_parse_word(parser, PTX_TOKEN_DOTTED, "a modifier"));
    if (may_have_bank)
      ptx_skip_bank(parser);
  }
  PtxOperand all = {0};
  ptx_parse_operands(parser, &all, ";");
  instruction.operands.items = all.items.items;
  instruction.operands.count = instruction.operands.capacity = all.items.count;
  LIST_PUSH(parser->arena, &parser->function->instructions, instruction);
  LIST_PUSH(parser->arena, &parser->instruction_scopes, parser->scope);
}

static void parse_label_or_instruction(PtxParser *parser) {
  PtxInstruction instruction = {.position = parser->position};
  if (ptx_accept(parser, "@")) {
    instruction.guard = (PtxOperand){.kind = PTX_OPERAND_VARIABLE};
    instruction.guard.is_negated = ptx_accept(parser, "!");
    instruction.guard.location = parser->token.location;
    instruction.guard.name = ptx_parse_word(parser, PTX_TOKEN_NAME, "a predicate");
  }
  instruction.location = parser->token.location;
  instruction.opcode = ptx_accept(parser, ".branchtargets")
                           ? ".branchtargets"
                           : ptx_parse_word(parser, PTX_TOKEN_NAME, "an instruction");
  if (instruction.guard.kind == PTX_OPERAND_NONE && ptx_accept(parser, ":")) {
    PtxName *label = ptx_declare(parser, instruction.opcode, 0, instruction.location);
    label->kind = PTX_OPERAND_LABEL;
    label->instruction = parser->function->instructions.count;
  } else {
    finish_instruction(parser, instruction);
  }
}

static PtxLinkage parse_linkage(PtxParser *parser) {
  if (ptx_accept(parser, ".extern"))
    return PTX_LINKAGE_EXTERN;
  if (ptx_accept(parser, ".visible") || ptx_accept_noted(parser, ".weak"))
    return PTX_LINKAGE_VISIBLE;
  return ptx_accept_noted(parser, ".common") ? PTX_LINKAGE_COMMON : PTX_LINKAGE_NONE;
}

// From the results to the directives. It leaves the parser in the scope of the parameters.
static PtxFunction *parse_signature(PtxParser *parser, PtxPlace place) {
  PtxFunction *header = parser->function = ARENA_NEW(parser->arena, PtxFunction);
  header->is_entry = place == PTX_IN_KERNEL_HEADER;
  enter_scope(parser);
  while (ptx_is_unknown_directive(parser))
    ptx_skip_unknown_word(parser);
  if (!header->is_entry) {
    ptx_parse_attributes(parser);
    ptx_parse_parameters(parser, &header->results, PTX_ROLE_RESULT);
  }
  header->location = parser->token.location;
  header->name = ptx_parse_word(parser, PTX_TOKEN_NAME, "the function's name");
  ptx_parse_parameters(parser, &header->parameters,
                       header->is_entry ? PTX_ROLE_KERNEL_PARAMETER : PTX_ROLE_PARAMETER);
  ptx_parse_header_directives(parser, header, place);
  return header;
}

static bool are_alike(const PtxVariables *a, const PtxVariables *b) {
  if (a->count != b->count)
    return false;
  for (int i = 0; i < a->count; i++)
    if (a->items[i]->space != b->items[i]->space || a->items[i]->bytes != b->items[i]->bytes)
      return false;
  return true;
}

// What was private to the module stays so, and what was .extern does not become so.
static bool may_follow(PtxLinkage earlier, PtxLinkage later) {
  if (earlier == PTX_LINKAGE_NONE)
    return later == PTX_LINKAGE_NONE;
  return earlier != PTX_LINKAGE_EXTERN || later != PTX_LINKAGE_NONE;
}

// A definition takes the place of an earlier declaration, to which calls may already point.
static PtxFunction *declare_function(PtxParser *parser, const PtxScope *scope,
                                     const PtxFunction *header) {
  PtxName *name = ptx_names_declare(&parser->names, scope, header->name, 0);
  const PtxFunction *earlier = name->function;
  if (name->kind == PTX_OPERAND_NONE) {
    name->kind = PTX_OPERAND_FUNCTION;
    name->function = ARENA_NEW(parser->arena, PtxFunction);
    LIST_PUSH(parser->arena, &parser->module->functions, name->function);
  } else if (!earlier || earlier->has_body) {
    ptx_fail(parser, header->location, "'%s' is defined twice", header->name);
  } else if (earlier->is_entry != header->is_entry ||
             !may_follow(earlier->linkage, header->linkage)) {
    ptx_fail(parser, header->location, "'%s' has another kind or linkage on line %d", header->name,
             earlier->location.line);
  } else if (!are_alike(&earlier->parameters, &header->parameters) ||
             !are_alike(&earlier->results, &header->results)) {
    ptx_fail(parser, header->location, "'%s' has other parameters or results on line %d",
             header->name, earlier->location.line);
  }
  *name->function = *header;
  return name->function;
}

// A `.callprototype` or a `.func` within a body.
static PtxFunction *parse_inner_signature(PtxParser *parser, PtxPlace place) {
  PtxFunction *outer = parser->function;
  PtxFunction *header = parse_signature(parser, place);
  ptx_expect(parser, ";");
  parser->scope = parser->scope->parent;
  parser->function = outer;
  return header;
}

static void parse_inner_function(PtxParser *parser) {
  PtxLinkage linkage = parse_linkage(parser);
  if (linkage != PTX_LINKAGE_NONE && ptx_starts_variable(parser))
    ptx_fail(parser, parser->token.location, "declare a variable with linkage outside functions");
  if (!ptx_accept(parser, ".func"))
    ptx_fail_expecting(parser, "an instruction or a variable");
  PtxFunction *header = parse_inner_signature(parser, PTX_IN_FUNCTION_HEADER);
  header->linkage = linkage;
  if (!ptx_names_find(&parser->names, parser->scope, header->name))
    declare_function(parser, &parser->module_scope, header);
}

static void parse_dotted_statement(PtxParser *parser) {
  if (ptx_starts_variable(parser))
    ptx_parse_variables(parser, PTX_LINKAGE_NONE);
  else if (ptx_is(parser, ".branchtargets"))
    parse_label_or_instruction(parser);
  else if (ptx_accept_noted(parser, ".callprototype"))
    parse_inner_signature(parser, PTX_IN_PROTOTYPE);
  else if (ptx_is_unknown_directive(parser))
    ptx_skip_unknown_statement(parser, PTX_IN_BODY);
  else
    parse_inner_function(parser);
}

static void parse_block(PtxParser *parser) {
  ptx_descend(parser);
  ptx_expect(parser, "{");
  enter_scope(parser);
  while (!ptx_accept(parser, "}")) {
    if (ptx_skip_annotation(parser, PTX_IN_BODY) || ptx_accept(parser, ";"))
      continue;
    if (parser->token.kind == PTX_TOKEN_DOTTED)
      parse_dotted_statement(parser);
    else if (ptx_is(parser, "{"))
      parse_block(parser);
    else
      parse_label_or_instruction(parser);
  }
  parser->scope = parser->scope->parent;
  parser->depth--;
}

static void parse_body(PtxParser *parser, PtxFunction *function) {
  parser->instruction_scopes.count = 0;
  parser->position = (PtxPosition){0};
  function->has_body = true;
  parse_block(parser);
  for (int i = 0; i < function->instructions.count; i++) {
    PtxInstruction *instruction = &function->instructions.items[i];
    const PtxScope *scope = parser->instruction_scopes.items[i];
    ptx_resolve(parser, scope, &instruction->guard);
    for (int j = 0; j < instruction->operands.count; j++)
      ptx_resolve(parser, scope, &instruction->operands.items[j]);
  }
}

// Early compilers ended the declaration of a `.func` with no semicolon.
static void parse_function(PtxParser *parser, PtxPlace place, PtxLinkage linkage) {
  PtxFunction *header = parse_signature(parser, place);
  header->linkage = linkage;
  parser->function = declare_function(parser, &parser->module_scope, header);
  if (ptx_is(parser, "{")) {
    if (linkage == PTX_LINKAGE_EXTERN)
      ptx_fail(parser, header->location, "'%s' is .extern, so it cannot have a body", header->name);
    parse_body(parser, parser->function);
  } else if (!header->is_entry) {
    ptx_accept(parser, ";");
  } else if (!header->directives.count && ptx_accept(parser, ";")) {
    ptx_note_construct(parser, header->location, "a kernel with no body");
  } else {
    ptx_fail_expecting(parser, "'{'");
  }
  parser->function = NULL;
  parser->scope = &parser->module_scope;
}

static bool accept_target_option(PtxParser *parser) {
  return ptx_accept_noted(parser, "texmode_unified") ||
         ptx_accept_noted(parser, "texmode_independent") || ptx_accept_noted(parser, "debug") ||
         ptx_accept_noted(parser, "map_f64_to_f32");
}

// If it names several targets, the last counts.
static void parse_targets(PtxParser *parser) {
  PtxModule *module = parser->module;
  ptx_expect(parser, ".target");
  do {
    if (module->target && accept_target_option(parser))
      continue;
    if (module->target && !strpbrk(module->target, "0123456789"))
      ptx_fail(parser, module->target_location, "expected a target such as sm_80 first");
    module->target_location = parser->token.location;
    module->target = ptx_parse_word(parser, PTX_TOKEN_NAME, "a target such as sm_80");
  } while (ptx_accept(parser, ",") || ptx_accept(parser, ".target"));
}

static int parse_address_size(PtxParser *parser) {
  if (!ptx_accept_noted(parser, ".address_size"))
    return 32;
  if (!ptx_is(parser, "32") && !ptx_is(parser, "64"))
    ptx_fail_expecting(parser, "32 or 64");
  return ptx_parse_count(parser);
}

static void skip_unknown_statements(PtxParser *parser) {
  while (ptx_is_unknown_directive(parser))
    ptx_skip_unknown_statement(parser, PTX_IN_MODULE);
}

static void parse_header(PtxParser *parser) {
  PtxModule *module = parser->module;
  ptx_expect(parser, ".version");
  module->version_location = parser->token.location;
  const char *text = ptx_parse_word(parser, PTX_TOKEN_F64, "a version such as 7.0");
  char *dot;
  long major = strtol(text, &dot, 10);
  if (major > 99 || dot[0] != '.' || dot[1] < '0' || dot[1] > '9' || dot[2])
    ptx_fail(parser, module->version_location, "expected a version such as 7.0");
  module->version = (int)major * 10 + dot[1] - '0';
  skip_unknown_statements(parser);
  parse_targets(parser);
  skip_unknown_statements(parser);
  module->address_size = parse_address_size(parser);
}

static void parse_declaration(PtxParser *parser) {
  PtxLinkage linkage = parse_linkage(parser);
  while (ptx_is_unknown_directive(parser))
    ptx_skip_unknown_word(parser);
  if (ptx_starts_variable(parser) || linkage == PTX_LINKAGE_COMMON)
    ptx_parse_variables(parser, linkage);
  else if (ptx_accept(parser, ".entry"))
    parse_function(parser, PTX_IN_KERNEL_HEADER, linkage);
  else if (ptx_accept(parser, ".func"))
    parse_function(parser, PTX_IN_FUNCTION_HEADER, linkage);
  else
    ptx_fail_expecting(parser, "a function or a variable");
}

static void parse_module(PtxParser *parser) {
  ptx_advance(parser);
  parser->scope = &parser->module_scope;
  parse_header(parser);
  while (parser->token.kind != PTX_TOKEN_END) {
    if (ptx_is_unknown_directive(parser))
      ptx_skip_unknown_statement(parser, PTX_IN_MODULE);
    else if (!ptx_skip_annotation(parser, PTX_IN_MODULE))
      parse_declaration(parser);
  }
}

PtxModule *ptx_read(Diagnostics *diagnostics) {
  PtxParser *parser = ARENA_NEW(diagnostics->arena, PtxParser);
  parser->arena = parser->names.arena = diagnostics->arena;
  parser->diagnostics = diagnostics;
  parser->lexer = ptx_lexer_start(diagnostics->source);
  parser->module = ARENA_NEW(parser->arena, PtxModule);
  if (setjmp(parser->on_error))
    return NULL;
  const char *mix_up = source_mix_up(diagnostics->source);
  if (mix_up)
    ptx_fail(parser, (Location){0}, "the file is %s", mix_up);
  parse_module(parser);
  return parser->module;
}

const PtxDirective *ptx_find_directive(const PtxFunction *function, const char *name) {
  for (int i = 0; i < function->directives.count; i++)
    if (!strcmp(function->directives.items[i].name, name))
      return &function->directives.items[i];
  return NULL;
}

const char *ptx_spelling(Arena *arena, const PtxInstruction *instruction) {
  Text text = {.arena = arena};
  text_append(&text, instruction->opcode);
  for (int i = 0; i < instruction->modifiers.count; i++)
    text_format(&text, ".%s", instruction->modifiers.items[i]);
  return text_string(&text);
}
