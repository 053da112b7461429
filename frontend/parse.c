// The grammar of statements, kernels and functions, by recursive descent, and the recovery that
// lets one run report several mistakes.
#include "frontend/limits.h"
#include "frontend/parser.h"

#include <stdlib.h>
#include <string.h>

static StatementList parse_block(Parser *parser);

static bool starts_definition(const Token *token) {
  return (token_is(token, "kernel") || token_is(token, "fn")) && token[1].kind == TOKEN_NAME &&
         token->starts_line;
}

// The tokens from `first` up to the current one, on one line and without comments.
static const char *text_since(Parser *parser, const Token *first) {
  Text text = {.arena = parser->arena};
  for (const Token *token = first; token < parser->token; token++)
    text_format(&text, "%s%s", token > first && token->follows_space ? " " : "", token->text);
  return text_string(&text);
}

static Statement *new_statement(Parser *parser) {
  Statement *statement = ARENA_NEW(parser->arena, Statement);
  statement->location = parser->token->location;
  return statement;
}

static void parse_declaration(Parser *parser, Statement *statement, StatementKind kind) {
  statement->kind = kind;
  statement->name = parse_name(parser, "a name");
  if (parser_sees(parser, ":"))
    parser_fail(parser, "a name takes the type of its value; to choose one, cast: `f32(x)`");
  parser_expect(parser, "=");
  statement->value = parse_expression(parser);
}

static void parse_for(Parser *parser, Statement *statement) {
  statement->kind = STATEMENT_FOR;
  if (parser_sees(parser, "("))
    parser_fail(parser, "a loop is written `for i in 0 .. n { ... }`");
  statement->name = parse_name(parser, "the name of the loop's index");
  parser_expect(parser, "in");
  statement->value = parse_expression(parser);
  if (!parser_accept(parser, ".."))
    parser_fail_expecting(parser, "`..`, as in `for i in 0 .. n`");
  statement->end = parse_expression(parser);
  statement->body = parse_block(parser);
}

// Each `else if` is the one statement of the `else` before it.
static void parse_if(Parser *parser, Statement *statement) {
  for (;;) {
    statement->kind = STATEMENT_IF;
    statement->value = parse_expression(parser);
    if (parser_sees(parser, "="))
      parser_fail(parser, "`=` assigns; compare with `==`");
    statement->body = parse_block(parser);
    if (parser_sees(parser, "elif"))
      parser_fail(parser, "there is no `elif`; write `else if`");
    if (!parser_accept(parser, "else"))
      return;
    Statement *next = new_statement(parser);
    if (!parser_accept(parser, "if")) {
      statement->otherwise = parse_block(parser);
      return;
    }
    LIST_PUSH(parser->arena, &statement->otherwise, next);
    statement = next;
  }
}

static void parse_atomic_add(Parser *parser, Statement *statement, const Expression *call) {
  statement->kind = STATEMENT_ATOMIC_ADD;
  if (call->operands.count == 2 && call->operands.items[0]->kind == EXPRESSION_SLICE) {
    statement->slice = call->operands.items[0];
    statement->value = call->operands.items[1];
  } else if (!parser->is_lost) {
    report(&parser->reporter, call->location,
           "`atomic_add` takes a slice and a value: `atomic_add(x[i +: N], t)`");
  }
}

// Explains a statement that starts with `target` and goes on with no `=`.
static void refuse_statement(Parser *parser, const Expression *target, const Token *first) {
  static const char *const words[] = {"let", "var", "for", "if", "require", "return", "atomic_add"};
  if (parser->is_lost)
    return;
  const char *meant = text_nearest(target->text, words, COUNT_OF(words));
  bool is_word = target->kind == EXPRESSION_NAME && parser->token->kind != TOKEN_SYMBOL;
  if (target->kind != EXPRESSION_CALL && !is_word) {
    parser_fail_expecting(parser, "`=`");
    return;
  }
  parser->token = first;
  if (token_is(first, "while") || token_is(first, "break") || token_is(first, "continue"))
    parser_fail(parser, "there is no `%s`; use `for` with an `if` inside", first->text);
  else if (meant)
    parser_fail(parser, "`%s` starts no statement; did you mean `%s`?", first->text, meant);
  else if (is_word)
    parser_fail(parser, "`%s` starts no statement; declare with `let` or `var`", first->text);
  else
    parser_fail(parser, "the result of `%s` is not used; name it with `let`", first->text);
}

