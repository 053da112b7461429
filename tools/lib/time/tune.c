// Tunes a kernel by a climb from the compiler's own choice. A point holds the size of each `auto`,
// and then each override that the user left open, where 0 leaves it to the compiler. What the
// compiler refuses or warns of is passed over.
#include "tools/lib/time/bench.h"

#include "support/climb.h"
#include "tools/lib/compile/compile.h"

#include <stdlib.h>
#include <string.h>

// A smaller gain may be noise.
static const double least_gain = 0.01;

typedef struct Override {
  const char *flag;
  size_t field;  // In BackendOptions.
  int values[8]; // Those to try, up to a 0.
} Override;

static const Override overrides[] = {
    {"--stages", offsetof(BackendOptions, stages), {2, 3, 4, 5, 6, 8}},
    {"--warps", offsetof(BackendOptions, warps), {2, 4, 8, 12, 16}},
    {"--cluster", offsetof(BackendOptions, cluster), {1, 2, 4, 8}},
};

typedef struct Tuner {
  Arena *arena;
  Bench *bench;
  const Stopwatch *stopwatch;
  NameList autos;
  int *steps; // For each integer of a point.
  LIST(const Override *) open_overrides;
  Compilation compilation;       // Of the latest point.
  LIST(const char *) timed_code; // Different flags often give the same PTX.
} Tuner;

static int *override_in(BackendOptions *options, const Override *override) {
  return (int *)((char *)options + override->field);
}

static Request request_of(const Tuner *tuner, const int *point) {
  Request request = tuner->bench->request;
  DefineList defines = {0};
  for (int i = 0; i < request.defines.count; i++)
    if (strcmp(request.defines.items[i].value, "auto") != 0)
      LIST_PUSH(tuner->arena, &defines, request.defines.items[i]);
  for (int i = 0; i < tuner->autos.count; i++)
    LIST_PUSH(tuner->arena, &defines,
              (Define){tuner->autos.items[i], arena_format(tuner->arena, "%d", point[i])});
  request.defines = defines;

  const int *values = point + tuner->autos.count;
  for (int i = 0; i < tuner->open_overrides.count; i++)
    *override_in(&request.overrides, tuner->open_overrides.items[i]) = values[i];
  return request;
}

static const char *flags_of(const Tuner *tuner, const int *point) {
  Text text = {.arena = tuner->arena};
  for (int i = 0; i < tuner->autos.count; i++)
    text_format(&text, "%s-D %s=%d", text.length ? " " : "", tuner->autos.items[i], point[i]);
  const int *values = point + tuner->autos.count;
  for (int i = 0; i < tuner->open_overrides.count; i++)
    if (values[i])
      text_format(&text, "%s%s %d", text.length ? " " : "", tuner->open_overrides.items[i]->flag,
                  values[i]);
  return text_string(&text);
}

static void free_compilation(void *compilation) {
  compilation_free(compilation);
}

// Null if the compiler refuses. The module lasts until the next call.
static const Module *compile_point(Tuner *tuner, const int *point) {
  Request request = request_of(tuner, point);
  compilation_free(&tuner->compilation);
  bool is_compiled = compilation_run(&tuner->compilation, &request);
  return is_compiled ? &tuner->compilation.modules.items[0] : NULL;
}

static bool has_warning(const Diagnostics *diagnostics) {
  for (int i = 0; i < diagnostics->list.count; i++)
    if (diagnostics->list.items[i].severity == SEVERITY_WARNING)
      return true;
  return false;
}

static bool was_timed(const Tuner *tuner, const char *code) {
  for (int i = 0; i < tuner->timed_code.count; i++)
    if (!strcmp(tuner->timed_code.items[i], code))
      return true;
  return false;
}

static double time_point(Climb *climb, const int *point) {
  Tuner *tuner = climb->context;
  Bench *bench = tuner->bench;
  const Module *module = compile_point(tuner, point);
  if (!module || was_timed(tuner, module->text))
    return INFINITY;
  bool is_start = !climb->best;
  if (!is_start && has_warning(&tuner->compilation.diagnostics))
    return INFINITY;
  LIST_PUSH(tuner->arena, &tuner->timed_code, arena_format(tuner->arena, "%s", module->text));

  tilec_candidate candidate = {.flags = flags_of(tuner, point)};
  if (!tuner->stopwatch->time_only(tuner->stopwatch->context, module, &candidate.seconds)) {
    task_fail(bench->task, TILEC_ERROR_FAILED, "tuning stopped at %s",
              flags_in_words(candidate.flags));
    climb->is_stopped = true;
    return INFINITY;
  }
  LIST_PUSH(tuner->arena, &bench->candidates, candidate);
  bench_report_progress(bench);
  return candidate.seconds;
}

