// Writes a report for a terminal. Cells wrap, and columns that still do not fit go on in a further
// band of the table.
#include "tools/lib/report/table.h"

#include "support/linear.h"

#include <limits.h>
#include <string.h>

// Widths, in characters. A cell's is from NARROW_CELL to WIDE_CELL, or BANDED_CELL in a table that
// needs several bands anyway.
enum { GAP = 2, NARROW_CELL = 14, BANDED_CELL = 17, WIDE_CELL = 26 };
enum { PROSE_WIDTH = 100, WIDEST_SUBJECT = 24 };

// By their codes in a terminal's escape sequences.
typedef enum Style { PLAIN, BOLD = 1, RED = 31, YELLOW = 33, CYAN = 36 } Style;

typedef struct Writer {
  Text *out;
  int width;
  bool has_colour;
  int column;
  int pending_blanks; // They are written only once something follows them.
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
  for (size_t i = 0; i < bytes; i++)
    count += starts_character(text[i]);
  return count;
}

// The characters of the longest piece between separators.
static int longest(const char *text, const char *separators) {
  int most = 0;
  while (*text) {
    size_t length = strcspn(text, separators);
    most = larger(most, characters(text, length));
    text += length;
    text += strspn(text, separators);
  }
  return most;
}

static void move_to(Writer *writer, int column) {
  writer->pending_blanks = column - writer->column;
}

static void end_line(Writer *writer) {
  text_append(writer->out, "\n");
  writer->column = 0;
  writer->pending_blanks = 0;
}

// The bytes of the text's first `count` characters, or of its first line if that is shorter.
static size_t first_characters(const char *text, int count) {
  size_t end = 0;
  for (; text[end] && text[end] != '\n'; end++) {
    if (!starts_character(text[end]))
      continue;
    if (!count)
      break;
    count--;
  }
  return end;
}

// The bytes of as many words as fit in `width`, or else of a part of the first. In a cell, a list
// breaks after a comma.
static size_t fitting_bytes(const char *text, int width) {
  size_t end = first_characters(text, larger(width, 1));
  if (!text[end] || text[end] == '\n')
    return end;
  bool is_cell = width <= WIDE_CELL;
  if (is_cell)
    for (size_t blank = end; blank > 0; blank--)
      if (text[blank] == ' ' && text[blank - 1] == ',')
        return blank;
  for (size_t blank = end; blank > 0; blank--)
    if (text[blank] == ' ')
      return blank;
  return end;
}

// Writes as much of the flow as fits on this line.
static void write_some(Writer *writer, Flow *flow, int width) {
  const char *text = flow->rest;
  size_t end = fitting_bytes(text, width);
  bool ends_at_separator = text[end] == ' ' || text[end] == '\n';
  flow->rest += ends_at_separator ? end + 1 : end;
  if (!end)
    return;
  bool is_styled = writer->has_colour && flow->style != PLAIN;
  text_format(writer->out, "%*s", writer->pending_blanks, "");
  if (is_styled)
    text_format(writer->out, "\033[%dm", flow->style);
  text_append_bytes(writer->out, text, end);
  text_append(writer->out, is_styled ? "\033[0m" : "");
  writer->column += writer->pending_blanks + characters(text, end);
  writer->pending_blanks = 0;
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
  if (!row->cells)
    return 0;
  return row->is_part ? 4 : 2;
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
  int longest_line = longest(text_string(&all), "\n");
  int longest_word = longest(text_string(&all), " \n");
  return larger(smaller(longest_line, most), smaller(longest_word, WIDE_CELL));
}

// The columns from `first` up to `end`, side by side.
typedef struct Band {
  const Table *table;
  int label_width, *widths;
  int first, end;
  Flow *refusals; // These run down their columns, past the rows.
} Band;

// Writes a label and a cell for each column, on as many lines as the longest takes. A cell with no
// text shows the next of its column's refusal.
static void write_flows(Writer *writer, const Band *band, Flow label, int indent, Flow *cells) {
  bool has_more = true;
  while (has_more) {
    move_to(writer, indent);
    write_some(writer, &label, band->label_width - indent);
    has_more = *label.rest;
    int start = band->label_width + GAP;
    for (int i = band->first; i < band->end; i++) {
      move_to(writer, start);
      if (cells[i].rest) {
        write_some(writer, &cells[i], band->widths[i]);
        has_more |= *cells[i].rest != 0;
      } else {
        write_some(writer, &band->refusals[i], band->widths[i]);
      }
      start += band->widths[i] + GAP;
    }
    end_line(writer);
  }
}

static Style cell_style(const Cell *cell) {
  if (cell->is_bad)
    return RED;
  return cell->before ? YELLOW : PLAIN;
}

static void write_row(Writer *writer, const Band *band, const Row *row, Flow *flows) {
  for (int i = band->first; i < band->end; i++) {
    const Cell *cell = row->cells ? &row->cells[i] : &(Cell){.text = ""};
    bool is_refused = band->table->headings[i].refusal;
    flows[i] = (Flow){is_refused ? NULL : cell_text(writer->out->arena, cell), cell_style(cell)};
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
static int set_widths(Arena *arena, const Band *band, int most) {
  int total = band->label_width;
  for (int i = 0; i < band->table->column_count; i++) {
    band->widths[i] = column_width(arena, band->table, i, most);
    total += GAP + band->widths[i];
  }
  return total;
}

// Narrows the cells, and then the labels, if that brings the table into one band.
static void fit(Arena *arena, Band *band, int width) {
  for (int most = WIDE_CELL; most > NARROW_CELL; most--)
    if (set_widths(arena, band, most) <= width)
      return;
  int excess = set_widths(arena, band, NARROW_CELL) - width;
  if (excess <= 0)
    return;
  if (band->label_width - excess >= NARROW_CELL)
    band->label_width -= excess;
  else
    set_widths(arena, band, BANDED_CELL);
}

// Moves the band on to as many of the remaining columns as fit, and at least one.
static void take_next_columns(Band *band, int width) {
  int room = width - band->label_width;
  band->first = band->end;
  band->widths[band->first] = smaller(band->widths[band->first], room - GAP);
  for (; band->end < band->table->column_count; band->end++) {
    room -= GAP + band->widths[band->end];
    if (room < 0)
      break;
  }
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
  while (band.end < count) {
    take_next_columns(&band, writer->width);
    write_band(writer, &band);
  }
}

static int longest_subject(const Passages *passages) {
  int most = 0;
  for (int i = 0; i < passages->count; i++) {
    const Passage *passage = &passages->items[i];
    for (int j = 0; j < passage->items.count; j++)
      most = larger(most, longest(passage->items.items[j].subject, ""));
  }
  return most;
}

// An item is written as a row of one cell, with its subject for a label.
static void write_passages(Writer *writer, const Passages *passages) {
  int width = smaller(writer->width, PROSE_WIDTH);
  int subject_width = smaller(longest_subject(passages), smaller(WIDEST_SUBJECT, width / 3));
  int text_width = width - subject_width - 2 * GAP;
  Band band = {.label_width = GAP + subject_width,
               .widths = &text_width,
               .end = 1,
               .refusals = &(Flow){"", PLAIN}};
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
  Writer writer = {.out = out,
                   .width = width ? larger(width, 2 * NARROW_CELL) : INT_MAX,
                   .has_colour = has_colour};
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
