// Draws each open dimension from a wide range, evenly in its logarithm. What `--sizes` does not say
// is guessed from the dimension's place in the grid.
#include "backends/plan/samples.h"

#include "ir/steps.h"

#include <math.h>
#include <string.h>

enum {
  SAMPLE_COUNT = 640,
  MOST_DRAWS = 8192,
  ONE_UNUSUAL_IN = 5,
  ONE_ODD_IN = 7,
  TYPICAL_SIZE = 4096
};

static const double most_bytes = 0x1p31;

// Two ranges of exponents: where most sizes lie, and where any may.
typedef struct Spread {
  double usual[2], whole[2];
  int unit; // Sizes are mostly multiples of it or, if they are less, powers of two.
} Spread;

// The rows of a batch: a grid's axis that is not cut into tiles, or the first that is.
static const Spread of_batches = {{3, 12}, {0, 20}, 1};
static const Spread of_features = {{11, 14}, {5, 17}, 512};

// ---- Evaluating

static void evaluate_block(const Block *block, const Samples *samples, const int *sizes,
                           double *values) {
  for (const Op *op = block->first; op; op = op->next) {
    if (op->code == OP_DIMENSION) {
      bool has_size = sizes && sizes[op->dimension];
      values[op_result(op)->id] =
          has_size ? sizes[op->dimension] : samples->dimensions[op->dimension];
    } else if (op->code == OP_PARAMETER) {
      values[op_result(op)->id] = samples->scalars[op->parameter];
    } else if (op->results.count) {
      values[op_result(op)->id] = evaluate_scalar(op, values);
    }
  }
}

Gauge gauge_new(Arena *arena, const Kernel *kernel) {
  Value *steps = ir_count_steps(arena, kernel);
  int step_values = op_result(steps->op->block->last)->id + 1;
  return (Gauge){kernel, steps, ARENA_ARRAY(arena, double, kernel->value_count),
                 ARENA_ARRAY(arena, double, step_values)};
}

LauncherWork gauge_work(const Gauge *gauge, const Samples *samples, const int *sizes) {
  evaluate_block(gauge->kernel->top, samples, sizes, gauge->top_values);
  evaluate_block(gauge->steps->op->block, samples, sizes, gauge->step_values);
  LauncherWork work = {.points = 1, .steps = fmax(gauge->step_values[gauge->steps->id], 0)};
  const Op *grid = kernel_grid(gauge->kernel);
  for (int axis = 0; axis < grid_rank(grid); axis++)
    work.points *= fmax(gauge->top_values[grid_extent(grid, axis)->id], 0);
  return work;
}

// ---- What is expected of each dimension

static const SizeRange *find_range(const BackendOptions *options, const Dimension *dimension) {
  for (int i = options->sizes.count - 1; i >= 0 && !dimension->is_fixed; i--)
    if (!strcmp(options->sizes.items[i].dimension, dimension->name))
      return &options->sizes.items[i];
  return NULL;
}

Expectation expect_first_launch(Arena *arena, const Kernel *kernel, const BackendOptions *options) {
  int *sizes = ARENA_ARRAY(arena, int, kernel->dimensions.count);
  Expectation expected = {.is_exact = true};
  for (int i = 0; i < kernel->dimensions.count; i++) {
    const SizeRange *range = find_range(options, &kernel->dimensions.items[i]);
    expected.is_exact &= range ? range->least == range->most : kernel->dimensions.items[i].is_fixed;
    if (range) {
      sizes[i] = larger(range->least, smaller(range->most, TYPICAL_SIZE));
      expected.sizes = sizes;
    }
  }
  return expected.sizes ? expected : (Expectation){0};
}

