// A pattern counts when chance would very seldom give it.
#include "tools/lib/verify/pattern.h"

#include <math.h>

// As surprises. Thousands of rows and columns are tried, and only one comparison of two runs.
static const double line_threshold = 20, repeat_threshold = 7;

// Chance gives `hits` or more in `tries`, at this rate, with a probability below e^-surprise. This
// is Chernoff's bound.
static double surprise(double hits, double tries, double rate) {
  if (hits <= tries * rate)
    return 0;
  double misses = tries - hits;
  return hits * log(hits / (tries * rate)) +
         (misses > 0 ? misses * log(misses / (tries * (1 - rate))) : 0);
}

static const char *find_line(Arena *arena, const Tally *tally, const char *kind, double rate) {
  const char *found = NULL;
  double most = line_threshold;
  for (int period = 2; period <= LONGEST_PERIOD; period *= 2)
    for (int position = 0; position < period; position++) {
      double written = 0, excused = 0;
      for (int i = position; i < LONGEST_PERIOD; i += period) {
        written += (double)tally->written[i];
        excused += (double)tally->excused[i];
      }
      if (surprise(excused, written, rate) > most) {
        most = surprise(excused, written, rate);
        found = arena_format(arena, "in %s %d of each %d", kind, position, period);
      }
    }
  return found;
}

static bool is_one_sided(int64_t on_one_side, double count) {
  return surprise(fmax((double)on_one_side, count - (double)on_one_side), count, 0.5) >
         line_threshold;
}

const char *pattern_find(Arena *arena, const Census *census) {
  double count = census->excused.count, rate = count / (double)census->written;
  if (count == 0)
    return NULL;
  const char *line = find_line(arena, &census->columns, "column", rate);
  if (!line)
    line = find_line(arena, &census->rows, "row", rate);
  if (line)
    return line;
  // An edge that the kernel itself makes is met from one side: x / amax(abs(x)) * 127 gives 127 or
  // 126, never 128. So a direction counts only where it is common.
  bool is_common = rate > 1.0 / 32;
  if (is_common &&
      (is_one_sided(census->too_high, count) || is_one_sided(census->too_large, count)))
    return "in one direction";
  return count > 16 + (double)census->written / 16 || rate > 0.5 ? "in too many places" : NULL;
}

bool pattern_repeats(const Census *first, const Census *second) {
  int shared = 0;
  for (int i = 0, j = 0; i < first->excused.count; i++) {
    while (j < second->excused.count && second->excused.items[j] < first->excused.items[i])
      j++;
    shared += j < second->excused.count && second->excused.items[j] == first->excused.items[i];
  }
  return shared && surprise(shared, first->excused.count,
                            second->excused.count / (double)second->written) > repeat_threshold;
}
