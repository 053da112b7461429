#include "tools/lib/report/baseline.h"

#include "tools/cli/cli.h"
#include "tools/cli/files.h"
#include "tools/lib/report/rows.h"

#include <errno.h>
#include <string.h>

// What the guard relies on must be there, or a damaged baseline would let anything pass.
static bool is_complete(const json_t *record) {
  const json_t *products = document_get(record, "products");
  const json_t *spills = document_get(record, "assembly.spill_store_bytes");
  bool has_whole_time = document_number(record, "prediction.seconds") > 0 &&
                        document_string(record, "prediction.sizes") &&
                        document_string(record, "prediction.card");
  return document_string(record, "target") &&
         (!document_get(record, "prediction") || has_whole_time) &&
         (document_get(record, "error") ||
          (json_is_array(products) &&
           (!document_get(record, "assembly") || json_is_number(spills))));
}

static const char *objection(Arena *arena, const json_t *baseline) {
  double version = document_number(baseline, "version");
  if (strcmp(document_text(baseline, "format"), COMPARISON_FORMAT) != 0 || version < 1)
    return "it was not written by `tilec compare --format json`";
  if (version > COMPARISON_VERSION)
    return arena_format(arena, "it has version %.0f, and this tilec reads up to %d", version,
                        COMPARISON_VERSION);
  FOR_EACH_ITEM (kernel, document_get(baseline, "kernels")) {
    FOR_EACH_ITEM (record, document_get(kernel, "columns")) {
      if (!is_complete(record))
        return arena_format(arena, "kernels[%zu].columns[%zu] is incomplete", kernel_index,
                            record_index);
    }
  }
  return NULL;
}

json_t *baseline_read(Arena *arena, const char *path) {
  Text text = {.arena = arena};
  if (!file_read(path, &text)) {
    cli_error("cannot read %s: %s", path, strerror(errno));
    return NULL;
  }
  json_error_t error;
  json_t *baseline = json_loadb(text_string(&text), text.length, 0, &error);
  const char *fault = baseline ? objection(arena, baseline)
                               : arena_format(arena, "line %d is not JSON: %s", error.line,
                                              document_clean(arena, error.text));
  if (fault)
    cli_error("%s is no baseline: %s", path, fault);
  return fault ? NULL : baseline;
}

// An option that did not vary in the baseline may have changed: that is a change to be shown.
static bool is_counterpart(const json_t *before, const json_t *now) {
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach (document_get(before, "variant"), name, value) {
    if (!json_equal(value, json_object_get(document_get(now, "options"), name)))
      return false;
  }
  return json_equal(document_get(before, "target"), document_get(now, "target")) &&
         document_flag(before, "lacks_tensor_cores") == document_flag(now, "lacks_tensor_cores");
}

static bool agree(const json_t *before, const json_t *now, const char *path) {
  return !strcmp(document_text(before, path), document_text(now, path));
}

// Of several products of one target, the one with the same card.
const json_t *baseline_find(const json_t *baseline, const char *kernel, const json_t *record) {
  const json_t *best = NULL;
  int best_likeness = -1;
  FOR_EACH_ITEM (stored, document_get(baseline, "kernels")) {
    FOR_EACH_ITEM (before, document_get(stored, "columns")) {
      int likeness = 2 * agree(before, record, "prediction.card") + agree(before, record, "label");
      if (!strcmp(document_text(stored, "name"), kernel) && is_counterpart(before, record) &&
          likeness > best_likeness) {
        best = before;
        best_likeness = likeness;
      }
    }
  }
  return best;
}

// What keeps two predictions from being compared; null if nothing does.
static const char *unlikeness(Arena *arena, const json_t *before, const json_t *now) {
  static const struct {
    const char *path, *words;
  } conditions[] = {{"prediction.sizes", "at"},
                    {"prediction.card", "on"},
                    {"prediction.registers_from", "with registers by"}};
  for (int i = 0; i < COUNT_OF(conditions); i++)
    if (!agree(before, now, conditions[i].path))
      return arena_format(arena, "the baseline's is %s %s, and this one %s %s", conditions[i].words,
                          document_text(before, conditions[i].path), conditions[i].words,
                          document_text(now, conditions[i].path));
  return NULL;
}

