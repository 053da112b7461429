// A climb from the compiler's own choice. A move doubles or halves one `auto`, trades one `auto`
// against another, or sets one override; what the compiler refuses or warns of is passed over.
#include "tools/lib/time/tune.h"

#include "tools/cli/forecast_report.h"
#include "tools/sim/report/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A smaller gain may be noise.
static const double least_gain = 0.01;

// One number of a candidate. For an override, 0 leaves the choice to the compiler.
typedef struct Knob {
  const char *name;
  size_t field;  // In BackendOptions, for an override,
  int values[8]; // which takes these, up to a 0.
} Knob;

static const Knob overrides[] = {
    {"--stages", offsetof(BackendOptions, stages), {2, 3, 4, 5, 6, 8}},
    {"--warps", offsetof(BackendOptions, warps), {2, 4, 8, 16}},
    {"--cluster", offsetof(BackendOptions, cluster), {1, 2, 4, 8}},
};

typedef LIST(const char *) Strings;

typedef struct Tuner {
  Arena *arena;
  const Request *request;
  const Stopwatch *stopwatch;
  json_t *candidates; // Null to print them.
  LIST(Knob) knobs;   // First the `auto`s.
  int auto_count;
  Strings tried_flags, tried_code;
  int *best;
  double best_time;
  bool has_failed;
} Tuner;

static int *override_of(BackendOptions *options, const Knob *knob) {
  return (int *)((char *)options + knob->field);
}

static Request make_request(const Tuner *tuner, const int *numbers) {
  Request request = *tuner->request;
  DefineList defines = {0};
  for (int i = 0; i < request.defines.count; i++)
    if (strcmp(request.defines.items[i].value, "auto") != 0)
      LIST_PUSH(tuner->arena, &defines, request.defines.items[i]);
  for (int i = 0; i < tuner->knobs.count; i++) {
    const Knob *knob = &tuner->knobs.items[i];
    if (i < tuner->auto_count)
      LIST_PUSH(tuner->arena, &defines,
                (Define){knob->name, arena_format(tuner->arena, "%d", numbers[i])});
    else
      *override_of(&request.overrides, knob) = numbers[i];
  }
  request.defines = defines;
  return request;
}

static const char *spell_flags(const Tuner *tuner, const int *numbers) {
  Text text = {.arena = tuner->arena};
  for (int i = 0; i < tuner->knobs.count; i++)
    if (numbers[i])
      text_format(&text, i < tuner->auto_count ? " -D %s=%d" : " %s %d", tuner->knobs.items[i].name,
                  numbers[i]);
  return text.length ? text_string(&text) + 1 : "";
}

static const char *shown(const char *flags) {
  return *flags ? flags : "no flags";
}

// Adds a copy of the string, unless it is there already.
static bool is_new(Arena *arena, Strings *strings, const char *string) {
  for (int i = 0; i < strings->count; i++)
    if (!strcmp(strings->items[i], string))
      return false;
  LIST_PUSH(arena, strings, arena_format(arena, "%s", string));
  return true;
}

static bool has_warning(const Diagnostics *diagnostics) {
  for (int i = 0; i < diagnostics->list.count; i++)
    if (diagnostics->list.items[i].severity == SEVERITY_WARNING)
      return true;
  return false;
}

static double time_module(Tuner *tuner, const Module *module, const char *flags) {
  const Stopwatch *stopwatch = tuner->stopwatch;
  double seconds = 0;
  if (!stopwatch->time(stopwatch->context, module, &seconds)) {
    tuner->has_failed = !cli_error("tuning stopped at %s", shown(flags));
    return INFINITY;
  }
  if (tuner->candidates)
    json_array_append(tuner->candidates, json_pack("{ss so}", "flags", flags, "seconds",
                                                   forecast_json_figure(tuner->arena, seconds)));
  else if (stopwatch->predicts)
    printf("  predicted %7s  %s\n", report_duration(tuner->arena, seconds), shown(flags));
  else
    printf("%10.4f ms  %s\n", 1e3 * seconds, shown(flags));
  fflush(stdout);
  return seconds;
}

