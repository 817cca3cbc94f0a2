package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"iter"
	"path/filepath"
	"slices"
	"sync"

	"hoist/x86"
)

// A Source is a place in a function. Whatever is not known is empty.
type Source struct {
	Linkage string // the linker's name, which holds the class and the parameters, or else Name
	Name    string
	File    string
	Line    int
}

// A sourceIndex finds the compilation unit of an address. A unit is read when it is first needed.
type sourceIndex struct {
	data  *DWARF
	spans []span // sorted
}

type span struct {
	start, end uint64
	unit       func() *unit
}

type unit struct {
	directory string
	files     []*dwarf.LineFile
	lines     []line  // sorted
	scopes    []scope // each before those inside it
}

// A line is the source of the code from start to end.
type line struct {
	start, end uint64
	file       *dwarf.LineFile
	number     int
}

// A scope is a function's code, or that of a call which was inlined.
type scope struct {
	entry  *dwarf.Entry
	ranges [][2]uint64
}

func (m *Module) readSourceIndex() *sourceIndex {
	defer ignorePanic()
	data := m.dwarf()
	if data == nil {
		return nil
	}
	index := &sourceIndex{data: data}
	for _, entry := range data.roots {
		read := sync.OnceValue(func() *unit { return index.readUnit(entry) })
		ranges, _ := data.Ranges(entry)
		for _, r := range ranges {
			// The linker moves the code that it has discarded to address 0.
			if r[0] != 0 && r[0] < r[1] {
				index.spans = append(index.spans, span{r[0], r[1], read})
			}
		}
	}
	slices.SortStableFunc(index.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return index
}

func (x *sourceIndex) readUnit(root *dwarf.Entry) *unit {
	u := &unit{}
	u.directory = x.data.Text(root, dwarf.AttrCompDir)
	if lines, err := x.data.LineReader(root); err == nil && lines != nil {
		u.readLines(lines)
	}
	r := x.data.Reader()
	r.Seek(root.Offset)
	for depth := 0; ; {
		entry, err := r.Next()
		if entry == nil || err != nil {
			return u
		}
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			if ranges, _ := x.data.Ranges(entry); len(ranges) > 0 {
				u.scopes = append(u.scopes, scope{entry, ranges})
			}
		}
		if entry.Children {
			depth++
		} else if entry.Tag == 0 {
			depth--
		}
		if depth <= 0 {
			return u
		}
	}
}

func (u *unit) readLines(r *dwarf.LineReader) {
	var row dwarf.LineEntry
	last, discarded := dwarf.LineEntry{EndSequence: true}, false
	for ; r.Next(&row) == nil; last = row {
		if last.EndSequence {
			discarded = row.Address == 0
		} else if !discarded && row.Address > last.Address {
			u.lines = append(u.lines, line{last.Address, row.Address, last.File, last.Line})
		}
	}
	u.files = r.Files()
	slices.SortStableFunc(u.lines, func(a, b line) int { return cmp.Compare(a.start, b.start) })
}

// path completes a name that is relative to where the compiler ran. A relative folder there
// stands for a build's root, and the names already start from it.
func (u *unit) path(file *dwarf.LineFile) string {
	switch {
	case file == nil:
		return ""
	case filepath.IsAbs(file.Name) || !filepath.IsAbs(u.directory):
		return file.Name
	}
	return filepath.Join(u.directory, file.Name)
}

// SourceAt returns the functions at an address, innermost first.
func (m *Module) SourceAt(at x86.Addr) (frames []Source) {
	defer ignorePanic()
	index, addr := m.source(), uint64(at)
	if index == nil {
		return nil
	}
	s := lastAtMost(index.spans, addr, func(s span) uint64 { return s.start })
	if s == nil || addr >= s.end {
		return nil
	}
	u := s.unit()
	var here Source
	if l := lastAtMost(u.lines, addr, func(l line) uint64 { return l.start }); l != nil && addr < l.end {
		here.File, here.Line = u.path(l.file), l.number
	}
	for _, s := range slices.Backward(u.scopes) {
		if !slices.ContainsFunc(s.ranges, func(r [2]uint64) bool { return r[0] != 0 && r[0] <= addr && addr < r[1] }) {
			continue
		}
		if here.Linkage, here.Name = index.data.namesOf(s.entry); s.entry.Tag == dwarf.TagSubprogram {
			break
		}
		frames = append(frames, here)
		here = u.callSite(s.entry)
	}
	return append(frames, here)
}

func (u *unit) callSite(inlined *dwarf.Entry) (f Source) {
	if i, known := inlined.Val(dwarf.AttrCallFile).(int64); known && uint64(i) < uint64(len(u.files)) {
		number, _ := inlined.Val(dwarf.AttrCallLine).(int64)
		f.File, f.Line = u.path(u.files[i]), int(number)
	}
	return f
}

// origins yields a definition, its abstract instance, and the declaration of that.
func (d *DWARF) origins(entry *dwarf.Entry) iter.Seq2[*DWARF, *dwarf.Entry] {
	const maxHops = 8
	return func(yield func(*DWARF, *dwarf.Entry) bool) {
		for hops := 0; entry != nil && hops < maxHops && yield(d, entry); hops++ {
			var offset dwarf.Offset
			d, offset = d.Follow(cmp.Or(entry.AttrField(dwarf.AttrAbstractOrigin), entry.AttrField(dwarf.AttrSpecification)))
			entry = d.At(offset)
		}
	}
}

func (d *DWARF) namesOf(entry *dwarf.Entry) (linkage, name string) {
	const oldLinkageName = dwarf.Attr(0x2007)
	for d, entry := range d.origins(entry) {
		linkage = cmp.Or(linkage, d.Text(entry, dwarf.AttrLinkageName), d.Text(entry, oldLinkageName))
		name = cmp.Or(name, d.Text(entry, dwarf.AttrName))
	}
	return cmp.Or(linkage, name), name
}
