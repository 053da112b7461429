// Commas and semicolons part a list into pieces, and nvcc's flags part those into phrases. A phrase
// is one name or several: `RTX 6000 Ada`, `8.0 9.0a`. Each name is the longest run of words that
// means something, so a space within a name needs no quoting.
#include "isa/targets/target_list.h"

#include "isa/targets/hardware.h"
#include "isa/targets/releases.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_WORDS_IN_A_NAME = 16, FIRST_CUDA_OF_ALL_MAJOR = 120 };

// What PyTorch means by a name in TORCH_CUDA_ARCH_LIST. A family of one compute capability needs no
// row: it gives its best target.
static const struct {
  const char *name, *targets;
} architectures[] = {
    {"Kepler", "35"},           {"Kepler+Tesla", "37"},
    {"Maxwell", "50, 52"},      {"Maxwell+Tegra", "53"},
    {"Pascal", "60, 61"},       {"Volta", "70"},
    {"Volta+Tegra", "72"},      {"Ampere", "80, 86"},
    {"Ampere+Tegra", "87"},     {"Blackwell", "100, 103, 120, 121"},
    {"Blackwell+Tegra", "110"},
};

typedef enum Flag { FLAG_NONE, FLAG_GENCODE, FLAG_ARCH, FLAG_CODE } Flag;

typedef LIST(const char *) Words;

// nvcc's `arch` and `code`, which are one request. The first counts only without the second.
typedef struct Gencode {
  const Target *arch;
  int arch_start; // Its place in the list.
  bool has_code;
} Gencode;

typedef struct Reader {
  Arena *arena;
  FindGpus *find_gpus;
  TargetList *list;
  Flag flag; // The one that awaits its value.
  Gencode gencode;
} Reader;

void target_list_add(Arena *arena, TargetList *list, const Target *target) {
  Meaning meaning = {.target = target};
  snprintf(meaning.name, sizeof meaning.name, "%s", target->name);
  LIST_PUSH(arena, list, meaning);
}

// As CMake's `all-major` does for CUDA 12, and with the one target that has wgmma.
static bool is_major(const Target *target) {
  int last_cuda = target_lifetime(target).last_cuda;
  return !target->minor && (!last_cuda || last_cuda >= FIRST_CUDA_OF_ALL_MAJOR) &&
         (target == target_plain(target) || target_has(target, FEATURE_WGMMA));
}

static bool is_first_of_family(int index) {
  for (int i = 0; i < index; i++)
    if (!strcmp(targets[i].family, targets[index].family))
      return false;
  return true;
}

// What stands for a target's family: the best target of the typical card with the most SMs.
static const Target *family_leader(const Target *target) {
  const Target *leader = target;
  for (const Target *other = targets; other < targets + TARGET_COUNT; other++)
    if (!strcmp(other->family, target->family) &&
        card_typical(other)->sm_count > card_typical(leader)->sm_count)
      leader = other;
  return target_of_capability(leader->major, leader->minor);
}

// False if the word is not `all` or `all-major`.
static bool read_set(Reader *reader, const char *word) {
  bool is_all = !strcasecmp(word, "all"), is_all_major = !strcasecmp(word, "all-major");
  for (int i = 0; i < TARGET_COUNT; i++) {
    if (is_all && is_first_of_family(i))
      target_list_add(reader->arena, reader->list, family_leader(&targets[i]));
    if (is_all_major && is_major(&targets[i]))
      target_list_add(reader->arena, reader->list, &targets[i]);
  }
  return is_all || is_all_major;
}

// False if the word is none of PyTorch's.
static bool read_architecture(Reader *reader, const char *word) {
  for (int i = 0; i < COUNT_OF(architectures); i++) {
    if (strcasecmp(word, architectures[i].name) != 0)
      continue;
    char number[LONGEST_NAME];
    const char *rest = architectures[i].targets;
    while (gpu_next_name("", &rest, number))
      target_list_add(reader->arena, reader->list, target_find(number));
    return true;
  }
  return false;
}

static const char *join(Arena *arena, const char *const *words, int count) {
  Text text = {.arena = arena};
  for (int i = 0; i < count; i++)
    text_format(&text, "%s%s", i ? " " : "", words[i]);
  return text_string(&text);
}

