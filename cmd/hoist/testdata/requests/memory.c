// Requests about ranges of bytes, in every kind of memory.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <valgrind/callgrind.h>
#include <valgrind/helgrind.h>

#include "steps.h"

static volatile size_t sixteen = 16, sixty = 60;
static _Alignas(16) char global[64];

static char *map(size_t size, int protection, int sharing) { return mmap(0, size, protection, sharing | MAP_ANONYMOUS, -1, 0); }

NOINLINE static long sum(const char *p, size_t n) {
  long total = 0;
  for (size_t i = 0; i < n; i++) total += p[i];
  return total;
}

NOINLINE static long neighbours(const volatile char *p) { return p[16] + p[19] + p[23]; }

// The gap is one byte, at offset 19.
NOINLINE static void gap(char *p) {
  char copy[64];
  int null = open("/dev/null", O_WRONLY);
  memset(p, 'a', 63);
  p[63] = 0;
  SHOW(VALGRIND_MAKE_MEM_NOACCESS(p + 19, 1));
  STEP(TOUCH(char, p + 18), TOUCH(char, p + 20));
  STEP(TOUCH(char, p + 19));
  STEP(TOUCH(long, p + 16)); // aligned, and partly accessible
  STEP(TOUCH(long, p + 13));
  STEP(TOUCH(long, p + 11));
  STEP(*(volatile int *)(p + 16) = 0x61616161);
  STEP(sink = neighbours(p));
  STEP(sink = sum(p, sixteen));
  STEP(sink = sum(p, sixty));
  STEP(sink = strlen(p + sixteen));
  STEP(sink = strlen(p + sixteen + 4));
  STEP(sink = strnlen(p, sixteen));
  STEP(sink = strtol(p + sixteen + 3, 0, 16));
  STEP(sink = snprintf(copy, sixty, "%s", p));
  STEP(sink = write(null, p, 19));
  STEP(sink = write(null, p, 20));
  STEP(sink = open(p, O_RDONLY));
  SHOW(VALGRIND_CHECK_MEM_IS_ADDRESSABLE(p, 19));
  SHOW(VALGRIND_CHECK_MEM_IS_ADDRESSABLE(p, 64) - (long)p);
  SHOW(VALGRIND_CHECK_MEM_IS_DEFINED(p, 64) - (long)p);
  SHOW(VALGRIND_GET_VBITS(p, copy, 19));
  SHOW(VALGRIND_GET_VBITS(p, copy, 20));
  SHOW(VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(p, 64));
  STEP(TOUCH(char, p + 19));
  SHOW(VALGRIND_MAKE_MEM_DEFINED(p + 19, 1));
  SHOW(sum(p, sixty));
  close(null);
}

NOINLINE static void places(void) {
  _Alignas(16) char local[64];
  char *block = malloc(64);
  gap(block), gap(global), gap(local), gap(map(4096, PROT_READ | PROT_WRITE, MAP_SHARED));
  free(block);

  VALGRIND_MAKE_MEM_NOACCESS(global + 5, 1), VALGRIND_MAKE_MEM_NOACCESS(local + 5, 1);
  STEP(TOUCH(char, global + 5));
  STEP(TOUCH(char, local + 5));
  STEP(TOUCH(char, global + 4), TOUCH(char, local + 6));
  SHOW(VALGRIND_MAKE_MEM_UNDEFINED(global, 64));

  char *constant = map(4096, PROT_READ, MAP_PRIVATE);
  VALGRIND_MAKE_MEM_NOACCESS(constant, 4096);
  SHOW(TOUCH(char, constant + 100));
  munmap(constant, 4096);
  SHOW(VALGRIND_CHECK_MEM_IS_ADDRESSABLE(constant, 1) - (long)constant);
}

NOINLINE static void hidesItsFrame(jmp_buf *escape) {
  char local[256];
  memset(local, 1, sixty * 4);
  sink = sum(local, sixty * 4);
  VALGRIND_MAKE_MEM_NOACCESS(local, sizeof local);
  if (escape) longjmp(*escape, 1);
}

NOINLINE static void usesTheSameStack(void) {
  char local[1024];
  memset(local, 1, sixty * 16);
  sink = sum(local, sixty * 16);
}

