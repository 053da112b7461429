// Words what leads a kernel's table: which column is predicted to be fastest, and how far to trust
// that.
#include "tools/lib/report/table.h"

#include "tools/lib/report/rows.h"
#include "tools/lib/time/forecast_report.h"

#include <string.h>

typedef struct Verdict {
  Arena *arena;
  const json_t *records;
  Passage passage;
} Verdict;

static void say(Verdict *verdict, const char *subject, const char *text) {
  LIST_PUSH(verdict->arena, &verdict->passage.items, (Item){subject, text});
}

static const json_t *find_record(const json_t *records, const json_t *label) {
  FOR_EACH_ITEM (record, records) {
    if (json_equal(document_get(record, "label"), label))
      return record;
  }
  return NULL;
}

// "sm_80 on A100"
static const char *name_with_card(Arena *arena, const json_t *record) {
  const char *label = document_text(record, "label");
  const char *card = document_text(record, "prediction.card");
  return strstr(label, card) ? label : arena_format(arena, "%s on %s", label, card);
}

static const char *name_fastest(Arena *arena, const json_t *fastest, const json_t *next) {
  const char *name = name_with_card(arena, fastest), *rival = name_with_card(arena, next);
  const char *time = time_text(arena, fastest), *ratio = ratio_text(arena, next);
  if (!ratio)
    return arena_format(arena, "%s and %s tie for fastest, at %s.", name, rival, time);
  return arena_format(arena, "%s is fastest, at %s; %s takes %s times as long.", name, time, rival,
                      ratio);
}

// The labels of the columns, by the string that they have at `path`.
static json_t *group_by(Arena *arena, const json_t *records, const char *path) {
  json_t *groups = document_new(arena, "{}");
  FOR_EACH_ITEM (record, records) {
    const char *key = document_string(record, path);
    if (key)
      document_append(arena, document_array_at(arena, groups, key), "O",
                      document_get(record, "label"));
  }
  return groups;
}

static void say_of_groups(Verdict *verdict, json_t *groups, const char *opening) {
  const char *key = NULL;
  json_t *labels = NULL;
  json_object_foreach (groups, key, labels) {
    say(verdict, name_columns(verdict->arena, verdict->records, labels),
        arena_format(verdict->arena, "%s%s", opening, key));
  }
}

static void say_outcome(Verdict *verdict, const json_t *ranking) {
  Arena *arena = verdict->arena;
  json_t *sizes = group_by(arena, verdict->records, "prediction.sizes");
  if (json_object_size(sizes) > 1) {
    say(verdict, "", "The columns have different sizes, so they are not ranked.");
    say_of_groups(verdict, sizes, "at ");
    return;
  }
  const json_t *fastest = find_record(verdict->records, json_array_get(ranking, 0));
  const json_t *next = find_record(verdict->records, json_array_get(ranking, 1));
  if (next)
    say(verdict, "", name_fastest(arena, fastest, next));
  FOR_EACH_ITEM (record, verdict->records) {
    const char *own_sizes = document_string(record, "prediction.sizes");
    if (own_sizes && *own_sizes)
      verdict->passage.title = arena_format(arena, "Predicted, not measured, at %s", own_sizes);
    if (own_sizes && !next)
      say(verdict, "",
          arena_format(arena, "%s takes %s.", name_with_card(arena, record),
                       time_text(arena, record)));
  }
}

static void say_random_tensors(Verdict *verdict) {
  Arena *arena = verdict->arena;
  json_t *names = document_new(arena, "[]");
  FOR_EACH_ITEM (record, verdict->records) {
    FOR_EACH_ITEM (name, document_get(record, "prediction.random_tensors")) {
      document_add_once(arena, names, "O", name);
    }
  }
  if (json_array_size(names))
    say(verdict, "", forecast_random_sentence(arena, names));
}

static void say_substituted_cards(Verdict *verdict) {
  Arena *arena = verdict->arena;
  json_t *sentences = document_new(arena, "[]");
  FOR_EACH_ITEM (record, verdict->records) {
    const char *wanted = document_string(record, "prediction.stands_for");
    if (wanted)
      document_add_once(arena, sentences, "s",
                        arena_format(arena,
                                     "There are no figures for %s, so the prediction is for %s.",
                                     wanted, document_text(record, "prediction.card")));
  }
  FOR_EACH_ITEM (sentence, sentences) {
    say(verdict, "", json_string_value(sentence));
  }
}

static void say_uncalibrated_cards(Verdict *verdict) {
  Arena *arena = verdict->arena;
  json_t *names = document_new(arena, "[]");
  FOR_EACH_ITEM (record, verdict->records) {
    const json_t *prediction = document_get(record, "prediction");
    if (prediction && !document_flag(prediction, "calibrated"))
      document_add_once(arena, names, "O", document_get(prediction, "card"));
  }
  if (json_array_size(names))
    say(verdict, "",
        arena_format(arena,
                     "The model is not calibrated on %s: it rests on published figures alone.",
                     document_join(arena, names, ", ")));
}

static void say_estimated_registers(Verdict *verdict) {
  Arena *arena = verdict->arena;
  json_t *labels = document_new(arena, "[]");
  FOR_EACH_ITEM (record, verdict->records) {
    const json_t *prediction = document_get(record, "prediction");
    if (prediction && strcmp(document_text(prediction, "registers_from"), "ptxas") != 0)
      document_append(arena, labels, "O", document_get(record, "label"));
  }
  if (!json_array_size(labels))
    return;
  bool is_all = json_array_size(labels) == json_array_size(verdict->records);
  say(verdict, "",
      arena_format(arena, "No ptxas took %s, so registers are estimated and spills left out.",
                   is_all ? "the code" : name_columns(arena, verdict->records, labels)));
}

Passages verdict_build(Arena *arena, const json_t *kernel) {
  Verdict verdict = {arena, document_get(kernel, "columns"), {.title = "Predicted, not measured"}};
  say_outcome(&verdict, document_get(kernel, "ranking"));
  say_of_groups(&verdict, group_by(arena, verdict.records, "prediction_error"), "not timed: ");
  say_random_tensors(&verdict);
  say_substituted_cards(&verdict);
  say_uncalibrated_cards(&verdict);
  say_estimated_registers(&verdict);
  Passages passages = {0};
  if (verdict.passage.items.count)
    LIST_PUSH(arena, &passages, verdict.passage);
  return passages;
}
