// Any bytes as PTX: through the reader and the legality check, as `tilec check` takes them.
#include "isa/check/check.h"
#include "tests/fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Source source = {"fuzz.ptx", arena_string(&arena, (const char *)data, size), size};
  Diagnostics diagnostics = {.arena = &arena, .source = &source};
  Verdict verdict = check_ptx(&diagnostics, size % 2 ? &targets[size / 2 % TARGET_COUNT] : NULL);
  verdict_lowest_target(&verdict);
  diagnostics_render(&diagnostics, &(Text){.arena = &arena});
  arena_free(&arena);
  return 0;
}
