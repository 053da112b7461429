// Finds for each context the best module that its GPU and driver can run, and loads each of its
// plans there once, when it is first needed.
#include "backends/host/launcher/launcher.h"

#include <stdlib.h>
#include <string.h>

// The CUresults that fault the image and not the context, so that another image may still load:
// an invalid image, none for the GPU, invalid PTX, no PTX compiler, a version that is too new,
// compiling turned off, and an invalid source.
static bool launcher_rejects_image(int result) {
  return result == 200 || result == 209 || result == 218 || (result >= 221 && result <= 223) ||
         result == 300;
}

// Takes the image, which is from malloc.
static int launcher_load_bytes(const LauncherDriver *driver, void *image, void **handle) {
  char errors[LAUNCHER_MESSAGE_BYTES / 2] = "";
  int options[2] = {LAUNCHER_JIT_ERROR_LOG, LAUNCHER_JIT_ERROR_LOG_SIZE};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers in pointers.
  void *values[2] = {errors, (void *)(sizeof errors - 1)};
  if (!image)
    return launcher_fail(TILEC_ERROR_MEMORY, "out of memory");
  int result = driver->cuModuleLoadDataEx
                   ? driver->cuModuleLoadDataEx(handle, image, 2, options, values)
                   : LAUNCHER_NO_SYMBOL;
  free(image);
  if (!launcher_status(driver, "cuModuleLoadDataEx", result))
    return TILEC_OK;
  return launcher_fail(launcher_rejects_image(result) ? TILEC_ERROR_NO_MODULE : TILEC_ERROR_DRIVER,
                       "%s%s%s", launcher_message(), *errors ? "\n" : "", errors);
}

static void *launcher_join(const char *const *pieces) {
  size_t length = 0;
  for (int i = 0; pieces[i]; i++)
    length += strlen(pieces[i]);
  char *text = (char *)calloc(length + 1, 1);
  if (!text)
    return NULL;
  length = 0;
  for (int i = 0; pieces[i]; i++) {
    memcpy(text + length, pieces[i], strlen(pieces[i]) + 1);
    length += strlen(pieces[i]);
  }
  return text;
}

// The driver knows best whether a cubin suits its GPU. The copy aligns it.
static int launcher_load_image(const LauncherDriver *driver, const LauncherImage *image,
                               void **handle) {
  int status = TILEC_ERROR_NO_MODULE;
  if (image->cubin) {
    void *copy = malloc(image->cubin_size);
    if (copy)
      memcpy(copy, image->cubin, image->cubin_size);
    status = launcher_load_bytes(driver, copy, handle);
  }
  if (status == TILEC_ERROR_NO_MODULE)
    status = launcher_load_bytes(driver, launcher_join(image->ptx), handle);
  return status;
}

static bool launcher_is_in(const LauncherLoaded *loaded, const LauncherContext *context) {
  return loaded->context.handle == context->handle && loaded->context.id == context->id;
}

static const LauncherPlan *launcher_plan_of(const LauncherLoaded *loaded) {
  return &loaded->module->kernels[loaded->kernel].plans[loaded->plan];
}

// The image's handle, if another plan or kernel of the same context uses it.
static void *launcher_shared_handle(const LauncherState *state, const LauncherLoaded *loaded) {
  for (const LauncherLoaded *other = state->loaded; other; other = other->next)
    if (other->handle && other->module == loaded->module &&
        launcher_is_in(other, &loaded->context) &&
        launcher_plan_of(other)->image == launcher_plan_of(loaded)->image)
      return other->handle;
  return NULL;
}

