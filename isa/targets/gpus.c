// Looks a name up, with its case and punctuation gone. A target's or a family's name wins, then a
// GPU's or a chip's in full, then some of a GPU's words, as "orin" or "3090", then
// those in another order, as "RTX 6000 Pro". Last, it may be a virtual GPU's.
#include "isa/targets/gpus.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

const GpuSeries gpu_series[] = {
#define SERIES(...) {__VA_ARGS__},
#include "isa/targets/gpus.def"
#undef SERIES
};

const int gpu_series_count = COUNT_OF(gpu_series);

static const Target *series_target(const GpuSeries *series) {
  return series->is_complete ? target_of_capability(series->number / 10, series->number % 10)
                             : &target_without_tensor_cores;
}

bool gpu_next_name(const char *brand, const char **list, char name[LONGEST_NAME]) {
  int length = (int)strcspn(*list, ",");
  snprintf(name, LONGEST_NAME, "%s%s%.*s", brand, *brand ? " " : "", length, *list);
  *list += length + strspn(*list + length, ", ");
  return length;
}

static int lower(char c) {
  return tolower((unsigned char)c);
}

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_in_word(char c) {
  return isalnum((unsigned char)c);
}

// In a pattern, '#' stands for a number.
static bool starts_with_word(const char *text, const char *pattern) {
  for (; *pattern; pattern++) {
    if (*pattern == '#' ? !is_digit(*text) : lower(*text) != *pattern)
      return false;
    text += *pattern == '#' ? strspn(text, "0123456789") : 1;
  }
  return !is_in_word(*text);
}

// What nvidia-smi prints after a model: its memory, its form, or its share of a GPU.
static bool starts_detail(const char *text) {
  static const char *const details[] = {
      "#gb",        "# gb",   "#g",          "#c",    "#q",      "3e",       "pcie",
      "sxm",        "sxm#",   "nvl",         "nvl#",  "pg#",     "dgxs",     "fhhl",
      "mig",        "oem",    "with",        "max",   "laptop",  "mobile",   "embedded",
      "gpu",        "server", "workstation", "nvgpu", "edition", "notebook", "tensor",
      "generation", "module", "developer",   "dev",   "devkit",  "kit",      "engineering",
      "industrial", "shared"};
  for (int i = 0; i < COUNT_OF(details); i++)
    if (starts_with_word(text, details[i]))
      return true;
  return false;
}

static const char *after_prefix(const char *key, const char *prefix) {
  return strncmp(key, prefix, strlen(prefix)) ? key : key + strlen(prefix);
}

// Keeps letters and digits, in lower case, up to the details.
static void squeeze(const char *spelling, char key[LONGEST_NAME]) {
  int length = 0;
  for (const char *at = spelling; *at && length < LONGEST_NAME - 1; at++) {
    key[length] = '\0';
    bool has_model = *after_prefix(key, "nvidia");
    if (has_model && !is_in_word(at[-1]) && starts_detail(at))
      break;
    if (is_in_word(*at))
      key[length++] = (char)lower(*at);
  }
  key[length] = '\0';
}

// How a key is made of a name's pieces, which are its runs of letters and of digits.
typedef enum Match { MATCH_ALL, MATCH_SOME, MATCH_SOME_IN_ANY_ORDER } Match;

static bool starts_with_piece(const char *key, const char *piece, int length) {
  int same = 0;
  while (same < length && key[same] == lower(piece[same]))
    same++;
  return same == length;
}

// `used` has a bit for each place in `name` at which a piece has been taken or ruled out.
static bool is_made_of_rest(const char *key, const char *name, Match match, uint64_t used) {
  for (int at = 0, length; name[at]; at += length) {
    length = 1;
    if (!is_in_word(name[at]))
      continue;
    while (is_in_word(name[at + length]) && is_digit(name[at + length]) == is_digit(name[at]))
      length++;
    uint64_t piece = UINT64_C(1) << at;
    if (used & piece)
      continue;
    if (starts_with_piece(key, name + at, length) &&
        is_made_of_rest(key + length, name, match, used | piece))
      return true;
    if (match == MATCH_ALL)
      return false;
    if (match == MATCH_SOME)
      used |= piece;
  }
  return !*key;
}

static bool is_made_of(const char *key, const char *name, Match match) {
  return is_made_of_rest(key, name, match, 0);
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
  const char *number = after_prefix(after_prefix(after_prefix(key, "sm"), "compute"), "cc");
  char renamed[LONGEST_NAME];
  if (after_prefix(number, "101") != number) { // As it was called before PTX 9.0.
    snprintf(renamed, sizeof renamed, "110%s", number + strlen("101"));
    number = renamed;
  }
  if (!strcmp(key, "adalovelace") || !strcmp(key, "lovelace"))
    key = "ada";
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++) {
    if (!strcmp(number, target->name + strlen("sm_")))
      meanings_add(meanings, target, target->name, NULL);
    if (is_made_of(key, target->family, MATCH_ALL))
      meanings_add(meanings, target_of_capability(target->major, target->minor), target->family,
                   NULL);
  }
}

static const char *without_brand(const GpuSeries *series, const char *name) {
  return *series->brand ? name + strlen(series->brand) + 1 : name;
}

