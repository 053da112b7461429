// The PTX reader: the tree that it builds, and where it says that bad text is wrong.
#include "isa/ptx/reader.h"
#include "tests/unit/unit.h"

#include <string.h>

#define HEADER ".version 8.7\n.target sm_90a\n.address_size 64\n"

static const char sample[] =
    HEADER ".extern .shared .align 16 .b8 pool[];\n"
           ".global .u32 table[2][2] = {{1, 2}, {3, 1 << 2}};\n"
           ".visible .entry k(.param .u64 .ptr .global .align 1 p, .param .align 64 .b8 map[128])\n"
           ".maxntid 128, 2 {\n"
           "  .reg .b32 %r<3>; .reg .pred q; /* two\n lines */ .loc 1 2 3\n"
           "  @!q bra L;\n"
           "  { .reg .b32 %r1; L: mov.b32{%r1, _}, -0f3F800000; bra L; }\n"
           "L: ld.shared::cta.u32 %r1, [ pool + -4*2 ]; // done\n"
           "  shfl.sync %r2|q, %tid.x, 0b101U, 010;\n"
           "}\n";

static Arena arena;
static Source source;
static Diagnostics diagnostics;

static const PtxModule *read_text(const char *text, size_t length) {
  arena_free(&arena);
  source = (Source){"test.ptx", arena_copy(&arena, text, length), length};
  diagnostics = (Diagnostics){.arena = &arena, .source = &source};
  return ptx_read(&diagnostics);
}

UNIT_TEST(declarations) {
  const PtxModule *module = read_text(sample, strlen(sample));
  assert_int_equal(module->version, 87);
  assert_string_equal(module->target, "sm_90a");
  const PtxVariable *pool = module->variables.items[0], *table = module->variables.items[1];
  assert_true(pool->is_extern && pool->space == PTX_SPACE_SHARED && !pool->bytes);
  assert_int_equal(table->bytes, 16);
  assert_int_equal(table->initializer.items[3].bits, 4);
  const PtxFunction *entry = module->functions.items[0];
  assert_int_equal(entry->parameters.items[0]->alignment, 8);
  assert_int_equal(entry->parameters.items[1]->alignment, 64);
  assert_int_equal(ptx_find_directive(entry, "maxntid")->values.items[1], 2);
  assert_null(ptx_find_directive(entry, "reqntid"));
}

UNIT_TEST(instructions_and_scopes) {
  const PtxInstruction *code =
      read_text(sample, strlen(sample))->functions.items[0]->instructions.items;
  assert_true(code[0].guard.is_negated);
  assert_int_equal(code[0].operands.items[0].bits, 3);
  assert_int_equal(code[2].operands.items[0].bits, 1);
  const PtxOperand *pieces = code[1].operands.items[0].items.items, *load = code[3].operands.items;
  assert_int_equal(pieces[1].kind, PTX_OPERAND_SINK);
  assert_int_equal(code[1].operands.items[1].bits, 0xBF800000);
  assert_ptr_not_equal(pieces[0].variable, load[0].variable);
  assert_string_equal(ptx_spelling(&arena, &code[3]), "ld.shared::cta.u32");
  assert_int_equal(code[3].location.line, 12);
  assert_int_equal(code[3].location.column, 4);
  assert_int_equal((int64_t)load[1].items.items[0].bits, -8);
  const PtxOperand *shuffle = code[4].operands.items;
  assert_int_equal(shuffle[0].kind, PTX_OPERAND_PAIR);
  assert_int_equal(shuffle[1].kind, PTX_OPERAND_SPECIAL);
  assert_int_equal(shuffle[2].bits, 5);
  assert_int_equal(shuffle[3].bits, 8);
}

