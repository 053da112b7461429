// Calls: of the files' functions, which are inlined, of built-ins, and of types, which cast.
#include "frontend/checker.h"

#include <string.h>

static void fill_with_errors(Operand *results, int count, Location location) {
  for (int i = 0; i < count; i++)
    results[i] = (Operand){.kind = OPERAND_ERROR, .location = location};
}

// "1 name", "2 names".
static const char *counted(Checker *checker, int count, const char *noun) {
  return arena_format(checker->arena, "%d %s%s", count, noun, count == 1 ? "" : "s");
}

static void refuse_result_count(Checker *checker, const Expression *call, int count, int wanted) {
  if (!wanted && count == 1)
    refuse(checker, call->location, "the result of `%s` is not used; name it with `let`",
           call->text);
  else if (!wanted)
    refuse(checker, call->location, "the results of `%s` are not used; name them with `let`",
           call->text);
  else if (!count)
    refuse(checker, call->location, "`%s` has no result; call it as a statement", call->text);
  else if (wanted == 1)
    refuse(checker, call->location, "`%s` has %d results; name each, as in `let a, b = %s(...)`",
           call->text, count, call->text);
  else
    refuse(checker, call->location, "`%s` has %s, but %d are needed", call->text,
           counted(checker, count, "result"), wanted);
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
    refuse(checker, call->location, "`%s` takes %s, but is given %d", call->text,
           counted(checker, count, "argument"), call->operands.count);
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

// Whether the function ends in `return other(...)`, and so has whatever results that one has.
static bool passes_results_on(const Checker *checker, const Global *global) {
  ExpressionList results = global->function->results;
  if (results.count != 1 || results.items[0]->kind != EXPRESSION_CALL)
    return false;
  const Global *callee = program_find_from(checker->program, global->file, results.items[0]->text);
  return callee && callee->function;
}

static void note_caller(Diagnostics *diagnostics, const Expression *call) {
  diagnose(diagnostics, SEVERITY_NOTE, call->location, "in `%s`, as called from here", call->text);
}

static void inline_function(Checker *checker, const Expression *call, const Global *global,
                            Operand *results, int count) {
  const Function *function = global->function;
  int first = checker->arguments.count;
  for (int i = 0; i < call->operands.count; i++)
    LIST_PUSH(checker->arena, &checker->arguments,
              check_expression(checker, call->operands.items[i]));
  checker->arguments.count = first; // They stay as they are until the next call.
  if (!may_inline(checker, call, function))
    return;
  if (function->results.count != count && !(count && passes_results_on(checker, global))) {
    refuse_result_count(checker, call, function->results.count, count);
    return;
  }

  const Binding *outer = checker->newest;
  const File *outer_file = checker->file;
  int errors_before = checker->reporter.error_count, held_before = checker->held.error_count;
  Call frame = {function, checker->call, checker->call ? checker->call->depth + 1 : 1};
  checker->call = &frame;
  checker->file = global->file;
  for (int i = 0; i < call->operands.count; i++)
    scope_declare(checker, function->parameters.items[i], BINDING_PARAMETER,
                  checker->arguments.items[first + i]);
  check_statements(checker, function->body);
  check_values(checker, function->results, results, count);
  scope_close(checker, outer);
  checker->file = outer_file;
  checker->call = frame.caller;
  if (checker->reporter.error_count > errors_before && !checker->reporter.has_stopped)
    note_caller(checker->reporter.diagnostics, call);
  if (checker->held.error_count > held_before)
    note_caller(&checker->held, call);
}

// A call of anything but a function of a file.
static Operand check_other_call(Checker *checker, const Expression *call, bool is_hidden) {
  Operand result;
  if (!is_hidden && check_builtin(checker, call, &result)) {
    note_clamp(checker, call, result);
    return result;
  }
  if (!is_hidden && check_debug_call(checker, call))
    return (Operand){.kind = OPERAND_NOTHING, .location = call->location};
  Operand callee = check_name(checker, call);
  if (callee.kind == OPERAND_TYPE)
    return check_cast(checker, call, callee);
  if (callee.kind == OPERAND_ERROR) // Another language's arguments would only get more errors.
    return callee;
  for (int i = 0; i < call->operands.count; i++)
    check_expression(checker, call->operands.items[i]);
  const Global *global = program_find_from(checker->program, checker->file, call->text);
  const char *way_out = "";
  if (is_builtin(call->text) || (global && global->function))
    way_out = "; rename it: it hides the function";
  else if (callee.kind == OPERAND_TENSOR)
    way_out = "; a slice has square brackets";
  return refuse(checker, call->location, "`%s` is %s and cannot be called%s", call->text,
                describe(checker, callee), way_out);
}

void check_call(Checker *checker, const Expression *call, Operand *results, int count) {
  fill_with_errors(results, count, call->start);
  const Global *global = global_find(checker, call->text);
  const Function *function = global ? global->function : NULL;
  bool is_hidden = global || scope_find(checker, call->text);
  // Sources may have another use for this name, beside the statement.
  if (!count && !strcmp(call->text, "atomic_add"))
    is_hidden = function && !function->results.count;
  if (!is_hidden && check_atomic(checker, call, count == 1 ? results : NULL)) {
    if (count > 1)
      refuse_result_count(checker, call, 1, count);
    return;
  }
  if (function) {
    inline_function(checker, call, global, results, count);
    return;
  }
  Operand result = check_other_call(checker, call, is_hidden);
  int given = result.kind != OPERAND_NOTHING;
  if (result.kind == OPERAND_ERROR)
    return;
  if (given != count)
    refuse_result_count(checker, call, given, count);
  else if (count)
    results[0] = result;
}

void check_values(Checker *checker, ExpressionList values, Operand *results, int count) {
  if (values.count == count) {
    for (int i = 0; i < count; i++)
      results[i] = check_expression(checker, values.items[i]);
    return;
  }
  const Expression *first = values.items[0];
  fill_with_errors(results, count, first->start);
  if (values.count > 1 || first->kind != EXPRESSION_CALL) {
    refuse(checker, first->start, "there %s %s, but %s", count == 1 ? "is" : "are",
           counted(checker, count, "name"), counted(checker, values.count, "value"));
  } else if (enter(checker, first->location)) {
    check_call(checker, first, results, count);
    for (int i = 0; i < count; i++)
      results[i].location = first->start;
    leave(checker);
  }
}
