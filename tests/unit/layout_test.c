// Properties of the layout algebra, over every small shape and for random maps.
#include "ir/lowered.h"
#include "tests/unit/random_layout.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { LARGEST_SIDE = 128, THREAD_BITS = 7 };

#define FOR_EACH_SHAPE(type, of)                                                                   \
  for (int shape = 0; shape < 64; shape++)                                                         \
    for (Type type = {of, 1 << shape / 8, 1 << shape % 8}; (type).rows;                            \
         (type).rows = 0) /* NOLINT(bugprone-macro-parentheses): a name */

static Coordinate element_at(const Layout *layout, int thread, int index) {
  return linear_apply(&layout->threads, (uint32_t)thread) | layout_coordinate(layout, index);
}

UNIT_TEST(a_map_is_the_xor_of_its_bits_images) {
  LinearMap lanes = LINEAR_MAP(COLUMN(2), COLUMN(4), ROW(1), ROW(2), ROW(4));
  assert_int_equal(linear_apply(&lanes, 13), ROW(3) | COLUMN(2));
  LinearMap gray = LINEAR_MAP(1, 3, 6), both = linear_compose(&lanes, &gray);
  for (uint32_t x = 0; x < 8; x++)
    assert_int_equal(linear_apply(&both, x), linear_apply(&lanes, x ^ x >> 1));
}

static LinearMap random_map(void) {
  LinearMap map = {0};
  for (uint32_t count = random_bits() % 33; count; count--)
    linear_append(&map, random_bits() % 4 ? random_bits() : 0);
  return map;
}

UNIT_TEST(random_maps_obey_the_algebra) {
  for (int i = 0; i < 2000; i++) {
    LinearMap f = random_map(), g = random_map(), h = random_map();
    uint32_t x = random_bits(), y = random_bits(), mask = random_bits();
    LinearMap fg = linear_compose(&f, &g), gh = linear_compose(&g, &h);
    LinearMap left = linear_compose(&fg, &h), right = linear_compose(&f, &gh);
    LinearMap masked = linear_mask(&f, mask), spread = linear_spread(mask);
    assert_int_equal(linear_apply(&f, x ^ y), linear_apply(&f, x) ^ linear_apply(&f, y));
    assert_int_equal(linear_apply(&fg, x), linear_apply(&f, linear_apply(&g, x)));
    assert_true(linear_equal(&left, &right));
    assert_int_equal(linear_apply(&masked, x), linear_apply(&f, x) & mask);
    assert_int_equal(linear_apply(&f, x) & ~linear_reach(&f), 0);
    assert_int_equal(linear_apply(&f, x & linear_ignored(&f)), 0);
    assert_int_equal(linear_apply(&spread, bits_gather(x, mask)), x & mask);
    assert_int_equal(bits_spread(x, mask), linear_apply(&spread, x));
  }
}

UNIT_TEST(rank_and_inverse_agree_with_a_search) {
  enum { OUTPUT_BITS = 6, NONE = -1 };
  for (int trial = 0; trial < 2000; trial++) {
    LinearMap scatter = random_plain_map(UINT32_MAX, OUTPUT_BITS), narrow = {0};
    for (int count = random_below(9); count > 0; count--)
      linear_append(&narrow, random_bits() & random_bits() % (1 << OUTPUT_BITS));
    LinearMap map = linear_compose(&scatter, &narrow), inverse = linear_inverse(&map);
    int least_input[1 << OUTPUT_BITS], outputs = 0;
    memset(least_input, NONE, sizeof least_input);
    for (int input = 0; input < 1 << map.count; input++) {
      int *least = &least_input[linear_apply(&narrow, input)];
      if (*least == NONE) {
        *least = input;
        outputs++;
      }
      assert_int_equal(linear_apply(&inverse, linear_apply(&map, input)), *least);
      assert_int_equal(!(input & linear_redundant(&map)), input == *least);
    }
    assert_int_equal(1 << linear_rank(&map), outputs);
  }
}

