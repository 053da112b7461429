// Words an objection.
#include "isa/instructions/objection.h"

#include "isa/targets/releases.h"

const char *objection_text(Arena *arena, Objection objection) {
  switch (objection.kind) {
  case OBJECTION_NONE: break;
  case OBJECTION_NEEDS_PTX_VERSION:
    return arena_format(arena, "needs PTX %s or later, not %s",
                        version_text(arena, objection.number.needed),
                        version_text(arena, objection.number.actual));
  case OBJECTION_NEEDS_TARGET:
    return arena_format(arena, "needs %s%s, not %s", objection.target.needed->name,
                        objection.target.needed->is_specific ? "" : " or later",
                        objection.target.actual->name);
  case OBJECTION_NEEDS_TENSOR_CORES: return "needs tensor cores, which this GPU lacks";
  case OBJECTION_ONLY_EMULATED:
    return arena_format(arena, "is only emulated on %s", objection.target.actual->name);
  case OBJECTION_FAMILY_RULED_OUT:
    return arena_format(arena, "is ruled out by --mma %s", objection.newest_family);
  case OBJECTION_NEEDS_DEPTH:
    return arena_format(arena, "needs a depth of at least %d, not %d", objection.number.needed,
                        objection.number.actual);
  case OBJECTION_NEEDS_RESULT_SIZE:
    return arena_format(arena, "needs a result of at least %d x %d, not %d x %d",
                        objection.size.needed_rows, objection.size.needed_columns,
                        objection.size.rows, objection.size.columns);
  case OBJECTION_NEEDS_WARPS:
    return arena_format(arena, "needs at least %d warps, not %d", objection.number.needed,
                        objection.number.actual);
  }
  return NULL;
}
