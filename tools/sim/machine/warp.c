// Runs a warp, an instruction at a time for all the lanes that stand at it.
//
// Lanes that branch apart become separate paths. The path furthest back runs first, and paths that
// meet are merged. A convergent instruction holds its lanes until all the others that it needs
// have come, so a poor guess at where paths meet costs time but changes no result.
#include "tools/sim/instructions/instructions.h"
#include "tools/sim/machine/global_access.h"
#include "tools/sim/machine/hazard.h"
#include "tools/sim/machine/lanes.h"

// Instructions in one turn. A spinning warp lets the others run after so many.
enum { TURN_STEPS = 4096 };

// Leaves just `lanes` in the path; its others go on from the same place.
static void split_path(Warp *warp, Path *path, LaneMask lanes) {
  if (!(path->lanes & ~lanes))
    return;
  warp->paths[warp->path_count++] = (Path){.next = path->next, .lanes = path->lanes & ~lanes};
  path->lanes &= lanes;
}

void warp_branch(Warp *warp, LaneMask lanes, int target) {
  for (int i = warp->path_count - 1; i >= 0; i--)
    if (warp->paths[i].lanes & lanes) {
      split_path(warp, &warp->paths[i], lanes);
      warp->paths[i].next = target;
    }
}

void warp_suspend(Warp *warp, LaneMask lanes, PathState state, const void *awaited) {
  for (int i = warp->path_count - 1; i >= 0; i--)
    if (warp->paths[i].lanes & lanes) {
      split_path(warp, &warp->paths[i], lanes);
      warp->paths[i].state = state;
      warp->paths[i].awaited = awaited;
    }
}

