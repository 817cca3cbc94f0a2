// patterns NAME N: ways of using the heap that an allocator can make far dearer than they are natively.
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *volatile last;
static long n;

static char *touched(char *block) { return *(last = block) = 1, block; }
static char *filled(size_t size) { return last = memset(malloc(size), 1, size); }

static void append(void) {
  for (long i = 0; i < n; i++) memset((last = realloc(last, 8 * (i + 1))) + 8 * i, 1, 8);
}

static void shrink(void) {
  filled(8 * n);
  for (long i = n; i > 0; i--) touched(realloc(last, 8 * i));
}

static void append_in_turn(void) {
  static char *buffers[1000];
  for (long i = 0; i < n; i++) memset((buffers[i % 1000] = realloc(buffers[i % 1000], 50 * (i / 1000 + 1))) + 50 * (i / 1000), 1, 50);
}

// N kilobytes are live at a time, in blocks of one size after another.
static void phases(void) {
  for (size_t size = 32; size <= 65536; size += size / 2) {
    long count = n * 1000 / size;
    char **blocks = malloc(count * sizeof *blocks);
    for (long i = 0; i < count; i++) blocks[i] = filled(size);
    for (long i = 0; i < count; i++) free(blocks[i]);
    free(blocks);
  }
}

static pthread_barrier_t all_idle;

static void *work_then_idle(void *unused) {
  for (size_t i = 1; i < 60; i++) free(memset(touched(malloc(8 * i * i)), 2, 8 * i * i));
  pthread_barrier_wait(&all_idle);
  return unused;
}

static void idle_threads(void) {
  pthread_t threads[n];
  pthread_barrier_init(&all_idle, NULL, n);
  for (long i = 0; i < n; i++) pthread_create(&threads[i], NULL, work_then_idle, NULL);
  for (long i = 0; i < n; i++) pthread_join(threads[i], NULL);
}

static void untouched(void) {
  char *buffers[n];
  for (long i = 0; i < n; i++) buffers[i] = touched(malloc(64 << 10));
  for (long i = 0; i < n; i++) free(buffers[i]);
}

static void sparse(void) {
  char *table = calloc(n, 2 << 20);
  for (long i = 0; i < n; i++) touched(table + (i << 21));
}

static void sparse_blocks(void) {
  for (long i = 0; i < n; i++) touched(malloc(4 << 20));
}

static void aligned(void) {
  for (long i = 0; i < n; i++) free(touched(aligned_alloc(4096, 64)));
}

static void medium_pairs(void) {
  for (long i = 0; i < n; i++) free(touched(malloc(32 << 10)));
}

static void large_pairs(void) {
  for (long i = 0; i < n; i++) free(touched(malloc(200000)));
}

static void forks(void) {
  for (long i = 0; i < 100000; i++) filled(16 + i % 500);
  for (long i = 0; i < n; i++)
    if (fork() == 0) _exit(0);
    else wait(NULL);
}

static void many_large(void) {
  for (long i = 0; i < n; i++) last = malloc(140000), last ? (void)0 : abort();
}

static void statistics(void) {
  for (long i = 0; i < n; i++) filled(40), i % 16 || mallinfo2().uordblks ? (void)0 : abort();
}

int main(int argc, char **argv) {
  static const struct { const char *name; void (*run)(void); } patterns[] = {
      {"append", append}, {"shrink", shrink}, {"append-in-turn", append_in_turn}, {"phases", phases},
      {"idle-threads", idle_threads}, {"untouched", untouched}, {"sparse", sparse}, {"sparse-blocks", sparse_blocks},
      {"aligned", aligned}, {"medium-pairs", medium_pairs}, {"large-pairs", large_pairs}, {"forks", forks},
      {"many-large", many_large}, {"statistics", statistics},
  };
  n = atol(argv[2]);
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
    if (strcmp(argv[1], patterns[i].name) == 0) return patterns[i].run(), puts("done"), 0;
  return 1;
}
