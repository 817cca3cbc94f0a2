// Each comparison reads its strings by words, and has a substitute that reads only their bytes.
// The program prints the result of each call, and whether it had an error.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/valgrind.h>

#define BY_WORDS(name)                                                                   \
  __attribute__((noipa)) int name(const long *a, const long *b, int size) {              \
    long difference = *a ^ *b;                                                           \
    __asm__("test %0, %0; jz 1f; shl %%cl, %0; 1:" : "+r"(difference) : "c"(64 - 8 * size) : "cc"); \
    return difference == 0;                                                              \
  }

BY_WORDS(same)
BY_WORDS(equal_one)
BY_WORDS(elsewhere)

#define BY_BYTES(name) \
  int name(const long *a, const long *b, int size) { return memcmp(a, b, size) == 0; }

BY_BYTES(I_REPLACE_SONAME_FNNAME_ZU(NONE, same))
BY_BYTES(I_REPLACE_SONAME_FNNAME_ZZ(Za, equalZuZa))
BY_BYTES(I_REPLACE_SONAME_FNNAME_ZU(libotherZdsoZa, elsewhere))

static void show(int result) {
  static unsigned before;
  unsigned errors = VALGRIND_COUNT_ERRORS;
  printf("%d %d\n", result, errors > before);
  before = errors;
}

int main(void) {
  long *a = malloc(8), *b = malloc(8);
  int (*volatile pointer)(const long *, const long *, int) = same;
  memcpy(a, "abc", 3);
  memcpy(b, "abc", 3);
  show(same(a, b, 3));
  show(pointer(a, b, 3));
  show(equal_one(a, b, 3));
  show(elsewhere(a, b, 3));
  same(a, b, 5); // the substitute is checked
  show(0);
}
