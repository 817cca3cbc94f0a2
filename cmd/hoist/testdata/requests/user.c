// Uses library.c's blocks, and makes no request itself. The argument chooses an error.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  void *library = dlopen(argc > 2 ? argv[2] : 0, RTLD_NOW);
  char *(*take)(unsigned long) = dlsym(library, "take"), (*peek)(char *) = dlsym(library, "peek");
  void (*give)(char *) = dlsym(library, "give");
  char *volatile p = take(5), *volatile q = take(40);
  volatile int length = 5;
  switch (argv[1][0]) {
  case 'o': length++; break;
  case 'f': give(p); break;
  case 'd': give(q); break;
  case 'c': strcpy(p, argv[1]); break;
  case 'p': peek(p + 5); break;
  case 'l': q = take(7); break;
  }
  for (int i = 0, n = length; i < n; i++) p[i] = i * 3;
  give(p), give(q);
  p = q = 0;
  puts("done");
  return 0;
}