UNIT_TEST(constant_expressions) {
  static const char text[] =
      HEADER ".global .s64 a[] = {1 + 2 * 3 << 1, -1 < 0, 2 <= 1 || 4 != 4, 0 ? 5 : (.u64)6 % 4};\n"
             ".global .f64 b[] = {-(.5 + 1.) * 2.0, 1.0 > 0.5};";
  const PtxModule *module = read_text(text, strlen(text));
  const PtxOperand *a = module->variables.items[0]->initializer.items;
  const PtxOperand *b = module->variables.items[1]->initializer.items;
  static const uint64_t expected[] = {14, 1, 0, 2};
  for (int i = 0; i < COUNT_OF(expected); i++)
    assert_int_equal(a[i].bits, expected[i]);
  assert_int_equal(b[0].bits, 0xC008000000000000); // -3.0
  assert_true(b[1].kind == PTX_OPERAND_INTEGER && b[1].bits == 1);
}

UNIT_TEST(a_definition_takes_the_place_of_an_extern_declaration) {
  static const char text[] = HEADER ".extern .global .u32 a[]; .visible .global .u32 a[2];"
                                    ".extern .global .u32 a[];";
  const PtxModule *module = read_text(text, strlen(text));
  assert_int_equal(module->variables.count, 1);
  assert_true(!module->variables.items[0]->is_extern && module->variables.items[0]->bytes == 8);
}

UNIT_TEST(errors_are_located) {
  static const struct {
    const char *text, *report;
  } cases[] = {
      {"", "1:1: error: expected '.version', but the text ends"},
      {".version 8\n", "1:10: error: expected a version"},
      {HEADER ".entry k() { .reg .b32 %r<3>; mov.b32 %r3, 0; }",
       "4:39: error: '%r3' is not declared"},
      {HEADER ".entry k() { { L: ret; } bra L; }", "4:30: error: 'L' is not declared"},
      {HEADER ".entry k() { L: L: }", "4:17: error: 'L' is declared twice"},
      {HEADER ".entry k() {} .entry k() {}", "4:22: error: 'k' is defined twice"},
      {HEADER ".global .b33 x;", "4:9: error: '.b33' is not a type"},
      {HEADER ".global .align 3 .b8 x;", "4:9: error: an alignment must be a power of two"},
      {HEADER ".global .b8 x[1] = {1, 2};", "4:13: error: 'x' has more values"},
      {HEADER ".global .b8 x[1/0];", "4:16: error: division by zero"},
      {HEADER ".global .f32 x = 0f123;", "4:18: error: malformed number"},
      {HEADER "/* open", "4:1: error: this comment never ends"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    assert_null(read_text(cases[i].text, strlen(cases[i].text)));
    Text report = {.arena = &arena};
    diagnostics_render(&diagnostics, &report);
    if (!strstr(text_string(&report), cases[i].report))
      fail_msg("expected %s, not %s", cases[i].report, text_string(&report));
  }
}

UNIT_TEST(damaged_text_gives_a_module_or_an_error) {
  char text[sizeof sample];
  for (size_t at = 0; at < strlen(sample); at++) {
    assert_true(!read_text(sample, at) == (diagnostics.error_count == 1));
    for (const char *damage = "{(\"%.9;"; *damage; damage++) {
      memcpy(text, sample, sizeof text);
      text[at] = *damage;
      assert_true(!read_text(text, strlen(sample)) == (diagnostics.error_count == 1));
    }
  }
}

UNIT_TEST(deep_nesting_is_refused) {
  static char text[100000] = HEADER ".entry k()";
  size_t start = strlen(text);
  memset(text + start, '{', sizeof text - start);
  assert_null(read_text(text, sizeof text));
  assert_non_null(strstr(diagnostics.list.items[0].message, "nested"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(declarations),
      cmocka_unit_test(instructions_and_scopes),
      cmocka_unit_test(constant_expressions),
      cmocka_unit_test(a_definition_takes_the_place_of_an_extern_declaration),
      cmocka_unit_test(errors_are_located),
      cmocka_unit_test(damaged_text_gives_a_module_or_an_error),
      cmocka_unit_test(deep_nesting_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
