// Says why columns differ, and where one falls back. Instructions and schedules come from the
// compiler's remarks. For a tile, warps or stages, it plans the column again with the other
// columns' choice, and reports what stood in the way.
#include "tools/lib/report/column.h"

#include "backends/host/conditions.h"
#include "isa/targets/releases.h"
#include "tools/lib/compile/compile.h"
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

static const Location nowhere = {0};

static json_t *find_or_add_reason(Reasons *reasons, const char *topic, const char *text) {
  FOR_EACH_ITEM (reason, reasons->list) {
    if (!strcmp(document_text(reason, "text"), text))
      return reason;
  }
  json_t *reason = document_new(reasons->arena, "{ss ss s[] s[]}", "topic", topic, "text", text,
                                "columns", "lines");
  document_append(reasons->arena, reasons->list, "O", reason);
  return reason;
}

// Columns that have the same reason are listed under one.
static void add(Reasons *reasons, const Column *column, const char *topic, Location location,
                const char *text) {
  Arena *arena = reasons->arena;
  json_t *reason = find_or_add_reason(reasons, topic, document_clean(arena, text));
  document_add_once(arena, document_get(reason, "columns"), "O",
                    document_get(column->record, "label"));
  if (location.import) {
    json_t *line = document_new(arena, "{}");
    document_set_line(arena, line, location);
    document_add_once(arena, document_array_at(arena, reason, "imported_lines"), "O", line);
  } else if (location.line) {
    document_add_once(arena, document_get(reason, "lines"), "i", location.line);
  }
}

static bool is_used(const Columns *columns, const char *list, const char *key, const char *name) {
  for (int i = 0; i < columns->count; i++)
    FOR_EACH_ITEM (item, document_get(columns->items[i].record, list)) {
      if (!strcmp(document_text(item, key), name))
        return true;
    }
  return false;
}

static bool has_objection(const Remark *remark, ObjectionKind kind) {
  return remark->reason.kind == REASON_OBJECTION && remark->reason.objection.kind == kind;
}

// Whether it rejects what the target or an option rules out for any kernel.
static bool is_out_of_reach(const Remark *remark) {
  return has_objection(remark, OBJECTION_NEEDS_TARGET) ||
         has_objection(remark, OBJECTION_NEEDS_TENSOR_CORES) ||
         has_objection(remark, OBJECTION_ONLY_EMULATED) ||
         has_objection(remark, OBJECTION_FAMILY_RULED_OUT) ||
         remark->reason.kind == REASON_COPY_RULED_OUT;
}

// A choice lists its rejections from the newest instruction down, so those out of reach come first.
// Whether this one is the last of such a run, and so worth naming.
static bool ends_run_out_of_reach(const Remarks *remarks, int index) {
  bool is_last = index + 1 == remarks->count || !is_out_of_reach(&remarks->items[index + 1]);
  return is_last && !has_objection(&remarks->items[index], OBJECTION_ONLY_EMULATED);
}

// Of the rejections beneath one choice, the nearest is the first to end a run.
static bool is_nearest(const Remarks *remarks, int index) {
  for (int i = remarks->items[index].parent + 1; i <= index; i++)
    if (remarks->items[i].kind == REMARK_REJECTED && ends_run_out_of_reach(remarks, i))
      return i == index;
  return false;
}

// An instruction or a method of copying that a column rejected.
typedef struct Alternative {
  const char *name;
  bool is_used; // By some column.
} Alternative;

static Alternative describe_alternative(const Reasons *reasons, const Subject *subject) {
  const Columns *columns = reasons->columns;
  if (subject->kind == SUBJECT_COPY_METHOD) {
    const char *method = copy_method_names[subject->copy.method];
    return (Alternative){method_title(method), is_used(columns, "loads", "method", method)};
  }
  const MatrixInstruction *row = subject->instruction.row;
  if (row->widest_n > row->n) { // Its shape follows the tile, so only the family is comparable.
    const char *family = matrix_family_names[row->family];
    return (Alternative){family, is_used(columns, "products", "family", family)};
  }
  // A PTX qualifier ends the name: "mma.sp::ordered_metadata.sync..." is "mma.sp".
  const char *spelling = subject->instruction.spelling;
  const char *unqualified = arena_string(reasons->arena, spelling, strcspn(spelling, ":"));
  const char *name = short_spelling(reasons->arena, unqualified);
  return (Alternative){name, is_used(columns, "products", "instruction", name)};
}

