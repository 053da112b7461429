// Writes a report for a terminal. Cells wrap, and columns that still do not fit go on in a further
// band of the table.
#include "tools/lib/report/table.h"

#include "support/linear.h"

#include <limits.h>
#include <string.h>

enum { GAP = 2, NARROW_CELL = 14, BANDED_CELL = 17, WIDE_CELL = 26 };
enum { PROSE_WIDTH = 100, WIDEST_SUBJECT = 24 };

typedef enum Style { PLAIN, BOLD = 1, RED = 31, YELLOW = 33, CYAN = 36 } Style;

typedef struct Writer {
  Text *out;
  int width;
  bool has_colour;
  int column, owed; // Blanks are written only once something follows them.
} Writer;

// The part of a text that is yet to be written.
typedef struct Flow {
  const char *rest;
  Style style;
} Flow;

static bool starts_character(char byte) {
  return ((unsigned char)byte & 0xC0) != 0x80;
}

static int characters(const char *text, size_t bytes) {
  int count = 0;
  while (bytes)
    count += starts_character(text[--bytes]);
  return count;
}

static int longest(const char *text, const char *separators) {
  int most = 0;
  for (size_t length; *text; text += length + (text[length] != 0)) {
    length = strcspn(text, separators);
    most = larger(most, characters(text, length));
  }
  return most;
}

static void move_to(Writer *writer, int column) {
  writer->owed = column - writer->column;
}

static void end_line(Writer *writer) {
  text_append(writer->out, "\n");
  writer->column = writer->owed = 0;
}

// The bytes of as many words as fit in `width`, or else of a part of the first. In a cell, a list
// breaks after a comma.
static size_t fitting_bytes(const char *text, int width) {
  size_t end = 0, blank = 0, comma = 0;
  for (int used = 0; text[end] && text[end] != '\n'; end++) {
    blank = text[end] == ' ' ? end : blank;
    comma = blank && text[blank - 1] == ',' && width <= WIDE_CELL ? blank : comma;
    if (starts_character(text[end]) && used++ == larger(width, 1))
      return comma ? comma : blank ? blank : end;
  }
  return end;
}

static void write_some(Writer *writer, Flow *flow, int width) {
  const char *text = flow->rest;
  size_t end = fitting_bytes(text, width);
  flow->rest += end + (text[end] == ' ' || text[end] == '\n');
  if (!end)
    return;
  bool is_styled = writer->has_colour && flow->style != PLAIN;
  text_format(writer->out, "%*s", writer->owed, "");
  if (is_styled)
    text_format(writer->out, "\033[%dm", flow->style);
  text_append_bytes(writer->out, text, end);
  text_append(writer->out, is_styled ? "\033[0m" : "");
  writer->column += writer->owed + characters(text, end);
  writer->owed = 0;
}

static void write_paragraph(Writer *writer, Flow flow, int indent) {
  do {
    move_to(writer, indent);
    write_some(writer, &flow, smaller(writer->width, PROSE_WIDTH) - indent);
    end_line(writer);
  } while (*flow.rest);
}

static const char *cell_text(Arena *arena, const Cell *cell) {
  return cell->before ? arena_format(arena, "%s\nwas %s", cell->text, cell->before) : cell->text;
}

static int row_indent(const Row *row) {
  return !row->cells ? 0 : row->is_part ? 4 : 2;
}

// Wide enough for its lines, up to `most`, and in any case for each word that fits a wide cell.
static int column_width(Arena *arena, const Table *table, int column, int most) {
  const Heading *heading = &table->headings[column];
  Text all = {.arena = arena};
  text_format(&all, "%s\n%s\n%s", heading->title, heading->subtitle,
              heading->refusal ? heading->refusal : "");
  for (int i = 0; i < table->rows.count; i++)
    if (table->rows.items[i].cells)
      text_format(&all, "\n%s", cell_text(arena, &table->rows.items[i].cells[column]));
  return larger(smaller(longest(text_string(&all), "\n"), most),
                smaller(longest(text_string(&all), " \n"), WIDE_CELL));
}

// The columns from `first` up to `end`, side by side.
typedef struct Band {
  const Table *table;
  int label_width, *widths;
  int first, end;
  Flow *refusals; // These run down their columns, past the rows.
} Band;

static void write_flows(Writer *writer, const Band *band, Flow label, int indent, Flow *cells) {
  for (bool has_more = true; has_more; end_line(writer)) {
    move_to(writer, indent);
    write_some(writer, &label, band->label_width - indent);
    has_more = *label.rest;
    for (int i = band->first, start = band->label_width + GAP; i < band->end; i++) {
      move_to(writer, start);
      write_some(writer, cells[i].rest ? &cells[i] : &band->refusals[i], band->widths[i]);
      has_more |= cells[i].rest && *cells[i].rest;
      start += band->widths[i] + GAP;
    }
  }
}