UNIT_TEST(the_example_in_the_header_is_true) {
  static const int threads[4][4] = {{0, 0, 1, 1}, {3, 3, 2, 2}, {0, 0, 1, 1}, {3, 3, 2, 2}};
  Layout layout =
      layout_of((LinearMap)LINEAR_MAP(COLUMN(2), ROW(1) ^ COLUMN(2)), (Type){ELEMENT_F32, 4, 4});
  assert_int_equal(layout.registers, COLUMN(1) | ROW(2));
  for (int row = 0; row < 4; row++)
    for (int column = 0; column < 4; column++)
      assert_int_equal(layout_locate(&layout, ROW(row) | COLUMN(column)).thread,
                       threads[row][column]);
  assert_int_equal(layout_element(&layout, (RegisterPlace){.thread = 3}), ROW(1));
  assert_int_equal(layout_element(&layout, (RegisterPlace){.thread = 3, .register_index = 2}),
                   ROW(3));
}

// ---- Layouts of small tiles, against a visit to every place

enum { SMALL_SIDE = 16, SMALL_TRIALS = 500 };

static Type random_small_type(void) {
  return (Type){ELEMENT_F32, SMALL_SIDE >> random_below(4), SMALL_SIDE >> random_below(4)};
}

static int count_places(const Layout *layout) {
  return layout_size(layout) << (layout->blocks.count + layout->threads.count);
}

// In order of block, then thread, then register.
static RegisterPlace place_at(const Layout *layout, int number) {
  int registers = layout_size(layout), threads = 1 << layout->threads.count;
  return (RegisterPlace){number / registers / threads, number / registers % threads,
                         number % registers};
}

// What is known of one element.
typedef struct Holders {
  int count;
  int owners;     // Those whose copy bits are 0.
  unsigned warps; // A bit for each.
  RegisterPlace first;
} Holders;

typedef struct Census {
  Holders elements[SMALL_SIDE * SMALL_SIDE];
  int held; // How many elements have a place.
} Census;

static Holders *holders_at(Census *census, Coordinate at) {
  return &census->elements[coordinate_row(at) * SMALL_SIDE + coordinate_column(at)];
}

static Census take_census(const Layout *layout) {
  Census census = {0};
  for (int number = 0; number < count_places(layout); number++) {
    RegisterPlace place = place_at(layout, number);
    Holders *holders = holders_at(&census, layout_element(layout, place));
    if (holders->count++ == 0) {
      holders->first = place;
      census.held++;
    }
    holders->owners += !(place.thread & layout_copy_bits(layout));
    holders->warps |= 1U << (place.thread >> LANE_BITS);
  }
  return census;
}

UNIT_TEST(an_element_is_located_at_its_first_place) {
  for (int trial = 0; trial < SMALL_TRIALS; trial++) {
    Layout layout = random_layout(random_small_type(), 5, trial % 3);
    Layout turned = layout_transpose(&layout), plain = layout_unskew(&layout);
    assert_false(layout_is_skewed(&plain));
    Census census = take_census(&layout);
    for (int number = 0; number < count_places(&layout); number++) {
      Coordinate at = layout_element(&layout, place_at(&layout, number));
      RegisterPlace found = layout_locate(&layout, at);
      assert_memory_equal(&found, &holders_at(&census, at)->first, sizeof found);
      assert_int_equal(layout_element(&plain, layout_locate(&plain, at)), at);
      RegisterPlace found_turned = layout_locate(&turned, coordinate_transpose(at));
      assert_int_equal(found_turned.block, found.block);
      assert_int_equal(found_turned.thread, found.thread);
    }
  }
}

