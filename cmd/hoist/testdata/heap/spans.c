// Calls string functions at every short length, rightly and wrongly, and prints each call whose
// child process ends otherwise than it should under a checker.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { longest = 150 };
static char outside[2 * longest];
static volatile size_t sink;

static void reads(char *p, size_t n) { memcpy(outside, p, n); }
static void writes(char *p, size_t n) { memmove(p, outside, n); }
static void sets(char *p, size_t n) { memset(p, 0, n); }
static void measures(char *p, size_t n) { sink = strlen(p); }
static void copiesFrom(char *p, size_t n) { strcpy(outside, p); }
static void copiesTo(char *p, size_t n) { strcpy(p, strchr(outside, 0) + 1 - n); }

static void expect(int status, const char *name, void (*use)(char *, size_t), char *p, size_t n, const char *why) {
  int got;
  if (fork() == 0) use(p, n), _exit(0);
  wait(&got);
  if (WEXITSTATUS(got) != status) dprintf(1, "%s, %zu bytes, %s\n", name, n, why);
}

static char *text(size_t size, size_t letters) { return memset(calloc(size, 1), 'x', letters); }

static void sweep(const char *name, void (*use)(char *, size_t)) {
  for (size_t n = 2; n < longest; n += n % 16 < 3 ? 1 : 6) {
    expect(0, name, use, text(n, n - 1), n, "fits");
    expect(1, name, use, text(n - 1, n - 1), n, "past the end");
    expect(1, name, use, text(n, n - 2) - 1, n, "before the start");
    // Both ends are in blocks, and a redzone of their size is somewhere between.
    for (size_t size = 16; size <= 64; size *= 2)
      for (size_t before = 1; before <= size && before + size < n; before += 15) {
        if (n - before - size > size) continue;
        char *first, *second = text(size, size);
        for (int tries = 0; first = second, second = text(size, size), second != first + 2 * size;)
          if (++tries == 1000) abort();
        second[n - before - size - 1] = 0;
        expect(1, name, use, first + size - before, n, "across a redzone");
      }
  }
}

// A length of zero allows a pointer to the end of a mapping. A probe's fault would be fatal here.
static void readNothing(void) {
  char *end = (char *)mmap(0, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;
  munmap(end, 4096);
  sigset_t faults;
  sigemptyset(&faults), sigaddset(&faults, SIGSEGV), sigprocmask(SIG_BLOCK, &faults, 0);
  volatile size_t none = 0;
  sink = strnlen(end, none) + strncmp(end, end, none) + strncasecmp(end, end, none) + memcmp(end, end, none);
}

#define SWEEP(use) sweep(#use, use)

int main(void) {
  memset(outside, 'y', longest);
  SWEEP(reads), SWEEP(writes), SWEEP(sets), SWEEP(measures), SWEEP(copiesFrom), SWEEP(copiesTo);
  readNothing();
  dprintf(1, "done\n");
}
