// Chooses each buffer's swizzle from all the accesses that write and read it.
//
// A coordinate bit that leads to another 128-byte line may also flip bits of the offset within the
// line. That only reorders each line, so the map stays one to one, and every access keeps its
// instruction as long as no flip splits its pieces. A descent tries the flips of one coordinate bit
// at a time, and keeps those that save passes through the banks or, failing that, addresses.
//
// TMA, wgmma and wmma know only their own orders. In their buffers the threads stagger their
// accesses instead: see common/shared_access.h.
#include "backends/common/product.h"
#include "backends/common/shared_access.h"
#include "backends/place/place.h"

#include <math.h>

// The instructions of one op on a buffer, in the buffer's own coordinates.
typedef struct Visit {
  LinearMap threads; // To the element whose address each gives.
  int piece_bytes;
  bool can_narrow; // It takes narrower pieces by itself if the swizzle splits these.
  double bytes;    // That a thread moves for one grid point.
} Visit;

typedef LIST(Visit) Visits;

typedef struct Survey {
  const Lowering *lowering;
  Visits *visits; // By buffer.
  double times;   // That the op in hand runs.
} Survey;

// ---- The accesses

static bool is_free(const Buffer *buffer) {
  return !buffer->feeds_async && !buffer->box_rows && !buffer->panels.is_fixed;
}

static void add_visit(Survey *survey, const Buffer *buffer, Visit visit, int elements) {
  Visits *visits = &survey->visits[buffer->id];
  visit.bytes = survey->times * elements * element_info[buffer->type.element].bytes;
  for (int i = 0; i < visits->count; i++) {
    Visit *like = &visits->items[i];
    if (like->piece_bytes == visit.piece_bytes && like->can_narrow == visit.can_narrow &&
        linear_equal(&like->threads, &visit.threads)) {
      like->bytes += visit.bytes;
      return;
    }
  }
  LIST_PUSH(survey->lowering->arena, visits, visit);
}

// `move` lacks what the buffer says. It is made `steps` times.
static void add_move(Survey *survey, const Buffer *buffer, bool is_transposed, SharedMove move,
                     int steps) {
  if (!is_free(buffer))
    return;
  LinearMap view = buffer_view(buffer, is_transposed);
  move.offsets = &view;
  move.element = buffer->type.element;
  SharedAccess access = shared_access(survey->lowering->platform, &move);
  Layout addresser = is_transposed ? layout_transpose(&access.addresser) : access.addresser;
  // A factor is read too often for more instructions to pay.
  Visit visit = {.threads = addresser.threads,
                 .piece_bytes = access.piece_bytes,
                 .can_narrow = !access.matrices && !move.order};
  add_visit(survey, buffer, visit, steps * layout_size(move.layout));
}

// In a conversion of several rounds, only some registers, or some threads, take part in each.
static void add_tile(Survey *survey, const Buffer *buffer, Layout layout, bool is_write) {
  SharedMove move = {.layout = &layout,
                     .is_write = is_write,
                     .is_guarded = (buffer->rounds & ~layout.registers) != 0};
  layout.registers &= ~buffer->rounds;
  add_move(survey, buffer, false, move, 1 << bits_count(buffer->rounds));
}

static void add_copy(Survey *survey, const Op *copy) {
  const Buffer *buffer = op_buffer(copy);
  const Ring *ring = op_ring(copy);
  int width = copy->slice.width, bytes = element_info[buffer->type.element].bytes;
  Layout layout = layout_of_copy(copy, buffer->type, ring->writer->warps);
  Visit pieces = {.threads = layout.threads, .piece_bytes = width * bytes};
  if (ring->completion == COMPLETION_STORES)
    add_tile(survey, buffer, layout, true);
  else if (is_free(buffer))
    add_visit(survey, buffer, pieces, layout_size(&layout));
}

static void add_unshare(Survey *survey, const Op *op) {
  const Value *tile = op_result(op);
  if (!tile->layout) // A scalar.
    return;
  SharedMove move = {.layout = tile->layout, .order = order_for_users(tile)};
  add_move(survey, op_operand(op, 0)->buffer, false, move, 1);
}

