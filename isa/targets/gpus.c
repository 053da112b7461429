// Looks a name up, with its case and punctuation gone. A target's or a family's name wins, then a
// GPU's or a chip's in full, then some of a GPU's words, as "orin" or "3090", then
// those in another order, as "RTX 6000 Pro". Last, it may be a virtual GPU's.
#include "isa/targets/gpus.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const GpuSeries gpu_series[] = {
#define SERIES(...) {__VA_ARGS__},
#include "isa/targets/gpus.def"
#undef SERIES
};

const int gpu_series_count = COUNT_OF(gpu_series);

static const Target *series_target(const GpuSeries *series) {
  if (!series->is_complete)
    return &target_without_tensor_cores;
  return target_of_capability(series->number / 10, series->number % 10);
}

bool gpu_next_name(const char *brand, const char **list, char name[LONGEST_NAME]) {
  int length = (int)strcspn(*list, ",");
  snprintf(name, LONGEST_NAME, "%s%s%.*s", brand, *brand ? " " : "", length, *list);
  *list += length + strspn(*list + length, ", ");
  return length;
}

void meanings_add(Meanings *meanings, const Target *target, const char *name, const char *chips) {
  for (int i = 0; i < meanings->count; i++)
    if (meanings->items[i].target == target)
      return;
  if (meanings->count == MOST_MEANINGS)
    return;
  Meaning *added = &meanings->items[meanings->count++];
  *added = (Meaning){.target = target, .chips = chips};
  snprintf(added->name, sizeof added->name, "%s", name);
}

static void find_targets(const char *key, Meanings *meanings) {
  const char *number = key_after(key_after(key_after(key, "sm"), "compute"), "cc");
  char renamed[LONGEST_NAME];
  if (key_after(number, "101") != number) { // As it was called before PTX 9.0.
    snprintf(renamed, sizeof renamed, "110%s", number + strlen("101"));
    number = renamed;
  }
  if (!strcmp(key, "adalovelace") || !strcmp(key, "lovelace"))
    key = "ada";
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++) {
    if (!strcmp(number, target->name + strlen("sm_")))
      meanings_add(meanings, target, target->name, NULL);
    if (key_is_made_of(key, target->family, MATCH_ALL))
      meanings_add(meanings, target_of_capability(target->major, target->minor), target->family,
                   NULL);
  }
}

static const char *without_brand(const GpuSeries *series, const char *name) {
  return *series->brand ? name + strlen(series->brand) + 1 : name;
}

static void find_chips(const char *key, const GpuSeries *series, Meanings *meanings) {
  char name[LONGEST_NAME];
  const char *rest = series->chips;
  while (gpu_next_name("", &rest, name))
    if (key_is_made_of(key, name, MATCH_ALL))
      meanings_add(meanings, series_target(series), name, NULL);
}

static void find_models(const char *key, const GpuSeries *series, Match match, Meanings *meanings) {
  char name[LONGEST_NAME];
  const char *rest = series->models;
  while (gpu_next_name(series->brand, &rest, name))
    if (key_is_made_of(key, without_brand(series, name), MATCH_ALL) ||
        key_is_made_of(key, name, match))
      meanings_add(meanings, series_target(series), name, series->chips);
}

static void find_gpus(const char *key, Match match, Meanings *meanings) {
  for (int i = 0; i < gpu_series_count; i++) {
    if (match == MATCH_ALL)
      find_chips(key, &gpu_series[i], meanings);
    find_models(key, &gpu_series[i], match, meanings);
  }
}

static void find_in_order(const char *key, Meanings *meanings) {
  find_gpus(key, MATCH_ALL, meanings);
  if (!meanings->count)
    find_gpus(key, MATCH_SOME, meanings);
}

static void find_in_any_order(const char *key, Meanings *meanings) {
  find_gpus(key, MATCH_SOME_IN_ANY_ORDER, meanings);
}

// A short number is a mistaken compute capability, and one letter is no name.
static bool may_name_gpu(const char *key) {
  bool is_number = strspn(key, "0123456789") == strlen(key);
  return strlen(key) >= (is_number ? 4U : 2U);
}

// People put brands before models that do not carry them, as in "Tesla A100".
static void find_with_any_brand(const char *key, void (*find)(const char *, Meanings *),
                                Meanings *meanings) {
  static const char *const brands[] = {"geforce", "quadro", "tesla", "grid", "hgx", "dgx"};
  if (may_name_gpu(key))
    find(key, meanings);
  for (int i = 0; i < COUNT_OF(brands); i++) {
    const char *model = key_after(key, brands[i]);
    if (!meanings->count && model != key && may_name_gpu(model))
      find(model, meanings);
  }
}

static void find_name(const char *spelling, Meanings *meanings) {
  enum { SHORTEST_OUT_OF_ORDER = 6 }; // "3.0a" is no A30.
  char whole_key[LONGEST_NAME] = "";
  spelling_key(spelling, whole_key);
  const char *key = key_after(whole_key, "nvidia");
  find_targets(key, meanings);
  if (!meanings->count)
    find_with_any_brand(key, find_in_order, meanings);
  if (!meanings->count && strlen(key) >= SHORTEST_OUT_OF_ORDER)
    find_with_any_brand(key, find_in_any_order, meanings);
}

