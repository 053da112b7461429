// A hash table from spellings to rules. A bare opcode or name is a key too, under its own kind.
#include "isa/check/rule_index.h"

#include <string.h>

typedef enum KeyKind { KEY_OPCODE, KEY_NAME, KEY_CONSTRUCT, KEY_SPELLING } KeyKind;

typedef struct RuleEntry {
  KeyKind kind;
  PtxInstruction key;
  Rules rules;
  bool is_filled;
  struct RuleEntry *next;
} RuleEntry;

static unsigned hash_word(unsigned hash, const char *word) {
  for (; *word; word++)
    hash = 31 * hash + (unsigned char)*word;
  return hash;
}

static bool is_spelt_alike(const PtxInstruction *a, const PtxInstruction *b) {
  if (a->modifiers.count != b->modifiers.count || strcmp(a->opcode, b->opcode) != 0)
    return false;
  for (int i = 0; i < a->modifiers.count; i++)
    if (strcmp(a->modifiers.items[i], b->modifiers.items[i]) != 0)
      return false;
  return true;
}

static RuleEntry *entry_of(RuleIndex *index, KeyKind kind, const PtxInstruction *key) {
  unsigned hash = hash_word(0, key->opcode);
  for (int i = 0; i < key->modifiers.count; i++)
    hash = hash_word(hash, key->modifiers.items[i]);
  RuleEntry **link = &index->buckets[hash % COUNT_OF(index->buckets)];
  while (*link && ((*link)->kind != kind || !is_spelt_alike(&(*link)->key, key)))
    link = &(*link)->next;
  if (!*link)
    *link = arena_copy(index->arena, &(RuleEntry){.kind = kind, .key = *key}, sizeof(RuleEntry));
  return *link;
}

static const Rules *rules_of_word(RuleIndex *index, KeyKind kind, const char *word) {
  static const RuleSubject subjects[] = {[KEY_OPCODE] = SUBJECT_INSTRUCTION,
                                         [KEY_NAME] = SUBJECT_NAME,
                                         [KEY_CONSTRUCT] = SUBJECT_CONSTRUCT};
  RuleEntry *entry = entry_of(index, kind, &(PtxInstruction){.opcode = word});
  if (entry->is_filled)
    return &entry->rules;
  for (int i = 0; i < rule_count; i++)
    if (rules[i].subject == subjects[kind] && rule_has_opcode(&rules[i], word))
      LIST_PUSH(index->arena, &entry->rules, &rules[i]);
  entry->is_filled = true;
  return &entry->rules;
}

const Rules *rules_of_name(RuleIndex *index, const char *name) {
  size_t length = strcspn(name, ".");
  return rules_of_word(index, KEY_NAME,
                       name[length] ? arena_string(index->arena, name, length) : name);
}

const Rules *rules_of_note(RuleIndex *index, const PtxNote *note) {
  return rules_of_word(index, note->is_construct ? KEY_CONSTRUCT : KEY_NAME, note->text);
}

static const Rule *first_form(const Rules *candidates, const PtxInstruction *instruction) {
  for (int i = 0; i < candidates->count; i++) {
    const Rule *rule = candidates->items[i];
    if (rule->kind == RULE_FORM && rule_has_modifiers(rule, instruction, NULL))
      return rule;
  }
  return NULL;
}

// With the spelling's form, and then the other rules that apply. With none if it has no form.
static void fill(RuleIndex *index, RuleEntry *entry) {
  const Rules *candidates = rules_of_word(index, KEY_OPCODE, entry->key.opcode);
  const Rule *form = first_form(candidates, &entry->key);
  entry->is_filled = true;
  if (!form)
    return;
  LIST_PUSH(index->arena, &entry->rules, form);
  for (int i = 0; i < candidates->count; i++) {
    const Rule *rule = candidates->items[i];
    if (rule->kind != RULE_FORM && rule_has_modifiers(rule, &entry->key, index->option))
      LIST_PUSH(index->arena, &entry->rules, rule);
  }
}

const Rules *rules_of_instruction(RuleIndex *index, const PtxInstruction *instruction) {
  RuleEntry *entry = entry_of(index, KEY_SPELLING, instruction);
  if (!entry->is_filled)
    fill(index, entry);
  index->found.count = 0;
  for (int i = 0; i < entry->rules.count; i++)
    if (rule_has_operands(entry->rules.items[i], instruction))
      LIST_PUSH(index->arena, &index->found, entry->rules.items[i]);
  return &index->found;
}

static bool has_form_with(const Rules *candidates, const char *modifier) {
  for (int i = 0; i < candidates->count; i++)
    if (candidates->items[i]->kind == RULE_FORM &&
        (!modifier || rule_mentions(candidates->items[i], modifier)))
      return true;
  return false;
}

const char *rules_explain_unknown(RuleIndex *index, const PtxInstruction *instruction) {
  const char *opcode = instruction->opcode;
  const Rules *candidates = rules_of_word(index, KEY_OPCODE, opcode);
  if (!has_form_with(candidates, NULL))
    return arena_format(index->arena, "the PTX manual has no '%s'", opcode);
  for (int i = 0; i < instruction->modifiers.count; i++)
    if (!has_form_with(candidates, instruction->modifiers.items[i]))
      return arena_format(index->arena, "the PTX manual gives %s no '.%s'", opcode,
                          instruction->modifiers.items[i]);
  return arena_format(index->arena, "the PTX manual gives %s no form with just these modifiers",
                      opcode);
}
