// `print` and `assert`. Each becomes ops whose messages are formats of printf; see ir/debug.h.
//
// In a function that is called for a constant, they act at compile time instead. A file's constants
// are computed before any `-D NDEBUG` is known, so what they say is held back until it is.
#include "frontend/builtin.h"

#include "support/source.h"

#include <string.h>

enum { MOST_FORMAT_ARGUMENTS = 32 }; // Of a GPU's printf.

// A message that is being put together, and the values that it shows.
typedef struct Line {
  Text format;
  ValueList values;
} Line;

static void add_words(Line *line, const char *words) {
  for (; *words; words++)
    text_format(&line->format, *words == '%' ? "%%%c" : "%c", *words);
}

// Floats get as many digits as tell any two apart.
static void add_value(Checker *checker, Line *line, Operand operand) {
  static const char *const conversions[ELEMENT_COUNT] = {
      [ELEMENT_I32] = "%d",   [ELEMENT_U32] = "%u",   [ELEMENT_I64] = "%lld",
      [ELEMENT_U64] = "%llu", [ELEMENT_F32] = "%.9g", [ELEMENT_F64] = "%.17g"};
  // As in a sum, a narrow type widens to 32 bits, which printf takes.
  Element element = accumulator_element(operand.type.element);
  text_append(&line->format, conversions[element]);
  LIST_PUSH(checker->arena, &line->values,
            value_of(checker, apply_cast(checker, operand, element, operand.location)));
}

// A number that has no type yet is spelt out, which shows all of it and needs no f64 in the target.
static void add_scalar(Checker *checker, Line *line, Operand operand) {
  if (operand.adapts)
    add_words(line, constant_text(checker, operand));
  else
    add_value(checker, line, operand);
}

static void add_grid_point(Checker *checker, Line *line) {
  text_append(&line->format, "(");
  // A function in a parameter's shape is checked before there is a grid, and is then refused.
  bool has_grid = op_has_regions(checker->grid);
  ValueList indices = has_grid ? grid_body(checker->grid)->arguments : (ValueList){0};
  for (int i = 0; i < indices.count; i++) {
    text_format(&line->format, "%s%s=%%d", i ? ", " : "", indices.items[i]->name);
    LIST_PUSH(checker->arena, &line->values, indices.items[i]);
  }
  text_append(&line->format, ")");
}

static void build_line(Checker *checker, Opcode code, Line *line, Location location) {
  Type last = line->values.count ? line->values.items[line->values.count - 1]->type : (Type){0};
  if (line->values.count + (type_is_tile(last) ? 2 : 0) > MOST_FORMAT_ARGUMENTS) {
    refuse(checker, location,
           "a line can show %d numbers, the grid's indices among them; use another `print`",
           MOST_FORMAT_ARGUMENTS);
    return;
  }
  text_append(&line->format, "\n");
  Op *op = build_op(builder_for(checker, location), code);
  op->message = (Message){text_string(&line->format), last.rows, last.columns};
  for (int i = 0; i < line->values.count; i++)
    op_add_operand(checker->kernel, op, line->values.items[i]);
}

static Line start_printing(Checker *checker, const Expression *call) {
  Line line = {.format.arena = checker->kernel->arena};
  add_grid_point(checker, &line);
  text_append(&line.format, " ");
  add_words(&line, call->operands.items[0]->text);
  return line;
}

static void print_scalars(Checker *checker, const Expression *call, const Operand *operands,
                          int count) {
  Line line = start_printing(checker, call);
  int scalars = 0;
  for (int i = 0; i < count; i++)
    if (!type_is_tile(operands[i].type)) {
      text_append(&line.format, scalars++ ? " " : ": ");
      add_scalar(checker, &line, operands[i]);
    }
  if (scalars || !count)
    build_line(checker, OP_PRINT, &line, call->location);
}

static void print_tiles(Checker *checker, const Expression *call, const Operand *operands,
                        int count) {
  for (int i = 0; i < count; i++) {
    if (!type_is_tile(operands[i].type))
      continue;
    Line line = start_printing(checker, call);
    if (count > 1)
      text_format(&line.format, " #%d", i + 1);
    text_append(&line.format, "[%d, %d]: ");
    add_value(checker, &line, operands[i]);
    build_line(checker, OP_PRINT, &line, call->location);
  }
}

static bool is_computing_constant(const Checker *checker) {
  return !checker->grid;
}

