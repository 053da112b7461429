// The table of cases. Each has its levels {points, tiles, trips, budgets}, from the largest down,
// and then how to draw its scalars: {integers, reals, is_descending, turn}.
#include "tools/lib/verify/cases.h"

typedef struct EdgeCase {
  Edge edge;
  Level level;
  Values values;
  int most_blocks;
} EdgeCase;

// clang-format off
const Case deep_case = {
    {{2, 1, 40, 1}, {1, 1, 40, 3}, {2, 1, 20, 1}, // For a loop over a part of its dimension.
     {2, 2, 10, 1}, {2, 1, 10, 1}, {1, 1, 10, 1}, {1, 1, 7, 4}, {1, 1, 5, 8}, {1, 1, 3, 8},
     {1, 1, 2, INFINITY}},
    {{2, 26, 1, SIGNS_NONE}, {15, 45, 0.01, SIGNS_NONE}, false, 0},
    VALUES_REAL, .most_blocks = 2, .has_gaps = true};
const Case wide_case = { // Its floats are short, which keeps products exact.
    {{4, 5, 5, 0.25}, {3, 3, 3, 1}, {2, 3, 2, 1}, {2, 2, 2, 1}, {1, 3, 3, 1}, {1, 2, 2, 8},
     {1, 2, 1, INFINITY}},
    {{2, 5, 1, SIGNS_NONE}, {3, 7, 0.125, SIGNS_NONE}, true, 1},
    VALUES_INTEGER, .most_blocks = 2};
const Case small_case = {
    {{2, 0, 0, 4}, {1, 0, 0, INFINITY}},
    {{1, 2, 1, SIGNS_NONE}, {55, 145, 0.01, SIGNS_EVEN}, false, 2},
    VALUES_REAL, .has_gaps = true};
const Case negative_case = {
    {{1, 1, 2, 0.125}, {2, 0, 0, 1}, {1, 0, 0, 8}},
    {{1, 8, 1, SIGNS_ALL}, {55, 145, 0.01, SIGNS_ODD}, false, 3},
    VALUES_REAL, .has_gaps = true, .is_optional = true};
const Case large_case = {
    {{1, 1, 2, 0.125}, {1, 0, 0, 1}},
    {{70000, 200000, 1, SIGNS_ODD}, {150, 400, 0.01, SIGNS_NONE}, true, 4},
    VALUES_REAL, .has_gaps = true, .is_optional = true};
const Case hinted_case = {
    {{1, 2, 2, 0.125}, {1, 1, 1, 8}},
    {{2, 9, 1, SIGNS_NONE}, {55, 145, 0.01, SIGNS_NONE}, false, 0},
    VALUES_HINTED, .is_optional = true};
const Case special_case = {
    {{8, 2, 2, 0.125}, {4, 1, 1, 8}},
    {{2, 9, 1, SIGNS_NONE}, {55, 145, 0.01, SIGNS_NONE}, true, 1},
    VALUES_SPECIAL, .is_optional = true};
const Case huge_case = {
    {{4, 2, 2, 0.125}, {1, 1, 1, 8}},
    {{2, 9, 1, SIGNS_NONE}, {55, 145, 0.01, SIGNS_NONE}, false, 0},
    VALUES_HUGE, .is_optional = true};
const Case steered_case = {
    {{1, 0, 0, INFINITY}},
    .values = VALUES_REAL, .most_blocks = 2, .has_gaps = true, .is_optional = true};
const Case empty_case = {
    {{1, 0, 0, INFINITY}},
    {{2, 5, 1, SIGNS_NONE}, {110, 190, 0.01, SIGNS_NONE}, false, 5},
    VALUES_REAL, .has_gaps = true, .is_optional = true, .is_quiet = true};

// Each row and column of a tile may have a guard of its own, so what counts is how many different
// remainders the sizes have.
static const EdgeCase edge_cases[EDGE_CASES] = {
    {EDGE_WHOLE,      {2, 2, 1, 0}, VALUES_WIDE,    0},
    {EDGE_JUST_OVER,  {1, 2, 2, 0}, VALUES_SCALED,  3},
    {EDGE_JUST_SHORT, {1, 1, 2, 0}, VALUES_WIDE,    1},
    {EDGE_WHOLE,      {1, 0, 0, 0}, VALUES_REAL,    0}, // Every size is 1.
    {EDGE_ANY,        {1, 1, 2, 0}, VALUES_FAR,     0},
    {EDGE_ANY,        {1, 2, 2, 0}, VALUES_INTEGER, 1},
    {EDGE_ANY,        {1, 1, 6, 0}, VALUES_WIDE,    0},
    {EDGE_ANY,        {2, 1, 1, 0}, VALUES_SCALED,  3},
    {EDGE_ANY,        {1, 3, 2, 0}, VALUES_REAL,    0},
    {EDGE_ANY,        {1, 1, 4, 0}, VALUES_REAL,    0},
    {EDGE_ANY,        {1, 2, 1, 0}, VALUES_REAL,    3},
    {EDGE_ANY,        {1, 1, 1, 0}, VALUES_REAL,    0}};
// clang-format on

Case edge_case(int index, double usual_budgets, double most_budgets) {
  const EdgeCase *edge = &edge_cases[index];
  Level wished = edge->level;
  double budgets = fmin(usual_budgets, most_budgets);
  Level several = {wished.points, wished.tiles, wished.trips, budgets};
  Level one_point = {1, wished.tiles, wished.trips, budgets};
  Level one_tile = {1, wished.tiles > 0 ? 1 : 0, wished.trips > 1 ? 2 : wished.trips, budgets};
  Level least = {1, 1, 1, most_budgets};
  Draw scalars = {.integers = {2, 12, 1, SIGNS_NONE},
                  .reals = {15, 95, 0.01, index % 4 == 2 ? SIGNS_ALL : SIGNS_NONE},
                  .is_descending = index % 2,
                  .turn = index};
  return (Case){.levels = {several, one_point, one_tile, least},
                .scalars = scalars,
                .values = edge->values,
                .edge = edge->edge,
                .most_blocks = edge->most_blocks,
                .is_optional = true};
}

// Two trips, so that a running maximum is carried, and enough rows for each kind of them.
Case extreme_case(Extreme extreme) {
  enum { MOST_SCALAR_EXPONENT = 14 }; // An f16 holds it.
  int exponent = extreme.push == PUSH_ALL_LARGE ? extreme.exponent : 0;
  double unit = ldexp(0.01, exponent < MOST_SCALAR_EXPONENT ? exponent : MOST_SCALAR_EXPONENT);
  int trips = extreme.push == PUSH_SPECIAL ? 1 : 2;
  return (Case){{{4, 1, 2, 0.125}, {2, 1, 2, 0.25}, {1, 1, trips, 8}, {1, 1, 1, INFINITY}},
                {{2, 9, 1, SIGNS_NONE}, {55, 145, unit, SIGNS_NONE}, false, 0},
                VALUES_EXTREME,
                .is_optional = true,
                .extreme = extreme};
}
