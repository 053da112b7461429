// tilec targets: the matrix of targets, or all that is known of those that a name stands for.
#include "tools/cli/cli.h"

#include "isa/targets/architecture.h"
#include "isa/targets/hardware.h"
#include "isa/targets/target_native.h"

#include <jansson.h>
#include <math.h>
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

static const char *const tensor_types[] = {"f16", "bf16", "tf32", "f64", "fp8",
                                           "fp6", "fp4",  "i8",   "i4",  "b1"};

static bool has_type(Arena *arena, const Target *target, const char *type) {
  return strstr(arena_format(arena, " %s ", architecture_of(target).tensor_types),
                arena_format(arena, " %s ", type));
}

static const char *cuda_range(Arena *arena, const Target *target) {
  int last = architecture_of(target).last_cuda;
  return arena_format(arena, "%s %s%s",
                      version_text(arena, release_first_with(target->ptx_version, target)->cuda),
                      last ? "to " : "on", last ? version_text(arena, last) : "");
}

static const char *gencode(Arena *arena, const Target *target) {
  const char *number = target_virtual(target)->name + strlen("sm_");
  return arena_format(arena, "-gencode arch=compute_%s,code=%s", number, target->name);
}

static bool is_series_of(const GpuSeries *series, const Target *target) {
  return series->number == target_number(target) &&
         series->is_complete != target->lacks_tensor_cores;
}

// Prints `label` and then the text, wrapped beside it.
static void print_field(const char *label, const char *text) {
  for (; *text; label = "") {
    int length = (int)strlen(text);
    if (length > PAGE_WIDTH - LABEL_WIDTH)
      for (length = PAGE_WIDTH - LABEL_WIDTH; length > 1 && text[length] != ' ';)
        length--;
    printf("%-*s%.*s\n", LABEL_WIDTH, label, length, text);
    text += length + (text[length] == ' ');
  }
}

static void print_cell(const char *label, bool is_present, bool is_last) {
  printf(" %-*s%s", is_last ? 0 : (int)strlen(label), is_present ? label : "-",
         is_last ? "\n" : "");
}

static void print_matrix(Arena *arena) {
  printf("%-8s %-10s %-4s %s\n", "target", "family", "PTX", "native features");
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++) {
    printf("%-8s %-10s %s ", target->name, target->family,
           version_text(arena, target->ptx_version));
    for (int i = 0; i < COUNT_OF(columns); i++)
      print_cell(columns[i].label, target_has(target, columns[i].feature),
                 i + 1 == COUNT_OF(columns));
  }
  printf("\n%-8s %-12s %10s %9s %7s  %s\n", "target", "CUDA", "shared KiB", "registers", "threads",
         "tensor-core types");
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++) {
    if (target->is_specific || target->is_family)
      continue;
    printf("%-8s %-12s %10d %9d %7d ", target->name, cuda_range(arena, target),
           target->shared_per_block / KIB, target->registers_per_thread, target->threads_per_block);
    for (int i = 0; i < COUNT_OF(tensor_types); i++)
      print_cell(tensor_types[i], has_type(arena, target, tensor_types[i]),
                 i + 1 == COUNT_OF(tensor_types));
  }
  puts("\nShared memory and threads are a block's most, and registers a thread's.");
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

static void print_limits(Arena *arena, const Target *target) {
  const int *block = target->block_limit, *grid = target->grid_limit;
  print_field("block", arena_format(arena, "%d threads, within %d x %d x %d",
                                    target->threads_per_block, block[0], block[1], block[2]));
  print_field("grid", arena_format(arena, "%d x %d x %d blocks", grid[0], grid[1], grid[2]));
  print_field("resident", arena_format(arena, "%d threads and %d blocks an SM",
                                       target->threads_per_sm, target->blocks_per_sm));
  print_field("registers",
              arena_format(arena, "%d a thread, %d a block, %d an SM", target->registers_per_thread,
                           target->registers_per_block, target->registers_per_sm));
  print_field("shared memory",
              arena_format(arena, "%d KiB a block (%d without opting in), %d KiB an SM",
                           target->shared_per_block / KIB, target->shared_default / KIB,
                           target->shared_per_sm / KIB));
}

static void print_hardware(Arena *arena, const Target *target) {
  Architecture architecture = architecture_of(target);
  print_field("units an SM",
              arena_format(arena, "%d f32, %d f64, %d special-function, %d tensor, %d warp %s",
                           target->fma_rate, architecture.f64_units,
                           architecture.special_function_units, architecture.tensor_cores,
                           architecture.schedulers,
                           architecture.schedulers == 1 ? "scheduler" : "schedulers"));
  print_field("tensor cores",
              architecture.tensor_cores
                  ? arena_format(arena, "generation %d: %s", architecture.tensor_generation,
                                 architecture.tensor_types)
                  : "none");
  print_field("has", list_features(arena, target, true));
  print_field("lacks natively", list_features(arena, target, false));
}

