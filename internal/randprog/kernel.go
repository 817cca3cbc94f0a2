package randprog

import (
	"fmt"
	"strings"
)

// A kernel writes one function of the buffers a, b and c, the sizes n and m, and a key.
//
// The compiler must not be able to drop or narrow an access, or a planted error might not happen.
// So every load counts in full towards the result, and a store that overwrites follows a barrier.
type kernel struct {
	dice
	out   *strings.Builder
	loose bool // its accesses may be misaligned

	indent   int
	names    int
	element  string   // the type that most accesses have
	counters []string // of the enclosing loops, innermost last; none is ever negative
	pointers []string // that the enclosing loops step
	depth    int      // of loops
}

func (k *kernel) write(number int) {
	k.element = k.anyType()
	k.out.WriteByte('\n')
	k.block(fmt.Sprintf("u64 kernel%d(u8 *a, u8 *b, u8 *c, int n, long m, u64 key)", number), func() {
		k.line("u64 s = 0;")
		k.line("f64 f = 0;")
		for range 1 + k.IntN(3) {
			pick(k.dice, k.loop, k.loop, k.loop, k.loop, k.loop, k.denseLoop, k.carryLoop, k.straightLine, k.wait)()
		}
		k.line("return s + (f > 1);")
	})
}

func (k *kernel) line(format string, args ...any) {
	fmt.Fprintf(k.out, "%s%s\n", strings.Repeat("\t", k.indent), fmt.Sprintf(format, args...))
}

func (k *kernel) block(head string, body func()) {
	k.line("%s", strings.TrimSpace(head+" {"))
	k.indent++
	body()
	k.indent--
	k.line("}")
}

func (k *kernel) newName(prefix string) string {
	k.names++
	return fmt.Sprint(prefix, k.names)
}

func (k *kernel) qualified(name string) string {
	if k.loose {
		return "loose_" + name
	}
	return name
}

func (k *kernel) anyType() string {
	return k.qualified(pick(k.dice, "u8", "u16", "u32", "u32", "u64", "u64"))
}

func (k *kernel) buffer() string { return pick(k.dice, "a", "b", "c") }

// twoBuffers returns different buffers.
func (k *kernel) twoBuffers() (string, string) {
	names := []string{"a", "b", "c"}
	order := k.Perm(len(names))
	return names[order[0]], names[order[1]]
}

// index returns an expression in the counters, which is most often affine.
func (k *kernel) index() string {
	if len(k.counters) == 0 || k.chance(10) {
		return pick(k.dice, "0", "1", "2", "3", "5", "-1", "m", "m + 1", "n")
	}
	i, outer := k.counters[len(k.counters)-1], pick(k.dice, k.counters...)
	return strings.NewReplacer("I", i, "J", outer).Replace(pick(k.dice,
		"I", "I", "I", "I", "I + 1", "I + 3", "(long)I - 1", "2 * I", "2 * I + 1", "3 * I", "I * m", "I * (int)m",
		"(long)n - (long)I", "-(long)I", "J", "J * n + I", "I * m + J", "J + I", "I / 2", "I & 7", "I % 5"))
}

// place returns an integer in one of the buffers.
func (k *kernel) place() string {
	switch {
	case len(k.pointers) > 0 && k.chance(60):
		return fmt.Sprintf("AT(%s, %s, %d)", k.element, pick(k.dice, k.pointers...), pick(k.dice, 0, 0, 0, 1, -1))
	case k.chance(15):
		return k.field(k.buffer(), k.index())
	case k.loose && k.chance(30):
		return fmt.Sprintf("AT(%s, %s + (%s), 0)", k.anyType(), k.buffer(), k.index())
	case k.chance(20):
		return fmt.Sprintf("AT(%s, %s, %s)", k.anyType(), k.buffer(), k.index())
	}
	return fmt.Sprintf("AT(%s, %s, %s)", k.element, k.buffer(), k.index())
}

func (k *kernel) field(buffer, index string) string {
	return fmt.Sprintf("FIELD(struct %s, %s, %s, %s)", k.qualified("record"), buffer, index, pick(k.dice, "key", "count", "tag", "low", "high", "next"))
}

func (k *kernel) condition() string {
	if len(k.counters) > 0 && k.chance(40) {
		return pick(k.dice, k.counters...) + pick(k.dice, " > 0", " & 1", " + 1 < n", " == m", " > m")
	}
	if k.chance(20) {
		return pick(k.dice, "m & 1", "n > 9", "key > 1")
	}
	return k.place() + pick(k.dice, " > key", " == key", " != key")
}