// Memory that gets a new use is accessible again.
NOINLINE static void reuse(void) {
  jmp_buf escape;
  STEP(for (size_t i = 0; i < sixteen; i++) hidesItsFrame(0));
  STEP(hidesItsFrame(0), usesTheSameStack());
  STEP(if (!setjmp(escape)) hidesItsFrame(&escape); usesTheSameStack());
  STEP(for (int i = 0; i < 60000; i++) {
    char *p = calloc(1, 600);
    TOUCH(char, p + 7);
    VALGRIND_MAKE_MEM_NOACCESS(p, 300);
    free(p);
  });
  char *page = map(8192, PROT_READ | PROT_WRITE, MAP_PRIVATE);
  VALGRIND_MAKE_MEM_NOACCESS(page, 8192);
  STEP(mmap(page, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), TOUCH(char, page));
  STEP(TOUCH(char, page + 4096));
  STEP(mprotect(page + 4096, 4096, PROT_READ), TOUCH(char, page + 4096));
  char *top = sbrk(8192);
  VALGRIND_MAKE_MEM_NOACCESS(top, 8192);
  STEP(sbrk(-8192), sbrk(8192), TOUCH(char, top + 5000));
}

static void *touchFromThread(void *p) { return TOUCH(char, p), p; }

NOINLINE static void muting(void) {
  char *p = malloc(10), *gone = malloc(1 << 21);
  pthread_t thread;
  free(gone);
  VALGRIND_DISABLE_ERROR_REPORTING;
  VALGRIND_DISABLE_ERROR_REPORTING;
  VALGRIND_ENABLE_ERROR_REPORTING;
  STEP(TOUCH(char, p + 10), TOUCH(char, gone + 5000));
  STEP(pthread_create(&thread, 0, touchFromThread, p + 10), pthread_join(thread, 0));
  VALGRIND_ENABLE_ERROR_REPORTING;
  STEP(TOUCH(char, p + 10));

  SHOW(VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(p + 10, 6));
  SHOW(VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(p + 12, 1));
  STEP(TOUCH(char, p + 11), TOUCH(char, p + 13));
  STEP(TOUCH(char, p + 12));
  VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(p, 16);
  STEP(TOUCH(char, p + 11));

  VALGRIND_MAKE_MEM_DEFINED(p, 12);
  STEP(TOUCH(char, p + 11));
  STEP(TOUCH(char, p + 12));
  VALGRIND_MAKE_MEM_NOACCESS(p + 10, 2);
  STEP(TOUCH(char, p + 11));
  free(p);
}

static long weigh(long thread, long a, long b, long c) { return 1000 * thread + 100 * a + 10 * b + c; }

NOINLINE static void others(void) {
  static char stack[4096];
  SHOW(RUNNING_ON_VALGRIND);
  SHOW(VALGRIND_NON_SIMD_CALL3(weigh, 2, 3, 4));
  SHOW(VALGRIND_CREATE_BLOCK(global, 8, "first"));
  SHOW(VALGRIND_CREATE_BLOCK(global, 8, "second"));
  SHOW(VALGRIND_DISCARD(0));
  SHOW(VALGRIND_DISCARD(0));
  SHOW(VALGRIND_CREATE_BLOCK(global, 8, "third"));
  SHOW(VALGRIND_CREATE_BLOCK(0, 8, "none"));
  unsigned id = VALGRIND_STACK_REGISTER(stack, stack + sizeof stack - 1);
  SHOW(VALGRIND_STACK_REGISTER(stack, stack + 100) - id);
  STEP(VALGRIND_STACK_CHANGE(id, stack, stack + 200); VALGRIND_STACK_DEREGISTER(id));
  STEP(VALGRIND_DISCARD_TRANSLATIONS(weigh, 16));
  SHOW(VALGRIND_MONITOR_COMMAND("no.such.command"));
  SHOW(VALGRIND_DO_CLIENT_REQUEST_EXPR(77, VG_USERREQ__ZERO_STATS, 0, 0, 0, 0, 0));
  SHOW(VALGRIND_DO_CLIENT_REQUEST_EXPR(78, VG_USERREQ__HG_CLEAN_MEMORY, global, 8, 0, 0, 0));
}

int main(void) {
  others(), places(), reuse(), muting();
  return 0;
}
