// Each case uses a block, waits for another thread to free it, and uses it again. Each runs in a
// child. Prints the cases in which the second use goes unreported.
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

int asked, done, flags[4], *to_done = &done, two = 2;
long attempts, *to_attempts = &attempts;
volatile double real_flag;

OPAQUE int ready(void) { return LOAD(done); }
OPAQUE bool nested_ready(void) { return ready() != 0; }
OPAQUE int tail_ready(void) { return ready(); }
OPAQUE int ready_at(int *flag) { return LOAD(*flag); }
OPAQUE int ready_in(int *table, long i) { return LOAD(table[i & 3]); }
OPAQUE bool counting_ready(void) { return ++attempts && LOAD(done); }
OPAQUE double real_ready(void) { return real_flag; }
OPAQUE void fetch(int *result) { *result = LOAD(done); }
OPAQUE bool is_set(int x) { return x > 0; }
int (*volatile indirect_ready)(void) = ready;

OPAQUE void recurse(void) { if (!ready()) { for (volatile int i = 0; i < 20000; i++); recurse(); } }
OPAQUE void pong(int *flag);
OPAQUE void ping(int *flag) { if (!LOAD(*flag)) pong(flag); }
OPAQUE void pong(int *flag) { for (volatile int i = 0; i < 20000; i++); ping(flag); }

#define WAITS(X) \
  X(load, while (!LOAD(done))) \
  X(call, while (!ready())) \
  X(nested_call, while (!nested_ready())) \
  X(tail_call, while (!tail_ready())) \
  X(function_pointer, while (!indirect_ready())) \
  X(argument, while (!ready_at(to_done))) \
  X(moving_argument, for (long i = 0; !ready_in(flags, i); i++)) \
  X(counting_callee, while (!counting_ready())) \
  X(real_result, while (real_ready() == 0)) \
  X(result_in_memory, int seen; do { seen = 0; fetch(&seen); } while (!seen)) \
  X(pure_callee, while (!is_set(LOAD(done)))) \
  X(bounded, for (long i = 0; i < 1L << 40; i++) if (ready()) break) \
  X(counted_in_memory, while (!LOAD(*to_done)) ++*to_attempts) \
  X(through_a_variable, bool seen = false; while (!seen) if (ready()) seen = true) \
  X(accumulated, int seen = 0; while (!seen) seen |= LOAD(done)) \
  X(both_of_two, while (!(ready() && ready_at(flags)))) \
  X(all_in_a_table, for (bool all = false; !all;) { all = true; for (int i = 0; i < 2 * two; i++) all &= LOAD(flags[i]); }) \
  X(each_in_a_table, for (int i = 0; i < two;) if (LOAD(flags[i])) STORE(attempts, i++)) \
  X(two_entries, if (two > 1) goto second; for (;;) { if (ready()) break; attempts++; second: if (ready_at(flags)) break; }) \
  X(over_at_once, for (volatile int i = 0; i < 5000000; i++); while (!LOAD(done)) attempts++) \
  X(recursion, recurse()) \
  X(mutual_recursion, ping(to_done))

#define USE_AROUND(wait) { int first = *p; STORE(asked, 1); wait; return first + *p; }
#define DEFINE(name, wait) \
  OPAQUE void wait_##name(void) { wait; } \
  OPAQUE int inline_##name(volatile int *p) USE_AROUND(wait) \
  OPAQUE int callee_##name(volatile int *p) USE_AROUND(wait_##name())
WAITS(DEFINE)

#define LIST(name, wait) {"inline " #name, inline_##name}, {"callee " #name, callee_##name},
static const struct { const char *name; int (*run)(volatile int *); } cases[] = {WAITS(LIST)};

static void *release(void *block) {
  while (!LOAD(asked)) usleep(50);
  free(block);
  real_flag = 1;
  for (int i = 0; i < 4; i++) STORE(flags[i], 1);
  STORE(done, 1);
  return NULL;
}

int main(void) {
  int count = sizeof cases / sizeof *cases;
  for (int i = 0, status; i < count; i++) {
    if (fork() == 0) {
      pthread_t thread;
      int *block = calloc(4, sizeof *block);
      pthread_create(&thread, NULL, release, block);
      cases[i].run(block);
      dprintf(1, "missed: %s\n", cases[i].name);
      _exit(0);
    }
    wait(&status);
  }
  dprintf(1, "%d waits\n", count);
}