static void add_fetch(Survey *survey, const Op *op) {
  const Fetch *fetch = &op->fetch;
  const MatrixOperand *operand = &fetch->product->instruction->operands[fetch->operand];
  SharedMove move = {.layout = op_result(op)->layout, .order = &operand->fragment.registers};
  add_move(survey, op_operand(op, 0)->buffer, fetch->view.is_transposed, move, 1);
}

static void add_factors(Survey *survey, const Op *dot) {
  const Product *product = op_product(dot);
  for (DotOperand factor = DOT_LEFT; factor <= DOT_RIGHT; factor++) {
    const Value *tile = op_operand(dot, factor);
    if (!value_is_shared(tile))
      continue;
    const ProductFactor *read = &product->factors[factor];
    SharedMove move = {.layout = &read->step,
                       .order = &product->instruction->operands[factor].fragment.registers};
    if (is_free(tile->buffer))
      add_move(survey, tile->buffer, dot->dot.views[factor].is_transposed, move,
               product->k / read->depth);
  }
}

static void add_op(Survey *survey, const Op *op) {
  switch (op->code) {
  case OP_COPY: add_copy(survey, op); break;
  case OP_FETCH: add_fetch(survey, op); break;
  case OP_PUT: add_tile(survey, op_buffer(op), *op_operand(op, 0)->layout, true); break;
  case OP_SHARE: add_tile(survey, op_result(op)->buffer, *op_operand(op, 0)->layout, true); break;
  case OP_UNSHARE: add_unshare(survey, op); break;
  case OP_EXCHANGE:
    add_tile(survey, op->scratch, *op_operand(op, 0)->layout, true);
    add_tile(survey, op->scratch, *op_result(op)->layout, false);
    break;
  default:
    if (op_product(op))
      add_factors(survey, op);
  }
}

static void add_block(Survey *survey, const Block *block, double times) {
  const double most_trips = 64; // More would change no choice, and nested loops would overflow.
  for (const Op *op = block->first; op; op = op->next) {
    survey->times = times;
    add_op(survey, op);
    double trips = op->code == OP_FOR ? fmin(fmax(op->loop.trips, 1), most_trips) : 1;
    FOR_EACH_REGION (region, op) {
      add_block(survey, region, times * trips);
    }
  }
}

// ---- Rows that are copied a word at a time

// The bits of a word stay first, and the reader's registers come next: it then reads 16 bytes at
// once, wherever in the row its elements lie.
static void gather_row_for(Buffer *buffer, const Layout *reader) {
  uint32_t offset = (uint32_t)element_info[buffer->type.element].bytes;
  Coordinate left = type_bits(buffer->type);
  for (; left; offset *= 2) {
    bool is_in_piece = offset >= BANK_BYTES && offset < WIDEST_ACCESS;
    Coordinate held = is_in_piece ? left & layout_even_bits(reader) : 0;
    Coordinate bit = bits_lowest(held ? held : left);
    buffer->offsets.images[bits_log2(bit)] = offset;
    left &= ~bit;
  }
}

static void gather_rows(const Lowering *lowering) {
  bool *has_wide_copy = ARENA_ARRAY(lowering->arena, bool, lowering->buffers.count);
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_COPY)
      has_wide_copy[op_buffer(op)->id] |= op->slice.width > 1;
  }
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code != OP_UNSHARE || op_result(op)->type.rows != 1)
      continue;
    const Value *row = op_operand(op, 0);
    Buffer *buffer = row->buffer;
    if (buffer->ring && is_free(buffer) && !has_wide_copy[buffer->id] && row->use_count == 1)
      gather_row_for(buffer, op_result(op)->layout);
  }
}

// ---- The descent

typedef struct Cost {
  double conflicts;
  int addresses; // Each takes a register, or instructions to compute it again.
} Cost;

