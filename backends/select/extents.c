// Chooses the extent that each of the kernel's extents is padded to. Layouts take any extent with
// no padding (ir/layout.h), so most stay as they are. One grows only
//   - to a multiple of a product's instruction;
//   - until its strips are few, and wide enough to give each lane of a warp some elements;
//   - or to a power of two, if a take or a sparse tile ties it to one that grows otherwise.
// Tiles of one extent may meet anywhere, so they all grow alike.
#include "backends/select/packed.h"
#include "backends/select/query.h"
#include "backends/select/select.h"
#include "ir/pad.h"

enum { MOST_STRIPS = 31, MOST_PRODUCT_STRIPS = 16, LEAST_STRIP_ELEMENTS = 256 };

typedef struct Needs {
  int extent;
  int unit;        // It must become a multiple of this.
  int widest_side; // The widest strip on the other axis of a tile that has it.
  bool is_in_product;
} Needs;

typedef struct Survey {
  Lowering *lowering;
  LIST(Needs) needs;
} Survey;

static Needs *needs_of(Survey *survey, int extent) {
  for (int i = 0; i < survey->needs.count; i++)
    if (survey->needs.items[i].extent == extent)
      return &survey->needs.items[i];
  LIST_PUSH(survey->lowering->arena, &survey->needs, (Needs){extent, 1, 1, false});
  return &survey->needs.items[survey->needs.count - 1];
}

static void need_multiple(Survey *survey, int extent, int unit) {
  Needs *needs = needs_of(survey, extent);
  needs->unit = larger(needs->unit, smaller(unit, bits_ceiling(extent)));
}

static void need_power_of_two(Survey *survey, int extent) {
  need_multiple(survey, extent, bits_ceiling(extent));
}

static void note_sides(Survey *survey, int extent, int other) {
  Needs *needs = needs_of(survey, extent);
  needs->widest_side = larger(needs->widest_side, strip_width(other));
}

// A packed tile's strips must be whole pieces of bytes.
static void note_tile(Survey *survey, const Op *op, Type type) {
  note_sides(survey, type.rows, type.columns);
  note_sides(survey, type.columns, type.rows);
  if (element_is_packed(type.element) && op->code != OP_TRANSPOSE)
    need_multiple(survey, type.columns, WIDEST_ACCESS * element_packing(type.element));
}

// Lanes that multiply by themselves need some rows and columns to divide.
static void note_product_side(Survey *survey, int extent, int instruction_side) {
  enum { LEAST_UNIT = 8 };
  need_multiple(survey, extent, larger(instruction_side, LEAST_UNIT));
  need_multiple(survey, extent, bits_ceiling(extent) / MOST_PRODUCT_STRIPS);
  needs_of(survey, extent)->widest_side = LEAST_STRIP_ELEMENTS;
  needs_of(survey, extent)->is_in_product = true;
}

// It takes the instruction that it would take if its extents were powers of two.
static void note_dot(Survey *survey, const Op *dot) {
  MatrixQuery exact = dot_query(survey->lowering, dot), query = exact;
  query.m = bits_ceiling(exact.m);
  query.n = bits_ceiling(exact.n);
  query.k = bits_ceiling(exact.k);
  const MatrixInstruction *row = matrix_select(&query);
  if (!row && element_is_packed(query.left.element)) { // The pass `packed` will widen its factors.
    query.left.element = query.right.element = unpacked_element(query.left.element);
    row = matrix_select(&query);
  }
  note_product_side(survey, exact.m, row ? row->m : query.m);
  note_product_side(survey, exact.n, row ? row->n : query.n);
  note_product_side(survey, exact.k, row ? row->k : query.k);
}

static void note_op(Survey *survey, const Op *op) {
  for (int i = 0; i < op->results.count; i++)
    if (type_is_tile(op->results.items[i]->type))
      note_tile(survey, op, op->results.items[i]->type);
  if (op->code == OP_DOT)
    note_dot(survey, op);
}

static bool has_good_strips(int extent, const Needs *needs) {
  return strip_count(extent) == 1 ||
         (strip_count(extent) <= MOST_STRIPS &&
          strip_width(extent) * needs->widest_side >= LEAST_STRIP_ELEMENTS);
}

static int padded_extent(const Needs *needs) {
  int unit = needs->unit;
  while (!has_good_strips(round_up(needs->extent, unit), needs))
    unit *= 2;
  return round_up(needs->extent, unit);
}

// A take that halves or repeats moves nothing if both its tiles keep the same number of strips.
// That is not worth a larger product. Returns whether it changed anything.
static bool keep_strips_alike(Survey *survey, int from, int to) {
  Needs a = *needs_of(survey, from), b = *needs_of(survey, to);
  if (strip_count(from) != strip_count(to) || a.is_in_product || b.is_in_product ||
      strip_count(padded_extent(&a)) == strip_count(padded_extent(&b)))
    return false;
  need_power_of_two(survey, from);
  need_power_of_two(survey, to);
  return true;
}

static bool tie_take(Survey *survey, const Op *take) {
  bool has_changed = false;
  for (int axis = 0; type_is_tile(op_result(take)->type) && axis < 2; axis++)
    has_changed |= keep_strips_alike(survey, type_extent(take_source(take)->type, axis),
                                     type_extent(op_result(take)->type, axis));
  return has_changed;
}

// A sparse tile's columns, its values and its indices must stay in proportion.
static bool tie_expansion(Survey *survey, const Op *expand) {
  int dense = op_result(expand)->type.columns, values = expansion_values(expand)->type.columns;
  int words = expansion_indices(expand)->type.columns;
  int padded = padded_extent(needs_of(survey, dense));
  if (padded_extent(needs_of(survey, values)) * (dense / values) == padded &&
      padded_extent(needs_of(survey, words)) * SPARSE_WORD_COLUMNS == padded)
    return false;
  need_power_of_two(survey, dense);
  need_power_of_two(survey, values);
  need_power_of_two(survey, words);
  return true;
}

static void tie_extents(Survey *survey) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    WALK_OPS(op, survey->lowering->kernel->top) {
      if (op->code == OP_TAKE)
        has_changed |= tie_take(survey, op);
      if (op->code == OP_EXPAND)
        has_changed |= tie_expansion(survey, op);
    }
  }
}

static bool has_strips(const Kernel *kernel) {
  WALK_OPS(op, kernel->top) {
    for (int i = 0; i < op->results.count; i++)
      if (type_strip_bits(op->results.items[i]->type))
        return true;
  }
  return false;
}

void pad_extents(Lowering *lowering) {
  if (!has_strips(lowering->kernel))
    return;
  Survey survey = {.lowering = lowering};
  WALK_OPS(op, lowering->kernel->top) {
    note_op(&survey, op);
  }
  tie_extents(&survey);
  Paddings paddings = {0};
  for (int i = 0; i < survey.needs.count; i++) {
    Padding padding = {survey.needs.items[i].extent, padded_extent(&survey.needs.items[i])};
    if (padding.padded == padding.extent)
      continue;
    LIST_PUSH(lowering->arena, &paddings, padding);
    REMARK(lowering, REMARK_APPLIED, lowering->kernel->location,
           {SUBJECT_PADDING, .padding = {padding.extent, padding.padded}});
  }
  if (paddings.count)
    ir_pad_extents(lowering->kernel, paddings);
}
