// From source text to the checked IR. A file is parsed once; a kernel is checked once for each
// choice of its `auto` constants, so checking is cheap.
#ifndef FRONTEND_FRONTEND_H
#define FRONTEND_FRONTEND_H

#include "ir/ir.h"

typedef struct Program Program;

// `-D NAME=VALUE`
typedef struct Define {
  const char *name, *value;
} Define;

typedef struct Defines {
  const Define *items;
  int count;
} Defines;

// Parses diagnostics->source. Null after errors.
const Program *frontend_parse(Arena *arena, Diagnostics *diagnostics);

int frontend_kernel_count(const Program *program);
const char *frontend_kernel_name(const Program *program, int kernel);
Location frontend_kernel_location(const Program *program, int kernel);

// A parameter as its kernel's heading writes it: `T[M, K / 2]` has "T", "M" and "K / 2".
typedef struct ParameterSpelling {
  const char *type, *const *extents;
} ParameterSpelling;

ParameterSpelling frontend_parameter_spelling(const Program *program, int kernel, int parameter);

// The names that `-D` can set in a kernel: its constants and dimensions.
const char **frontend_definable_names(Arena *arena, const Program *program, int kernel, int *count);

// How many of a kernel's constants are `auto` under these defines.
int frontend_auto_count(const Program *program, int kernel, Defines defines);

// Checks a kernel, with `autos` as the values of those constants in order. Defines that name
// nothing in this kernel are passed over. Null after errors.
Kernel *frontend_check(Arena *arena, const Program *program, int kernel, Defines defines,
                       const int *autos, Diagnostics *diagnostics);

// The embedded kernels, ending in a row of nulls. A row's name is what a user gives as SRC.
extern const Source frontend_builtins[];

#endif
