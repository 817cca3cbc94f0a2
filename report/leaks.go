package report

import (
	"hoist/internal/sys"
)

// LeakKind says how a block can be reached from the roots.
type LeakKind uint8

// The kinds, as Valgrind defines them.
const (
	Definite   LeakKind = iota // by no pointer, unless from a cycle that it leads
	Indirect                   // only from a lost block
	Possible                   // only through a pointer to the middle of a block
	Reachable                  // through pointers to the starts of blocks
	Suppressed                 // a suppression matches it, or the lost block that leads to it
	LeakKindCount
)

// LeakKinds is a set of kinds.
type LeakKinds uint8

// Common sets.
const (
	Lost     LeakKinds = 1<<Definite | 1<<Indirect
	AllLeaks LeakKinds = 1<<Suppressed - 1
)

// Has reports whether k is in the set.
func (s LeakKinds) Has(k LeakKind) bool { return s>>k&1 != 0 }

var leakKindNames = [...]string{Definite: "definite", Indirect: "indirect", Possible: "possible", Reachable: "reachable"}

// Name returns the name in Valgrind's options of a kind that is in AllLeaks.
func (k LeakKind) Name() string { return leakKindNames[k] }

// ParseLeakKinds reads "all", "none" or a list of names with commas between them.
func ParseLeakKinds(list string) (set LeakKinds, ok bool) {
	switch list {
	case "all":
		return AllLeaks, true
	case "none":
		return 0, true
	}
	for more := true; more; {
		var name string
		name, list, more = sys.Cut(list, ',')
		k := Definite
		for k < Suppressed && k.Name() != sys.Trim(name) {
			k++
		}
		if k == Suppressed {
			return 0, false
		}
		set |= 1 << k
	}
	return set, true
}

// Kind returns the kind of report for a kind that is in AllLeaks.
func (k LeakKind) Kind() Kind { return DirectLeak + Kind(k) }

// A Total counts blocks.
type Total struct{ Bytes, Blocks uintptr }

// Add adds other to t.
func (t *Total) Add(other Total) { t.Bytes, t.Blocks = t.Bytes+other.Bytes, t.Blocks+other.Blocks }
