// Schedules three_roles.tile by hand, lowers it by the compiler's own passes, and prints its launch
// plan as JSON. The rings are:
//
//     producer --b--> converter --y - amax(y, 0)--> consumers
//     producer --a-------------------------------> consumers
//
// With `async` there is no producer: the converter copies `b` for itself, and `a` for the
// consumers.
//
// usage: lower_three_roles TARGET tma|async < three_roles.tile
#include "backends/common/product.h"
#include "backends/host/json.h"
#include "backends/lower/lower.h"
#include "backends/schedule/fills.h"
#include "frontend/frontend.h"
#include "isa/targets/gpus.h"
#include "tests/lowering/emit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONSUMER_WARPS = 8, CONVERTER_WARPS = 4, LOADED_SLOTS = 3, CONVERTED_SLOTS = 2 };
enum { TENSOR_A, TENSOR_B };

static Arena arena;

static void stop_at(const char *fault) {
  if (!fault)
    return;
  fprintf(stderr, "%s\n", fault);
  exit(1);
}

static void stop_at_errors(const Diagnostics *diagnostics) {
  Text text = {.arena = &arena};
  diagnostics_render(diagnostics, &text);
  stop_at(diagnostics->error_count ? text_string(&text) : NULL);
}

static Kernel *read_kernel(Diagnostics *diagnostics) {
  static char text[4096];
  static Source source = {"three_roles.tile", text, 0};
  source.length = fread(text, 1, sizeof text - 1, stdin);
  diagnostics->source = &source;
  const Program *program = frontend_parse(&arena, diagnostics);
  stop_at_errors(diagnostics);
  Kernel *kernel = frontend_check(&arena, program, 0, (Defines){0}, NULL, diagnostics);
  stop_at_errors(diagnostics);
  return kernel;
}

static Op *find_dot(const Lowering *lowering) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_DOT)
      return op;
  }
  abort();
}

static Op *find_load(const Lowering *lowering, int tensor) {
  WALK_OPS(op, lowering->kernel->top) {
    if (op->code == OP_LOAD && op->slice.parameter == tensor)
      return op;
  }
  abort();
}

// `writer` computes the tile that `share` takes, and the main role gets it through a ring.
static void replace_share_by_ring(Lowering *lowering, Op *share, const Role *writer) {
  Kernel *kernel = lowering->kernel;
  Buffer *buffer = op_result(share)->buffer;
  Ring *ring = lowering_add_ring(lowering, writer, lowering_main_role(lowering), COMPLETION_STORES,
                                 CONVERTED_SLOTS);
  ring_add_buffer(&arena, ring, buffer);
  Builder at = builder_before(kernel, share);
  build_ring_op(&at, OP_ACQUIRE, ring);
  build_put(&at, op_operand(share, 0), buffer);
  build_ring_op(&at, OP_COMMIT, ring);
  Value *tile = op_add_result(kernel, build_ring_op(&at, OP_WAIT, ring), buffer->type);
  value_set_buffer(tile, buffer);
  value_replace(op_result(share), tile);
  op_remove(share);
}

// `writer` makes the main role's load for it, by cp.async.
static void replace_load_by_ring(Lowering *lowering, Op *load, const Role *writer) {
  Ring *ring = lowering_add_ring(lowering, writer, lowering_main_role(lowering),
                                 COMPLETION_COPY_GROUPS, LOADED_SLOTS);
  ring_add_buffer(&arena, ring, op_result(load)->buffer);
  fill_in_place(lowering, &(Loads){.items = &load, .count = 1}, ring, find_dot(lowering));
}

// mma.sync would otherwise compute it in the consumers' own registers.
static void share_right_factor(Lowering *lowering) {
  Op *dot = find_dot(lowering);
  Product *product = arena_copy(&arena, op_product(dot), sizeof *product);
  product->factors[DOT_RIGHT].conversion_cost = 0;
  product->factors[DOT_RIGHT].is_shared = true;
  dot->dot.product = product;
}

static void add_converter(Lowering *lowering) {
  const Role *converter = lowering_add_role(lowering, "converter", CONVERTER_WARPS);
  find_load(lowering, TENSOR_B)->role = converter;
  replace_share_by_ring(lowering, dot_right(find_dot(lowering))->op, converter);
  if (lowering->choices.copy == COPY_ASYNC)
    replace_load_by_ring(lowering, find_load(lowering, TENSOR_A), converter);
}

int main(int count, char **words) {
  stop_at(count == 3 ? NULL : "usage: lower_three_roles TARGET tma|async < three_roles.tile");
  BackendOptions options = {.target = target_find(words[1]), .verifies_passes = true};
  Choices choices = {.warps = CONSUMER_WARPS,
                     .stages = LOADED_SLOTS,
                     .copy = strcmp(words[2], "tma") == 0 ? COPY_TMA : COPY_ASYNC,
                     .aligned = ALIGNED_ALL,
                     .has_finishing_schedules = true};
  Diagnostics diagnostics = {.arena = &arena};
  const Kernel *checked = read_kernel(&diagnostics);
  Lowering *lowering = lowering_new(kernel_copy(&arena, checked), &options, choices, NULL);
  Passes first = passes_through("products"), middle = passes_after("products");
  middle.count = passes_through("order").count - first.count;
  stop_at(run_and_verify(lowering, first));
  share_right_factor(lowering);
  stop_at(run_and_verify(lowering, middle));
  add_converter(lowering);
  stop_at(run_and_verify(lowering, passes_after("order")));
  ModulePlan module = emit_module(checked, lowering, &diagnostics);
  stop_at_errors(&diagnostics);
  fputs(plan_to_json(&arena, &module), stdout);
  arena_free(&arena);
  return 0;
}
