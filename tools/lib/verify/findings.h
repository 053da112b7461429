// Puts what a case found into words.
#ifndef TOOLS_LIB_VERIFY_FINDINGS_H
#define TOOLS_LIB_VERIFY_FINDINGS_H

#include "support/arena.h"
#include "tools/lib/tilec.h"

// The result alone, such as "c error 1.2e-04 < 9.8e-04, n exact".
const char *finding_describe_result(Arena *arena, const tilec_finding *finding);

// A copy that shares nothing with the original, and has its `text`.
tilec_finding finding_finish(Arena *arena, const tilec_finding *draft);

#endif