static Samples note_typical_values(Arena *arena, const Kernel *kernel) {
  const Fact *facts = ir_analyse(kernel);
  double *dimensions = ARENA_ARRAY(arena, double, kernel->dimensions.count);
  double *scalars = ARENA_ARRAY(arena, double, kernel->parameters.count);
  for (const Op *op = kernel->top->first; op; op = op->next)
    if (op->code == OP_DIMENSION)
      dimensions[op->dimension] = facts[op_result(op)->id].typical;
    else if (op->code == OP_PARAMETER)
      scalars[op->parameter] = facts[op_result(op)->id].typical;
  return (Samples){.dimensions = dimensions, .scalars = scalars};
}

typedef struct Sampler {
  Arena *arena;
  const BackendOptions *options;
  Gauge gauge;
  Samples samples;
  const Spread **spreads; // By dimension; null for one that is not drawn.
} Sampler;

static bool is_batch_axis(const Op *grid, int axis) {
  for (int before = 0; before < axis; before++)
    if (value_has_trait(grid_extent(grid, before), ELEMENTWISE))
      return !value_has_trait(grid_extent(grid, axis), ELEMENTWISE);
  return true;
}

// Tries what a change of the dimension does to the grid and the loops.
static const Spread *guess_spread(const Sampler *sampler, int dimension) {
  const Gauge *gauge = &sampler->gauge;
  const Op *grid = kernel_grid(gauge->kernel);
  int *sizes = ARENA_ARRAY(sampler->arena, int, gauge->kernel->dimensions.count);
  sizes[dimension] = 1;
  LauncherWork small = gauge_work(gauge, &sampler->samples, sizes);
  double *extents = ARENA_ARRAY(sampler->arena, double, grid_rank(grid));
  for (int axis = 0; axis < grid_rank(grid); axis++)
    extents[axis] = gauge->top_values[grid_extent(grid, axis)->id];
  sizes[dimension] = TYPICAL_SIZE * TYPICAL_SIZE;
  LauncherWork large = gauge_work(gauge, &sampler->samples, sizes);
  bool changes_work = small.steps != large.steps;
  for (int axis = 0; axis < grid_rank(grid); axis++) {
    bool changes_axis = extents[axis] != gauge->top_values[grid_extent(grid, axis)->id];
    if (changes_axis && is_batch_axis(grid, axis))
      return &of_batches;
    changes_work |= changes_axis;
  }
  return changes_work ? &of_features : NULL;
}

static const Spread *choose_spread(const Sampler *sampler, int dimension) {
  const Dimension *named = &sampler->gauge.kernel->dimensions.items[dimension];
  const Spread *guess = named->is_fixed ? NULL : guess_spread(sampler, dimension);
  const SizeRange *range = find_range(sampler->options, named);
  if (!range)
    return guess;
  double least = log2(range->least), most = log2(range->most);
  Spread given = {{least, most}, {least, most}, guess ? guess->unit : 1};
  return arena_copy(sampler->arena, &given, sizeof given);
}

static double middle_of(const Spread *spread) {
  return (spread->usual[0] + spread->usual[1]) / 2;
}

// The guesses suit a product of two matrices. A kernel with more dimensions does not do more work
// for that, so its features are often fewer.
static void widen_features(Sampler *sampler) {
  double excess = -middle_of(&of_batches) - 2 * middle_of(&of_features);
  int count = sampler->gauge.kernel->dimensions.count, features = 0;
  for (int i = 0; i < count; i++) {
    excess += sampler->spreads[i] ? middle_of(sampler->spreads[i]) : 0;
    features += sampler->spreads[i] == &of_features;
  }
  if (excess <= 0 || !features)
    return;
  Spread *wider = arena_copy(sampler->arena, &of_features, sizeof of_features);
  wider->usual[0] = fmax(wider->usual[0] - 2 * excess / features, wider->whole[0]);
  wider->usual[1] = fmin(wider->usual[1], wider->usual[0] + 5);
  for (int i = 0; i < count; i++)
    if (sampler->spreads[i] == &of_features)
      sampler->spreads[i] = wider;
}

// ---- Drawing

// Multiples of an irrational number fill the range from 0 to 1 evenly, and those of the square
// roots of different primes do so independently.
static double even_fraction(int draw, int dimension) {
  static const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
  double step = sqrt(primes[dimension % COUNT_OF(primes)]);
  return fmod(0.5 + draw * step, 1);
}

