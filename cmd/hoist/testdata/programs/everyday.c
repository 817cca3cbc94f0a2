// What most programs do, for building in many ways.
#include "cases.h"
#include <dirent.h>
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>
#include <wchar.h>

static OPAQUE int step(int op, const int *cells, int n) {
	switch (op) {
	case 0: return cells[0] + 3;
	case 1: return cells[1] * 5;
	case 2: return cells[2] - n;
	case 3: return cells[3] ^ 77;
	case 4: return cells[n / 2] << 2;
	case 5: return cells[n - 1 + slip];
	case 6: return printf("six\n");
	}
	return -1;
}

static void switches(void) {
	int *cells = calloc(9, sizeof *cells);
	for (volatile int op = 0; op < 8; op++) printf("%d\n", step(op, cells, 9));
}

static OPAQUE void scale(float *restrict to, const float *restrict from, int n) {
	for (int i = 0; i < n; i++) to[i] = from[i] > 3 ? from[i] * 2 : 1;
}

static void loops(void) {
	for (int n = 1; n < 140; n += 3) {
		float *from = malloc(n * sizeof *from), *to = malloc(n * sizeof *to);
		for (int i = 0; i < n; i++) from[i] = i;
		scale(to, from, n + (slip && n > 100));
		printf("%g\n", to[n - 1]);
		free(from), free(to);
	}
}

static int descending(const void *a, const void *b) { return ((int *)b)[slip] - *(int *)a; }

static void callbacks(void) {
	int *cells = malloc(51 * sizeof *cells);
	for (int i = 0; i < 51; i++) cells[i] = i * 37 % 51;
	qsort(cells, 51, sizeof *cells, descending);
	printf("%d %d\n", cells[0], descending(&cells[0], &cells[50]));
}

// The library's string functions read ahead, at every length and alignment.
static void strings(void) {
	size_t sum = 0;
	for (int n = 1; n < 150; n++)
		for (int skew = 0; skew < 9; skew++) {
			char *block = malloc(skew + n + 1), *s = block + skew, *copy = malloc(n + 1), *twice = malloc(2 * n + 1);
			wchar_t *wide = calloc(n + 1, sizeof *wide);
			memset(s, 'a', n), s[n] = 0, wmemset(wide, 'w', n);
			sum += stpcpy(copy, s) - copy + strlen(s) + strnlen(s, 999) + wcslen(wide) + wcscmp(wide, L"ww") / 9999;
			sum += !strchr(s, 'x') + !strrchr(s, 'x') + !memchr(s, 'x', n) + !memrchr(s, 'x', n) + !strstr(s, "ab");
			sum += !strcmp(s, copy) + !strncmp(s, copy, 999) + !strcasecmp(s, copy) + !memcmp(s, copy, n);
			sum += strspn(s, "ab") + strcspn(s, "xy") + !strpbrk(s, "xy") + !memmem(s, n, "ab", 2) + !strcasestr(s, "AB");
			sum += strlen(strcat(strncpy(twice, s, n + 1), s)) + snprintf(twice, n, "%s", s) + mbstowcs(wide, s, n + 1);
			sum += !memccpy(twice, s, 0, n + 1);
			free(block), free(copy), free(twice), free(wide);
		}
	printf("%zu %d\n", sum, touch());
}

static jmp_buf escape;
static OPAQUE void leap(int depth) {
	if (depth) leap(depth - 1);
	longjmp(escape, 1);
}

static void jumps(void) {
	if (!setjmp(escape)) leap(5);
	printf("%d\n", touch());
}

static __thread int own = 5;
static void *work(void *unused) { return (void *)(long)(own += touch()); }

static void threads(void) {
	pthread_t ids[4];
	void *result;
	for (int i = 0; i < 4; i++) pthread_create(&ids[i], NULL, work, NULL);
	for (int i = 0; i < 4; i++) pthread_join(ids[i], &result), printf("%ld\n", (long)result);
}

static void *waits(void *fd) {
	char byte;
	return (void *)read(*(int *)fd, &byte, 1);
}

// The cancellation comes before, during or after the way into the kernel.
static void cancellation(void) {
	int ends[2], cancelled = pipe(ends);
	for (int i = 0; i < 40; i++) {
		pthread_t id;
		void *result;
		pthread_create(&id, NULL, waits, ends), usleep(i * 5);
		pthread_cancel(id), pthread_join(id, &result);
		cancelled += result == PTHREAD_CANCELED;
	}
	printf("%d %d\n", cancelled, touch());
}

// An ELF file that the program opens for itself must be the original.
static void files(void) {
	FILE *f = fopen("/usr/lib/x86_64-linux-gnu/libm.so.6", "r");
	fseek(f, 0, SEEK_END);
	printf("%ld\n", ftell(f));
	fclose(f);
	closedir(opendir("/"));
	printf("%d\n", touch());
}

MAIN(CASE(switches), CASE(loops), CASE(callbacks), CASE(strings), CASE(jumps), CASE(threads), CASE(cancellation), CASE(files))
