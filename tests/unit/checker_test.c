// The IR that the checker makes, `-D`, and text that a .tile file in the repository could not well
// hold: other encodings, and programs past the limits. tests/files/errors has the other messages.
#include "tests/unit/program.h"

static const Op *find_op(const Kernel *kernel, Opcode code) {
  WALK_OPS(op, kernel->top) {
    if (op->code == code)
      return op;
  }
  return NULL;
}

static const char *with_body(const char *body) {
  return arena_format(
      &arena,
      "kernel k<C = false, E = 0.5, T = f32, B = auto>(x: T[N], n: i32, out y: T[N])\n"
      "grid (i < cdiv(N, B)) {\n%s\n}",
      body);
}

static void assert_refused(const char *text, const char *defines, const char *message) {
  assert_null(try_text(text, defines));
  assert_message(message);
}

UNIT_TEST(builtins_are_well_formed) {
  for (const Source *source = frontend_builtins; source->name; source++) {
    const Kernel *kernel = check_text(source->text, "");
    assert_string_equal(kernel->name, source->name);
    assert_int_equal(kernel->top->last->code, OP_GRID);
    WALK_OPS(op, kernel->top) {
      assert_true(op->location.line > 0);
      for (int i = 0; op_is(op, ELEMENTWISE) && i < op->operands.count; i++)
        assert_true(type_same_shape(op_operand(op, i)->type, op_result(op)->type));
    }
  }
}

UNIT_TEST(regions_carry_only_what_they_assign) {
  const char *text = with_body("var a = 0; var b = 0; var c = 0\n"
                               "for j in 0 .. n { a += c; if j > 1 { if C { b = j } } }");
  const Kernel *kernel = check_text(text, "");
  assert_int_equal(find_op(kernel, OP_FOR)->results.count, 1);
  assert_string_equal(op_result(find_op(kernel, OP_FOR))->name, "a");
  assert_int_equal(find_op(kernel, OP_IF)->results.count, 0);
  kernel = check_text(text, "C=true");
  assert_int_equal(find_op(kernel, OP_FOR)->results.count, 2);
  assert_int_equal(find_op(kernel, OP_IF)->results.count, 1);
}

UNIT_TEST(require_is_checked_as_early_as_it_can_be) {
  const char *text = with_body("let rest = N % 8\nrequire (rest == 0 # why\n  && n > 0)");
  const Kernel *kernel = check_text(text, "");
  assert_ptr_equal(find_op(kernel, OP_REQUIRE)->block, kernel->top);
  assert_string_equal(find_op(kernel, OP_REQUIRE)->requirement, "(rest == 0 && n > 0)");
  assert_refused(text, "N=12", "test:4:1: error: the requirement");
  assert_null(find_op(check_text(with_body("require N % 8 == 0"), "N=16"), OP_REQUIRE));
  text = with_body("let twice = 2 * B\nlet other = 3\nrequire other > 0\nrequire N % twice == 0");
  assert_refused(text, "", "test:6:9: error: the condition of `require` cannot depend on `B`");
  assert_int_equal(diagnostics.error_count, 1);
  check_text(text, "B=8");
}

UNIT_TEST(defines_keep_the_kind_of_the_default) {
  const Kernel *kernel = check_text(with_body(""), "C=1 E=-2 T=bf16 N=5 other=1");
  static const char *const expected[] = {"true", "-2.0", "bf16", "16"};
  for (int i = 0; i < COUNT_OF(expected); i++) {
    assert_string_equal(kernel->settings.items[i].value, expected[i]);
    assert_int_equal(kernel->settings.items[i].is_auto, i == 3);
  }
  assert_true(kernel->dimensions.items[0].is_fixed);
  assert_true(value_is_number(kernel->parameters.items[2].shape[0], 5));
  assert_refused(with_body(""), "C=2", "must be true or false");
  assert_refused(with_body(""), "E=f16", "must be a number");
  assert_refused(with_body(""), "T=bf61", "did you mean `bf16`?");
  assert_refused(with_body("y[i] = x[i]"), "T=i4", "it is written in whole bytes");
  assert_refused(with_body(""), "B=0", "must be a positive integer");
  assert_refused(with_body(""), "N=1073741825", "from 0 to 2^30");
  assert_refused(with_body("y[0] = x[0] * N"), "N=4", "they are f32 and i32");
}

UNIT_TEST(a_packed_store_may_end_with_its_row) {
  const char *text = "kernel k<D = 2>(x: f32[L], out y: u4[L / 2]) grid (i < L) {\n"
                     "y[i*8 +: 8 limit L / D] = u4(1) }";
  check_text(text, "");
  check_text(text, "L=7");
  assert_refused(text, "D=3", "last limit is not known");
  assert_refused(text, "D=4 L=7", "last limit is not known");
}

UNIT_TEST(definable_names_and_autos_are_listed) {
  check_text(with_body(""), "");
  const Program *program = frontend_parse(&arena, &diagnostics);
  int count;
  const char **names = frontend_definable_names(&arena, program, 0, &count);
  assert_int_equal(count, 5);
  assert_string_equal(names[4], "N");
  assert_int_equal(frontend_auto_count(program, 0, (Defines){0}), 1);
  assert_int_equal(frontend_auto_count(program, 0, (Defines){&(Define){"B", "8"}, 1}), 0);
}

