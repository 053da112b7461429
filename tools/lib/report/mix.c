// Counts the instructions of the main loop in the PTX itself. LLVM orders blocks as it likes, so a
// loop is found in the graph of branches, from the comment that the emitter puts in its body.
#include "tools/lib/report/column.h"

#include "backends/common/work.h"
#include "backends/llvm/listing.h"
#include "isa/ptx/reader.h"

#include <math.h>
#include <string.h>

const char *const mix_names[MIX_COUNT] = {"matrix", "float",  "function", "integer",
                                          "move",   "shared", "global",   "control"};

// The first row that an instruction's spelling starts with decides.
static const struct {
  Mix kind;
  const char *starts;
} kinds[] = {
    {MIX_MATRIX, "mma. wmma.mma wgmma.mma_async"},
    {MIX_CONTROL, "bra ret exit bar mbarrier fence membar wgmma. elect nanosleep setmaxnreg "
                  "griddepcontrol cp.async.commit cp.async.wait cp.async.bulk.commit "
                  "cp.async.bulk.wait"},
    {MIX_SHARED,
     "ld.shared st.shared ld.volatile.shared st.volatile.shared ldmatrix stmatrix wmma."},
    {MIX_MOVE, "mov cvt prmt selp shfl mapa ld.param"},
    {MIX_GLOBAL, "ld. st. cp. red. atom. prefetch"},
    {MIX_FUNCTION, "ex2 lg2 sqrt rsqrt rcp tanh sin cos div.full div.approx div.rn"},
};

static Mix classify(Arena *arena, const PtxInstruction *instruction) {
  const char *spelling = ptx_spelling(arena, instruction);
  for (int i = 0; i < COUNT_OF(kinds); i++)
    for (const char *start = kinds[i].starts; *start; start += strspn(start, " ")) {
      size_t length = strcspn(start, " ");
      if (!strncmp(spelling, start, length))
        return kinds[i].kind;
      start += length;
    }
  const char *type = strrchr(spelling, '.');
  return type && (type[1] == 'f' || !strncmp(type, ".bf", 3)) ? MIX_FLOAT : MIX_INTEGER;
}

// The reader knows only the grammar, so the comments become instructions with places in the graph.
static const char main_mark[] = "main_loop", trips_mark[] = "trips";

static Source mark_loops(Arena *arena, const char *ptx) {
  Text text = {.arena = arena};
  for (size_t length; *ptx; ptx += length + (ptx[length] == '\n')) {
    length = strcspn(ptx, "\n");
    const char *line = arena_string(arena, ptx, length), *trips = strstr(line, COMMENT_TRIPS);
    bool is_comment = !strncmp(line + strspn(line, " \t"), "//", 2);
    if (is_comment && trips)
      text_format(&text, "%s %s;\n", trips_mark, trips + strlen(COMMENT_TRIPS));
    else if (is_comment && strstr(line, COMMENT_MAIN_LOOP))
      text_format(&text, "%s;\n", main_mark);
    else
      text_format(&text, "%s\n", line);
  }
  return (Source){"PTX", text_string(&text), text.length};
}

typedef LIST(int) Nodes;
enum { FORWARD, BACKWARD };

typedef struct Graph {
  Arena *arena;
  int count;
  Nodes *edges[2]; // By direction and instruction.
} Graph;

static void add_edge(Graph *graph, int from, int to) {
  if (to >= graph->count)
    return;
  LIST_PUSH(graph->arena, &graph->edges[FORWARD][from], to);
  LIST_PUSH(graph->arena, &graph->edges[BACKWARD][to], from);
}

static Graph build_graph(Arena *arena, const PtxFunction *entry) {
  int count = entry->instructions.count;
  Graph graph = {
      arena, count, {ARENA_ARRAY(arena, Nodes, count), ARENA_ARRAY(arena, Nodes, count)}};
  for (int i = 0; i < count; i++) {
    const PtxInstruction *instruction = &entry->instructions.items[i];
    bool is_branch = !strcmp(instruction->opcode, "bra");
    if (is_branch)
      add_edge(&graph, i, (int)instruction->operands.items[0].bits);
    if (instruction->guard.kind != PTX_OPERAND_NONE ||
        !(is_branch || !strcmp(instruction->opcode, "ret")))
      add_edge(&graph, i, i + 1);
  }
  return graph;
}

