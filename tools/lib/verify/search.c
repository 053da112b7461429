// The slices say which size each dimension should have. From there a local search changes one
// number at a time to lower a penalty, in which a failed `require` outweighs a misaligned row, and
// that outweighs any distance from the wish. Where meeting one rule breaks another, the rules that
// still fail gain weight until a change pays.
#include "tools/lib/verify/search.h"

#include "tools/lib/run/sizes.h"
#include "tools/lib/run/workload.h"

#include <string.h>

static const double failure_penalty = 1e6, misalignment_penalty = 1e3;
enum { MOST_GAINS = 4 };

// What a value depends on: a bit for each of the first dimensions, and these.
enum { TRACKED_DIMENSIONS = 60 };
static const uint64_t on_grid = UINT64_C(1) << 61, on_loop = UINT64_C(1) << 62,
                      on_load = UINT64_C(1) << 63;

// How the slices cover a dimension.
typedef struct Cover {
  int tile;        // The widest range; 0 if there are only plain indices.
  double reach;    // The end of the furthest slice with a constant start.
  uint64_t motion; // What the starts depend on.
} Cover;

typedef struct Unknown {
  int index; // In the sizes.
  Element element;
  int tile;
  double wish;
  Range range;
} Unknown;

typedef struct Search {
  const Kernel *kernel;
  const Wish *wish;
  LIST(Unknown) unknowns;
  double *sizes, *values;
  int *weights; // By value id: what a condition has gained.
} Search;

static void mark(uint64_t *dependences, const ValueList *values, uint64_t bits) {
  for (int i = 0; i < values->count; i++)
    dependences[values->items[i]->id] = bits;
}

// What the values of an op's regions change with. A loop with constant bounds, as over a filter's
// taps, is no longer for a larger tensor, and so counts as the grid does.
static uint64_t motion_of(const Op *op) {
  if (op->code != OP_FOR)
    return on_grid;
  bool is_fixed = value_is(loop_from(op), OP_CONSTANT) && value_is(loop_to(op), OP_CONSTANT);
  return is_fixed ? on_grid : on_loop;
}

static uint64_t *find_dependences(Arena *arena, const Kernel *kernel) {
  uint64_t *dependences = ARENA_ARRAY(arena, uint64_t, kernel->value_count);
  WALK_OPS(op, kernel->top) {
    uint64_t bits = 0;
    if (op_has_regions(op)) {
      bits = motion_of(op);
      mark(dependences, &op_region(op, 0)->arguments, bits);
    }
    if (op->code == OP_DIMENSION && op->dimension < TRACKED_DIMENSIONS)
      bits = UINT64_C(1) << op->dimension;
    for (int i = 0; i < op->operands.count; i++)
      bits |= dependences[op_operand(op, i)->id];
    mark(dependences, &op->results, op_is(op, ACCESS) ? on_load : bits);
  }
  return dependences;
}

static Cover find_cover(const Kernel *kernel, const uint64_t *dependences, int dimension) {
  uint64_t on_dimension = UINT64_C(1) << dimension % TRACKED_DIMENSIONS;
  Cover cover = {0};
  WALK_OPS(op, kernel->top) {
    if (!op_is(op, ACCESS))
      continue;
    for (int axis = 0; axis < op->slice.rank; axis++) {
      const Value *size = kernel->parameters.items[op->slice.parameter].shape[axis];
      const Value *start = slice_start(op, axis);
      int extent = op->slice.extents[axis];
      if (!(dependences[size->id] & on_dimension))
        continue;
      cover.tile = extent > cover.tile ? extent : cover.tile;
      cover.motion |= dependences[start->id];
      if (value_is(start, OP_CONSTANT) && start->op->number < MAX_DIMENSION) // Else none has it.
        cover.reach = fmax(cover.reach, start->op->number + fmax(extent, 1));
    }
  }
  return cover;
}

static double size_in_tiles(int tile, int count, Edge edge, Random *random) {
  if (edge == EDGE_ANY)
    return random_whole(random, 1, fmax(tile, 1) * count);
  if (tile <= 1)
    return count;
  double before = (double)tile * (count - 1);
  switch (edge) {
  case EDGE_WHOLE: return before + tile;
  case EDGE_JUST_OVER: return before + 1;
  case EDGE_JUST_SHORT: return before + tile - 1;
  default: break;
  }
  double rest = 2 * random_whole(random, count == 1 ? (tile - 2) / 4.0 : 0, (tile - 1) / 2.0) + 1;
  return before + fmin(rest, tile - 1);
}