// Returns whether the candidate is the fastest so far.
static bool try_candidate(Tuner *tuner, int *numbers) {
  const char *flags = spell_flags(tuner, numbers);
  if (tuner->has_failed || !is_new(tuner->arena, &tuner->tried_flags, flags))
    return false;
  Request request = make_request(tuner, numbers);
  Compilation compilation;
  double time = INFINITY;
  bool is_start = numbers == tuner->best;
  if (compilation_run(&compilation, &request) &&
      (is_start || !has_warning(&compilation.diagnostics)) &&
      is_new(tuner->arena, &tuner->tried_code, compilation.modules.items[0].text))
    time = time_module(tuner, &compilation.modules.items[0], flags);
  compilation_free(&compilation);
  if (time >= tuner->best_time * (1 - least_gain))
    return false;
  tuner->best = numbers;
  tuner->best_time = time;
  return true;
}

static int *copy_best(const Tuner *tuner) {
  return arena_copy(tuner->arena, tuner->best, (size_t)tuner->knobs.count * sizeof(int));
}

// Either index may be -1. The overrides that suited the old tiles are dropped.
static bool try_tiles(Tuner *tuner, int doubled, int halved) {
  int *numbers = copy_best(tuner);
  if (halved >= 0 && numbers[halved] == 1)
    return false;
  if (halved >= 0)
    numbers[halved] /= 2;
  if (doubled >= 0)
    numbers[doubled] *= 2;
  for (int i = tuner->auto_count; i < tuner->knobs.count; i++)
    numbers[i] = 0;
  return try_candidate(tuner, numbers);
}

static bool try_moves(Tuner *tuner) {
  bool has_gained = false;
  for (int doubled = -1; doubled < tuner->auto_count; doubled++)
    for (int halved = -1; halved < tuner->auto_count; halved++)
      has_gained |= doubled != halved && try_tiles(tuner, doubled, halved);
  if (has_gained)
    return true;
  for (int i = tuner->auto_count; i < tuner->knobs.count; i++)
    for (const int *value = tuner->knobs.items[i].values; *value; value++) {
      int *numbers = copy_best(tuner);
      numbers[i] = *value;
      has_gained |= try_candidate(tuner, numbers);
    }
  return has_gained;
}

static bool report_fastest(const Tuner *tuner, json_t *record) {
  const char *flags = spell_flags(tuner, tuner->best);
  if (record)
    json_object_update(record,
                       json_pack("{ss so}", "flags", flags, "candidates", tuner->candidates));
  else
    printf("fastest: %s\n", shown(flags));
  Request request = make_request(tuner, tuner->best);
  Compilation compilation;
  bool is_well = (compilation_run(&compilation, &request) || cli_error("out of memory")) &&
                 tuner->stopwatch->report(tuner->stopwatch->context, &compilation.modules.items[0]);
  compilation_free(&compilation);
  return is_well;
}

bool tune_kernel(const Bench *bench, const Stopwatch *stopwatch) {
  Arena *arena = bench->options->arena;
  const Kernel *kernel = bench->module->kernels.items[0]->launch.kernel;
  Request request = bench->options->request;
  request.source = *bench->source;
  Tuner tuner = {arena,
                 &request,
                 stopwatch,
                 bench->record ? json_array() : NULL,
                 .best_time = INFINITY,
                 .best = ARENA_ARRAY(arena, int, kernel->settings.count + COUNT_OF(overrides))};
  for (int i = 0; i < kernel->settings.count; i++) {
    const Setting *setting = &kernel->settings.items[i];
    if (!setting->is_auto)
      continue;
    tuner.best[tuner.auto_count++] = (int)strtol(setting->value, NULL, 10);
    LIST_PUSH(arena, &tuner.knobs, (Knob){.name = setting->name});
  }
  for (int i = 0; i < COUNT_OF(overrides); i++)
    if (!*override_of(&request.overrides, &overrides[i]))
      LIST_PUSH(arena, &tuner.knobs, overrides[i]);

  try_candidate(&tuner, tuner.best);
  while (try_moves(&tuner))
    continue;
  return !tuner.has_failed && report_fastest(&tuner, bench->record);
}
