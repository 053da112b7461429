// Reads the directives that declare nothing: those of a function's header, such as `.maxntid 128`,
// and annotations, such as `.loc 1 2 3`. One that it does not know gets a warning, and is skipped.
#include "isa/ptx/parser.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

typedef struct HeaderDirective {
  const char *name;
  unsigned places; // Of PtxPlace.
  int most_values; // If it takes any, it needs one.
} HeaderDirective;

static const HeaderDirective header_directives[] = {
    {".maxnreg", PTX_IN_KERNEL_HEADER, 1},
    {".maxntid", PTX_IN_KERNEL_HEADER, 3},
    {".reqntid", PTX_IN_KERNEL_HEADER, 3},
    {".minnctapersm", PTX_IN_KERNEL_HEADER, 1},
    {".maxnctapersm", PTX_IN_KERNEL_HEADER, 1},
    {".minperctamemory", PTX_IN_KERNEL_HEADER, 1},
    {".reqnctapercluster", PTX_IN_KERNEL_HEADER, 3},
    {".maxclusterrank", PTX_IN_KERNEL_HEADER, 1},
    {".explicitcluster", PTX_IN_KERNEL_HEADER, 0},
    {".blocksareclusters", PTX_IN_KERNEL_HEADER, 0},
    {".noreturn", PTX_IN_FUNCTION_HEADER | PTX_IN_PROTOTYPE, 0},
    {".abi_preserve", PTX_IN_FUNCTION_HEADER | PTX_IN_PROTOTYPE, 1},
    {".abi_preserve_control", PTX_IN_FUNCTION_HEADER | PTX_IN_PROTOTYPE, 1},
};

static bool accept_kind(PtxParser *parser, PtxTokenKind kind) {
  if (parser->token.kind != kind)
    return false;
  ptx_advance(parser);
  return true;
}

// `1 "k.cu", 1339013327, 64118`
static void read_file(PtxParser *parser) {
  int number = ptx_parse_count(parser);
  const char *quoted = ptx_parse_word(parser, PTX_TOKEN_STRING, "a file's name");
  LIST_PUSH(parser->arena, &parser->module->files,
            (PtxFile){number, arena_string(parser->arena, quoted + 1, strlen(quoted) - 2)});
  if (ptx_is(parser, ","))
    ptx_note_construct(parser, parser->token.location, "a file's time and size");
  while (ptx_accept(parser, ","))
    ptx_parse_integer(parser);
}

// `1 20 3`: a file, a line and a column.
static PtxPosition read_position(PtxParser *parser) {
  int numbers[3];
  for (int i = 0; i < COUNT_OF(numbers); i++) {
    numbers[i] = parser->token.bits <= INT_MAX ? (int)parser->token.bits : 0;
    if (!accept_kind(parser, PTX_TOKEN_INTEGER))
      ptx_fail_expecting(parser, "the numbers of a file, a line and a column");
  }
  return (PtxPosition){numbers[0], numbers[1]};
}

static void skip_position(PtxParser *parser) {
  read_position(parser);
}

// `1 20 3, function_name label+4, inlined_at 1 9 3`
static void read_location(PtxParser *parser) {
  parser->position = read_position(parser);
  if (ptx_is(parser, ","))
    ptx_note_construct(parser, parser->token.location, "the location of an inlined call");
  while (ptx_accept(parser, ",")) {
    if (ptx_accept(parser, "inlined_at")) {
      read_position(parser);
      continue;
    }
    ptx_expect(parser, "function_name");
    if (!accept_kind(parser, PTX_TOKEN_DOTTED))
      ptx_parse_word(parser, PTX_TOKEN_NAME, "a label");
    if (ptx_is(parser, "+"))
      ptx_parse_integer(parser);
  }
}

// `"nounroll", "frequency 32";`
static void read_pragma(PtxParser *parser) {
  do {
    Location at = parser->token.location;
    const char *text = ptx_parse_word(parser, PTX_TOKEN_STRING, "a string") + strlen("\"");
    ptx_note_construct(
        parser, at,
        arena_format(parser->arena, "the pragma %.*s", (int)strcspn(text, " \""), text));
  } while (ptx_accept(parser, ","));
  ptx_expect(parser, ";");
}