enum { NO_AUTO = -1 };

// The overrides that suited the old tiles are dropped.
static void try_resizing(Climb *climb, int doubled, int halved) {
  const Tuner *tuner = climb->context;
  int *point = climb_copy_origin(climb);
  if (halved != NO_AUTO && point[halved] == 1)
    return;
  if (halved != NO_AUTO)
    point[halved] /= 2;
  if (doubled != NO_AUTO)
    point[doubled] *= 2;
  for (int i = tuner->autos.count; i < climb->dimensions; i++)
    point[i] = 0;
  climb_try(climb, point);
}

// Doubles one `auto`, halves one, or does both.
static void try_tiles(Climb *climb) {
  const Tuner *tuner = climb->context;
  for (int doubled = NO_AUTO; doubled < tuner->autos.count; doubled++)
    for (int halved = NO_AUTO; halved < tuner->autos.count; halved++)
      if (doubled != halved)
        try_resizing(climb, doubled, halved);
}

static void try_tiles_between(Climb *climb) {
  const Tuner *tuner = climb->context;
  climb_try_sizes_between(climb, tuner->autos.count);
}

static void try_overrides(Climb *climb) {
  const Tuner *tuner = climb->context;
  for (int i = 0; i < tuner->open_overrides.count; i++)
    for (const int *value = tuner->open_overrides.items[i]->values; *value; value++) {
      int *point = climb_copy_origin(climb);
      point[tuner->autos.count + i] = *value;
      climb_try(climb, point);
    }
}

// Lists what is open to tuning, and returns the point of the plan that the launch took.
static const int *find_start(Tuner *tuner) {
  const LaunchPlan *first = only_plan(tuner->bench->module);
  const Kernel *kernel = launch_plan_at(first, tuner->bench->untuned.plan)->kernel;
  int *start = ARENA_ARRAY(tuner->arena, int, kernel->settings.count + COUNT_OF(overrides));
  tuner->steps = ARENA_ARRAY(tuner->arena, int, kernel->settings.count + COUNT_OF(overrides));
  for (int i = 0; i < kernel->settings.count; i++) {
    const Setting *setting = &kernel->settings.items[i];
    if (!setting->is_auto)
      continue;
    start[tuner->autos.count] = (int)strtol(setting->value, NULL, 10);
    tuner->steps[tuner->autos.count] = setting->step;
    LIST_PUSH(tuner->arena, &tuner->autos, setting->name);
  }
  for (int i = 0; i < COUNT_OF(overrides); i++)
    if (!*override_in(&tuner->bench->request.overrides, &overrides[i]))
      LIST_PUSH(tuner->arena, &tuner->open_overrides, &overrides[i]);
  return start;
}

static bool time_fully(Bench *bench, const Stopwatch *stopwatch, const Module *module,
                       Timing *timing) {
  bool is_timed = stopwatch->time_fully(stopwatch->context, module, timing);
  bench_report_progress(bench);
  return is_timed;
}

static bool tune(Bench *bench, const Stopwatch *stopwatch) {
  static Neighbourhood *const neighbourhoods[] = {try_tiles, try_tiles_between, try_overrides};
  Arena *arena = bench->task->arena;
  Tuner *tuner = ARENA_NEW(arena, Tuner);
  *tuner = (Tuner){.arena = arena, .bench = bench, .stopwatch = stopwatch};
  arena_defer(arena, free_compilation, &tuner->compilation);

  const int *start = find_start(tuner);
  Climb climb = {.arena = arena,
                 .dimensions = tuner->autos.count + tuner->open_overrides.count,
                 .steps = tuner->steps,
                 .cost_of = time_point,
                 .context = tuner,
                 .least_gain = least_gain,
                 .moves_at_once = true};
  climb_try(&climb, start);
  climb_run(&climb, neighbourhoods, COUNT_OF(neighbourhoods));
  if (climb.is_stopped)
    return false;

  tilec_candidate fastest = {flags_of(tuner, climb.best), climb.best_cost};
  bench->fastest = arena_copy(arena, &fastest, sizeof fastest);
  const Module *module = compile_point(tuner, climb.best);
  if (!module) // It has compiled before.
    arena_exhaust(arena);
  return time_fully(bench, stopwatch, module, &bench->tuned);
}

bool time_and_tune(Bench *bench, const Stopwatch *stopwatch) {
  if (!time_fully(bench, stopwatch, bench->module, &bench->untuned))
    return false;
  return !bench->task->options->wants_tuning || tune(bench, stopwatch);
}
