// Links the whole allocator, and functions that act almost as it or the string functions do.
// Those of the program count their calls, so it notices if one is replaced.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <wchar.h>

#define OWN __attribute__((noinline))

static volatile int calls;

OWN void *own_malloc(size_t n) { return calls++, malloc(n); }
OWN void *own_calloc(size_t n, size_t m) { return calls++, memset(malloc(n * m), 0, n * m); }
OWN void own_free(void *p) { calls++, free(p); }

OWN char *own_copy(char *to, const volatile char *from, size_t n) {
  for (size_t i = 0; i < n; i++) to[i] = from[i];
  return to;
}

void *volatile linked[] = {
    calloc, realloc, memalign, aligned_alloc, valloc, posix_memalign, malloc_usable_size, strverscmp, strcoll, strxfrm,
    memccpy, memmem, strtok, strsep, strndup, strdup, bcopy, bcmp, index, rindex, swab, wcscoll, wcscasecmp, wcsstr, wmemmove,
};

int main(int argc, char **argv) {
  char *p = own_malloc(16), *q = own_calloc(4, 4);
  strcpy(p, "ab");
  own_copy(p + 2, p, 10); // overlaps, as memcpy may not
  void *(*align)(size_t, size_t) = linked[2];
  char *volatile aligned = align(64, 10);
  aligned[argc > 1 ? 10 : 9] = 1;
  size_t (*usable)(void *) = linked[6];
  errno = 0;
  void *volatile impossible = malloc(1ul << 50);
  printf("%.12s %d %d %d\n", p, usable(q) >= 16, impossible == NULL, errno);
  own_free(p), own_free(q), own_free(aligned);
  printf("%d calls\n", calls);
  return 0;
}
