// An allocator in a library. Its blocks lie in a global, one byte apart.
#include <valgrind/memcheck.h>

static char arena[4096];
static unsigned long used = 1;

char *take(unsigned long size) {
  char *p = arena + used;
  used += size + 1;
  VALGRIND_MALLOCLIKE_BLOCK(p, size, 1, 1);
  return p;
}

void give(char *p) { VALGRIND_FREELIKE_BLOCK(p, 1); }

char peek(const char *p) { return *p; }
