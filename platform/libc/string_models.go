package libc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"

	"hoist/x86"
)

// A sample is the arguments of one call: two strings in a buffer, a character and a count.
type sample struct {
	memory []rune
	a, b   int // where the strings start
	c      rune
	n      int
}

func (s *sample) length(start int) int  { return slices.Index(s.memory[start:], 0) }
func (s *sample) text(start int) []rune { return s.memory[start:][:s.length(start)] }

// A model says what a function does to a sample, and what it returns.
type model struct {
	// names are those for bytes and, if there is one, for wide characters.
	names string
	// arguments are spelled by the fields of a sample. An l is a locale, and a z the size that a checked function takes.
	arguments string
	result    resultKind
	run       func(s *sample) int
}

type resultKind int

const (
	pointer resultKind = iota // an index in the memory, or -1 for null
	number
	ordering // of which only the sign counts
	equality // of which only zero counts
	ignored
)

// models is in order: a function takes the first name whose model it acts as.
var models = []model{
	{"strlen wcslen", "a", number, func(s *sample) int { return s.length(s.a) }},
	{"strnlen wcsnlen", "an", number, func(s *sample) int { return min(s.length(s.a), s.n) }},
	{"strchr wcschr", "ac", pointer, func(s *sample) int { return s.first(s.length(s.a) + 1) }},
	{"strchrnul wcschrnul", "ac", pointer, func(s *sample) int { return cmp.Or(s.first(s.length(s.a))+1, s.a+s.length(s.a)+1) - 1 }},
	{"strrchr wcsrchr", "ac", pointer, func(s *sample) int { return s.last(s.length(s.a) + 1) }},
	{"memchr wmemchr", "acn", pointer, func(s *sample) int { return s.first(s.n) }},
	{"memrchr", "acn", pointer, func(s *sample) int { return s.last(s.n) }},
	{"rawmemchr", "ac", pointer, func(s *sample) int { return s.first(len(s.memory) - s.a) }},

	{"strcmp wcscmp", "ab", ordering, func(s *sample) int { return slices.Compare(s.text(s.a), s.text(s.b)) }},
	{"strncmp wcsncmp", "abn", ordering, func(s *sample) int { return slices.Compare(s.prefix(s.a), s.prefix(s.b)) }},
	{"memcmp wmemcmp", "abn", ordering, compareMemory},
	{"bcmp", "abn", equality, compareMemory},
	{"strcasecmp", "ab", ordering, compareFolded},
	{"strncasecmp", "abn", ordering, compareFoldedPrefixes},
	{"strcasecmp_l", "abl", ordering, compareFolded},
	{"strncasecmp_l", "abnl", ordering, compareFoldedPrefixes},

	{"strspn", "ab", number, func(s *sample) int { return s.span(true) }},
	{"strcspn", "ab", number, func(s *sample) int { return s.span(false) }},
	{"strpbrk", "ab", pointer, func(s *sample) int { return s.at(slices.IndexFunc(s.text(s.a), s.inSet)) }},
	{"strstr", "ab", pointer, func(s *sample) int { return s.search(s.text(s.a), s.text(s.b)) }},
	{"strcasestr", "ab", pointer, func(s *sample) int { return s.search(lower(s.text(s.a)), lower(s.text(s.b))) }},

	{"strcpy wcscpy", "ab", pointer, func(s *sample) int { s.put(s.a, s.text(s.b), s.length(s.b)+1); return s.a }},
	{"stpcpy wcpcpy", "ab", pointer, func(s *sample) int { return s.put(s.a, s.text(s.b), s.length(s.b)+1) }},
	{"strncpy wcsncpy", "abn", pointer, func(s *sample) int { s.put(s.a, s.prefix(s.b), s.n); return s.a }},
	{"stpncpy wcpncpy", "abn", pointer, func(s *sample) int { return s.put(s.a, s.prefix(s.b), s.n) }},
	{"strcat wcscat", "ab", pointer, func(s *sample) int { return s.append(s.text(s.b)) }},
	{"strncat wcsncat", "abn", pointer, func(s *sample) int { return s.append(s.prefix(s.b)) }},

	// The capital stands for a source that overlaps the destination.
	{"memmove", "aBn", pointer, copyMemory},
	{"__memmove_chk", "aBnz", pointer, copyMemory},
	{"memcpy", "abn", pointer, copyMemory},
	{"__memcpy_chk", "abnz", pointer, copyMemory},
	{"mempcpy", "abn", pointer, func(s *sample) int { return copyMemory(s) + s.n }},
	{"__mempcpy_chk", "abnz", pointer, func(s *sample) int { return copyMemory(s) + s.n }},
	{"memset wmemset", "acn", pointer, setMemory},
	{"__memset_chk __wmemset_chk", "acnz", pointer, setMemory},
	{"bzero", "an", ignored, func(s *sample) int { return s.put(s.a, nil, s.n) }},
}

// at turns an index in the first string, or -1, into a pointer.
func (s *sample) at(i int) int {
	if i < 0 {
		return -1
	}
	return s.a + i
}

func (s *sample) first(n int) int { return s.at(slices.Index(s.memory[s.a:][:n], s.c)) }

func (s *sample) last(n int) int {
	for n--; n >= 0 && s.memory[s.a+n] != s.c; n-- {
	}
	return s.at(n)
}

func (s *sample) prefix(start int) []rune { return s.memory[start:][:min(s.length(start), s.n)] }

func (s *sample) inSet(c rune) bool { return slices.Contains(s.text(s.b), c) }

func (s *sample) span(inSet bool) (n int) {
	for n < s.length(s.a) && s.inSet(s.memory[s.a+n]) == inSet {
		n++
	}
	return n
}

