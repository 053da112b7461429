// Holds variables to their state spaces, and a function's directives to one another, as ptxas does.
#include "isa/check/declarations.h"

#include <string.h>

enum { WIDEST_VECTOR_BYTES = 16 };

static bool is_loaded_with_module(const PtxVariable *variable) {
  return variable->space == PTX_SPACE_GLOBAL || variable->space == PTX_SPACE_CONST;
}

// These say what is wrong with a variable, or give null.

static const char *fault_of_role(const PtxVariable *variable, const PtxFunction *function) {
  bool is_in_param = variable->space == PTX_SPACE_PARAM;
  if (!function && is_in_param)
    return "is in .param, so it belongs in a function";
  if (variable->role == PTX_ROLE_KERNEL_PARAMETER && !is_in_param)
    return "is a kernel's parameter, so it must be in .param";
  if (variable->role != PTX_ROLE_VARIABLE && !is_in_param && variable->space != PTX_SPACE_REGISTER)
    return "is a parameter, so it must be in .param or .reg";
  if (variable->role == PTX_ROLE_RESULT && is_in_param && function && function->results.count > 1)
    return "is one of several results, so it must be in .reg";
  if (variable->bytes || variable->is_extern)
    return NULL;
  bool is_last_parameter = function && variable->role == PTX_ROLE_PARAMETER &&
                           variable == function->parameters.items[function->parameters.count - 1];
  return is_last_parameter ? NULL
                           : "needs a size, unless it is .extern or the last parameter of a .func";
}

static const char *fault_of_type(const PtxVariable *variable) {
  bool is_register = variable->space == PTX_SPACE_REGISTER;
  if (!strcmp(variable->type, "pred") && (!is_register || variable->lanes > 1))
    return "is a predicate, so it must be a scalar in .reg";
  if (is_register && variable->is_array)
    return "is an array, so it cannot be in .reg";
  if (variable->lanes * variable->element_bytes > WIDEST_VECTOR_BYTES)
    return "is a vector of more than 128 bits";
  bool is_packed = variable->lanes > 1 || !strcmp(variable->type, "f16x2");
  if (variable->space == PTX_SPACE_PARAM && is_packed && !variable->is_array)
    return "is a vector, so it cannot be in .param; use an array of .b8";
  if (ptx_is_opaque(variable->type) && variable->space != PTX_SPACE_GLOBAL &&
      variable->role != PTX_ROLE_KERNEL_PARAMETER)
    return "is a texture, sampler or surface, so it must be in .global or a kernel's parameter";
  return NULL;
}

static const char *fault_of_extras(const PtxVariable *variable) {
  if (variable->attribute && variable->space != PTX_SPACE_GLOBAL)
    return "has an attribute, so it must be in .global";
  if (!variable->initializer.count)
    return NULL;
  if (variable->is_extern)
    return "is .extern, so it cannot have an initial value";
  if (!is_loaded_with_module(variable))
    return "has an initial value, so it must be in .global or .const";
  if (!strncmp(variable->type, "f16", strlen("f16")))
    return "has an initial value, so it must be of bits and not of f16";
  for (int i = 0; i < variable->initializer.count; i++) {
    const PtxVariable *addressed = variable->initializer.items[i].variable;
    if (addressed && !is_loaded_with_module(addressed))
      return "starts as an address, which must be in .global or .const";
  }
  return NULL;
}

static bool has_note(const PtxModule *module, const char *text) {
  for (int i = 0; i < module->notes.count; i++)
    if (!strcmp(module->notes.items[i].text, text))
      return true;
  return false;
}

static const char *fault_under_header(const PtxVariable *variable, const PtxModule *module) {
  if (!strcmp(variable->type, "samplerref") && !has_note(module, "texmode_independent"))
    return "is a sampler, which needs texmode_independent in .target";
  // Before PTX 1.4 a kernel's parameters stood in its body, and from 2.0 those of its calls do.
  bool has_no_use = module->version == 14 || module->version == 15;
  if (has_no_use && variable->space == PTX_SPACE_PARAM && variable->role == PTX_ROLE_VARIABLE)
    return "belongs in the kernel's list of parameters, in this version";
  return NULL;
}

// `function` is null for the module's own.
static void check_variables(Diagnostics *diagnostics, const PtxModule *module,
                            const PtxFunction *function) {
  const PtxVariables *variables = function ? &function->variables : &module->variables;
  for (int i = 0; i < variables->count; i++) {
    const PtxVariable *variable = variables->items[i];
    const char *faults[] = {fault_of_role(variable, function), fault_of_type(variable),
                            fault_of_extras(variable), fault_under_header(variable, module)};
    for (int j = 0; j < COUNT_OF(faults); j++)
      if (faults[j])
        diagnose(diagnostics, SEVERITY_ERROR, variable->location, "'%s' %s", variable->name,
                 faults[j]);
  }
}

static void check_pairs(Diagnostics *diagnostics, const PtxFunction *function) {
  static const struct {
    const char *name, *other;
    bool needs_other; // Or else it excludes the other.
  } pairs[] = {{"reqntid", "maxntid", false},
               {"maxclusterrank", "reqnctapercluster", false},
               {"blocksareclusters", "reqntid", true},
               {"blocksareclusters", "reqnctapercluster", true}};
  for (int i = 0; i < COUNT_OF(pairs); i++) {
    const PtxDirective *directive = ptx_find_directive(function, pairs[i].name);
    bool has_other = ptx_find_directive(function, pairs[i].other);
    if (directive && has_other != pairs[i].needs_other)
      diagnose(diagnostics, SEVERITY_ERROR, directive->location, "'.%s' %s '.%s'", pairs[i].name,
               pairs[i].needs_other ? "needs" : "cannot stand with", pairs[i].other);
  }
}

static void check_directives(Diagnostics *diagnostics, const PtxFunction *function) {
  static const char *const never_zero[] = {"maxnreg", "maxntid", "reqntid", "minnctapersm"};
  for (int i = 0; i < COUNT_OF(never_zero); i++) {
    const PtxDirective *directive = ptx_find_directive(function, never_zero[i]);
    for (int j = 0; directive && j < directive->values.count; j++)
      if (!directive->values.items[j])
        diagnose(diagnostics, SEVERITY_ERROR, directive->location, "'.%s' cannot be 0",
                 directive->name);
  }
  const PtxDirective *no_return = ptx_find_directive(function, "noreturn");
  if (no_return && function->results.count)
    diagnose(diagnostics, SEVERITY_ERROR, no_return->location,
             "a function with results cannot be .noreturn");
  check_pairs(diagnostics, function);
}

void check_declarations(Diagnostics *diagnostics, const PtxModule *module) {
  check_variables(diagnostics, module, NULL);
  for (int i = 0; i < module->functions.count; i++) {
    const PtxFunction *function = module->functions.items[i];
    check_variables(diagnostics, module, function);
    check_directives(diagnostics, function);
  }
}