// The statements that start with no keyword.
static void parse_assignment(Parser *parser, Statement *statement) {
  const Token *first = parser->token;
  if (token_is_binary_operator(first))
    parser_fail(parser, "a line cannot start with `%s`; to run on, end the line before with it",
                first->text);
  else if (parser_sees(parser, "return"))
    parser_fail(parser, "`return` can only be the last statement of a function");
  else if (first->kind != TOKEN_NAME || token_is_reserved(first))
    parser_fail_expecting(parser, "a statement");
  Expression *target = parse_unary(parser);
  const Token *sign = parser->token;
  statement->name = (Name){target->text, target->location};
  if (target->kind == EXPRESSION_CALL && token_is(first, "atomic_add")) {
    parse_atomic_add(parser, statement, target);
  } else if (target->kind == EXPRESSION_SLICE && parser_sees(parser, "+=")) {
    parser_fail(parser, "a slice has no `+=`; write `x[...] = x[...] + t`, or "
                        "`atomic_add(x[...], t)` if other grid points add to it too");
  } else if (target->kind == EXPRESSION_SLICE && parser_accept(parser, "=")) {
    statement->kind = STATEMENT_STORE;
    statement->slice = target;
    statement->value = parse_expression(parser);
  } else if (target->kind == EXPRESSION_NAME &&
             (parser_accept(parser, "=") || parser_accept(parser, "+="))) {
    statement->kind = STATEMENT_ASSIGN;
    statement->value = parse_expression(parser);
    if (token_is(sign, "+="))
      statement->value = expression_of_operator(parser, sign, OP_ADD, target, statement->value);
  } else {
    refuse_statement(parser, target, first);
  }
}

static Statement *parse_statement(Parser *parser) {
  Statement *statement = new_statement(parser);
  if (parser_accept(parser, "let")) {
    parse_declaration(parser, statement, STATEMENT_LET);
  } else if (parser_accept(parser, "var")) {
    parse_declaration(parser, statement, STATEMENT_VAR);
  } else if (parser_accept(parser, "require")) {
    const Token *first = parser->token;
    statement->kind = STATEMENT_REQUIRE;
    statement->value = parse_expression(parser);
    statement->text = text_since(parser, first);
  } else if (parser_accept(parser, "for")) {
    parse_for(parser, statement);
    return statement;
  } else if (parser_accept(parser, "if")) {
    parse_if(parser, statement);
    return statement;
  } else {
    parse_assignment(parser, statement);
  }
  if (!parser->token->starts_line && !parser_sees(parser, ";") && !parser_sees(parser, "}"))
    parser_fail_expecting(parser, "the end of the statement");
  return statement;
}

// Whether no block can go on at this token.
static bool ends_blocks(const Parser *parser) {
  return parser->token->kind == TOKEN_END || starts_definition(parser->token) ||
         parser->reporter.has_stopped;
}

// By how much the token changes the number of open brackets.
static int bracket_change(const Token *token) {
  if (token_is(token, "(") || token_is(token, "["))
    return 1;
  return token_is(token, ")") || token_is(token, "]") ? -1 : 0;
}

// Skips the rest of the broken statement that began at `first`, but parses the blocks within it.
static void recover(Parser *parser, const Token *first) {
  const Token *failure = parser->token;
  int brackets = 0;
  for (const Token *token = first; token < failure; token++)
    brackets += bracket_change(token);
  while (!ends_blocks(parser)) {
    const Token *token = parser->token;
    bool may_start = token->starts_line && (brackets <= 0 || token_is_reserved(token)) &&
                     token->kind == TOKEN_NAME && !token_is(token, "else");
    parser->is_lost = false;
    if (token_is(token, "}") || (token > first && (may_start || token_is(token, ";"))))
      return;
    brackets += bracket_change(token);
    if (token_is(token, "{")) {
      parse_block(parser);
      brackets = 0;
    } else {
      parser->token++;
    }
  }
  parser->is_lost = true;
}

// Up to a closing brace or, in a function, its `return`.
static StatementList parse_statements(Parser *parser, bool is_function) {
  StatementList list = {0};
  while (!parser->is_lost && !ends_blocks(parser) && !parser_sees(parser, "}") &&
         !(is_function && parser_sees(parser, "return"))) {
    const Token *first = parser->token;
    if (!parser_accept(parser, ";"))
      LIST_PUSH(parser->arena, &list, parse_statement(parser));
    if (parser->is_lost)
      recover(parser, first);
  }
  return list;
}

