// The usage of an integer tensor shows only when the kernel runs on it, so filling and surveying
// take turns.
#include "tools/lib/verify/inputs.h"

#include "tools/lib/verify/hints.h"
#include "tools/lib/verify/sampler.h"

const char *const values_names[VALUES_COUNT] = {"integer", "real",    "middle", "positive",
                                                "tiny",    "wide",    "scaled", "far",
                                                "hinted",  "special", "huge",   "extreme"};

enum { MOST_DRAWS = 12 }; // Of positions, for some with which the kernel writes.

// How positions are drawn, in the order in which they are tried.
typedef enum Order {
  ORDER_ANY,       // A gather's, some of them out of range.
  ORDER_DISTINCT,  // A scatter's.
  ORDER_ASCENDING, // The bounds of segments, with lengths that keep them apart.
  ORDER_COUNT
} Order;

// Whether a tensor's elements may come to bound a loop, be it by way of another tensor.
static bool may_steer(const Kernel *kernel, int parameter) {
  WALK_OPS(op, kernel->top) {
    if (op->code == OP_TAKE && !type_is_tile(op_result(op)->type))
      return true;
    if (op->code == OP_LOAD && !type_is_tile(op_result(op)->type) &&
        (op->slice.parameter == parameter ||
         kernel->parameters.items[op->slice.parameter].direction == DIRECTION_INOUT))
      return true;
  }
  return false;
}

static Spread float_spread(Values values) {
  switch (values) {
  case VALUES_INTEGER: return (Spread){-3, 3, true};
  case VALUES_POSITIVE: return (Spread){0.25, 1, false};
  case VALUES_TINY: return (Spread){0x1p-8, 0x1p-5, false};
  case VALUES_WIDE: return (Spread){-8, 8, false};
  case VALUES_FAR: return (Spread){-120, -104, false};
  default: return (Spread){-1, 1, false};
  }
}

static Spread data_spread(const Kernel *kernel, int index, Values values) {
  Element element = kernel->parameters.items[index].element;
  const ElementInfo *info = &element_info[element];
  if (element == ELEMENT_BOOL || element == ELEMENT_B1)
    return (Spread){0, 1, true};
  if (kernel->parameters.items[index].direction == DIRECTION_OUT)
    return info->is_float ? (Spread){-2000, -1000, false} : (Spread){100, 127, true};
  if (element == ELEMENT_E8M0) // It has no sign.
    return values == VALUES_WIDE ? (Spread){0x1p-5, 8, false} : (Spread){0x1p-4, 1, false};
  if (element == ELEMENT_E2M1 && values == VALUES_REAL) // Few of its numbers are below 1.
    return (Spread){-6, 6, false};
  if (info->is_float)
    return float_spread(values);
  if (values == VALUES_INTEGER)
    return (Spread){info->is_signed ? -3 : 0, 3, true};
  if (values == VALUES_POSITIVE || values == VALUES_TINY)
    return (Spread){1, 3, true};
  if (values == VALUES_MIDDLE && !info->is_signed)
    return (Spread){ldexp(1, info->bits - 1) - 5, ldexp(1, info->bits - 1) + 3, true};
  double most = info->is_signed ? 127 : 255;
  if ((values == VALUES_WIDE || values == VALUES_HUGE) && !may_steer(kernel, index))
    most = INFINITY;
  return (Spread){element_round(element, -most - 1), element_round(element, most), true};
}

static Spread given_spread(Element element, Range range, Values values) {
  bool has_whole_numbers = floor(range.high) - ceil(range.low) >= 2;
  return (Spread){range.low, range.high,
                  !element_info[element].is_float ||
                      (values == VALUES_INTEGER && has_whole_numbers)};
}

static Accuracy fill_spread(const Workload *workload, int parameter, Spread spread,
                            Random *random) {
  int64_t count = workload->arguments[parameter].data ? workload_count(workload, parameter) : 0;
  const Parameter *tensor = &workload->kernel->parameters.items[parameter];
  Workload stored = workload_as_stored(workload);
  const Argument *argument = &stored.arguments[parameter];
  Sampler sampler = sampler_new(workload->arena, tensor->element, spread, count, *random);
  for (int64_t first = 0; first < count; first += argument->shape[tensor->rank - 1])
    sampler_fill(&sampler, argument->data, workload_offset(&stored, parameter, first),
                 argument->shape[tensor->rank - 1], random);
  double bound = fmax(-spread.low, spread.high);
  return (Accuracy){bound, spread.is_whole ? 1 : 0x1p-60 * fmin(bound, 1), 0};
}

