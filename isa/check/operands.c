// Holds each variable in an address to its instruction's state space, and refuses a write to what
// is read-only, as ptxas does. Nothing is known of an address in a register.
#include "isa/check/operands.h"

#include <string.h>

// The state spaces among an instruction's modifiers. A copy names its destination's first.
typedef struct NamedSpaces {
  PtxSpace items[2];
  int count;
} NamedSpaces;

static bool has_opcode(const PtxInstruction *instruction, const char *opcode) {
  return !strcmp(instruction->opcode, opcode);
}

static bool has_modifier(const PtxInstruction *instruction, const char *modifier) {
  for (int i = 0; i < instruction->modifiers.count; i++)
    if (!strcmp(instruction->modifiers.items[i], modifier))
      return true;
  return false;
}

// Besides .local, ptxas lets a number stand in a fence and in some addresses of tensor memory.
static bool takes_number_as_address(const PtxInstruction *instruction) {
  return has_modifier(instruction, "local") || has_opcode(instruction, "fence") ||
         has_opcode(instruction, "tcgen05");
}

// "shared" and "shared::cta" both name PTX_SPACE_SHARED.
static bool names_space(const char *modifier, PtxSpace space) {
  const char *name = ptx_space_names[space] + strlen(".");
  return strcspn(modifier, ":") == strlen(name) && !strncmp(modifier, name, strlen(name));
}

static NamedSpaces named_spaces(const PtxInstruction *instruction) {
  NamedSpaces named = {0};
  for (int i = 0; i < instruction->modifiers.count; i++)
    for (PtxSpace space = PTX_SPACE_GLOBAL; space < PTX_SPACE_COUNT; space++)
      if (named.count < COUNT_OF(named.items) &&
          names_space(instruction->modifiers.items[i], space))
        named.items[named.count++] = space;
  if (!named.count && has_opcode(instruction, "mbarrier"))
    named.items[named.count++] = PTX_SPACE_SHARED;
  return named;
}

// What is wrong with operand `index` being the address of `variable`, or null.
static const char *fault_of_space(Arena *arena, const PtxInstruction *instruction, int index,
                                  const PtxVariable *variable) {
  NamedSpaces named = named_spaces(instruction);
  const char *home = ptx_space_names[variable->space];
  if (!named.count) {
    bool is_reached = variable->space != PTX_SPACE_CONST && variable->space != PTX_SPACE_PARAM;
    return is_reached ? NULL
                      : arena_format(arena, "is in %s, which the instruction must name", home);
  }
  PtxSpace wanted = named.items[0];
  if (named.count > 1) // After a copy's two addresses comes its barrier's.
    wanted = index < named.count ? named.items[index] : PTX_SPACE_SHARED;
  if (variable->space == wanted)
    return NULL;
  return arena_format(arena, "is in %s, another state space than the instruction's %s", home,
                      ptx_space_names[wanted]);
}

static bool is_argument(const PtxVariable *variable) {
  return variable->space == PTX_SPACE_PARAM && variable->role == PTX_ROLE_VARIABLE;
}

static const char *fault_of_parameter(const PtxInstruction *instruction,
                                      const PtxVariable *variable) {
  bool is_input =
      variable->role == PTX_ROLE_KERNEL_PARAMETER || variable->role == PTX_ROLE_PARAMETER;
  if (is_input && has_opcode(instruction, "st"))
    return "is a parameter, which is read-only";
  if (variable->role == PTX_ROLE_RESULT && has_opcode(instruction, "ld"))
    return "is the function's result, which is write-only";
  if (variable->role == PTX_ROLE_KERNEL_PARAMETER && has_modifier(instruction, "param::func"))
    return "is a kernel's parameter; use .param::entry";
  if (is_argument(variable) && has_opcode(instruction, "st") &&
      instruction->guard.kind != PTX_OPERAND_NONE)
    return "is a call's argument, so its store cannot have a predicate";
  return NULL;
}

static void check_address(Diagnostics *diagnostics, const PtxInstruction *instruction, int index) {
  const PtxOperand *operand = &instruction->operands.items[index];
  bool is_plain_address = operand->kind == PTX_OPERAND_ADDRESS && operand->items.count == 1;
  if (operand->kind == PTX_OPERAND_ADDRESS && operand->items.count)
    operand = &operand->items.items[0];
  else if (!has_opcode(instruction, "cvta") && !has_opcode(instruction, "mapa"))
    return;
  if (operand->kind == PTX_OPERAND_INTEGER && is_plain_address &&
      !takes_number_as_address(instruction))
    diagnose(diagnostics, SEVERITY_ERROR, operand->location,
             "only in .local can an address be a number; put it in a register");
  const PtxVariable *variable = operand->variable;
  if (!variable || variable->space == PTX_SPACE_REGISTER || ptx_is_opaque(variable->type))
    return;
  const char *fault = fault_of_space(diagnostics->arena, instruction, index, variable);
  if (!fault)
    fault = fault_of_parameter(instruction, variable);
  if (!fault && has_opcode(instruction, "cvta") && has_modifier(instruction, "to"))
    fault = "is no generic address; use mov";
  if (fault)
    diagnose(diagnostics, SEVERITY_ERROR, operand->location, "'%s' %s", variable->name, fault);
}

// Of an instruction with several operands, the first is written, unless it is an address.
static void check_destination(Diagnostics *diagnostics, const PtxInstruction *instruction) {
  if (instruction->operands.count < 2 || has_opcode(instruction, "bar") ||
      has_opcode(instruction, "barrier") || has_opcode(instruction, "call"))
    return;
  const PtxOperand *operand = &instruction->operands.items[0];
  if (operand->kind == PTX_OPERAND_SPECIAL)
    diagnose(diagnostics, SEVERITY_ERROR, operand->location, "'%s' is read-only", operand->name);
  else if (operand->variable && operand->variable->space != PTX_SPACE_REGISTER)
    diagnose(diagnostics, SEVERITY_ERROR, operand->location,
             "'%s' is in %s, but a destination must be a register", operand->name,
             ptx_space_names[operand->variable->space]);
}

static void check_special_registers(Diagnostics *diagnostics, const PtxFunction *function,
                                    const PtxInstruction *instruction) {
  for (int i = 0; i < instruction->operands.count; i++) {
    const PtxOperand *operand = &instruction->operands.items[i];
    if (operand->kind == PTX_OPERAND_SPECIAL && strstr(operand->name, "%perctamemory") &&
        !ptx_find_directive(function, "minperctamemory"))
      diagnose(diagnostics, SEVERITY_ERROR, operand->location,
               "'%s' needs a kernel with .minperctamemory", operand->name);
  }
}

void check_operands(Diagnostics *diagnostics, const PtxFunction *function) {
  for (int i = 0; i < function->instructions.count; i++) {
    const PtxInstruction *instruction = &function->instructions.items[i];
    for (int j = 0; j < instruction->operands.count; j++)
      check_address(diagnostics, instruction, j);
    check_destination(diagnostics, instruction);
    check_special_registers(diagnostics, function, instruction);
  }
}
