// Lets jansson's archive go into libtilec.so, so that the library needs no jansson at run time.
//
// Debian compiles that archive for programs, and its parser names `stdin` in a way that a shared
// library can resolve only to a variable of its own. The linker's --wrap=stdin gives it this copy.
#include <stdio.h>

extern FILE *real_stdin __asm__("__real_stdin");
FILE *own_stdin __asm__("__wrap_stdin");

__attribute__((constructor)) static void copy_stdin(void) {
  own_stdin = real_stdin;
}