// Warns if not. Within a loop or a branch, nothing is known to run.
static bool can_act_now(Checker *checker, const Expression *call, const Operand *operands,
                        int count) {
  bool is_known = !checker->builder.block->owner;
  for (int i = 0; i < count; i++)
    is_known &= operands[i].kind == OPERAND_CONSTANT;
  if (!is_known)
    diagnose(&checker->held, SEVERITY_WARNING, call->location,
             "this `%s` does nothing: its function is called for a constant, but it depends on "
             "what is known only at run time",
             call->text);
  return is_known;
}

static void print_now(Checker *checker, const Expression *call, const Operand *operands,
                      int count) {
  if (!can_act_now(checker, call, operands, count))
    return;
  Text line = {.arena = checker->arena};
  text_append(&line, call->operands.items[0]->text);
  for (int i = 0; i < count; i++)
    text_format(&line, "%s %s", i ? "" : ":", constant_text(checker, operands[i]));
  diagnose(&checker->held, SEVERITY_NOTE, call->location, "%s", text_string(&line));
}

static void assert_now(Checker *checker, const Expression *call, Operand condition) {
  if (can_act_now(checker, call, &condition, 1) && !condition.integer)
    diagnose(&checker->held, SEVERITY_ERROR, call->location,
             "this assertion fails while a constant is computed");
}

void report_held(Checker *checker, const Diagnostics *held) {
  if (checker->drops_debugging)
    return;
  for (int i = 0; i < held->list.count && !checker->reporter.has_stopped; i++) {
    Diagnostic said = held->list.items[i];
    if (said.severity == SEVERITY_ERROR)
      refuse(checker, said.location, "%s", said.message);
    else
      diagnose(checker->reporter.diagnostics, said.severity, said.location, "%s", said.message);
  }
}

static void check_print(Checker *checker, const Expression *call) {
  if (!call->operands.count || call->operands.items[0]->kind != EXPRESSION_STRING) {
    refuse(checker, call->location, "`print` starts with a label; write print(\"label\", x)");
    return;
  }
  int count = call->operands.count - 1;
  Operand *operands = ARENA_ARRAY(checker->arena, Operand, count);
  bool is_sound = true;
  for (int i = 0; i < count; i++) {
    Operand operand = check_expression(checker, call->operands.items[i + 1]);
    operands[i] = need_data(checker, operand, "what is printed");
    is_sound &= operands[i].kind != OPERAND_ERROR;
  }
  if (!is_sound)
    return;
  if (is_computing_constant(checker)) {
    print_now(checker, call, operands, count);
    return;
  }
  print_scalars(checker, call, operands, count);
  print_tiles(checker, call, operands, count);
}

static void check_assert(Checker *checker, const Expression *call) {
  if (call->operands.count != 1) {
    refuse(checker, call->location, "`assert` is given %d arguments; write assert(condition)",
           call->operands.count);
    return;
  }
  Operand condition = need_condition(checker, check_expression(checker, call->operands.items[0]),
                                     "the condition of `assert`");
  if (condition.kind == OPERAND_ERROR)
    return;
  if (is_computing_constant(checker)) {
    assert_now(checker, call, condition);
    return;
  }
  Line line = {.format.arena = checker->kernel->arena};
  text_format(&line.format, "the assertion on line %d", call->location.line);
  if (call->location.import) { // With no folder, the PTX is the same wherever the files lie.
    add_words(&line, " of ");
    add_words(&line, path_base_name(call->location.import->name));
  }
  text_format(&line.format, " fails in %s at ", checker->kernel->name);
  add_grid_point(checker, &line);
  if (type_is_tile(condition.type))
    text_append(&line.format, ", element [%d, %d]");
  LIST_PUSH(checker->arena, &line.values, value_of(checker, condition));
  build_line(checker, OP_ASSERT, &line, call->location);
}

static const struct {
  const char *name;
  void (*check)(Checker *checker, const Expression *call);
} statements[] = {{"print", check_print}, {"assert", check_assert}};

const char *debug_name_at(int index) {
  return index < COUNT_OF(statements) ? statements[index].name : NULL;
}

// It is still checked, so that NDEBUG hides no error, but into a block that is then dropped.
static void check_and_drop(Checker *checker, const Expression *call, int index) {
  Builder outside = checker->builder;
  Block *scratch = ARENA_NEW(checker->arena, Block);
  checker->builder = builder_at_end(checker->kernel, scratch);
  statements[index].check(checker, call);
  checker->builder = outside;
  FOR_EACH_OP(op, scratch) {
    op_remove(op);
  }
}

bool check_debug_call(Checker *checker, const Expression *call) {
  for (int i = 0; i < COUNT_OF(statements); i++) {
    if (strcmp(call->text, statements[i].name) != 0)
      continue;
    if (checker->drops_debugging)
      check_and_drop(checker, call, i);
    else
      statements[i].check(checker, call);
    return true;
  }
  return false;
}
