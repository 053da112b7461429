// What to write in place of the habits of Triton, NumPy, Python and C. These are looked up only for
// a source that is already in error, so none of the words is reserved.
#ifndef FRONTEND_HABITS_H
#define FRONTEND_HABITS_H

#include "support/text.h"

// Where a word was met.
typedef enum HabitKind {
  HABIT_TOKEN,     // Where the grammar has no place for it: `**`, `and`.
  HABIT_PREFIX,    // Before an operand: `not`.
  HABIT_STATEMENT, // At the start of what is no statement or definition: `while`, `def`.
  HABIT_ITERABLE,  // After `for i in`: `range`.
  HABIT_NAME,      // As an unknown name: `None`.
  HABIT_CALL,      // As an unknown function: `program_id`.
  HABIT_MEMBER,    // After a value and a dot: `shape`.
  HABIT_TUPLE,     // As a function that is given a tuple or a list: `zeros`.
} HabitKind;

// The way out, or null if the word is no known habit.
const char *habit_advice(HabitKind kind, const char *word);

// The built-in or the type that others know by this name; or null.
const char *habit_synonym(const char *word);

// The import that brings in this name; or null if no standard file defines it.
const char *habit_standard_import(Arena *arena, const char *name);

// The whole message for `owner.member`.
const char *habit_of_member(Arena *arena, const char *owner, const char *member);

// A warning for a comment that is meant for C's preprocessor; or null.
const char *habit_of_comment(const char *comment, size_t length);

#endif
