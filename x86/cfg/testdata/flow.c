// Control flow of many shapes. The tests single-step it from the breakpoint in main.
#include <setjmp.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

static volatile int sink;
static jmp_buf retry;

KEEP void note(int n) { sink += n; }

KEEP __attribute__((cold)) void rare(int n) { sink -= n; }

KEEP __attribute__((noreturn)) void die(int n) {
	note(n);
	exit(n);
}

KEEP int dense(int n) {
	switch (n) {
	case 0: note(3); return 5;
	case 1: note(7); note(1); return 9;
	case 2: sink ^= 5; return 1;
	case 3: rare(n); return sink;
	case 4: sink *= 3; // fall through
	case 5: note(sink); return 2;
	case 7: if (sink == 12345) die(4); return 8;
	}
	return 0;
}

// The table's address stays in a register across the calls.
KEEP void looped(const unsigned char *text) {
	for (; *text; text++) {
		switch (*text) {
		case 'a': note(1); break;
		case 'b': sink <<= 1; break;
		case 'c': note(sink); note(2); break;
		case 'd': if (sink == 54321) abort(); break;
		case 'e': rare(5); break;
		case 'f':
			switch (text[1]) {
			case 'a': sink += 11; break;
			case 'b': note(12); sink++; break;
			case 'c': sink /= 13; break;
			case 'd': sink |= 14; break;
			case 'e': sink %= 15; break;
			}
		}
	}
}

KEEP int unguarded(unsigned n) {
	switch (n) {
	case 0: note(4); return 1;
	case 1: sink--; return 2;
	case 2: sink &= 77; return 3;
	case 3: sink = -sink; return 4;
	case 4: note(9); note(8); return 5;
	default: __builtin_unreachable();
	}
}

KEEP int interpret(const unsigned char *code) {
	static const void *const handlers[] = {&&halt, &&add, &&call, &&twice};
	int value = 0;
	goto *handlers[*code++];
add:
	value += *code++;
	goto *handlers[*code++];
call:
	note(value);
	goto *handlers[*code++];
twice:
	value *= 2;
	goto *handlers[*code++];
halt:
	return value;
}

// The table is writable, so nothing about it can be proved.
KEEP int threaded(int turns) {
	static void *steps[] = {&&first, &&second, &&last};
	if (sink == 999) steps[1] = steps[0];
	goto *steps[turns & 1];
first:
	note(1);
	goto *steps[--turns > 0 ? 1 : 2];
second:
	sink += 2;
	goto *steps[--turns > 0 ? 0 : 2];
last:
	return sink;
}

KEEP int differences(unsigned n) {
	static const int offsets[] = {&&zero - &&zero, &&one - &&zero, &&two - &&zero};
	goto *(&&zero + offsets[n % 3]);
zero:
	note(10);
one:
	note(11);
two:
	return sink;
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int doubled(int n) { return 2 * n; }
static int squared(int n) { return n * n; }
int (*operations[])(int) = {doubled, squared};

KEEP int apply(int which, int n) { return operations[which & 1](n); }

KEEP void jump_back(void) { longjmp(retry, 1); }

int main(int argc, char **argv) {
	(void)argv;
	int numbers[] = {3, argc, 2};
	__asm__ volatile("int3");
	for (int i = 0; i < 9; i++)
		sink += dense(i) + unguarded(i % 5) + differences(i) + apply(i, i);
	looped((const unsigned char *)"abcdefafbfcfdfez" + argc - 1);
	sink += interpret((const unsigned char *)"\1\5\3\2" + argc - 1) + threaded(argc + 3);
	qsort(numbers, 3, sizeof *numbers, ascending);
	if (!setjmp(retry)) jump_back();
	die(0);
}
