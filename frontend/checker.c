// What all of the checker shares: its messages, its limits and the names in scope.
#include "frontend/checker.h"

#include "frontend/limits.h"

#include <string.h>

Checker checker_start(Arena *arena, const Program *program, Kernel *kernel, Reporter reporter) {
  return (Checker){.arena = arena,
                   .reporter = reporter,
                   .program = program,
                   .file = program->main,
                   .kernel = kernel,
                   .builder = builder_at_end(kernel, ARENA_NEW(arena, Block)),
                   .held = {.arena = arena},
                   .hoisted = {.arena = arena},
                   .clamps = {.arena = arena}};
}

Operand refuse(Checker *checker, Location location, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_list(&checker->reporter, location, NULL, format, arguments);
  va_end(arguments);
  return (Operand){.kind = OPERAND_ERROR, .location = location};
}

Operand refuse_with_advice(Checker *checker, Location location, const char *advice,
                           const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_list(&checker->reporter, location, advice, format, arguments);
  va_end(arguments);
  return (Operand){.kind = OPERAND_ERROR, .location = location};
}

void warn(Checker *checker, Location location, const char *message) {
  report_warning(&checker->reporter, location, message);
}

const char *describe(Checker *checker, Operand operand) {
  Arena *arena = checker->arena;
  const char *type = ir_type_name(checker->arena, operand.type);
  switch (operand.kind) {
  case OPERAND_CONSTANT:
    return arena_format(arena, "the constant %s", constant_text(checker, operand));
  case OPERAND_VALUE:
    return arena_format(arena, "a %s of %s", type_is_tile(operand.type) ? "tile" : "scalar", type);
  case OPERAND_TYPE: return arena_format(arena, "the type %s", type);
  case OPERAND_TILE_TYPE: return arena_format(arena, "the tile type %s", type);
  case OPERAND_TENSOR:
    return arena_format(arena, "the tensor `%s`",
                        checker->kernel->parameters.items[operand.parameter].name);
  default: return "an error";
  }
}

// A step on constants takes time, but no memory.
enum { WORK_OF_STEP = 80 };

// Counts one more step, and refuses the kernel if it has passed a limit.
static bool is_within_limits(Checker *checker, Location location) {
  if (checker->depth >= MAX_DEPTH) {
    refuse(checker, location, "operations nest more than %d deep here; name some parts with `let`",
           MAX_DEPTH);
    return false;
  }
  checker->steps++;
  if (checker->steps > MAX_STEPS || checker->kernel->value_count > MAX_VALUES) {
    refuse(checker, location,
           "the kernel is too large with its functions inlined: the limit is %d operations (%d "
           "with those on constants); use a `for` loop for what repeats",
           MAX_VALUES, MAX_STEPS);
    return false;
  }
  return true;
}

bool enter(Checker *checker, Location location) {
  checker->arena->work += WORK_OF_STEP;
  if (!is_within_limits(checker, location))
    checker->reporter.has_stopped = true;
  if (checker->reporter.has_stopped)
    return false;
  checker->depth++;
  return true;
}

void leave(Checker *checker) {
  checker->depth--;
}

static int bucket_of(const Checker *checker, const char *name) {
  unsigned hash = 0;
  for (; *name; name++)
    hash = hash * 31 + (unsigned char)*name;
  return (int)(hash % COUNT_OF(checker->buckets));
}

static int call_depth(const Checker *checker) {
  return checker->call ? checker->call->depth : 0;
}

Binding *scope_find(const Checker *checker, const char *name) {
  for (Binding *binding = checker->buckets[bucket_of(checker, name)];
       binding && binding->call_depth == call_depth(checker); binding = binding->older_alike)
    if (!strcmp(binding->name.text, name))
      return binding;
  return NULL;
}

bool scope_is_callers(const Checker *checker, const char *name) {
  for (const Binding *binding = checker->buckets[bucket_of(checker, name)]; binding;
       binding = binding->older_alike)
    if (binding->call_depth < call_depth(checker) && !strcmp(binding->name.text, name))
      return true;
  return false;
}

static const char *alternative_to_declaring(const Binding *known) {
  switch (known->kind) {
  case BINDING_VAR: return ", or assign to it with `=` alone";
  case BINDING_LET: return ", or make the first a `var` and assign to it";
  default: return "";
  }
}

// One of a scope that has closed, if there is any.
static Binding *new_binding(Checker *checker) {
  Binding *binding = checker->spare;
  if (!binding)
    return ARENA_NEW(checker->arena, Binding);
  checker->spare = binding->older;
  return binding;
}

Binding *scope_declare(Checker *checker, Name name, BindingKind kind, Operand operand) {
  const Binding *known = scope_find(checker, name.text);
  if (known)
    refuse(checker, name.location, "`%s` is already declared on line %d; choose another name%s",
           name.text, known->name.location.line, alternative_to_declaring(known));
  if (operand.kind == OPERAND_VALUE && !operand.value->name)
    operand.value->name = name.text;
  Binding **bucket = &checker->buckets[bucket_of(checker, name.text)];
  Binding *binding = new_binding(checker);
  *binding = (Binding){.name = name,
                       .kind = kind,
                       .operand = operand,
                       .auto_name = checker->auto_name,
                       .call_depth = call_depth(checker),
                       .older = checker->newest,
                       .older_alike = *bucket};
  *bucket = binding;
  checker->newest = binding;
  return binding;
}

void scope_close(Checker *checker, const Binding *newest) {
  while (checker->newest != newest) {
    Binding *binding = checker->newest;
    checker->buckets[bucket_of(checker, binding->name.text)] = binding->older_alike;
    checker->newest = binding->older;
    binding->older = checker->spare;
    checker->spare = binding;
  }
}

const Global *global_find(const Checker *checker, const char *name) {
  const Global *global = program_find_from(checker->program, checker->file, name);
  return global && !scope_find(checker, name) ? global : NULL;
}

bool is_builtin(const char *name) {
  for (int i = 0; builtin_name_at(i); i++)
    if (!strcmp(name, builtin_name_at(i)))
      return true;
  return false;
}
