// How large a program may be. docs/language-rules.md states these; each is far above real use, and
// keeps the time, the memory and the stack that any text can take within bounds.
#ifndef FRONTEND_LIMITS_H
#define FRONTEND_LIMITS_H

enum {
  MAX_SOURCE_BYTES = 1 << 20, // With all that it imports.
  MAX_IMPORTS = 256,          // Files, however often they are named.
  MAX_NAME_LENGTH = 128,
  MAX_STRING_LENGTH = 1024,
  MAX_LIST_LENGTH = 64, // Of constants, parameters, grid axes, arguments, results.
  MAX_KERNELS = 256,
  MAX_DIMENSION = 1 << 30,
  MAX_NESTING = 128,    // Brackets and blocks, as written.
  MAX_CALL_DEPTH = 64,  // Functions within functions.
  MAX_DEPTH = 1024,     // Operations and blocks within one another, after inlining.
  MAX_STEPS = 1 << 20,  // Expressions and statements, after inlining.
  MAX_VALUES = 1 << 16, // In a kernel's IR.
  MAX_PARTS = 1024,     // The ops that passes, ours and LLVM's, compare in pairs.
  MAX_CHAIN = 1024,     // Of integer ops, along which LLVM's loop analyses recurse.
  MAX_MESSAGES = 20,
};

#endif
