// Holds a comparison against a stored one.
#ifndef TOOLS_LIB_REPORT_BASELINE_H
#define TOOLS_LIB_REPORT_BASELINE_H

#include "tools/lib/report/rows.h"

// Returns null, or why the text cannot serve as a baseline.
const char *baseline_parse(Arena *arena, const char *text, size_t length, const json_t **baseline);

// The baseline's record for a column of a kernel; null if it has none, or is null.
const json_t *baseline_find(const json_t *baseline, const char *kernel, const json_t *record);

// The document's "baseline": its changes, its regressions, and what could not be checked. A
// predicted time may grow by `most_slowdown` percent.
json_t *baseline_judge(Arena *arena, const json_t *document, const json_t *baseline,
                       double most_slowdown);

// A row's text before and now, if both are of like things and they differ.
typedef struct Change {
  const char *before, *now;
} Change;

bool baseline_differs(Arena *arena, const RowKind *kind, const json_t *before, const json_t *now,
                      Change *change);

#endif