// Offsets that differ in a bit that the threads flip too cannot share an address.
static int count_addresses(const Buffer *buffer, const Visit *visit) {
  LinearMap threads = linear_compose(&buffer->offsets, &visit->threads);
  LinearMap registers = linear_spread(type_bits(buffer->type) & ~linear_reach(&visit->threads));
  LinearMap offsets = linear_compose(&buffer->offsets, &registers);
  LinearMap mixed = linear_mask(&offsets, linear_reach(&threads));
  return 1 << linear_rank(&mixed);
}

static Cost cost_of(const Buffer *buffer, const Visits *visits) {
  Cost cost = {0};
  for (int i = 0; i < visits->count; i++) {
    const Visit *visit = &visits->items[i];
    int passes = bank_passes(&buffer->offsets, &visit->threads, visit->piece_bytes);
    cost.conflicts += visit->bytes * (passes - 1);
    cost.addresses += count_addresses(buffer, visit);
  }
  return cost;
}

static bool is_cheaper(Cost cost, Cost other) {
  if (cost.conflicts != other.conflicts)
    return cost.conflicts < other.conflicts;
  return cost.addresses < other.addresses;
}

// Gives one image of the buffer's map its best flip. Returns whether that is another than it had.
static bool improve_image(Buffer *buffer, const Visits *visits, uint32_t *image, int least_flip,
                          Cost *best) {
  uint32_t old = *image, chosen = old;
  for (int flip = 0; flip < LINE_BYTES; flip += least_flip) {
    *image = (old & ~(uint32_t)(LINE_BYTES - least_flip)) | (uint32_t)flip;
    Cost cost = cost_of(buffer, visits);
    if (is_cheaper(cost, *best)) {
      *best = cost;
      chosen = *image;
    }
  }
  *image = chosen;
  return chosen != old;
}

static int widest_piece(const Visits *visits) {
  int bytes = BANK_BYTES;
  for (int i = 0; i < visits->count; i++)
    bytes = larger(bytes, visits->items[i].piece_bytes);
  return bytes;
}

// Returns the conflicts that are left.
static double descend(Buffer *buffer, const Visits *visits) {
  Cost best = cost_of(buffer, visits);
  for (bool goes_on = best.conflicts > 0; goes_on;) {
    goes_on = false;
    for (int bit = 0; bit < buffer->offsets.count; bit++) {
      uint32_t *image = &buffer->offsets.images[bit];
      if (*image >= LINE_BYTES)
        goes_on |= improve_image(buffer, visits, image, widest_piece(visits), &best);
    }
  }
  return best.conflicts;
}

// False if one of them cannot be halved.
static bool halve_widest_pieces(Visits *visits, int element_bytes) {
  int widest = widest_piece(visits);
  if (widest == larger(element_bytes, BANK_BYTES))
    return false;
  for (int i = 0; i < visits->count; i++) {
    Visit *visit = &visits->items[i];
    if (visit->piece_bytes == widest && !visit->can_narrow)
      return false;
    visit->piece_bytes = smaller(visit->piece_bytes, widest / 2);
  }
  return true;
}

// Wide pieces leave few bits to flip, which may be too few for another access's narrow ones.
static void choose_swizzle(Buffer *buffer, Visits *visits) {
  double conflicts = descend(buffer, visits);
  while (conflicts > 0 && halve_widest_pieces(visits, element_info[buffer->type.element].bytes)) {
    Buffer finer = *buffer;
    double left = descend(&finer, visits);
    if (left >= conflicts)
      return;
    conflicts = left;
    buffer->offsets = finer.offsets;
  }
}

void choose_swizzles(Lowering *lowering) {
  gather_rows(lowering);
  Survey survey = {.lowering = lowering,
                   .visits = ARENA_ARRAY(lowering->arena, Visits, lowering->buffers.count)};
  add_block(&survey, lowering->kernel->top, 1);
  for (int i = 0; i < lowering->buffers.count; i++)
    choose_swizzle(lowering->buffers.items[i], &survey.visits[i]);
}
