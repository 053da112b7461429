// What the page draws of a column: its rings, the steps of each role, its layouts and its PTX. All
// are read off the lowered kernel.
#include "tools/lib/report/column.h"

#include "backends/common/work.h"
#include "ir/print.h"
#include "tools/lib/report/rows.h"

#include <string.h>

// The buffer that a converter makes this one from, by way of each op's first operand. Null if that
// leads to none.
static const Buffer *raw_buffer(const Lowering *lowering, const Buffer *buffer) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code != OP_PUT || op_buffer(op) != buffer)
      continue;
    const Value *tile = op_operand(op, 0);
    while (!tile->buffer && tile->op && tile->op->operands.count)
      tile = op_operand(tile->op, 0);
    return tile->buffer;
  }
  return NULL;
}

static const char *tensor_of(const Lowering *lowering, const Buffer *buffer) {
  const Op *source = buffer_source(lowering, buffer);
  const Buffer *raw = source ? NULL : raw_buffer(lowering, buffer);
  if (raw)
    source = buffer_source(lowering, raw);
  return source ? lowering_tensor(lowering, source)->name : "factor";
}

static json_t *list_rings(Arena *arena, const Lowering *lowering) {
  json_t *rings = document_new(arena, "[]");
  for (int i = 0; i < lowering->rings.count; i++) {
    const Ring *ring = lowering->rings.items[i];
    json_t *buffers = document_new(arena, "[]");
    for (int j = 0; j < ring->buffers.count; j++) {
      const Buffer *buffer = ring->buffers.items[j];
      document_append(arena, buffers, "{ss ss si}", "tensor", tensor_of(lowering, buffer), "type",
                      ir_type_name(arena, buffer->type), "bytes", buffer_slot_bytes(buffer));
    }
    document_append(arena, rings, "{ss si sb sb sO}", "method", method_title(ring_method(ring)),
                    "slots", ring->slots, "multicast", ring->spans_cluster, "converted",
                    ring->writer == lowering_converter(lowering), "buffers", buffers);
  }
  return rings;
}

// How the page shows an op: its kind, which gives its colour, and its words.
typedef struct Step {
  const char *kind, *text;
} Step;

static const Step steps[OPCODE_COUNT] = {
    [OP_LOAD] = {"global", "load"},
    [OP_COPY] = {"global", "copy"},
    [OP_STORE] = {"global", "store"},
    [OP_TENSOR_STORE] = {"global", "store"},
    [OP_ATOMIC] = {"global", "add to"},
    [OP_BULK_ADD] = {"global", "add to"},
    [OP_PUT] = {"shared", "stage"},
    [OP_SHARE] = {"shared", "write shared"},
    [OP_UNSHARE] = {"shared", "read shared"},
    [OP_FETCH] = {"shared", "read shared"},
    [OP_TO_ACCUMULATOR] = {"shared", "refragment"},
    [OP_FROM_ACCUMULATOR] = {"shared", "refragment"},
    [OP_SHUFFLE] = {"move", "change layout"},
    [OP_EXCHANGE] = {"move", "change layout"},
    [OP_SPARSE_DOT] = {"matrix", "dot"},
    [OP_SPARSE_DOT_START] = {"matrix", "start dot"},
    [OP_DOT] = {"matrix", "dot"},
    [OP_DOT_START] = {"matrix", "start dot"},
    [OP_DOT_WAIT] = {"control", "await dot"},
    [OP_ACQUIRE] = {"control", "acquire"},
    [OP_WAIT] = {"control", "await"},
    [OP_RELEASE] = {"control", "release"},
    [OP_BARRIER] = {"control", "barrier"},
    [OP_TAKE_TURN] = {"control", "take turn"},
    [OP_PASS_TURN] = {"control", "pass turn"},
};