// Without the column's own target, so that columns can share it.
static const char *general_reason_text(Arena *arena, const Remark *remark) {
  Reason reason = remark->reason;
  if (has_objection(remark, OBJECTION_NEEDS_TARGET) ||
      has_objection(remark, OBJECTION_ONLY_EMULATED))
    reason.objection.target.actual = NULL;
  return reason_text(arena, reason);
}

static const char *topic_title(const Remark *remark) {
  static const char *const titles[] = {[TOPIC_PLAN] = shape_topic,
                                       [TOPIC_PRODUCT] = matrix_topic,
                                       [TOPIC_COPY] = copy_topic,
                                       [TOPIC_SCHEDULE] = schedule_topic};
  return titles[remark_topic(remark)];
}

// Of the many instructions that are out of reach, it names the nearest and those that others use.
static void add_rejection(Reasons *reasons, const Column *column, const Remarks *remarks,
                          int index) {
  const Remark *remark = &remarks->items[index];
  if (remark->reason.kind == REASON_SLOWER || remark->reason.kind == REASON_AS_FAST)
    return;
  Alternative alternative = describe_alternative(reasons, &remark->subject);
  if (is_out_of_reach(remark) && !alternative.is_used && !is_nearest(remarks, index))
    return;
  Location blamed = is_out_of_reach(remark) ? nowhere : remark->location;
  add(reasons, column, topic_title(remark), blamed,
      arena_format(reasons->arena, "no %s: it %s", alternative.name,
                   general_reason_text(reasons->arena, remark)));
}

// The comparison's table shows each choice, the resources, and how tiles are loaded and stored.
static bool is_in_table(const Remark *remark) {
  return remark->kind == REMARK_CHOSE || remark->kind == REMARK_MEASURED ||
         (remark->kind == REMARK_APPLIED && remark_topic(remark) == TOPIC_COPY);
}

// The remarks of the column's entry.
static void add_remarks(Reasons *reasons, const Column *column) {
  const Remarks *remarks = &column_planned(column)->remarks;
  for (int i = 0; i < remarks->count; i++) {
    const Remark *remark = &remarks->items[i];
    if (remark->entry != &column->lowering->entry || is_in_table(remark))
      continue;
    if (remark->kind == REMARK_REJECTED)
      add_rejection(reasons, column, remarks, i);
    else
      add(reasons, column, topic_title(remark), remark->location,
          remark_text(reasons->arena, remark));
  }
}

static const char *drawback(Arena *arena, const Lowering *own, const Lowering *other) {
  const Estimate *before = &own->estimate, *after = &other->estimate;
  int stages = lowering_deepest_ring(other), blocks = other->entry.blocks_per_sm;
  if (after->may_spill &&
      after->registers - after->register_limit > before->registers - before->register_limit)
    return arena_format(arena, "that risks spills, at about %d registers of %d", after->registers,
                        after->register_limit);
  if (stages < lowering_deepest_ring(own))
    return arena_format(arena, "the stages would fall to %d", stages);
  if (blocks < own->entry.blocks_per_sm)
    return arena_format(arena, "the blocks on an SM would fall to about %d", blocks);
  return "that fits, but the planner's model of time did not lead to it";
}