UNIT_TEST(a_layout_covers_a_type_if_each_element_has_a_place) {
  int covering = 0;
  for (int trial = 0; trial < SMALL_TRIALS; trial++) {
    Type type = random_small_type();
    Layout layout = random_layout(type, 4, trial % 3);
    layout.threads.images[random_below(4)] = random_bits() & type_bits(type) & ~layout.registers;
    bool covers = take_census(&layout).held == type.rows * type.columns;
    assert_int_equal(layout_covers(&layout, type), covers);
    assert_false(layout_covers(&layout, (Type){type.element, 2 * type.rows, type.columns}));
    covering += covers;
    layout.registers |= bits_lowest(linear_reach(&layout.threads));
    assert_true(!linear_reach(&layout.threads) || !layout_covers(&layout, type));
  }
  assert_in_range(covering, SMALL_TRIALS / 10, SMALL_TRIALS * 9 / 10);
}

static bool is_plain(const LinearMap *threads) {
  Coordinate seen = 0;
  for (int i = 0; i < threads->count; i++) {
    if (bits_count(threads->images[i]) > 1 || seen & threads->images[i])
      return false;
    seen |= threads->images[i];
  }
  return true;
}

UNIT_TEST(each_element_has_one_owner_before_and_after_unskewing) {
  for (int trial = 0; trial < SMALL_TRIALS; trial++) {
    Type type = random_small_type();
    Layout layout = random_layout(type, 6, 0), plain = layout_unskew(&layout);
    assert_int_equal(layout_is_skewed(&layout), !is_plain(&layout.threads));
    assert_int_equal(layout_equal(&layout, &plain), is_plain(&layout.threads));
    assert_true(is_plain(&plain.threads));
    assert_int_equal(plain.registers, layout.registers);
    Census before = take_census(&layout), after = take_census(&plain);
    for (int i = 0; i < type.rows * type.columns; i++) {
      Coordinate at = bits_spread(i, type_bits(type));
      assert_int_equal(holders_at(&before, at)->owners, 1);
      assert_int_equal(holders_at(&after, at)->owners, 1);
    }
  }
}

// The second layout differs from the first in one thread bit.
UNIT_TEST(a_shuffle_moves_no_element_to_another_warp) {
  Type type = {ELEMENT_F32, SMALL_SIDE, SMALL_SIDE};
  for (int trial = 0; trial < SMALL_TRIALS; trial++) {
    Layout from = random_layout(type, 6, 0);
    LinearMap threads = from.threads;
    int bit = random_below(threads.count);
    threads.images[bit] = random_plain_map(from.registers, 1).images[0];
    Layout to = layout_of(threads, type);
    bool trades_a_lane = bit < LANE_BITS && from.threads.images[bit] && is_plain(&from.threads);
    assert_int_equal(layout_is_shuffle(&from, &to), trades_a_lane);
    Census before = take_census(&from), after = take_census(&to);
    for (int i = 0; trades_a_lane && i < COUNT_OF(before.elements); i++)
      assert_int_equal(before.elements[i].warps, after.elements[i].warps);
  }
}

// ---- Layouts and buffers of every shape

UNIT_TEST(transposing_and_narrowing_keep_each_element_in_its_thread) {
  FOR_EACH_SHAPE(type, ELEMENT_F32) {
    for (int trial = 0; trial < 100; trial++) {
      Layout layout = random_layout(type, THREAD_BITS, 0), turned = layout_transpose(&layout);
      Layout row = layout_of(layout.threads, (Type){type.element, 1, type.columns});
      int thread = (int)(random_bits() % 128);
      Coordinate at = element_at(&layout, thread, (int)(random_bits() % layout_size(&layout)));
      Coordinate swapped = coordinate_transpose(at);
      assert_int_equal(element_at(&turned, thread, layout_register(&turned, swapped)), swapped);
      assert_int_equal(element_at(&row, thread, layout_register(&row, at)), at & ALL_COLUMNS);
      assert_true(layout_covers(&row, (Type){type.element, 1, type.columns}));
      assert_int_equal((layout_lane_bits(&layout) | layout_warp_bits(&layout)) ^ layout.registers,
                       type_bits(type));
    }
  }
}

