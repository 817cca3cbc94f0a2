// Makes the error that its argument names, or none.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;
static void *volatile kept, *volatile inside;

static void overflow(int times) {
	int *p = malloc(4 * sizeof *p);
	while (times--)
		p[4] = 1;
	free(p);
}

static void stale(void) {
	short *p = calloc(1000, sizeof *p);
	free(p);
	sink = p[600];
}

static void frees(void) {
	char *p = malloc(8);
	free(p + 1);
	free(p);
	free(p);
}

static inline __attribute__((always_inline)) void **node(size_t size) { return calloc(1, size); }

static void *lose(void) {
	void **head = node(2000);
	head[0] = node(24);
	head[1] = node(32);
	return NULL;
}

// Leaves no stale pointer on the stack.
static void scrub(void) {
	volatile char below[4096];
	for (size_t i = 0; i < sizeof below; i++)
		below[i] = 0;
}

static void leaks(void) {
	lose();
	lose();
	inside = (char *)malloc(40) + 9;
	kept = realloc(malloc(3), 7);
	scrub();
}

static void *underflow(void *p) {
	pthread_setname_np(pthread_self(), "worker");
	sink = ((char *)p)[-1];
	return NULL;
}

static void threads(void) {
	pthread_t thread;
	char *p = malloc(10);
	pthread_create(&thread, NULL, underflow, p);
	pthread_join(thread, NULL);
	free(p);
	overflow(1);
}

static void calls(void) {
	char *p = calloc(1, 10), text[16] = "overlap";
	int null = open("/dev/null", O_WRONLY);
	sink = write(null, p, 12);
	close(null);
	strncpy(text + 1, text, 4);
	kept = malloc(-3 - !p);
	kept = calloc(-2 - !p, 8);
	free(p);
}

static void wait_for(pid_t child) {
	int status;
	waitpid(child, &status, 0);
	printf("child: %d\n", WEXITSTATUS(status));
}

static void forks(void) {
	pid_t child = fork();
	if (child == 0) {
		stale();
		exit(0);
	}
	wait_for(child);
}

static void executes(char *self) {
	pid_t child = fork();
	if (child == 0)
		execl(self, self, "stale", NULL);
	wait_for(child);
}

// Does to its descriptors what a daemon does, and then goes wrong.
static void detaches(void) {
	for (int fd = 0; fd < 1010; fd++)
		close(fd);
	for (int fd = 0; fd < 3; fd++)
		open("/dev/null", O_RDWR);
	stale();
}

static void once(int signal) { (void)signal; }

// The second signal finds the default action.
static void terminated(void) {
	struct sigaction old, action = {.sa_handler = once, .sa_flags = SA_RESETHAND};
	sigaction(SIGTERM, &action, &old);
	if (old.sa_handler != SIG_DFL)
		exit(7);
	leaks();
	kill(getpid(), SIGTERM);
	kill(getpid(), SIGTERM);
}

static void unset(void) {
	static volatile char table[256];
	unsigned char *block = malloc(5);
	int local;
	if (block[1] == 7)
		table[0] = 1;
	table[1] = table[block[2]];
	write(open("/dev/null", O_WRONLY), block, 5);
	if (local == 7)
		table[0] = 2;
	free(block);
}

int main(int argc, char **argv) {
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	for (int i = 1; i < argc; i++) {
#define ON(name) if (strcmp(argv[i], #name) == 0)
		ON(clean) puts("clean"), free(strdup("clean"));
		ON(overflow) overflow(3);
		ON(stale) stale();
		ON(unset) unset();
		ON(frees) frees();
		ON(leaks) leaks();
		ON(threads) threads();
		ON(calls) calls();
		ON(forks) forks();
		ON(executes) executes(argv[0]);
		ON(detaches) detaches();
		ON(terminated) terminated();
		ON(crashes) *(volatile int *)8 = 0;
		ON(aborts) abort();
		ON(fails) return 3;
	}
	return 0;
}
