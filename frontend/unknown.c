// What to say of a name that stands for nothing. A wrong suggestion is worse than none, so what is
// known comes first, and a guess at a misspelling last.
#include "frontend/checker.h"
#include "frontend/habits.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_kernel(const Program *program, const char *name) {
  for (int i = 0; i < program->files.count; i++) {
    const FileSyntax *file = &program->files.items[i]->syntax;
    for (int j = 0; j < file->kernels.count; j++)
      if (!strcmp(file->kernels.items[j].name.text, name))
        return true;
  }
  return false;
}

// The names that the user has given, which could stand there.
static NameList list_own_names(Checker *checker, bool is_called) {
  NameList names = {0};
  for (const Binding *binding = checker->newest; binding; binding = binding->older)
    if (scope_find(checker, binding->name.text) == binding &&
        (!is_called || binding->operand.kind == OPERAND_TYPE))
      LIST_PUSH(checker->arena, &names, binding->name.text);
  for (int i = 0; i < checker->program->globals.count; i++) {
    const Global *global = &checker->program->globals.items[i];
    bool is_type = global->constant && global->constant->kind == OPERAND_TYPE;
    if (checker->file->sees[global->file->index] &&
        (is_type || is_called == (global->function != NULL)))
      LIST_PUSH(checker->arena, &names, global->name.text);
  }
  return names;
}

static bool has_same_letters(const char *a, const char *b) {
  int counts[256] = {0};
  for (; *a && *b; a++, b++) {
    counts[tolower((unsigned char)*a)]++;
    counts[tolower((unsigned char)*b)]--;
  }
  for (int i = 0; i < COUNT_OF(counts); i++)
    if (counts[i])
      return false;
  return !*a && !*b;
}

// Whether one letter is added, dropped or changed.
static bool differs_by_a_letter(const char *a, const char *b) {
  for (; *a && *a == *b; a++)
    b++;
  return (*a && !strcmp(a + 1, b)) || (*b && !strcmp(a, b + 1)) ||
         (*a && *b && !strcmp(a + 1, b + 1));
}

// Functions and types with short names that differ by a letter are seldom the same thing: `sin` and
// `min`, `selu` and `silu`, `u32` and `i32`. So those may only have letters swapped, or their case.
static bool is_slip(const char *name, const char *known) {
  enum { LEAST_LONG = 5 };
  if (strncasecmp(name, known, 1) != 0 || !text_nearest(name, &known, 1))
    return false;
  bool is_long = strlen(known) >= LEAST_LONG && !strpbrk(known, "0123456789");
  return has_same_letters(name, known) || (is_long && differs_by_a_letter(name, known));
}

static const char *guess(Checker *checker, const char *name, bool is_called) {
  // `BM` is no misspelling of `BN` or of `M`, though `ii` may be one of `i`.
  bool is_short = strlen(name) <= 2 && name[0] != name[1];
  NameList names = list_own_names(checker, is_called);
  const char *value = is_called || is_short ? NULL : text_nearest(name, names.items, names.count);
  if (value)
    return value;
  for (int i = 0; is_called && builtin_name_at(i); i++)
    LIST_PUSH(checker->arena, &names, builtin_name_at(i));
  for (int i = 0; constant_name_at(i); i++)
    LIST_PUSH(checker->arena, &names, constant_name_at(i));
  for (int i = 0; i < names.count; i++)
    if (is_slip(name, names.items[i]))
      return names.items[i];
  return NULL;
}

// Null if there is none.
static const char *find_way_out(Checker *checker, const char *name, bool is_called) {
  Arena *arena = checker->arena;
  const char *import = habit_standard_import(arena, name);
  if (import)
    return import;
  const Global *unseen = program_find(checker->program, name);
  if (unseen)
    return arena_format(arena, "it is defined in %s, which this file does not import",
                        unseen->file->source->name);
  const char *advice = habit_advice(is_called ? HABIT_CALL : HABIT_NAME, name);
  if (advice)
    return advice;
  const char *meant = habit_synonym(name);
  if (meant && is_builtin(meant) && !is_called)
    meant = NULL;
  if (!meant && is_called && is_kernel(checker->program, name))
    return "a kernel cannot be called, so put the shared part in a function";
  meant = meant ? meant : guess(checker, name, is_called);
  return meant ? arena_format(arena, "did you mean `%s`?", meant) : NULL;
}

// As `E` in `starts: i32[E + 1]`, if no other shape has it.
static Operand refuse_unread_dimension(Checker *checker, Name name) {
  const char *meant = guess(checker, name.text, false);
  Operand error = refuse(
      checker, name.location,
      "unknown name `%s`; %sa dimension must stand alone in some shape, so for `[%s + 1]` write "
      "`[%s1]`, and `let %s = %s1 - 1` in the body",
      name.text, meant ? arena_format(checker->arena, "did you mean `%s`? If not, ", meant) : "",
      name.text, name.text, name.text, name.text);
  scope_declare(checker, name, BINDING_DIMENSION, error); // Later uses would repeat the news.
  return error;
}

Operand refuse_unknown(Checker *checker, const Expression *use) {
  const char *name = use->text;
  if (scope_is_callers(checker, name))
    return refuse(checker, use->location,
                  "a function sees only its parameters; pass `%s` as an argument", name);
  if (!strcmp(name, "auto"))
    return refuse(checker, use->location,
                  "`auto` can only be the default of a kernel's constant: `kernel k<N = auto>`");
  if (checker->is_in_shape && !checker->call && use->kind == EXPRESSION_NAME)
    return refuse_unread_dimension(checker, (Name){name, use->location});
  const char *way_out = find_way_out(checker, name, use->kind == EXPRESSION_CALL);
  return refuse_with_advice(checker, use->location, way_out, "unknown name `%s`", name);
}
