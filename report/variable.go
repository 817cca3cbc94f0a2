package report

import "hoist/internal/sys"

// A Variable is what lies on the stack or in an image, nearest to a report's address. Start is 0 if there
// is none. Whatever else is not known is empty.
type Variable struct {
	Storage  Storage
	Start    sys.Addr
	Size     uintptr
	Name     string
	Function string // that it belongs to
	File     string // where it was declared
	Line     int
}

// Storage is a sort of Variable.
type Storage uint8

// The sorts.
const (
	Local Storage = iota
	Global
	Alloca     // a block of alloca, or an array of variable length
	AllocaArea // all such blocks of a frame
	Canary
	SavedRegisters
	Data // all the variables of an image
	StorageCount
)

var storages = [StorageCount]struct{ name, phrase string }{
	Local:          {"local", "variable"},
	Global:         {"global", "global variable"},
	Alloca:         {"alloca", "block of alloca"},
	AllocaArea:     {"alloca-area", "the blocks of alloca"},
	Canary:         {"canary", "the stack canary"},
	SavedRegisters: {"saved-registers", "the saved registers and return address"},
	Data:           {"data", "the writable data"},
}

// String returns the name of the sort in JSON.
func (s Storage) String() string { return storages[s].name }

// Phrase returns the words for the sort in text.
func (s Storage) Phrase() string { return storages[s].phrase }

// Position says how far an address lies "before", "inside" or "after" the variable.
func (v *Variable) Position(a sys.Addr) (distance uintptr, where string) {
	b := Block{Start: v.Start, Form: Form{Size: v.Size}}
	return b.Position(a)
}

// Variable appends where an address lies, as in "0 bytes after variable 'a' in function 'f' defined in 'f.c:3' (0x7ffc10) of size 8".
func (t Text) Variable(a sys.Addr, v *Variable) {
	const longestName = 1000
	quoted := func(words, name string) {
		if name != "" {
			t.Add(words, " '")
			t.Name(name[:min(len(name), longestName)])
			t.Add("'")
		}
	}
	distance, where := v.Position(a)
	t.number("", distance)
	if t.Add(" bytes ", where); where == "inside" {
		t.Add(" of")
	}
	t.Add(" ", v.Storage.Phrase())
	quoted("", v.Name)
	if quoted(" in function", v.Function); v.File != "" {
		t.Add(" defined in '")
		t.Name(v.File)
		t.number(":", uintptr(v.Line))
		t.Add("'")
	}
	t.address(" (", v.Start)
	t.number(") of size ", v.Size)
}
