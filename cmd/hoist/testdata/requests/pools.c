// Blocks of a program's own allocators, and their leaks.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "steps.h"

NOINLINE static void loose(char *arena) {
  char *p = arena + 3, *q = arena + 16;
  VALGRIND_MAKE_MEM_NOACCESS(arena, 256);
  VALGRIND_MALLOCLIKE_BLOCK(p, 10, 3, 0);
  VALGRIND_MALLOCLIKE_BLOCK(q, 10, 3, 1);
  STEP(strcpy(p, "contents"), p[9] = q[0] = 1);
  STEP(TOUCH(char, p - 1));
  STEP(TOUCH(char, p + 10));
  STEP(VALGRIND_RESIZEINPLACE_BLOCK(q, 10, 20, 3); TOUCH(char, q + 19));
  STEP(TOUCH(char, q + 20));
  STEP(VALGRIND_RESIZEINPLACE_BLOCK(q, 20, 4, 3); TOUCH(char, q + 3));
  STEP(TOUCH(char, q + 4));
  STEP(VALGRIND_RESIZEINPLACE_BLOCK(q, 5, 6, 3));
  STEP(TOUCH(char, p); VALGRIND_FREELIKE_BLOCK(p, 3));
  STEP(TOUCH(char, p));
  STEP(VALGRIND_FREELIKE_BLOCK(p, 3));
  STEP(VALGRIND_FREELIKE_BLOCK(q + 1, 3));
  VALGRIND_MALLOCLIKE_BLOCK(p, 10, 3, 1);
  STEP(puts(p));
  STEP(VALGRIND_FREELIKE_BLOCK(p, 3); VALGRIND_FREELIKE_BLOCK(q, 3));
}

NOINLINE static void pooled(char *arena) {
  static char name, otherName;
  SHOW(VALGRIND_MEMPOOL_EXISTS(&name));
  STEP(VALGRIND_MEMPOOL_ALLOC(&name, arena, 8));
  VALGRIND_CREATE_MEMPOOL(&name, 2, 0);
  SHOW(VALGRIND_MEMPOOL_EXISTS(&name));
  for (int i = 1; i <= 5; i++) VALGRIND_MEMPOOL_ALLOC(&name, arena + 20 * i, 16);
  STEP(TOUCH(long, arena + 28), TOUCH(long, arena + 100));
  STEP(TOUCH(char, arena + 36));
  STEP(VALGRIND_MEMPOOL_FREE(&name, arena + 20));
  STEP(TOUCH(char, arena + 20));
  STEP(VALGRIND_MEMPOOL_FREE(&name, arena + 20));
  STEP(VALGRIND_FREELIKE_BLOCK(arena + 40, 0));
  STEP(VALGRIND_MEMPOOL_TRIM(&name, arena + 40, 44));
  for (int i = 40; i < 104; i += 4) SHOW(VALGRIND_CHECK_MEM_IS_ADDRESSABLE(arena + i, 4) ? i : 0);
  STEP(VALGRIND_MOVE_MEMPOOL(&name, &otherName));
  STEP(VALGRIND_MEMPOOL_FREE(&name, arena + 40));
  STEP(VALGRIND_MEMPOOL_FREE(&otherName, arena + 40));
  STEP(VALGRIND_MEMPOOL_CHANGE(&otherName, arena + 60, arena + 64, 4));
  STEP(VALGRIND_MEMPOOL_FREE(&otherName, arena + 60));
  STEP(VALGRIND_MEMPOOL_FREE(&otherName, arena + 64); TOUCH(char, arena + 60), TOUCH(char, arena + 80));
  STEP(VALGRIND_DESTROY_MEMPOOL(&otherName));
  STEP(TOUCH(char, arena + 80));
  STEP(VALGRIND_DESTROY_MEMPOOL(&otherName));

  VALGRIND_CREATE_MEMPOOL_EXT(&name, 0, 0, VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
  VALGRIND_MEMPOOL_ALLOC(&name, arena, 128);
  VALGRIND_MALLOCLIKE_BLOCK(arena + 16, 16, 0, 0);
  STEP(VALGRIND_MEMPOOL_FREE(&name, arena));
  STEP(VALGRIND_FREELIKE_BLOCK(arena + 16, 0));
  VALGRIND_DESTROY_MEMPOOL(&name);
}

static void *churn(void *arena) {
  for (int i = 0; i < 2000; i++) {
    char *p = (char *)arena + i % 7 * 12;
    VALGRIND_MALLOCLIKE_BLOCK(p, 3, 0, 0);
    p[0] = p[2] = 1;
    VALGRIND_FREELIKE_BLOCK(p, 0);
  }
  return 0;
}

// The threads' blocks alternate, three bytes each.
static void threaded(char *arena) {
  pthread_t threads[4];
  STEP(for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, churn, arena + 3 * i);
       for (int i = 0; i < 4; i++) pthread_join(threads[i], 0));
}

static char *volatile kept, *volatile middle;
static char leaky;

NOINLINE static void lose(void) {
  char *arena = calloc(1, 1000);
  VALGRIND_MAKE_MEM_NOACCESS(arena, 1000);
  VALGRIND_CREATE_MEMPOOL(&leaky, 8, 1);
  VALGRIND_MEMPOOL_ALLOC(&leaky, arena + 8, 24);
  VALGRIND_MEMPOOL_ALLOC(&leaky, arena + 104, 40);
  VALGRIND_MALLOCLIKE_BLOCK(arena + 200, 72, 0, 1);
  VALGRIND_MALLOCLIKE_BLOCK(arena + 301, 130, 0, 1);
  VALGRIND_MALLOCLIKE_BLOCK(arena + 504, 8, 0, 1);
  *(void **)(arena + 8) = arena + 104, *(void **)(arena + 200) = calloc(1, 300), *(void **)(arena + 504) = calloc(1, 500);
  VALGRIND_FREELIKE_BLOCK(arena + 504, 0); // its pointer no longer counts
  kept = arena + 200, middle = arena + 304;
}

NOINLINE static void wipeStack(void) {
  volatile char stale[4096];
  for (size_t i = 0; i < sizeof stale; i++) stale[i] = 0;
}

NOINLINE static void count(void) {
  unsigned long lost, possibly, reachable, suppressed;
  VALGRIND_COUNT_LEAKS(lost, possibly, reachable, suppressed);
  printf("bytes: %lu %lu %lu %lu\n", lost, possibly, reachable, suppressed);
  VALGRIND_COUNT_LEAK_BLOCKS(lost, possibly, reachable, suppressed);
  printf("blocks: %lu %lu %lu %lu\n", lost, possibly, reachable, suppressed);
}

NOINLINE static void leaks(void) {
  lose(), count(), wipeStack(); // printing overwrites the pointers that are left in registers
  STEP(VALGRIND_DO_QUICK_LEAK_CHECK);
  count();
  STEP(VALGRIND_DO_LEAK_CHECK);
  STEP(VALGRIND_DO_ADDED_LEAK_CHECK);
  kept = 0, wipeStack();
  STEP(VALGRIND_DO_ADDED_LEAK_CHECK);
  STEP(VALGRIND_DO_CHANGED_LEAK_CHECK);
  count();
}

int main(void) {
  static char global[256], buffer[BUFSIZ];
  setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
  leaks();
  char *arenas[] = {malloc(256), global, mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
  for (int i = 0; i < 3; i++) loose(arenas[i]), pooled(arenas[i]), threaded(arenas[i]);
  free(arenas[0]);
  return 0;
}