// Null if it is no GPU, or one without figures. Only its spelling has a variant, as "PCIe".
static const Card *own_card(const Meaning *meaning) {
  return meaning->chips ? card_find(meaning->spelling ? meaning->spelling : meaning->name) : NULL;
}

static void print_card(Arena *arena, const Target *target, const Card *own) {
  const Card *card = own ? own : card_typical(target);
  const char *loaded = card->loaded_megahertz > 0
                           ? arena_format(arena, " (%.0f under load)", card->loaded_megahertz)
                           : "";
  print_field(own ? "card" : "typical card",
              arena_format(arena, "%s: %d %s, %.0f MHz%s, %.0f GB/s", card->name, card->sm_count,
                           card->sm_count == 1 ? "SM" : "SMs", card->megahertz, loaded,
                           card->dram_gigabytes_per_second));
}

static void print_target(Arena *arena, const Meaning *meaning) {
  const Target *target = meaning->target;
  int last_driver = architecture_of(target).last_driver;
  if (strcmp(meaning->name, target->name) != 0 && strcmp(meaning->name, target->family) != 0)
    printf("%s is ", meaning->name);
  printf("%s%s: %s, compute capability %d.%d\n", target->name,
         target->lacks_tensor_cores ? " without tensor cores" : "", target->family, target->major,
         target->minor);
  print_field("PTX", arena_format(arena, "%s or later; it loads %s",
                                  version_text(arena, target->ptx_version),
                                  where_it_loads(arena, target)));
  print_field("CUDA",
              arena_format(
                  arena, "%s%s", cuda_range(arena, target),
                  last_driver ? arena_format(arena, "; the last driver is r%d", last_driver) : ""));
  print_field("nvcc", gencode(arena, target));
  print_limits(arena, target);
  print_hardware(arena, target);
  print_card(arena, target, own_card(meaning));
  const char *label = "products";
  for (const GpuSeries *series = gpu_series; series < gpu_series + gpu_series_count; series++)
    if (is_series_of(series, target)) {
      print_field(label, arena_format(arena, "%s%s%s (%s)", series->brand,
                                      *series->brand ? " " : "", series->models, series->chips));
      label = "";
    }
  putchar('\n');
}

// A family's name is, though --target takes some as PyTorch does.
static bool is_ambiguous(Arena *arena, const char *name) {
  Meanings meanings;
  meanings_of(name, &meanings);
  TargetList list = {0};
  return meanings.count > 1 &&
         (!meanings.items[0].chips || target_list_read(arena, name, NULL, &list));
}

static void print_text(Arena *arena, const char *name, const Meanings *meanings) {
  if (!name)
    print_matrix(arena);
  if (name && is_ambiguous(arena, name)) {
    Text list = {.arena = arena};
    meanings_list(meanings, &list);
    printf("'%s' has several meanings:%s\n\n", name, text_string(&list));
    if (meanings->items[0].chips) // A family is described in full; of GPUs, one is meant.
      return;
  }
  for (int i = 0; i < meanings->count; i++)
    print_target(arena, &meanings->items[i]);
  print_field("sources", sources);
}

static json_t *limits_json(const Target *target) {
  const int *block = target->block_limit, *grid = target->grid_limit;
  return json_pack("{si si si s[iii] s[iii] si si si si si}", "threads_per_block",
                   target->threads_per_block, "threads_per_sm", target->threads_per_sm,
                   "blocks_per_sm", target->blocks_per_sm, "block", block[0], block[1], block[2],
                   "grid", grid[0], grid[1], grid[2], "registers_per_thread",
                   target->registers_per_thread, "registers_per_block", target->registers_per_block,
                   "registers_per_sm", target->registers_per_sm, "shared_default_bytes",
                   target->shared_default, "shared_bytes_per_sm", target->shared_per_sm);
}

static void add_lists(Arena *arena, json_t *row, const Target *target) {
  json_t *features = json_array(), *types = json_array(), *gpus = json_array();
  for (Feature feature = FEATURE_NONE + 1; feature < FEATURE_COUNT; feature++)
    if (target_has(target, feature))
      json_array_append_new(features, json_string(feature_names[feature]));
  for (int i = 0; i < COUNT_OF(tensor_types); i++)
    if (has_type(arena, target, tensor_types[i]))
      json_array_append_new(types, json_string(tensor_types[i]));
  char name[LONGEST_NAME];
  for (const GpuSeries *series = gpu_series; series < gpu_series + gpu_series_count; series++)
    for (const char *rest = series->models;
         is_series_of(series, target) && gpu_next_name(series->brand, &rest, name);)
      json_array_append_new(gpus, json_string(name));
  json_object_set_new(row, "features", features);
  json_object_set_new(row, "tensor_types", types);
  json_object_set_new(row, "products", gpus);
}

