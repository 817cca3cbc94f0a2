// A target for a fuzzer. After an exclamation mark, a letter chooses an error that does not crash natively.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

char table[16], after[64];
volatile int sink;
char *kept[2];

__attribute__((noipa)) static char *get(size_t size) { return malloc(size); }
__attribute__((noipa)) static void put(char *block) { free(block); }
__attribute__((noipa)) static int identity(int n) { return n; }

__attribute__((noipa)) static int in_frame(size_t size)
{
    char small[20];
    memset(small, 1, size);
    return small[identity(0)];
}

__attribute__((noipa)) static void on_unset_local(void)
{
    int values[8];
    values[identity(0)] = 1;
    if (values[identity(5)])
        sink++;
}

// Its caller cannot use the result, which is undefined.
__attribute__((noipa)) int parse(const char *data, size_t size)
{
    char *block = get(24), *medium = get(40000), *unset = get(8);
    memset(block, 1, 24);
    switch (size == 2 && data[0] == '!' ? data[1] : 0) {
    case 'o': block[24] = 0; break;
    case 'u': put(block), sink = block[0], block = NULL; break;
    case 'd': put(block); break;
    case 'm': put(medium), sink = medium[30000], medium = NULL; break;
    case 's': sink = in_frame(21); break;
    case 'g': table[identity(16)] = 0; break;
    case 'a': sink = *(int *)(block + identity(1)); break;
    case 'v': if (*unset) sink++; break;
    case 'w': on_unset_local(); break;
    case 'c': write(-1, unset, 8); break;
    case 'k': if (fork() == 0) block[24] = 0, _exit(0); wait(NULL); break;
    case 'l': block = NULL; break;
    }
    int result = *(int *)unset;
    put(block), put(medium), put(unset);
    return result;
}

int main(void)
{
    static int runs;
    char data[64];
    if (runs++ > 0)
        abort();
    // The edges depend on addresses, as they do in a hash table of pointers.
    size_t hash = (size_t)(kept[0] = get(100)) + 3 * (size_t)(kept[1] = get(3000)) + 5 * (size_t)mmap(0, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t n = hash % 251; n > 0; n--)
        sink++;
    parse(data, read(0, data, sizeof data));
    return 0;
}