static int launcher_prepare_entry(const LauncherDriver *driver, const LauncherLoaded *loaded,
                                  const LauncherEntry *entry, void **function) {
  int threads = 0;
  int status = LAUNCHER_CALL(driver, cuModuleGetFunction, function, loaded->handle, entry->name);
  if (!status)
    status = LAUNCHER_CALL(driver, cuFuncGetAttribute, &threads, LAUNCHER_FUNCTION_MAX_THREADS,
                           *function);
  if (!status && threads < entry->threads)
    return launcher_fail(TILEC_ERROR_NO_MODULE,
                         "needs %d threads in a block, and there is room for %d", entry->threads,
                         threads);
  if (!status && entry->shared_bytes > loaded->gpu.default_shared_bytes)
    status = LAUNCHER_CALL(driver, cuFuncSetAttribute, *function,
                           LAUNCHER_FUNCTION_MAX_DYNAMIC_SHARED, entry->shared_bytes);
  return status;
}

// A cluster lies within one GPC, a group of SMs whose size only the driver knows, so fewer may fit
// than the SMs suggest. The number affects speed alone, so it is no failure to get no answer.
static int launcher_count_resident(const LauncherDriver *driver, const LauncherGpu *gpu,
                                   const LauncherEntry *entry, void *function) {
  LauncherAttribute sizes = {LAUNCHER_ATTRIBUTE_CLUSTER_SIZES, {{entry->cluster, 1, 1}}};
  LauncherConfig config = {{(unsigned)entry->cluster, 1, 1},
                           {(unsigned)entry->threads, 1, 1},
                           (unsigned)entry->shared_bytes,
                           NULL,
                           &sizes,
                           1};
  int clusters = 0;
  if (entry->cluster > 1 && driver->cuOccupancyMaxActiveClusters &&
      !driver->cuOccupancyMaxActiveClusters(&clusters, function, &config))
    return clusters * entry->cluster;
  return gpu->sm_count * entry->blocks_per_sm;
}

// TILEC_ERROR_NO_MODULE means that `loaded->module` does not suit, though another may.
static int launcher_prepare_plan(const LauncherProgram *program, LauncherLoaded *loaded) {
  const LauncherState *state = program->state;
  const LauncherPlan *plan = launcher_plan_of(loaded);
  pthread_mutex_lock(&program->lock->mutex);
  loaded->handle = launcher_shared_handle(state, loaded);
  pthread_mutex_unlock(&program->lock->mutex);
  bool is_new = !loaded->handle;
  const LauncherImage *image = &loaded->module->images[plan->image];
  int status = is_new ? launcher_load_image(&state->driver, image, &loaded->handle) : TILEC_OK;
  if (status)
    return launcher_fail(status, "does not load: %s", launcher_message());
  for (int i = 0; i < plan->entry_count && !status; i++)
    status =
        launcher_prepare_entry(&state->driver, loaded, &plan->entries[i], &loaded->functions[i]);
  for (int i = 0; i < plan->entry_count && !status; i++)
    loaded->resident_blocks[i] = launcher_count_resident(&state->driver, &loaded->gpu,
                                                         &plan->entries[i], loaded->functions[i]);
  if (status && is_new && state->driver.cuModuleUnload)
    state->driver.cuModuleUnload(loaded->handle);
  return status;
}

static void launcher_forget(LauncherLoaded **link) {
  LauncherLoaded *loaded = *link;
  *link = loaded->next;
  free(loaded);
}

#ifndef LAUNCHER_GENERATED
void launcher_forget_all(LauncherState *state) {
  while (state->loaded)
    launcher_forget(&state->loaded);
}
#endif

// Whether it was left by a destroyed context that had the address of this one.
static bool launcher_is_stale(const LauncherLoaded *loaded, const LauncherContext *context) {
  return loaded->context.handle == context->handle && loaded->context.id != context->id &&
         !loaded->is_loading;
}

enum { LAUNCHER_ANY_PLAN = -1 };

static bool launcher_is_wanted(const LauncherLoaded *each, const LauncherLoaded *wanted) {
  if (each->kernel != wanted->kernel || !launcher_is_in(each, &wanted->context))
    return false;
  return wanted->plan == LAUNCHER_ANY_PLAN ||
         (each->plan == wanted->plan && each->module == wanted->module);
}

