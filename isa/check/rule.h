// The rules of legality for all of PTX, which are in rules/*.def, and how one is matched.
//
// A pattern is opcodes and then terms, separated by spaces. '|' separates choices, '*' is any
// opcode, and '#' is any number.
//   a|b     one of these modifiers is there      !a|b    none is
//   [a|b]   one may be                           @1:k    operand 1 is of kind k; -1 is the last
//
// Needs are targets and then a version, of which either may be absent; ", " separates choices.
// "sm_80" is that target or any later, "sm_100f" the `a` and `f` targets of the family from that
// one on, and "sm_90a" that one alone.
#ifndef ISA_CHECK_RULE_H
#define ISA_CHECK_RULE_H

#include "isa/ptx/reader.h"
#include "isa/targets/target.h"

typedef enum RuleKind {
  RULE_FORM,    // An instruction is the first form that accounts for all of its modifiers.
  RULE_NEED,    // What a name, a construct or a part of an instruction needs.
  RULE_REMOVED, // Illegal where its needs are met.
  RULE_NEVER,   // Parts of a form that do not go together.
  RULE_SLOW,    // Emulated on a GPU without `feature`, or on all if that is FEATURE_NONE.
} RuleKind;

typedef enum RuleSubject {
  SUBJECT_INSTRUCTION,
  SUBJECT_NAME,      // A special register, a directive or a variable's type.
  SUBJECT_CONSTRUCT, // Its pattern is the phrase by which the reader notes it.
} RuleSubject;

typedef struct Rule {
  RuleSubject subject;
  RuleKind kind;
  Feature feature;
  const char *pattern, *needs;
  const char *advice; // What to do where the target falls short; or why it is slow, or never legal.
} Rule;

extern const Rule rules[];
extern const int rule_count;

// For each of `targets`, the first and last `.version` that serve. None does if first > last.
typedef struct VersionRange {
  int first, last;
} VersionRange;

typedef struct Legality {
  VersionRange on[TARGET_COUNT];
} Legality;

Legality legality_everywhere(void);
Legality legality_of_rule(const Rule *rule);
void legality_narrow(Legality *legality, const Legality *other);

// A GTX 16 card counts as sm_75.
VersionRange legality_on(const Legality *legality, const Target *target);

// Or name, or phrase.
bool rule_has_opcode(const Rule *rule, const char *opcode);

// `option` is one more word for the rules that are not forms, or null.
bool rule_has_modifiers(const Rule *rule, const PtxInstruction *instruction, const char *option);

// The terms that the last function leaves out.
bool rule_has_operands(const Rule *rule, const PtxInstruction *instruction);

// Whether any term of the pattern lists a modifier.
bool rule_mentions(const Rule *rule, const char *modifier);

#endif