// For a dimension along which no slice moves, so that one tile takes it all.
static double size_of_one_tile(Cover cover, Extents extents, Random *random) {
  if (extents.edge != EDGE_RAGGED) {
    int tile = (int)fmin(cover.reach, MAX_DIMENSION);
    return extents.tiles ? size_in_tiles(tile, 1, extents.edge, random) : 1;
  }
  if (extents.round)
    return cover.reach;
  double spare = random_whole(random, 0, cover.tile / 4.0);
  return extents.tiles ? cover.reach - spare : fmin(cover.reach, 5);
}

// For a dimension along which the grid steps by single elements.
static double size_of_batch(Extents extents, Random *random) {
  bool varies = extents.tiles && extents.points > 1 && extents.edge == EDGE_RAGGED;
  return extents.points + (varies ? random_whole(random, 0, 1) : 0);
}

static double wished_size(Cover cover, Extents extents, Random *random) {
  bool is_looped = cover.motion & on_loop, is_loaded = cover.motion & on_load;
  if (!cover.motion && cover.reach > 0)
    return size_of_one_tile(cover, extents, random);
  if (cover.tile <= 1 && !is_looped && !is_loaded)
    return size_of_batch(extents, random);
  if (extents.round)
    return extents.round;
  if (!extents.tiles)
    return extents.edge == EDGE_RAGGED ? 2 * random_whole(random, 1, 3) + 1 : 1;
  int count = is_looped ? extents.trips : extents.tiles;
  if (is_loaded) // Loaded positions need room to differ.
    count += cover.tile <= 1 ? 11 : 2;
  double size = size_in_tiles(cover.tile, count, extents.edge, random);
  return extents.edge == EDGE_RAGGED ? fmax(size, cover.reach - cover.tile / 2.0) : size;
}

static void wish_for_dimension(Unknown *unknown, Cover cover, Extents extents, Random *random) {
  unknown->element = ELEMENT_I32;
  unknown->tile = extents.round ? 0 : cover.tile;
  unknown->wish = wished_size(cover, extents, random);
  if (range_clamp(unknown->range, unknown->wish) != unknown->wish)
    unknown->wish = random_whole(random, unknown->range.low, unknown->range.high);
}

static double wished_scalar(const Wish *wish, Element element) {
  if (element_info[element].is_float)
    return wish->real;
  return element == ELEMENT_BOOL ? wish->integer % 2 : wish->integer;
}

static void list_unknowns(Arena *arena, Search *search, Random *random) {
  const Kernel *kernel = search->kernel;
  const Wish *wish = search->wish;
  const uint64_t *dependences = find_dependences(arena, kernel);
  for (int i = 0; i < sizes_count(kernel); i++) {
    if (!isnan(search->sizes[i]))
      continue;
    Unknown unknown = {.index = i};
    if (wish->given)
      unknown.range = wish->given->ranges[i];
    if (i < kernel->dimensions.count) {
      wish_for_dimension(&unknown, find_cover(kernel, dependences, i), wish->extents, random);
    } else {
      unknown.element = kernel->parameters.items[i - kernel->dimensions.count].element;
      unknown.wish = wished_scalar(wish, unknown.element);
    }
    if (wish->numbers && !isnan(wish->numbers[i]))
      unknown.wish = wish->numbers[i];
    unknown.wish = element_round(unknown.element, unknown.wish);
    LIST_PUSH(arena, &search->unknowns, unknown);
  }
}

// The weight of what fails in a condition, after adding `gain` to each such part. The sides of an
// `&&` count apart, so that the search can meet them one by one.
static int weigh_failures(const Search *search, const Value *condition, int gain) {
  if (search->values[condition->id] != 0)
    return 0;
  if (!value_is(condition, OP_AND)) {
    search->weights[condition->id] += gain;
    return 1 + search->weights[condition->id];
  }
  return weigh_failures(search, op_operand(condition->op, 0), gain) +
         weigh_failures(search, op_operand(condition->op, 1), gain);
}

static int weigh_requirements(const Search *search, int gain) {
  int weight = 0;
  sizes_evaluate(search->kernel, search->sizes, search->values);
  for (const Op *op = search->kernel->top->first; op; op = op->next)
    if (op->code == OP_REQUIRE)
      weight += weigh_failures(search, op_operand(op, 0), gain);
  return weight;
}

