// Each step of a series has an exponent or a special number, and rows that take turns in sign.
#include "tools/lib/verify/extremes.h"

#include "tools/lib/verify/sampler.h"

// Terms of one sign add up, so even the first of the large ones makes a long sum large. The product
// of two of the largest still fits an f32. The smallest leaves only zeros.
static const int large_exponents[] = {-1, 0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 19, 24, 31, 42, 58};
static const int small_exponents[] = {-4, -8, -12, -16, -22, -30, -44, -58, -2000};

// Each goes into the first tensor alone, and at the next step into all.
static const double specials[] = {0, -INFINITY, INFINITY, NAN};

enum {
  ROW_KINDS = 4,
  INTEGER_EXPONENT = 5, // Added for integers, whose usual values are larger.
};

static int largest_exponent(Element element) {
  if (element_info[element].is_float && element_info[element].bytes > 1)
    return (1 << (element_info[element].exponent_bits - 1)) - 1;
  return ilogb(element_round(element, INFINITY) + 1);
}

static bool is_chosen(const Kernel *kernel, Extreme extreme, int parameter) {
  const Parameter *tensor = &kernel->parameters.items[parameter];
  return tensor->rank && tensor->direction != DIRECTION_OUT &&
         extreme.parameters & causes_bit(parameter);
}

// Whether anything can grow beyond 2 to this power.
static bool has_room(const Kernel *kernel, Extreme extreme, int exponent) {
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    bool is_grown_scalar = extreme.push == PUSH_ALL_LARGE && !parameter->rank &&
                           element_info[parameter->element].is_float;
    if ((is_chosen(kernel, extreme, i) || is_grown_scalar) &&
        largest_exponent(parameter->element) > exponent)
      return true;
  }
  return false;
}

static bool has_floats(const Kernel *kernel, Extreme extreme) {
  for (int i = 0; i < kernel->parameters.count; i++)
    if (is_chosen(kernel, extreme, i) && element_info[kernel->parameters.items[i].element].is_float)
      return true;
  return false;
}

bool extremes_settle(const Kernel *kernel, Extreme *extreme) {
  int step = extreme->step;
  if (extreme->push == PUSH_SPECIAL) // Integers have only the zero.
    return step / 2 < (has_floats(kernel, *extreme) ? COUNT_OF(specials) : 1);
  bool is_small = extreme->push == PUSH_SMALL;
  if (step >= (is_small ? COUNT_OF(small_exponents) : COUNT_OF(large_exponents)))
    return false;
  extreme->exponent = (is_small ? small_exponents : large_exponents)[step];
  if (is_small)
    return has_floats(kernel, *extreme);
  return step == 0 || has_room(kernel, *extreme, large_exponents[step - 1]);
}

// A survey foresees what a loaded scalar does to a loop or a slice, unless the kernel has stored
// it.
static bool is_steered_by_own_stores(const Kernel *kernel, Causes steering) {
  for (int i = 0; i < kernel->parameters.count; i++)
    if (kernel->parameters.items[i].direction == DIRECTION_INOUT &&
        steering.parameters & causes_bit(i))
      return true;
  return false;
}

bool extremes_may_change(const Kernel *kernel, Causes steering, const Given *given, int parameter) {
  return !given_has_elements(given, kernel, parameter) &&
         !is_steered_by_own_stores(kernel, steering);
}

// Integers that place slices or bound loops keep the values that suit them.
static bool suits(const Kernel *kernel, Causes steering, Push push, int parameter, Usage usage) {
  if (element_info[kernel->parameters.items[parameter].element].is_float)
    return true;
  return push != PUSH_SMALL && !usage.is_sparsity && !(steering.parameters & causes_bit(parameter));
}

// Before it is scaled. The kinds of row move on with each step, as there may be only one row.
static Spread spread_of_row(Extreme extreme, bool is_first, int row) {
  const Spread positive = {0.25, 1, false}, negative = {-1, -0.25, false}, mixed = {-1, 1, false};
  if (extreme.push == PUSH_SPECIAL) {
    double special = specials[extreme.step / 2];
    if (row == 0 && (is_first || extreme.step % 2))
      return (Spread){special, special, false};
    return is_first ? mixed : positive;
  }
  const Spread high = {0.9375, 1, false}, low = {-1, -0.9375, false};
  if (extreme.push == PUSH_SHIFTED)
    return is_first && (row + extreme.step) % 2 ? low : high;
  if (extreme.push == PUSH_LARGE && !is_first)
    return positive;
  const Spread kinds[ROW_KINDS] = {positive, negative, mixed, mixed};
  return kinds[(row + extreme.step) % ROW_KINDS];
}

static Accuracy change_tensor(const Workload *workload, int parameter, Extreme extreme,
                              bool is_first, Random *random) {
  const Parameter *tensor = &workload->kernel->parameters.items[parameter];
  const Argument *argument = &workload->arguments[parameter];
  bool is_float = element_info[tensor->element].is_float;
  double scale = exp2(fmin(extreme.exponent + (is_float ? 0 : INTEGER_EXPONENT),
                           largest_exponent(tensor->element)));
  // A vector is one row, but not all of it should be special.
  int64_t columns =
      tensor->rank == 1 && extreme.push == PUSH_SPECIAL ? 1 : argument->shape[tensor->rank - 1];
  int64_t count = workload_count(workload, parameter);
  for (int kind = 0; kind < ROW_KINDS; kind++) {
    Spread spread = spread_of_row(extreme, is_first, kind);
    if (tensor->element == ELEMENT_BOOL)
      spread = (Spread){spread.low > 0, spread.high > 0, true};
    else
      spread = (Spread){scale * spread.low, scale * spread.high, false};
    Sampler sampler =
        sampler_new(workload->arena, tensor->element, spread, count / ROW_KINDS, *random);
    for (int64_t first = kind * columns; first < count; first += ROW_KINDS * columns)
      sampler_fill(&sampler, argument->data, workload_offset(workload, parameter, first), columns,
                   random);
  }
  if (is_float)
    return (Accuracy){scale, 0x1p-60 * fmin(scale, 1), 0};
  return (Accuracy){ldexp(1, element_info[tensor->element].bits), 1, 0};
}

void extremes_apply(const Workload *workload, Extreme extreme, Causes steering, const Given *given,
                    Random *random, Survey *survey) {
  const Kernel *kernel = workload->kernel;
  Accuracy *accuracies =
      arena_copy(workload->arena, survey->inputs, sizeof(Accuracy) * kernel->parameters.count);
  int changed = 0;
  for (int i = 0; i < kernel->parameters.count; i++)
    if (is_chosen(kernel, extreme, i) && extremes_may_change(kernel, steering, given, i) &&
        suits(kernel, steering, extreme.push, i, survey->usages[i]))
      accuracies[i] = change_tensor(workload, i, extreme, changed++ == 0, random);
  survey->inputs = accuracies;
  survey_run(survey, workload);
}
