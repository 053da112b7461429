// What the page draws of a column: its rings, the steps of each role, its layouts and its PTX. All
// are read off the lowered kernel.
#include "tools/lib/report/column.h"

#include "backends/common/work.h"
#include "ir/print.h"
#include "tools/lib/report/rows.h"

#include <string.h>

static const char *tensor_of(const Lowering *lowering, const Buffer *buffer) {
  const Op *source = buffer_source(lowering, buffer);
  return source ? lowering_tensor(lowering, source)->name : "?";
}

static json_t *list_rings(Arena *arena, const Lowering *lowering) {
  json_t *rings = json_array();
  for (int i = 0; i < lowering->rings.count; i++) {
    const Ring *ring = lowering->rings.items[i];
    json_t *buffers = json_array();
    for (int j = 0; j < ring->buffers.count; j++) {
      const Buffer *buffer = ring->buffers.items[j];
      json_array_append(buffers, json_pack("{ss ss si}", "tensor", tensor_of(lowering, buffer),
                                           "type", ir_type_name(arena, buffer->type), "bytes",
                                           buffer_slot_bytes(buffer)));
    }
    json_array_append(rings,
                      json_pack("{ss si sb so}", "method", method_title(ring_method(ring)), "slots",
                                ring->slots, "multicast", ring->spans_cluster, "buffers", buffers));
  }
  return rings;
}

// How the page shows an op: its kind, which gives its colour, and its words.
static const struct {
  const char *kind, *text;
} steps[OPCODE_COUNT] = {
    [OP_LOAD] = {"global", "load"},
    [OP_COPY] = {"global", "copy"},
    [OP_STORE] = {"global", "store"},
    [OP_TENSOR_STORE] = {"global", "store"},
    [OP_ATOMIC_ADD] = {"global", "add to"},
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
  text_append(&text, steps[op->code].text);
  if (op_is(op, ACCESS))
    text_format(&text, " %s", lowering_tensor(lowering, op)->name);
  else if (op->code == OP_PUT)
    text_format(&text, " %s", tensor_of(lowering, op_buffer(op)));
  else
    for (int i = 0; op_ring(op) && i < op_ring(op)->buffers.count; i++)
      text_format(&text, " %s", tensor_of(lowering, op_ring(op)->buffers.items[i]));
  return text_string(&text);
}

static bool is_tile_arithmetic(const Op *op) {
  return (op_is(op, ELEMENTWISE) || op->code == OP_REDUCE) && type_is_tile(op_operand(op, 0)->type);
}

// A run of like steps is one step with all their lines.
static json_t *list_steps(Arena *arena, const Lowering *lowering, const Block *block) {
  json_t *list = json_array(), *last = NULL;
  WALK_OPS(op, block) {
    if (!steps[op->code].kind && !is_tile_arithmetic(op))
      continue;
    const char *kind = steps[op->code].kind ? steps[op->code].kind : "float";
    const char *text = steps[op->code].kind ? step_text(arena, lowering, op) : "arithmetic";
    if (op_product(op) && op_product(op)->instruction->family == MATRIX_FMA)
      kind = element_info[op_product(op)->instruction->operand].is_float ? "float" : "integer";
    if (op_product(op) || strcmp(document_text(last, "text"), text) != 0) {
      last = json_pack("{ss ss s[]}", "kind", kind, "text", text, "lines");
      json_array_append(list, last);
    }
    document_add_once(document_get(last, "lines"), json_integer(op->location.line));
  }
  return list;
}

// The producer's twin of the main loop, or all its work if it has none.
static const Block *producer_body(const Lowering *lowering, const Op *loop) {
  const Block *region = lowering_producer(lowering)->region;
  WALK_OPS(op, region) {
    if (loop && op->code == OP_FOR && op->location.line == loop->location.line &&
        op->location.column == loop->location.column)
      return loop_body(op);
  }
  return region;
}

static json_t *list_roles(Arena *arena, const Lowering *lowering) {
  const Op *loop = main_loop(lowering);
  json_t *roles = json_pack(
      "{so}", "compute",
      list_steps(arena, lowering, loop ? loop_body(loop) : lowering_main_role(lowering)->region));
  if (lowering_producer(lowering))
    json_object_set(roles, "producer", list_steps(arena, lowering, producer_body(lowering, loop)));
  return roles;
}