// Its board may add letters to the model's name: "A100D", "H100XM".
static void find_virtual_gpu(const char *spelling, Meanings *meanings) {
  enum { MOST_ADDED_LETTERS = 2 };
  const char *profile = spelling_find_profile(spelling);
  if (!profile || profile - spelling >= LONGEST_NAME)
    return;
  int board_length = (int)(profile - spelling);
  for (int length = board_length; length >= board_length - MOST_ADDED_LETTERS; length--) {
    char model[LONGEST_NAME];
    snprintf(model, sizeof model, "%.*s", length, spelling);
    find_name(model, meanings);
    if (meanings->count || isdigit((unsigned char)spelling[length - 1]))
      break;
  }
  if (meanings->count && !meanings->items[0].chips) // "sm_80-90" is no virtual GPU.
    meanings->count = 0;
}

void meanings_of(const char *spelling, Meanings *meanings) {
  meanings->count = 0;
  find_name(spelling, meanings);
  if (!meanings->count)
    find_virtual_gpu(spelling, meanings);
}

const Target *target_find(const char *spelling) {
  Meanings meanings;
  meanings_of(spelling, &meanings);
  return meanings.count == 1 ? meanings.items[0].target : NULL;
}

void meanings_list(const Meanings *meanings, Text *out) {
  for (int i = 0; i < meanings->count; i++) {
    const Meaning *meaning = &meanings->items[i];
    text_format(out, "\n  %-8s %s", meaning->target->name, meaning->name);
    if (meaning->chips)
      text_format(out, " (%s)", meaning->target->family);
    if (meaning->target->lacks_tensor_cores)
      text_append(out, ", without tensor cores");
  }
}

typedef struct Candidates {
  LIST(const char *) keys, names;
} Candidates;

static void add_candidate(Arena *arena, Candidates *candidates, const char *name) {
  char *key = arena_allocate(arena, LONGEST_NAME);
  spelling_key(name, key);
  LIST_PUSH(arena, &candidates->keys, key);
  LIST_PUSH(arena, &candidates->names, arena_format(arena, "%s", name));
}

static void add_series(Arena *arena, Candidates *candidates, const GpuSeries *series) {
  char name[LONGEST_NAME];
  const char *models = series->models, *chips = series->chips;
  while (gpu_next_name(series->brand, &models, name)) {
    add_candidate(arena, candidates, without_brand(series, name));
    add_candidate(arena, candidates, name);
  }
  while (gpu_next_name("", &chips, name))
    add_candidate(arena, candidates, name);
}

// Of those that are as near, the newest.
static const char *nearest_name(Arena *arena, const char *spelling) {
  Candidates candidates = {0};
  for (int i = TARGET_COUNT - 1; i >= 0; i--) {
    add_candidate(arena, &candidates, targets[i].name);
    add_candidate(arena, &candidates, targets[i].family);
  }
  for (int i = gpu_series_count - 1; i >= 0; i--)
    add_series(arena, &candidates, &gpu_series[i]);
  char key[LONGEST_NAME];
  spelling_key(spelling, key);
  const char *nearest =
      text_nearest(key_after(key, "nvidia"), candidates.keys.items, candidates.keys.count);
  for (int i = 0; i < candidates.keys.count; i++)
    if (candidates.keys.items[i] == nearest)
      return candidates.names.items[i];
  return NULL;
}

// The SM number that a spelling such as "sm_85" starts with, or 0.
static int number_in(const char *spelling) {
  enum { MOST_DIGITS = 3 };
  char key[LONGEST_NAME] = "";
  spelling_key(spelling, key);
  const char *digits = key_after(key_after(key, "sm"), "compute");
  return strspn(digits, "0123456789") <= MOST_DIGITS ? (int)strtol(digits, NULL, 10) : 0;
}

// The newest plain target up to a number that names none, since its code would load there.
static const char *nearest_target(const char *spelling) {
  int number = number_in(spelling);
  for (int i = TARGET_COUNT - 1; i >= 0; i--)
    if (target_number(&targets[i]) <= number)
      return target_plain(&targets[i])->name;
  return NULL;
}

const char *target_find_error(Arena *arena, const char *spelling) {
  Meanings meanings;
  Text text = {.arena = arena};
  meanings_of(spelling, &meanings);
  if (meanings.count) {
    text_format(&text, "'%s' has several meanings; name one of these targets:", spelling);
    meanings_list(&meanings, &text);
    return text_string(&text);
  }
  const char *nearest = nearest_target(spelling);
  if (!nearest)
    nearest = nearest_name(arena, spelling);
  text_format(&text, "unknown target '%s';", spelling);
  if (nearest)
    text_format(&text, " did you mean '%s'?", nearest);
  text_append(&text, " `tilec targets` lists them");
  return text_string(&text);
}
