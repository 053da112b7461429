// What people mean by a name: a target, a family, a chip or a GPU.
#ifndef ISA_TARGETS_GPUS_H
#define ISA_TARGETS_GPUS_H

#include "isa/targets/spelling.h"
#include "isa/targets/target.h"
#include "support/text.h"

// Models of one brand and target. The lists are separated by ", ".
typedef struct GpuSeries {
  int number;
  bool is_complete; // False if it lacks the tensor cores of its number.
  const char *chips, *brand, *models;
} GpuSeries;

extern const GpuSeries gpu_series[];
extern const int gpu_series_count;

enum { MOST_MEANINGS = 48 };

// Writes `brand`, which may be empty, and the first item of a list, and moves past that item.
// False at the list's end.
bool gpu_next_name(const char *brand, const char **list, char name[LONGEST_NAME]);

typedef struct Meaning {
  const Target *target;
  char name[LONGEST_NAME];
  const char *chips;    // Null unless it is a GPU.
  const char *spelling; // As a list of targets had it, with any details; or null.
} Meaning;

// One for each target that a name may stand for, in ascending order.
typedef struct Meanings {
  Meaning items[MOST_MEANINGS];
  int count;
} Meanings;

void meanings_of(const char *spelling, Meanings *meanings);

// Unless it has that target already.
void meanings_add(Meanings *meanings, const Target *target, const char *name, const char *chips);

// Appends each on a new line, as in "  sm_89    RTX 6000 Ada (Ada)".
void meanings_list(const Meanings *meanings, Text *out);

// Reads `sm_86`, `compute_86`, `86`, `8.6` or a GPU such as "RTX 3060", in any letter case.
// A GPU gives its best target. Null if the name is unknown or ambiguous.
const Target *target_find(const char *spelling);

// Why target_find gives null: the meanings of an ambiguous name, or the nearest to an unknown one.
const char *target_find_error(Arena *arena, const char *spelling);

#endif