UNIT_TEST(a_blocked_layout_has_one_owner_for_each_element) {
  static char owners[LARGEST_SIDE][LARGEST_SIDE];
  FOR_EACH_SHAPE(type, ELEMENT_F16) {
    for (int warps = 1; warps <= 8; warps *= 8) {
      Layout layout = layout_blocked(type, smaller(8, type.columns), warps);
      memset(owners, 0, sizeof owners);
      for (int thread = 0; thread < 32 * warps; thread++)
        for (int i = 0; !(thread & layout_copy_bits(&layout)) && i < layout_size(&layout); i++) {
          Coordinate at = element_at(&layout, thread, i);
          assert_int_equal(layout_register(&layout, at), i);
          owners[coordinate_row(at)][coordinate_column(at)]++;
        }
      for (int i = 0; i < LARGEST_SIDE * LARGEST_SIDE; i++)
        assert_int_equal(owners[i / LARGEST_SIDE][i % LARGEST_SIDE],
                         i / LARGEST_SIDE < type.rows && i % LARGEST_SIDE < type.columns);
      assert_int_equal(layout_run(&layout, 8), smaller(8, type.columns));
    }
  }
}

static void assert_fills_its_bytes_once(const Buffer *buffer) {
  static char is_taken[4 * LARGEST_SIDE * LARGEST_SIDE];
  memset(is_taken, 0, sizeof is_taken);
  Coordinate bits = type_bits(buffer->type) & ~buffer->rounds;
  for (uint32_t i = 0; i < 1U << bits_count(bits); i++) {
    uint32_t offset = linear_apply(&buffer->offsets, bits_spread(i, bits));
    assert_in_range(offset, 0, buffer_slot_bytes(buffer) - 1);
    assert_int_equal(offset % element_info[buffer->type.element].bytes, 0);
    assert_false(is_taken[offset]++);
  }
}

UNIT_TEST(every_shared_layout_is_a_bijection) {
  static const Element elements[] = {ELEMENT_I8, ELEMENT_F16, ELEMENT_F32};
  for (int i = 0; i < COUNT_OF(elements); i++)
    FOR_EACH_SHAPE(type, elements[i]) {
      Buffer buffer = {.type = type};
      buffer_arrange(&buffer, true);
      assert_fills_its_bytes_once(&buffer);
      Layout by_rows = layout_blocked(type, smaller(4, type.columns), 4);
      Layout other = layout_blocked((Type){type.element, type.columns, type.rows}, 1, 4);
      Layout by_columns = layout_transpose(&other);
      for (int rounds = 0; rounds <= smaller(2, bits_count(type_bits(type))); rounds++) {
        buffer_arrange_scratch(&buffer, &by_rows, &by_columns, rounds);
        assert_fills_its_bytes_once(&buffer);
        buffer_arrange_scratch(&buffer, &by_columns, &by_rows, rounds);
        assert_fills_its_bytes_once(&buffer);
      }
    }
}

// An access of several registers is right only if they are neighbours from an aligned address.
static void assert_moves_whole_vectors(const Buffer *buffer, const Layout *layout) {
  int bytes = element_info[buffer->type.element].bytes;
  LinearMap vector = buffer_vector(&buffer->offsets, layout, bytes);
  Coordinate at =
      element_at(layout, (int)(random_bits() % 128), (int)(random_bits() % layout_size(layout)));
  at &= ~linear_reach(&vector);
  uint32_t first = linear_apply(&buffer->offsets, at);
  assert_in_range(bytes << vector.count, 1, 16);
  assert_int_equal(first % (bytes << vector.count), 0);
  assert_int_equal(linear_reach(&vector) & ~layout->registers, 0);
  for (uint32_t i = 0; i < 1U << vector.count; i++)
    assert_int_equal(linear_apply(&buffer->offsets, at | linear_apply(&vector, i)),
                     first + i * bytes);
}

