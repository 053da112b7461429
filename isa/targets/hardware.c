// Finds the card that a target or a GPU's name stands for.
#include "isa/targets/hardware.h"

#include "isa/targets/gpus.h"

#include <string.h>

#include "isa/targets/hardware.def"

const int card_count = COUNT_OF(cards);

const Card *card_typical(const Target *target) {
  int number = target_number(target);
  for (const Card *card = cards; card < cards + card_count; card++)
    if (card->number == number && !(target->lacks_tensor_cores && card->chip->tensor_cores.count))
      return card;
  return NULL;
}

const Chip *target_chip(const Target *target) {
  return card_typical(target)->chip;
}

int target_f64_units(const Target *target) {
  return target_has(target, FEATURE_F64) ? (int)target_chip(target)->lanes.f64 : 0;
}

// A laptop's GPU or a slice of one has a GPU's name, but not its SMs or its clock.
static bool is_cut_down(const char *spelling) {
  static const char *const marks[] = {"laptop", "mobile", "notebook", "max", "embedded", "mig"};
  for (int i = 0; i < COUNT_OF(marks); i++)
    if (spelling_mentions(spelling, marks[i], (int)strlen(marks[i])))
      return true;
  return false;
}

static bool read_gpu(const char *spelling, Meaning *gpu) {
  Meanings meanings;
  meanings_of(spelling, &meanings);
  if (meanings.count != 1 || !meanings.items[0].chips)
    return false;
  *gpu = meanings.items[0];
  return true;
}

// "H100 PCIe" is an H100, but "GeForce RTX 4070 Ti" is no RTX 4070.
static bool is_variant_of(const Card *card, const Meaning *gpu) {
  Meaning own;
  return !strncmp(card->name, gpu->name, strlen(gpu->name)) && read_gpu(card->name, &own) &&
         !strcmp(own.name, gpu->name);
}

// How many words a variant has, or -1 if the spelling lacks one of them.
static int count_mentions(const char *spelling, const char *variant) {
  int count = 0;
  const char *word = variant + strspn(variant, " ");
  while (*word) {
    int length = (int)strcspn(word, " ");
    if (!spelling_mentions(spelling, word, length))
      return -1;
    count++;
    word += length + strspn(word + length, " ");
  }
  return count;
}

const Card *card_find(const char *spelling) {
  Meaning gpu;
  if (!read_gpu(spelling, &gpu) || is_cut_down(spelling))
    return NULL;
  const Card *best = NULL;
  int most_words = -1;
  for (const Card *card = cards; card < cards + card_count; card++) {
    if (!is_variant_of(card, &gpu))
      continue;
    int words = count_mentions(spelling, card->name + strlen(gpu.name));
    if (words > most_words) {
      best = card;
      most_words = words;
    }
  }
  return best;
}