static int draw_size(const Spread *spread, double fraction, bool is_usual, bool is_odd) {
  const double *range = is_usual ? spread->usual : spread->whole;
  double size = round(exp2(range[0] + fraction * (range[1] - range[0])));
  double unit = fmin(spread->unit, exp2(floor(log2(size))));
  double usual = round(size / unit) * unit + is_odd;
  bool is_allowed = usual >= round(exp2(range[0])) && usual <= round(exp2(range[1]));
  return (int)(is_allowed ? usual : size);
}

// A dimension that is not drawn counts as 1 here, as a kernel may touch little of such a tensor.
static void measure_tensors(const Sampler *sampler, Sample *sample) {
  const Kernel *kernel = sampler->gauge.kernel;
  int *row_bits = ARENA_ARRAY(sampler->arena, int, kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *tensor = &kernel->parameters.items[i];
    double bits = element_info[tensor->element].bits;
    for (int axis = 0; axis < tensor->rank; axis++) {
      const Value *shape = tensor->shape[axis];
      double extent = fmax(sampler->gauge.top_values[shape->id], 1);
      if (axis == parameter_stored_axis(tensor, tensor->rank - 1))
        row_bits[i] =
            smaller((int)bits_lowest((uint32_t)extent), 1024) * element_info[tensor->element].bits;
      bits *= value_is(shape, OP_DIMENSION) && !sample->sizes[shape->op->dimension] ? 1 : extent;
    }
    sample->bytes += bits / 8;
  }
  sample->row_bits = row_bits;
}

static bool is_drawn_already(const Sampler *sampler, const int *sizes) {
  size_t bytes = sizeof *sizes * (size_t)sampler->gauge.kernel->dimensions.count;
  for (int i = 0; i < sampler->samples.list.count; i++)
    if (!memcmp(sampler->samples.list.items[i].sizes, sizes, bytes))
      return true;
  return false;
}

static void draw_sample(Sampler *sampler, int draw) {
  int count = sampler->gauge.kernel->dimensions.count;
  int *sizes = ARENA_ARRAY(sampler->arena, int, count);
  bool has_odd = draw % ONE_ODD_IN == ONE_ODD_IN - 1 && !sampler->options->assume_aligned;
  for (int i = 0; i < count; i++)
    if (sampler->spreads[i])
      sizes[i] = draw_size(sampler->spreads[i], even_fraction(draw, i), draw % ONE_UNUSUAL_IN != 1,
                           has_odd && draw / ONE_ODD_IN % count == i);
  double points = gauge_work(&sampler->gauge, &sampler->samples, sizes).points;
  if (points < 1 || points > LAUNCHER_MAX_POINTS)
    return;
  Sample sample = {.sizes = sizes, .has_odd_size = has_odd};
  measure_tensors(sampler, &sample);
  bool is_first_resort = !sampler->samples.list.count && sampler->options->sizes.count;
  if ((sample.bytes <= most_bytes || is_first_resort) && !is_drawn_already(sampler, sizes))
    LIST_PUSH(sampler->arena, &sampler->samples.list, sample);
}

Samples draw_samples(Arena *arena, const Kernel *kernel, const BackendOptions *options) {
  Sampler sampler = {arena, options, gauge_new(arena, kernel), note_typical_values(arena, kernel),
                     ARENA_ARRAY(arena, const Spread *, kernel->dimensions.count)};
  int draws = 1;
  for (int i = 0; i < kernel->dimensions.count; i++) {
    const Spread *spread = sampler.spreads[i] = choose_spread(&sampler, i);
    if (spread && spread->whole[0] < spread->whole[1])
      draws = MOST_DRAWS;
  }
  widen_features(&sampler);
  for (int draw = 0; draw < draws && sampler.samples.list.count < SAMPLE_COUNT; draw++)
    draw_sample(&sampler, draw);
  return sampler.samples;
}
