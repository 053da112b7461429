// Statements. A `var` is a name whose SSA value changes; `for` and `if` carry those that they
// assign as their regions' arguments, yields and results.
#include "frontend/checker.h"

#include <string.h>

// A var that a region may assign, and its value before the region.
typedef struct AssignedVar {
  Binding *var;
  Value *before;
} AssignedVar;

typedef LIST(AssignedVar) AssignedVars;

static void assign(Binding *var, Value *value) {
  var->operand.value = value;
  if (!value->name)
    value->name = var->name.text;
}

static Operand start_var(Checker *checker, Operand value) {
  value = need_data(checker, value, "a `var`");
  return value.kind == OPERAND_CONSTANT ? operand_of(value_of(checker, value), value.location)
                                        : value;
}

static void check_declaration(Checker *checker, const Statement *statement) {
  Operand values[MAX_LIST_LENGTH];
  check_values(checker, statement->values, values, statement->names.count);
  for (int i = 0; i < statement->names.count; i++) {
    Name name = statement->names.items[i];
    if (statement->kind == STATEMENT_VAR)
      scope_declare(checker, name, BINDING_VAR, start_var(checker, values[i]));
    else
      scope_declare(checker, name, BINDING_LET, values[i]);
  }
}

static void refuse_assignment(Checker *checker, Name name, const Binding *binding) {
  static const char *const reasons[] = {
      [BINDING_CONSTANT] = "it is a constant; copy it into a `var`",
      [BINDING_DIMENSION] = "it is a dimension; copy it into a `var`",
      [BINDING_PARAMETER] = "it is a parameter; copy it into a `var`",
      [BINDING_INDEX] = "it is an index; copy it into a `var`",
      [BINDING_LET] = "it is a `let`; declare it with `var`",
  };
  const char *reason = "it is not declared here; declare it with `let` or `var`";
  const Global *global = global_find(checker, name.text);
  if (binding && binding->operand.kind == OPERAND_TENSOR)
    reason = "it is a tensor; write to a slice of it, `x[i +: N] = ...`";
  else if (binding)
    reason = reasons[binding->kind];
  else if (global && !global->function)
    reason = reasons[BINDING_CONSTANT];
  else if (scope_is_callers(checker, name.text))
    reason = "a function assigns only to its own `var`s; return the new value";
  refuse(checker, name.location, "cannot assign to `%s`: %s", name.text, reason);
}

// Null after an error.
static Binding *find_assigned(Checker *checker, NameSequence names, int index) {
  Name name = names.items[index];
  for (int i = 0; i < index; i++)
    if (!strcmp(names.items[i].text, name.text)) {
      refuse(checker, name.location, "`%s` is assigned twice here", name.text);
      return NULL;
    }
  Binding *var = scope_find(checker, name.text);
  if (var && var->kind == BINDING_VAR)
    return var;
  refuse_assignment(checker, name, var);
  if (!var) // Later uses would only repeat the news.
    scope_declare(checker, name, BINDING_VAR, (Operand){.kind = OPERAND_ERROR});
  return NULL;
}

static void assign_operand(Checker *checker, Binding *var, Operand value) {
  if (var->operand.kind == OPERAND_ERROR)
    return;
  Operand fitted =
      need_type(checker, value, var->operand.type,
                "a `var` keeps the type and shape that it starts with, so its new value");
  if (fitted.kind != OPERAND_ERROR)
    assign(var, fitted.value);
  if (checker->auto_name)
    var->auto_name = checker->auto_name;
}

// All the values are computed before any `var` changes.
static void check_assignment(Checker *checker, const Statement *statement) {
  int count = statement->names.count;
  Binding *vars[MAX_LIST_LENGTH];
  bool is_sound = true;
  for (int i = 0; i < count; i++) {
    vars[i] = find_assigned(checker, statement->names, i);
    is_sound &= vars[i] != NULL;
  }
  if (!is_sound)
    return;
  Operand values[MAX_LIST_LENGTH];
  check_values(checker, statement->values, values, count);
  for (int i = 0; i < count; i++)
    assign_operand(checker, vars[i], values[i]);
}

