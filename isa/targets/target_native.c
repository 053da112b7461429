// Asks the driver for each GPU's compute capability and name. It makes no context.
#include "isa/targets/target_native.h"

#include <dlfcn.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 }; // Of CUdevice_attribute.

typedef struct Queries {
  int (*initialize)(unsigned flags);
  int (*get_device)(int *device, int ordinal);
  int (*get_attribute)(int *value, int attribute, int device);
  int (*get_name)(char *name, int size, int device);
} Queries;

static const char *refuse(Arena *arena, const char *reason) {
  return arena_format(arena, "`native` needs a GPU, but %s; name the targets, as in sm_80,sm_90a",
                      reason);
}

// Null if the driver does not answer.
static const Target *target_of_device(const Queries *driver, int device) {
  int major, minor;
  char name[256] = "";
  if (driver->get_attribute(&major, CAPABILITY_MAJOR, device) ||
      driver->get_attribute(&minor, CAPABILITY_MINOR, device) ||
      driver->get_name(name, sizeof name - 1, device))
    return NULL;
  const Target *named = target_find(name); // Only its name tells a GTX 16 card from an RTX 20.
  if (named && named->major == major && named->minor == minor && named->lacks_tensor_cores)
    return named;
  const Target *best = NULL;
  for (const Target *target = targets; target < targets + TARGET_COUNT; target++)
    if (target_number(target) <= 10 * major + minor &&
        10 * major + minor <= target_last_gpu(target))
      best = target;
  return best;
}

// The library stays loaded for good: a driver has threads of its own.
const char *target_find_native(Arena *arena, TargetList *list) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return refuse(arena, arena_format(arena, "there is no driver (%s)", dlerror()));
  Queries driver;
  *(void **)&driver.initialize = dlsym(library, "cuInit");
  *(void **)&driver.get_device = dlsym(library, "cuDeviceGet");
  *(void **)&driver.get_attribute = dlsym(library, "cuDeviceGetAttribute");
  *(void **)&driver.get_name = dlsym(library, "cuDeviceGetName");
  if (!driver.initialize || !driver.get_device || !driver.get_attribute || !driver.get_name)
    return refuse(arena, "libcuda.so.1 is not a CUDA driver");
  int result = driver.initialize(0), count = 0;
  if (result)
    return refuse(arena, arena_format(arena, "the driver did not start (error %d)", result));
  for (int device; !driver.get_device(&device, count); count++) {
    const Target *target = target_of_device(&driver, device);
    if (!target)
      return refuse(arena, arena_format(arena, "the driver does not describe GPU %d", count));
    target_list_add(arena, list, target);
  }
  return count ? NULL : refuse(arena, "the driver shows none");
}