typedef struct Sheet {
  json_t *layouts;
  const Op *op;
} Sheet;

// A layout is given as the row and column that each bit of a thread's number adds. Where there is
// none, `remark` says why. The first with a name stands for the copies of its op.
static void add_layout(Sheet sheet, const char *what, const Layout *layout, const char *remark) {
  json_t *name = json_sprintf("%s, line %d", what, sheet.op->location.line);
  json_t *key = json_sprintf("%s:%d", json_string_value(name), sheet.op->location.column);
  FOR_EACH_ITEM (other, sheet.layouts) {
    if (json_equal(document_get(other, "key"), key))
      return;
  }
  json_t *item = json_pack("{so so ss?}", "key", key, "name", name, "remark", remark);
  json_array_append(sheet.layouts, item);
  if (!layout)
    return;
  json_t *bits = json_array();
  for (int i = 0; i < layout->threads.count; i++)
    json_array_append(bits, json_pack("[ii]", coordinate_row(layout->threads.images[i]),
                                      coordinate_column(layout->threads.images[i])));
  Coordinate last = layout->registers | linear_reach(&layout->threads);
  json_object_update(item, json_pack("{si si so}", "rows", coordinate_row(last) + 1, "columns",
                                     coordinate_column(last) + 1, "threads", bits));
}

static void add_product_layouts(Sheet sheet) {
  static const char *const names[] = {"first operand of dot", "second operand of dot"};
  const Product *product = op_product(sheet.op);
  bool is_opaque = product->instruction->family == MATRIX_WMMA;
  const char *unknown = "wmma does not publish which thread holds which element.";
  add_layout(sheet, "result of dot", is_opaque ? NULL : &product->result,
             is_opaque ? unknown : NULL);
  for (int i = 0; i < 2; i++) {
    const Value *operand = op_operand(sheet.op, i);
    if (is_opaque)
      add_layout(sheet, names[i], NULL, unknown);
    else if (operand->buffer && product_family(product)->is_async)
      add_layout(sheet, names[i], NULL, "No thread holds it: wgmma reads it from shared memory.");
    else if (operand->buffer)
      add_layout(sheet, names[i], &product->operands[i].step, "One step of k, from shared memory.");
    else
      add_layout(sheet, names[i], operand->layout, NULL);
  }
}

static json_t *list_layouts(Arena *arena, const Lowering *lowering) {
  json_t *layouts = json_array();
  WALK_OPS(op, lowering->kernel->top) {
    if (op_product(op))
      add_product_layouts((Sheet){layouts, op});
  }
  WALK_OPS(op, lowering->kernel->top) {
    if (!op_is(op, ACCESS) || op->code == OP_COPY || is_prefetch(op))
      continue;
    const Value *tile = op->code == OP_LOAD ? op_result(op) : op_last_operand(op);
    const char *name = arena_format(arena, "%s %s", op->code == OP_LOAD ? "load of" : "store to",
                                    lowering_tensor(lowering, op)->name);
    if (tile->layout && type_is_tile(tile->type))
      add_layout((Sheet){layouts, op}, name, tile->layout, NULL);
  }
  return layouts;
}

// The module's heading, and one of its entries.
static json_t *entry_text(Arena *arena, const char *ptx, const char *name) {
  static const char opening[] = "\n.visible .entry ";
  const char *first = strstr(ptx, opening);
  const char *start = strstr(ptx, arena_format(arena, "%s%s(", opening, name));
  const char *end = start ? strstr(start, "\n}\n") : NULL;
  if (!first || !end)
    return json_string(ptx);
  return json_sprintf("%.*s%.*s\n}", (int)(first - ptx), ptx, (int)(end - start), start);
}

json_t *describe_pictures(Arena *arena, const Column *column) {
  const Lowering *lowering = column->lowering;
  return json_pack("{so so so so}", "rings", list_rings(arena, lowering), "roles",
                   list_roles(arena, lowering), "layouts", list_layouts(arena, lowering), "ptx",
                   entry_text(arena, column->module->text, lowering->entry.name));
}
