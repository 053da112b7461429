// Times accesses to memory. Each level, from an SM's load-store unit to DRAM, serves requests in
// order at its own rate; a request is done when the slowest has served it and its latency is over.
#include "tools/sim/time/run.h"

// How far, in cycles, work may queue before it holds up the warps that ask for more.
enum {
  ACCESS_QUEUE = 32,
  SHARED_QUEUE = 512, // Stands for the freedom that wgmma and copies have in when they get there.
  STORE_QUEUE = 256
};

static double serve(double *free, double cycles, double now) {
  return *free = (*free > now ? *free : now) + cycles;
}

double traffic_use_shared(Sm *sm, double cycles, double now) {
  return serve(&sm->shared_free, cycles, now) - SHARED_QUEUE;
}

// SMs fall out of step, so a site that is timed alone, and has been idle, finds the others' share
// of L2 or DRAM free for a while. That lasts for as many bytes as it has room for.
static double serve_among_sites(const Run *run, double *free, double bytes, double rate,
                                double now) {
  double room = run->is_alone ? (double)run->chip->l1_bytes * run->sm_count : 0;
  return fmax(now, serve(free, bytes / rate, now - room / rate));
}

static double *quantities_of(Run *run, const Runner *runner) {
  return run->tallies[runner->segment->number].quantities;
}

// Loads and stores go before any other use of shared memory. Returns when this one starts its last
// wavefront.
static double use_memory_unit(Sm *sm, double cycles, double wavefront, double now) {
  serve(&sm->shared_free, cycles, now);
  double end = serve(&sm->memory_free, cycles, now);
  sm->memory_gate = fmax(sm->memory_gate, end - ACCESS_QUEUE);
  return fmax(now, end - wavefront);
}

static Reuse reuse_of(Run *run, const Runner *runner, const Step *step, double now) {
  if (run->reuses)
    return run->reuses[step->index];
  Items lines = runner->facts[step->fact].lines;
  const Chip *chip = run->chip;
  Visit visit = {now, fmax(run->l2_free - now, 0) + chip->latency.l2,
                 fmax(run->dram_free - now, 0) + chip->latency.dram - chip->latency.l2,
                 chip->merged_reads};
  Reuse reuse = {0};
  for (int i = 0; i < lines.count; i++)
    cache_access_l2(&run->l2, step->action, runner_items(runner, lines)[i], &visit, &reuse);
  return reuse;
}

void traffic_skim(Run *run, const Runner *runner) {
  const Steps *steps = &runner->segment->accessing_global;
  for (int i = 0; i < steps->count; i++) {
    Items lines = runner->facts[steps->items[i]->fact].lines;
    for (const Item *item = runner_items(runner, lines); lines.count--; item++)
      cache_access_l2(&run->l2, steps->items[i]->meaning, *item, &(Visit){0}, &(Reuse){0});
  }
}

static double known_or(double figure, double otherwise) {
  return figure ? figure : otherwise;
}

// The bytes that L2 could have read in the time that it takes to serve these.
static double l2_load(const Chip *chip, const Step *step, double bytes) {
  if (step->reduces)
    return bytes * known_or(chip->traffic.reduction_cost, 1);
  if (step->action == ACTION_STORE || step->action == ACTION_BULK_STORE)
    return bytes * known_or(chip->traffic.store_cost, 1);
  return bytes;
}

// `bytes` are those that L1 does not serve. Returns when L2 has served them and they have come.
// Writes reach DRAM whenever it has time, so they count only in the launch's total.
static double use_l2(Run *run, const Runner *runner, const Step *step, double bytes, double now) {
  const Chip *chip = run->chip;
  Reuse reuse = reuse_of(run, runner, step, now);
  double *quantities = quantities_of(run, runner);
  double scale = reuse.asked ? runner->facts[step->fact].global_bytes / reuse.asked : 0;
  quantities[QUANTITY_ASKED_BYTES] += bytes;
  bytes = fmax(bytes - reuse.merged * scale, fmin(bytes, reuse.fetched * scale));
  quantities[QUANTITY_L2_BYTES] += bytes;
  quantities[QUANTITY_DRAM_BYTES] += (reuse.fetched + reuse.written) * scale;
  double load = l2_load(chip, step, bytes);
  quantities[QUANTITY_L2_LOAD] += load;
  double from_l2 =
      serve_among_sites(run, &run->l2_free, load, run->l2_rate, now) + chip->latency.l2;
  if (!reuse.awaited)
    return from_l2;
  double from_dram =
      serve_among_sites(run, &run->dram_free, reuse.fetched * scale, run->dram_rate, now) +
      chip->latency.dram;
  return from_l2 + reuse.awaited / reuse.asked * fmax(from_dram - from_l2, 0);
}