// What one or more steps lead to, through instructions `within` a set, or any if that is null.
static bool *reach(const Graph *graph, int direction, int from, const bool *within) {
  bool *is_reached = ARENA_ARRAY(graph->arena, bool, graph->count);
  Nodes queue = {0};
  LIST_PUSH(graph->arena, &queue, from);
  for (int i = 0; i < queue.count; i++) {
    const Nodes *next = &graph->edges[direction][queue.items[i]];
    for (int j = 0; j < next->count; j++) {
      int node = next->items[j];
      if (!is_reached[node] && (!within || within[node])) {
        is_reached[node] = true;
        LIST_PUSH(graph->arena, &queue, node);
      }
    }
  }
  return is_reached;
}

// The instructions of the innermost loop around `mark`, or null. The cycles through it make up the
// outermost one; without that loop's head, those that remain make up the next.
static const bool *innermost_loop(const Graph *graph, int mark, const bool *within) {
  bool *loop = reach(graph, BACKWARD, mark, reach(graph, FORWARD, mark, within));
  if (!loop[mark])
    return NULL;
  bool *body = ARENA_ARRAY(graph->arena, bool, graph->count);
  for (int i = 0; i < graph->count; i++) {
    const Nodes *before = &graph->edges[BACKWARD][i];
    body[i] = loop[i] && i > 0;
    for (int j = 0; j < before->count; j++)
      body[i] &= loop[before->items[j]];
  }
  const bool *inner = memcmp(body, loop, graph->count) ? innermost_loop(graph, mark, body) : NULL;
  return inner ? inner : loop;
}

// How often each instruction counts for one iteration of the main loop, or for the whole entry.
static double *count_runs(Arena *arena, const PtxFunction *entry) {
  Graph graph = build_graph(arena, entry);
  const PtxInstruction *code = entry->instructions.items;
  const bool *counted = NULL;
  int main_place = -1;
  for (int i = 0; i < graph.count; i++)
    if (!strcmp(code[i].opcode, main_mark))
      counted = innermost_loop(&graph, main_place = i, NULL);
  double *runs = ARENA_ARRAY(arena, double, graph.count);
  for (int i = 0; i < graph.count; i++)
    runs[i] = (!counted || counted[i]) && i != main_place;
  for (int i = 0; i < graph.count; i++) {
    if (strcmp(code[i].opcode, trips_mark) != 0)
      continue;
    const bool *loop = runs[i] ? innermost_loop(&graph, i, counted) : NULL;
    for (int j = 0; loop && !(counted && loop[main_place]) && j < graph.count; j++)
      runs[j] *= loop[j] ? fmax((double)(int64_t)code[i].operands.items[0].bits, 0) : 1;
    runs[i] = 0;
  }
  return runs;
}

static json_t *whole(double number) {
  return json_integer((json_int_t)fmin(number, 0x1p62));
}

static json_t *ratio(double dividend, double divisor) {
  return dividend > 0 && divisor > 0 ? json_real(dividend / divisor) : json_null();
}

static json_t *loop_record(const Lowering *lowering, const double counts[MIX_COUNT]) {
  json_t *mix = json_object();
  double total = 0;
  for (Mix kind = 0; kind < MIX_COUNT; kind++) {
    json_object_set(mix, mix_names[kind], whole(counts[kind]));
    total += counts[kind];
  }
  const Op *loop = main_loop(lowering);
  Work work = block_work(lowering, loop ? loop_body(loop) : lowering_main_role(lowering)->region);
  double flop = work.product_flop ? work.product_flop : work.other_flop;
  return json_pack(
      "{so so so so so so so}", "line", loop ? json_integer(loop->location.line) : json_null(),
      "instructions", whole(total), "mix", mix, "flop", whole(flop), "global_bytes",
      whole(work.global_bytes), "flop_per_byte", ratio(flop, work.global_bytes),
      "instructions_per_mflop", ratio(total * lowering_main_role(lowering)->warps, flop / 1e6));
}

void describe_loop(Arena *arena, const Column *column) {
  Arena scratch = {.on_exhaustion = arena->on_exhaustion};
  Source source = mark_loops(&scratch, column->module->text);
  const PtxModule *module = ptx_read(&(Diagnostics){.arena = &scratch, .source = &source});
  for (int i = 0; module && i < module->functions.count; i++) {
    const PtxFunction *entry = module->functions.items[i];
    if (strcmp(entry->name, column->lowering->entry.name) != 0)
      continue;
    const double *runs = count_runs(&scratch, entry);
    double counts[MIX_COUNT] = {0};
    for (int j = 0; j < entry->instructions.count; j++)
      counts[classify(&scratch, &entry->instructions.items[j])] += runs[j];
    json_object_set(column->record, "loop", loop_record(column->lowering, counts));
  }
  arena_free(&scratch);
}
