// The grammar of a file: its imports, constants, functions and kernels' headings.
#include "frontend/limits.h"
#include "frontend/parser.h"

// The `16)` of `auto(16)`.
static int parse_step(Parser *parser) {
  const Token *token = parser->token;
  if (token->kind != TOKEN_NUMBER || token->number.is_float || token->number.integer < 1 ||
      token->number.integer > INT32_MAX) {
    parser_fail(parser, "the step of an `auto` is a positive integer, written out: `auto(16)`");
    return 0;
  }
  parser->token++;
  parser_expect(parser, ")");
  return (int)token->number.integer;
}

static Definition parse_constant(Parser *parser) {
  Definition constant = {.name = parse_name(parser, "the name of a constant")};
  if (!parser_accept(parser, "="))
    parser_fail_expecting(parser, "`=` and a default or `auto`");
  if (!parser_accept(parser, "auto"))
    constant.value = parse_unary(parser);
  else if (parser_accept(parser, "("))
    constant.step = parse_step(parser);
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
  if (!parser_accept(parser, ":"))
    parser_fail_expecting(parser, "`:` and a type, as in `x: f16[M, N]` or `scale: f32`");
  parameter.type = expression_of_name(parser, parse_name(parser, "an element type"));
  parser_refuse_member(parser);
  if (parser_sees(parser, "*"))
    parser_fail(parser, "there are no pointers; a tensor has a shape, as in `x: f32[N]`");
  if (parser_sees(parser, "align") && !token_is(parser->token + 1, ":"))
    parser_fail(parser, "`align` stands after a tensor's shape, as in `x: f16[M, N] align 16`");
  if (!parser_accept(parser, "["))
    return parameter;
  if (parser_sees(parser, "]"))
    parser_fail(parser, "a shape needs an extent; a scalar has no brackets");
  while (parser_next_item(parser, parameter.shape.count, "]")) {
    const Token *first = parser->token;
    LIST_PUSH(parser->arena, &parameter.shape, parse_expression(parser));
    LIST_PUSH(parser->arena, &parameter.shape_texts, parser_text_since(parser, first));
  }
  // Before a colon it is the next parameter's name, and a comma is missing.
  if (parser_sees(parser, "align") && !token_is(parser->token + 1, ":")) {
    parser->token++;
    parameter.alignment = parse_expression(parser);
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
  parse_function_body(parser, &function);
  return function;
}

static bool may_resume(const Parser *parser, const Token *first) {
  const Token *token = parser->token;
  bool is_constant = token_is(token, "let") && token->location.column == 1;
  return token->kind == TOKEN_END || parser->reporter->has_stopped ||
         (token > first && (token_starts_definition(token) || is_constant));
}

// Skips to the next definition, but parses the body of one whose heading was broken.
static void recover_definition(Parser *parser, const Token *first) {
  bool may_have_body = token_is(first, "kernel");
  for (const Token *token = first; token < parser->token; token++)
    may_have_body &= !token_is(token, "{");
  while (!may_resume(parser, first)) {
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

static void parse_definition(Parser *parser, FileSyntax *file) {
  Arena *arena = parser->arena;
  if (file->kernels.count == MAX_KERNELS && parser_sees(parser, "kernel")) {
    parser_fail(parser, "a file can have at most %d kernels; split it", MAX_KERNELS);
    parser->reporter->has_stopped = true;
  } else if (parser_accept(parser, "kernel")) {
    LIST_PUSH(arena, &file->kernels, parse_kernel(parser));
  } else if (parser_accept(parser, "fn")) {
    LIST_PUSH(arena, &file->functions, parse_function(parser));
  } else if (parser_accept(parser, "import")) {
    LIST_PUSH(arena, &file->imports,
              parse_string(parser, "a file in quotes, as in `import \"common.tile\"`"));
    if (parser_sees(parser, "as"))
      parser_fail(parser, "an import has no name; use its functions and constants with no prefix");
  } else if (parser_sees(parser, "let")) {
    LIST_PUSH(arena, &file->constants, parse_statement(parser));
  } else if (parser_sees(parser, "var") || token_is(parser->token + 1, "=")) {
    parser_fail(parser, "a `var` belongs in a kernel or a function; a file's constant is a `let`");
  } else if (parser_sees(parser, "@")) {
    parser_fail(parser, "there are no decorators; a kernel starts with `kernel`, and `auto` "
                        "constants take the place of tuning");
  } else if (!parser_accept(parser, ";")) {
    parser_refuse_word(parser);
    parser_fail_expecting(parser, "`kernel`, `fn`, `let` or `import`");
  }
}

FileSyntax parse_file(Arena *arena, Reporter *reporter, const Source *import) {
  Parser parser = {
      .arena = arena, .reporter = reporter, .token = lexer_scan(arena, reporter, import)};
  FileSyntax file = {0};
  while (parser.token->kind != TOKEN_END && !reporter->has_stopped) {
    const Token *first = parser.token;
    parse_definition(&parser, &file);
    if (parser.is_lost)
      recover_definition(&parser, first);
  }
  return file;
}
