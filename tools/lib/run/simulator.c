// The simulator is in PREFIX/lib/tilec, the program in PREFIX/bin, and the library in PREFIX/lib,
// PREFIX/lib64 or PREFIX/lib/ARCHITECTURE. A build folder is such a prefix too.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr1 and dlinfo

#include "tools/lib/run/simulator.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The path of libtilec.so; null if this code is part of the program. It may have been loaded by a
// relative path, from another working folder, so the loader is asked where that led.
static const char *own_library(Arena *arena) {
  static const char landmark;
  Dl_info symbol;
  struct link_map *object = NULL;
  dladdr1(&landmark, &symbol, (void **)&object, RTLD_DL_LINKMAP);
  if (!object || !*object->l_name)
    return NULL;
  char folder[PATH_MAX] = "";
  dlinfo(object, RTLD_DI_ORIGIN, folder);
  return arena_format(arena, "%s/%s", folder, basename(arena_format(arena, "%s", object->l_name)));
}

static const char *folder_from_program(Task *task) {
  char program[PATH_MAX] = "";
  if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
    return arena_format(task->arena, "%s/../lib/tilec", dirname(program));
  task_fail(task, TILEC_ERROR_NO_DRIVER,
            "cannot find the simulator, as /proc/self/exe is unreadable: %s", strerror(errno));
  return NULL;
}

static const char *folder_from_library(Task *task, const char *library) {
  char resolved[PATH_MAX];
  if (!realpath(library, resolved)) {
    task_fail(task, TILEC_ERROR_NO_DRIVER, "cannot find the simulator, as %s is unreadable: %s",
              library, strerror(errno));
    return NULL;
  }
  const char *parent = dirname(dirname(resolved));
  const char *usual = arena_format(task->arena, "%s/lib/tilec", parent);
  const char *multiarch = arena_format(task->arena, "%s/tilec", parent);
  return access(usual, F_OK) && !access(multiarch, F_OK) ? multiarch : usual;
}

const char *simulator_folder(Task *task) {
  const char *library = own_library(task->arena);
  return library ? folder_from_library(task, library) : folder_from_program(task);
}

const char *simulator_private_path(Task *task) {
  const char *folder = simulator_folder(task);
  return folder ? arena_format(task->arena, "%s/libsimulator.so", folder) : NULL;
}
