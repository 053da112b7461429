// A compilation's remarks, as the structs of tilec.h and as the text of `--explain`.
#ifndef TOOLS_LIB_COMPILE_EXPLAIN_H
#define TOOLS_LIB_COMPILE_EXPLAIN_H

#include "tools/lib/tilec.h"

#include "tools/lib/compile/compile.h"

typedef struct Explanation {
  LIST(tilec_remark) remarks;
  Text text;
} Explanation;

Explanation explain_compilation(Compilation *compilation);

#endif