// One for each extent that is out of bounds, and more the further one is from a given tensor's.
static double weigh_shapes(const Search *search) {
  const Kernel *kernel = search->kernel;
  const Given *given = search->wish->given;
  double weight = 0;
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *tensor = &kernel->parameters.items[i];
    bool is_given = given && given->contents[i].items;
    for (int axis = 0; axis < tensor->rank; axis++) {
      double extent = search->values[tensor->shape[axis]->id];
      weight += extent < 0 || extent > MAX_DIMENSION;
      double misfit = is_given ? fabs(extent - (double)given->contents[i].shape[axis]) : 0;
      if (misfit > 0)
        weight += 1 + misfit;
    }
  }
  return weight;
}

static bool is_row_misaligned(const Search *search, const Parameter *tensor, int alignment) {
  double columns =
      search->values[tensor->shape[parameter_stored_axis(tensor, tensor->rank - 1)]->id];
  return fmod(columns * element_info[tensor->element].bits / 8, alignment) != 0;
}

static int count_misaligned_rows(const Search *search, const Entry *entry) {
  int count = 0;
  for (int i = 0; i < entry->conditions.count; i++) {
    const Condition *condition = &entry->conditions.items[i];
    const Parameter *tensor = &search->kernel->parameters.items[condition->parameter];
    count += is_row_misaligned(search, tensor, condition->row_alignment);
  }
  return count;
}

// Rows that are not as long as their tensor declares.
static int count_broken_declarations(const Search *search) {
  int count = 0;
  for (int i = 0; i < search->kernel->parameters.count; i++) {
    const Parameter *tensor = &search->kernel->parameters.items[i];
    count += tensor->alignment && is_row_misaligned(search, tensor, tensor->alignment);
  }
  return count;
}

static double penalty_of_rules(const Search *search) {
  const Entry *entry = search->wish->entry;
  double failures = weigh_requirements(search, 0); // It evaluates what the others read.
  failures += weigh_shapes(search) + count_broken_declarations(search);
  int misalignments = entry ? count_misaligned_rows(search, entry) : 0;
  return failures * failure_penalty + misalignments * misalignment_penalty;
}

// Equal scalars hide one taken for another, and one that never changes hides being ignored.
static double penalty_of_sameness(const Search *search, const Unknown *unknown) {
  const Wish *wish = search->wish;
  const Kernel *kernel = search->kernel;
  double number = search->sizes[unknown->index], total = 0;
  if (!wish->given || unknown->element == ELEMENT_BOOL || unknown->element == ELEMENT_B1)
    return 0;
  double nearness = element_info[unknown->element].is_float ? fabs(number) / 8 : 0;
  for (int i = 0; i < sizes_count(kernel); i++)
    if (i != unknown->index && fabs(search->sizes[i] - number) <= nearness && sizes_name(kernel, i))
      total += i < kernel->dimensions.count ? 0.5 : 4;
  for (int i = 0; i < wish->earlier.count; i++)
    if (wish->earlier.items[i][unknown->index] == number)
      return total + 1;
  return total;
}

// Floats go by their ratio, so that one whose sign `require` forbids does not creep up to zero.
static double distance_from_wish(const Unknown *unknown, double number) {
  if (number == unknown->wish)
    return 0;
  double ratio = number / unknown->wish;
  if (element_info[unknown->element].is_float && isnormal(ratio))
    return fabs(log(fabs(ratio))) + (ratio < 0);
  return fabs(asinh(number) - asinh(unknown->wish));
}

// Zero meets most rules and tests nothing. Whole tiles hide the edges, and equal sizes hide one
// dimension taken for another.
static double penalty_of_choice(const Search *search, int nth) {
  const Unknown *unknown = &search->unknowns.items[nth];
  double number = search->sizes[unknown->index];
  double total = fmin(distance_from_wish(unknown, number), 20);
  if (number == 0 && unknown->wish != 0)
    return total + failure_penalty / 10;
  if (unknown->index >= search->kernel->dimensions.count)
    return total + penalty_of_sameness(search, unknown);
  Extents extents = search->wish->extents;
  if (extents.round || extents.edge == EDGE_WHOLE)
    return total;
  total += unknown->tile > 1 && fmod(number, unknown->tile) == 0 ? 0.5 : 0;
  if (extents.edge != EDGE_RAGGED)
    return total;
  for (int i = 0; i < nth && number > 1; i++)
    total += search->sizes[search->unknowns.items[i].index] == number ? 0.8 : 0;
  return total;
}

static double penalty(const Search *search) {
  double total = penalty_of_rules(search);
  for (int i = 0; i < search->unknowns.count; i++)
    total += penalty_of_choice(search, i);
  return total;
}

