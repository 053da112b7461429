// Keeps a source's names and text from meaning anything else in C or C++.
#include "backends/host/c_writer.h"

#include <ctype.h>
#include <string.h>

// c_keywords.txt and c_library.txt.
extern const Source c_reserved_names[];
enum { KEYWORDS, LIBRARY };

static bool is_float_suffix(const char *suffix) {
  static const char *const suffixes[] = {"", "f", "l", "f32", "f64", "f128", "f32x", "f64x"};
  for (int i = 0; i < COUNT_OF(suffixes); i++)
    if (!strcmp(suffix, suffixes[i]))
      return true;
  return false;
}

// A pattern is `name`, `*ending`, `start*`, or `name+` for that function of each float type.
static bool matches(const char *name, const char *pattern, size_t length) {
  size_t name_length = strlen(name), stem = length - 1; // The pattern without its `*` or `+`.
  if (pattern[0] == '*')
    return name_length >= stem && !strncmp(name + name_length - stem, pattern + 1, stem);
  if (pattern[stem] == '*')
    return !strncmp(name, pattern, stem);
  if (pattern[stem] == '+')
    return !strncmp(name, pattern, stem) && is_float_suffix(name + stem);
  return name_length == length && !strncmp(name, pattern, length);
}

// A list has patterns between blanks, and comments from a `#` to the end of the line.
static bool is_listed(const char *name, int list) {
  static const char blanks[] = " \r\n";
  const char *word = c_reserved_names[list].text;
  while (*word) {
    bool is_comment = *word == '#';
    size_t length = strcspn(word, is_comment ? "\n" : blanks);
    if (length && !is_comment && matches(name, word, length))
      return true;
    word += length;
    word += strspn(word, blanks);
  }
  return false;
}

static bool is_identifier(const char *name) {
  for (const char *letter = name; *letter; letter++)
    if (*letter != '_' && (*letter < 0 || !isalnum((unsigned char)*letter)))
      return false;
  return !isdigit((unsigned char)*name);
}

// The preprocessor keeps `defined` for itself.
bool c_can_be_macro(const char *name) {
  return strcmp(name, "defined") != 0;
}

static const char *const companion_suffixes[] = {"_load", "_unload", "_target", "_error"};

CNames c_function_names(Arena *arena, const char *name) {
  CNames names = {0};
  LIST_PUSH(arena, &names, name);
  for (int i = 0; i < COUNT_OF(companion_suffixes); i++)
    LIST_PUSH(arena, &names, arena_format(arena, "%s%s", name, companion_suffixes[i]));
  return names;
}

// The kernel, if any, that has a second function of this name.
static const char *owner_of(const ModulePlan *module, const char *name) {
  for (int i = 0; i < module->kernels.count; i++) {
    const char *other = module->kernels.items[i]->kernel->name;
    if (strncmp(name, other, strlen(other)) != 0)
      continue;
    for (int j = 0; j < COUNT_OF(companion_suffixes); j++)
      if (!strcmp(name + strlen(other), companion_suffixes[j]))
        return other;
  }
  return NULL;
}

bool c_names_check(const ModulePlan *module, const char *prefix, Diagnostics *diagnostics) {
  if (!is_identifier(prefix)) {
    diagnose(diagnostics, SEVERITY_ERROR, (Location){0},
             "--prefix '%s' cannot start a name in C; use letters, digits and _", prefix);
    return false;
  }
  for (int i = 0; i < module->kernels.count; i++) {
    const Kernel *kernel = module->kernels.items[i]->kernel;
    const char *name = arena_format(diagnostics->arena, "%s%s", prefix, kernel->name);
    if (is_listed(name, KEYWORDS) || is_listed(name, LIBRARY))
      diagnose(diagnostics, SEVERITY_ERROR, kernel->location,
               "a launcher cannot be named `%s`, which %s; rename the kernel, or use %s--prefix",
               name, is_listed(name, KEYWORDS) ? "is reserved in C or C++" : "the C library has",
               *prefix ? "another " : "");
    if (owner_of(module, kernel->name))
      diagnose(diagnostics, SEVERITY_ERROR, kernel->location,
               "the launcher of `%s` has a function `%s` too; rename this kernel",
               owner_of(module, kernel->name), name);
  }
  return !diagnostics->error_count;
}

static bool names_parameter(const Kernel *kernel, const char *name) {
  for (int i = 0; i < kernel->parameters.count; i++)
    if (!strcmp(name, kernel->parameters.items[i].name))
      return true;
  return false;
}

// The names only document a prototype, so any that is free will do.
const char *c_parameter_name(Arena *arena, const Kernel *kernel, int parameter) {
  const char *name = kernel->parameters.items[parameter].name;
  if (!is_listed(name, KEYWORDS) && strcmp(name, "launch") != 0)
    return name;
  do
    name = arena_format(arena, "the_%s_", name);
  while (names_parameter(kernel, name));
  return name;
}

void c_append_string(Text *out, const char *bytes, size_t length) {
  text_append(out, "\"");
  for (size_t i = 0; i < length; i++) {
    unsigned char byte = (unsigned char)bytes[i];
    if (byte == '\n' || byte == '\t')
      text_append(out, byte == '\n' ? "\\n" : "\\t");
    else if (byte == '"' || byte == '\\' || byte == '?') // Two `?` may start a trigraph.
      text_format(out, "\\%c", byte);
    else if (byte < ' ' || byte > '~')
      text_format(out, "\\%03o", byte);
    else
      text_append_bytes(out, &bytes[i], 1);
  }
  text_append(out, "\"");
}

// A line comment ends at a newline, and goes on past one after a backslash or its trigraph.
void c_append_comment(Text *out, const char *string) {
  for (; *string; string++) {
    unsigned char byte = (unsigned char)*string;
    if (byte < ' ')
      text_append(out, " ");
    else if (byte > '~' || byte == '\\' || byte == '?')
      text_append(out, "_");
    else
      text_append_bytes(out, string, 1);
  }
}
