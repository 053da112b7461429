// Writes a report as one page: the files of page/, with the data that their script draws.
#include "tools/lib/report/column.h"
#include "tools/lib/report/table.h"

#include <string.h>

extern const Source page_files[];

static json_t *passages_json(const Passages *passages) {
  json_t *list = json_array();
  for (int i = 0; i < passages->count; i++) {
    const Passage *passage = &passages->items[i];
    json_t *items = json_array();
    for (int j = 0; j < passage->items.count; j++)
      json_array_append(items, json_pack("{ss ss}", "subject", passage->items.items[j].subject,
                                         "text", passage->items.items[j].text));
    json_array_append(list, json_pack("{ss sb so}", "title", passage->title, "bad", passage->is_bad,
                                      "items", items));
  }
  return list;
}

static json_t *rows_json(const Table *table) {
  json_t *rows = json_array();
  for (int j = 0; j < table->rows.count; j++) {
    const Row *row = &table->rows.items[j];
    json_t *cells = row->cells ? json_array() : json_null();
    for (int i = 0; row->cells && i < table->column_count; i++)
      json_array_append(cells, json_pack("{ss ss? sb}", "text", row->cells[i].text, "before",
                                         row->cells[i].before, "bad", row->cells[i].is_bad));
    json_array_append(
        rows, json_pack("{ss sb so}", "label", row->label, "part", row->is_part, "cells", cells));
  }
  return rows;
}

static json_t *kernel_json(Arena *arena, const Table *table, const Columns *columns) {
  json_t *list = json_array();
  for (int i = 0; i < columns->count; i++) {
    const Column *column = &columns->items[i];
    json_t *item = json_copy(column->record);
    json_object_set(item, "subtitle", json_string(table->headings[i].subtitle));
    if (column->lowering)
      json_object_update(item, describe_pictures(arena, column));
    if (column->forecast)
      json_object_set(item, "timeline", describe_timeline(column));
    json_array_append(list, item);
  }
  return json_pack("{ss so so so so}", "name", columns->kernel, "verdict",
                   passages_json(&table->verdict), "columns", list, "rows", rows_json(table),
                   "passages", passages_json(&table->passages));
}

static const char *page_data(Arena *arena, const Report *report, const Comparison *comparison) {
  json_t *kernels = json_array();
  for (int i = 0; i < report->tables.count; i++)
    json_array_append(kernels,
                      kernel_json(arena, &report->tables.items[i], &comparison->kernels.items[i]));
  return document_dump(json_pack("{ss ss so so so}", "name",
                                 document_clean(arena, comparison->source.name), "source",
                                 document_clean(arena, comparison->source.text), "activities",
                                 describe_activities(), "kernels", kernels, "passages",
                                 passages_json(&report->passages)),
                       false);
}

// In JSON these characters occur only within strings, where an escape means the same.
static void append_escaped(Text *out, const char *text, bool is_json) {
  for (size_t length; *text; text += length + (text[length] != 0)) {
    length = strcspn(text, "<>&");
    text_append_bytes(out, text, length);
    if (text[length])
      text_format(out, is_json ? "\\u%04x" : "&#%d;", text[length]);
  }
}

static const char *page_file(const char *name) {
  const Source *file = page_files;
  while (file->name && strcmp(file->name, name) != 0)
    file++;
  return file->name ? file->text : "";
}

// A slot that is none of these three names another file.
static void fill_slot(Text *out, const char *slot, const Report *report,
                      const Comparison *comparison) {
  if (!strcmp(slot, "title")) {
    append_escaped(out, document_clean(out->arena, comparison->source.name), false);
  } else if (!strcmp(slot, "data")) {
    append_escaped(out, page_data(out->arena, report, comparison), true);
  } else if (!strcmp(slot, "text")) {
    Text text = {.arena = out->arena};
    report_write_text(&text, report, 0, false);
    append_escaped(out, text_string(&text), false);
  } else {
    text_append(out, page_file(slot));
  }
}

void report_write_html(Text *out, const Report *report, const Comparison *comparison) {
  const char *rest = page_file("page");
  for (const char *slot; (slot = strstr(rest, "{{")); rest = slot + strcspn(slot, "}") + 2) {
    text_append_bytes(out, rest, (size_t)(slot - rest));
    fill_slot(out, arena_string(out->arena, slot + 2, strcspn(slot + 2, "}")), report, comparison);
  }
  text_append(out, rest);
}
