// Line information, from which LLVM prints `.loc`. Without `--line-info` only the location is kept.
#include "backends/llvm/lines.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

// LLVM's DebugDirectivesOnly, which its C header leaves out: `.loc`, and no sections of DWARF.
enum { DIRECTIVES_ONLY = 3 };

// A string of PTX is ASCII, and has no escapes.
static const char *spell_path(Arena *arena, const char *path) {
  char *spelling = arena_format(arena, "%s", *path ? path : "?");
  for (char *at = spelling; *at; at++)
    if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
      *at = '?';
  return spelling;
}

void lines_begin_module(Emitter *emitter) {
  static const char key[] = "Debug Info Version";
  const char *name = spell_path(emitter->arena, emitter->diagnostics->source->name);
  LLVMAddModuleFlag(emitter->module, LLVMModuleFlagBehaviorWarning, key, strlen(key),
                    LLVMValueAsMetadata(emit_int(emitter, LLVMDebugMetadataVersion())));
  LLVMDIBuilderRef builder = emitter->lines.builder = LLVMCreateDIBuilder(emitter->module);
  emitter->lines.file = LLVMDIBuilderCreateFile(builder, name, strlen(name), "", 0);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
  LLVMDWARFEmissionKind kind = (LLVMDWARFEmissionKind)DIRECTIVES_ONLY;
  LLVMDIBuilderCreateCompileUnit(builder, LLVMDWARFSourceLanguageC, emitter->lines.file, "", 0,
                                 true, "", 0, 0, "", 0, kind, 0, false, false, "", 0, "", 0);
}

void lines_begin_entry(Emitter *emitter) {
  LLVMDIBuilderRef builder = emitter->lines.builder;
  LLVMMetadataRef file = emitter->lines.file;
  const char *name = emitter->lowering->entry.name;
  Location location = emitter->lowering->kernel->location;
  if (builder)
    LLVMSetSubprogram(emitter->function,
                      LLVMDIBuilderCreateFunction(
                          builder, file, name, strlen(name), "", 0, file, location.line,
                          LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero),
                          false, true, location.line, LLVMDIFlagZero, true));
  lines_move_to(emitter, location);
}

void lines_move_to(Emitter *emitter, Location location) {
  if (!location.line)
    return;
  emitter->location = location;
  LLVMMetadataRef line = LLVMValueAsMetadata(emit_int(emitter, location.line));
  emitter->lines.tag =
      LLVMMetadataAsValue(emitter->context, LLVMMDNodeInContext2(emitter->context, &line, 1));
  if (emitter->lines.builder)
    LLVMSetCurrentDebugLocation2(
        emitter->builder,
        LLVMDIBuilderCreateDebugLocation(emitter->context, location.line, location.column,
                                         LLVMGetSubprogram(emitter->function), NULL));
}

static unsigned tag_kind(const Emitter *emitter) {
  static const char name[] = "line";
  return LLVMGetMDKindIDInContext(emitter->context, name, strlen(name));
}

void lines_tag(const Emitter *emitter, Ref instruction) {
  LLVMSetMetadata(instruction, tag_kind(emitter), emitter->lines.tag);
}

bool lines_have_one_tag(const Emitter *emitter, Ref a, Ref b) {
  return LLVMGetMetadata(a, tag_kind(emitter)) == LLVMGetMetadata(b, tag_kind(emitter));
}

void lines_end_module(Emitter *emitter) {
  if (!emitter->lines.builder)
    return;
  LLVMDIBuilderFinalize(emitter->lines.builder);
  LLVMDisposeDIBuilder(emitter->lines.builder);
  emitter->lines.builder = NULL;
}
