// Prints a kernel, an op to a line: its results, its name, its operands and then its attributes.
//
//     %sum.9: f32[64, 1]{lanes c1 c2 r1 r2 r4, warps r8 r16} = reduce %x.7 by add, axis 1
//
// A constant stands where it is used. The braces hold a layout: the rows and columns that each bit
// of a thread's number flips.
#include "ir/print.h"

#include "ir/lowered.h"
#include "ir/pick.h"

#include <string.h>

const char *ir_type_name(Arena *arena, Type type) {
  const char *name = element_info[type.element].name;
  return type_is_tile(type) ? arena_format(arena, "%s[%d, %d]", name, type.rows, type.columns)
                            : name;
}

static void print_value(Text *out, const Value *value) {
  if (value_is(value, OP_CONSTANT))
    text_format(out, "%.10g", value->op->number);
  else
    text_format(out, "%%%s%s%d", value->name ? value->name : "", value->name ? "." : "", value->id);
}

static void print_definitions(Text *out, const ValueList *values) {
  for (int i = 0; i < values->count; i++) {
    const Value *value = values->items[i];
    text_append(out, i ? ", " : "");
    print_value(out, value);
    text_format(out, ": %s", ir_type_name(out->arena, value->type));
    if (value->buffer)
      text_format(out, " in buffer%d", value->buffer->id);
    else if (value->storage != STORAGE_REGISTERS)
      text_format(out, " in %s", storage_name(value->storage));
    if (value->layout)
      layout_print(out, value->layout);
    text_append(out, value->is_in_flight ? " in flight" : "");
  }
}

static void print_slice(Text *out, const Kernel *kernel, const Op *op) {
  const Parameter *parameter = &kernel->parameters.items[op->slice.parameter];
  text_format(out, " %s[", parameter->name);
  for (int axis = 0; axis < op->slice.rank; axis++) {
    text_append(out, axis ? ", " : "");
    print_value(out, slice_start(op, axis));
    if (op->slice.extents[axis])
      text_format(out, " +: %d", op->slice.extents[axis]);
    if (op->slice.steps[axis])
      text_format(out, " step %d", op->slice.steps[axis]);
    if (slice_limit(op, axis) != parameter->shape[axis]) {
      text_append(out, " limit ");
      print_value(out, slice_limit(op, axis));
    }
  }
  text_append(out, "]");
  if (op->slice.is_guarded)
    text_append(out, " if");
  if (op->slice.is_steady)
    text_append(out, " at");
}

static void print_flag(Text *out, bool is_set, const char *words) {
  if (is_set)
    text_format(out, " %s", words);
}

static void print_count(Text *out, const char *words, int count) {
  if (count)
    text_format(out, " %s %d", words, count);
}

static void print_reduction(Text *out, const Reduction *reduction) {
  text_format(out, " by %s, axis %d", opcode_info[reduction->combine].name, reduction->axis);
  if (reduction->late_lanes)
    text_format(out, ", late lanes %#x", reduction->late_lanes);
}

static void print_view(Text *out, FactorView view) {
  if (view.rows)
    text_format(out, "[%d +: %d, %d +: %d]", coordinate_row(view.origin), view.rows,
                coordinate_column(view.origin), view.columns);
  text_append(out, view.is_transposed ? "^T" : "");
}

// Where each bit of the result's row and column comes from, as in "{r1 r2 - c2} from c1".
static void print_pick(Text *out, const Op *op) {
  text_append(out, " {");
  for (int axis = 0; axis < 2; axis++) {
    text_append(out, axis ? ", columns" : "rows");
    Coordinate bits = type_bits(op_result(op)->type) & coordinate_axis(axis);
    for (; bits; bits &= bits - 1)
      coordinate_print(out, pick_source(&op->pick, bits_lowest(bits)));
  }
  text_append(out, op->pick.origin ? "} from" : "}");
  if (op->pick.origin)
    coordinate_print(out, op->pick.origin);
}

static void print_width(Text *out, const Slice *slice) {
  if (slice->sure_width)
    text_format(out, " by %d to %d", slice->sure_width, slice->width);
  else if (slice->width > 1)
    text_format(out, " by %d", slice->width);
}

static void print_loop(Text *out, const LoopAttributes *loop) {
  print_flag(out, loop->kind == LOOP_OVER_GRID, "by block_count");
  print_flag(out, loop->kind == LOOP_STEADY, "steady");
  print_flag(out, loop->kind == LOOP_PROLOGUE, "prologue");
  if (loop->trips)
    text_format(out, " about %g trips", loop->trips);
}

static void print_start_of_roles(Text *out, const RolesAttributes *roles) {
  if (roles->barrier != NO_BARRIER)
    text_format(out, " after barrier %d", roles->barrier);
}

