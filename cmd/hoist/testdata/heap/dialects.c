/* Arguments that allocators treat in different ways. It must print what it does natively. */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#define SHOW(call) (errno = 0, block = call, printf("%s: %d %d\n", #call, block != 0, !block && #call[0] == 'a' ? errno : 0), free(block))

int main(void)
{
    void *block;
    SHOW(realloc(malloc(8), 0));
    SHOW(realloc(0, 0));
    SHOW(malloc(0));
    SHOW(aligned_alloc(64, 10));
    SHOW(aligned_alloc(24, 48));
    SHOW(aligned_alloc(0, 48));
    SHOW(memalign(24, 48));
    SHOW(memalign(0, 48));
}
