// Says why columns differ, and where one falls back. Instructions and schedules come from the
// compiler's remarks. For a tile, warps or stages, it plans the column again with the other
// columns' choice, and reports what stood in the way.
#include "tools/lib/report/column.h"

#include "isa/targets/releases.h"
#include "tools/lib/report/rows.h"

#include <string.h>

typedef struct Reasons {
  Arena *arena;
  const Columns *columns;
  json_t *list;
} Reasons;

static const char matrix_topic[] = "matrix instruction", copy_topic[] = "copies",
                  shape_topic[] = "tile, warps and stages", schedule_topic[] = "schedule",
                  other_topic[] = "other";

// Columns that have the same reason share it.
static void add(Reasons *reasons, const Column *column, const char *topic, int line,
                const char *text) {
  text = document_clean(reasons->arena, text);
  json_t *reason = NULL;
  FOR_EACH_ITEM (other, reasons->list) {
    reason = strcmp(document_text(other, "text"), text) ? reason : other;
  }
  if (!reason) {
    reason = json_pack("{ss ss s[] s[]}", "topic", topic, "text", text, "columns", "lines");
    json_array_append(reasons->list, reason);
  }
  document_add_once(document_get(reason, "columns"), document_get(column->record, "label"));
  if (line)
    document_add_once(document_get(reason, "lines"), json_integer(line));
}

static bool starts_with(const char *text, const char *start) {
  return !strncmp(text, start, strlen(start));
}

// The remark "  rejected WHAT: it WHY", taken apart. Both are null for any other.
typedef struct Rejection {
  const char *what, *why;
} Rejection;

static Rejection read_rejection(Arena *arena, const char *remark) {
  static const char opening[] = "  rejected ", middle[] = ": it ";
  const char *why = strstr(remark, middle);
  if (!why || !starts_with(remark, opening))
    return (Rejection){0};
  remark += strlen(opening);
  return (Rejection){arena_string(arena, remark, strcspn(remark, " :")), why + strlen(middle)};
}

// Whether the target or an option rules it out for any kernel.
static bool is_out_of_reach(Rejection rejection) {
  return rejection.why && (starts_with(rejection.why, "needs sm_") ||
                           starts_with(rejection.why, "needs tensor cores") ||
                           starts_with(rejection.why, "is only emulated") ||
                           starts_with(rejection.why, "is ruled out"));
}

static bool is_used(const Columns *columns, const char *list, const char *key, const char *name) {
  for (int i = 0; i < columns->count; i++)
    FOR_EACH_ITEM (item, document_get(columns->items[i].record, list)) {
      if (!strcmp(document_text(item, key), name))
        return true;
    }
  return false;
}

// Without the target's own name, so that columns can share it.
static const char *generalise(Arena *arena, const Column *column, const char *why) {
  if (starts_with(why, "is only emulated"))
    return "is only emulated there";
  const char *own =
      strstr(why, arena_format(arena, ", not %s", column->module->options.target->name));
  return own ? arena_string(arena, why, (size_t)(own - why)) : why;
}

// Of the many instructions that are out of reach, it names the nearest and those that others use.
static void add_rejection(Reasons *reasons, const Column *column, int line, Rejection rejection,
                          bool is_nearest) {
  Arena *arena = reasons->arena;
  bool is_copy = !strchr(rejection.what, '.'), is_wide = starts_with(rejection.what, "wgmma");
  const char *name = is_copy ? method_title(rejection.what) : short_spelling(arena, rejection.what);
  name = is_wide ? "wgmma" : name; // Its shape follows the tile.
  bool is_used_elsewhere =
      is_copy ? is_used(reasons->columns, "loads", "method", rejection.what)
              : is_used(reasons->columns, "products", is_wide ? "family" : "instruction", name);
  if (!starts_with(rejection.why, "is slower") &&
      (!is_out_of_reach(rejection) || is_nearest || is_used_elsewhere))
    add(reasons, column, is_copy ? copy_topic : matrix_topic, is_out_of_reach(rejection) ? 0 : line,
        arena_format(arena, "no %s: it %s", name, generalise(arena, column, rejection.why)));
}

static bool is_in_table(const char *remark) {
  return strstr(remark, ": chose ") || strstr(remark, " ring of ") ||
         strstr(remark, " warps compute") || starts_with(remark, "setmaxnreg: ") ||
         starts_with(remark, "store to ");
}

