// Expressions: names, operators, casts and calls of the file's own functions.
#include "frontend/checker.h"
#include "frontend/limits.h"

#include <string.h>

static Name name_of(const Expression *expression) {
  return (Name){expression->text, expression->location};
}

static bool is_function(const Checker *checker, const char *name) {
  for (int i = 0; builtin_name_at(i); i++)
    if (!strcmp(name, builtin_name_at(i)))
      return true;
  return program_function(checker->program, name) != NULL;
}

Operand check_name(Checker *checker, const Expression *expression) {
  const Binding *binding = scope_find(checker, expression->text);
  if (binding) {
    Operand operand = binding->operand;
    operand.location = expression->location;
    if (binding->auto_name)
      checker->auto_name = binding->auto_name;
    return operand;
  }
  Operand constant = constant_named(expression->text, expression->location);
  if (constant.kind != OPERAND_ERROR)
    return constant;
  if (is_function(checker, expression->text))
    return refuse(checker, expression->location, "`%s` is a function; call it: `%s(...)`",
                  expression->text, expression->text);
  return refuse_unknown(checker, name_of(expression));
}

static Operand compare_types(Checker *checker, const Expression *expression, Operand a, Operand b) {
  if (a.kind == OPERAND_ERROR || b.kind == OPERAND_ERROR)
    return a.kind == OPERAND_ERROR ? a : b;
  if (a.kind != b.kind)
    return refuse(checker, expression->location, "`%s` cannot compare %s with %s", expression->text,
                  describe(checker, a), describe(checker, b));
  bool is_same = a.type.element == b.type.element;
  return constant_of_bool(is_same == (expression->code == OP_EQUAL), expression->location);
}

static Operand check_operator(Checker *checker, const Expression *expression) {
  Opcode code = expression->code;
  Operand operands[2] = {0};
  bool was_moot = checker->is_moot;
  for (int i = 0; i < expression->operands.count; i++) {
    operands[i] = check_expression(checker, expression->operands.items[i]);
    if (!expression->is_logical)
      continue;
    operands[i] = need_condition(checker, operands[i], "an operand of a logical operator");
    bool settles_result =
        operands[i].kind == OPERAND_CONSTANT && operands[i].integer == (code == OP_OR);
    if (settles_result) // As in `true || x`.
      checker->is_moot = true;
  }
  checker->is_moot = was_moot;
  if ((code == OP_EQUAL || code == OP_NOT_EQUAL) &&
      (operands[0].kind == OPERAND_TYPE || operands[1].kind == OPERAND_TYPE))
    return compare_types(checker, expression, operands[0], operands[1]);
  return apply(checker, code, name_of(expression), operands);
}

static Operand check_cast(Checker *checker, const Expression *call, Operand type) {
  if (call->operands.count != 1)
    return refuse(checker, call->location, "a cast takes one argument: `%s(x)`", call->text);
  Operand operand = check_expression(checker, call->operands.items[0]);
  operand = need_data(checker, operand, "what is cast");
  Element element;
  if (!need_element(checker, type, "a cast", &element))
    return (Operand){.kind = OPERAND_ERROR};
  return apply_cast(checker, operand, element, call->location);
}

static bool may_inline(Checker *checker, const Expression *call, const Function *function) {
  int count = function->parameters.count;
  if (call->operands.count != count) {
    refuse(checker, call->location, "`%s` takes %d argument%s, but is given %d", call->text, count,
           count == 1 ? "" : "s", call->operands.count);
    return false;
  }
  for (const Call *outer = checker->call; outer; outer = outer->caller)
    if (outer->function == function) {
      refuse(checker, call->location,
             "`%s` calls itself, and functions cannot be recursive; use a `for` loop", call->text);
      return false;
    }
  if (checker->call && checker->call->depth == MAX_CALL_DEPTH) {
    refuse(checker, call->location, "calls nest more than %d deep", MAX_CALL_DEPTH);
    checker->reporter.has_stopped = true;
    return false;
  }
  return true;
}

static Operand inline_function(Checker *checker, const Expression *call, const Function *function) {
  int first = checker->arguments.count;
  for (int i = 0; i < call->operands.count; i++)
    LIST_PUSH(checker->arena, &checker->arguments,
              check_expression(checker, call->operands.items[i]));
  checker->arguments.count = first; // They stay as they are until the next call.
  if (!may_inline(checker, call, function))
    return (Operand){.kind = OPERAND_ERROR};
  const Binding *outer = checker->newest;
  int errors_before = checker->reporter.error_count;
  Call frame = {function, checker->call, checker->call ? checker->call->depth + 1 : 1};
  checker->call = &frame;
  for (int i = 0; i < call->operands.count; i++)
    scope_declare(checker, function->parameters.items[i], BINDING_PARAMETER,
                  checker->arguments.items[first + i]);
  check_statements(checker, function->body);
  Operand result = check_expression(checker, function->result);
  scope_close(checker, outer);
  checker->call = frame.caller;
  if (checker->reporter.error_count > errors_before && !checker->reporter.has_stopped)
    diagnose(checker->reporter.diagnostics, SEVERITY_NOTE, call->location,
             "in `%s`, as called from here", call->text);
  return result;
}

static Operand check_call(Checker *checker, const Expression *call) {
  if (!scope_find(checker, call->text)) {
    const Function *function = program_function(checker->program, call->text);
    Operand result;
    if (function)
      return inline_function(checker, call, function);
    if (check_builtin(checker, call, &result))
      return result;
  }
  Operand callee = check_name(checker, call);
  if (callee.kind == OPERAND_TYPE)
    return check_cast(checker, call, callee);
  for (int i = 0; i < call->operands.count; i++)
    check_expression(checker, call->operands.items[i]);
  if (callee.kind == OPERAND_ERROR)
    return callee;
  const char *way_out = "";
  if (is_function(checker, call->text))
    way_out = "; rename it: it hides the function";
  else if (callee.kind == OPERAND_TENSOR)
    way_out = "; a slice has square brackets";
  return refuse(checker, call->location, "`%s` is %s and cannot be called%s", call->text,
                describe(checker, callee), way_out);
}

Operand check_expression(Checker *checker, const Expression *expression) {
  Operand result = {.kind = OPERAND_ERROR};
  if (enter(checker, expression->location)) {
    switch (expression->kind) {
    case EXPRESSION_NUMBER:
      result = constant_of_number(expression->number, expression->start);
      break;
    case EXPRESSION_NAME: result = check_name(checker, expression); break;
    case EXPRESSION_UNARY:
    case EXPRESSION_BINARY: result = check_operator(checker, expression); break;
    case EXPRESSION_CALL: result = check_call(checker, expression); break;
    case EXPRESSION_SLICE: result = check_slice(checker, expression); break;
    }
    leave(checker);
  }
  result.location = expression->start;
  return result;
}
