// The simulator is asked to predict a launch and not to run it. Only the tensors that steer get
// values, so the size of the others costs nothing.
#include "tools/lib/time/forecast.h"

#include "isa/targets/target_native.h"
#include "tools/lib/run/resident.h"
#include "tools/lib/verify/bindings.h"
#include "tools/lib/verify/causes.h"
#include "tools/lib/verify/inputs.h"
#include "tools/lib/verify/search.h"
#include "tools/sim/report/report.h"

#include <string.h>

static const double most_default_bytes = 0x1p29;

// A float tensor steers only through its sums or maxima, which random values say little about.
static const int64_t most_steering_floats = 1 << 22;

// Open dimensions are 4096, or as much less as keeps the tensors to a modest size.
const double *forecast_sizes(Arena *arena, const LaunchPlan *plan, const Given *given,
                             uint64_t seed) {
  Wish wish = {.extents = {.points = 8, .round = 4096},
               .integer = 64,
               .real = 0.125,
               .entry = plan->entries.items[0],
               .given = given};
  return search_sizes_within(arena, plan->kernel, wish, &(Random){seed}, given->sizes,
                             most_default_bytes);
}

// The GPU by which a list of `names` gives this target, as it is spelt there; or null.
static const char *find_gpu_name(Arena *arena, const char *names, const Target *target) {
  TargetList named = {0};
  target_list_read(arena, names, target_find_native, &named);
  for (int i = 0; i < named.count; i++)
    if (named.items[i].target == target && named.items[i].chips)
      return named.items[i].spelling;
  return NULL;
}

const Card *forecast_card(Task *task, const char *names, const Target *target) {
  const char *name = find_gpu_name(task->arena, names, target);
  const Card *card = name ? card_find(name) : NULL;
  if (name && !card)
    task_note(task, SEVERITY_NOTE, "there are no figures for %s, so the prediction is for %s", name,
              card_typical(target)->name);
  return card ? card : card_typical(target);
}

// A typical card goes by its target, as not all of them are GPUs that a list can name.
const char *forecast_gpu_name(const Card *card, const Target *code) {
  for (const Target *gpu = targets; gpu < targets + TARGET_COUNT; gpu++)
    if (card_typical(gpu) == card && target_loads(gpu, code))
      return gpu->name;
  return card->name;
}

// A bit for each parameter that steers.
static uint64_t find_steering(Arena *arena, const Kernel *kernel) {
  Analysis analysis = causes_analyse(arena, kernel);
  uint64_t parameters = 0;
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_IF || op->code == OP_FOR || op_is(op, ACCESS))
      parameters |= causes_of_op(&analysis, op).parameters;
  }
  return parameters;
}

static bool has_dot(const Kernel *kernel) {
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_DOT)
      return true;
  }
  return false;
}

// Returns a bit for each tensor that got memory on the host.
static uint64_t place_tensors(Workload *workload) {
  const Kernel *kernel = workload->kernel;
  uint64_t steering = find_steering(workload->arena, kernel);
  uint64_t placed = 0;
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *tensor = &kernel->parameters.items[i];
    if (!tensor->rank)
      continue;
    bool steers = (steering & causes_bit(i)) && tensor->direction != DIRECTION_OUT;
    bool has_many_floats = element_info[tensor->element].is_float &&
                           workload_count(workload, i) > most_steering_floats;
    if (steers && !has_many_floats) {
      workload_place(workload, i, (Placement){0});
      placed |= causes_bit(i);
    } else {
      workload_reserve(workload, i);
    }
  }
  return placed;
}

// Returns a bit for each tensor that got random values.
static uint64_t prepare_tensors(const ForecastRequest *request, Workload *workload) {
  uint64_t placed = place_tensors(workload);
  if (!placed)
    return 0;
  Workload filled = *workload;
  filled.kernel = request->values_of ? request->values_of : workload->kernel;
  Survey survey = {.cost_limit = INFINITY, .finds_conflicts = true, .is_approximate = true};
  inputs_fill(&filled, VALUES_REAL, given_if_any_elements(request->given, filled.kernel),
              &(Random){request->seed}, &survey);
  for (int i = 0; i < workload->kernel->parameters.count; i++)
    if (given_has_elements(request->given, workload->kernel, i))
      placed &= ~causes_bit(i);
  return placed;
}

