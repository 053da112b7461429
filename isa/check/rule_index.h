// Finds the rules that apply to an instruction or a name. A module repeats few spellings many
// times, so the table is searched once for each.
#ifndef ISA_CHECK_RULE_INDEX_H
#define ISA_CHECK_RULE_INDEX_H

#include "isa/check/rule.h"

typedef LIST(const Rule *) Rules;

// `RuleIndex index = {.arena = arena};`
typedef struct RuleIndex {
  Arena *arena;
  const char *option; // Of `.target`, if it bears on the rules.
  struct RuleEntry *buckets[256];
  Rules found;
} RuleIndex;

// Its form, and then the other rules; none if it has no form. Valid until the next call.
const Rules *rules_of_instruction(RuleIndex *index, const PtxInstruction *instruction);

// For a special register, a directive without its dot, or a type.
const Rules *rules_of_name(RuleIndex *index, const char *name);

const Rules *rules_of_note(RuleIndex *index, const PtxNote *note);

// Why an instruction has no form: its opcode, one of its modifiers, or their combination.
const char *rules_explain_unknown(RuleIndex *index, const PtxInstruction *instruction);

#endif
