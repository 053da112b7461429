// Sets up the clock's clusters, blocks and warps. Their memory serves one cluster after another.
#include "tools/sim/time/team.h"

#include <stdio.h>
#include <string.h>

Steering *steering_make(Arena *arena, const Listing *listing, const char **failure) {
  const unsigned *block = listing->launch->block, *size = listing->launch->cluster;
  Steering *steering = ARENA_NEW(arena, Steering);
  *steering = (Steering){.listing = listing,
                         .arena = arena,
                         .failure = failure,
                         .cluster_size = (int)(size[0] * size[1] * size[2]),
                         .warps_per_block =
                             (int)(block[0] * block[1] * block[2] + WARP_SIZE - 1) / WARP_SIZE};
  Warp *view = &steering->view;
  view->undefined = ARENA_ARRAY(arena, Undefined, listing->steering_registers.count);
  view->block = ARENA_NEW(arena, Block);
  view->cluster = ARENA_NEW(arena, Cluster);
  view->cluster->launch = (Launch *)listing->launch; // Special registers only read it.
  view->cluster->block_count = steering->cluster_size;
  return steering;
}

void steering_fail(const Steering *steering, const Runner *runner, const char *reason) {
  static _Thread_local char message[256];
  const Instruction *last = &steering->listing->kernel->code.items[runner->segment->end - 1];
  const unsigned *id = runner->tenant->id;
  snprintf(message, sizeof message, "%s (warp %d of block (%u, %u, %u), near line %d of the PTX)",
           reason, runner->index, id[0], id[1], id[2], last->text->location.line);
  *steering->failure = message;
  longjmp(*steering->arena->on_exhaustion, 1);
}

Team *team_make(Steering *steering) {
  Arena *arena = steering->arena;
  const Listing *listing = steering->listing;
  Team *team = ARENA_NEW(arena, Team);
  team->steering = steering;
  team->runner_count = steering->cluster_size * steering->warps_per_block;
  team->tenants = ARENA_ARRAY(arena, Tenant, steering->cluster_size);
  team->runners = ARENA_ARRAY(arena, Runner, team->runner_count);
  for (int rank = 0; rank < steering->cluster_size; rank++) {
    Tenant *tenant = &team->tenants[rank];
    *tenant = (Tenant){
        .team = team, .rank = rank, .runners = team->runners + rank * steering->warps_per_block};
    if (listing->warps_confer[SLICE_ALL])
      tenant->shared = arena_allocate(arena, listing->launch->shared_bytes);
    for (int i = 0; i < steering->warps_per_block; i++)
      tenant->runners[i] = (Runner){.tenant = tenant, .index = i, .due = {.at = INFINITY}};
  }
  return team;
}

void team_assign(Team *team, uint64_t index) {
  const Steering *steering = team->steering;
  team->index = index;
  team->visits = 0;
  team->live_count = team->runner_count;
  team->barrier = (Meeting){0};
  for (Tenant *tenant = team->tenants; tenant < team->tenants + steering->cluster_size; tenant++) {
    launch_block_id(steering->listing->launch,
                    index * (uint64_t)steering->cluster_size + (uint64_t)tenant->rank, tenant->id);
    tenant->live_count = steering->warps_per_block;
    memset(tenant->barriers, 0, sizeof tenant->barriers);
  }
}

static void allocate(Runner *runner) {
  Steering *steering = steering_of(runner);
  const Listing *listing = steering->listing;
  runner->registers = ARENA_ARRAY(steering->arena, Lanes, listing->steering_registers.count);
  if (listing->steers_by_local_memory)
    runner->local =
        arena_allocate(steering->arena, (size_t)listing->kernel->local_bytes * WARP_SIZE);
  LIST_PUSH(steering->arena, &runner->items, (Item){0}); // So that the list is never null.
  runner->facts = ARENA_ARRAY(steering->arena, Fact, listing->most_facts);
  for (int number = 0; number < listing->steering_registers.count; number++) {
    const Register *source = &listing->steering_registers.items[number];
    uint64_t value = source->value;
    if (source->kind >= REGISTER_STATIC_ADDRESS)
      value += shared_address(runner->tenant->rank, listing->launch->shared_start) +
               (source->kind == REGISTER_DYNAMIC_ADDRESS) * listing->launch->dynamic_shared_offset;
    for (int lane = 0; value && lane < WARP_SIZE; lane++)
      runner->registers[number][lane] = value;
  }
}

static void set_special_registers(Runner *runner) {
  Steering *steering = steering_of(runner);
  const Listing *listing = steering->listing;
  Warp *view = &steering->view;
  view->index = runner->index;
  view->cluster->index = runner->tenant->team->index;
  view->block->rank = runner->tenant->rank;
  memcpy(view->block->id, runner->tenant->id, sizeof view->block->id);
  for (int number = 0; number < listing->steering_registers.count; number++) {
    const Register *source = &listing->steering_registers.items[number];
    for (unsigned lane = 0; source->kind == REGISTER_SPECIAL && lane < WARP_SIZE; lane++)
      runner->registers[number][lane] = special_value(view, (int)source->value, lane);
  }
}

void runner_start(Runner *runner) {
  const Listing *listing = steering_of(runner)->listing;
  const unsigned *size = listing->launch->block;
  int threads_left = (int)(size[0] * size[1] * size[2]) - runner->index * WARP_SIZE;
  if (!runner->registers)
    allocate(runner);
  set_special_registers(runner);
  runner->strands[0] =
      (Strand){listing->segments.items[0],
               threads_left < WARP_SIZE ? LANE_BIT(threads_left) - 1 : ALL_LANES, 0};
  runner->strand_count = 1;
  runner->segment = NULL;
  runner->awaited = NULL;
  runner->is_live = true;
  runner->cluster_waits = 0;
  runner->polls = 0;
  runner->arrivals = 0;
  memset(runner->barriers_reached, 0, sizeof runner->barriers_reached);
}