// The remarks of the column's entry. Those that are indented belong to the choice above them.
static void add_remarks(Reasons *reasons, const Column *column) {
  const Remarks *remarks = &column->module->kernels.items[0]->remarks;
  const char *topic = schedule_topic;
  bool has_nearest = false;
  for (int i = 0, entries = 0; i < remarks->count; i++) {
    const char *text = remarks->items[i].text;
    int line = remarks->items[i].location.line;
    entries += starts_with(text, "entry ");
    if (entries != column_entry(column) + 1 || starts_with(text, "entry "))
      continue;
    if (*text != ' ') {
      topic = starts_with(text, "dot of ") || starts_with(text, "an operand ") ? matrix_topic
              : starts_with(text, "load of ")                                  ? copy_topic
                                                                               : schedule_topic;
      has_nearest = false;
    }
    Rejection rejection = read_rejection(reasons->arena, text);
    const char *next = i + 1 < remarks->count ? remarks->items[i + 1].text : "";
    bool is_nearest = rejection.why && !has_nearest && !strstr(text, "emulated") &&
                      !is_out_of_reach(read_rejection(reasons->arena, next));
    has_nearest |= is_nearest;
    if (rejection.why)
      add_rejection(reasons, column, line, rejection, is_nearest);
    else if (!is_in_table(text))
      add(reasons, column, strstr(text, "run ahead") ? copy_topic : topic, line,
          text + strspn(text, " "));
  }
}

static const char *drawback(Arena *arena, const Lowering *own, const Lowering *other) {
  const Estimate *before = &own->estimate, *after = &other->estimate;
  int stages = deepest_ring(other), blocks = other->entry.blocks_per_sm;
  if (after->may_spill &&
      after->registers - after->register_limit > before->registers - before->register_limit)
    return arena_format(arena, "that risks spills, at about %d registers of %d", after->registers,
                        after->register_limit);
  if (stages < deepest_ring(own))
    return arena_format(arena, "the stages would fall to %d", stages);
  if (blocks < own->entry.blocks_per_sm)
    return arena_format(arena, "the blocks on an SM would fall to about %d", blocks);
  return "that fits, but the planner's model of time did not lead to it";
}

// What comes of planning the request in place of the column's.
static const char *verdict(Arena *arena, const Column *column, Request request) {
  request.artifact = ARTIFACT_LOWERED;
  int entry = column_entry(column);
  request.overrides.assume_aligned = entry == 0; // The later ones need no plan then.
  Compilation trial;
  bool fits = compilation_run(&trial, &request);
  const Diagnostic *error = first_error(&trial.diagnostics);
  const char *text = "memory ran out";
  if (fits) {
    const PlannedKernel *planned = trial.modules.items[0].kernels.items[0];
    text = drawback(arena, column->lowering,
                    planned->lowerings.items[smaller(entry, planned->lowerings.count - 1)]);
  } else if (error) { // Without its advice.
    text = arena_string(arena, error->message, strcspn(error->message, ";"));
  }
  compilation_free(&trial);
  return text;
}

static Request with_autos(Arena *arena, const Column *column, const Column *model) {
  Request request = column->request;
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach (document_get(model->record, "autos"), name, value) {
    request_set(arena, &request, "define",
                arena_format(arena, "%s=%.0f", name, json_number_value(value)));
  }
  return request;
}

// The number at `path`, or the product of an object's numbers.
static double magnitude(const Column *column, const char *path) {
  json_t *root = document_get(column->record, path), *value = NULL;
  double product = json_is_object(root) ? 1 : json_number_value(root);
  const char *name = NULL;
  json_object_foreach (root, name, value) {
    product *= json_number_value(value);
  }
  return product;
}

static bool is_exceeded(const Columns *columns, const Column *column, const char *path) {
  for (int i = 0; i < columns->count; i++)
    if (magnitude(&columns->items[i], path) > magnitude(column, path))
      return true;
  return false;
}

// A column with the commonest choice, or of several the largest; null if this column has that too.
static const Column *find_rival(const Columns *columns, const Column *column, const char *path) {
  const Column *rival = column;
  int most = 0;
  for (const Column *each = columns->items; each < columns->items + columns->count; each++) {
    int votes = 0;
    for (int i = 0; i < columns->count; i++)
      votes += json_equal(document_get(each->record, path),
                          document_get(columns->items[i].record, path));
    if (votes > most || (votes == most && magnitude(each, path) > magnitude(rival, path))) {
      most = votes;
      rival = each;
    }
  }
  return json_equal(document_get(column->record, path), document_get(rival->record, path)) ? NULL
                                                                                           : rival;
}

