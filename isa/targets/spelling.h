// Compares a GPU's name as someone spelt it with the names in the tables.
#ifndef ISA_TARGETS_SPELLING_H
#define ISA_TARGETS_SPELLING_H

#include <stdbool.h>

enum { LONGEST_NAME = 64 };

// A spelling's key is its letters and digits, in lower case, without the details that follow the
// model: "NVIDIA A100-SXM4-80GB" has the key "nvidiaa100".
void spelling_key(const char *spelling, char key[LONGEST_NAME]);

// The whole key, if it does not start so.
const char *key_after(const char *key, const char *prefix);

// A name's pieces are its runs of letters and of digits. Of "RTX 3090 Ti", the key "rtx3090ti" has
// all, "3090ti" has some, and "ti3090" has some in another order.
typedef enum Match { MATCH_ALL, MATCH_SOME, MATCH_SOME_IN_ANY_ORDER } Match;

bool key_is_made_of(const char *key, const char *name, Match match);

// Where a virtual GPU's profile starts, as the "-3-40C" of "GRID A100D-3-40C": its slices, if it
// has any, its memory and its series. Null if the spelling does not end with one.
const char *spelling_find_profile(const char *spelling);

// Whether a word of the spelling starts with this one, in any case and with any spaces inside it:
// "a100 40 gb" mentions "40GB".
bool spelling_mentions(const char *spelling, const char *word, int length);

#endif
