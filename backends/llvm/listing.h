// Makes LLVM's PTX pleasant to read.
#ifndef BACKENDS_LLVM_LISTING_H
#define BACKENDS_LLVM_LISTING_H

#include "backends/common/lowering.h"

// Comments of the form `// line 7: TEXT` mark the loops. These texts tell a program which is the
// main one (work.h), and how often one with constant bounds runs.
#define COMMENT_MAIN_LOOP "the main loop's body"
#define COMMENT_TRIPS "this loop's trips: "

// Puts our header, with all that a launch needs, on `ptx`, and drops LLVM's own comments.
const char *listing_finish(Arena *arena, Lowering *const *lowerings, int count, Platform platform,
                           const char *ptx);

#endif
