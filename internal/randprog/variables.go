package randprog

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strings"
)

//go:embed variables.h
var variablesDriver string

// VariableProgram is one C file, each of whose cases uses all of an array on the stack or in the image. Given
// the argument "faulty" in place of "correct", each goes past an end of its array. A form feed ends each one's output.
type VariableProgram struct {
	Source string
	Cases  []VariableCase
}

// A VariableCase says where an array lies, and how its error is made.
type VariableCase struct{ Storage, Shape string }

// The storages and the shapes, in the order of a table.
var (
	Storages = []string{"stack", "global", "alloca", "returned"}
	Shapes   = []string{"index", "loop", "callee", "string function", "sprintf", "system call"}
)

// NewVariableProgram writes a program with some cases of each shape in each storage.
func NewVariableProgram(seed uint64, each int) *VariableProgram {
	p, d := &VariableProgram{}, dice{rand.New(rand.NewPCG(seed, 1))}
	var source, table strings.Builder
	for _, storage := range Storages {
		for _, shape := range Shapes {
			for range each {
				c := variableCase{dice: d, VariableCase: VariableCase{storage, shape}, id: len(p.Cases)}
				source.WriteString(c.write())
				fmt.Fprintf(&table, "\t{case%d, %d},\n", c.id, pick(d, 1, 1, 1, 2, 3, 4, 8, 12))
				p.Cases = append(p.Cases, c.VariableCase)
			}
		}
	}
	p.Source = fmt.Sprintf("%s\n%sconst struct test tests[] = {\n%s\t{0},\n};\n", variablesDriver, &source, &table)
	return p
}

// A variableCase writes code for an array a of N elements of type T. With x as the excess, the code
// uses the n elements from a[from].
type variableCase struct {
	dice
	VariableCase
	id int

	element       string
	writes, below bool
	before        strings.Builder // what stands outside the case's function
}

func (c *variableCase) write() string {
	c.element, c.writes, c.below = pick(c.dice, "char", "char", "short", "int", "int", "long", "double", "struct triple"), c.chance(60), c.chance(15)
	usesText := c.Shape == "sprintf" || c.Shape == "string function" && c.chance(50)
	if usesText {
		c.element, c.writes, c.below = "char", true, false
	}
	declarations, uses := c.declare()
	bounds := "long from = 0, n = hidden(N + x);"
	if c.Storage == "returned" {
		bounds = "long from = 0, n = hidden(N);"
	} else if c.below {
		bounds = "long from = hidden(-x), n = hidden(N + x);"
	}
	statement := c.statement(usesText)
	body := fmt.Sprintf("%sstatic keep void case@(long x) {\n%s\t%s\n\t%s\n%s}\n\n", &c.before, declarations, bounds, statement, uses)
	count := pick(c.dice, 4, 5, 8, 10, 10, 16, 20, 24, 32, 50, 64, 100, 256)
	return strings.NewReplacer("@", fmt.Sprint(c.id), "T", c.element, "N", fmt.Sprint(count)).Replace(body)
}

