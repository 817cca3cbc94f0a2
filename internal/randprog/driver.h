/* The start of every generated program. Each argument is one case, and runs in a child of its own.
 *
 * With TRACE defined, the buffers are endless and a case prints which of their bytes it used.
 * Otherwise the case says how large each is, and prints a checksum. */

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef double f64;
struct record { u64 key; u32 count; u16 tag; u8 low, high; u64 next; };

typedef u8 loose_u8;
typedef u16 __attribute__((aligned(1))) loose_u16;
typedef u32 __attribute__((aligned(1))) loose_u32;
typedef u64 __attribute__((aligned(1))) loose_u64;
typedef f64 __attribute__((aligned(1))) loose_f64;
struct __attribute__((packed)) loose_record { u8 low; u64 key; u32 count; u16 tag; u64 next; u8 high; };

/* The headers would let the compiler see through the planted errors. */
void *malloc(u64), free(void *), _exit(int);
void *memcpy(void *, const void *, u64), *memmove(void *, const void *, u64), *memset(void *, int, u64);
int dprintf(int, const char *, ...), fork(void), wait(int *), dup2(int, int);
long strtol(const char *, char **, int);

#define OPAQUE __attribute__((noinline))
#define BARRIER() __asm__ volatile("" ::: "memory")

enum { BUFFERS = 3, POISON = 0xf5 };
enum { RANDOM, ALL_POISON, SOME_POISON, SMALL };

/* A buffer has the bytes from lo up to hi, counted from where the kernel's pointer leads. */
static struct buffer { long lo, hi, freed_at; u8 *block; } buffers[BUFFERS];
static long fill, seed, slip, ticks;
u8 global[256];

static u8 content(int buffer, long offset) {
	u64 x = (seed * 4099 + offset * 3 + buffer + 1) * 0x9e3779b97f4a7c15;
	x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 >> 40;
	if (fill == ALL_POISON || (fill == SOME_POISON && (x >> 8) % 4 == 0))
		return POISON;
	return fill == SMALL ? x % 8 == 0 : x;
}

#ifdef TRACE
enum { ROOM = 1 << 22 };
static u8 arena[BUFFERS][2 * ROOM];
/* The object is what the compiler may assume to exist, such as the rest of a structure. */
static struct use { long lo, hi, object_lo, object_hi, last_tick, seen; } uses[BUFFERS];
static long slips;

static void *trace(void *object, long object_size, long offset, long size) {
	u64 place = (u64)object - (u64)arena;
	if (place >= sizeof arena || size == 0)
		return (u8 *)object + offset;
	int b = place / (2 * ROOM);
	long at = place % (2 * ROOM) - ROOM;
	struct use *u = &uses[b];
	if (!u->seen)
		*u = (struct use){at + offset, at + offset, at, at, 0, 1};
	for (; u->object_lo > at; u->object_lo--)
		arena[b][ROOM + u->object_lo - 1] = content(b, u->object_lo - 1);
	for (; u->object_hi < at + object_size; u->object_hi++)
		arena[b][ROOM + u->object_hi] = content(b, u->object_hi);
	if (u->lo > at + offset)
		u->lo = at + offset;
	if (u->hi < at + offset + size)
		u->hi = at + offset + size;
	u->last_tick = ticks;
	return (u8 *)object + offset;
}

#define BYTES(p, size) trace(p, size, 0, size)
#define FIELD(T, p, i, f) \
	(*(__typeof__(((T *)0)->f) *)trace((T *)(p) + (i), sizeof(T), __builtin_offsetof(T, f), sizeof(((T *)0)->f)))
#define AT(T, p, i) (*(T *)BYTES((T *)(p) + (i), sizeof(T)))
#define SLIP(n) (slips |= 1 << (n), 0)
#else
#define BYTES(p, size) (p)
#define FIELD(T, p, i, f) (((T *)(p))[i].f)
#define AT(T, p, i) (((T *)(p))[i])
#define SLIP(n) (slip == (n))
#endif

/* tick frees the buffers whose time has come. */
OPAQUE void tick(void) {
	ticks++;
	for (struct buffer *b = buffers; b < buffers + BUFFERS; b++)
		if (b->block && b->freed_at == ticks) {
			free(b->block);
			b->block = 0;
		}
}

OPAQUE void forward_tick(void) { tick(); }
void (*volatile indirect_tick)(void) = tick;
OPAQUE u64 harmless(u64 x) { return x * 33 + global[x % 256]++; }
OPAQUE u64 peek(u8 *p, long i) { return AT(u8, p, i); }

/* A kernel may have another thread make a tick, and wait for that by plain loads alone. */
int pthread_create(u64 *, void *, void *(*)(void *), void *), usleep(unsigned);
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
long pending;

static void *ticker(void *unused) {
	for (;; usleep(50))
		if (LOAD(pending)) {
			tick();
			STORE(pending, 0);
		}
}

OPAQUE void start_ticker(void) {
	static u64 thread;
	if (!thread)
		pthread_create(&thread, 0, ticker, 0);
}

#define ASK_FOR_TICK() STORE(pending, 1)
OPAQUE int ticked(void) { return !LOAD(pending); }
OPAQUE int forward_ticked(void) { return ticked(); }
int (*volatile indirect_ticked)(void) = ticked;
OPAQUE int differs(long *flag, long from) { return LOAD(*flag) != from; }
OPAQUE void await_tick(void) { while (!forward_ticked()); }

/* digits writes x backwards from end, and returns where it starts. */
OPAQUE u8 *digits(u8 *end, u64 x) {
	do
		*--end = '0' + x % 10;
	while (x /= 10);
	__asm__ volatile("" : "+r"(end));
	return end;
}

typedef u64 kernel(u8 *a, u8 *b, u8 *c, int n, long m, u64 key);
extern kernel *kernels[];

static void run(char *text) {
	long which, n, m, key, *fields[] = {&which, &n, &m, &key, &fill, &seed, &slip};
	for (int i = 0; i < sizeof fields / sizeof *fields; i++)
		*fields[i] = strtol(text, &text, 10);
	u8 *p[BUFFERS];
	for (int i = 0; i < BUFFERS; i++) {
#ifdef TRACE
		p[i] = arena[i] + ROOM;
#else
		struct buffer *b = &buffers[i];
		b->lo = strtol(text, &text, 10);
		b->hi = strtol(text, &text, 10);
		b->freed_at = strtol(text, &text, 10);
		b->block = malloc(b->hi - b->lo);
		p[i] = b->block - b->lo;
		for (long at = b->lo; at < b->hi; at++)
			p[i][at] = content(i, at);
#endif
	}
	tick();
	u64 sum = kernels[which](p[0], p[1], p[2], n, m, key);
#ifdef TRACE
	for (struct use *u = uses; u < uses + BUFFERS; u++)
		dprintf(1, "%ld %ld %ld %ld %ld ", u->lo, u->hi, u->object_lo, u->object_hi, u->last_tick);
	dprintf(1, "%ld\n", slips);
#else
	for (struct buffer *b = buffers; b < buffers + BUFFERS; b++)
		for (long at = 0; b->block && at < b->hi - b->lo; at++)
			sum = sum * 31 + b->block[at];
	dprintf(1, "%lx\n", sum);
#endif
}

int main(int argc, char **argv) {
	dup2(1, 2);
	for (int i = 1, status = -1; i < argc; i++) {
		if (fork() == 0) {
			run(argv[i]);
			_exit(0);
		}
		wait(&status);
		dprintf(1, "status %d\n\f", status);
	}
}
