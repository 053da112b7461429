// Checks each access to shared memory against the earlier ones that it overlaps.
#include "tools/sim/machine/shadow.h"

#include "tools/sim/machine/hazard.h"
#include "tools/sim/machine/order.h"

// An access to check, and where.
typedef struct Check {
  Warp *warp;
  const Block *block;
  uint32_t offset;
  const Access *access;
} Check;

static bool is_write(const Access *access) {
  return access->kind >= ACCESS_WRITE;
}

static bool is_strong(const Access *access) {
  return access->kind == ACCESS_STRONG_READ || access->kind == ACCESS_STRONG_WRITE;
}

static bool is_async_proxy(const Access *access) {
  return access->kind == ACCESS_ASYNC_READ || access->kind == ACCESS_ASYNC_WRITE;
}

// The lanes of the earlier access that are not known, in this plane, to be past it.
static inline LaneMask unordered_in(const Check *check, const View *view, const Access *earlier,
                                    Plane plane) {
  const Access *access = check->access;
  const uint32_t *times = clock_plane(check->warp->cluster, view->clock, plane);
  if (earlier->agent && times[earlier->agent] >= earlier->phases)
    return 0;
  LaneMask unknown = 0;
  FOR_EACH_LANE (lane, earlier->lanes) {
    if (times[earlier->warp * WARP_SIZE + lane] < earlier->time)
      unknown |= LANE_BIT(lane);
    else if (earlier->kind == ACCESS_ASYNC_READ)
      return 0;
  }
  bool is_one_lane = !(access->lanes & (access->lanes - 1));
  if (earlier->warp == access->warp && is_one_lane && earlier->time < IN_FLIGHT(0) &&
      plane != PLANE_PROXY)
    unknown &= ~access->lanes;
  // Each lane that waited for an asynchronous read speaks for all of it.
  return earlier->kind == ACCESS_ASYNC_READ && unknown != earlier->lanes ? 0 : unknown;
}

static inline LaneMask unordered(const Check *check, const Access *earlier, Plane plane) {
  const Warp *warp = check->warp;
  LaneMask unknown = 0;
  for (const View *view = warp->views; view < warp->views + warp->view_count; view++)
    if (view->lanes & check->access->lanes)
      unknown |= unordered_in(check, view, earlier, plane);
  return unknown;
}

static const char *describe_place(const Check *check, const Access *earlier) {
  const Cluster *cluster = check->warp->cluster;
  unsigned address = cluster->launch->shared_start + check->offset / GRANULE_BYTES * GRANULE_BYTES +
                     (unsigned)__builtin_ctz(earlier->bytes & check->access->bytes);
  if (check->block == check->warp->block)
    return arena_format(cluster->arena, "shared address 0x%x", address);
  return arena_format(cluster->arena, "shared address 0x%x of the block of rank %d", address,
                      check->block->rank);
}

static const char *why_copy_is_unordered(const Access *copy, bool is_waited) {
  if (copy->agent)
    return "no wait on the mbarrier of a copy into it comes before";
  return is_waited ? "nothing orders that after the wait for a copy into it"
                   : "a copy into it has not been committed and waited for";
}

static _Noreturn void report_conflict(const Check *check, const Access *earlier, LaneMask lanes) {
  Event event = event_now(check->warp, check->access->lanes);
  Event other = access_event(check->warp->cluster, earlier, lanes);
  const char *place = describe_place(check, earlier);
  const char *verb = is_write(check->access) ? "written" : "read";
  bool is_waited = earlier->time < IN_FLIGHT(0);
  switch (earlier->kind) {
  case ACCESS_MBARRIER:
    hazard_error(HAZARD_MBARRIER, event, &other, "%s is %s as data, but holds a live mbarrier",
                 place, verb);
  case ACCESS_ASYNC_READ:
    hazard_error(HAZARD_SLOT_IN_USE, event, &other, "%s is written, but %s", place,
                 is_waited ? "nothing orders that after the wait for an asynchronous read of it"
                           : "an asynchronous read of it has not been committed and waited for");
  case ACCESS_COPY:
  case ACCESS_REMOTE_COPY:
  case ACCESS_ASYNC_WRITE:
    hazard_error(HAZARD_COPY_IN_FLIGHT, event, &other, "%s is %s, but %s", place, verb,
                 why_copy_is_unordered(earlier, is_waited));
  default:
    hazard_error(check->access->kind > ACCESS_STRONG_WRITE && !is_write(earlier)
                     ? HAZARD_SLOT_IN_USE
                     : HAZARD_RACE,
                 event, &other, "%s is %s, and nothing orders that after another thread's %s%s",
                 place, verb, is_write(earlier) ? "write" : "read",
                 unordered(check, earlier, PLANE_EXECUTED)
                     ? ""
                     : "; the synchronisation between them is relaxed, or too narrow in scope");
  }
}