// The `if` that is all of this statement's `else`; null if there is none.
static const Statement *else_if(const Statement *statement) {
  StatementList otherwise = statement->otherwise;
  bool is_if = otherwise.count == 1 && otherwise.items[0]->kind == STATEMENT_IF;
  return is_if ? otherwise.items[0] : NULL;
}

static void collect_var(Checker *checker, Name name, AssignedVars *list) {
  Binding *var = scope_find(checker, name.text);
  if (var && var->kind == BINDING_VAR && var->operand.kind == OPERAND_VALUE &&
      var->collected_for != list) {
    var->collected_for = list;
    LIST_PUSH(checker->arena, list, (AssignedVar){var, var->operand.value});
  }
}

static void collect_assigned(Checker *checker, const Statement *statement, AssignedVars *list) {
  for (int i = 0; statement->kind == STATEMENT_ASSIGN && i < statement->names.count; i++)
    collect_var(checker, statement->names.items[i], list);
  for (; statement; statement = else_if(statement)) {
    checker->steps++;
    for (int i = 0; i < statement->body.count; i++)
      collect_assigned(checker, statement->body.items[i], list);
    if (else_if(statement))
      continue;
    for (int i = 0; i < statement->otherwise.count; i++)
      collect_assigned(checker, statement->otherwise.items[i], list);
  }
}

// The vars in scope that the statement's text assigns; a constant `if` may yet spare some.
static AssignedVars assigned_vars(Checker *checker, const Statement *statement) {
  AssignedVars *list = ARENA_NEW(checker->arena, AssignedVars);
  collect_assigned(checker, statement, list);
  return *list;
}

static void check_block(Checker *checker, StatementList statements) {
  const Binding *outer = checker->newest;
  check_statements(checker, statements);
  scope_close(checker, outer);
}

// Ends a region with a yield of each var's final value, and goes on after the region's op.
static void close_region(Checker *checker, Block *region, AssignedVars carried) {
  Builder end = builder_at_end(checker->kernel, region);
  Op *yield = build_op(&end, OP_YIELD);
  for (int i = 0; i < carried.count; i++) {
    op_add_operand(checker->kernel, yield, carried.items[i].var->operand.value);
    carried.items[i].var->operand.value = carried.items[i].before;
  }
  checker->builder = builder_after(checker->kernel, region->owner);
}

static void check_region(Checker *checker, Block *region, StatementList statements,
                         AssignedVars carried) {
  checker->builder = builder_at_end(checker->kernel, region);
  check_block(checker, statements);
  close_region(checker, region, carried);
}

// Gives the loop an operand and a result for each var that changed, and drops the others.
static void carry_through_loop(Checker *checker, Op *loop, AssignedVars carried) {
  Block *body = loop_body(loop);
  Value **currents = body->arguments.items + LOOP_FIRST_CURRENT;
  int kept = 0;
  for (int i = 0; i < carried.count; i++) {
    Value *before = carried.items[i].before, *next = region_yielded(body, i);
    if (next == currents[i]) {
      value_replace(currents[i], before);
      continue;
    }
    currents[kept] = currents[i];
    loop_set_next(loop, kept++, next);
    op_add_operand(checker->kernel, loop, before);
    assign(carried.items[i].var, op_add_result(checker->kernel, loop, before->type));
  }
  body->arguments.count = LOOP_FIRST_CURRENT + kept;
  op_drop_operands(region_yield(body), kept);
}

static Value *check_bound(Checker *checker, const Expression *bound) {
  return value_of(checker, need_index(checker, check_expression(checker, bound), "a loop's bound"));
}

