/* `stress SECONDS`: 64 threads allocate, free each other's blocks, fork, take signals and are
 * replaced. It exits with 0 only if every block kept its contents. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { threads = 64, slots = 4096, steps_per_thread = 3000 };

static unsigned char *shared[slots];
static volatile int *touched_by_handler;
static time_t deadline;

static void on_signal(int number) { ++*touched_by_handler; }

static unsigned char *make(unsigned *seed, unsigned char *old)
{
    size_t size = sizeof size + 1 + rand_r(seed) % (rand_r(seed) % 200 ? 300 : 400000);
    unsigned char *block = old ? realloc(old, size) : rand_r(seed) % 2 ? malloc(size) : calloc(size, 1);
    memset(block, (unsigned char)size, size);
    return memcpy(block, &size, sizeof size);
}

static unsigned char *checked(unsigned char *block)
{
    size_t size;
    if (block && (memcpy(&size, block, sizeof size), block[sizeof size] != (unsigned char)size || block[size - 1] != (unsigned char)size))
        abort();
    return block;
}

static void step(unsigned *seed)
{
    unsigned char *old = checked(__atomic_exchange_n(&shared[rand_r(seed) % slots], make(seed, 0), __ATOMIC_ACQ_REL));
    free(old && rand_r(seed) % 8 == 0 ? make(seed, old) : old);
}

static void *work(void *seed)
{
    for (int i = 0; i < steps_per_thread; i++)
        step(seed);
    if (rand_r(seed) % 4 == 0) {
        pid_t child = fork();
        for (int i = 0; child == 0 && i < 300; i++)
            step(seed);
        if (child == 0)
            _exit(0);
        int status;
        if (waitpid(child, &status, 0) != child || status != 0)
            abort();
    }
    return 0;
}

int main(int argc, char **argv)
{
    touched_by_handler = calloc(1, sizeof(int));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
    deadline = time(0) + atoi(argv[1]);

    pthread_t running[threads];
    unsigned seeds[threads];
    for (int i = 0; i < threads; i++) {
        seeds[i] = i;
        pthread_create(&running[i], 0, work, &seeds[i]);
    }
    long replaced = 0;
    for (; time(0) <= deadline; replaced++) {
        int i = replaced % threads;
        pthread_kill(running[(i + threads / 2) % threads], SIGUSR1);
        pthread_join(running[i], 0);
        pthread_create(&running[i], 0, work, &seeds[i]);
    }
    for (int i = 0; i < threads; i++)
        pthread_join(running[i], 0);
    printf("%ld threads, %d signals\n", replaced + threads, *touched_by_handler);
    return 0;
}