static Accuracy fill_contents(const Workload *workload, int parameter, const uint64_t *items) {
  Element element = workload->kernel->parameters.items[parameter].element;
  Accuracy accuracy = accuracy_of_number(0);
  int64_t count = workload->arguments[parameter].data ? workload_count(workload, parameter) : 0;
  for (int64_t i = 0; i < count; i++) {
    workload_write_bits(workload, parameter, i, items[i]);
    Accuracy own = accuracy_of_number(element_decode(element, items[i]));
    if (element_rest(element, items[i]))
      own.quantum = 1;
    accuracy = accuracy_either(accuracy, own);
  }
  return accuracy;
}

static void shuffle(const Workload *workload, int parameter, Random *random) {
  for (int64_t i = workload_count(workload, parameter) - 1; i > 0; i--) {
    int64_t j = (int64_t)random_whole(random, 0, (double)i);
    double moved = workload_read(workload, parameter, j);
    workload_write(workload, parameter, j, workload_read(workload, parameter, i));
    workload_write(workload, parameter, i, moved);
  }
}

// Words of 2:4 indices, each half byte an ascending pair of places.
static Accuracy fill_sparsity(const Workload *workload, int parameter, Random *random) {
  static const int pairs[] = {0x4, 0x8, 0xC, 0x9, 0xD, 0xE};
  Element element = workload->kernel->parameters.items[parameter].element;
  int64_t count = workload_count(workload, parameter);
  for (int64_t i = 0; i < count; i++) {
    uint64_t word = 0;
    for (int group = 0; group < element_info[element].bits / 4; group++)
      word = word << 4 | pairs[(int)random_whole(random, 0, COUNT_OF(pairs) - 1)];
    workload_write_bits(workload, parameter, i, word);
  }
  return (Accuracy){ldexp(1, element_info[element].bits), 1, 0};
}

// Mostly small, as larger ones leave little of what they divide or shift, and now and then one
// that the hardware treats in a way of its own.
static Accuracy fill_divisors(const Workload *workload, int parameter, Random *random) {
  static const int edges[] = {0, -1, -3, 8, 15, 16, 31, 32, 33, 64, 255};
  Element element = workload->kernel->parameters.items[parameter].element;
  int64_t count = workload_count(workload, parameter);
  for (int64_t i = 0; i < count; i++) {
    int64_t divisor = random_real(random, 0, 1) < 0.25
                          ? edges[(int)random_whole(random, 0, COUNT_OF(edges) - 1)]
                          : (int)random_whole(random, 1, 7);
    workload_write(workload, parameter, i, element_decode(element, (uint64_t)divisor));
  }
  return (Accuracy){255, 1, 0};
}

static Accuracy fill_positions(const Workload *workload, int parameter, Usage usage, Order order,
                               Random *random) {
  int64_t count = workload_count(workload, parameter);
  double gap = fmax(floor(usage.span / fmax((double)count, 1)), 1);
  if (usage.is_sparsity)
    return fill_sparsity(workload, parameter, random);
  if (usage.is_divisor)
    return fill_divisors(workload, parameter, random);
  if (!usage.is_start) {
    double longest = order == ORDER_ASCENDING ? ceil(gap / 2) : fmax(usage.span, 1);
    return fill_spread(workload, parameter, (Spread){0, longest, true}, random);
  }
  if (order == ORDER_ANY) {
    double margin = floor(usage.span / 8);
    return fill_spread(workload, parameter, (Spread){-margin, usage.span - 1 + margin, true},
                       random);
  }
  double least = order == ORDER_DISTINCT ? fmax(ceil(usage.width), 1) : ceil(gap / 2);
  gap = fmax(gap, least);
  for (int64_t i = 0; i < count; i++)
    workload_write(workload, parameter, i, (double)i * gap + random_whole(random, 0, gap - least));
  if (order == ORDER_DISTINCT)
    shuffle(workload, parameter, random);
  return (Accuracy){(double)count * gap, 1, 0};
}

static bool is_given(const Workload *workload, const Given *given, int parameter) {
  return given && given_has_elements(given, workload->kernel, parameter);
}