// What comes of planning the request in place of the column's.
static const char *outcome_of_trial(Arena *arena, const Column *column, Request request) {
  request.artifact = ARTIFACT_LOWERED;
  request.overrides.plans = 1;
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
  } else if (error) {
    text = arena_format(arena, "%s", error->problem); // A copy, which outlives the trial.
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

static bool choose_alike(const Column *a, const Column *b, const char *path) {
  return json_equal(document_get(a->record, path), document_get(b->record, path));
}

// A column with the commonest choice, or of several the largest; null if this column has that too.
static const Column *find_rival(const Columns *columns, const Column *column, const char *path) {
  const Column *rival = column;
  int most = 0;
  for (const Column *each = columns->items; each < columns->items + columns->count; each++) {
    int votes = 0;
    for (int i = 0; i < columns->count; i++)
      votes += choose_alike(each, &columns->items[i], path);
    if (votes > most || (votes == most && magnitude(each, path) > magnitude(rival, path))) {
      most = votes;
      rival = each;
    }
  }
  return choose_alike(column, rival, path) ? NULL : rival;
}

static void add_trial(Reasons *reasons, const Column *column, const char *choice, Request request) {
  add(reasons, column, shape_topic, nowhere,
      arena_format(reasons->arena, "not %s: %s", choice,
                   outcome_of_trial(reasons->arena, column, request)));
}

static bool has_deep_rings(const Lowering *lowering) {
  for (int i = 0; i < lowering->rings.count; i++)
    if (lowering->rings.items[i]->completion != COMPLETION_STORES)
      return true;
  return false;
}

static void add_shapes(Reasons *reasons, const Column *column) {
  Arena *arena = reasons->arena;
  const LaunchPlan *plan = column->lowering->entry.plan;
  if (plan->number) { // A trial would weigh other choices for the first plan's sizes.
    add(reasons, column, shape_topic, nowhere,
        arena_format(arena, "these sizes take plan %d, %s", plan->number,
                     plan_purpose_text(arena, plan)));
    return;
  }
  const Column *rival = find_rival(reasons->columns, column, "autos");
  if (rival)
    add_trial(reasons, column, autos_text(arena, rival->record), with_autos(arena, column, rival));

  Request request = with_autos(arena, column, column);
  rival = find_rival(reasons->columns, column, "warps.compute");
  if (rival && !request.overrides.warps) {
    request.overrides.warps = (int)magnitude(rival, "warps.compute");
    add_trial(reasons, column, arena_format(arena, "%d warps", request.overrides.warps), request);
  }

  request.overrides.warps = column->lowering->choices.warps;
  int stages = (int)magnitude(column, "stages");
  if (request.overrides.stages || !stages || !is_exceeded(reasons->columns, column, "stages"))
    return;
  request.overrides.stages = stages + 1;
  if (stages > 1 && !has_deep_rings(column->lowering))
    add(reasons, column, shape_topic, nowhere,
        "not 3 stages: a synchronous copy is over within its iteration");
  else
    add_trial(reasons, column, arena_format(arena, "%d stages", stages + 1), request);
}

static void add_others(Reasons *reasons, const Column *column) {
  Arena *arena = reasons->arena;
  const Module *module = column->module;
  const Target *target = module->options.target;
  if (is_exceeded(reasons->columns, column, "cluster") && !target_has(target, FEATURE_CLUSTERS))
    add(reasons, column, schedule_topic, nowhere,
        arena_format(arena, "no cluster: it needs %s or later",
                     target_first_with(FEATURE_CLUSTERS)->name));
  if (!module->options.ptx_version &&
      module->plan.ptx_version > larger(target->ptx_version, LEAST_PTX_VERSION))
    add(reasons, column, other_topic, nowhere,
        arena_format(arena, "an instruction needs PTX %s, which is later than the target's first",
                     version_text(arena, module->plan.ptx_version)));
  for (int i = 0; i < module->diagnostics.list.count; i++) {
    const Diagnostic *note = &module->diagnostics.list.items[i];
    add(reasons, column, other_topic, note->location, note->message);
  }
  FOR_EACH_ITEM (note, document_get(column->record, "assembly.notes")) {
    add(reasons, column, "ptxas", nowhere, json_string_value(note));
  }
  const char *failure = document_string(column->record, "assembly_error");
  if (failure)
    add(reasons, column, "ptxas", nowhere, arena_format(arena, "failed: %s", failure));
}

json_t *list_reasons(Arena *arena, const Columns *columns) {
  static const char *const topics[] = {"refused",      matrix_topic, copy_topic, shape_topic,
                                       schedule_topic, "ptxas",      other_topic};
  Reasons reasons = {arena, columns, document_new(arena, "[]")};
  size_t compiled = 0;
  for (const Column *column = columns->items; column < columns->items + columns->count; column++) {
    if (!column->lowering) {
      const Diagnostic *error = first_error(&column->module->diagnostics);
      add(&reasons, column, topics[0], error ? error->location : nowhere,
          document_text(column->record, "error.message"));
      continue;
    }
    compiled++;
    add_remarks(&reasons, column);
    add_shapes(&reasons, column);
    add_others(&reasons, column);
  }
  json_t *sorted = document_new(arena, "[]");
  for (int i = 0; i < COUNT_OF(topics); i++)
    FOR_EACH_ITEM (reason, reasons.list) {
      // A schedule that all have is neither a difference nor a fallback.
      bool is_common = json_array_size(document_get(reason, "columns")) == compiled;
      if (!strcmp(document_text(reason, "topic"), topics[i]) &&
          !(topics[i] == schedule_topic && is_common))
        document_append(arena, sorted, "O", reason);
    }
  return sorted;
}
