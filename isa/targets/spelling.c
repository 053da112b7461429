// Takes a spelling apart into words, and matches them with no regard for case or punctuation.
#include "isa/targets/spelling.h"

#include "support/arena.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

static int lower(char c) {
  return tolower((unsigned char)c);
}

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_in_word(char c) {
  return isalnum((unsigned char)c);
}

static bool is_start_of_word(const char *text, const char *at) {
  return at == text || !is_in_word(at[-1]);
}

// Whether `text` starts with the pattern, and a word ends there. A '#' stands for a number.
static bool starts_with_pattern(const char *text, const char *pattern) {
  for (; *pattern; pattern++) {
    if (*pattern == '#' && is_digit(*text))
      text += strspn(text, "0123456789");
    else if (*pattern != '#' && lower(*text) == *pattern)
      text++;
    else
      return false;
  }
  return !is_in_word(*text);
}

// What nvidia-smi prints after a model: its memory, its form, or its part of a GPU.
static bool starts_with_detail(const char *text) {
  static const char *const details[] = {
      "#gb",        "# gb",   "#g",          "#c",    "#q",      "3e",       "pcie",
      "sxm",        "sxm#",   "nvl",         "nvl#",  "pg#",     "dgxs",     "fhhl",
      "mig",        "oem",    "with",        "max",   "laptop",  "mobile",   "embedded",
      "gpu",        "server", "workstation", "nvgpu", "edition", "notebook", "tensor",
      "generation", "module", "developer",   "dev",   "devkit",  "kit",      "engineering",
      "industrial", "shared"};
  for (int i = 0; i < COUNT_OF(details); i++)
    if (starts_with_pattern(text, details[i]))
      return true;
  return false;
}

const char *key_after(const char *key, const char *prefix) {
  return strncmp(key, prefix, strlen(prefix)) ? key : key + strlen(prefix);
}

void spelling_key(const char *spelling, char key[LONGEST_NAME]) {
  int length = 0;
  key[0] = '\0';
  for (const char *at = spelling; *at && length < LONGEST_NAME - 1; at++) {
    bool has_model = *key_after(key, "nvidia");
    if (has_model && is_start_of_word(spelling, at) && starts_with_detail(at))
      return;
    if (is_in_word(*at)) {
      key[length++] = (char)lower(*at);
      key[length] = '\0';
    }
  }
}

typedef struct Piece {
  const char *text;
  int length;
} Piece;

// At the end of the text, its length is 0.
static Piece first_piece(const char *text) {
  while (*text && !is_in_word(*text))
    text++;
  int length = 0;
  while (is_in_word(text[length]) && is_digit(text[length]) == is_digit(text[0]))
    length++;
  return (Piece){text, length};
}

static Piece next_piece(Piece piece) {
  return first_piece(piece.text + piece.length);
}

static bool starts_with_piece(const char *key, Piece piece) {
  for (int i = 0; i < piece.length; i++)
    if (key[i] != lower(piece.text[i]))
      return false;
  return true;
}

// `spent` has a bit for each piece that has been taken or passed over, by its place in the name.
static bool is_made_of_rest(const char *key, const char *name, Match match, uint64_t spent) {
  for (Piece piece = first_piece(name); piece.length; piece = next_piece(piece)) {
    uint64_t bit = UINT64_C(1) << (piece.text - name);
    if (spent & bit)
      continue;
    if (starts_with_piece(key, piece) &&
        is_made_of_rest(key + piece.length, name, match, spent | bit))
      return true;
    if (match == MATCH_ALL)
      return false;
    if (match == MATCH_SOME)
      spent |= bit;
  }
  return !*key;
}

bool key_is_made_of(const char *key, const char *name, Match match) {
  return is_made_of_rest(key, name, match, 0);
}

const char *spelling_find_profile(const char *spelling) {
  static const char *const profiles[] = {"-#", "-#a", "-#b", "-#b#", "-#c", "-#cme", "-#q"};
  const char *first_digit = spelling + strcspn(spelling, "0123456789");
  for (const char *at = first_digit; *at; at++)
    for (int i = 0; i < COUNT_OF(profiles); i++)
      if (starts_with_pattern(at, profiles[i]) && !strchr(at, ' '))
        return at;
  return NULL;
}

static bool starts_with_letters(const char *text, const char *word, int length) {
  for (int i = 0; i < length; i++) {
    text += strspn(text, " ");
    if (lower(*text) != lower(word[i]))
      return false;
    text++;
  }
  return true;
}

bool spelling_mentions(const char *spelling, const char *word, int length) {
  for (const char *at = spelling; *at; at++)
    if (is_start_of_word(spelling, at) && starts_with_letters(at, word, length))
      return true;
  return false;
}