// Triton feeds wgmma from cp.async with no fence, and CUTLASS lets TMA refill a slot that
// ldmatrix has read with none. GPUs run both daily, so those two are only warnings.
static void report_missing_fence(const Check *check, const Access *earlier, LaneMask lanes) {
  const Cluster *cluster = check->warp->cluster;
  bool is_forgiven = earlier->kind == ACCESS_COPY || !is_write(earlier);
  if (is_forgiven && hazard_has_warned(cluster, HAZARD_PROXY_FENCE))
    return;
  Event event = event_now(check->warp, check->access->lanes);
  Event other = access_event(cluster, earlier, lanes);
  const char *message = arena_format(
      cluster->arena, "%s is %s through the async proxy, with no fence.proxy.async after %s",
      describe_place(check, earlier), is_write(check->access) ? "written" : "read",
      is_write(earlier) ? "an ordinary write" : "an ordinary read");
  if (!is_forgiven)
    hazard_error(HAZARD_PROXY_FENCE, event, &other, "%s", message);
  hazard_warning(HAZARD_PROXY_FENCE, event, &other, "%s", message);
}

// Whether some thread of the reader's warpgroup is known to have waited for a wgmma since.
static bool sibling_has_waited(const Check *check, const Access *earlier) {
  const Cluster *cluster = check->warp->cluster;
  bool is_wgmma = earlier->kind == ACCESS_ASYNC_READ && earlier->lanes == ALL_LANES;
  if (!is_wgmma && earlier->kind != ACCESS_READ)
    return false;
  Event wait = access_event(cluster, earlier, ALL_LANES);
  FOR_EACH_LANE (lane, check->access->lanes)
    if (!clock_knows_warpgroup(cluster, order_clock(check->warp, lane), &wait))
      return false;
  return true;
}

// CUTLASS frees a slot with one arrival for a whole warpgroup, which the manual does not allow.
static void warn_of_sibling(const Check *check, const Access *earlier, LaneMask lanes) {
  const Cluster *cluster = check->warp->cluster;
  if (hazard_has_warned(cluster, HAZARD_SLOT_IN_USE))
    return;
  Event other = access_event(cluster, earlier, lanes);
  hazard_warning(HAZARD_SLOT_IN_USE, event_now(check->warp, check->access->lanes), &other,
                 "%s is written when only other threads of the reader's warpgroup are known to "
                 "have finished with it",
                 describe_place(check, earlier));
}

static inline Plane plane_needed(const Check *check, const Access *earlier) {
  if (earlier->kind == ACCESS_ASYNC_READ)
    return PLANE_EXECUTED;
  if (!is_write(check->access))
    return PLANE_VISIBLE;
  if (earlier->kind == ACCESS_ASYNC_WRITE)
    return PLANE_EXECUTED;
  bool was_remote = check->warp->cluster->warps[earlier->warp].block != check->block;
  return is_write(earlier) && was_remote ? PLANE_VISIBLE : PLANE_PERFORMED;
}

static inline void check_pair(const Check *check, const Access *earlier) {
  if (earlier->kind == ACCESS_MBARRIER)
    report_conflict(check, earlier, earlier->lanes);
  LaneMask lanes = unordered(check, earlier, plane_needed(check, earlier));
  if (lanes && !sibling_has_waited(check, earlier))
    report_conflict(check, earlier, lanes);
  if (lanes)
    warn_of_sibling(check, earlier, lanes);
  if (!is_async_proxy(check->access) || is_async_proxy(earlier))
    return;
  lanes = unordered(check, earlier, PLANE_PROXY);
  if (lanes)
    report_missing_fence(check, earlier, lanes);
}

static inline bool is_same_operation(const Access *a, const Access *b) {
  return a->warp == b->warp && a->time == b->time && a->instruction == b->instruction &&
         a->kind == b->kind && a->phases == b->phases && a->agent == b->agent;
}