// Where the list has the plan, or ends. It drops what is stale on the way.
static LauncherLoaded **launcher_look_up(LauncherState *state, const LauncherLoaded *wanted) {
  LauncherLoaded **link = &state->loaded;
  while (*link && !launcher_is_wanted(*link, wanted)) {
    if (launcher_is_stale(*link, &wanted->context))
      launcher_forget(link);
    else
      link = &(*link)->next;
  }
  return link;
}

static bool launcher_is_loading_into(const LauncherState *state, const LauncherContext *context) {
  for (const LauncherLoaded *each = state->loaded; each; each = each->next)
    if (each->is_loading && launcher_is_in(each, context))
      return true;
  return false;
}

// Looks the plan up once nothing is being loaded into the context. To launch one that is there
// already, there is no need to wait.
static LauncherLoaded **launcher_await(const LauncherProgram *program, const LauncherLoaded *wanted,
                                       bool will_unload) {
  for (;;) {
    LauncherLoaded **link = launcher_look_up(program->state, wanted);
    bool is_ready = *link && !(*link)->is_loading;
    if ((is_ready && !will_unload) || !launcher_is_loading_into(program->state, &wanted->context))
      return link;
    pthread_cond_wait(&program->lock->has_loaded, &program->lock->mutex);
  }
}

// The driver's compile may take seconds, so other kernels and contexts go on meanwhile.
static int launcher_load_anew(const LauncherProgram *program, LauncherLoaded **link,
                              LauncherLoaded *loaded) {
  LauncherLoaded *kept = *link = (LauncherLoaded *)malloc(sizeof *kept);
  if (!kept)
    return launcher_fail(TILEC_ERROR_MEMORY, "out of memory");
  *kept = *loaded;
  kept->next = NULL;
  kept->is_loading = true;
  pthread_mutex_unlock(&program->lock->mutex);
  int status = launcher_prepare_plan(program, loaded);
  pthread_mutex_lock(&program->lock->mutex);
  loaded->next = kept->next;
  *kept = *loaded;
  if (status) {
    LauncherLoaded **own = &program->state->loaded; // Others may have changed the list.
    while (*own && *own != kept)
      own = &(*own)->next;
    if (*own)
      launcher_forget(own);
    loaded->handle = NULL;
  }
  pthread_cond_broadcast(&program->lock->has_loaded);
  return status;
}

int launcher_load_plan(const LauncherProgram *program, int plan, LauncherLoaded *loaded) {
  if (loaded->handle && loaded->plan == plan)
    return TILEC_OK;
  loaded->plan = plan;
  loaded->handle = NULL;
  int status = TILEC_OK;
  pthread_mutex_lock(&program->lock->mutex);
  LauncherLoaded **link = launcher_await(program, loaded, false);
  if (*link)
    *loaded = **link;
  else
    status = launcher_load_anew(program, link, loaded);
  pthread_mutex_unlock(&program->lock->mutex);
  return status;
}

// As far as can be told without loading it.
static int launcher_check_module(const LauncherLoaded *loaded) {
  const LauncherModule *module = loaded->module;
  const LauncherKernel *kernel = &module->kernels[loaded->kernel];
  if (loaded->gpu.capability < module->first_gpu || loaded->gpu.capability > module->last_gpu)
    return launcher_fail(TILEC_ERROR_NO_MODULE, "is for other GPUs");
  for (const LauncherPlan *plan = kernel->plans; plan < kernel->plans + kernel->plan_count; plan++)
    for (int i = 0; i < plan->entry_count && !plan->is_optional; i++)
      if (plan->entries[i].shared_bytes > loaded->gpu.shared_bytes)
        return launcher_fail(TILEC_ERROR_NO_MODULE,
                             "needs %d bytes of shared memory in a block, and there are %d",
                             plan->entries[i].shared_bytes, loaded->gpu.shared_bytes);
  return TILEC_OK;
}