static void close_block(Parser *parser, const Token *opener) {
  if (!parser_accept(parser, "}") && !parser->is_lost)
    parser_fail_expecting(parser, arena_format(parser->arena, "`}` to close the `{` of line %d",
                                               opener->location.line));
}

static StatementList parse_block(Parser *parser) {
  const Token *opener = parser->token;
  parser_enter(parser);
  parser_expect(parser, "{");
  StatementList list = parse_statements(parser, false);
  close_block(parser, opener);
  parser_leave(parser);
  return list;
}

static Definition parse_constant(Parser *parser) {
  Definition constant = {.name = parse_name(parser, "the name of a constant")};
  if (!parser_accept(parser, "="))
    parser_fail_expecting(parser, "`=` and a default or `auto`");
  if (!parser_accept(parser, "auto"))
    constant.value = parse_unary(parser);
  if (token_is_binary_operator(parser->token) && !parser_sees(parser, ">"))
    parser_fail(parser, "a default with an operator needs parentheses: `%s = (...)`",
                constant.name.text);
  return constant;
}

static ParameterSyntax parse_parameter(Parser *parser) {
  ParameterSyntax parameter = {0};
  if (parser->token->kind == TOKEN_NAME && parser->token[1].kind == TOKEN_NAME) {
    if (parser_accept(parser, "out"))
      parameter.direction = DIRECTION_OUT;
    else if (parser_accept(parser, "inout"))
      parameter.direction = DIRECTION_INOUT;
    else
      parser_fail(parser, "a parameter is written `name: type`, after `out`, `inout` or nothing");
  }
  parameter.name = parse_name(parser, "the name of a parameter");
  parser_expect(parser, ":");
  parameter.type = expression_of_name(parser, parse_name(parser, "an element type"));
  if (!parser_accept(parser, "["))
    return parameter;
  if (parser_sees(parser, "]"))
    parser_fail(parser, "a shape needs an extent; a scalar has no brackets");
  while (parser_next_item(parser, parameter.shape.count, "]")) {
    const Token *first = parser->token;
    LIST_PUSH(parser->arena, &parameter.shape, parse_expression(parser));
    LIST_PUSH(parser->arena, &parameter.shape_texts, text_since(parser, first));
  }
  return parameter;
}

static void parse_grid(Parser *parser, KernelSyntax *kernel) {
  kernel->grid_location = parser->token->location;
  if (!parser_accept(parser, "grid"))
    parser_fail_expecting(parser, "a grid, such as `grid (i < cdiv(N, 128))`");
  parser_expect(parser, "(");
  if (parser_sees(parser, ")"))
    parser_fail(parser, "a grid needs an axis; `grid (i < 1)` runs once");
  while (parser_next_item(parser, kernel->grid.count, ")")) {
    Definition axis = {.name = parse_name(parser, "the name of a grid index")};
    parser_expect(parser, "<");
    axis.value = parse_expression(parser);
    LIST_PUSH(parser->arena, &kernel->grid, axis);
  }
}

static KernelSyntax parse_kernel(Parser *parser) {
  KernelSyntax kernel = {.name = parse_name(parser, "the kernel's name")};
  if (parser_accept(parser, "<"))
    while (parser_next_item(parser, kernel.constants.count, ">"))
      LIST_PUSH(parser->arena, &kernel.constants, parse_constant(parser));
  parser_expect(parser, "(");
  if (parser_sees(parser, ")"))
    parser_fail(parser, "a kernel needs a parameter, such as `out y: f32[N]`");
  while (parser_next_item(parser, kernel.parameters.count, ")"))
    LIST_PUSH(parser->arena, &kernel.parameters, parse_parameter(parser));
  parse_grid(parser, &kernel);
  kernel.body = parse_block(parser);
  return kernel;
}

static Function parse_function(Parser *parser) {
  Function function = {.name = parse_name(parser, "the function's name")};
  parser_expect(parser, "(");
  while (parser_next_item(parser, function.parameters.count, ")")) {
    LIST_PUSH(parser->arena, &function.parameters, parse_name(parser, "the name of a parameter"));
    if (parser_sees(parser, ":"))
      parser_fail(parser, "a function's parameters have no types; they take their arguments'");
  }
  const Token *opener = parser->token;
  parser_expect(parser, "{");
  function.body = parse_statements(parser, true);
  if (!parser_accept(parser, "return"))
    parser_fail_expecting(parser, "`return` and the function's result");
  function.result = parse_expression(parser);
  while (parser_accept(parser, ";")) {
  }
  close_block(parser, opener);
  return function;
}