static bool is_comparable(Arena *arena, const RowKind *section, const RowKind *kind,
                          const json_t *before, const json_t *now) {
  if (kind == section || !document_get(before, section->path) || !document_get(now, section->path))
    return false;
  if (!strcmp(section->path, "prediction")) // A column's rank changes with the other columns.
    return !unlikeness(arena, before, now) && strcmp(kind->path, "prediction.over_fastest") != 0;
  // The figures of two entries differ though nothing changed.
  return !document_get(now, "baseline_entry") || !strcmp(kind->path, "entry") ||
         !strcmp(section->path, "stats");
}

bool baseline_differs(Arena *arena, const RowKind *kind, const json_t *before, const json_t *now,
                      Change *change) {
  const RowKind *section = kind;
  while (section->format)
    section--;
  if (!is_comparable(arena, section, kind, before, now))
    return false;
  const char *was = row_text(arena, kind, before), *is = row_text(arena, kind, now);
  *change = (Change){was ? was : "-", is ? is : "-"};
  return strcmp(change->before, change->now) != 0;
}

typedef struct Judge {
  Arena *arena;
  json_t *verdict;
  const char *kernel;
  const json_t *before, *now;
  double most_slowdown;
} Judge;

PRINTF_LIKE(3) static void note(const Judge *judge, const char *list, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_format_list(judge->arena, format, arguments);
  va_end(arguments);
  const char *label = document_text(judge->now ? judge->now : judge->before, "label");
  json_array_append(document_get(judge->verdict, list),
                    json_pack("{ss ss ss}", "kernel", document_clean(judge->arena, judge->kernel),
                              "column", document_clean(judge->arena, label), "text",
                              document_clean(judge->arena, text)));
}

static int count_products(const json_t *record, bool on_tensor_cores) {
  int count = 0;
  FOR_EACH_ITEM (product, document_get(record, "products")) {
    count += document_flag(product, "tensor_cores") == on_tensor_cores;
  }
  return count;
}

// Dots have no identity across edits, so they are counted: to remove one is no loss, unless it was
// the last.
static void judge_products(const Judge *judge) {
  int before = count_products(judge->before, true), now = count_products(judge->now, true);
  if (now < before &&
      (!now || count_products(judge->now, false) > count_products(judge->before, false)))
    note(judge, "regressions", "lost tensor cores: dots that use them fell from %d to %d", before,
         now);
}

static int count_numbered_notes(const json_t *record) {
  int count = 0;
  FOR_EACH_ITEM (text, document_get(record, "assembly.notes")) {
    count += json_is_string(text) && !strncmp(json_string_value(text), "(C75", strlen("(C75"));
  }
  return count;
}

static void judge_assembly(const Judge *judge) {
  const json_t *before = document_get(judge->before, "assembly");
  const json_t *now = document_get(judge->now, "assembly");
  const char *failure = document_string(judge->now, "assembly_error");
  if (!before)
    note(judge, "remarks",
         "spills and occupancy are not guarded: the baseline has none from ptxas");
  else if (!now)
    note(judge, "unchecked", "the baseline has spills and occupancy, but now ptxas %s%s",
         failure ? "failed: " : "does not run", failure ? failure : "");
  if (!before || !now)
    return;
  double was = document_number(before, "spill_store_bytes");
  double is = document_number(now, "spill_store_bytes");
  if (is > was)
    note(judge, "regressions", "%s: from %.0f to %.0f bytes", was ? "more spills" : "a new spill",
         was, is);
  was = document_number(before, "occupancy.warps");
  is = document_number(now, "occupancy.warps");
  if (is < was)
    note(judge, "regressions", "lower occupancy: from %.0f to %.0f warps on an SM", was, is);
  if (count_numbered_notes(judge->now) > count_numbered_notes(judge->before))
    note(judge, "regressions", "a new C75xx note from ptxas, on lost performance");
}