static void add_verdict(Reasons *reasons, const Column *column, const char *choice,
                        Request request) {
  add(reasons, column, shape_topic, 0,
      arena_format(reasons->arena, "not %s: %s", choice, verdict(reasons->arena, column, request)));
}

static bool has_deep_rings(const Lowering *lowering) {
  for (int i = 0; i < lowering->rings.count; i++)
    if (lowering->rings.items[i]->completion != COMPLETION_STORES)
      return true;
  return false;
}

static void add_shapes(Reasons *reasons, const Column *column) {
  Arena *arena = reasons->arena;
  const Column *rival = find_rival(reasons->columns, column, "autos");
  if (rival)
    add_verdict(reasons, column, autos_text(arena, rival->record),
                with_autos(arena, column, rival));

  Request request = with_autos(arena, column, column);
  rival = find_rival(reasons->columns, column, "warps.compute");
  if (rival && !request.overrides.warps) {
    request.overrides.warps = (int)magnitude(rival, "warps.compute");
    add_verdict(reasons, column, arena_format(arena, "%d warps", request.overrides.warps), request);
  }

  request.overrides.warps = column->lowering->choices.warps;
  int stages = (int)magnitude(column, "stages");
  if (request.overrides.stages || !stages || !is_exceeded(reasons->columns, column, "stages"))
    return;
  request.overrides.stages = stages + 1;
  if (stages > 1 && !has_deep_rings(column->lowering))
    add(reasons, column, shape_topic, 0,
        "not 3 stages: a synchronous copy is over within its iteration");
  else
    add_verdict(reasons, column, arena_format(arena, "%d stages", stages + 1), request);
}

static void add_others(Reasons *reasons, const Column *column) {
  Arena *arena = reasons->arena;
  const Module *module = column->module;
  const Target *target = module->options.target;
  if (is_exceeded(reasons->columns, column, "cluster") && !target_has(target, FEATURE_CLUSTERS))
    add(reasons, column, schedule_topic, 0,
        arena_format(arena, "no cluster: it needs %s or later",
                     target_first_with(FEATURE_CLUSTERS)->name));
  if (!module->options.ptx_version &&
      module->plan.ptx_version > larger(target->ptx_version, LEAST_PTX_VERSION))
    add(reasons, column, other_topic, 0,
        arena_format(arena, "an instruction needs PTX %s, which is later than the target's first",
                     version_text(arena, module->plan.ptx_version)));
  for (int i = 0; i < module->diagnostics.list.count; i++) {
    const Diagnostic *note = &module->diagnostics.list.items[i];
    add(reasons, column, other_topic, note->location.line, note->message);
  }
  FOR_EACH_ITEM (note, document_get(column->record, "assembly.notes")) {
    add(reasons, column, "ptxas", 0, json_string_value(note));
  }
  const char *failure = document_string(column->record, "assembly_error");
  if (failure)
    add(reasons, column, "ptxas", 0, arena_format(arena, "failed: %s", failure));
}

json_t *list_reasons(Arena *arena, const Columns *columns) {
  static const char *const topics[] = {"refused",      matrix_topic, copy_topic, shape_topic,
                                       schedule_topic, "ptxas",      other_topic};
  Reasons reasons = {arena, columns, json_array()};
  size_t compiled = 0;
  for (const Column *column = columns->items; column < columns->items + columns->count; column++) {
    if (!column->lowering) {
      add(&reasons, column, topics[0], (int)document_number(column->record, "error.line"),
          document_text(column->record, "error.message"));
      continue;
    }
    compiled++;
    add_remarks(&reasons, column);
    add_shapes(&reasons, column);
    add_others(&reasons, column);
  }
  json_t *sorted = json_array();
  for (int i = 0; i < COUNT_OF(topics); i++)
    FOR_EACH_ITEM (reason, reasons.list) {
      // A schedule that all have is neither a difference nor a fallback.
      bool is_common = json_array_size(document_get(reason, "columns")) == compiled;
      if (!strcmp(document_text(reason, "topic"), topics[i]) &&
          !(topics[i] == schedule_topic && is_common))
        json_array_append(sorted, reason);
    }
  return sorted;
}