// Refills the tensors that have a usage and surveys again. False if none has.
static bool fill_by_usage(const Workload *workload, const Given *given, Order order, Random *random,
                          Accuracy *accuracies, Survey *survey) {
  bool has_usages = false;
  for (int i = 0; i < workload->kernel->parameters.count; i++) {
    Usage usage = survey->usages[i];
    if ((usage.span > 0 || usage.is_divisor || usage.is_sparsity) && workload->arguments[i].data &&
        !is_given(workload, given, i)) {
      accuracies[i] = fill_positions(workload, i, usage, order, random);
      has_usages = true;
    }
  }
  if (has_usages)
    survey_run(survey, workload);
  return has_usages;
}

static Accuracy scale_rows(const Workload *workload, int parameter, Random *random) {
  enum { LEAST_EXPONENT = -11, MOST_EXPONENT = 3 };
  int rank = workload->kernel->parameters.items[parameter].rank;
  int64_t count = workload_count(workload, parameter);
  double factor = 1;
  for (int64_t i = 0; i < count; i++) {
    if (rank == 1 || i % workload->arguments[parameter].shape[rank - 1] == 0)
      factor = ldexp(1, (int)random_whole(random, LEAST_EXPONENT, MOST_EXPONENT));
    workload_write(workload, parameter, i, factor * workload_read(workload, parameter, i));
  }
  return (Accuracy){1 << MOST_EXPONENT, 0x1p-80, 0};
}

// Puts a hint, or a number near one, in every third element or so.
static Accuracy scatter_hints(const Workload *workload, int parameter, Random *random) {
  NumberList hints = hints_find(workload->arena, workload->kernel, workload->arguments);
  Element element = workload->kernel->parameters.items[parameter].element;
  Accuracy accuracy = accuracy_of_number(0);
  int64_t count = hints.count && element != ELEMENT_BOOL ? workload_count(workload, parameter) : 0;
  for (int64_t i = 0; i < count; i += (int64_t)random_whole(random, 1, 5)) {
    double number = hints.items[(int)random_whole(random, 0, hints.count - 1)];
    if (!element_info[element].is_float)
      number += random_whole(random, -1, 1);
    else if (random_real(random, 0, 1) < 0.75)
      number *= random_real(random, -3, 3);
    number = element_round(element, number);
    if (isfinite(number)) {
      workload_write(workload, parameter, i, number);
      accuracy = accuracy_either(accuracy, accuracy_of_number(number));
    }
  }
  return accuracy;
}

// Of each four rows, the first is all one special number, in every tensor alike, and the second has
// some. The rows of a vector are its elements.
static Accuracy scatter_specials(const Workload *workload, int parameter, Accuracy accuracy,
                                 Random *random) {
  NumberList specials = hints_find_special(workload->arena, workload->kernel, parameter);
  int rank = workload->kernel->parameters.items[parameter].rank;
  int64_t columns = rank > 1 ? workload->arguments[parameter].shape[rank - 1] : 1;
  int64_t count = specials.count ? workload_count(workload, parameter) : 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t row = i / columns, group = row / 4, row_in_group = row % 4;
    if (row_in_group > 1 || (row_in_group == 1 && random_real(random, 0, 1) < 0.5))
      continue;
    double number = specials.items[(group + row_in_group) % specials.count];
    workload_write(workload, parameter, i, number);
    accuracy = accuracy_either(accuracy, accuracy_of_number(number));
  }
  return accuracy;
}

// Each element by a power of two of its own, as far as its type goes.
static Accuracy enlarge(const Workload *workload, int parameter, Random *random) {
  enum { MOST_EXPONENT = 24 };
  Element element = workload->kernel->parameters.items[parameter].element;
  int most = MOST_EXPONENT;
  while (most > 0 && element_round(element, ldexp(1, most)) != ldexp(1, most))
    most--;
  int64_t count = workload_count(workload, parameter);
  for (int64_t i = 0; i < count; i++)
    workload_write(
        workload, parameter, i,
        ldexp(workload_read(workload, parameter, i), (int)random_whole(random, 0, most)));
  return (Accuracy){ldexp(1, most), 0x1p-60, 0};
}

bool inputs_differ(Arena *arena, const Kernel *kernel, Values values) {
  if (values == VALUES_HINTED)
    return hints_find(arena, kernel, NULL).count > 0;
  for (int i = 0; i < kernel->parameters.count; i++) {
    if (values == VALUES_SPECIAL && hints_find_special(arena, kernel, i).count)
      return true;
    const Parameter *tensor = &kernel->parameters.items[i];
    Spread own = data_spread(kernel, i, values), real = data_spread(kernel, i, VALUES_REAL);
    bool is_scaled = values == VALUES_SCALED && element_info[tensor->element].is_float;
    if (tensor->rank && tensor->direction != DIRECTION_OUT && (is_scaled || own.low != real.low))
      return true;
  }
  return false;
}

