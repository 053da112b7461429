// Matches patterns and reads needs, both in place. The rules are from the "PTX ISA Notes" and
// "Target ISA Notes" of the PTX manual 9.2, or from ptxas where that is stricter. What later
// versions add is from their release notes and from ptxas 13.5.
#include "isa/check/rule.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Rule rules[] = {
#define ROW(subject, kind, feature, ...)                                                           \
  {SUBJECT_##subject, RULE_##kind, FEATURE_##feature, __VA_ARGS__},
#define FORM(pattern, needs, advice) ROW(INSTRUCTION, FORM, BASE, pattern, needs, advice)
#define RULE(pattern, needs, advice) ROW(INSTRUCTION, NEED, BASE, pattern, needs, advice)
#define REMOVED(pattern, from, advice) ROW(INSTRUCTION, REMOVED, BASE, pattern, from, advice)
#define NEVER(pattern, why) ROW(INSTRUCTION, NEVER, BASE, pattern, "", why)
#define SLOW(pattern, feature, why) ROW(INSTRUCTION, SLOW, feature, pattern, "", why)
#define NAME(pattern, needs, advice) ROW(NAME, NEED, BASE, pattern, needs, advice)
#define REMOVED_NAME(pattern, from, advice) ROW(NAME, REMOVED, BASE, pattern, from, advice)
#define CONSTRUCT(phrase, needs, advice) ROW(CONSTRUCT, NEED, BASE, phrase, needs, advice)
#define REMOVED_CONSTRUCT(phrase, from, advice) ROW(CONSTRUCT, REMOVED, BASE, phrase, from, advice)
#include "isa/check/rules/words.def"

#include "isa/check/rules/arithmetic.def"
#include "isa/check/rules/control.def"
#include "isa/check/rules/directives.def"
#include "isa/check/rules/matrix.def"
#include "isa/check/rules/memory.def"
};

const int rule_count = COUNT_OF(rules);

Legality legality_everywhere(void) {
  Legality legality;
  for (int i = 0; i < TARGET_COUNT; i++)
    legality.on[i] = (VersionRange){0, INT_MAX};
  return legality;
}

static bool admits(int number, char suffix, const Target *target) {
  if (suffix == 'a')
    return target->is_specific && target_number(target) == number;
  if (suffix == 'f' &&
      (target->major != number / 10 || !(target->is_specific || target->is_family)))
    return false;
  return target_number(target) >= number;
}

// Lowers the first version of each target that one choice of needs admits. Returns the next choice.
static const char *read_choice(const char *needs, int first[TARGET_COUNT]) {
  bool is_admitted[TARGET_COUNT] = {0}, has_targets = false;
  while (*needs == 's') {
    char *end;
    int number = (int)strtol(needs + strlen("sm_"), &end, 10);
    for (int i = 0; i < TARGET_COUNT; i++)
      is_admitted[i] |= admits(number, *end, &targets[i]);
    has_targets = true;
    needs = end + strspn(end, "af ");
  }
  int version = *needs && *needs != ',' ? 10 * (needs[0] - '0') + needs[2] - '0' : 0;
  for (int i = 0; i < TARGET_COUNT; i++)
    if ((is_admitted[i] || !has_targets) && version < first[i])
      first[i] = version;
  needs = strchr(needs, ',');
  return needs ? needs + strlen(", ") : NULL;
}

Legality legality_of_rule(const Rule *rule) {
  int first[TARGET_COUNT];
  for (int i = 0; i < TARGET_COUNT; i++)
    first[i] = INT_MAX;
  for (const char *needs = rule->needs; needs;)
    needs = read_choice(needs, first);
  Legality legality;
  for (int i = 0; i < TARGET_COUNT; i++)
    legality.on[i] = rule->kind == RULE_REMOVED ? (VersionRange){0, first[i] - 1}
                                                : (VersionRange){first[i], INT_MAX - 1};
  return legality;
}

void legality_narrow(Legality *legality, const Legality *other) {
  for (int i = 0; i < TARGET_COUNT; i++) {
    VersionRange *range = &legality->on[i];
    range->first = range->first > other->on[i].first ? range->first : other->on[i].first;
    range->last = range->last < other->on[i].last ? range->last : other->on[i].last;
  }
}

VersionRange legality_on(const Legality *legality, const Target *target) {
  if (target->lacks_tensor_cores)
    target = target_of_capability(target->major, target->minor);
  return legality->on[target - targets];
}

static bool ends_choice(char c) {
  return !c || c == '|' || c == ' ' || c == ']';
}

// Whether `word` is the one choice that starts at `choice`.
static bool spells(const char *choice, const char *word) {
  for (; !ends_choice(*choice); choice++) {
    size_t digits = *choice == '#' ? strspn(word, "0123456789") : 0;
    if (digits)
      word += digits;
    else if (*choice != '#' && *choice == *word)
      word++;
    else
      return false;
  }
  return !*word;
}