static void judge_time(const Judge *judge) {
  Arena *arena = judge->arena;
  double was = document_number(judge->before, "prediction.seconds");
  double is = document_number(judge->now, "prediction.seconds");
  const char *failure = document_string(judge->now, "prediction_error");
  const char *difference = unlikeness(arena, judge->before, judge->now);
  if (!was && is)
    note(judge, "remarks", "time is not guarded: the baseline has none");
  else if (was && failure)
    note(judge, "unchecked", "the baseline has a predicted time, but now there is none: %s",
         failure);
  else if (was && !is)
    note(judge, "remarks", "time is not guarded: --no-time leaves it out");
  else if (was && difference)
    note(judge, "remarks", "time is not guarded: %s", difference);
  else if (is > was * (1 + judge->most_slowdown / 100))
    note(judge, "regressions",
         "slower: the predicted time grew by %.1f%%, from %s to %s; %g%% is allowed",
         100 * (is / was - 1), time_text(arena, judge->before), time_text(arena, judge->now),
         judge->most_slowdown);
}

static void add_change(const Judge *judge, const char *figure, Change change) {
  json_array_append(document_get(judge->verdict, "changes"),
                    json_pack("{ss ss ss ss ss}", "kernel", judge->kernel, "column",
                              document_text(judge->now, "label"), "figure", figure, "before",
                              change.before, "now", change.now));
}

static void judge_column(const Judge *judge) {
  const char *refusal = document_string(judge->now, "error.message");
  bool was_refused = document_get(judge->before, "error");
  if (was_refused != (refusal != NULL))
    add_change(judge, "compiles", (Change){was_refused ? "no" : "yes", refusal ? "no" : "yes"});
  if (refusal && !was_refused)
    note(judge, "regressions", "no longer compiles: %s", refusal);
  if (was_refused && !refusal)
    note(judge, "remarks", "compiles now, and did not before");
  if (refusal || was_refused)
    return;
  for (const RowKind *kind = row_kinds; kind < row_kinds + row_kind_count; kind++) {
    Change change;
    if (baseline_differs(judge->arena, kind, judge->before, judge->now, &change))
      add_change(judge, kind->label, change);
  }
  judge_time(judge);
  Judge of_like_entries = *judge;
  const json_t *like = document_get(judge->now, "baseline_entry");
  if (like) {
    of_like_entries.now = like;
    note(judge, "remarks", "these sizes take %s, but the baseline describes and guards %s",
         document_text(judge->now, "entry"), document_text(like, "entry"));
  }
  judge_products(&of_like_entries);
  judge_assembly(&of_like_entries);
}

static void note_leftovers(Judge judge, const json_t *baseline, const json_t *matched) {
  FOR_EACH_ITEM (kernel, document_get(baseline, "kernels")) {
    FOR_EACH_ITEM (before, document_get(kernel, "columns")) {
      bool is_matched = false;
      FOR_EACH_ITEM (other, matched) {
        is_matched |= other == before;
      }
      judge = (Judge){judge.arena, judge.verdict, document_text(kernel, "name"), .before = before};
      if (!is_matched)
        note(&judge, "remarks", "is only in the baseline");
    }
  }
}

json_t *baseline_judge(Arena *arena, const json_t *document, const json_t *baseline,
                       double most_slowdown) {
  Judge judge = {.arena = arena,
                 .most_slowdown = most_slowdown,
                 .verdict =
                     json_pack("{ss? s[] s[] s[] s[]}", "ptxas", document_string(baseline, "ptxas"),
                               "changes", "regressions", "unchecked", "remarks")};
  json_t *matched = json_array();
  FOR_EACH_ITEM (kernel, document_get(document, "kernels")) {
    FOR_EACH_ITEM (record, document_get(kernel, "columns")) {
      judge.kernel = document_text(kernel, "name");
      judge.now = record;
      judge.before = baseline_find(baseline, judge.kernel, record);
      json_array_append(matched, (json_t *)judge.before);
      if (judge.before)
        judge_column(&judge);
      else
        note(&judge, "remarks", "is not in the baseline");
    }
  }
  if (!json_array_size(matched))
    note(&judge, "unchecked", "no column has a counterpart in the baseline");
  note_leftovers(judge, baseline, matched);
  return judge.verdict;
}