static const char *step_text(Arena *arena, const Lowering *lowering, const Op *op) {
  Text text = {.arena = arena};
  bool is_extreme = op->code == OP_ATOMIC && op->slice.combine != OP_ADD;
  text_append(&text, is_extreme ? atomic_name(op->slice.combine) : steps[op->code].text);
  if (op_is(op, ACCESS))
    text_format(&text, " %s", lowering_tensor(lowering, op)->name);
  else if (op->code == OP_PUT)
    text_format(&text, " %s", tensor_of(lowering, op_buffer(op)));
  else if (op_ring(op))
    for (int i = 0; i < op_ring(op)->buffers.count; i++)
      text_format(&text, " %s", tensor_of(lowering, op_ring(op)->buffers.items[i]));
  return text_string(&text);
}

static bool is_tile_arithmetic(const Op *op) {
  return (op_is(op, ELEMENTWISE) || op->code == OP_REDUCE) && type_is_tile(op_operand(op, 0)->type);
}

// Its kind is null if the page does not show the op.
static Step step_of(Arena *arena, const Lowering *lowering, const Op *op) {
  if (!steps[op->code].kind)
    return is_tile_arithmetic(op) ? (Step){"float", "arithmetic"} : (Step){0};
  Step step = {steps[op->code].kind, step_text(arena, lowering, op)};
  const Product *product = op_product(op);
  if (product && !matrix_uses_tensor_cores(product->instruction))
    step.kind = element_info[product->instruction->left.element].is_float ? "float" : "integer";
  return step;
}

// A run of like steps is one step with all their lines; but each product stands alone.
static json_t *list_steps(Arena *arena, const Lowering *lowering, const Block *block) {
  json_t *list = document_new(arena, "[]"), *last = NULL;
  WALK_OPS(op, block) {
    Step step = step_of(arena, lowering, op);
    if (!step.kind)
      continue;
    if (op_product(op) || strcmp(document_text(last, "text"), step.text) != 0) {
      last = document_new(arena, "{ss ss}", "kind", step.kind, "text", step.text);
      document_append(arena, list, "O", last);
    }
    json_t *line = document_new(arena, "{}");
    document_set_line(arena, line, op->location);
    document_add_once(arena, document_array_at(arena, last, "lines"), "O", line);
  }
  return list;
}

// A role's copy of the main loop, or all its work if it has none.
static const Block *role_body(const Role *role, const Op *loop) {
  const Block *region = role->region;
  WALK_OPS(op, region) {
    if (loop && op->code == OP_FOR && location_same(op->location, loop->location))
      return loop_body(op);
  }
  return region;
}

static json_t *list_roles(Arena *arena, const Lowering *lowering) {
  const Op *loop = main_loop(lowering);
  const Block *body = loop ? loop_body(loop) : lowering_main_role(lowering)->region;
  json_t *roles = document_new(arena, "{}");
  document_set(arena, roles, "compute", "O", list_steps(arena, lowering, body));
  for (int i = 1; i < lowering->roles.count; i++) {
    const Role *role = lowering->roles.items[i];
    document_set(arena, roles, role->name, "O", list_steps(arena, lowering, role_body(role, loop)));
  }
  return roles;
}

// The list of layouts, and the op whose layouts are being added to it.
typedef struct LayoutList {
  Arena *arena;
  json_t *items;
  const Op *op;
} LayoutList;

// A layout is given as the row and column that each bit of a thread's number adds.
static void set_layout(Arena *arena, json_t *item, const Layout *layout) {
  json_t *bits = document_new(arena, "[]");
  for (int i = 0; i < layout->threads.count; i++) {
    Coordinate image = layout->threads.images[i];
    document_append(arena, bits, "[ii]", coordinate_row(image), coordinate_column(image));
  }
  Coordinate last = layout->registers | linear_reach(&layout->threads);
  document_set(arena, item, "rows", "i", coordinate_row(last) + 1);
  document_set(arena, item, "columns", "i", coordinate_column(last) + 1);
  document_set(arena, item, "threads", "O", bits);
}

// Where there is no layout, `remark` says why. The first of an op's copies stands for them all.
static void add_layout(LayoutList list, const char *what, const Layout *layout,
                       const char *remark) {
  Arena *arena = list.arena;
  const char *line = document_clean(arena, location_line_text(arena, list.op->location));
  const char *name = arena_format(arena, "%s, %s", what, line);
  const char *key = arena_format(arena, "%s:%d", name, list.op->location.column);
  FOR_EACH_ITEM (other, list.items) {
    if (!strcmp(document_text(other, "key"), key))
      return;
  }
  json_t *item = document_new(arena, "{ss ss ss?}", "key", key, "name", name, "remark", remark);
  if (layout)
    set_layout(arena, item, layout);
  document_append(arena, list.items, "O", item);
}

