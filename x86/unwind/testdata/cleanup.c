// Runs cleanups during a forced unwind, which starts in a signal handler.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static void destroy(int *id) { printf("destroy %d\n", *id); }
static void leave(int signal) { pthread_exit(0); }
static int (*volatile send)(int) = raise;

__attribute__((noinline)) static void descend(int depth) {
  int id __attribute__((cleanup(destroy))) = depth;
  if (depth == 3) send(SIGUSR1);
  else descend(depth + 1);
}

static void *run(void *unused) {
  descend(0);
  return unused;
}

int main(void) {
  pthread_t thread;
  signal(SIGUSR1, leave);
  pthread_create(&thread, 0, run, 0);
  pthread_join(thread, 0);
}
