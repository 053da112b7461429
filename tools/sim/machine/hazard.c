// Words a hazard's report, and hands it to the launch.
#include "tools/sim/machine/hazard.h"

#include "tools/sim/driver/cuda_types.h"
#include "tools/sim/machine/origin.h"

#include <stdio.h>

enum { MAX_EXCERPT = 100, MAX_STANDSTILL_LINES = 12 };

static const struct {
  const char *name;
  CUresult status;
} hazards[HAZARD_COUNT] = {
    [HAZARD_RACE] = {"shared-memory race", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_GLOBAL_RACE] = {"global-memory race", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_COPY_IN_FLIGHT] = {"copy in flight", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_SLOT_IN_USE] = {"overwritten while being read", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_PROXY_FENCE] = {"missing proxy fence", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_WGMMA_IN_FLIGHT] = {"wgmma in flight", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_WGMMA_FENCE] = {"missing wgmma.fence", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_MBARRIER] = {"mbarrier misuse", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_BYTE_COUNT] = {"mbarrier byte count", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_BARRIER] = {"barrier misuse", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_DEADLOCK] = {"deadlock", CUDA_ERROR_LAUNCH_TIMEOUT},
    [HAZARD_REGISTER_POOL] = {"register pool", CUDA_ERROR_LAUNCH_TIMEOUT},
    [HAZARD_EXIT] = {"early exit", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_DIVERGENCE] = {"divergence", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    [HAZARD_OUT_OF_RANGE] = {"address out of range", CUDA_ERROR_ILLEGAL_ADDRESS},
    [HAZARD_MISALIGNED] = {"misaligned address", CUDA_ERROR_MISALIGNED_ADDRESS},
    [HAZARD_UNINITIALISED] = {"uninitialised data", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_OPERAND] = {"illegal operand", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    [HAZARD_TRAP] = {"trap", CUDA_ERROR_LAUNCH_FAILED},
    [HAZARD_ASSERTION] = {"failed assertion", CUDA_ERROR_ASSERT},
    [HAZARD_STEP_LIMIT] = {"step limit", CUDA_ERROR_LAUNCH_TIMEOUT},
};

// The instruction as written, with runs of blanks closed up and a long one cut short.
static void append_excerpt(Text *out, const Source *source, Location location) {
  const char *at = source->text;
  for (int line = 1; line < location.line; at++)
    line += *at == '\n';
  at += location.column - 1;
  for (int length = 0; *at && *at != ';' && length <= MAX_EXCERPT; at++) {
    bool is_blank = (unsigned char)*at <= ' ';
    if (is_blank && (unsigned char)at[1] <= ' ')
      continue;
    text_append_bytes(out, is_blank ? " " : at, 1);
    if (length++ == MAX_EXCERPT)
      text_append(out, "...");
  }
}

static void append_block(Text *out, const unsigned id[3]) {
  text_format(out, "block (%u, %u, %u)", id[0], id[1], id[2]);
}

static void append_threads(Text *out, const Warp *warp, LaneMask lanes) {
  const char *separator = lanes & (lanes - 1) ? "threads " : "thread ";
  while (lanes) {
    int first = first_lane(lanes), last = first;
    while (last + 1 < WARP_SIZE && lanes >> (last + 1) & 1)
      last++;
    text_format(out, "%s%d", separator, warp->index * WARP_SIZE + first);
    if (last > first)
      text_format(out, "-%d", warp->index * WARP_SIZE + last);
    lanes &= ALL_LANES << last << 1;
    separator = ", ";
  }
  text_append(out, " of ");
  append_block(out, warp->block->id);
}

static void append_instruction(Text *out, const Kernel *kernel, const Instruction *instruction) {
  Location location = instruction->text->location;
  text_format(out, "  line %d: ", location.line);
  append_excerpt(out, kernel->source, location);
  bool is_access =
      instruction->category == CATEGORY_GLOBAL || instruction->category == CATEGORY_ASYNC_COPY;
  const char *source = is_access ? origin_comment(out->arena, kernel, instruction) : NULL;
  if (source)
    text_format(out, "\n    from source %s", source);
}

// An event with no warp names only its instruction.
static void append_event(Text *out, const Cluster *cluster, const Event *event) {
  if (!event->instruction)
    return;
  append_instruction(out, cluster->kernel, event->instruction);
  if (event->warp) {
    text_append(out, "\n    by ");
    append_threads(out, event->warp, event->lanes);
  }
  text_append(out, "\n");
}

static Text start_report(Arena *arena, const Kernel *kernel, const char *severity, Hazard hazard,
                         const char *message) {
  Text out = {.arena = arena};
  text_format(&out, "tilec sim: %s: %s in kernel '%s': %s\n", severity, hazards[hazard].name,
              kernel->function->name, message);
  return out;
}

static void append_way_out(Text *out) {
  text_append(
      out,
      "  No grid point may touch what another writes; in a .tile file, `limit` cuts a read short.\n"
      "  TILEC_SIM_GLOBAL_RACES=0 turns this check off.\n");
}

static const char *report(const char *severity, Hazard hazard, const Event *event,
                          const Event *other, const char *message) {
  Cluster *cluster = event->warp->cluster;
  Text out = start_report(cluster->arena, cluster->kernel, severity, hazard, message);
  append_event(&out, cluster, event);
  if (other)
    append_event(&out, cluster, other);
  if (hazard == HAZARD_GLOBAL_RACE && other && other->warp->block != event->warp->block)
    append_way_out(&out);
  return text_string(&out);
}

static _Noreturn void fail(Cluster *cluster, Hazard hazard, const char *text) {
  launch_fail(cluster->launch, cluster->index, hazards[hazard].status, text);
  longjmp(cluster->on_hazard, 1);
}

void hazard_error(Hazard hazard, Event event, const Event *other, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_format_list(event.warp->cluster->arena, format, arguments);
  va_end(arguments);
  fail(event.warp->cluster, hazard, report("error", hazard, &event, other, message));
}

void hazard_defer_uninitialised(Event event, const Event *other, const char *message) {
  Cluster *cluster = event.warp->cluster;
  if (!cluster->uninitialised_report)
    cluster->uninitialised_report = report("error", HAZARD_UNINITIALISED, &event, other, message);
}

void hazard_report_deferred(Cluster *cluster) {
  if (cluster->uninitialised_report)
    fail(cluster, HAZARD_UNINITIALISED, cluster->uninitialised_report);
}

static bool is_first_warning(Launch *launch, Hazard hazard) {
  return !(atomic_fetch_or(&launch->warned, 1U << hazard) >> hazard & 1);
}

void hazard_warning(Hazard hazard, Event event, const Event *other, const char *format, ...) {
  Cluster *cluster = event.warp->cluster;
  Launch *launch = cluster->launch;
  bool is_error = launch->settings->warnings_are_errors;
  if (!is_error && !is_first_warning(launch, hazard))
    return;
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_format_list(cluster->arena, format, arguments);
  va_end(arguments);
  if (is_error)
    fail(cluster, hazard, report("error", hazard, &event, other, message));
  fputs(report("warning", hazard, &event, other, message), launch->settings->log);
}

bool hazard_between_clusters(Launch *launch, Arena *arena, uint64_t cluster, bool is_harmless,
                             const Party parties[2], const char *message) {
  bool is_error = !is_harmless || launch->settings->warnings_are_errors;
  Text out = start_report(arena, launch->kernel, is_error ? "error" : "warning", HAZARD_GLOBAL_RACE,
                          message);
  for (int i = 0; i < 2; i++) {
    unsigned id[3];
    launch_block_id(launch, parties[i].block, id);
    append_instruction(&out, launch->kernel, parties[i].instruction);
    text_append(&out, "\n    by ");
    append_block(&out, id);
    text_append(&out, "\n");
  }
  append_way_out(&out);
  if (is_error)
    launch_fail(launch, cluster, hazards[HAZARD_GLOBAL_RACE].status, text_string(&out));
  else if (is_first_warning(launch, HAZARD_GLOBAL_RACE))
    fputs(text_string(&out), launch->settings->log);
  return is_error;
}

static Event standing_event(const Warp *warp, const Path *path) {
  bool has_executed = path->state == PATH_BLOCKED || path->state == PATH_POLLING;
  return (Event){warp, &warp->cluster->kernel->code.items[path->next - has_executed], path->lanes,
                 0};
}

// Neighbouring warps often stand at the same place; they share its line.
void hazard_standstill(Hazard hazard, Cluster *cluster, const char *message) {
  Text out = start_report(cluster->arena, cluster->kernel, "error", hazard, message);
  const Instruction *previous = NULL;
  int lines = 0;
  for (const Warp *warp = cluster->warps; warp < cluster->warps + cluster->warp_count; warp++)
    for (int i = 0; i < warp->path_count && lines < MAX_STANDSTILL_LINES; i++) {
      Event event = standing_event(warp, &warp->paths[i]);
      if (lines && event.instruction == previous) {
        text_append(&out, "    by ");
        append_threads(&out, warp, event.lanes);
        text_append(&out, "\n");
      } else {
        append_event(&out, cluster, &event);
        lines++;
      }
      previous = event.instruction;
    }
  fail(cluster, hazard, text_string(&out));
}