static void try_number(Search *search, const Unknown *unknown, double number, double *least) {
  double *size = &search->sizes[unknown->index], previous = *size;
  *size = element_round(unknown->element, range_clamp(unknown->range, number));
  double candidate = penalty(search);
  if (candidate < *least)
    *least = candidate;
  else
    *size = previous;
}

// Tries the numbers within `radius` steps, and those near the kernel's own constants.
static void improve(Search *search, const Unknown *unknown, int radius, double *least) {
  double centre = search->sizes[unknown->index];
  bool is_float = element_info[unknown->element].is_float;
  // Steps of a power of two keep a float short, and so its products exact.
  double step = is_float && isnormal(centre) ? ldexp(1, ilogb(centre) - 3) : 1;
  for (int distance = 1; distance <= radius; distance++) {
    try_number(search, unknown, centre + distance * step, least);
    try_number(search, unknown, centre - distance * step, least);
  }
  for (const Op *op = search->kernel->top->first; op; op = op->next) {
    if (*least < failure_penalty)
      return;
    if (op->code != OP_CONSTANT)
      continue;
    try_number(search, unknown, op->number / 2, least);
    try_number(search, unknown, op->number, least);
    try_number(search, unknown, op->number * 2, least);
  }
}

// Until no single change helps.
static void improve_all(Search *search, int radius, double *least) {
  double previous = 0;
  do {
    previous = *least;
    for (int i = 0; i < search->unknowns.count; i++)
      improve(search, &search->unknowns.items[i], radius, least);
  } while (*least < previous);
}

// Descends from the wishes, with the tiled dimensions rounded up to multiples of `granule`.
static double descend(Search *search, int granule, int radius) {
  for (int i = 0; i < search->unknowns.count; i++) {
    const Unknown *unknown = &search->unknowns.items[i];
    double start = unknown->tile > 1 ? granule * ceil(unknown->wish / granule) : unknown->wish;
    search->sizes[unknown->index] = range_clamp(unknown->range, start);
  }
  double least = penalty(search);
  improve_all(search, radius, &least);
  for (int gains = 0; gains < MOST_GAINS; gains++) {
    if (weigh_requirements(search, 1) == 0)
      break;
    least = penalty(search);
    improve_all(search, radius, &least);
  }
  return least;
}

static Search search_new(Arena *arena, const Kernel *kernel, const Wish *wish, double *sizes) {
  return (Search){kernel, wish, .sizes = sizes, .values = sizes_new_values(arena, kernel),
                  .weights = ARENA_ARRAY(arena, int, kernel->value_count)};
}

bool search_allows(Arena *arena, const Kernel *kernel, const Wish *wish, double *sizes) {
  Search search = search_new(arena, kernel, wish, sizes);
  return penalty_of_rules(&search) == 0;
}

bool search_sizes(Arena *arena, const Kernel *kernel, const Wish *wish, Random *random,
                  double *sizes) {
  // Each is tried only while the penalty is as large as `if_above`.
  const struct {
    int granule, radius;
    double if_above;
  } attempts[] = {{1, 16, 0},
                  {16, 16, misalignment_penalty},
                  {256, 16, misalignment_penalty},
                  {1, 512, failure_penalty},
                  {128, 512, failure_penalty},
                  {1, 4096, failure_penalty}};
  size_t bytes = (size_t)sizes_count(kernel) * sizeof *sizes;
  Search search = search_new(arena, kernel, wish, arena_copy(arena, sizes, bytes));
  list_unknowns(arena, &search, random);
  double least = INFINITY;
  int count = wish->is_optional ? 1 : COUNT_OF(attempts);
  for (int i = 0; i < count && least >= attempts[i].if_above; i++) {
    double reached = descend(&search, attempts[i].granule, attempts[i].radius);
    if (reached < least)
      memcpy(sizes, search.sizes, bytes);
    least = fmin(least, reached);
  }
  return least < failure_penalty;
}

const double *search_sizes_within(Arena *arena, const Kernel *kernel, Wish wish, Random *random,
                                  const double *open, double most_bytes) {
  for (;; wish.extents.round /= 2) {
    double *sizes = arena_copy(arena, open, (size_t)sizes_count(kernel) * sizeof *sizes);
    bool is_allowed = search_sizes(arena, kernel, &wish, random, sizes);
    Workload workload = workload_new(arena, NULL, kernel, sizes);
    if (!is_allowed || wish.extents.round == 1 || workload_bytes(&workload) <= most_bytes)
      return sizes;
  }
}