UNIT_TEST(each_auto_has_its_step) {
  check_text("kernel k<A = auto(16), B = 2, C = auto, D = auto(24)>(out y: f32[N]) grid (i < N) {}",
             "");
  const Program *program = frontend_parse(&arena, &diagnostics);
  Defines none = {0}, some = {(Define[]){{"A", "7"}, {"B", "auto"}, {"D", "auto"}}, 3};
  for (int i = 0; i < 3; i++) {
    assert_int_equal(frontend_auto_step(program, 0, none, i), ((int[]){16, 0, 24})[i]);
    assert_int_equal(frontend_auto_step(program, 0, some, i), ((int[]){0, 0, 24})[i]);
  }
}

UNIT_TEST(files_are_read_as_people_save_them) {
  const Kernel *kernel = check_text("\xEF\xBB\xBFkernel k(out y: f32[N]) # 注释 \xE9\r\n"
                                    "grid (i < N) {\r\n\tlet a = 1 +\r\n\t\t2\r\n\ty[i] = a\r\n}",
                                    "");
  assert_int_equal(kernel->location.column, 8);
  assert_int_equal(find_op(kernel, OP_STORE)->location.line, 5);
  assert_true(value_is_number(op_last_operand(find_op(kernel, OP_STORE)), 3));
  static const Source others[] = {
      {"little", "\xFF\xFEk\0e\0", 6}, {"big", "\xFE\xFF\0k\0e", 6}, {"unmarked", "k\0e\0r\0", 6}};
  for (int i = 0; i < COUNT_OF(others); i++) {
    assert_null(try_source(others[i], ""));
    assert_message("UTF-16");
  }
  assert_null(try_source((Source){"cubin", "\177ELF\2\1\0\0", 8}, ""));
  assert_message("a cubin");
  assert_refused("", "", "defines no kernel");
}

static const char *repeat(const char *piece, int count) {
  Text text = {.arena = &arena};
  for (int i = 0; i < count; i++)
    text_append(&text, piece);
  return text_string(&text);
}

// f0 calls f1 `calls` times, and so on.
static const char *call_chain(int depth, int calls) {
  Text text = {.arena = &arena};
  for (int i = 0; i < depth; i++)
    text_format(&text, "fn g%d(a) { return a%s }\n", i,
                repeat(arena_format(&arena, " + g%d(a)", i + 1), calls));
  text_format(&text, "fn g%d(a) { return a }\n%s", depth, with_body("let a = g0(E)"));
  return text_string(&text);
}

UNIT_TEST(limits_are_refused_with_one_error) {
  const char *cases[][2] = {
      {with_body(arena_format(&arena, "let a = %s", repeat("(", 100000))), "nests more than"},
      {with_body(arena_format(&arena, "let a = %s1", repeat("-", 100000))), "nests more than"},
      {with_body(repeat("if n > 0 {", 50000)), "nests more than"},
      {with_body(arena_format(&arena, "%s{}", repeat("if n > 0 {} else ", 50000))), "too large"},
      {with_body(arena_format(&arena, "let a = n%s", repeat("+n", 100000))), "nest more than"},
      {with_body(repeat("y[n] = x[n + 1]\n", 30000)), "too large"},
      {call_chain(100, 1), "calls nest more than"},
      {call_chain(50, 2), "too large"},
      {repeat("# a comment\n", 100000), "limit of 1048576 bytes"},
      {with_body(arena_format(&arena, "let %s = 1", repeat("a", 200))), "at most 128"},
      {with_body(arena_format(&arena, "let a%s = 1", repeat(", a", 64))), "at most 64 items"},
      {with_body(arena_format(&arena, "let a = 1%s", repeat(", 1", 64))), "at most 64 items"},
      {arena_format(&arena, "import \"%s\"", repeat("a", 1025)), "at most 1024 bytes"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    assert_refused(cases[i][0], "", cases[i][1]);
    assert_int_equal(diagnostics.error_count, 1);
  }
  assert_refused(with_body(repeat("y[0] = z\n", 1000)), "", "stopping after 20 errors");
}

UNIT_TEST(a_cut_off_file_is_an_error) {
  const Source *whole = &frontend_builtins[1];
  size_t last_brace = (size_t)(strrchr(whole->text, '}') - whole->text);
  for (size_t length = 0; length <= last_brace; length++) {
    assert_null(try_source((Source){"cut", arena_copy(&arena, whole->text, length), length}, ""));
    assert_true(diagnostics.error_count > 0);
    arena_free(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(builtins_are_well_formed),
      cmocka_unit_test(regions_carry_only_what_they_assign),
      cmocka_unit_test(require_is_checked_as_early_as_it_can_be),
      cmocka_unit_test(defines_keep_the_kind_of_the_default),
      cmocka_unit_test(a_packed_store_may_end_with_its_row),
      cmocka_unit_test(definable_names_and_autos_are_listed),
      cmocka_unit_test(each_auto_has_its_step),
      cmocka_unit_test(files_are_read_as_people_save_them),
      cmocka_unit_test(limits_are_refused_with_one_error),
      cmocka_unit_test(a_cut_off_file_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, free_arena);
}
