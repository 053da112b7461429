// A benchmark repeats a launch hundreds of times. Where launches are not run, only a copy or a fill
// can change the data that steers one, so its prediction is kept until then.
#include "tools/sim/driver/timing.h"

#include "tools/sim/driver/module.h"
#include "tools/sim/report/report.h"
#include "tools/sim/time/predict.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_MEMOS = 1024, MOST_SOURCE_BYTES = 4 << 20 };

typedef struct Memo {
  struct Memo *next;
  Launch launch;
  Prediction prediction;
  uint8_t parameters[];
} Memo;

typedef struct Work {
  double seconds;
  Prediction longest; // It has no card if there was no launch.
} Work;

static Work untaken; // By tilecSimTakePrediction. The driver's lock guards it.

void timing_forget(Context *context) {
  while (context->memos) {
    Memo *next = context->memos->next;
    free(context->memos);
    context->memos = next;
  }
  context->memo_count = 0;
}

static bool repeats(const Launch *launch, const Memo *memo) {
  const Launch *other = &memo->launch;
  return launch->kernel == other->kernel && launch->multiprocessors == other->multiprocessors &&
         launch->dynamic_shared_bytes == other->dynamic_shared_bytes &&
         !memcmp(launch->grid, other->grid, sizeof launch->grid) &&
         !memcmp(launch->block, other->block, sizeof launch->block) &&
         !memcmp(launch->cluster, other->cluster, sizeof launch->cluster) &&
         !memcmp(launch->parameters, memo->parameters, (size_t)launch->kernel->parameter_bytes);
}

static const Memo *recall(const Context *context, const Launch *launch) {
  const Memo *memo = context->memos;
  while (memo && !repeats(launch, memo))
    memo = memo->next;
  return memo;
}

// Whether a parameter points at memory that the host can write with no call to the driver.
static bool reaches_host(const Launch *launch) {
  uint64_t address = 0;
  for (size_t at = 0; at + sizeof address <= (size_t)launch->kernel->parameter_bytes;
       at += sizeof address) {
    memcpy(&address, launch->parameters + at, sizeof address);
    if (!memory_is_made_up(address) &&
        allocation_bytes(memory_below(launch->memory, address), address, 1))
      return true;
  }
  return false;
}

static void remember(Context *context, const Launch *launch, const Prediction *prediction) {
  if (driver_timing() != TIMING_ONLY || reaches_host(launch))
    return;
  if (context->memo_count == MOST_MEMOS)
    timing_forget(context);
  size_t bytes = (size_t)launch->kernel->parameter_bytes;
  Memo *memo = malloc(sizeof *memo + bytes);
  if (!memo)
    return;
  *memo = (Memo){context->memos, *launch, *prediction};
  memcpy(memo->parameters, launch->parameters, bytes);
  context->memos = memo;
  context->memo_count++;
}

// Null unless the file that the PTX names is at hand.
static const char *read_source_line(Arena *arena, const Origin *origin) {
  struct stat status;
  if (stat(origin->file, &status) || !S_ISREG(status.st_mode) || status.st_size > MOST_SOURCE_BYTES)
    return NULL;
  char *text = arena_allocate(arena, (size_t)status.st_size + 1);
  FILE *file = fopen(origin->file, "r");
  if (!file)
    return NULL;
  text[fread(text, 1, (size_t)status.st_size, file)] = 0;
  fclose(file);
  return report_source_line(arena, text, origin->source_line);
}

static void print_report(Arena *arena, const Launch *launch, const Prediction *prediction) {
  Report report = {
      .prediction = prediction,
      .multiprocessors = launch->multiprocessors,
      .flop = prediction->flop,
      .bytes = prediction->dram_bytes,
      .roofline_seconds =
          report_roofline_seconds(prediction, prediction->flop, prediction->dram_bytes),
      .bytes_are = "of DRAM",
  };
  for (int i = 0; i < prediction->wait_count; i++)
    report.source_texts[i] = read_source_line(arena, &prediction->waits[i].origin);
  Text text = {.arena = arena};
  text_format(&text, "tilec sim: time of kernel '%s'\n", launch->kernel->function->name);
  report_append(&text, &report, "  ");
  fputs(text_string(&text), driver_log());
}

// Returns null, or why there is no prediction.
static const char *predict(Arena *arena, Function *function, Launch *launch,
                           Prediction *prediction) {
  if (setjmp(*arena->on_exhaustion))
    return "out of host memory";
  if (!function->is_assembled)
    function->assembly = assembler_describe(arena, function->module->source.text,
                                            launch->kernel->function->name, launch->gpu);
  function->is_assembled = true;
  PredictionRequest request = {launch, driver.card, function->assembly,
                               driver.settings.times_everything};
  const char *fault = predict_launch(&request, prediction);
  if (!fault && driver.settings.prints_time && !driver.chosen_timing)
    print_report(arena, launch, prediction);
  return fault;
}

static bool predict_anew(Function *function, Launch *launch, Prediction *prediction) {
  jmp_buf on_exhaustion;
  Arena arena = {.on_exhaustion = &on_exhaustion};
  locale_t outer = text_enter_c_locale();
  const char *fault = predict(&arena, function, launch, prediction);
  text_leave_c_locale(outer);
  if (fault)
    driver_refuse(CUDA_ERROR_LAUNCH_FAILED, "cannot predict the time of kernel '%s': %s",
                  launch->kernel->function->name, fault);
  arena_free(&arena);
  return !fault;
}

static void advance(Context *context, double seconds) {
  context->predicted_seconds += seconds;
  untaken.seconds += seconds;
}

bool timing_add_launch(Context *context, Function *function, Launch *launch) {
  Prediction prediction;
  const Memo *memo = recall(context, launch);
  if (memo)
    prediction = memo->prediction;
  else if (predict_anew(function, launch, &prediction))
    remember(context, launch, &prediction);
  else
    return false;
  advance(context, prediction.seconds);
  if (prediction.seconds >= untaken.longest.seconds)
    untaken.longest = prediction;
  return true;
}

// It takes as long as a kernel that streams those bytes.
void timing_add_transfer(Context *context, double bytes) {
  const Card *card = driver.devices[context->device].card;
  timing_forget(context);
  if (driver_timing() && bytes > 0)
    advance(context, 1e-6 * card->launch_microseconds +
                         bytes / (1e9 * card->dram_gigabytes_per_second * card->dram_efficiency));
}

int tilecSimSetTiming(int timing) {
  driver_enter();
  if (timing < TIMING_OFF || timing > TIMING_ONLY)
    return driver_leave(CUDA_ERROR_INVALID_VALUE);
  if (context_next(NULL))
    return driver_leave(
        driver_refuse(CUDA_ERROR_INVALID_CONTEXT, "timing cannot change while a context is alive"));
  driver.chosen_timing = (SimTiming)timing;
  untaken = (Work){0};
  return driver_leave(CUDA_SUCCESS);
}

int tilecSimTakePrediction(double *seconds, void *longest, size_t size) {
  if (!seconds || (longest && size != sizeof(Prediction)))
    return CUDA_ERROR_INVALID_VALUE;
  driver_enter();
  if (!untaken.longest.card)
    return driver_leave(CUDA_ERROR_NOT_FOUND);
  *seconds = untaken.seconds;
  if (longest)
    memcpy(longest, &untaken.longest, size);
  untaken = (Work){0};
  return driver_leave(CUDA_SUCCESS);
}