static Accuracy fill_given(const Workload *workload, int parameter, Values values,
                           const Given *given, Random *random) {
  if (given->contents[parameter].items)
    return fill_contents(workload, parameter, given->contents[parameter].items);
  Element element = workload->kernel->parameters.items[parameter].element;
  Range range = given->ranges[sizes_of_scalar(workload->kernel, parameter)];
  return fill_spread(workload, parameter, given_spread(element, range, values), random);
}

static Accuracy fill_data(const Workload *workload, int parameter, Values values, Random *random) {
  const Parameter *tensor = &workload->kernel->parameters.items[parameter];
  Accuracy accuracy =
      fill_spread(workload, parameter, data_spread(workload->kernel, parameter, values), random);
  if (tensor->direction == DIRECTION_OUT || !workload->arguments[parameter].data)
    return accuracy;
  if (values == VALUES_SCALED && element_info[tensor->element].is_float)
    return scale_rows(workload, parameter, random);
  if (values == VALUES_HUGE && element_info[tensor->element].is_float)
    return enlarge(workload, parameter, random);
  if (values == VALUES_SPECIAL)
    return scatter_specials(workload, parameter, accuracy, random);
  return accuracy;
}

// What fill_by_usage needs to draw the same positions again.
typedef struct Origin {
  Random random;
  Usage *usages;
} Origin;

// A few bounds drawn at random often leave every loop empty or short. This draws them a few times
// more, and keeps those with the longest loop. `best` is the origin of the present ones.
static void lengthen_loops(const Workload *workload, const Given *given, Order order, Origin best,
                           Random *random, Accuracy *accuracies, Survey *survey) {
  enum { DRAWS = 6, LONG_ENOUGH = 6 };
  int64_t longest = survey->longest_loop;
  if (longest >= LONG_ENOUGH || survey->cost > survey->cost_limit)
    return;
  for (int draw = 0; draw < DRAWS && longest < LONG_ENOUGH; draw++) {
    Origin origin = {*random, survey->usages};
    fill_by_usage(workload, given, order, random, accuracies, survey);
    bool serves = !survey->conflict && survey->has_written && survey->cost <= survey->cost_limit;
    if (serves && survey->longest_loop > longest) {
      longest = survey->longest_loop;
      best = origin;
    }
  }
  survey->usages = best.usages;
  fill_by_usage(workload, given, order, &best.random, accuracies, survey);
}

static void settle_usages(const Workload *workload, const Given *given, Random *random,
                          Accuracy *accuracies, Survey *survey) {
  // Sensible bounds let loops run, whose bodies show more usages.
  if (!fill_by_usage(workload, given, ORDER_ANY, random, accuracies, survey))
    return;
  Order order = ORDER_ANY;
  for (int draw = 0; draw < MOST_DRAWS && order < ORDER_COUNT; draw++) {
    Origin origin = {*random, survey->usages};
    if (!fill_by_usage(workload, given, order, random, accuracies, survey))
      return;
    if (!survey->conflict && survey->has_written) {
      if (given) // Timings and counts take the bounds as they come.
        lengthen_loops(workload, given, order, origin, random, accuracies, survey);
      return;
    }
    if (survey->conflict)
      order++;
  }
}

void inputs_fill(const Workload *workload, Values values, const Given *given, Random *random,
                 Survey *survey) {
  const Kernel *kernel = workload->kernel;
  Accuracy *accuracies = ARENA_ARRAY(workload->arena, Accuracy, kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++)
    accuracies[i] = is_given(workload, given, i) ? fill_given(workload, i, values, given, random)
                                                 : fill_data(workload, i, values, random);
  survey->inputs = accuracies;
  survey_run(survey, workload);
  settle_usages(workload, given, random, accuracies, survey);
  if (values != VALUES_HINTED)
    return;
  // Positions get hints too, such as the -100 that marks a label to be ignored.
  for (int i = 0; i < kernel->parameters.count; i++)
    if (kernel->parameters.items[i].direction != DIRECTION_OUT && workload->arguments[i].data &&
        !is_given(workload, given, i) && !may_steer(kernel, i) && !survey->usages[i].is_sparsity)
      accuracies[i] = accuracy_either(accuracies[i], scatter_hints(workload, i, random));
  survey_run(survey, workload);
}
