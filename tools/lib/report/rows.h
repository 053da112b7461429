// The rows of the table: how each figure of a column's record is worded.
#ifndef TOOLS_LIB_REPORT_ROWS_H
#define TOOLS_LIB_REPORT_ROWS_H

#include "tools/lib/call/document.h"

typedef struct RowKind {
  const char *label;
  const char *path; // In the record. A column that has nothing there has no such figure.
  // Null for a section's heading. The text may have several lines, and is null if there is none.
  const char *(*format)(Arena *arena, const json_t *record, const json_t *value);
  bool is_part; // Of the row above, and left out where it is zero throughout.
} RowKind;

extern const RowKind row_kinds[];
extern const int row_kind_count;

static inline bool row_is_section(const RowKind *kind) {
  return !kind->format;
}

// Null if the record lacks the figure.
const char *row_text(Arena *arena, const RowKind *kind, const json_t *record);

// A timed record's time; and that over the fastest column's, or null if they are as good as equal.
const char *time_text(Arena *arena, const json_t *record);
const char *ratio_text(Arena *arena, const json_t *record);

// What bounds a timed record's time, and where its warps wait longest, in sentences.
const char *bound_text(Arena *arena, const json_t *record);

// Whether ptxas lacked the record's target, and assembled for a newer GPU.
bool is_assembled_for_newer(const json_t *record);

// "cp.async" for the method "async".
const char *method_title(const char *method);

// "BM=128 BN=64"
const char *autos_text(Arena *arena, const json_t *record);

#endif