UNIT_TEST(buffers_serve_random_layouts) {
  static const Element elements[] = {ELEMENT_I8, ELEMENT_F16, ELEMENT_F32};
  for (int trial = 0; trial < 30; trial++)
    FOR_EACH_SHAPE(type, elements[trial % COUNT_OF(elements)]) {
      Layout from = random_layout(type, THREAD_BITS, 0), to = random_layout(type, THREAD_BITS, 0);
      Buffer staged = {.type = type}, scratch = {.type = type};
      buffer_arrange(&staged, true);
      assert_fills_its_bytes_once(&staged);
      assert_moves_whole_vectors(&staged, &from);
      buffer_arrange_scratch(&scratch, &from, &to,
                             smaller(trial / 10, bits_count(type_bits(type))));
      assert_fills_its_bytes_once(&scratch);
      assert_moves_whole_vectors(&scratch, &from);
      assert_moves_whole_vectors(&scratch, &to);
    }
}

// TMA's rule, on byte addresses: bits 7 and up flip bits 4 and up, as many as the span has.
UNIT_TEST(a_swizzled_buffer_is_what_tma_writes) {
  for (int columns = 16; columns <= 128; columns *= 2) {
    Buffer buffer = {.type = {ELEMENT_F16, 32, columns}};
    buffer_arrange(&buffer, true);
    int span = smaller(2 * columns, 128);
    for (int row = 0; row < 32; row++)
      for (int column = 0; column < columns; column++) {
        int plain = 2 * column / span * 32 * span + row * span + 2 * column % span;
        assert_int_equal(linear_apply(&buffer.offsets, ROW(row) | COLUMN(column)),
                         plain ^ (plain >> 7 & (span / 16 - 1)) << 4);
      }
  }
}

UNIT_TEST(shuffles_trade_lanes_for_registers_and_nothing_else) {
  Type type = {ELEMENT_F16, 32, 32};
  Layout fragment =
      layout_of((LinearMap)LINEAR_MAP(COLUMN(2), COLUMN(4), ROW(1), ROW(2), ROW(4), ROW(16)), type);
  Layout wide = layout_of(
      (LinearMap)LINEAR_MAP(COLUMN(8), COLUMN(16), ROW(1), ROW(2), ROW(4), ROW(16)), type);
  Layout other_warps =
      layout_of((LinearMap)LINEAR_MAP(COLUMN(2), COLUMN(4), ROW(1), ROW(2), ROW(4), ROW(8)), type);
  Layout transposed = layout_transpose(&fragment), back = layout_transpose(&transposed);
  assert_true(layout_is_shuffle(&fragment, &wide));
  assert_false(layout_is_shuffle(&fragment, &other_warps));
  assert_false(layout_is_shuffle(&fragment, &transposed));
  assert_true(layout_equal(&fragment, &back));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_map_is_the_xor_of_its_bits_images),
      cmocka_unit_test(random_maps_obey_the_algebra),
      cmocka_unit_test(rank_and_inverse_agree_with_a_search),
      cmocka_unit_test(the_example_in_the_header_is_true),
      cmocka_unit_test(an_element_is_located_at_its_first_place),
      cmocka_unit_test(a_layout_covers_a_type_if_each_element_has_a_place),
      cmocka_unit_test(each_element_has_one_owner_before_and_after_unskewing),
      cmocka_unit_test(a_shuffle_moves_no_element_to_another_warp),
      cmocka_unit_test(transposing_and_narrowing_keep_each_element_in_its_thread),
      cmocka_unit_test(buffers_serve_random_layouts),
      cmocka_unit_test(a_blocked_layout_has_one_owner_for_each_element),
      cmocka_unit_test(every_shared_layout_is_a_bijection),
      cmocka_unit_test(a_swizzled_buffer_is_what_tma_writes),
      cmocka_unit_test(shuffles_trade_lanes_for_registers_and_nothing_else),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