static void find_gpus(const char *key, Match match, Meanings *meanings) {
  char name[LONGEST_NAME];
  for (const GpuSeries *series = gpu_series; series < gpu_series + gpu_series_count; series++) {
    for (const char *list = series->chips; match == MATCH_ALL && gpu_next_name("", &list, name);)
      if (is_made_of(key, name, MATCH_ALL))
        meanings_add(meanings, series_target(series), name, NULL);
    for (const char *list = series->models; gpu_next_name(series->brand, &list, name);)
      if (is_made_of(key, without_brand(series, name), MATCH_ALL) || is_made_of(key, name, match))
        meanings_add(meanings, series_target(series), name, series->chips);
  }
}

static void find_with_any_brand(const char *key, bool is_in_order, Meanings *meanings) {
  // People put these before models that do not carry them, as in "Tesla A100".
  static const char *const brands[] = {"", "geforce", "quadro", "tesla", "grid", "hgx", "dgx"};
  for (int i = 0; i < COUNT_OF(brands) && !meanings->count; i++) {
    const char *rest = after_prefix(key, brands[i]);
    // A short number is a mistaken compute capability, and one letter is no name.
    if ((i && rest == key) || strlen(rest) < (rest[strspn(rest, "0123456789")] ? 2U : 4U))
      continue;
    if (is_in_order)
      find_gpus(rest, MATCH_ALL, meanings);
    if (!meanings->count)
      find_gpus(rest, is_in_order ? MATCH_SOME : MATCH_SOME_IN_ANY_ORDER, meanings);
  }
}

static void find_name(const char *spelling, Meanings *meanings) {
  enum { SHORTEST_OUT_OF_ORDER = 6 }; // "3.0a" is no A30.
  char buffer[LONGEST_NAME] = "";
  squeeze(spelling, buffer);
  const char *key = after_prefix(buffer, "nvidia");
  find_targets(key, meanings);
  find_with_any_brand(key, true, meanings);
  if (strlen(key) >= SHORTEST_OUT_OF_ORDER)
    find_with_any_brand(key, false, meanings);
}

// Where a virtual GPU's profile starts, as the "-3-40C" of "GRID A100D-3-40C": its slices, if it
// has any, its memory and its series. Null if the name does not end with one.
static const char *find_profile(const char *spelling) {
  static const char *const profiles[] = {"-#", "-#a", "-#b", "-#b#", "-#c", "-#cme", "-#q"};
  const char *first_digit = strpbrk(spelling, "0123456789");
  for (const char *at = first_digit; at && *at; at++)
    for (int i = 0; i < COUNT_OF(profiles); i++)
      if (starts_with_word(at, profiles[i]) && !strchr(at, ' '))
        return at;
  return NULL;
}

// Its board may add up to two letters to the model's name: "A100D", "H100XM".
static void find_virtual_gpu(const char *spelling, Meanings *meanings) {
  const char *profile = find_profile(spelling);
  char board[LONGEST_NAME];
  if (!profile || profile - spelling >= LONGEST_NAME)
    return;
  int length = (int)(profile - spelling);
  for (int dropped = 0; dropped <= 2 && !meanings->count; dropped++) {
    snprintf(board, sizeof board, "%.*s", length - dropped, spelling);
    find_name(board, meanings);
    if (is_digit(spelling[length - dropped - 1]))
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
  squeeze(name, key);
  LIST_PUSH(arena, &candidates->keys, key);
  LIST_PUSH(arena, &candidates->names, arena_format(arena, "%s", name));
}

// Of those that are as near, the newest.
static const char *nearest_name(Arena *arena, const char *spelling) {
  Candidates candidates = {0};
  char name[LONGEST_NAME];
  for (int i = TARGET_COUNT - 1; i >= 0; i--) {
    add_candidate(arena, &candidates, targets[i].name);
    add_candidate(arena, &candidates, targets[i].family);
  }
  for (int i = gpu_series_count - 1; i >= 0; i--) {
    const GpuSeries *series = &gpu_series[i];
    for (const char *list = series->models; gpu_next_name(series->brand, &list, name);) {
      add_candidate(arena, &candidates, without_brand(series, name));
      add_candidate(arena, &candidates, name);
    }
    for (const char *list = series->chips; gpu_next_name("", &list, name);)
      add_candidate(arena, &candidates, name);
  }
  squeeze(spelling, name);
  const char *key =
      text_nearest(after_prefix(name, "nvidia"), candidates.keys.items, candidates.keys.count);
  for (int i = 0; i < candidates.keys.count; i++)
    if (candidates.keys.items[i] == key)
      return candidates.names.items[i];
  return NULL;
}

// The newest plain target up to a number that names none, since its code would load there.
static const char *nearest_target(const char *spelling) {
  char key[LONGEST_NAME] = "";
  squeeze(spelling, key);
  const char *digits = after_prefix(after_prefix(key, "sm"), "compute"), *nearest = NULL;
  size_t length = strspn(digits, "0123456789");
  int number = 0;
  for (size_t i = 0; length <= 3 && i < length; i++)
    number = 10 * number + digits[i] - '0';
  for (int i = 0; i < TARGET_COUNT && target_number(&targets[i]) <= number; i++)
    if (!targets[i].is_specific && !targets[i].is_family)
      nearest = targets[i].name;
  return nearest;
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
  nearest = nearest ? nearest : nearest_name(arena, spelling);
  text_format(&text, "unknown target '%s';", spelling);
  if (nearest)
    text_format(&text, " did you mean '%s'?", nearest);
  text_append(&text, " `tilec targets` lists them");
  return text_string(&text);
}
