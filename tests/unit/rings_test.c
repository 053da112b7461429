// The verifier of the rings' protocol, on programs that are spelt as a list of words.
//
// Most words are ops of one ring with two buffers: `fill` stands for a `put` to each and a
// `commit`, `read` uses the tile of the last `wait`, and `read_older` that of the one before. `for{
// }` is a loop from 0 to n, `for1{ }` one from 1, `if{ }{ }` a branch, and `roles{ }{ }` has the
// reader's region and then the writer's.
#include "ir/lowered.h"
#include "tests/unit/unit.h"

#include <string.h>

static Arena arena;

typedef struct Program {
  Kernel *kernel;
  Builder at;
  Role *reader, *writer;
  Ring *ring;
  Value *n, *condition, *tile;
  Op *wait, *older_wait, *loop;
} Program;

static bool is(const char *word, const char *name) {
  return strcmp(word, name) == 0;
}

static Program start_program(bool joins_roles, int slots) {
  Program program = {.kernel = kernel_new(&arena, "k", (Location){0})};
  Builder *at = &program.at;
  *at = builder_at_end(program.kernel, program.kernel->top);
  program.reader = ARENA_NEW(&arena, Role);
  program.writer = joins_roles ? ARENA_NEW(&arena, Role) : program.reader;
  program.ring = ARENA_NEW(&arena, Ring);
  *program.ring = (Ring){.writer = program.writer, .reader = program.reader, .slots = slots};
  for (int i = 0; i < 2; i++)
    ring_add_buffer(&arena, program.ring, ARENA_NEW(&arena, Buffer));
  program.n = build(at, OP_DIMENSION, type_scalar(ELEMENT_I32), NULL, NULL, NULL);
  program.condition = build(at, OP_PARAMETER, type_scalar(ELEMENT_BOOL), NULL, NULL, NULL);
  program.tile = build(at, OP_IOTA, (Type){ELEMENT_I32, 1, 32}, NULL, NULL, NULL);
  return program;
}

static void enter(Program *program, Block *region) {
  program->at = builder_at_start(program->kernel, region);
}

static void add_region(Program *program, Op *op) {
  Builder inside = builder_at_end(program->kernel, op_add_region(program->kernel, op));
  build_op(&inside, OP_YIELD);
}

static void start_loop(Program *program, int from) {
  program->loop =
      build_loop(&program->at, build_constant(&program->at, ELEMENT_I32, from), program->n);
  enter(program, loop_body(program->loop));
  program->at.before = build_op(&program->at, OP_YIELD);
}

static void start_roles(Program *program) {
  Op *split = build_op(&program->at, OP_ROLES);
  Role *roles[] = {program->reader, program->writer};
  for (int i = 0; i < COUNT_OF(roles); i++) {
    add_region(program, split);
    roles[i]->region = op_region(split, i);
    LIST_PUSH(&arena, &split->roles.list, roles[i]);
  }
  enter(program, program->reader->region);
}

// False if the word is not one that opens or closes a region.
static bool add_bracket(Program *program, const char *word) {
  Block *block = program->at.block;
  if (is(word, "for{") || is(word, "for1{"))
    start_loop(program, is(word, "for1{"));
  else if (is(word, "if{"))
    enter(program, branch_then(build_if(&program->at, program->condition)));
  else if (is(word, "roles{"))
    start_roles(program);
  else if (is(word, "}{"))
    enter(program, op_next_region(block->owner, block));
  else if (is(word, "}"))
    program->at = builder_after(program->kernel, block->owner);
  else
    return false;
  return true;
}

static void add_put(Program *program, int buffer) {
  build_put(&program->at, program->tile, program->ring->buffers.items[buffer]);
}

static void add_read(Program *program, const Op *wait) {
  build(&program->at, OP_UNSHARE, program->tile->type, op_result(wait), NULL, NULL);
}

// As the pass `async` makes them: in a loop for the iteration before, and after it for the last.
static void add_late_release(Program *program) {
  Op *loop = program->loop;
  bool is_inside = program->at.block == loop_body(loop);
  Value *bound = is_inside ? loop_index(loop) : loop_to(loop);
  Value *guard = build_binary(&program->at, OP_LESS, loop_from(loop), bound);
  Op *release = build_ring_op(&program->at, OP_RELEASE, program->ring);
  release->release.is_guarded = true;
  release->release.frees_older = is_inside;
  op_add_operand(program->kernel, release, guard);
}

static void add_ring_op(Program *program, const char *name) {
  Opcode code = OP_OPEN;
  while (!is(name, opcode_info[code].name))
    code++;
  Op *op = build_ring_op(&program->at, code, program->ring);
  if (code == OP_WAIT) {
    op_add_result(program->kernel, op, program->tile->type);
    program->older_wait = program->wait;
    program->wait = op;
  }
}

static void add_word(Program *program, const char *word) {
  if (add_bracket(program, word))
    return;
  if (is(word, "fill")) {
    add_put(program, 0);
    add_put(program, 1);
    add_ring_op(program, "commit");
  } else if (is(word, "put0") || is(word, "put1")) {
    add_put(program, is(word, "put1"));
  } else if (is(word, "read") || is(word, "read_older")) {
    add_read(program, is(word, "read") ? program->wait : program->older_wait);
  } else if (is(word, "release_older")) {
    build_ring_op(&program->at, OP_RELEASE, program->ring)->release.frees_older = true;
  } else if (is(word, "release_late")) {
    add_late_release(program);
  } else {
    add_ring_op(program, word);
  }
}

