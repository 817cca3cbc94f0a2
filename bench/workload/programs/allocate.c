// allocate THREADS STEPS: each thread replaces blocks of its own, STEPS times.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *churn(void *steps) {
  enum { slots = 1024 };
  unsigned long *blocks[slots] = {0}, state = 1, sum = 0;
  for (long step = 0; step < (long)steps; step++) {
    state = state * 6364136223846793005 + 1442695040888963407;
    unsigned long **slot = &blocks[(state >> 40) % slots];
    if (*slot) sum += **slot;
    free(*slot);
    *slot = malloc(8 + (state >> 56));
    **slot = step;
  }
  for (int i = 0; i < slots; i++) free(blocks[i]);
  return (void *)sum;
}

int main(int argc, char **argv) {
  int count = atoi(argv[1]);
  pthread_t threads[count];
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, churn, (void *)atol(argv[2]));
  for (int i = 0; i < count; i++) {
    void *sum;
    pthread_join(threads[i], &sum);
    printf("%lx\n", (unsigned long)sum);
  }
}
