// Prints the rules that no line of a PTX file depends on, so that a rule cannot go untested.
#include "isa/check/rule_index.h"
#include "tools/lib/call/file.h"

#include <stdio.h>

static Legality legality_without(const Rules *found, const Rule *left_out) {
  Legality legality = legality_everywhere();
  for (int i = 0; i < found->count; i++) {
    Legality of_rule = legality_of_rule(found->items[i]);
    if (found->items[i] != left_out)
      legality_narrow(&legality, &of_rule);
  }
  return legality;
}

// Whether some header that can be written is legal under one and not the other.
static bool differ(const Legality *a, const Legality *b) {
  for (int i = 0; i < TARGET_COUNT; i++)
    for (int version = targets[i].ptx_version; version < 100; version++)
      if ((a->on[i].first <= version && version <= a->on[i].last) !=
          (b->on[i].first <= version && version <= b->on[i].last))
        return true;
  return false;
}

static void mark(bool *decides, const Rules *found) {
  Legality whole = legality_without(found, NULL);
  for (int i = 0; i < found->count; i++) {
    const Rule *rule = found->items[i];
    Legality rest = legality_without(found, rule);
    bool is_a_need = rule->kind == RULE_NEED || rule->kind == RULE_REMOVED;
    decides[rule - rules] |= !is_a_need || differ(&whole, &rest);
  }
}

static void mark_function(RuleIndex *index, bool *decides, const PtxFunction *function) {
  for (int i = 0; i < function->instructions.count; i++) {
    const PtxInstruction *instruction = &function->instructions.items[i];
    mark(decides, rules_of_instruction(index, instruction));
    for (int j = 0; j < instruction->operands.count; j++)
      if (instruction->operands.items[j].kind == PTX_OPERAND_SPECIAL)
        mark(decides, rules_of_name(index, instruction->operands.items[j].name));
  }
}

static void print_idle(Arena *arena, const PtxModule *module) {
  RuleIndex index = {.arena = arena};
  bool *decides = ARENA_ARRAY(arena, bool, rule_count);
  for (int i = 0; i < module->notes.count; i++)
    mark(decides, rules_of_note(&index, &module->notes.items[i]));
  for (int i = 0; i < module->variables.count; i++)
    mark(decides, rules_of_name(&index, module->variables.items[i]->type));
  for (int i = 0; i < module->functions.count; i++)
    mark_function(&index, decides, module->functions.items[i]);
  for (int i = 0; i < rule_count; i++)
    if (!decides[i])
      puts(rules[i].pattern);
}

int main(int count, char **arguments) {
  Arena arena = {0};
  Text text = {.arena = &arena};
  const PtxModule *module = NULL;
  if (count == 2 && !text_read_file(arguments[1], &text)) {
    Source source = {arguments[1], text_string(&text), text.length};
    module = ptx_read(&(Diagnostics){.arena = &arena, .source = &source});
  }
  if (module)
    print_idle(&arena, module);
  arena_free(&arena);
  return !module;
}
