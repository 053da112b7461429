// Holds a comparison against a stored one: finds each column's counterpart, lists the figures that
// changed, and judges which changes are regressions.
#include "tools/lib/report/baseline.h"

#include "tools/lib/report/column.h"

#include <string.h>

static bool is_complete_prediction(const json_t *prediction) {
  return document_number(prediction, "seconds") > 0 && document_string(prediction, "sizes") &&
         document_string(prediction, "card");
}

// What the judge relies on must be there, or a damaged baseline would let anything pass.
static bool is_complete(const json_t *record) {
  const json_t *prediction = document_get(record, "prediction");
  if (!document_string(record, "target") || (prediction && !is_complete_prediction(prediction)))
    return false;
  if (document_get(record, "error"))
    return true;
  const json_t *products = document_get(record, "products");
  const json_t *assembly = document_get(record, "assembly");
  const json_t *spills = document_get(assembly, "spill_store_bytes");
  return json_is_array(products) && (!assembly || json_is_number(spills));
}

static const char *find_fault(Arena *arena, const json_t *baseline) {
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

const char *baseline_parse(Arena *arena, const char *text, size_t length, const json_t **baseline) {
  json_error_t error;
  *baseline = document_parse(arena, text, length, &error);
  if (!*baseline)
    return arena_format(arena, "line %d is not JSON: %s", error.line,
                        document_clean(arena, error.text));
  return find_fault(arena, *baseline);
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

// A target may have several columns. The same card counts for more than the same label.
static int likeness(const json_t *before, const json_t *now) {
  return (agree(before, now, "prediction.card") ? 2 : 0) + (agree(before, now, "label") ? 1 : 0);
}

const json_t *baseline_find(const json_t *baseline, const char *kernel, const json_t *record) {
  const json_t *best = NULL;
  FOR_EACH_ITEM (stored, document_get(baseline, "kernels")) {
    if (strcmp(document_text(stored, "name"), kernel) != 0)
      continue;
    FOR_EACH_ITEM (before, document_get(stored, "columns")) {
      if (!is_counterpart(before, record))
        continue;
      if (!best || likeness(before, record) > likeness(best, record))
        best = before;
    }
  }
  return best;
}

// What keeps two predictions from being compared; null if nothing does.
static const char *why_incomparable(Arena *arena, const json_t *before, const json_t *now) {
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
    return !why_incomparable(arena, before, now) &&
           strcmp(kind->path, "prediction.over_fastest") != 0;
  // The figures of two entries differ though nothing changed.
  return !document_get(now, "baseline_entry") || !strcmp(kind->path, "entry") ||
         !strcmp(section->path, "stats");
}

bool baseline_differs(Arena *arena, const RowKind *kind, const json_t *before, const json_t *now,
                      Change *change) {
  const RowKind *section = kind;
  while (!row_is_section(section))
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

// The list is "regressions", "unchecked" or "remarks".
PRINTF_LIKE(3)
static void add_finding(const Judge *judge, const char *list, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_format_list(judge->arena, format, arguments);
  va_end(arguments);
  const char *label = document_text(judge->now ? judge->now : judge->before, "label");
  Arena *arena = judge->arena;
  document_append(arena, document_get(judge->verdict, list), "{ss ss ss}", "kernel",
                  document_clean(arena, judge->kernel), "column", document_clean(arena, label),
                  "text", document_clean(arena, text));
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
  bool has_more_without = count_products(judge->now, false) > count_products(judge->before, false);
  if (now < before && (!now || has_more_without))
    add_finding(judge, "regressions", "lost tensor cores: dots that use them fell from %d to %d",
                before, now);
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
  if (!before) {
    add_finding(judge, "remarks",
                "spills and occupancy are not guarded: the baseline has none from ptxas");
    return;
  }
  if (!now) {
    const char *failure = document_string(judge->now, "assembly_error");
    add_finding(judge, "unchecked", "the baseline has spills and occupancy, but now ptxas %s",
                failure ? arena_format(judge->arena, "failed: %s", failure) : "does not run");
    return;
  }
  double spills_before = document_number(before, "spill_store_bytes");
  double spills_now = document_number(now, "spill_store_bytes");
  if (spills_now > spills_before)
    add_finding(judge, "regressions", "%s: from %.0f to %.0f bytes",
                spills_before ? "more spills" : "a new spill", spills_before, spills_now);
  double warps_before = document_number(before, "occupancy.warps");
  double warps_now = document_number(now, "occupancy.warps");
  if (warps_now < warps_before)
    add_finding(judge, "regressions", "lower occupancy: from %.0f to %.0f warps on an SM",
                warps_before, warps_now);
  if (count_numbered_notes(judge->now) > count_numbered_notes(judge->before))
    add_finding(judge, "regressions", "a new C75xx note from ptxas, on lost performance");
}

static void judge_time(const Judge *judge) {
  Arena *arena = judge->arena;
  double was = document_number(judge->before, "prediction.seconds");
  double is = document_number(judge->now, "prediction.seconds");
  const char *failure = document_string(judge->now, "prediction_error");
  const char *difference = why_incomparable(arena, judge->before, judge->now);
  if (!was && is)
    add_finding(judge, "remarks", "time is not guarded: the baseline has none");
  else if (was && failure)
    add_finding(judge, "unchecked", "the baseline has a predicted time, but now there is none: %s",
                failure);
  else if (was && !is)
    add_finding(judge, "remarks", "time is not guarded: --no-time leaves it out");
  else if (was && difference)
    add_finding(judge, "remarks", "time is not guarded: %s", difference);
  else if (is > was * (1 + judge->most_slowdown / 100))
    add_finding(judge, "regressions",
                "slower: the predicted time grew by %.1f%%, from %s to %s; %g%% is allowed",
                100 * (is / was - 1), time_text(arena, judge->before), time_text(arena, judge->now),
                judge->most_slowdown);
}

static void add_change(const Judge *judge, const char *figure, Change change) {
  document_append(judge->arena, document_get(judge->verdict, "changes"), "{ss ss ss ss ss}",
                  "kernel", judge->kernel, "column", document_text(judge->now, "label"), "figure",
                  figure, "before", change.before, "now", change.now);
}

// Where these sizes take another entry than the baseline's, the code that is judged is that of the
// baseline's entry.
static void judge_code(Judge judge) {
  const json_t *same_entry = document_get(judge.now, "baseline_entry");
  if (same_entry) {
    add_finding(&judge, "remarks", "these sizes take %s, but the baseline describes and guards %s",
                document_text(judge.now, "entry"), document_text(same_entry, "entry"));
    judge.now = same_entry;
  }
  judge_products(&judge);
  judge_assembly(&judge);
}

static void judge_column(const Judge *judge) {
  const char *refusal = document_string(judge->now, "error.message");
  bool was_refused = document_get(judge->before, "error");
  if (refusal && !was_refused) {
    add_change(judge, "compiles", (Change){"yes", "no"});
    add_finding(judge, "regressions", "no longer compiles: %s", refusal);
  } else if (was_refused && !refusal) {
    add_change(judge, "compiles", (Change){"no", "yes"});
    add_finding(judge, "remarks", "compiles now, and did not before");
  }
  if (refusal || was_refused)
    return;
  for (const RowKind *kind = row_kinds; kind < row_kinds + row_kind_count; kind++) {
    Change change;
    if (baseline_differs(judge->arena, kind, judge->before, judge->now, &change))
      add_change(judge, kind->label, change);
  }
  judge_time(judge);
  judge_code(*judge);
}

typedef LIST(const json_t *) Records;

static bool is_among(const Records *records, const json_t *record) {
  for (int i = 0; i < records->count; i++)
    if (records->items[i] == record)
      return true;
  return false;
}

static void note_unmatched(Judge judge, const json_t *baseline, const Records *matched) {
  judge.now = NULL;
  FOR_EACH_ITEM (kernel, document_get(baseline, "kernels")) {
    judge.kernel = document_text(kernel, "name");
    FOR_EACH_ITEM (before, document_get(kernel, "columns")) {
      judge.before = before;
      if (!is_among(matched, before))
        add_finding(&judge, "remarks", "is only in the baseline");
    }
  }
}

json_t *baseline_judge(Arena *arena, const json_t *document, const json_t *baseline,
                       double most_slowdown) {
  Judge judge = {.arena = arena,
                 .most_slowdown = most_slowdown,
                 .verdict = document_new(arena, "{ss? s[] s[] s[] s[]}", "ptxas",
                                         document_string(baseline, "ptxas"), "changes",
                                         "regressions", "unchecked", "remarks")};
  Records matched = {0};
  FOR_EACH_ITEM (kernel, document_get(document, "kernels")) {
    FOR_EACH_ITEM (record, document_get(kernel, "columns")) {
      judge.kernel = document_text(kernel, "name");
      judge.now = record;
      judge.before = baseline_find(baseline, judge.kernel, record);
      if (judge.before) {
        LIST_PUSH(arena, &matched, judge.before);
        judge_column(&judge);
      } else {
        add_finding(&judge, "remarks", "is not in the baseline");
      }
    }
  }
  if (!matched.count)
    add_finding(&judge, "unchecked", "no column has a counterpart in the baseline");
  note_unmatched(judge, baseline, &matched);
  return judge.verdict;
}