static double take_in(Run *run, const Runner *runner, Sm *sm, double cycles, double now) {
  quantities_of(run, runner)[QUANTITY_INWARD_CYCLES] += cycles;
  return serve(&sm->inward_free, cycles, now);
}

static double fetch(Run *run, const Runner *runner, const Step *step, double bytes, double now) {
  double cycles = bytes / run->chip->port_bytes_per_cycle;
  return fmax(use_l2(run, runner, step, bytes, now),
              take_in(run, runner, runner->tenant->sm, cycles, now) + run->chip->latency.l2);
}

static double load_through_l1(Run *run, const Runner *runner, const Step *step, double now) {
  const Fact *fact = &runner->facts[step->fact];
  Cache *l1 = &runner->tenant->sm->l1;
  if (step->skips_l1 || !l1->lines)
    return fetch(run, runner, step, fact->global_bytes, now);
  const Item *items = runner_items(runner, fact->lines);
  double done = now + run->chip->latency.l1, missing = 0;
  for (int i = 0; i < fact->lines.count; i++) {
    const CacheLine *line = cache_touch(l1, items[i].where);
    missing += sector_bytes(items[i].amount & ~line->held);
    done = items[i].amount & line->held ? fmax(done, line->arrival) : done;
  }
  double fetched = fetch(run, runner, step, missing, now);
  for (int i = 0; missing && i < fact->lines.count; i++) {
    CacheLine *line = cache_touch(l1, items[i].where);
    line->arrival = items[i].amount & ~line->held ? fetched : line->arrival;
    line->held |= items[i].amount;
  }
  return missing ? fmax(done, fetched) : done;
}

typedef struct Sending {
  double sent, answered; // When the bytes have left the SM, and when an atomic's result is back.
} Sending;

static Sending send(Run *run, const Runner *runner, const Step *step, double now) {
  const Chip *chip = run->chip;
  double bytes = runner->facts[step->fact].global_bytes, latency = chip->latency.l2;
  double cycles = bytes / chip_sending_rate(chip);
  quantities_of(run, runner)[QUANTITY_OUTWARD_CYCLES] += cycles;
  double answered = use_l2(run, runner, step, bytes, now);
  double sent = fmax(serve(&runner->tenant->sm->outward_free, cycles, now), run->l2_free);
  run->last_event = fmax(run->last_event, sent + latency / 2);
  return (Sending){sent, fmax(answered, sent + latency)};
}

static Moment access_by_lanes(Run *run, Runner *runner, const Step *step, const Fact *fact,
                              double now) {
  const Chip *chip = run->chip;
  Sm *sm = runner->tenant->sm;
  double wavefront = CACHE_LINE_BYTES / chip->shared_bytes_per_cycle;
  // L1 looks up one line at a time. Local and constant memory are taken to be in it.
  double cycles = fmax(1, fmax(fact->wavefronts, fact->lines.count)) * wavefront;
  quantities_of(run, runner)[PIPE_MEMORY] += cycles;
  double served = use_memory_unit(sm, cycles, wavefront, now);
  if (!fact->lines.count && fact->is_remote) {
    double crossing = fact->wavefronts * CACHE_LINE_BYTES / chip_sending_rate(chip);
    return (Moment){take_in(run, runner, sm, crossing, served) + chip->latency.remote_shared,
                    ACTIVITY_SHARED};
  }
  if (!fact->lines.count)
    return (Moment){served + chip->latency.shared, ACTIVITY_SHARED};
  if (step->action == ACTION_LOAD || step->action == ACTION_COPY)
    return (Moment){load_through_l1(run, runner, step, served), ACTIVITY_GLOBAL};
  Sending sending = send(run, runner, step, served);
  if (sending.sent - STORE_QUEUE > runner->due.at)
    runner->due = (Moment){sending.sent - STORE_QUEUE, ACTIVITY_GLOBAL};
  return (Moment){sending.answered, ACTIVITY_GLOBAL};
}