void warp_wake(Warp *warp, const void *awaited) {
  for (Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
    if (path->state != PATH_READY && path->awaited == awaited)
      path->state = PATH_READY;
}

void warp_exit(Warp *warp, LaneMask lanes) {
  warp->live &= ~lanes;
  warp->path->lanes &= ~lanes;
  if (!warp->path->lanes)
    *warp->path = warp->paths[--warp->path_count];
  warp_wake(warp, NULL); // Those that were gathering no longer need these lanes.
  cluster_retire_lanes(warp, lanes);
}

static int place_in_line(const Warp *warp, const Path *path) {
  return path->lanes & warp->favoured ? -1 : path->next;
}

static bool choose_path(Warp *warp) {
  Path *chosen = NULL;
  for (Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
    if (path->state == PATH_READY &&
        (!chosen || place_in_line(warp, path) < place_in_line(warp, chosen)))
      chosen = path;
  if (!chosen)
    return false;
  Path merged = *chosen;
  int kept = 0;
  for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
    if (path->next == merged.next && path->state <= PATH_GATHERING)
      merged.lanes |= path->lanes;
    else
      warp->paths[kept++] = *path;
  warp->path = &warp->paths[kept];
  *warp->path = merged;
  warp->path_count = kept + 1;
  return true;
}

static LaneMask guarded_lanes(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  if (warp->undefined[instruction->guard].lanes & lanes)
    undefined_forbid(warp, instruction->guard, lanes, 1, "decides what runs");
  return lanes & lanes_guarded(warp->registers, instruction);
}

static void compute(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  LaneMask undefined = 0;
  for (int i = 0; i < instruction->source_count; i++)
    undefined |= warp->undefined[instruction->sources[i]].lanes;
  if (undefined & lanes) {
    undefined_compute(warp, instruction, lanes);
    return;
  }
  if (lanes == warp->live)
    instruction->compute(warp->registers, instruction);
  else
    lanes_compute(warp->registers, instruction, lanes);
  for (int i = 0; i < instruction->result_count; i++)
    warp->undefined[instruction->results[i]].lanes &= ~lanes;
}

static void execute(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  for (int i = 0; i < instruction->source_count; i++) {
    int number = instruction->sources[i];
    bool is_data = (unsigned)(i - instruction->data_start) < (unsigned)instruction->data_count;
    if (!is_data && warp->undefined[number].lanes & lanes)
      undefined_forbid(warp, number, lanes, warp->cluster->kernel->registers.items[number].bytes,
                       "is an address or steers this instruction");
  }
  instruction->execute(warp, instruction, lanes);
  if (warp->cluster->gathering.pattern.count)
    global_check(warp);
}

static LaneMask needed_lanes(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  if (instruction->convergence == CONVERGE_WHOLE && warp->live != ALL_LANES)
    hazard_error(HAZARD_DIVERGENCE, event_now(warp, lanes), NULL,
                 "this instruction needs all 32 lanes, but some have exited or never existed");
  if (instruction->convergence != CONVERGE_MEMBERS)
    return warp->live;
  LaneMask needed = 0;
  FOR_EACH_LANE (lane, lanes) {
    LaneMask members =
        (LaneMask)source_value(warp, instruction, instruction->source_count - 1, lane);
    if (!(members >> lane & 1))
      hazard_error(HAZARD_DIVERGENCE, event_now(warp, LANE_BIT(lane)), NULL,
                   "a lane is not in its own member mask, 0x%08x", members);
    needed |= members;
  }
  return needed & warp->live;
}

static bool is_partner(const Warp *warp, const Path *path, const Instruction *instruction) {
  const Instruction *other = &warp->cluster->kernel->code.items[path->next];
  return path->state == PATH_GATHERING && other->execute == instruction->execute &&
         other->convergence == instruction->convergence &&
         other->operation == instruction->operation && other->type == instruction->type &&
         other->detail == instruction->detail && other->flags == instruction->flags &&
         other->source_count == instruction->source_count;
}

static void copy_lanes(Warp *warp, int to, int from, LaneMask lanes) {
  FOR_EACH_LANE (lane, lanes)
    write_lane(warp, to, lane, warp->registers[from][lane], undefined_bytes(warp, from, lane));
}

// Runs like instructions on different paths as one, through the scratch registers.
static void execute_across_paths(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  const Instruction *code = warp->cluster->kernel->code.items;
  int scratch[SCRATCH_COUNT], count = warp->path_count;
  for (int i = 0; i < SCRATCH_COUNT; i++)
    scratch[i] = SCRATCH_REGISTER + i;
  Instruction joint = *instruction;
  joint.sources = scratch;
  joint.results = scratch + joint.source_count;
  for (Path *path = warp->paths; path < warp->paths + count; path++)
    if (path->lanes & lanes) {
      for (int i = 0; i < joint.source_count; i++)
        copy_lanes(warp, joint.sources[i], code[path->next].sources[i], path->lanes);
      *path = (Path){.next = path->next + 1, .lanes = path->lanes};
    }
  execute(warp, &joint, lanes);
  for (Path *path = warp->paths; path < warp->paths + count; path++)
    for (int i = 0; path->lanes & lanes && i < joint.result_count; i++)
      copy_lanes(warp, code[path->next - 1].results[i], joint.results[i], path->lanes);
}

// Returns whether all the lanes that the instruction needs are on this path.
static bool gather(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  LaneMask needed = needed_lanes(warp, instruction, lanes);
  if (!(needed & ~lanes))
    return true;
  bool is_aligned = instruction->convergence >= CONVERGE_ALIGNED;
  if (is_aligned && lanes != warp->path->lanes)
    hazard_error(HAZARD_DIVERGENCE, event_now(warp, lanes), NULL,
                 "the guard of an aligned instruction holds in only some lanes of the warp");
  warp_suspend(warp, lanes, PATH_GATHERING, NULL);
  warp->path->next--;
  if (is_aligned || !warp->cluster->kernel->pairs_across_branches)
    return false;
  for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
    if (path->lanes & needed && is_partner(warp, path, instruction))
      lanes |= path->lanes;
  if (!(needed & ~lanes))
    execute_across_paths(warp, instruction, lanes);
  return false;
}

static inline void step(Warp *warp, const Instruction *instruction) {
  LaneMask lanes = warp->path->lanes;
  warp->instruction = instruction;
  if (instruction->guard != ZERO_REGISTER)
    lanes = guarded_lanes(warp, instruction, lanes);
  if (!lanes || (instruction->convergence && !gather(warp, instruction, lanes)))
    return;
  if (warp->cluster->statistics)
    statistics_count_instruction(warp->cluster->statistics, instruction,
                                 warp->has_product_in_flight);
  if (instruction->touches_wgmma_operand)
    wgmma_check_registers(warp, instruction, lanes);
  if (instruction->compute)
    compute(warp, instruction, lanes);
  else
    execute(warp, instruction, lanes);
}

bool warp_run(Warp *warp) {
  const Instruction *code = warp->cluster->kernel->code.items;
  int steps = 0;
  for (warp->yields = false; steps < TURN_STEPS && !warp->yields; steps++) {
    if (warp->path_count == 1 && warp->paths->state == PATH_READY)
      warp->path = warp->paths;
    else if (!choose_path(warp))
      break;
    step(warp, &code[warp->path->next++]);
  }
  // The path furthest back may be waiting for a later one, so each lane gets to go first.
  bool is_spinning = steps == TURN_STEPS && warp->may_be_spinning;
  if (is_spinning)
    warp->favoured = warp->favoured << 1 ? warp->favoured << 1 : 1;
  else
    warp->favoured = 0;
  warp->may_be_spinning = false;
  warp->cluster->steps += (uint64_t)steps;
  return steps > 0;
}