static int launcher_try_modules(const LauncherProgram *program, LauncherLoaded *loaded,
                                LauncherJob *job, void *context) {
  char reasons[LAUNCHER_MESSAGE_BYTES] = "";
  int status = TILEC_ERROR_NO_MODULE;
  for (int i = 0; i < program->module_count && status == TILEC_ERROR_NO_MODULE; i++) {
    loaded->module = &program->modules[i];
    loaded->handle = NULL;
    status = launcher_check_module(loaded);
    status = status ? status : job(program, loaded, context);
    if (!status || status == TILEC_ERROR_ARGUMENT || loaded->handle)
      return status;
    launcher_append(reasons, "%s%s %s", i ? "; " : "", loaded->module->target, launcher_message());
  }
  return launcher_fail(status, "%s cannot run on this GPU, of compute capability %d.%d: %s",
                       program->modules[0].kernels[loaded->kernel].name,
                       loaded->gpu.capability / 10, loaded->gpu.capability % 10, reasons);
}

// The first plan that loads settles the module. All of a module's have one version of PTX, so a
// driver that takes one has no cause to refuse another.
int launcher_with_module(const LauncherProgram *program, int kernel, LauncherJob *job,
                         void *context) {
  LauncherLoaded loaded;
  memset(&loaded, 0, sizeof loaded);
  loaded.kernel = kernel;
  loaded.plan = LAUNCHER_ANY_PLAN;
  pthread_mutex_lock(&program->lock->mutex);
  int status = launcher_enter(program->state, &loaded.context);
  const LauncherLoaded *earlier = status ? NULL : *launcher_await(program, &loaded, false);
  if (earlier)
    loaded = *earlier;
  pthread_mutex_unlock(&program->lock->mutex);
  if (loaded.module)
    return job(program, &loaded, context);
  status = status ? status : launcher_describe_gpu(&program->state->driver, &loaded.gpu);
  return status ? status : launcher_try_modules(program, &loaded, job, context);
}

static int launcher_load_all_plans(const LauncherProgram *program, LauncherLoaded *loaded,
                                   void *context) {
  const LauncherKernel *kernel = &loaded->module->kernels[loaded->kernel];
  int status = TILEC_OK;
  (void)context;
  for (int i = 0; i < kernel->plan_count && !status; i++)
    if (kernel->plans[i].entries->shared_bytes <= loaded->gpu.shared_bytes)
      status = launcher_load_plan(program, i, loaded);
  return status;
}

int launcher_load(const LauncherProgram *program, int kernel) {
  return launcher_with_module(program, kernel, launcher_load_all_plans, NULL);
}

static int launcher_name_module(const LauncherProgram *program, LauncherLoaded *loaded,
                                void *name) {
  *(const char **)name = loaded->module->target;
  return loaded->handle ? TILEC_OK : launcher_load_plan(program, 0, loaded);
}

const char *launcher_target(const LauncherProgram *program, int kernel) {
  const char *name = NULL;
  return launcher_with_module(program, kernel, launcher_name_module, (void *)&name) ? NULL : name;
}

static int launcher_unload_locked(const LauncherProgram *program, int kernel) {
  const LauncherState *state = program->state;
  LauncherLoaded wanted;
  memset(&wanted, 0, sizeof wanted);
  wanted.kernel = kernel;
  wanted.plan = LAUNCHER_ANY_PLAN;
  // A context that is gone has taken its modules with it.
  if (!state->loaded || launcher_find_context(&state->driver, &wanted.context))
    return TILEC_OK;
  int status = TILEC_OK;
  for (LauncherLoaded **link; *(link = launcher_await(program, &wanted, true));) {
    LauncherLoaded loaded = **link;
    launcher_forget(link);
    if (!launcher_shared_handle(state, &loaded) &&
        LAUNCHER_CALL(&state->driver, cuModuleUnload, loaded.handle))
      status = TILEC_ERROR_DRIVER;
  }
  return status;
}

int launcher_unload(const LauncherProgram *program, int kernel) {
  pthread_mutex_lock(&program->lock->mutex);
  int status = launcher_unload_locked(program, kernel);
  pthread_mutex_unlock(&program->lock->mutex);
  return status;
}