// All but a product, and a slice and a dot's transpositions, which stand among the operands.
static void print_attributes(Text *out, const Kernel *kernel, const Op *op) {
  if (op_ring(op))
    text_format(out, " ring%d", op_ring(op)->id);
  if (op_buffer(op))
    text_format(out, " buffer%d", op_buffer(op)->id);
  switch (op_attributes(op)) {
  case ATTRIBUTE_NONE:
  case ATTRIBUTE_RING:
  case ATTRIBUTE_PUT:
  case ATTRIBUTE_SCRATCH:
  case ATTRIBUTE_ACCUMULATOR_MOVE:
  case ATTRIBUTE_DOT:
  case ATTRIBUTE_NUMBER: break; // A constant is printed where it is used.
  case ATTRIBUTE_PARAMETER:
    text_format(out, " %s", kernel->parameters.items[op->parameter].name);
    break;
  case ATTRIBUTE_DIMENSION:
    text_format(out, " %s", kernel->dimensions.items[op->dimension].name);
    break;
  case ATTRIBUTE_REQUIREMENT: text_format(out, " \"%s\"", op->requirement); break;
  case ATTRIBUTE_MESSAGE: // Less its newline.
    text_format(out, " \"%.*s\"", (int)strlen(op->message.format) - 1, op->message.format);
    break;
  case ATTRIBUTE_REDUCTION: print_reduction(out, &op->reduction); break;
  case ATTRIBUTE_SLICE:
  case ATTRIBUTE_TRANSFER: print_width(out, &op->slice); break;

  case ATTRIBUTE_LOOP: print_loop(out, &op->loop); break;
  case ATTRIBUTE_BRANCH: print_flag(out, op->branch.is_likely, "likely"); break;
  case ATTRIBUTE_ROLES: print_start_of_roles(out, &op->roles); break;
  case ATTRIBUTE_TAKE: print_flag(out, op->take.is_part, "in place"); break;
  case ATTRIBUTE_PICK: print_pick(out, op); break;
  case ATTRIBUTE_SHARE: print_flag(out, op->share.has_fence, "fenced"); break;
  case ATTRIBUTE_FETCH:
    print_view(out, op->fetch.view);
    text_format(out, " as %s at k = %d", op->fetch.operand == DOT_LEFT ? "left" : "right",
                op->fetch.k);
    break;
  case ATTRIBUTE_DOT_WAIT:
    print_count(out, "leaving", op->dot_wait.pending);
    print_flag(out, op->dot_wait.follows_work, "after work");
    break;
  case ATTRIBUTE_COMMIT: print_flag(out, op->commit.has_fence, "fenced"); break;
  case ATTRIBUTE_WAIT:
    print_count(out, "leaving", op->wait.pending);
    print_flag(out, op->wait.has_fence, "fenced");
    break;
  case ATTRIBUTE_RELEASE:

    print_flag(out, op->release.frees_older, "older");
    print_flag(out, op->release.gathers_lanes, "gathered");
    print_flag(out, op->release.has_fence, "fenced");
    break;
  }
}

static const struct Product *product_named_by(const Op *op) {
  switch (op_attributes(op)) {
  case ATTRIBUTE_DOT: return op->dot.product;
  case ATTRIBUTE_FETCH: return op->fetch.product;
  case ATTRIBUTE_DOT_WAIT: return op->dot_wait.product;
  case ATTRIBUTE_ACCUMULATOR_MOVE: return op->accumulator_move.product;
  default: return NULL;
  }
}

typedef struct Printer {
  Text *out;
  const Kernel *kernel;
  ProductName *product_name;
} Printer;

static void print_block(const Printer *printer, const Block *block, int depth);

static void print_op(const Printer *printer, const Op *op, int depth) {
  Text *out = printer->out;
  const Kernel *kernel = printer->kernel;
  text_format(out, "%*s", 2 * depth, "");
  print_definitions(out, &op->results);
  text_format(out, "%s%s", op->results.count ? " = " : "",
              op->code == OP_ATOMIC ? atomic_name(op->slice.combine) : opcode_info[op->code].name);
  int first = op_is(op, ACCESS) ? slice_operand_count(op) : 0;
  if (op_is(op, ACCESS))
    print_slice(out, kernel, op);
  print_flag(out, op->code == OP_RELEASE && op->release.is_guarded, "if");
  for (int i = first; i < op->operands.count; i++) {
    text_append(out, i > first ? ", " : " ");
    print_value(out, op_operand(op, i));
    if (op_is(op, ANY_DOT) && i < DOT_FACTOR_COUNT)
      print_view(out, op->dot.views[i]);
  }
  print_attributes(out, kernel, op);
  if (product_named_by(op))
    text_format(out, " \"%s\"", printer->product_name(product_named_by(op)));
  if (op->role)
    text_format(out, " @%s", op->role->name);
  FOR_EACH_REGION (region, op) {
    if (op->code == OP_ROLES)
      text_format(out, " @%s", block_role(region)->name);
    print_block(printer, region, depth);
  }
  text_append(out, "\n");
}

static void print_block(const Printer *printer, const Block *block, int depth) {
  Text *out = printer->out;
  if (block->arguments.count) {
    text_append(out, " (");
    print_definitions(out, &block->arguments);
    text_append(out, ")");
  }
  text_append(out, " {\n");
  for (const Op *op = block->first; op; op = op->next)
    if (op->code != OP_CONSTANT && (op->code != OP_YIELD || op->operands.count))
      print_op(printer, op, depth + 1);
  text_format(out, "%*s}", 2 * depth, "");
}

void ir_print(Text *out, const Kernel *kernel, ProductName *product_name) {
  static const char *const directions[] = {"", "out ", "inout "};
  text_format(out, "kernel %s", kernel->name);
  for (int i = 0; i < kernel->settings.count; i++)
    text_format(out, "%s%s = %s", i ? ", " : "<", kernel->settings.items[i].name,
                kernel->settings.items[i].value);
  text_append(out, kernel->settings.count ? ">(" : "(");
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    text_format(out, "%s%s%s: %s", i ? ", " : "", directions[parameter->direction], parameter->name,
                element_info[parameter->element].name);
    for (int axis = 0; axis < parameter->rank; axis++) {
      text_append(out, axis ? ", " : "[");
      print_value(out, parameter->shape[axis]);
    }
    text_append(out, parameter->rank ? "]" : "");
    if (parameter->alignment)
      text_format(out, " align %d", parameter->alignment);
  }
  text_append(out, ")");
  print_block(&(Printer){out, kernel, product_name}, kernel->top, 0);
  text_append(out, "\n");
}
