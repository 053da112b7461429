// A source with all that it imports, and the names that their files define.
#ifndef FRONTEND_PROGRAM_H
#define FRONTEND_PROGRAM_H

#include "frontend/limits.h"
#include "frontend/syntax.h"

typedef struct File {
  const Source *source;
  FileSyntax syntax;
  int index;                  // In the order in which they were first named; the source is 0.
  bool sees[MAX_IMPORTS + 1]; // By index: itself and what it imports, directly or not.
} File;

// A function or a constant of a file.
typedef struct Global {
  Name name;
  const File *file;
  const Function *function;       // Null for a constant...
  const struct Operand *constant; // ...and this is null until that has been evaluated.
  int order;                      // Of definition.
} Global;

struct Program {
  const File *main;
  LIST(File *) files;   // Each after those that it imports, so the source is last.
  SourceList imports;   // The sources of all but that.
  LIST(Global) globals; // Sorted by name.
  Diagnostics held;     // From computing the files' constants; see debug.c.
};

// The definition of that name in any file; or null.
Global *program_find(const Program *program, const char *name);

// The same, if code in `file` sees it. So no user's function hides a built-in from what they
// import.
const Global *program_find_from(const Program *program, const File *file, const char *name);

static inline const KernelSyntax *program_kernel(const Program *program, int index) {
  return &program->main->syntax.kernels.items[index];
}

// import.c: parses the reporter's source and what it imports, into `main` and `files`.
void load_files(Arena *arena, Reporter *reporter, Importer importer, Program *program);

// file_constants.c: gives each constant among the globals its value.
void evaluate_file_constants(Arena *arena, Reporter *reporter, Program *program);

#endif
