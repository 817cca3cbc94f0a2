// With an argument, audit reads one field past a record.
#include <stdio.h>
#include <stdlib.h>

#define OPAQUE __attribute__((noipa))

OPAQUE void credit(long *record, long n) { record[0] += n, record[1] += 2 * n; }
OPAQUE void debit(long *record, long n) { record[2] -= n, record[0] -= 1; }
OPAQUE long balance(long *record) { return record[0] + record[1] + record[2]; }
OPAQUE long audit(long *record) { return record[0] * record[1] ^ record[2]; }

int main(int argc, char **argv) {
	long *record = calloc(3, sizeof *record);
	credit(record, 5), debit(record, 3);
	printf("%ld\n", balance(record));
	audit(record + (argc > 1));
}
