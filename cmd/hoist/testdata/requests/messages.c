#include <stdio.h>
#include <valgrind/valgrind.h>

int main(void) {
  printf("%d\n", RUNNING_ON_VALGRIND);
  printf("%d\n", VALGRIND_PRINTF("%s %d %5u|%-4d|%04x %lu %c%% %p %.2f %lld\n", "text", -3, 7u, 8, 255, 1ul << 40, 'c', (void *)0xabc, 2.5, -1ll));
  printf("%d\n", VALGRIND_PRINTF("one "));
  printf("%d\n", VALGRIND_PRINTF("line\nand <another>\n"));
  VALGRIND_PRINTF_BACKTRACE("from here\n");
  return 0;
}