static void add_product_layouts(LayoutList list) {
  static const char *const names[] = {"first operand of dot", "second operand of dot"};
  const Product *product = op_product(list.op);
  const MatrixInstruction *row = product->instruction;
  const char *family = matrix_family_names[row->family];
  bool is_opaque = op_result(list.op)->storage == STORAGE_OPAQUE;
  const char *unknown =
      arena_format(list.arena, "%s does not publish which thread holds which element.", family);
  add_layout(list, "result of dot", is_opaque ? NULL : &product->result,
             is_opaque ? unknown : NULL);
  for (int i = 0; i < 2; i++) {
    const Value *operand = op_operand(list.op, i);
    if (is_opaque)
      add_layout(list, names[i], NULL, unknown);
    else if (operand->buffer && storage_set_has(row->operands[i].storages, STORAGE_SHARED))
      add_layout(
          list, names[i], NULL,
          arena_format(list.arena, "No thread holds it: %s reads it from shared memory.", family));
    else if (operand->buffer)
      add_layout(list, names[i], &product->factors[i].step, "One step of k, from shared memory.");
    else
      add_layout(list, names[i], operand->layout, NULL);
  }
}

static json_t *list_layouts(Arena *arena, const Lowering *lowering) {
  json_t *layouts = document_new(arena, "[]");
  WALK_OPS(op, lowering->kernel->top) {
    if (op_product(op))
      add_product_layouts((LayoutList){arena, layouts, op});
  }
  WALK_OPS(op, lowering->kernel->top) {
    if (!op_is(op, ACCESS) || filled_buffer(op))
      continue;
    const Value *tile = op->code == OP_LOAD ? op_result(op) : op_last_operand(op);
    const char *name = arena_format(arena, "%s %s", op->code == OP_LOAD ? "load of" : "store to",
                                    lowering_tensor(lowering, op)->name);
    if (tile->layout && type_is_tile(tile->type))
      add_layout((LayoutList){arena, layouts, op}, name, tile->layout, NULL);
  }
  return layouts;
}

// The module's heading, and one of its entries.
static const char *entry_text(Arena *arena, const char *ptx, const char *name) {
  static const char opening[] = "\n.visible .entry ";
  const char *first = strstr(ptx, opening);
  const char *start = strstr(ptx, arena_format(arena, "%s%s(", opening, name));
  const char *end = start ? strstr(start, "\n}\n") : NULL;
  if (!first || !end)
    return ptx;
  return arena_format(arena, "%.*s%.*s\n}", (int)(first - ptx), ptx, (int)(end - start), start);
}

// For each number that a `.loc` can have, the name of that imported file, or null.
static json_t *list_ptx_files(Arena *arena, const Column *column) {
  const Module *module = column->module;
  json_t *names = document_new(arena, "[]");
  for (int number = 0; number <= module->imports.count + 1; number++) {
    const Source *import = module_import_numbered(arena, module, &column->lowering->entry, number);
    if (import)
      document_append(arena, names, "s", document_clean(arena, import->name));
    else
      document_append(arena, names, "n");
  }
  return names;
}

json_t *describe_pictures(Arena *arena, const Column *column) {
  const Lowering *lowering = column->lowering;
  json_t *pictures = document_new(arena, "{}");
  document_set(arena, pictures, "rings", "O", list_rings(arena, lowering));
  document_set(arena, pictures, "roles", "O", list_roles(arena, lowering));
  document_set(arena, pictures, "layouts", "O", list_layouts(arena, lowering));
  document_set(arena, pictures, "ptx", "s",
               entry_text(arena, column_ptx(column), lowering->entry.name));
  document_set(arena, pictures, "ptx_files", "O", list_ptx_files(arena, column));
  return pictures;
}
