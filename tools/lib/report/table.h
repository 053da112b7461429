// A comparison in words: what the text, the Markdown and the page all show.
#ifndef TOOLS_LIB_REPORT_TABLE_H
#define TOOLS_LIB_REPORT_TABLE_H

#include "tools/lib/call/document.h"

typedef struct Cell {
  const char *text;   // Perhaps of several lines.
  const char *before; // What the baseline had, if that differs.
  bool is_bad;        // A spill, or a note from ptxas.
} Cell;

typedef struct Row {
  const char *label;
  Cell *cells; // Null for a section's heading.
  bool is_part;
} Row;

typedef struct Heading {
  const char *title, *subtitle;
  const char *refusal; // If not null, the column has this in place of cells.
} Heading;

typedef struct Item {
  const char *subject; // The columns that it is about, or "".
  const char *text;
} Item;

// A list above or under a table.
typedef struct Passage {
  const char *title;
  LIST(Item) items;
  bool is_bad;
} Passage;

typedef LIST(Passage) Passages;

typedef struct Table {
  const char *title;
  Passages verdict; // It stands above the rows, and is empty if nothing was to be timed.
  int column_count;
  Heading *headings;
  LIST(Row) rows;
  Passages passages;
} Table;

typedef struct Report {
  LIST(Table) tables; // One for each kernel.
  Passages passages;  // About them all: the assembler and the baseline.
} Report;

// The baseline may be null.
Report report_build(Arena *arena, const json_t *document, const json_t *baseline);

// Such as "sm_61, sm_75" or "all", for those of the records that have these labels.
const char *name_columns(Arena *arena, const json_t *records, const json_t *labels);

// verdict.c
Passages verdict_build(Arena *arena, const json_t *kernel);

// text.c: within `width` characters, or as wide as it comes if that is 0.
void report_write_text(Text *out, const Report *report, int width, bool has_colour);

// markdown.c
void report_write_markdown(Text *out, const Report *report);

// html.c
struct Comparison;
void report_write_html(Text *out, const Report *report, const struct Comparison *comparison);

#endif
