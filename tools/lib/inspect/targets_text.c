// The targets as text: the matrix of them all, or a page for each meaning of a name.
#include "tools/lib/inspect/targets.h"

#include <string.h>

enum { KIB = 1024, LABEL_WIDTH = 16, PAGE_WIDTH = 100 };

static const char *const sources =
    "the PTX ISA manual 9.2 and the release notes up to 9.5; the CUDA Programming Guide; NVIDIA's "
    "CUDA Toolkit, Driver, and "
    "Architecture Matrix; the machine code of ptxas 13, for what is native; and for products, "
    "NVIDIA's lists of CUDA GPUs and the PCI ID Repository. For cards, data sheets and "
    "TechPowerUp's GPU database.";

static const struct {
  Feature feature;
  const char *label;
} columns[] = {
    {FEATURE_F64, "f64"},
    {FEATURE_SHUFFLE, "shfl"},
    {FEATURE_FAST_F16, "f16x2"},
    {FEATURE_DP4A, "dp4a"},
    {FEATURE_TENSOR_CORES, "mma"},
    {FEATURE_LDMATRIX, "ldmatrix"},
    {FEATURE_ASYNC_COPY, "cp.async"},
    {FEATURE_MMA_SPARSE, "2:4"},
    {FEATURE_TENSOR_COPY, "tma"},
    {FEATURE_CLUSTERS, "clusters"},
    {FEATURE_DPX, "dpx"},
    {FEATURE_WGMMA, "wgmma"},
    {FEATURE_TCGEN05, "tcgen05"},
};

static const char *cuda_range(Arena *arena, const Target *target) {
  int last = target_lifetime(target).last_cuda;
  return arena_format(arena, "%s %s%s",
                      version_text(arena, release_first_with(target->ptx_version, target)->cuda),
                      last ? "to " : "on", last ? version_text(arena, last) : "");
}

// Writes `label` and then the text, wrapped beside it.
static void write_field(Text *out, const char *label, const char *text) {
  for (; *text; label = "") {
    int length = (int)strlen(text);
    if (length > PAGE_WIDTH - LABEL_WIDTH)
      for (length = PAGE_WIDTH - LABEL_WIDTH; length > 1 && text[length] != ' ';)
        length--;
    text_format(out, "%-*s%.*s\n", LABEL_WIDTH, label, length, text);
    text += length + (text[length] == ' ');
  }
}

static void write_cell(Text *out, const char *label, bool is_present, bool is_last) {
  text_format(out, " %-*s%s", is_last ? 0 : (int)strlen(label), is_present ? label : "-",
              is_last ? "\n" : "");
}

static void write_matrix(Text *out) {
  Arena *arena = out->arena;
  text_format(out, "%-8s %-10s %-4s %s\n", "target", "family", "PTX", "native features");
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++) {
    text_format(out, "%-8s %-10s %s ", target->name, target->family,
                version_text(arena, target->ptx_version));
    for (int i = 0; i < COUNT_OF(columns); i++)
      write_cell(out, columns[i].label, target_has(target, columns[i].feature),
                 i + 1 == COUNT_OF(columns));
  }
  text_format(out, "\n%-8s %-12s %10s %9s %7s  %s\n", "target", "CUDA", "shared KiB", "registers",
              "threads", "tensor-core types");
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++) {
    if (target->is_specific || target->is_family)
      continue;
    text_format(out, "%-8s %-12s %10d %9d %7d ", target->name, cuda_range(arena, target),
                target->shared_per_block / KIB, target->registers_per_thread,
                target->threads_per_block);
    for (int i = 0; i < TENSOR_TYPE_COUNT; i++)
      write_cell(out, tensor_type_names[i],
                 target_has_tensor_type(arena, target, tensor_type_names[i]),
                 i + 1 == TENSOR_TYPE_COUNT);
  }
  text_append(out, "\nShared memory and threads are a block's most, and registers a thread's.\n");
}

static const char *list_features(Arena *arena, const Target *target, bool are_present) {
  Text text = {.arena = arena};
  for (Feature feature = FEATURE_NONE + 1; feature < FEATURE_COUNT; feature++)
    if (target_has(target, feature) == are_present)
      text_format(&text, "%s%s", text.length ? ", " : "", feature_names[feature]);
  return text_string(&text);
}

static const char *where_it_loads(Arena *arena, const Target *target) {
  const Target *best = target_of_capability(target->major, target->minor);
  if (target->is_specific)
    return "on this compute capability alone";
  if (target->is_family)
    return arena_format(arena, "on this and later members of the %d.x family", target->major);
  if (!best->is_specific)
    return "on this and every later GPU";
  return arena_format(arena, "on this and every later GPU; %s adds what only this one has",
                      best->name);
}