static Program spell(bool joins_roles, int slots, const char *words) {
  Program program = start_program(joins_roles, slots);
  for (char *word = strtok(arena_format(&arena, "%s", words), " "); word; word = strtok(NULL, " "))
    add_word(&program, word);
  return program;
}

typedef struct Case {
  int slots;
  const char *words;
  const char *fault; // A part of it; null if the program is right.
} Case;

static void check_fault(const char *words, const char *fault, const char *expected) {
  bool is_expected = expected ? fault && strstr(fault, expected) : !fault;
  if (!is_expected)
    fail_msg("%s: %s", words, fault ? fault : "it is accepted");
}

static void check_cases(bool joins_roles, const Case *cases, int count) {
  for (int i = 0; i < count; i++) {
    Program program = spell(joins_roles, cases[i].slots, cases[i].words);
    check_fault(cases[i].words, ir_verify_rings(program.kernel, true), cases[i].fault);
  }
}

UNIT_TEST(within_one_role) {
  static const Case cases[] = {
      {1, "for{ open fill wait read }", NULL},
      {3, "open fill fill for{ wait fill read } close", NULL},
      {1, "fill wait", "`put` from line 0: a fill must begin with"},
      {1, "open put0 commit wait", "each of the ring's buffers once"},
      {1, "open put0 put0 commit wait", "each of the ring's buffers once"},
      {1, "open put0 if{ put1 } commit wait", "each of the ring's buffers once"},
      {1, "open put0 put1 close", "not committed"},
      {1, "open put0 put1", "not committed"},
      {1, "close", "not open"},
      {1, "open fill open fill wait", "opened again"},
      {1, "open fill", "never waited for"},
      {1, "open if{ fill } wait", "nothing has filled"},
      {3, "open fill fill for{ wait read } close", "nothing has filled"},
      {2, "open fill fill for{ wait fill read } close", "more slots are filled"},
      {2, "open for{ fill } close", "more slots are filled"},
      {2, "open fill fill wait wait read_older", "given up"},
      {1, "open fill wait release", "a ring between two roles"},
  };
  check_cases(false, cases, COUNT_OF(cases));
}

UNIT_TEST(between_roles_that_are_not_split_yet) {
  static const Case cases[] = {
      {1, "for{ acquire fill wait read release }", NULL},
      {1, "for{ fill wait read release }", "a fill must begin with"},
      {2, "acquire acquire fill wait release", "not committed"},
      {2, "for{ if{ acquire fill } wait release }", "nothing has filled"},
      {2, "acquire fill acquire fill acquire fill", "more slots are filled"},
      {1, "open fill wait release", "a ring within one role"},
  };
  check_cases(true, cases, COUNT_OF(cases));
}

#define WITH_WRITER(reader) "roles{ " reader " }{ for{ acquire fill } }"

UNIT_TEST(between_split_roles) {
  static const Case cases[] = {
      {1, WITH_WRITER("for{ wait read release }"), NULL},
      {1, WITH_WRITER("wait release for1{ wait if{ release }{ read release } }"), NULL},
      {2, WITH_WRITER("for{ wait read release_late } release_late"), NULL},
      {2, "roles{ wait wait read_older release_older release }{ acquire fill acquire fill }", NULL},
      {1, WITH_WRITER("for{ wait read release_late } release_late"), "more slots are held"},
      {3, WITH_WRITER("for{ wait read release_late }"), "never released"},
      {3, WITH_WRITER("for{ wait if{ release } }"), "never released"},
      {2, WITH_WRITER("for{ wait release release }"), "not held"},
      {2, WITH_WRITER("for{ wait release_older } release"), "not held"},
      {2, WITH_WRITER("for{ wait release read }"), "given up"},
      {2, WITH_WRITER("for{ wait release if{ read } }"), "given up"},
      {2, WITH_WRITER("for1{ wait release }"), "differ in number"},
      {2, WITH_WRITER("for{ if{ wait release } }"), "differ in number"},
      {2, WITH_WRITER("for{ acquire fill wait release }"), "does not have this side"},
      {2, "roles{ }{ for{ acquire fill wait release } }", "does not have this side"},
  };
  check_cases(true, cases, COUNT_OF(cases));
}

UNIT_TEST(releases_may_be_missing_until_they_are_placed) {
  Program program = spell(true, 1, WITH_WRITER("for{ wait read }"));
  assert_null(ir_verify_rings(program.kernel, false));
  assert_non_null(ir_verify_rings(program.kernel, true));
}

UNIT_TEST(a_ring_must_suit_its_roles) {
  const char *words = "acquire fill wait release";
  Program program = spell(true, 1, words);
  program.writer->is_one_thread = true;
  check_fault(words, ir_verify_rings(program.kernel, true), "one thread if TMA fills it");
  program.ring->completion = COMPLETION_BYTE_COUNT;
  check_fault(words, ir_verify_rings(program.kernel, true), "only TMA's copies");
  program.reader->is_one_thread = true;
  check_fault(words, ir_verify_rings(program.kernel, true), "reader must be whole warps");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(within_one_role),
      cmocka_unit_test(between_roles_that_are_not_split_yet),
      cmocka_unit_test(between_split_roles),
      cmocka_unit_test(releases_may_be_missing_until_they_are_placed),
      cmocka_unit_test(a_ring_must_suit_its_roles),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  arena_free(&arena);
  return failures;
}