static void write_row(Writer *writer, const Band *band, const Row *row, Flow *flows) {
  for (int i = band->first; i < band->end; i++) {
    const Cell *cell = row->cells ? &row->cells[i] : &(Cell){.text = ""};
    Style style = cell->is_bad ? RED : cell->before ? YELLOW : PLAIN;
    bool is_refused = band->table->headings[i].refusal;
    flows[i] = (Flow){is_refused ? NULL : cell_text(writer->out->arena, cell), style};
  }
  write_flows(writer, band, (Flow){row->label, row->cells ? PLAIN : CYAN}, row_indent(row), flows);
}

static void write_band(Writer *writer, const Band *band) {
  const Table *table = band->table;
  Arena *arena = writer->out->arena;
  Flow *flows = ARENA_ARRAY(arena, Flow, table->column_count);
  for (int i = band->first; i < band->end; i++) {
    const Heading *heading = &table->headings[i];
    flows[i] = (Flow){arena_format(arena, "%s\n%s", heading->title, heading->subtitle), BOLD};
    band->refusals[i] =
        (Flow){heading->refusal ? arena_format(arena, "refused:\n%s", heading->refusal) : "", RED};
  }
  write_flows(writer, band, (Flow){"", PLAIN}, 0, flows);
  for (int i = 0; i < table->rows.count; i++)
    write_row(writer, band, &table->rows.items[i], flows);
  for (int i = band->first; i < band->end; i++)
    while (*band->refusals[i].rest)
      write_row(writer, band, &(Row){.label = ""}, flows);
  end_line(writer);
}

// Sets the columns' widths, and returns that of the whole table.
static int measure(Arena *arena, const Band *band, int most) {
  int total = band->label_width;
  for (int i = 0; i < band->table->column_count; i++) {
    band->widths[i] = column_width(arena, band->table, i, most);
    total += GAP + band->widths[i];
  }
  return total;
}

// Narrows the cells, and then the labels, if that brings the table into one band.
static void fit(Arena *arena, Band *band, int width) {
  int most = WIDE_CELL;
  while (measure(arena, band, most) > width && most > NARROW_CELL)
    most--;
  int excess = larger(measure(arena, band, most) - width, 0);
  if (band->label_width - excess >= NARROW_CELL)
    band->label_width -= excess;
  else if (excess)
    measure(arena, band, BANDED_CELL);
}

static void write_table(Writer *writer, const Table *table) {
  Arena *arena = writer->out->arena;
  int count = table->column_count;
  Band band = {.table = table,
               .widths = ARENA_ARRAY(arena, int, count),
               .refusals = ARENA_ARRAY(arena, Flow, count)};
  for (int i = 0; i < table->rows.count; i++) {
    const Row *row = &table->rows.items[i];
    band.label_width = larger(band.label_width, row_indent(row) + (int)strlen(row->label));
  }
  band.label_width = smaller(band.label_width, writer->width / 2);
  fit(arena, &band, writer->width);
  for (; band.first < count; band.first = band.end) {
    int room = writer->width - band.label_width;
    band.widths[band.first] = smaller(band.widths[band.first], room - GAP);
    do
      room -= GAP + band.widths[band.end++];
    while (band.end < count && GAP + band.widths[band.end] <= room);
    write_band(writer, &band);
  }
}

// Subjects stand in a column of their own, and wrap there.
static void write_passages(Writer *writer, const Passages *passages) {
  int width = smaller(writer->width, PROSE_WIDTH), subject_width = 0;
  for (int i = 0; i < passages->count; i++)
    for (int j = 0; j < passages->items[i].items.count; j++)
      subject_width = larger(subject_width, longest(passages->items[i].items.items[j].subject, ""));
  Band band = {.label_width = GAP + smaller(subject_width, smaller(WIDEST_SUBJECT, width / 3)),
               .end = 1};
  band.refusals = &(Flow){"", PLAIN};
  band.widths = &(int){width - band.label_width - GAP};
  for (int j = 0; j < passages->count; j++) {
    const Passage *passage = &passages->items[j];
    write_paragraph(writer, (Flow){passage->title, passage->is_bad ? RED : CYAN}, 0);
    for (int i = 0; i < passage->items.count; i++) {
      const Item *item = &passage->items.items[i];
      if (*item->subject)
        write_flows(writer, &band, (Flow){item->subject, BOLD}, GAP, &(Flow){item->text, PLAIN});
      else
        write_paragraph(writer, (Flow){item->text, PLAIN}, GAP);
    }
  }
}

void report_write_text(Text *out, const Report *report, int width, bool has_colour) {
  Writer writer = {out, width ? larger(width, 2 * NARROW_CELL) : INT_MAX, has_colour, 0, 0};
  for (const Table *table = report->tables.items;
       table < report->tables.items + report->tables.count; table++) {
    write_paragraph(&writer, (Flow){table->title, BOLD}, 0);
    write_passages(&writer, &table->verdict);
    if (table->verdict.count)
      end_line(&writer);
    write_table(&writer, table);
    write_passages(&writer, &table->passages);
    if (table->passages.count)
      end_line(&writer);
  }
  write_passages(&writer, &report->passages);
}
