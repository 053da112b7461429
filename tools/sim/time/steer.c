// Takes a warp through its next segment: computes a slice of it, and finds where its lanes go on.
#include "tools/sim/instructions/instructions.h"
#include "tools/sim/machine/lanes.h"
#include "tools/sim/time/team.h"

static LaneMask active_lanes(const Runner *runner, const Step *step, LaneMask lanes) {
  return step->steering.guard == ZERO_REGISTER
             ? lanes
             : lanes & lanes_guarded(runner->registers, &step->steering);
}

static void fill_results(Runner *runner, const Step *step, LaneMask lanes, uint64_t value) {
  for (int i = 0; i < step->steering.result_count; i++) {
    uint64_t *values = runner->registers[step->steering.results[i]];
    if (lanes == ALL_LANES)
      for (int lane = 0; lane < WARP_SIZE; lane++)
        values[lane] = value;
    else
      FOR_EACH_LANE (lane, lanes)
        values[lane] = value;
  }
}

// `others` are the lanes that have not exited and sit this step out.
static void compute(Runner *runner, const Step *step, LaneMask lanes, LaneMask others) {
  const Instruction *instruction = &step->steering;
  if (step->is_opaque || step->meaning == ACTION_AWAIT_PHASE) {
    fill_results(runner, step, lanes, !step->is_opaque);
  } else if (instruction->compute) {
    if (others)
      lanes_compute(runner->registers, instruction, lanes);
    else
      instruction->compute(runner->registers, instruction);
  } else if (step->meaning == ACTION_COMPUTE) {
    Warp *view = &steering_of(runner)->view;
    view->registers = runner->registers;
    instruction->execute(view, instruction, lanes);
  } else if (step->meaning == ACTION_ARRIVE) {
    fill_results(runner, step, lanes, meeting_phases(runner, step, (unsigned)first_lane(lanes)));
  } else if (step->meaning != ACTION_BARRIER) { // A barrier gives its result when it opens.
    runner->polls += (instruction->flags & FLAG_POLLS) != 0;
    contents_access(runner, step, lanes);
  }
}

// Lanes that go round a loop again wait for those that are still in this turn of it. If they keep
// polling memory, they may be waiting for any others, and so go last.
static int rank_of(Runner *runner, const Segment *to) {
  enum { POLLS_IN_A_TURN = 8 };
  if (to->order > runner->segment->order)
    return 2 * to->order;
  int rank = 2 * to->loop_end + 1;
  if (runner->polls < POLLS_IN_A_TURN)
    return rank;
  runner->polls = 0;
  for (int i = 0; i < runner->strand_count; i++)
    rank = runner->strands[i].rank < rank ? rank : runner->strands[i].rank + 1;
  return rank;
}

static void send(Runner *runner, LaneMask lanes, int target) {
  if (!lanes)
    return;
  const Segment *to = steering_of(runner)->listing->segment_of[target];
  int rank = rank_of(runner, to);
  Strand *strand = runner->strands, *end = strand + runner->strand_count;
  while (strand < end && (strand->segment != to || strand->rank != rank))
    strand++;
  if (strand == end)
    runner->strands[runner->strand_count++] = (Strand){to, 0, rank};
  strand->lanes |= lanes;
}

static void go_on(Runner *runner, LaneMask lanes) {
  const Segment *segment = runner->segment;
  const Step *last = &steering_of(runner)->listing->steps[segment->end - 1];
  const Instruction *branch = &last->steering;
  LaneMask leaving = last->meaning >= ACTION_BRANCH ? active_lanes(runner, last, lanes) : 0;
  send(runner, lanes & ~leaving, segment->end);
  if (last->meaning != ACTION_BRANCH)
    return;
  if (!branch->source_count)
    send(runner, leaving, control_target(branch, 0));
  FOR_EACH_LANE (lane, branch->source_count ? leaving : 0) {
    uint32_t index = (uint32_t)lane_source(runner, last, 0, lane);
    if (index >= (uint32_t)control_target_count(branch))
      steering_fail(steering_of(runner), runner, "a branch's index is beyond its targets");
    send(runner, LANE_BIT(lane), control_target(branch, (int)index));
  }
}

static bool is_barrier(const Step *step) {
  return step->meaning == ACTION_BARRIER || step->meaning == ACTION_BARRIER_ARRIVE ||
         step->meaning == ACTION_CLUSTER_ARRIVE || step->meaning == ACTION_CLUSTER_WAIT;
}

// A warp arrives at a barrier once, with the first of its strands to come to one. That goes for an
// aligned barrier too, as lanes that retry an atomic may have given way to the others.
static LaneMask arriving_lanes(Runner *runner, LaneMask lanes) {
  bool has_arrived = runner->barriers_reached[first_lane(lanes)] < runner->arrivals;
  runner->arrivals += !has_arrived;
  FOR_EACH_LANE (lane, lanes)
    runner->barriers_reached[lane]++;
  return has_arrived ? 0 : lanes;
}

static int first_strand(const Runner *runner) {
  int first = 0;
  for (int i = 1; i < runner->strand_count; i++)
    first = runner->strands[i].rank < runner->strands[first].rank ? i : first;
  return first;
}

const Segment *steer_peek(const Runner *runner) {
  return runner->strand_count ? runner->strands[first_strand(runner)].segment : NULL;
}

void steer_segment(Runner *runner, Slice slice, unsigned finds) {
  Team *team = runner->tenant->team;
  int first = first_strand(runner);
  Strand strand = runner->strands[first];
  runner->strands[first] = runner->strands[--runner->strand_count];
  runner->segment = strand.segment;
  runner->items.count = 0;
  if (++team->visits > team->steering->listing->launch->settings->step_limit)
    steering_fail(team->steering, runner,
                  "a loop seems not to end; if it does, raise TILEC_SIM_STEP_LIMIT");
  LaneMask live = strand.lanes;
  for (int i = 0; i < runner->strand_count; i++)
    live |= runner->strands[i].lanes;
  const Steps *steps = &strand.segment->steered[slice];
  for (int i = 0; i < steps->count; i++) {
    const Step *step = steps->items[i];
    LaneMask lanes = active_lanes(runner, step, strand.lanes);
    if (is_barrier(step) && lanes)
      lanes = arriving_lanes(runner, lanes);
    if (step->fact >= 0 && step->observed_in <= slice)
      find_fact(runner, step, lanes, finds);
    if (step->computed_in <= slice && lanes)
      compute(runner, step, lanes, live & ~lanes);
  }
  go_on(runner, strand.lanes);
}
