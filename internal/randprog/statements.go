package randprog

import (
	"fmt"
	"strings"
)

const maxIndent = 5

func (k *kernel) straightLine() {
	for range 2 + k.IntN(5) {
		k.statement()
	}
}

func (k *kernel) statement() {
	switch roll := k.IntN(100); {
	case roll < 58 || k.indent >= maxIndent:
		k.access()
	case roll < 72:
		k.branch()
	case roll < 80 && k.depth > 0:
		k.line("if (%s) { s++; %s; }", k.condition(), pick(k.dice, "break", "break", "continue", "return s + (f > 1)"))
	case roll < 90:
		k.call()
	default:
		pick(k.dice, k.copyBytes, k.copyBytes, k.freshBlock, k.eitherBuffer, k.stackDistance, k.jumpTable)()
	}
}

func (k *kernel) access() {
	switch k.IntN(10) {
	case 0, 1:
		k.line("%s += key + 1;", k.place())
	case 2:
		k.line("BARRIER();")
		k.line("%s = s;", k.place())
	case 3:
		k.line("s = s * 3 + %s;", k.place())
	case 4:
		k.line("s += AT(%s, %s, AT(u8, %s, %s)%s);", k.element, k.buffer(), k.buffer(), k.index(), pick(k.dice, "", " & 15", " >> 3"))
	case 5:
		buffer, index := k.buffer(), k.index()
		for range 2 + k.IntN(3) {
			k.line("s += %s;", k.field(buffer, index))
		}
	case 6:
		k.line("f += AT(%s, %s, %s);", k.qualified("f64"), k.buffer(), k.index())
	default:
		k.line("s += %s;", k.place())
	}
}

// branch may repeat an access before, within or after its arms, which makes it partly redundant.
func (k *kernel) branch() {
	place := k.place()
	repeat := func() {
		if k.chance(40) {
			k.line("BARRIER();")
			k.line("s += %s;", place)
		}
	}
	arm := func() {
		k.line("s += %d;", k.names+1)
		k.names++
		k.statement()
		repeat()
	}
	repeat()
	if k.block("if ("+k.condition()+")", arm); k.chance(40) {
		k.block("else", arm)
	}
	repeat()
}

func (k *kernel) jumpTable() {
	k.block("switch ((n + m) % 6)", func() {
		for label := range 5 {
			k.line("case %d: s += %d;", label, label+1)
			if k.access(); k.chance(70) {
				k.line("break;")
			}
		}
	})
}

// call uses one place on both sides of a call, so that a wrong guess about the callee shows.
func (k *kernel) call() {
	place := k.place()
	k.line("s += %s;", place)
	k.line("%s;", pick(k.dice, "tick()", "forward_tick()", "indirect_tick()", "s = harmless(s)", "s = harmless(s)",
		fmt.Sprintf("s += peek(%s, %s)", k.buffer(), k.index())))
	k.line("s += %s;", place)
}

// wait uses one place on both sides of a wait for another thread, which may free it meanwhile.
func (k *kernel) wait() {
	place := k.place()
	over := pick(k.dice, "!LOAD(pending)", "ticked()", "forward_ticked()", "indirect_ticked()", "differs(&pending, 1)")
	k.line("start_ticker();")
	k.line("s += %s;", place)
	k.line("ASK_FOR_TICK();")
	k.line("%s;", strings.NewReplacer("OVER", over, "LABEL", k.newName("l")).Replace(pick(k.dice,
		"while (!OVER)", "for (u64 tries = 1; tries && !OVER; tries++)", "await_tick()",
		"if (m & 1) goto LABEL; while (!OVER) { BARRIER(); LABEL: if (ticked()) break; }")))
	k.line("s += %s;", place)
}

func (k *kernel) copyBytes() {
	to, from := k.twoBuffers()
	size := pick(k.dice, "n", "m", "n * m", "3", "8", "24", "33", "300")
	start := func(buffer string) string { return fmt.Sprintf("BYTES(%s + (%s), %s)", buffer, k.index(), size) }
	k.line("BARRIER();")
	if k.chance(30) {
		k.line("memset(%s, key, %s);", start(to), size)
	} else {
		k.line("%s(%s, %s, %s);", pick(k.dice, "memcpy", "memcpy", "memmove"), start(to), start(from), size)
	}
	k.line("BARRIER();")
}

func (k *kernel) freshBlock() {
	q, size := k.newName("q"), 8+k.IntN(40)
	at := func(offset int) string { return fmt.Sprintf("AT(loose_u32, %s + %d, 0)", q, offset) }
	k.block("", func() {
		k.line("u8 *%s = malloc(%d);", q, size)
		k.line("%s = s;", at(0))
		k.line("%s = key;", at(size-4))
		k.line("if (SLIP(%d)) %s = 1;", slipPastEnd, at(pick(k.dice, size-3, size, -1, -4)))
		k.line("s += peek(%s, 1);", q)
		k.line("free(%s);", q)
		k.line("if (SLIP(%d)) s += %s;", slipAfterFree, at(0))
	})
}

// eitherBuffer uses a pointer that leads to the heap on only some paths.
func (k *kernel) eitherBuffer() {
	other := pick(k.dice, "global", "local")
	k.block("", func() {
		k.line("u8 local[32] = {0};")
		k.line("s += peek(global, 0) + AT(u8, %s ? %s : %s, %s)++;", k.condition(), k.buffer(), other, pick(k.dice, "3", "m", "n & 31"))
	})
}

// stackDistance indexes the heap by the distance between two addresses on the stack.
func (k *kernel) stackDistance() {
	k.block("", func() {
		k.line("u8 text[24];")
		k.line("AT(u8, %s, text + 24 - digits(text + 24, key * n)) += 1;", k.buffer())
	})
}