static json_t *card_json(const Target *target, const Card *own) {
  const Card *card = own ? own : card_typical(target);
  json_t *loaded =
      card->loaded_megahertz > 0 ? json_integer(lround(card->loaded_megahertz)) : json_null();
  return json_pack("{ss sb si si so si sb}", "name", card->name, "typical", !own, "sms",
                   card->sm_count, "megahertz", (int)lround(card->megahertz), "loaded_megahertz",
                   loaded, "gigabytes_per_second", (int)lround(card->dram_gigabytes_per_second),
                   "calibrated", card->is_calibrated);
}

static json_t *target_json(Arena *arena, const Target *target, const char *meaning,
                           const Card *card) {
  Architecture architecture = architecture_of(target);
  json_t *cuda = json_pack(
      "{ss ss? ss?}", "first",
      version_text(arena, release_first_with(target->ptx_version, target)->cuda), "last",
      architecture.last_cuda ? version_text(arena, architecture.last_cuda) : NULL, "last_driver",
      architecture.last_driver ? arena_format(arena, "r%d", architecture.last_driver) : NULL);
  json_t *units =
      json_pack("{si si si si si}", "f32", target->fma_rate, "f64", architecture.f64_units,
                "special_function", architecture.special_function_units, "tensor",
                architecture.tensor_cores, "schedulers", architecture.schedulers);
  json_t *row = json_pack("{ss ss* ss ss ss so ss si so so si}", "name", target->name, "meaning",
                          meaning, "family", target->family, "compute_capability",
                          version_text(arena, target_number(target)), "ptx_version",
                          version_text(arena, target->ptx_version), "cuda", cuda, "gencode",
                          gencode(arena, target), "shared_bytes", target->shared_per_block,
                          "limits", limits_json(target), "units_per_sm", units, "tensor_generation",
                          architecture.tensor_generation);
  add_lists(arena, row, target);
  json_object_set_new(row, "card", card_json(target, card));
  return row;
}

static void print_json(Arena *arena, const char *name, const Meanings *meanings) {
  json_t *list = json_array();
  for (int i = 0; !name && i < TARGET_COUNT; i++)
    json_array_append_new(list, target_json(arena, &targets[i], NULL, NULL));
  for (int i = 0; i < meanings->count; i++) {
    const Meaning *meaning = &meanings->items[i];
    json_array_append_new(list,
                          target_json(arena, meaning->target, meaning->name, own_card(meaning)));
  }
  json_dumpf(list, stdout, JSON_INDENT(2));
  putchar('\n');
  json_decref(list);
}

// All the meanings of a name that has several, or else the targets that --target would take.
static bool find_meanings(Arena *arena, const char *name, Meanings *meanings) {
  if (is_ambiguous(arena, name)) {
    meanings_of(name, meanings);
    return true;
  }
  TargetList list = {0};
  const char *fault = target_list_read(arena, name, target_find_native, &list);
  for (int i = 0; i < list.count; i++) {
    int count = meanings->count;
    meanings_add(meanings, list.items[i].target, list.items[i].name, list.items[i].chips);
    if (meanings->count > count)
      meanings->items[count].spelling = list.items[i].spelling;
  }
  return !fault || cli_error("%s", fault);
}

static Status list_targets(const Options *options) {
  static const char *const formats[] = {"text", "json"};
  Arena *arena = options->arena;
  int format = options_choose(arena, "format", options->format ? options->format : "text", formats,
                              COUNT_OF(formats));
  if (format < 0)
    return STATUS_USAGE;
  Text words = {.arena = arena};
  for (int i = 0; i < options->words.count; i++)
    text_format(&words, "%s%s", i ? " " : "", options->words.items[i]);
  const char *name = options->words.count ? text_string(&words) : NULL;
  Meanings meanings = {0};
  if (name && !find_meanings(arena, name, &meanings))
    return STATUS_USAGE;
  (format == 0 ? print_text : print_json)(arena, name, &meanings);
  return STATUS_OK;
}

const Command command_targets = {
    .name = "targets",
    .summary = "describe the targets and GPUs",
    .synopsis = "[T] [--format text|json]",
    .description =
        "Prints the matrix of targets against features and types. With T, which is a target,\n"
        "a family, a chip, a product or a list, prints limits, units, features, CUDA releases,\n"
        "and the card that times are predicted for.",
    .example = "targets \"RTX 3060\"",
    .groups = TAKES_FORMAT | TAKES_WORDS,
    .run = list_targets,
};
