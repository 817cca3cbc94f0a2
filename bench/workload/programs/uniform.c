// uniform BYTE ROUNDS: scans, looks up, follows and copies heap data in which every byte is BYTE.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noipa)) static
enum { size = 1 << 18, records = 4096 };

struct record {
  unsigned long id;
  unsigned count;
  unsigned short kind;
  unsigned char flags;
};

KERNEL unsigned long scan(const unsigned char *bytes, long count) {
  unsigned long hash = 0;
  for (long i = 0; i < count; i++) hash = hash * 31 + bytes[i];
  return hash;
}

KERNEL unsigned long runLength(const unsigned char *bytes) {
  const unsigned char *at = bytes;
  while (*at == *bytes) at++;
  return at - bytes;
}

KERNEL unsigned long lookUp(const unsigned *table, unsigned long count) {
  unsigned long state = 1;
  for (unsigned long i = 0; i < count; i++) state = state * 69069 + table[(state >> 20) % count];
  return state;
}

KERNEL unsigned long visit(const struct record *record) { return record->id + record->count * record->kind + record->flags; }

int main(int argc, char **argv) {
  int byte = atoi(argv[1]);
  unsigned char *data = memset(malloc(size + 1), byte, size), *copy = malloc(size);
  data[size] = ~byte;
  struct record **all = malloc(records * sizeof *all);
  for (int i = 0; i < records; i++) all[i] = memset(malloc(sizeof **all), byte, sizeof **all);
  unsigned long sum = 0;
  for (int round = atoi(argv[2]); round > 0; round--) {
    memcpy(copy, data, size);
    sum += scan(copy, size) + runLength(data) + lookUp((unsigned *)data, size / sizeof(unsigned));
    for (int i = 0; i < 16 * records; i++) sum += visit(all[i % records]);
  }
  printf("%lx\n", sum);
}
