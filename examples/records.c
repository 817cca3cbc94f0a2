// Prints the name in a file of records. The name overflows its block, by too little to crash.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int parse(const unsigned char *data, size_t size)
{
    if (size < 10 || memcmp(data, "RECORDS1", 8) != 0)
        return 1;
    size_t length = size - 8;
    char *name = malloc(length);
    memcpy(name, data + 8, length);
    name[length] = 0; // one byte too far
    puts(name);
    free(name);
    return 0;
}

int main(int argc, char **argv)
{
    unsigned char data[512];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
    return file ? parse(data, fread(data, 1, sizeof data, file)) : 2;
}