static double move_in_shared(Run *run, const Runner *runner, Sm *sm, double bytes, double now) {
  double cycles = bytes / run->chip->shared_bytes_per_cycle;
  quantities_of(run, runner)[PIPE_MEMORY] += cycles;
  return traffic_use_shared(sm, cycles, now);
}

// The time that a block's port takes over `bytes` of shared memory that a bulk copy fills. A
// row of a box takes at least a cycle.
static double filling_cycles(const Run *run, const Fact *fact, double bytes) {
  const Chip *chip = run->chip;
  const TrafficRates *traffic = &chip->traffic;
  if (!fact->rows || !traffic->crowd)
    return bytes / chip->port_bytes_per_cycle *
           (fact->rows ? (double)fact->global_bytes / fact->shared_bytes : 1);
  double crowding = fmin(1, run->active_sites * run->steering->cluster_size / traffic->crowd);
  double rate = traffic->lone_copy_rate + crowding * (traffic->copy_rate - traffic->lone_copy_rate);
  double inside = fmax(fact->global_bytes / rate, fact->rows - fact->outside_rows);
  double outside = fact->outside_rows * fmax(crowding * traffic->outside_row_cycles, 1);
  return (inside + outside) * bytes / fact->shared_bytes;
}

// L2 reads a multicast's bytes once, and each block that gets them takes them through its port.
static void copy_in_bulk(Run *run, Runner *runner, const Step *step, const Fact *fact, double now) {
  const Chip *chip = run->chip;
  bool is_load = step->action == ACTION_BULK_LOAD;
  double latency = is_load ? chip->latency.l2 : chip->latency.remote_shared;
  double read = is_load ? use_l2(run, runner, step, fact->global_bytes, now) : now;
  for (int i = 0; i < fact->signals.count; i++) {
    const Item *signal = runner_items(runner, fact->signals) + i;
    Sm *sm = tenant_at(runner, SPACE_CLUSTER, signal->where)->sm;
    double passed = fmax(take_in(run, runner, sm, filling_cycles(run, fact, signal->amount), now),
                         move_in_shared(run, runner, sm, signal->amount, now));
    meeting_deliver(runner, signal, fmax(read, passed + latency) + chip->latency.tensor_copy);
  }
}

Moment traffic_access(Run *run, Runner *runner, const Step *step, double now) {
  static const Fact plain = {.lanes = ALL_LANES};
  Sm *sm = runner->tenant->sm;
  if (step->action == ACTION_COMPUTE)
    return (Moment){use_memory_unit(sm, step->interval, step->interval, now) + step->latency,
                    step->activity};
  const Fact *fact = step->fact < 0 ? &plain : &runner->facts[step->fact];
  Moment done = {now, ACTIVITY_COPY};
  if (!fact->lanes)
    return done;
  if (step->is_tensor) {
    sm->map_arrival = known_or(sm->map_arrival, now + run->chip->latency.first_map);
    now = fmax(now, sm->map_arrival);
  }
  if (synchronises(step->action)) {
    copy_in_bulk(run, runner, step, fact, now);
  } else if (step->action == ACTION_BULK_STORE) {
    done.at = fmax(send(run, runner, step, now).sent,
                   move_in_shared(run, runner, sm, fact->shared_bytes, now)) +
              run->chip->latency.tensor_copy;
  } else {
    done = access_by_lanes(run, runner, step, fact, now);
  }
  if (step->action == ACTION_COPY || step->action == ACTION_BULK_STORE) {
    Groups *groups =
        &runner->groups[step->action == ACTION_COPY ? QUEUE_COPIES : QUEUE_BULK_STORES];
    groups->open = fmax(groups->open, done.at);
  }
  return done;
}
