// Follows imports, depth first, and parses each file once.
#include "frontend/program.h"

#include "support/source.h"

#include <string.h>

typedef struct Loader {
  Arena *arena;
  Reporter *reporter;
  Importer importer;
  Program *program;
  LIST(File *) known; // By index.
  LIST(File *) open;  // Each is imported by the one before it.
  size_t bytes;
} Loader;

static const Source *find_standard_file(Arena *arena, const char *path, const char **fault) {
  Text all = {.arena = arena};
  for (const Source *file = frontend_standard_files; file->name; file++)
    text_format(&all, "%s%s", all.length ? ", " : "", file->name);
  *fault = arena_format(arena, "the standard files are %s", text_string(&all));
  return source_find(frontend_standard_files, path);
}

static void refuse_path(Loader *loader, Name path, const char *fault) {
  const Source *standard =
      source_find(frontend_standard_files, arena_format(loader->arena, "std/%s", path.text));
  if (standard)
    fault = arena_format(loader->arena, "%s; for the standard file, write \"%s\"", fault,
                         standard->name);
  report(loader->reporter, path.location, "cannot import \"%s\": %s", path.text, fault);
}

// `std/` is always the compiler's, so that it means the same in every folder.
static const Source *find_source(Loader *loader, const File *from, Name path) {
  static const char standard[] = "std/";
  const char *fault = "an import names a file";
  const Source *source = NULL;
  if (!strncmp(path.text, standard, strlen(standard)) || !loader->importer.find)
    source = find_standard_file(loader->arena, path.text, &fault);
  else if (*path.text)
    source = loader->importer.find(loader->importer.context, from->source, path.text, &fault);
  if (!source)
    refuse_path(loader, path, fault);
  return source;
}

static void refuse_cycle(Loader *loader, const File *file, Name path) {
  Text cycle = {.arena = loader->arena};
  for (int i = 0; i < loader->open.count; i++)
    if (cycle.length || loader->open.items[i] == file)
      text_format(&cycle, "%s imports ", loader->open.items[i]->source->name);
  if (cycle.length)
    report(loader->reporter, path.location,
           "imports cannot form a cycle, but %s%s; move what they share to a file of its own",
           text_string(&cycle), file->source->name);
}

static bool has_room(Loader *loader, const Source *source, Name path) {
  if (loader->known.count > MAX_IMPORTS)
    report(loader->reporter, path.location, "a source can import at most %d files", MAX_IMPORTS);
  else if (loader->bytes + source->length > MAX_SOURCE_BYTES)
    report(loader->reporter, path.location,
           "with this file, the source and its imports pass the limit of %d bytes",
           MAX_SOURCE_BYTES);
  else
    return true;
  loader->reporter->has_stopped = true;
  return false;
}

static File *load(Loader *loader, const Source *source);

// Null after an error.
static const File *import(Loader *loader, const File *from, Name path) {
  const Source *source = find_source(loader, from, path);
  if (!source)
    return NULL;
  for (int i = 0; i < loader->known.count; i++)
    if (loader->known.items[i]->source == source) {
      refuse_cycle(loader, loader->known.items[i], path);
      return loader->known.items[i];
    }
  return has_room(loader, source, path) ? load(loader, source) : NULL;
}

static File *load(Loader *loader, const Source *source) {
  File *file = ARENA_NEW(loader->arena, File);
  file->source = source;
  file->index = loader->known.count;
  file->sees[file->index] = true;
  int errors_before = loader->reporter->error_count;
  file->syntax = parse_file(loader->arena, loader->reporter, file->index ? source : NULL);
  if (loader->reporter->error_count > errors_before) // Its paths may be in error too.
    file->syntax.imports.count = 0;
  loader->bytes += source->length;
  LIST_PUSH(loader->arena, &loader->known, file);

  LIST_PUSH(loader->arena, &loader->open, file);
  for (int i = 0; i < file->syntax.imports.count && !loader->reporter->has_stopped; i++) {
    const File *imported = import(loader, file, file->syntax.imports.items[i]);
    for (int j = 0; imported && j < loader->known.count; j++)
      file->sees[j] |= imported->sees[j];
  }
  loader->open.count--;
  LIST_PUSH(loader->arena, &loader->program->files, file);
  return file;
}

void load_files(Arena *arena, Reporter *reporter, Importer importer, Program *program) {
  Loader loader = {.arena = arena, .reporter = reporter, .importer = importer, .program = program};
  program->main = load(&loader, reporter->diagnostics->source);
}