static void check_for(Checker *checker, const Statement *statement) {
  Kernel *kernel = checker->kernel;
  Value *from = check_bound(checker, statement->value), *to = check_bound(checker, statement->end);
  Op *loop = build_loop(builder_for(checker, statement->location), from, to);
  Block *body = loop_body(loop);
  const Binding *outer = checker->newest;

  scope_declare(checker, statement->names.items[0], BINDING_INDEX,
                operand_of(loop_index(loop), statement->location));
  AssignedVars carried = assigned_vars(checker, statement);
  for (int i = 0; i < carried.count; i++)
    assign(carried.items[i].var, block_add_argument(kernel, body, carried.items[i].before->type));
  check_region(checker, body, statement->body, carried);
  carry_through_loop(checker, loop, carried);
  scope_close(checker, outer);
}

// Gives the `if` a result for each var that either side changed, and drops the others.
static void carry_through_if(Checker *checker, Op *branch, AssignedVars carried) {
  Op *first = region_yield(branch_then(branch)), *second = region_yield(branch_else(branch));
  int kept = 0;
  for (int i = 0; i < carried.count; i++) {
    Value *before = carried.items[i].before;
    if (op_operand(first, i) == before && op_operand(second, i) == before)
      continue;
    op_set_operand(first, kept, op_operand(first, i));
    op_set_operand(second, kept++, op_operand(second, i));
    assign(carried.items[i].var, op_add_result(checker->kernel, branch, before->type));
  }
  op_drop_operands(first, kept);
  op_drop_operands(second, kept);
}

// Builds an `if` and its first region, and goes on in its second.
static Op *open_branch(Checker *checker, const Statement *statement, Operand condition,
                       AssignedVars carried) {
  if (type_is_tile(condition.type))
    condition = refuse(checker, condition.location,
                       "the condition of `if` must be a scalar, but this is %s; choose element by "
                       "element with `where`, or read one element, as in `t[0, 0]`",
                       describe(checker, condition));
  Value *value = value_of(checker, condition);
  Op *branch = build_op(builder_for(checker, statement->location), OP_IF);
  op_add_operand(checker->kernel, branch, value);
  check_region(checker, op_add_region(checker->kernel, branch), statement->body, carried);
  checker->builder = builder_at_end(checker->kernel, op_add_region(checker->kernel, branch));
  return branch;
}

// A chain of `else if`s is flat in the source and may be long, so this loops over it.
static void check_if(Checker *checker, const Statement *statement) {
  LIST(Op *) open = {0};
  AssignedVars carried = {0};
  StatementList last = {0}; // What runs if no open branch is taken.
  for (; statement && !checker->reporter.has_stopped; statement = else_if(statement)) {
    Operand condition =
        need_condition(checker, check_expression(checker, statement->value), "a condition");
    if (condition.kind == OPERAND_CONSTANT && condition.integer) {
      last = statement->body;
      break;
    }
    last = statement->otherwise;
    if (condition.kind == OPERAND_CONSTANT)
      continue;
    if (!open.count)
      carried = assigned_vars(checker, statement);
    LIST_PUSH(checker->arena, &open, open_branch(checker, statement, condition, carried));
  }
  check_block(checker, last);
  while (open.count) {
    Op *branch = open.items[--open.count];
    close_region(checker, branch_else(branch), carried);
    carry_through_if(checker, branch, carried);
  }
}

static void check_statement(Checker *checker, const Statement *statement) {
  switch (statement->kind) {
  case STATEMENT_LET:
  case STATEMENT_VAR: check_declaration(checker, statement); break;
  case STATEMENT_ASSIGN: check_assignment(checker, statement); break;
  case STATEMENT_STORE: check_write(checker, statement); break;
  case STATEMENT_CALL: check_call(checker, statement->value, NULL, 0); break;
  case STATEMENT_REQUIRE: check_require(checker, statement); break;
  case STATEMENT_FOR: check_for(checker, statement); break;
  case STATEMENT_IF: check_if(checker, statement); break;
  }
}

void check_statements(Checker *checker, StatementList statements) {
  for (int i = 0; i < statements.count && enter(checker, statements.items[i]->location); i++) {
    if (checker->depth == 1)
      checker->auto_name = NULL;
    check_statement(checker, statements.items[i]);
    leave(checker);
  }
}
