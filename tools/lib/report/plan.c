// Reads what the compiler chose off the lowered kernel.
#include "tools/lib/report/column.h"

#include "isa/targets/releases.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *short_spelling(Arena *arena, const char *spelling) {
  const char *shape = spelling;
  while ((shape = strstr(shape, ".m")) && !isdigit((unsigned char)shape[2]))
    shape++;
  if (!shape)
    return spelling;
  return arena_format(arena, "%.*s%s%.*s", (int)strcspn(spelling, "."), spelling,
                      strstr(spelling, ".sp") ? ".sp" : "", (int)strcspn(shape + 1, ".") + 1,
                      shape);
}

// Peeling and overlapping repeat a dot, so equal ones are listed once.
static json_t *list_products(Arena *arena, const Lowering *lowering) {
  json_t *products = json_array();
  WALK_OPS(op, lowering->kernel->top) {
    const Product *product = op_product(op);
    if (!product)
      continue;
    const MatrixInstruction *row = product->instruction;
    document_add_once(
        products,
        json_pack("{si si s[iii] ss ss ss sb ss ss}", "line", op->location.line, "column",
                  op->location.column, "tile", product->query.m, product->query.n, product->query.k,
                  "instruction", short_spelling(arena, product->spelling), "spelling",
                  product->spelling, "family", matrix_family_names[row->family], "tensor_cores",
                  row->family != MATRIX_FMA, "operands", element_info[row->operand].name,
                  "accumulator", element_info[row->accumulator].name));
  }
  return products;
}

const Op *buffer_source(const Lowering *lowering, const Buffer *buffer) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op_buffer(op) == buffer && op->code == OP_COPY)
      return op;
  }
  return NULL;
}

const char *ring_method(const Ring *ring) {
  return copy_method_names[ring_copy_method(ring)];
}

static const char *access_method(const Op *access) {
  if (access->code == OP_ATOMIC_ADD)
    return "atomic";
  if (op_ring(access))
    return ring_method(op_ring(access));
  return op_buffer(access) ? copy_method_names[COPY_TMA] : "direct";
}

bool is_prefetch(const Op *load) {
  for (const Op *op = load->next; op && load->code == OP_LOAD; op = op->next)
    if (op->code == OP_PUT && op_operand(op, 0) == op_result(load))
      return true;
  return false;
}

static json_t *list_accesses(const Lowering *lowering, bool are_loads) {
  json_t *accesses = json_array();
  WALK_OPS(op, lowering->kernel->top) {
    if (!op_is(op, ACCESS) || (op->code == OP_LOAD || op->code == OP_COPY) != are_loads)
      continue;
    const Parameter *tensor = lowering_tensor(lowering, op);
    Type type = slice_type(lowering->kernel, &op->slice);
    if (are_loads && (!type_is_tile(type) || is_prefetch(op)))
      continue;
    document_add_once(accesses,
                      json_pack("{si ss s[ii] ss sb}", "line", op->location.line, "tensor",
                                tensor->name, "tile", larger(type.rows, 1), larger(type.columns, 1),
                                "method", access_method(op), "multicast",
                                op_buffer(op) && op_buffer(op)->is_multicast));
  }
  return accesses;
}

static json_t *list_autos(const Kernel *kernel) {
  json_t *autos = json_object();
  for (int i = 0; i < kernel->settings.count; i++) {
    const Setting *setting = &kernel->settings.items[i];
    if (setting->is_auto)
      json_object_set(autos, setting->name, json_integer(strtol(setting->value, NULL, 10)));
  }
  return autos;
}

static json_t *count_or_null(int count) {
  return count ? json_integer(count) : json_null();
}

static json_t *describe_warps(const Lowering *lowering) {
  const Role *compute = lowering_main_role(lowering), *producer = lowering_producer(lowering);
  return json_pack("{si si so so}", "compute", compute->warps, "producer",
                   producer ? producer->warps : 0, "compute_registers",
                   count_or_null(compute->registers), "producer_registers",
                   count_or_null(producer ? producer->registers : 0));
}

int deepest_ring(const Lowering *lowering) {
  int slots = 0;
  for (int i = 0; i < lowering->rings.count; i++)
    slots = larger(slots, lowering->rings.items[i]->slots);
  return slots;
}

void describe_plan(Arena *arena, const Column *column) {
  const Lowering *lowering = column->lowering;
  const Entry *entry = &lowering->entry;
  const Target *target = lowering->platform.target;
  json_object_update(
      column->record,
      json_pack("{ss so so so so so so si sb si si}", "entry", entry->name, "autos",
                list_autos(lowering->kernel), "products", list_products(arena, lowering), "loads",
                list_accesses(lowering, true), "stores", list_accesses(lowering, false), "warps",
                describe_warps(lowering), "stages", count_or_null(deepest_ring(lowering)),
                "cluster", larger(entry->cluster, 1), "persistent", entry->is_persistent,
                "shared_bytes", entry->shared_bytes, "shared_limit", target->shared_per_block));
  int version = column->module->plan.ptx_version;
  const Release *release = release_first_with(version, target);
  json_object_update(column->record,
                     json_pack("{ss ss? so}", "ptx_version", version_text(arena, version),
                               "oldest_cuda", release ? version_text(arena, release->cuda) : NULL,
                               "oldest_driver", count_or_null(release ? release->driver : 0)));
}