// ptxas 13.5 takes these names in either case, and numbers up to the last.
static bool is_language(const PtxToken *token) {
  enum { LAST_NUMBER = 10 };
  static const char *const names[] = {"\"unknown\"",       "\"ptx\"",           "\"nvvm\"",
                                      "\"cuda c++\"",      "\"cuda c++ tile\"", "\"tile ir\"",
                                      "\"python-cutile\"", "\"fortran\"",       "\"optix\""};
  if (token->kind != PTX_TOKEN_STRING)
    return token->bits <= LAST_NUMBER;
  for (int i = 0; i < COUNT_OF(names); i++)
    if (token->length == strlen(names[i]) && !strncasecmp(token->start, names[i], token->length))
      return true;
  return false;
}

// `"ptx", 7`
static void read_languages(PtxParser *parser) {
  do {
    PtxToken token = parser->token;
    if (!accept_kind(parser, PTX_TOKEN_STRING))
      ptx_parse_count(parser);
    if (!is_language(&token))
      ptx_fail(parser, token.location, "%.*s is no language", (int)token.length, token.start);
  } while (ptx_accept(parser, ","));
}

// `.debug_info { label: .b32 .debug_abbrev+4 }`
static void read_section(PtxParser *parser) {
  static const struct {
    const char *symbol, *construct;
  } gated[] = {{":", "a label in a section"},
               {"+", "a sum in a section"},
               {"-", "a minus sign in a section"}};
  bool is_noted[COUNT_OF(gated)] = {0};
  for (; parser->token.kind != PTX_TOKEN_END && !ptx_is(parser, "}"); ptx_advance(parser))
    for (int i = 0; i < COUNT_OF(gated); i++)
      if (!is_noted[i] && ptx_is(parser, gated[i].symbol)) {
        ptx_note_construct(parser, parser->token.location, gated[i].construct);
        is_noted[i] = true;
      }
  ptx_expect(parser, "}");
}

static void skip_block(PtxParser *parser) {
  if (!ptx_is(parser, "{"))
    ptx_fail_expecting(parser, "'{'");
  ptx_skip_group(parser);
}

static void skip_statement(PtxParser *parser) {
  while (parser->token.kind != PTX_TOKEN_END && !ptx_is(parser, ";"))
    ptx_advance(parser);
  ptx_expect(parser, ";");
}

// Debugging information and hints, which do not change what a program does.
typedef struct Annotation {
  const char *name;
  unsigned places;
  void (*read)(PtxParser *parser);
} Annotation;

static const Annotation annotations[] = {
    {".loc", PTX_IN_BODY, read_location},
    {".loc_intermediate", PTX_IN_BODY, skip_position},
    {".file", PTX_IN_MODULE, read_file},
    {".section", PTX_IN_MODULE, read_section},
    {".pragma", PTX_IN_MODULE | PTX_IN_BODY | PTX_IN_KERNEL_HEADER, read_pragma},
    {".language", PTX_IN_KERNEL_HEADER | PTX_IN_FUNCTION_HEADER, read_languages},
    {".calltargets", PTX_IN_BODY, skip_statement},
    {".alias", PTX_IN_MODULE, skip_statement},
    {".metadata_section", PTX_IN_MODULE, skip_block},
    {".nv_intermediate_source_section", PTX_IN_MODULE, skip_block},
};

static const Annotation *annotation_at(const PtxParser *parser) {
  for (int i = 0; i < COUNT_OF(annotations); i++)
    if (ptx_is(parser, annotations[i].name))
      return &annotations[i];
  return NULL;
}

static const HeaderDirective *header_directive_at(const PtxParser *parser) {
  for (int i = 0; i < COUNT_OF(header_directives); i++)
    if (ptx_is(parser, header_directives[i].name))
      return &header_directives[i];
  return NULL;
}

bool ptx_skip_annotation(PtxParser *parser, PtxPlace place) {
  if (parser->token.kind == PTX_TOKEN_DWARF_LINE) {
    ptx_note_construct(parser, parser->token.location, "a line of @@DWARF");
    ptx_advance(parser);
    return true;
  }
  const Annotation *annotation = annotation_at(parser);
  if (!annotation || !(annotation->places & place))
    return false;
  ptx_accept_noted(parser, annotation->name);
  annotation->read(parser);
  return true;
}