// `8.0`, `90a` or `sm_75`, whether or not there is such a target.
static bool looks_like_target(const char *word) {
  if (!strncasecmp(word, "sm_", strlen("sm_")) ||
      !strncasecmp(word, "compute_", strlen("compute_")))
    return true;
  size_t number_length = strspn(word, "0123456789."), leading_digits = strspn(word, "0123456789");
  const char *suffix = word + number_length;
  return number_length >= 2 && leading_digits <= 3 && strspn(suffix, "afAF") == strlen(suffix);
}

static bool is_bare_number(const char *word) {
  return !word[strspn(word, "0123456789")];
}

// The longest run of words from the first that has one meaning, and its length; or 0.
static int find_name(Arena *arena, const char *const *words, int count, Meaning *meaning) {
  if (count > MOST_WORDS_IN_A_NAME)
    count = MOST_WORDS_IN_A_NAME;
  if (count > 1 && looks_like_target(words[0]) && looks_like_target(words[1]))
    count = 1; // `5.0 6.0` is no RTX 5060.
  for (; count; count--) {
    Meanings meanings;
    meanings_of(join(arena, words, count), &meanings);
    if (meanings.count == 1) {
      *meaning = meanings.items[0];
      return count;
    }
  }
  return 0;
}

static bool has_digit(const char *text) {
  return strpbrk(text, "0123456789");
}

// Whether a word may start a name, where it follows a GPU's details. PCIe has versions of its own.
static bool may_start_name(const char *word, const char *previous) {
  return isalpha((unsigned char)*word) ||
         (looks_like_target(word) && !is_bare_number(word) && strcasecmp(previous, "PCIe") != 0);
}

static bool starts_with_other_target(Arena *arena, const char *const *words, int count,
                                     const Target *target) {
  Meaning other;
  int length = find_name(arena, words, count, &other);
  return length && has_digit(join(arena, words, length)) &&
         target_number(other.target) != target_number(target);
}

// A GPU's name takes in all that follows its details, as in `A100 80GB PCIe`. This gives back the
// words from where another target begins, as in `A100 80GB H100`.
static int trim_name(Arena *arena, const char *const *words, int count, const Target *target) {
  for (int length = 1; length < count; length++)
    if (may_start_name(words[length], words[length - 1]) &&
        target_find(join(arena, words, length)) == target &&
        starts_with_other_target(arena, words + length, count - length, target))
      return length;
  return count;
}

// Blames a first word that looks like a target, or else the words up to the next such as `sm_80`.
static const char *blame(Arena *arena, const char *const *words, int count) {
  if (looks_like_target(words[0]))
    return target_find_error(arena, words[0]);
  for (int i = 1; i < count; i++)
    if (looks_like_target(words[i]) && !isdigit((unsigned char)*words[i]))
      return target_find_error(arena, join(arena, words, i));
  return target_find_error(arena, join(arena, words, count));
}

static const char *read_native(Reader *reader) {
  return reader->find_gpus ? reader->find_gpus(reader->arena, reader->list)
                           : "`native` means nothing here; name a target such as sm_80";
}

// Whether words that follow a GPU's name are more likely a mistaken part of it than a name of their
// own: the `12` of `RTX 3060 12` is no sm_12, and the `Ultra` of `GTX 1080 Ultra` no 8800 Ultra.
// `length` is that of the name that they seem to start with, or 0.
static bool continues_gpu(Arena *arena, const char *const *words, int count, int length) {
  if (length <= 1 && is_bare_number(words[0]))
    return true;
  return !has_digit(join(arena, words, length ? length : count));
}

static const char *read_phrase(Reader *reader, const char *const *words, int count) {
  Arena *arena = reader->arena;
  int gpu_start = -1; // Where the name before began, if it was a GPU's.
  int at = 0;
  while (at < count) {
    const char *const *rest = words + at;
    Meaning meaning = {0};
    int length = find_name(arena, rest, count - at, &meaning);
    length = trim_name(arena, rest, length, meaning.target);
    if (gpu_start >= 0 && continues_gpu(arena, rest, count - at, length))
      return blame(arena, words + gpu_start, count - gpu_start);
    gpu_start = -1;
    if (length <= 1 && (read_set(reader, *rest) || read_architecture(reader, *rest))) {
      at++;
    } else if (length) {
      meaning.spelling = join(arena, rest, length);
      LIST_PUSH(arena, reader->list, meaning);
      if (meaning.chips)
        gpu_start = at;
      at += length;
    } else if (!strcasecmp(*rest, "native")) {
      const char *fault = read_native(reader);
      if (fault)
        return fault;
      at++;
    } else {
      return blame(arena, rest, count - at);
    }
  }
  return NULL;
}

