// Package objects finds where the variables of an image and of its stack frames begin and end.
//
// It takes an image and its debug files. It gives a Map: the globals, and for each function a Frame. An
// object is never smaller than what a correct program may reach from it, so in doubt it is widened.
package objects

import (
	"cmp"
	"slices"

	"hoist/abi"
	"hoist/x86/debuginfo"
	"hoist/x86/image"
)

// A Source is the best evidence of its objects that an image has.
type Source uint8

// The sources.
const (
	Stripped Source = iota // canaries, saved registers, exported variables and the end of the data
	Symbols                // also the size of each global
	DWARF                  // also each variable on the stack
)

func (s Source) String() string {
	return [...]string{"canaries, saved registers and the end of the data", "symbols, canaries and saved registers", "DWARF"}[s]
}

// A Map holds the objects of one image. It is safe for concurrent use.
type Map struct {
	Source  Source
	Globals List
	// Data holds the sections of variables, which an access that starts there does not leave. It may be empty.
	Data image.Range

	variables *debuginfo.Variables // nil without DWARF
}

// A List is some objects by address, and their names.
type List struct {
	Objects []abi.Object
	Names   []Names
}

// Names tell a user which variable an object is.
type Names struct{ Variable, Function, File string }

// RegionAt returns the region that holds a place.
func (l *List) RegionAt(at int64) abi.Region { return abi.RegionAt(l.Objects, at) }

// Read finds an image's objects, with the separate debug files that lie beside it or in the system's folder.
func Read(img *image.Image) *Map {
	module := debuginfo.OpenImage(img.Path, img.Raw, debuginfo.SystemDir)
	defer module.Close()
	m := &Map{variables: module.ReadVariables()}
	symbols := module.Variables()
	switch {
	case m.variables != nil:
		m.Source = DWARF
	case len(symbols) > 0:
		m.Source = Symbols
	}
	m.findGlobals(img, symbols)
	return m
}

// A piece is a variable that may yet be merged with others.
type piece struct {
	abi.Object
	Names
	// certain is set if nothing that lies before the piece runs on into it.
	certain bool
	// exact is set if nothing larger shares its place.
	exact bool
}

func newPiece(start int64, v *debuginfo.Variable) piece {
	kind := [...]abi.ObjectKind{debuginfo.Record: abi.Record, debuginfo.Array: abi.Array, debuginfo.Scalar: abi.Scalar, debuginfo.Pointer: abi.Scalar}[v.Shape]
	return piece{
		Object: abi.Object{Start: start, Size: uint32(v.Size), Reach: uint32(max(v.Size, 1)), Kind: kind, Line: uint32(v.Line)},
		Names:  Names{v.Name, v.Function, v.File},
	}
}

// merge sorts pieces, makes one of those that overlap, and drops what is not certain. The largest gives the name.
func merge(pieces []piece) (merged []piece) {
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.Size, a.Size)) })
	for _, p := range pieces {
		if len(merged) == 0 || merged[len(merged)-1].End() <= p.Start {
			merged = append(merged, p)
			continue
		}
		last := &merged[len(merged)-1]
		last.Reach = uint32(max(last.End(), p.End()) - last.Start)
		last.certain, last.exact = last.certain || p.certain && p.Start == last.Start, last.exact && p.exact
		if last.Kind != p.Kind {
			last.Kind = abi.Record
		}
	}
	return slices.DeleteFunc(merged, func(p piece) bool { return !p.certain })
}

func listOf(pieces []piece) (l List) {
	for _, p := range pieces {
		l.Objects, l.Names = append(l.Objects, p.Object), append(l.Names, p.Names)
	}
	return l
}
