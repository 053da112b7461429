// Writes a report in GitHub's Markdown.
#include "tools/lib/report/table.h"

#include <ctype.h>
#include <string.h>

// What stands for a character that HTML or a table's row cannot hold; null for any other.
static const char *html_for(char character) {
  switch (character) {
  case '<': return "&lt;";
  case '>': return "&gt;";
  case '&': return "&amp;";
  case '\n': return "<br>";
  default: return NULL;
  }
}

// An underscore within a word, as in sm_80, means nothing and stays readable.
static bool is_markup(const char *text, const char *at) {
  if (*at != '_')
    return strchr("\\`*[]|~#$", *at) != NULL;
  bool is_within_word =
      at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
  return !is_within_word;
}

static void append_escaped(Text *out, const char *text) {
  for (const char *at = text; *at; at++) {
    const char *html = html_for(*at);
    if (html)
      text_append(out, html);
    else
      text_format(out, "%s%c", is_markup(text, at) ? "\\" : "", *at);
  }
}

static void append_between(Text *out, const char *before, const char *text, const char *after) {
  text_append(out, before);
  append_escaped(out, text);
  text_append(out, after);
}

static void write_cell(Text *out, const Cell *cell) {
  const char *bold = cell->before || cell->is_bad ? "**" : "";
  append_between(out, bold, cell->text, bold);
  if (cell->before)
    append_between(out, "<br>was ", cell->before, "");
}

static void write_row(Text *out, const Table *table, const Row *row) {
  const char *bold = row->cells ? "" : "**";
  text_append(out, row->is_part ? "| &emsp;" : "| ");
  append_between(out, bold, row->label, bold);
  for (int i = 0; i < table->column_count; i++) {
    const char *refusal = table->headings[i].refusal;
    text_append(out, " | ");
    if (refusal && row == table->rows.items)
      append_between(out, "**refused:** ", refusal, "");
    else if (!refusal && row->cells)
      write_cell(out, &row->cells[i]);
  }
  text_append(out, " |\n");
}

static void write_table(Text *out, const Table *table) {
  text_append(out, "\n| |");
  for (int i = 0; i < table->column_count; i++) {
    append_between(out, " ", table->headings[i].title, "<br>");
    append_between(out, "", table->headings[i].subtitle, " |");
  }
  text_append(out, "\n|---|");
  for (int i = 0; i < table->column_count; i++)
    text_append(out, "---|");
  text_append(out, "\n");
  for (int i = 0; i < table->rows.count; i++)
    write_row(out, table, &table->rows.items[i]);
}

static void write_passages(Text *out, const Passages *passages) {
  for (int i = 0; i < passages->count; i++) {
    const Passage *passage = &passages->items[i];
    append_between(out, "\n**", passage->title, "**\n\n");
    for (int j = 0; j < passage->items.count; j++) {
      const Item *item = &passage->items.items[j];
      append_between(out, "- ", item->subject, *item->subject ? ": " : "");
      append_between(out, "", item->text, "\n");
    }
  }
}

void report_write_markdown(Text *out, const Report *report) {
  for (int i = 0; i < report->tables.count; i++) {
    append_between(out, i ? "\n### " : "### ", report->tables.items[i].title, "\n");
    write_passages(out, &report->tables.items[i].verdict);
    write_table(out, &report->tables.items[i]);
    write_passages(out, &report->tables.items[i].passages);
  }
  write_passages(out, &report->passages);
}