static void write_limits(Text *out, const Target *target) {
  Arena *arena = out->arena;
  const int *block = target->block_limit, *grid = target->grid_limit;
  write_field(out, "block",
              arena_format(arena, "%d threads, within %d x %d x %d", target->threads_per_block,
                           block[0], block[1], block[2]));
  write_field(out, "grid", arena_format(arena, "%d x %d x %d blocks", grid[0], grid[1], grid[2]));
  write_field(out, "resident",
              arena_format(arena, "%d threads and %d blocks an SM", target->threads_per_sm,
                           target->blocks_per_sm));
  write_field(out, "registers",
              arena_format(arena, "%d a thread, %d a block, %d an SM", target->registers_per_thread,
                           target->registers_per_block, target->registers_per_sm));
  write_field(out, "shared memory",
              arena_format(arena, "%d KiB a block (%d without opting in), %d KiB an SM",
                           target->shared_per_block / KIB, target->shared_default / KIB,
                           target->shared_per_sm / KIB));
}

static void write_hardware(Text *out, const Target *target) {
  Arena *arena = out->arena;
  const Chip *chip = target_chip(target);
  write_field(out, "units an SM",
              arena_format(arena, "%d f32, %d f64, %d special-function, %d tensor, %d warp %s",
                           (int)chip->lanes.f32, target_f64_units(target), (int)chip->lanes.special,
                           chip->tensor_cores.count, chip->schedulers,
                           chip->schedulers == 1 ? "scheduler" : "schedulers"));
  write_field(out, "tensor cores",
              chip->tensor_cores.count
                  ? arena_format(arena, "generation %d: %s", chip->tensor_cores.generation,
                                 chip->tensor_cores.types)
                  : "none");
  write_field(out, "has", list_features(arena, target, true));
  write_field(out, "lacks natively", list_features(arena, target, false));
}

static void write_card(Text *out, const Target *target, const Card *own) {
  Arena *arena = out->arena;
  const Card *card = own ? own : card_typical(target);
  const char *loaded = card->loaded_megahertz > 0
                           ? arena_format(arena, " (%.0f under load)", card->loaded_megahertz)
                           : "";
  write_field(out, own ? "card" : "typical card",
              arena_format(arena, "%s: %d %s, %.0f MHz%s, %.0f GB/s", card->name, card->sm_count,
                           card->sm_count == 1 ? "SM" : "SMs", card->megahertz, loaded,
                           card->dram_gigabytes_per_second));
}

static void write_target(Text *out, const Meaning *meaning) {
  Arena *arena = out->arena;
  const Target *target = meaning->target;
  int last_driver = target_lifetime(target).last_driver;
  if (strcmp(meaning->name, target->name) != 0 && strcmp(meaning->name, target->family) != 0)
    text_format(out, "%s is ", meaning->name);
  text_format(out, "%s%s: %s, compute capability %d.%d\n", target->name,
              target->lacks_tensor_cores ? " without tensor cores" : "", target->family,
              target->major, target->minor);
  write_field(out, "PTX",
              arena_format(arena, "%s or later; it loads %s",
                           version_text(arena, target->ptx_version),
                           where_it_loads(arena, target)));
  write_field(out, "CUDA",
              arena_format(
                  arena, "%s%s", cuda_range(arena, target),
                  last_driver ? arena_format(arena, "; the last driver is r%d", last_driver) : ""));
  write_field(out, "nvcc", nvcc_flags(arena, target));
  write_limits(out, target);
  write_hardware(out, target);
  write_card(out, target, meaning_card(meaning));
  const char *label = "products";
  for (const GpuSeries *series = gpu_series; series < gpu_series + gpu_series_count; series++)
    if (series_has_target(series, target)) {
      write_field(out, label,
                  arena_format(arena, "%s%s%s (%s)", series->brand, *series->brand ? " " : "",
                               series->models, series->chips));
      label = "";
    }
  text_append(out, "\n");
}

const char *targets_text(Arena *arena, const TargetQuery *query) {
  Text text = {.arena = arena};
  const Meanings *meanings = &query->meanings;
  if (!query->name)
    write_matrix(&text);
  if (query->is_ambiguous) {
    text_format(&text, "'%s' has several meanings:", query->name);
    meanings_list(meanings, &text);
    text_append(&text, "\n\n");
    if (meanings->items[0].chips) // A family is described in full; of GPUs, one is meant.
      return text_string(&text);
  }
  for (int i = 0; i < meanings->count; i++)
    write_target(&text, &meanings->items[i]);
  write_field(&text, "sources", sources);
  return text_string(&text);
}
