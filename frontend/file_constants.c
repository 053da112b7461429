// The `let`s outside kernels and functions. They depend on no `-D` and no `auto`, so they are
// evaluated once, in order, and a file's imports before it.
#include "frontend/checker.h"

static Operand need_constant(Checker *checker, Operand operand) {
  if (operand.kind != OPERAND_VALUE)
    return operand;
  return refuse(checker, operand.location,
                "a file's constant must be a number, a bool or a type, but this is %s; make it "
                "the result of a function",
                describe(checker, operand));
}

static void evaluate_let(Checker *checker, const Statement *let) {
  Operand *values = ARENA_ARRAY(checker->arena, Operand, let->names.count);
  if (enter(checker, let->location)) {
    check_values(checker, let->values, values, let->names.count);
    leave(checker);
  }
  for (int i = 0; i < let->names.count; i++) {
    values[i] = need_constant(checker, values[i]);
    program_find(checker->program, let->names.items[i].text)->constant = &values[i];
  }
}

void evaluate_file_constants(Arena *arena, Reporter *reporter, Program *program) {
  Kernel *scratch = kernel_new(arena, "", (Location){0}); // For what turns out to be no constant.
  Checker checker = checker_start(arena, program, scratch, *reporter);
  for (int i = 0; i < program->files.count; i++) {
    checker.file = program->files.items[i];
    StatementList lets = checker.file->syntax.constants;
    for (int j = 0; j < lets.count; j++)
      evaluate_let(&checker, lets.items[j]);
  }
  program->held = checker.held;
  *reporter = checker.reporter;
}
