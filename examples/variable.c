// A name that is too long for its variable.
#include <stdio.h>
#include <string.h>

static void greet(const char *who)
{
    char name[8];
    strcpy(name, who);
    printf("Hello, %s\n", name);
}

int main(int argc, char **argv)
{
    greet(argc > 1 ? argv[1] : "world");
    return 0;
}
