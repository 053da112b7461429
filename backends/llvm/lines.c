// Line information, from which LLVM prints `.loc`. Without `--line-info` only the location is kept.
#include "backends/llvm/lines.h"

#include "support/source.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

// LLVM's DebugDirectivesOnly, which its C header leaves out: `.loc`, and no sections of DWARF.
enum { DIRECTIVES_ONLY = 3 };

static LLVMMetadataRef describe_file(const Emitter *emitter, const Source *source) {
  const char *name =
      source_ascii_name(emitter->arena, source, source != emitter->diagnostics->source);
  return LLVMDIBuilderCreateFile(emitter->lines.builder, name, strlen(name), "", 0);
}

void lines_begin_module(Emitter *emitter) {
  static const char key[] = "Debug Info Version";
  LLVMAddModuleFlag(emitter->module, LLVMModuleFlagBehaviorWarning, key, strlen(key),
                    LLVMValueAsMetadata(emit_int(emitter, LLVMDebugMetadataVersion())));
  LLVMDIBuilderRef builder = emitter->lines.builder = LLVMCreateDIBuilder(emitter->module);
  emitter->lines.file = describe_file(emitter, emitter->diagnostics->source);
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

static LLVMMetadataRef scope_of(const Emitter *emitter, Location location) {
  LLVMMetadataRef entry = LLVMGetSubprogram(emitter->function);
  if (!location.import)
    return entry;
  return LLVMDIBuilderCreateLexicalBlockFile(emitter->lines.builder, entry,
                                             describe_file(emitter, location.import), 0);
}

static Ref tag_of(Emitter *emitter, Location location) {
  LLVMMetadataRef parts[2] = {LLVMValueAsMetadata(emit_int(emitter, location.line))};
  size_t count = 1;
  if (location.import) {
    const char *name = location.import->name;
    parts[count++] = LLVMMDStringInContext2(emitter->context, name, strlen(name));
  }
  return LLVMMetadataAsValue(emitter->context,
                             LLVMMDNodeInContext2(emitter->context, parts, count));
}

void lines_move_to(Emitter *emitter, Location location) {
  if (!location.line)
    return;
  emitter->location = location;
  emitter->lines.tag = tag_of(emitter, location);
  if (emitter->lines.builder)
    LLVMSetCurrentDebugLocation2(
        emitter->builder,
        LLVMDIBuilderCreateDebugLocation(emitter->context, location.line, location.column,
                                         scope_of(emitter, location), NULL));
}

const char *lines_describe(const Emitter *emitter) {
  Location location = emitter->location;
  if (!location.import)
    return location_line_text(emitter->arena, location);
  const char *path = source_ascii_name(emitter->arena, location.import, true);
  return arena_format(emitter->arena, "line %d of %s", location.line, path_base_name(path));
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
