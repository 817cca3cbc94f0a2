package leak

import "hoist/translate/rt/sys"

// Kind says how a block can be reached from the roots.
type Kind uint8

// The kinds, as Valgrind defines them.
const (
	Definite   Kind = iota // by no pointer, unless from a cycle that it leads
	Indirect               // only from a lost block
	Possible               // only through a pointer to the middle of a block
	Reachable              // through pointers to the starts of blocks
	Suppressed             // a suppression matches it, or the lost block that leads to it
	KindCount
)

// Kinds is a set of kinds.
type Kinds uint8

// Common sets.
const (
	Lost Kinds = 1<<Definite | 1<<Indirect
	All  Kinds = 1<<Suppressed - 1
)

// Has reports whether k is in the set.
func (s Kinds) Has(k Kind) bool { return s>>k&1 != 0 }

var kindNames = [...]string{Definite: "definite", Indirect: "indirect", Possible: "possible", Reachable: "reachable"}

// Name returns the name in Valgrind's options of a kind that is in All.
func (k Kind) Name() string { return kindNames[k] }

// ParseKinds reads "all", "none" or a list of names with commas between them.
func ParseKinds(list string) (set Kinds, ok bool) {
	switch list {
	case "all":
		return All, true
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
