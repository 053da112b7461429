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

// Finds the files that a source imports, other than the standard ones.
typedef struct Importer {
  // The file that `from` imports as `path`. One file is always the same Source, which must last as
  // long as the program. Null if there is none, and then `*fault` says why.
  const Source *(*find)(void *context, const Source *from, const char *path, const char **fault);
  void *context;
} Importer;

// Parses diagnostics->source and all that it imports. Null after errors.
const Program *frontend_load(Arena *arena, Importer importer, Diagnostics *diagnostics);

// The same for a source that may import only the standard files.
const Program *frontend_parse(Arena *arena, Diagnostics *diagnostics);

// Each file that the source imports, directly or not.
SourceList frontend_imports(const Program *program);

// Whether a `let` outside the kernels and functions has this name.
bool frontend_is_file_constant(const Program *program, const char *name);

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

// The names of its dimensions alone, and those of its parameters.
NameList frontend_dimension_names(Arena *arena, const Program *program, int kernel);
NameList frontend_parameter_names(Arena *arena, const Program *program, int kernel);

// How many of a kernel's constants are `auto` under these defines.
int frontend_auto_count(const Program *program, int kernel, Defines defines);

// What one of them must be a multiple of: 16 for `auto(16)`, and 0 for a plain `auto`.
int frontend_auto_step(const Program *program, int kernel, Defines defines, int auto_index);

// Checks a kernel, with `autos` as the values of those constants in order. Defines that name
// nothing in this kernel are passed over. Null after errors.
Kernel *frontend_check(Arena *arena, const Program *program, int kernel, Defines defines,
                       const int *autos, Diagnostics *diagnostics);

// The embedded kernels, ending in a row of nulls. A row's name is what a user gives as SRC.
extern const Source frontend_builtins[];

// The standard files, likewise. A row's name is what `import` takes: "std/softmax.tile".
extern const Source frontend_standard_files[];

// The name that `-D` may set for any kernel, to compile `print` and `assert` away.
#define FRONTEND_NO_DEBUG "NDEBUG"

#endif