static double count_flop(const Workload *workload) {
  Survey survey = {.cost_limit = INFINITY, .is_approximate = true};
  if (has_dot(workload->kernel))
    survey_run(&survey, workload);
  return 2 * survey.multiply_adds;
}

static bool take_prediction(Device *device, Forecast *forecast) {
  Prediction *prediction = &forecast->prediction;
  double seconds = 0;
  if (!device_synchronize(device) ||
      !DEVICE_CALL(device, tilecSimTakePrediction, &seconds, prediction, sizeof *prediction))
    return false;
  forecast->multiprocessors = device->sm_count;
  prediction->seconds = seconds;
  // The simulator has its own copy of the table.
  for (const Card *card = cards; card < cards + card_count; card++)
    if (!strcmp(card->name, prediction->card->name))
      prediction->card = card;
  return true;
}

static bool predict_on(Device *device, const ForecastRequest *request, const Workload *workload,
                       Forecast *forecast) {
  Resident resident = {0};
  bool has_started = device_load(device, &request->module->plan) &&
                     workload_upload(workload, device, &resident) &&
                     workload_start(workload, request->plan, device, &resident, &forecast->entry);
  bool is_grid_empty = !forecast->entry;
  bool is_predicted = has_started && (is_grid_empty || take_prediction(device, forecast));
  workload_release(workload, device, &resident);
  return is_predicted;
}

static bool predict(Task *task, const ForecastRequest *request, const Workload *workload,
                    Forecast *forecast) {
  const char *gpu = forecast_gpu_name(request->card, request->module->options.target);
  Device *device = device_open_simulator(task, (Simulation){gpu, .timing = TIMING_ONLY});
  bool is_predicted = device && predict_on(device, request, workload, forecast);
  device_close(device);
  return is_predicted;
}

// An `inout` tensor crosses twice. A kernel may touch only a part of its tensors, as it does of a
// cache of pages.
static double needed_bytes(const Workload *workload, const Prediction *prediction) {
  double bytes = workload_bytes(workload);
  for (int i = 0; i < workload->kernel->parameters.count; i++) {
    const Parameter *tensor = &workload->kernel->parameters.items[i];
    if (tensor->direction == DIRECTION_INOUT)
      bytes += (double)workload_count(workload, i) * element_info[tensor->element].bits / 8;
  }
  return fmin(bytes, prediction->dram_bytes);
}

static bool forecast_in(Task *task, Arena *arena, const ForecastRequest *request,
                        Forecast *forecast) {
  Workload workload = workload_new(arena, request->source, request->plan->kernel, request->sizes);
  if (!bindings_check_shapes(task, request->given, &workload, request->sizes) ||
      !workload_check(task, &workload))
    return false;
  forecast->kernel = workload.kernel;
  forecast->random_tensors = prepare_tensors(request, &workload);
  if (!predict(task, request, &workload, forecast))
    return false;
  if (!forecast->entry)
    return true;
  forecast->kernel = workload.kernel =
      forecast->entry->plan->kernel; // Its tiles say what is padded.
  for (int i = 0; i < forecast->prediction.wait_count; i++)
    forecast->wait_imports[i] = module_import_numbered(
        arena, request->module, forecast->entry, forecast->prediction.waits[i].origin.file_number);
  forecast->flop = count_flop(&workload);
  forecast->bytes = workload_bytes(&workload);
  forecast->touched_bytes = fmin(forecast->bytes, round(forecast->prediction.dram_bytes));
  forecast->roofline_seconds = report_roofline_seconds(
      &forecast->prediction, forecast->flop, needed_bytes(&workload, &forecast->prediction));
  return true;
}

bool forecast_kernel(Task *task, const ForecastRequest *request, Forecast *forecast) {
  *forecast = (Forecast){0};
  bool is_predicted = forecast_in(task, arena_open_scratch(task->scratch), request, forecast);
  arena_close_scratch(task->scratch);
  return is_predicted;
}