// Adds the access, less what it makes redundant: like accesses by the same lanes to no more bytes.
static inline void record(Arena *arena, Accesses *list, const Access *access) {
  bool is_added = false;
  for (int i = list->count - 1; i >= 0; i--) {
    Access *old = &list->items[i];
    if (old->warp != access->warp || old->kind != access->kind)
      continue;
    if (!is_added && access->time < IN_FLIGHT(0) && old->bytes == access->bytes &&
        is_same_operation(old, access)) {
      old->lanes |= access->lanes;
      is_added = true;
    } else if (!(old->bytes & ~access->bytes) && old->agent == access->agent) {
      old->lanes &= ~access->lanes;
      if (!old->lanes)
        *old = list->items[--list->count];
    }
  }
  if (is_added)
    return;
  if (list->count == list->capacity)
    list->items = arena_grow(arena, list->items, list->count, &list->capacity, sizeof *access);
  list->items[list->count++] = *access;
}

// Checks a write against a list, and drops what it has been found to follow.
static inline void overwrite(const Check *check, Accesses *list, bool changes_nothing) {
  const Access *access = check->access;
  for (int i = list->count - 1; i >= 0; i--) {
    Access *earlier = &list->items[i];
    if (!(earlier->bytes & access->bytes) || (is_strong(access) && is_strong(earlier)))
      continue;
    if (changes_nothing && earlier->instruction == access->instruction &&
        unordered(check, earlier, PLANE_VISIBLE))
      continue;
    check_pair(check, earlier);
    if (is_strong(access)) // Other strong accesses are not checked against it, so it hides nothing.
      continue;
    earlier->bytes &= (uint16_t)~access->bytes;
    if (!earlier->bytes)
      *earlier = list->items[--list->count];
  }
}

void shadow_access(Warp *warp, Block *block, uint32_t offset, const Access *access,
                   bool changes_nothing) {
  Granule *granule = shadow_granule(block, offset);
  Check check = {warp, block, offset, access};
  if (is_write(access)) {
    overwrite(&check, &granule->reads, false);
    overwrite(&check, &granule->writes, changes_nothing);
    record(warp->cluster->arena, &granule->writes, access);
    return;
  }
  for (int i = 0; i < granule->writes.count; i++) {
    const Access *earlier = &granule->writes.items[i];
    if (earlier->bytes & access->bytes && !(is_strong(access) && is_strong(earlier)))
      check_pair(&check, earlier);
  }
  record(warp->cluster->arena, &granule->reads, access);
}

Access *shadow_find(const Block *block, uint32_t offset, const Access *access) {
  Granule *granule = shadow_granule(block, offset);
  Accesses *list = is_write(access) ? &granule->writes : &granule->reads;
  for (int i = 0; i < list->count; i++) {
    Access *found = &list->items[i];
    if (found->time == access->time && found->warp == access->warp && found->kind == access->kind &&
        found->lanes == access->lanes && found->bytes == access->bytes)
      return found;
  }
  return NULL;
}

void shadow_release_word(Warp *warp, unsigned lane, uint32_t offset) {
  Accesses *writes = &shadow_granule(warp->block, offset)->writes;
  Access release = access_now(warp, LANE_BIT(lane), ACCESS_WRITE);
  release.bytes = shadow_bytes(offset, sizeof(uint64_t));
  for (int i = 0; i < writes->count; i++)
    if (writes->items[i].kind == ACCESS_MBARRIER && writes->items[i].bytes == release.bytes)
      writes->items[i] = release;
}

void shadow_forbid_undefined(Warp *warp, unsigned lane, uint32_t offset, uint16_t bytes) {
  const Granule *granule = shadow_granule(warp->block, offset);
  unsigned missing = bytes & ~granule->defined;
  if (!missing || warp->cluster->uninitialised_report)
    return;
  Event writer = {0};
  for (int i = 0; i < granule->writes.count; i++)
    if (granule->writes.items[i].bytes & missing & -missing)
      writer =
          access_event(warp->cluster, &granule->writes.items[i], granule->writes.items[i].lanes);
  hazard_defer_uninitialised(
      event_now(warp, LANE_BIT(lane)), &writer,
      arena_format(warp->cluster->arena,
                   "shared address 0x%x holds no value, and is copied to global memory",
                   warp->cluster->launch->shared_start + offset +
                       (unsigned)__builtin_ctz(missing)));
}
