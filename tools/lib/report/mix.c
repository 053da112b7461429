// Counts the instructions of the main loop in the PTX itself. LLVM orders blocks as it likes, so a
// loop is found in the graph of branches, from the comment that the emitter puts in its body.
#include "tools/lib/report/column.h"

#include "backends/common/work.h"
#include "backends/llvm/listing.h"
#include "isa/ptx/reader.h"

#include <math.h>
#include <string.h>

// The kinds of instruction that are counted apart.
typedef enum Mix {
  MIX_MATRIX,
  MIX_FLOAT,
  MIX_FUNCTION,
  MIX_INTEGER,
  MIX_MOVE,
  MIX_SHARED,
  MIX_GLOBAL,
  MIX_CONTROL,
  MIX_COUNT
} Mix;

static const char *const mix_names[MIX_COUNT] = {"matrix", "float",  "function", "integer",
                                                 "move",   "shared", "global",   "control"};

// The first row that an instruction's spelling starts with decides.
static const struct {
  Mix kind;
  const char *prefixes; // Separated by blanks.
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

static bool starts_with_any(const char *spelling, const char *prefixes) {
  while (*prefixes) {
    size_t length = strcspn(prefixes, " ");
    if (!strncmp(spelling, prefixes, length))
      return true;
    prefixes += length;
    prefixes += strspn(prefixes, " ");
  }
  return false;
}

static Mix classify(Arena *arena, const PtxInstruction *instruction) {
  const char *spelling = ptx_spelling(arena, instruction);
  for (int i = 0; i < COUNT_OF(kinds); i++)
    if (starts_with_any(spelling, kinds[i].prefixes))
      return kinds[i].kind;
  const char *type = strrchr(spelling, '.');
  return type && starts_with_any(type, ".f .bf") ? MIX_FLOAT : MIX_INTEGER;
}

// The reader knows only the grammar, so the comments become instructions with places in the graph.
static const char main_mark[] = "main_loop", trips_mark[] = "trips";

static Source mark_loops(Arena *arena, const char *ptx) {
  Text text = {.arena = arena};
  char *lines = arena_string(arena, ptx, strlen(ptx)), *rest = NULL;
  for (const char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    const char *trips = strstr(line, COMMENT_TRIPS);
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
    bool is_return = !strcmp(instruction->opcode, "ret");
    bool is_guarded = instruction->guard.kind != PTX_OPERAND_NONE;
    if (is_branch)
      add_edge(&graph, i, (int)instruction->operands.items[0].bits);
    if (is_guarded || !(is_branch || is_return))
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

// The loop's instructions, less those at which it is entered.
static const bool *without_head(const Graph *graph, const bool *loop) {
  bool *body = ARENA_ARRAY(graph->arena, bool, graph->count);
  for (int i = 1; i < graph->count; i++) { // The entry starts at instruction 0.
    const Nodes *predecessors = &graph->edges[BACKWARD][i];
    body[i] = loop[i];
    for (int j = 0; j < predecessors->count; j++)
      body[i] &= loop[predecessors->items[j]];
  }
  return body;
}

// The instructions of the innermost loop around `mark`, or null. The cycles through it make up the
// outermost one; without that loop's head, those that remain make up the next.
static const bool *innermost_loop(const Graph *graph, int mark, const bool *within) {
  const bool *loop = reach(graph, BACKWARD, mark, reach(graph, FORWARD, mark, within));
  if (!loop[mark])
    return NULL;
  const bool *body = without_head(graph, loop);
  if (!memcmp(body, loop, graph->count))
    return loop;
  const bool *inner = innermost_loop(graph, mark, body);
  return inner ? inner : loop;
}

// The place of the main loop's last mark, or -1.
static int find_main_mark(const PtxFunction *entry) {
  for (int i = entry->instructions.count - 1; i >= 0; i--)
    if (!strcmp(entry->instructions.items[i].opcode, main_mark))
      return i;
  return -1;
}

static void multiply_runs(const Graph *graph, const bool *loop, double trips, double *runs) {
  for (int i = 0; i < graph->count; i++)
    if (loop[i])
      runs[i] *= trips;
}

// How often each instruction runs in one iteration of the main loop, or else in the whole entry.
// Inner loops count as often as their marks say, and the marks themselves not at all.
static double *count_runs(Arena *arena, const PtxFunction *entry) {
  Graph graph = build_graph(arena, entry);
  int main_place = find_main_mark(entry);
  const bool *main_body = main_place >= 0 ? innermost_loop(&graph, main_place, NULL) : NULL;
  double *runs = ARENA_ARRAY(arena, double, graph.count);
  for (int i = 0; i < graph.count; i++) {
    bool is_counted = !main_body || main_body[i];
    runs[i] = is_counted && i != main_place ? 1 : 0;
  }

  for (int i = 0; i < graph.count; i++) {
    const PtxInstruction *mark = &entry->instructions.items[i];
    if (strcmp(mark->opcode, trips_mark) != 0 || !runs[i])
      continue;
    runs[i] = 0;
    const bool *loop = innermost_loop(&graph, i, main_body);
    bool is_main_loop = loop && main_body && loop[main_place];
    if (loop && !is_main_loop)
      multiply_runs(&graph, loop, fmax((double)(int64_t)mark->operands.items[0].bits, 0), runs);
  }
  return runs;
}

static json_int_t whole(double number) {
  return (json_int_t)fmin(number, 0x1p62);
}

static void set_ratio(Arena *arena, json_t *record, const char *key, double dividend,
                      double divisor) {
  if (dividend > 0 && divisor > 0)
    document_set(arena, record, key, "f", dividend / divisor);
  else
    document_set(arena, record, key, "n");
}

static json_t *loop_record(Arena *arena, const Lowering *lowering, const double counts[MIX_COUNT]) {
  json_t *mix = document_new(arena, "{}");
  double total = 0;
  for (Mix kind = 0; kind < MIX_COUNT; kind++) {
    document_set(arena, mix, mix_names[kind], "I", whole(counts[kind]));
    total += counts[kind];
  }
  const Op *loop = main_loop(lowering);
  Work work = block_work(lowering, loop ? loop_body(loop) : lowering_main_role(lowering)->region);
  double flop = work.product_flop ? work.product_flop : work.other_flop;
  double warp_instructions = total * lowering_main_role(lowering)->warps;

  json_t *record = document_new(arena, "{}");
  document_set_nonzero(arena, record, "line", loop ? loop->location.line : 0);
  if (loop)
    document_set_file(arena, record, loop->location);
  document_set(arena, record, "instructions", "I", whole(total));
  document_set(arena, record, "mix", "O", mix);
  document_set(arena, record, "flop", "I", whole(flop));
  document_set(arena, record, "global_bytes", "I", whole(work.global_bytes));
  set_ratio(arena, record, "flop_per_byte", flop, work.global_bytes);
  set_ratio(arena, record, "instructions_per_mflop", warp_instructions, flop / 1e6);
  return record;
}

// Null if the PTX cannot be read.
static const PtxFunction *read_entry(Arena *arena, const char *ptx, const char *name) {
  Source source = mark_loops(arena, ptx);
  const PtxModule *module = ptx_read(&(Diagnostics){.arena = arena, .source = &source});
  if (!module)
    return NULL;
  for (int i = 0; i < module->functions.count; i++)
    if (!strcmp(module->functions.items[i]->name, name))
      return module->functions.items[i];
  return NULL;
}

void describe_loop(Arena *arena, const Column *column) {
  Arena *scratch = arena_open_scratch(arena);
  const PtxFunction *entry = read_entry(scratch, column_ptx(column), column->lowering->entry.name);
  if (entry) {
    const double *runs = count_runs(scratch, entry);
    double counts[MIX_COUNT] = {0};
    for (int i = 0; i < entry->instructions.count; i++)
      counts[classify(scratch, &entry->instructions.items[i])] += runs[i];
    document_set(arena, column->record, "loop", "O", loop_record(arena, column->lowering, counts));
  }
  arena_close_scratch(arena);
}
