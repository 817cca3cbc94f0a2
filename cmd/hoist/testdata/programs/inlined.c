// An allocator with a header and a free list. INLINE says which of its functions has a copy in the program.
#include "cases.h"

struct header { size_t size; struct header *next; };
static _Alignas(16) char arena[1 << 20];
static size_t used;
static struct header *spare;

#define INLINED static inline __attribute__((always_inline))

INLINED void *take(size_t n) {
	struct header *h = (void *)(arena + used);
	used += sizeof *h + (n + 15 & -16);
	h->size = n;
	return h + 1;
}

INLINED void give(void *block) {
	struct header *h = (struct header *)block - 1;
	if (block && h->size) h->next = spare, spare = h;
}

__attribute__((noipa, noinline)) void *malloc(size_t n) { return take(n); }
__attribute__((noipa, noinline)) void free(void *block) { give(block); }

// These only look at the allocator's state, or set it.
static OPAQUE void statistics(void) { printf("%d\n", used < sizeof arena && spare != (void *)1); }
static OPAQUE void reset(void) { spare = 0; }

static void uses(void) {
	reset(), statistics();
#if INLINE == 1
	free(take(8));
#elif INLINE == 2
	give(malloc(8));
#endif
	printf("%d\n", touch());
}

MAIN(CASE(uses))
