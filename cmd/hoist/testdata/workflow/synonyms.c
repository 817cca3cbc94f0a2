/* Errors and leaks in functions that Valgrind knows by other names, or deep in a stack. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile lost;
static char spare[64] = "xxxxxxxxxxxxxxxxxxxxxxxx";

static char *unterminated(void) { return memset(malloc(10), 'x', 10); }
static void *in_thread(void *unused) { lost = malloc(1); return unused; }
static void descend(int depth) { depth ? descend(depth - 1) : (void)(lost = malloc(2)); }
static void resizes(void) { lost = realloc(lost = 0, 101), lost = realloc(malloc(1), 102); }
static void arrays(void) { lost = reallocarray(lost = 0, 3, 3), lost = reallocarray(malloc(1), 4, 4); }
static void posix(void) { posix_memalign((void **)&lost, 64, 3); }
static void aligned(void) { lost = aligned_alloc(64, 64); }
static void paged(void) { lost = valloc(4); }
static void copies(void) { memcpy(unterminated(), spare, 16); }
static void searches(void) { strchr(unterminated(), 'z'), strrchr(unterminated(), 'z'); }
static void compares(void) { memcmp(unterminated(), spare, 11); }
static void formats(void) { snprintf(spare, sizeof spare, "%s.", unterminated()); }

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
    descend(35), resizes(), arrays(), posix(), aligned(), paged(), copies(), searches(), compares(), formats();
    lost = 0;
}
