// A way is a number with a bit for each tensor that may be a view, in the order of the parameters.
#include "backends/plan/views.h"

#include <string.h>

enum { MOST_OPTIONAL_VIEWS = 3 };

// The last option that names a tensor holds.
static const View *find_view(const BackendOptions *options, const Parameter *parameter) {
  for (int i = options->views.count - 1; i >= 0; i--)
    if (!strcmp(options->views.items[i].tensor, parameter->name))
      return &options->views.items[i];
  return NULL;
}

static const char *obstacle_to_view(const Parameter *parameter) {
  if (parameter->rank < 2)
    return "it does not have two axes";
  return element_is_packed(parameter->element) ? "its elements are packed along its last axis"
                                               : NULL;
}

int count_ways_to_lie(const Kernel *kernel, const BackendOptions *options,
                      Diagnostics *diagnostics) {
  int optional = 0;
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const View *view = find_view(options, parameter);
    if (!view)
      continue;
    const char *obstacle = obstacle_to_view(parameter);
    optional += view->is_optional;
    if (!obstacle && optional > MOST_OPTIONAL_VIEWS)
      obstacle = "each such tensor doubles the code, so a kernel takes at most three that may be";
    if (obstacle) {
      diagnose(diagnostics, SEVERITY_ERROR, parameter->location,
               "`%s` cannot be a transposed view: %s", parameter->name, obstacle);
      return 0;
    }
  }
  return 1 << optional;
}

typedef struct Viewer {
  KernelSource source;
  const KernelSource *plain;
  const BackendOptions *options;
  int way;
} Viewer;

static Kernel *check_with_views(void *context, Arena *arena, const int *autos,
                                Diagnostics *diagnostics) {
  const Viewer *viewer = context;
  Kernel *kernel = viewer->plain->check(viewer->plain->context, arena, autos, diagnostics);
  int way = viewer->way;
  for (int i = 0; kernel && i < kernel->parameters.count; i++) {
    Parameter *parameter = &kernel->parameters.items[i];
    const View *view = find_view(viewer->options, parameter);
    if (!view || obstacle_to_view(parameter))
      continue;
    parameter->is_transposed = !view->is_optional || way & 1;
    way >>= view->is_optional;
  }
  return kernel;
}

const KernelSource *source_with_views(Arena *arena, const KernelSource *source,
                                      const BackendOptions *options, int way) {
  Viewer *viewer = ARENA_NEW(arena, Viewer);
  *viewer = (Viewer){*source, source, options, way};
  viewer->source.check = check_with_views;
  viewer->source.context = viewer;
  return &viewer->source;
}
