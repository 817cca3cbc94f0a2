/* A classic off-by-one: the copy has no room for the terminating NUL.
 * Natively it runs as if nothing were wrong. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static char *shout(const char *text)
{
    size_t length = strlen(text);
    char *copy = malloc(length);
    for (size_t i = 0; i < length; i++)
        copy[i] = text[i] & ~0x20;
    copy[length] = '\0';
    return copy;
}

int main(int argc, char **argv)
{
    char *loud = shout(argc > 1 ? argv[1] : "hello");
    puts(loud);
    free(loud);
    return 0;
}
