// With NAME and PLACE, a library that says where it lies. Without them, a program that asks three.
#ifdef NAME
const char *NAME(void) { return PLACE; }
#else
#include <stdio.h>

const char *chosen(void), *lib(void), *platform(void);

int main(void) { return printf("%s %s %s\n", chosen(), lib(), platform()) < 0; }
#endif
