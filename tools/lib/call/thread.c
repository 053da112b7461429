// Starts threads with deep stacks.
#include "tools/lib/call/thread.h"

// Our passes recurse as deep as blocks nest, and LLVM's along chains of operations. Pages that are
// never touched cost only addresses.
enum { STACK_BYTES = 64 << 20 };

bool thread_start(pthread_t *thread, void *(*work)(void *), void *context) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes))
    return false;
  bool has_started = !pthread_attr_setstacksize(&attributes, STACK_BYTES) &&
                     !pthread_create(thread, &attributes, work, context);
  pthread_attr_destroy(&attributes);
  return has_started;
}
