// Each program here is a set of cases. With no argument it lists them, `PROG CASE` runs one
// correctly, and `PROG CASE slip` makes the same code step one element past a heap block.
#define _GNU_SOURCE 1
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int slip;

struct test { const char *name; void (*run)(void); };
#define CASE(name) {#name, name}
#define OPAQUE __attribute__((noinline))

// Writes and reads back the last byte of a block, or the one after it.
static OPAQUE __attribute__((unused)) int touch(void) {
	volatile char *volatile block = (char *)malloc(13);
	block[12 + slip] = 7;
	int value = block[12];
	free((void *)block);
	return value;
}

#define MAIN(...)                                                     \
	int main(int argc, char **argv) {                                 \
		static const struct test tests[] = {__VA_ARGS__};             \
		slip = argc > 2;                                              \
		setvbuf(stdout, NULL, _IONBF, 0);                             \
		for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)     \
			if (argc == 1) puts(tests[i].name);                       \
			else if (!strcmp(argv[1], tests[i].name)) tests[i].run(); \
		return 0;                                                     \
	}