bool ptx_is_unknown_directive(const PtxParser *parser) {
  static const char *const others[] = {".version",
                                       ".target",
                                       ".address_size",
                                       ".extern",
                                       ".visible",
                                       ".weak",
                                       ".common",
                                       ".entry",
                                       ".func",
                                       ".callprototype",
                                       ".branchtargets",
                                       ".sreg",
                                       ".hidden",
                                       ".ptr",
                                       ".v2",
                                       ".v3",
                                       ".v4",
                                       ".v8"};
  for (int i = 0; i < COUNT_OF(others); i++)
    if (ptx_is(parser, others[i]))
      return false;
  return parser->token.kind == PTX_TOKEN_DOTTED && !annotation_at(parser) &&
         !header_directive_at(parser) && !ptx_starts_variable(parser);
}

// Once for each name, since a directive such as `.loc` may stand before every instruction.
const char *ptx_skip_unknown_word(PtxParser *parser) {
  Location at = parser->token.location;
  const char *word = ptx_parse_word(parser, PTX_TOKEN_DOTTED, "a directive");
  PtxName *name = ptx_names_declare(&parser->names, &parser->unknown_directives, word, 0);
  if (name->kind == PTX_OPERAND_NONE)
    diagnose(parser->diagnostics, SEVERITY_WARNING, at,
             "unknown directive '.%s'; it is passed over, here and wherever else it stands", word);
  name->kind = PTX_OPERAND_SPECIAL;
  if (ptx_is(parser, "("))
    ptx_skip_group(parser);
  return word;
}

// Its grammar is unknown too. It is taken to end with a semicolon, with a block, or with a line
// that has no trailing comma; or before a declaration, which it then qualifies.
void ptx_skip_unknown_statement(PtxParser *parser, PtxPlace place) {
  ptx_skip_unknown_word(parser);
  bool follows_comma = false;
  while (parser->token.kind != PTX_TOKEN_END && !ptx_is(parser, "}") && !ptx_accept(parser, ";")) {
    bool is_on_line = follows_comma || parser->token.location.line == parser->previous_line;
    if (ptx_is(parser, "{") && (is_on_line || place == PTX_IN_MODULE)) {
      ptx_skip_group(parser);
      ptx_accept(parser, ";");
      return;
    }
    bool is_known = parser->token.kind == PTX_TOKEN_DOTTED && !ptx_is_unknown_directive(parser);
    if (!is_on_line || is_known)
      return;
    follows_comma = ptx_is(parser, ",");
    ptx_skip_group(parser);
  }
}

static PtxDirective parse_unknown_in_header(PtxParser *parser) {
  PtxDirective directive = {.location = parser->token.location};
  directive.name = ptx_skip_unknown_word(parser);
  while (parser->token.kind != PTX_TOKEN_END && parser->token.kind != PTX_TOKEN_DOTTED &&
         !ptx_is(parser, "{") && !ptx_is(parser, ";"))
    ptx_advance(parser);
  return directive;
}

static PtxDirective parse_known_in_header(PtxParser *parser, const HeaderDirective *known,
                                          PtxPlace place) {
  PtxDirective directive = {.name = known->name + strlen("."), .location = parser->token.location};
  if (!(known->places & place))
    ptx_fail(parser, directive.location, "'%s' belongs to %s", known->name,
             known->places & PTX_IN_KERNEL_HEADER ? "an .entry" : "a .func");
  ptx_accept_noted(parser, known->name);
  while (directive.values.count < known->most_values &&
         (!directive.values.count || ptx_accept(parser, ",")))
    LIST_PUSH(parser->arena, &directive.values, ptx_parse_count(parser));
  return directive;
}

void ptx_parse_header_directives(PtxParser *parser, PtxFunction *function, PtxPlace place) {
  for (;;) {
    const HeaderDirective *known = header_directive_at(parser);
    if (known)
      LIST_PUSH(parser->arena, &function->directives, parse_known_in_header(parser, known, place));
    else if (ptx_is_unknown_directive(parser))
      LIST_PUSH(parser->arena, &function->directives, parse_unknown_in_header(parser));
    else if (!ptx_skip_annotation(parser, place))
      return;
  }
}
