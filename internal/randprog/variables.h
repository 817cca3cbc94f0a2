// What every program with errors in its variables shares. Its argument is "correct" or "faulty", and it runs
// each case in a process of its own.
#include <alloca.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define keep __attribute__((noinline))

struct triple { int x, y, z; };

static volatile long unknown;
static void *volatile escaped;
static unsigned long sum;
static char *text; // letters, in the heap
static int zeroes, sink;

// A number that the compiler cannot know.
static keep long hidden(long n) { unknown = n; return unknown; }

static keep void set(void *p, size_t size) { memset(p, 'a' + size % 26, size); escaped = p; }

static keep void use(const void *p, size_t size) {
	for (size_t i = 0; i < size; i++) sum = sum * 31 + ((const unsigned char *)p)[i];
}

static keep char *letters(long n) { return text + 4096 - n; }

struct test { void (*run)(long excess); long excess; };
extern const struct test tests[];

int main(int argc, char **argv) {
	text = calloc(4097, 1);
	for (int i = 0; i < 4096; i++) text[i] = 'a' + i % 23;
	zeroes = open("/dev/zero", O_RDONLY), sink = open("/dev/null", O_WRONLY);
	dup2(1, 2);
	for (const struct test *t = tests; t->run; t++) {
		int status;
		if (fork() == 0) {
			alarm(20);
			t->run(argv[1][0] == 'f' ? t->excess : 0);
			dprintf(1, "%lx\n", sum);
			_exit(0);
		}
		wait(&status);
		dprintf(1, "status %d\n\f", status);
	}
	return 0;
}