// Skips to the next definition, but parses the body of one whose heading was broken.
static void recover_definition(Parser *parser, const Token *first) {
  bool may_have_body = token_is(first, "kernel");
  for (const Token *token = first; token < parser->token; token++)
    may_have_body &= !token_is(token, "{");
  while (!ends_blocks(parser)) {
    parser->is_lost = false;
    if (may_have_body && parser_sees(parser, "{")) {
      parse_block(parser);
      may_have_body = false;
    } else {
      parser->token++;
    }
  }
  parser->is_lost = false;
}

static void parse_file(Parser *parser, Program *program) {
  while (parser->token->kind != TOKEN_END && !parser->reporter.has_stopped) {
    const Token *first = parser->token;
    if (program->kernels.count == MAX_KERNELS && parser_sees(parser, "kernel")) {
      parser_fail(parser, "a file can have at most %d kernels; split it", MAX_KERNELS);
      return;
    }
    if (parser_accept(parser, "kernel"))
      LIST_PUSH(parser->arena, &program->kernels, parse_kernel(parser));
    else if (parser_accept(parser, "fn"))
      LIST_PUSH(parser->arena, &program->functions, parse_function(parser));
    else if (!parser_accept(parser, ";"))
      parser_fail_expecting(parser, "`kernel` or `fn`");
    if (parser->is_lost)
      recover_definition(parser, first);
  }
}

static int compare_name_with_function(const void *name, const void *function) {
  return strcmp(name, ((const Function *)function)->name.text);
}

static int compare_functions(const void *a, const void *b) {
  const Name *first = &((const Function *)a)->name, *second = &((const Function *)b)->name;
  int order = strcmp(first->text, second->text);
  return order ? order : first->location.line - second->location.line;
}

const Function *program_function(const Program *program, const char *name) {
  if (!program->functions.count)
    return NULL;
  return bsearch(name, program->functions.items, program->functions.count, sizeof(Function),
                 compare_name_with_function);
}

static void refuse_repeat(Reporter *reporter, const char *kind, Name first, Name second) {
  if (!strcmp(first.text, second.text))
    report(reporter, second.location, "a %s named `%s` is already defined on line %d", kind,
           second.text, first.location.line);
}

static void index_definitions(Reporter *reporter, Program *program) {
  Function *functions = program->functions.items;
  if (functions)
    qsort(functions, program->functions.count, sizeof *functions, compare_functions);
  for (int i = 1; functions && i < program->functions.count; i++)
    refuse_repeat(reporter, "function", functions[i - 1].name, functions[i].name);
  const KernelSyntax *kernels = program->kernels.items;
  for (int i = 0; i < program->kernels.count; i++)
    for (int j = 0; j < i; j++)
      refuse_repeat(reporter, "kernel", kernels[j].name, kernels[i].name);
  if (!program->kernels.count)
    report(reporter, (Location){0}, "the file defines no kernel");
}

const Program *frontend_parse(Arena *arena, Diagnostics *diagnostics) {
  Parser parser = {.arena = arena, .reporter = {.diagnostics = diagnostics}};
  parser.token = lexer_scan(arena, &parser.reporter);
  Program *program = ARENA_NEW(arena, Program);
  parse_file(&parser, program);
  if (!parser.reporter.error_count)
    index_definitions(&parser.reporter, program);
  return parser.reporter.error_count ? NULL : program;
}

int frontend_kernel_count(const Program *program) {
  return program->kernels.count;
}

const char *frontend_kernel_name(const Program *program, int kernel) {
  return program->kernels.items[kernel].name.text;
}

ParameterSpelling frontend_parameter_spelling(const Program *program, int kernel, int parameter) {
  const ParameterSyntax *syntax = &program->kernels.items[kernel].parameters.items[parameter];
  return (ParameterSpelling){syntax->type->text, syntax->shape_texts.items};
}

Location frontend_kernel_location(const Program *program, int kernel) {
  return program->kernels.items[kernel].name.location;
}