// Reads the words that follow `reader->flag`.
static const char *read_value(Reader *reader, Words *words) {
  TargetList *list = reader->list;
  Gencode *gencode = &reader->gencode;
  int start = list->count;
  const char *fault = read_phrase(reader, words->items, words->count);
  words->count = 0;
  if (fault || list->count == start)
    return fault;
  const Target *first = list->items[start].target;
  if (reader->flag == FLAG_ARCH) {
    gencode->arch = first;
    gencode->arch_start = start;
    if (gencode->has_code)
      list->count = start;
  } else if (reader->flag == FLAG_CODE && gencode->arch && first == target_plain(gencode->arch)) {
    list->items[start].target = gencode->arch; // `arch=compute_100f,code=sm_100` is for the family.
  }
  reader->flag = FLAG_NONE;
  return NULL;
}

static void begin_flag(Reader *reader, Flag flag) {
  Gencode *gencode = &reader->gencode;
  if (flag == FLAG_GENCODE || (flag == FLAG_ARCH && gencode->arch))
    *gencode = (Gencode){0};
  if (flag == FLAG_CODE && gencode->arch && !gencode->has_code)
    reader->list->count = gencode->arch_start;
  gencode->has_code |= flag == FLAG_CODE;
  reader->flag = flag;
}

static Flag flag_of(const char *word) {
  static const struct {
    const char *name;
    Flag flag;
  } flags[] = {{"gencode", FLAG_GENCODE}, {"generate-code", FLAG_GENCODE},
               {"arch", FLAG_ARCH},       {"gpu-architecture", FLAG_ARCH},
               {"code", FLAG_CODE},       {"gpu-code", FLAG_CODE}};
  for (int i = 0; i < COUNT_OF(flags); i++)
    if (!strcmp(word + strspn(word, "-"), flags[i].name))
      return flags[i].flag;
  return FLAG_NONE;
}

// Drops what asks for machine code or for PTX, since each target gets PTX. So too `lto_80`.
static const char *plain_word(Arena *arena, const char *text, size_t length) {
  static const char *const suffixes[] = {"+PTX", "-real", "-virtual"};
  for (int i = 0; i < COUNT_OF(suffixes); i++) {
    size_t suffix = strlen(suffixes[i]);
    if (length >= suffix && !strncasecmp(text + length - suffix, suffixes[i], suffix))
      length -= suffix;
  }
  const char *word = arena_string(arena, text, length);
  return strncmp(word, "lto_", strlen("lto_")) ? word : word + strlen("lto_");
}

static const char *read_piece(Reader *reader, const char *piece) {
  static const char gaps[] = " \t\r\n=[]\"'\\";
  Words words = {0};
  for (const char *at = piece + strspn(piece, gaps); *at; at += strspn(at, gaps)) {
    const char *word = plain_word(reader->arena, at, strcspn(at, gaps));
    at += strcspn(at, gaps);
    if (flag_of(word) == FLAG_NONE) {
      if (*word)
        LIST_PUSH(reader->arena, &words, word);
      continue;
    }
    const char *fault = read_value(reader, &words);
    if (fault)
      return fault;
    begin_flag(reader, flag_of(word));
  }
  return read_value(reader, &words);
}

const char *target_list_read(Arena *arena, const char *text, FindGpus *find_gpus,
                             TargetList *list) {
  Reader reader = {.arena = arena, .find_gpus = find_gpus, .list = list};
  int start = list->count;
  for (const char *at = text;; at++) {
    size_t length = strcspn(at, ",;");
    // Scripts that build a list leave stray semicolons, but a stray comma is a slip.
    bool is_by_comma = at[length] == ',' || (at > text && at[-1] == ',');
    if (!length && is_by_comma)
      return target_find_error(arena, "");
    const char *fault = read_piece(&reader, arena_string(arena, at, length));
    if (fault)
      return fault;
    at += length;
    if (!*at)
      break;
  }
  if (reader.flag != FLAG_NONE)
    return arena_format(arena, "'%s' ends with a flag that has no target; quote the whole list",
                        text);
  return list->count > start ? NULL : target_find_error(arena, text);
}