func (s *sample) search(text, needle []rune) int {
	for i := range len(text) - len(needle) + 1 {
		if slices.Equal(text[i:][:len(needle)], needle) {
			return s.a + i
		}
	}
	return -1
}

// put fills n characters with a text and zeros, and returns the end of the text.
func (s *sample) put(start int, text []rune, n int) int {
	clear(s.memory[start:][:n])
	return start + copy(s.memory[start:], text)
}

func (s *sample) append(text []rune) int {
	s.put(s.a+s.length(s.a), text, len(text)+1)
	return s.a
}

func lower(text []rune) []rune {
	text = slices.Clone(text)
	for i, c := range text {
		if 'A' <= c && c <= 'Z' {
			text[i] += 'a' - 'A'
		}
	}
	return text
}

func compareMemory(s *sample) int { return slices.Compare(s.memory[s.a:][:s.n], s.memory[s.b:][:s.n]) }
func compareFolded(s *sample) int { return slices.Compare(lower(s.text(s.a)), lower(s.text(s.b))) }
func compareFoldedPrefixes(s *sample) int {
	return slices.Compare(lower(s.prefix(s.a)), lower(s.prefix(s.b)))
}

func copyMemory(s *sample) int {
	copy(s.memory[s.a:][:s.n], s.memory[s.b:])
	return s.a
}

func setMemory(s *sample) int {
	copy(s.memory[s.a:], slices.Repeat([]rune{s.c}, s.n))
	return s.a
}

// samples returns strings that are alike in every way that the models tell apart: equal, also past their
// ends, or but for case or one character, or one within the other. They hold every byte.
func samples() (all []sample) {
	const count, room = 96, 320
	random := rand.New(rand.NewPCG(1, 1))
	for i := range count {
		s := sample{memory: make([]rune, 3*room), a: 8 + random.IntN(32), b: room + 8 + random.IntN(32), n: random.IntN(100)}
		for j := range s.memory {
			if s.memory[j] = rune("abcABC,/ \n"[random.IntN(10)]); i%2 == 1 {
				s.memory[j] = 1 + random.Int32N(255)
			}
		}
		length := 1 + random.IntN(80)
		s.memory[s.a+length], s.c = 0, s.memory[s.a+random.IntN(2*length)]
		copy(s.memory[s.b:], s.memory[s.a:][:room/2])
		switch b, somewhere := s.memory[s.b:], random.IntN(length); i / 2 % 6 {
		case 1:
			b[length+1] ^= 3
		case 2:
			copy(b, lower(b[:length]))
		case 3:
			b[somewhere] = 1 + random.Int32N(255)
		case 4:
			copy(b, append(slices.Clone(b[somewhere:min(somewhere+3, length)]), 0))
		case 5:
			copy(b, append(lower(b[somewhere:min(somewhere+6, length)]), 0))
		}
		all = append(all, s)
	}
	// Versions are ordered in another way.
	versions := sample{memory: make([]rune, 3*room), a: 8, b: room, c: 'x', n: 4}
	copy(versions.memory[versions.a:], []rune("v9x"))
	copy(versions.memory[versions.b:], []rune("v10x"))
	return append(all, versions)
}

// A stringTrial is a model for one width of character, with what it gives for each sample.
type stringTrial struct {
	*model
	name  string
	width int
	cases []stringCase
}

type stringCase struct {
	before, after []byte
	args          []uint64
	result        int
}

// locale has room for a locale's pointers, which lead to the zeros that say that it is ASCII.
const locale, zeros = scratch + 0x4000, scratch + 0x5000

func stringTrials() (trials []stringTrial) {
	all := samples()
	for i := range models {
		for j, name := range strings.Fields(models[i].names) {
			t := stringTrial{model: &models[i], name: name, width: 1 + 3*j}
			for _, s := range all {
				t.cases = append(t.cases, t.newCase(s))
			}
			trials = append(trials, t)
		}
	}
	return trials
}

func (t *stringTrial) newCase(s sample) (c stringCase) {
	if s.memory = slices.Clone(s.memory); strings.Contains(t.arguments, "B") {
		s.b = s.a + s.n%16 - 8
	}
	values := map[rune]uint64{'a': t.address(s.a), 'b': t.address(s.b), 'c': uint64(s.c), 'n': uint64(s.n), 'l': locale, 'z': 1 << 20}
	for _, letter := range strings.ToLower(t.arguments) {
		c.args = append(c.args, values[letter])
	}
	c.before = t.encode(s.memory)
	c.result = t.run(&s)
	c.after = t.encode(s.memory)
	return c
}

func (t *stringTrial) address(index int) uint64 { return scratch + uint64(index*t.width) }

func (t *stringTrial) encode(memory []rune) []byte {
	encoded := make([]byte, len(memory)*t.width+3)
	for i, c := range memory {
		binary.LittleEndian.PutUint32(encoded[i*t.width:], uint32(c))
	}
	return encoded
}

func (t *stringTrial) passes(started *process, code x86.Addr) bool {
	p := started.fork()
	p.Store(locale, 8, zeros)
	for i, c := range t.cases {
		p.Write(scratch, c.before)
		result := p.call(code, junk[i/12%len(junk)], c.args...)
		after := make([]byte, len(c.after))
		if p.Read(scratch, after); p.err != nil || !t.agrees(result, c.result) || !bytes.Equal(after, c.after) {
			return false
		}
	}
	return true
}

func (t *stringTrial) agrees(got uint64, want int) bool {
	switch {
	case t.result == ignored:
		return true
	case t.result == number:
		return got == uint64(want)
	case t.result == ordering:
		return cmp.Compare(int32(got), 0) == want
	case t.result == equality:
		return (int32(got) == 0) == (want == 0)
	case want < 0:
		return got == 0
	}
	return got == t.address(want)
}