// Whether `word` is among the choices that start at `term`.
static bool is_choice(const char *term, const char *word) {
  while (!spells(term, word)) {
    while (!ends_choice(*term))
      term++;
    if (*term != '|')
      return false;
    term++;
  }
  return true;
}

static const char *next_term(const char *term) {
  const char *space = strchr(term, ' ');
  return space ? space + 1 : NULL;
}

bool rule_has_opcode(const Rule *rule, const char *opcode) {
  if (rule->subject == SUBJECT_CONSTRUCT)
    return !strcmp(rule->pattern, opcode);
  return *rule->pattern == '*' || is_choice(rule->pattern, opcode);
}

enum { MOST_MODIFIERS = 32 };

// Of two types or two state spaces, the first is the destination's.
static bool keep_their_order(const char *a, const char *b) {
  return (is_choice(TYPES, a) && is_choice(TYPES, b)) ||
         (is_choice(SPACES, a) && is_choice(SPACES, b));
}

// Takes the first modifier that is left and fits the term, unless it passes one that must lead it.
static bool take_modifier(const char *term, const PtxInstruction *instruction, bool *is_taken) {
  for (int i = 0; i < instruction->modifiers.count; i++) {
    const char *const *modifiers = instruction->modifiers.items;
    if (is_taken[i] || !is_choice(term, modifiers[i]))
      continue;
    for (int j = 0; j < i; j++)
      if (!is_taken[j] && keep_their_order(modifiers[j], modifiers[i]))
        return false;
    is_taken[i] = true;
    return true;
  }
  return false;
}

static bool is_form(const Rule *rule, const PtxInstruction *instruction) {
  bool is_taken[MOST_MODIFIERS] = {0};
  int left = instruction->modifiers.count;
  if (left > MOST_MODIFIERS)
    return false;
  for (const char *term = next_term(rule->pattern); term; term = next_term(term)) {
    bool is_optional = *term == '[';
    if (take_modifier(term + is_optional, instruction, is_taken))
      left--;
    else if (!is_optional)
      return false;
  }
  return !left;
}

static bool has_one_of(const char *choices, const PtxInstruction *instruction, const char *option) {
  for (int i = 0; i < instruction->modifiers.count; i++)
    if (is_choice(choices, instruction->modifiers.items[i]))
      return true;
  return option && is_choice(choices, option);
}

bool rule_has_modifiers(const Rule *rule, const PtxInstruction *instruction, const char *option) {
  if (rule->kind == RULE_FORM)
    return is_form(rule, instruction);
  for (const char *term = next_term(rule->pattern); term && *term != '@'; term = next_term(term)) {
    bool is_negated = *term == '!';
    const char *choices = is_negated ? term + 1 : term;
    if (has_one_of(choices, instruction, option) == is_negated)
      return false;
  }
  return true;
}

// An address is of the kind of its base.
static bool is_of_kind(const PtxOperand *operand, const char *kinds) {
  if (operand->kind == PTX_OPERAND_ADDRESS && operand->items.count)
    operand = &operand->items.items[0];
  const PtxVariable *variable = operand->variable;
  char number[24];
  if (is_choice(kinds, "any"))
    return true;
  switch (operand->kind) {
  case PTX_OPERAND_PAIR: return is_choice(kinds, "pair");
  case PTX_OPERAND_SINK: return is_choice(kinds, "sink");
  case PTX_OPERAND_FUNCTION: return operand->function->is_entry && is_choice(kinds, "kernel");
  case PTX_OPERAND_VARIABLE:
    return variable->space == PTX_SPACE_REGISTER &&
           (is_choice(kinds, "register") ||
            (variable->element_bytes == 4 && is_choice(kinds, "b32")) ||
            (!strcmp(variable->type, "pred") && is_choice(kinds, "predicate")));
  case PTX_OPERAND_INTEGER:
    snprintf(number, sizeof number, "%llu", (unsigned long long)operand->bits);
    return is_choice(kinds, number);
  default: return false;
  }
}

bool rule_has_operands(const Rule *rule, const PtxInstruction *instruction) {
  const char *term = strchr(rule->pattern, '@');
  if (!term)
    return true;
  char *colon;
  long index = strtol(term + 1, &colon, 10), count = instruction->operands.count;
  if (index < 0)
    index += count;
  return index >= 0 && index < count && is_of_kind(&instruction->operands.items[index], colon + 1);
}

bool rule_mentions(const Rule *rule, const char *modifier) {
  for (const char *term = next_term(rule->pattern); term; term = next_term(term))
    if (is_choice(term + (*term == '['), modifier))
      return true;
  return false;
}
