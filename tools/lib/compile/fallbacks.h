// Compiles further modules, for later GPUs that the named targets would serve badly or not at all.
#ifndef TOOLS_LIB_COMPILE_FALLBACKS_H
#define TOOLS_LIB_COMPILE_FALLBACKS_H

#include "tools/lib/compile/compile.h"

// Appends them to the modules, which must have room. False if memory runs out.
bool add_fallbacks(Compilation *compilation, const Request *request);

#endif