// declare puts the array among some neighbours. It returns their declarations, and what reads them all at the end.
func (c *variableCase) declare() (declarations, uses string) {
	var setUp string
	add := func(name, declaration, size string) {
		if c.Storage == "global" {
			fmt.Fprintf(&c.before, "%s%s;\n", pick(c.dice, "", "static "), declaration)
		} else {
			declarations += "\t" + declaration + ";\n"
		}
		setUp, uses = setUp+fmt.Sprintf("\tset(%s, %s);\n", name, size), uses+fmt.Sprintf("\tuse(%s, %s);\n", name, size)
	}
	neighbours := c.IntN(4)
	place := c.IntN(neighbours + 1)
	for i := range neighbours + 1 {
		name := fmt.Sprintf("v@_%d", i)
		switch {
		case i != place && c.chance(50):
			add("&"+name, pick(c.dice, "int ", "long ", "char ")+name, "sizeof "+name)
		case i != place:
			add(name, fmt.Sprintf("%s %s[%d]", pick(c.dice, "char", "int", "long"), name, 1+c.IntN(40)), "sizeof "+name)
		case c.Storage == "alloca":
			add("a@", pick(c.dice, "T a@[hidden(N)]", "T *a@ = alloca(hidden(N) * sizeof(T))"), "N * sizeof(T)")
		case c.Storage == "returned":
			// The array lies well below whatever the case calls next.
			c.before.WriteString("static keep void deep@(void) { T local[N]; set(local, sizeof local); }\n" +
				"static keep T *gone@(void) { char above[4000]; set(above, sizeof above); deep@(); return escaped; }\n")
			add("kept", "T kept[N]", "sizeof kept")
		default:
			add("a@", "T a@[N]", "sizeof a@")
		}
	}
	if c.Storage == "returned" {
		setUp += "\tT *a@ = x ? gone@() : kept;\n"
	}
	return declarations + setUp, uses
}

// access reads or writes an element.
func (c *variableCase) access(element string) string {
	if c.element == "struct triple" {
		element = "(" + element + ")." + pick(c.dice, "x", "y", "z")
	}
	if c.writes {
		return element + " = (char)(n + sum);"
	}
	return "sum += (long)" + element + ";"
}

func (c *variableCase) index(array string) string {
	last := "from + n - 1"
	if c.below {
		last = "from"
	}
	return fmt.Sprintf("%s i = hidden(%s); %s", pick(c.dice, "int", "long"), last, c.access(array+"[i]"))
}

func (c *variableCase) loop(array string) string {
	counter := pick(c.dice, "int", "long")
	switch c.IntN(5) {
	case 0:
		return fmt.Sprintf("for (%s i = from + n - 1; i >= from; i--) %s", counter, c.access(array+"[i]"))
	case 1:
		return fmt.Sprintf("for (T *p = %s + from, *end = p + n; p != end; p++) %s", array, c.access("*p"))
	case 2:
		return fmt.Sprintf("T *p = %s + from; for (const char *s = letters(n); *s; s++) %s", array, c.access("*p++"))
	}
	return fmt.Sprintf("for (%s i = from; i < from + n; i++) %s", counter, c.access(array+"[i]"))
}

func (c *variableCase) statement(usesText bool) string {
	const span = "a@ + from, n * sizeof(T)"
	switch shape := c.Shape; {
	case shape == "index":
		return c.index("a@")
	case shape == "loop":
		return c.loop("a@")
	case shape == "callee":
		body := pick(c.dice, c.loop, c.loop, c.index)("q")
		fmt.Fprintf(&c.before, "keep void callee@(T *q, long from, long n) { %s }\n", body)
		return "callee@(a@, from, n);"
	case shape == "sprintf":
		return pick(c.dice, `sum += sprintf(a@, "%s.", letters(n - 2));`, `sum += sprintf(a@, "%d:%s", (int)n % 10, letters(n - 3));`,
			`sum += snprintf(a@, 1000, "<%.*s>", (int)n - 3, text);`)
	case usesText:
		return pick(c.dice, "strcpy(a@, letters(n - 1));", "strncpy(a@, text, n);", `strcpy(a@, letters(2)); strcat(a@, letters(n - 3));`,
			`a@[0] = 0; strncat(a@, text, n - 1);`)
	case shape == "system call" && c.writes:
		return "sum += read(zeroes, " + span + ");"
	case shape == "system call":
		return "sum += write(sink, " + span + ");"
	case c.writes:
		return pick(c.dice, "memcpy(a@ + from, text, n * sizeof(T));", "memmove(a@ + from, text, n * sizeof(T));", "memset(a@ + from, 1, n * sizeof(T));")
	}
	return pick(c.dice, "memcpy(text, "+span+"); use(text, 8);", "sum += !memchr(a@ + from, 1, n * sizeof(T));")
}
