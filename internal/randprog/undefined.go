package randprog

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// undefinedDriver runs each kernel with several choices of the fields that are written, and prints
// for each a 1 if the checker has counted an error.
const undefinedDriver = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>
#define OPAQUE __attribute__((noinline)) static
#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")
struct small { char c; int i; };
struct record { char c; long l; short s; double d; unsigned x : 3, y : 7, z : 1; struct small part; float f; int a[9]; };
static volatile size_t whole = sizeof(struct record);
static volatile int count = 9, sink;
OPAQUE void note(void) { sink++; }
OPAQUE long same(long x) { note(); return x; }
OPAQUE long seventh(long a, long b, long c, long d, long e, long f, long g) { return g; }
OPAQUE double halved(double x) { return x / 2; }
OPAQUE struct small swapped(struct small s) { return (struct small){s.i, s.c}; }
OPAQUE struct record passed(struct record r) { return r; }
OPAQUE void write(struct record *r, unsigned fields) {
	if (fields & 1) r->c = 1;
	if (fields & 2) r->l = 2;
	if (fields & 4) r->s = 3;
	if (fields & 8) r->d = 4;
	if (fields & 16) r->x = 5;
	if (fields & 32) r->y = 6, r->z = 1;
	if (fields & 64) r->part.c = 7;
	if (fields & 128) r->part.i = 8;
	if (fields & 256) r->f = 9;
	for (int i = 0; i < count; i++) if (fields >> (9 + i / 4) & 1) r->a[i] = i;
}
typedef void kernel(unsigned p, unsigned q, unsigned r);
extern kernel *kernels[];
static unsigned draw(void) { return rand() | rand() | (rand() & 1 ? rand() : 0); }
int main(int argc, char **argv) {
	for (kernel **k = kernels; *k; k++, puts(""))
		for (int n = atoi(argv[1]); n > 0; n--) {
			unsigned before = VALGRIND_COUNT_ERRORS;
			(*k)(draw(), draw(), draw());
			putchar('0' + (VALGRIND_COUNT_ERRORS != before));
		}
}
`

// NewUndefined writes a program whose kernels move the fields of partly written records, padding
// included, and then branch on the lowest bit of one. Its argument is the number of cases for each
// kernel. Every operation is one that Valgrind follows exactly in that bit.
func NewUndefined(seed uint64, kernels int, avx2 bool) *Program {
	p := &Program{dice: dice{rand.New(rand.NewPCG(seed, 1))}}
	p.chooseCompiler(seed, avx2)
	var source, table strings.Builder
	source.WriteString(undefinedDriver)
	for i := range kernels {
		fmt.Fprintf(&source, "static void kernel%d(unsigned fp, unsigned fq, unsigned fr) {\n", i)
		for _, name := range records {
			fmt.Fprintf(&source, "\t"+pick(p.dice,
				"struct record %[1]s0, *%[1]s = &%[1]s0;", "struct record *%s = malloc(whole);", "struct record *%s = __builtin_alloca(whole);",
				"struct record *%s = realloc(calloc(1, 16), whole);",
			)+"\n", name)
			fmt.Fprintf(&source, "\twrite(%s, f%[1]s);\n", name)
		}
		for range 2 + p.IntN(12) {
			source.WriteString("\t" + p.move() + "\n")
		}
		fmt.Fprintf(&source, "\tif (%s & 1) note();\n\tKEEP(p); KEEP(q); KEEP(r);\n}\n", p.integerField())
		fmt.Fprintf(&table, "kernel%d, ", i)
	}
	p.Source = fmt.Sprintf("%skernel *kernels[] = {%s0};\n", &source, &table)
	return p
}

var records = []string{"p", "q", "r"}

func (d dice) integerField() string {
	return pick(d, records...) + "->" + pick(d, "c", "l", "s", "x", "y", "z", "part.c", "part.i", fmt.Sprintf("a[%d]", d.IntN(9)))
}

func (d dice) move() string {
	first := d.IntN(len(records))
	to, from := records[first], records[(first+1+d.IntN(2))%len(records)]
	x, y, z := d.integerField(), d.integerField(), d.integerField()
	return pick(d,
		fmt.Sprintf("%s = %s;", x, y),
		fmt.Sprintf("%s = (unsigned long)%s %s %s;", x, y, pick(d, "+", "-", "^"), strings.Replace(z, z[:1], map[byte]string{'p': "q", 'q': "r", 'r': "p"}[y[0]], 1)),
		fmt.Sprintf("%s = same(%s);", x, y),
		fmt.Sprintf("{ long held = %s; note(); %s = held; }", y, x),
		fmt.Sprintf("%s = seventh(%s, 1, 2, 3, 4, 5, %s);", x, y, z),
		fmt.Sprintf("%s->d = halved(%s->f);", to, from),
		fmt.Sprintf("%s->f = %s->d * 3;", to, from),
		fmt.Sprintf("%s = (long)%s->%s;", x, from, pick(d, "d", "f")),
		fmt.Sprintf("%s->part = %s->part;", to, from),
		fmt.Sprintf("%s->part = swapped(%s->part);", to, from),
		fmt.Sprintf("*%s = %s;", to, pick(d, "*"+from, "passed(*"+from+")")),
		fmt.Sprintf("memmove(%s, %s, whole);", to, from),
		fmt.Sprintf("for (int i = 0, n = count; i < n; i++) %s->a[i] %s %s->a[i];", to, pick(d, "=", "+="), from),
		fmt.Sprintf("KEEP(%s);", to),
	)
}
