// Runs each generated form from several states, and prints the state that it leaves.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct state { unsigned long rax, rcx, flags; };
extern const struct form {
	const char *name;
	void (*run)(void *block, struct state *);
} forms[];

static sigjmp_buf recovery;
static void on_fault(int number) { siglongjmp(recovery, number); }

int main(void) {
	static const unsigned long counts[] = {0, 1, 3, 1ul << 32, (1ul << 32) + 1, (1ul << 32) + 3};
	enum { status_flags = 0x8d5, zero_flag = 0x40 };
	static const unsigned long flags[] = {0, zero_flag, status_flags & ~zero_flag};
	// Bytes that look like poison make every check take its slow path.
	char *blocks[] = {calloc(64, 1), memset(malloc(64), 0xf5, 64)};
	signal(SIGILL, on_fault); // for xbegin, which few processors have
	for (const struct form *form = forms; form->name; form++) {
		printf("%s:", form->name);
		for (int i = 0; i < 6 * 3 * 2; i++) {
			struct state state = {0, counts[i % 6], flags[i / 6 % 3]};
			if (sigsetjmp(recovery, 1)) {
				printf(" illegal");
				continue;
			}
			form->run(blocks[i / 18], &state);
			printf(" %lx,%lx,%lx", state.rax, state.rcx, state.flags & status_flags);
		}
		puts("");
	}
}
