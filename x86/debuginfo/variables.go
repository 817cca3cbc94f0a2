package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"hoist/internal/parallel"
	"hoist/x86"
	"hoist/x86/dwarfraw"
)

// Variables is what DWARF says of the variables that lie at a fixed place in a frame or in the image.
type Variables struct {
	Functions map[x86.Addr]*Function // by the start of each of their ranges of code
	Globals   map[x86.Addr]Variable
	// RecordSizes holds the sizes of the structures, classes and unions, which a temporary may have.
	// It is complete unless HidesRecords is set.
	RecordSizes  map[int64]bool
	HidesRecords bool
}

// A Function is compiled from C, C++ or Rust.
type Function struct {
	Toolchain Toolchain
	Optimized bool
	Base      FrameBase
	Locals    []Variable // with those of the calls that were inlined
	// Unplaced holds the sizes of the arrays whose place is not fixed or not given, and 0 for any variable of unknown size.
	Unplaced []int64
}

// A Toolchain is a family of compilers.
type Toolchain uint8

// The toolchains.
const (
	OtherToolchain Toolchain = iota
	GCC
	Clang
	Rustc
)

// A FrameBase is the address from which a function's variables are counted.
type FrameBase uint8

// The bases. A register has the value that the prologue leaves in it.
const (
	OtherBase FrameBase = iota
	CFA
	RBP
	RSP
)

// A Variable lies in memory. Whatever is not known is empty.
type Variable struct {
	Name, Function, File string
	Line                 int
	Offset               int64 // of a local, from the frame's base
	Type
	Parameter bool
	Inlined   bool // it belongs to a call that was inlined
	Outermost bool // it belongs to no inner block
}

// DWARF's codes for operations and languages.
const (
	opAddr, opAddrx, opFbreg       = 0x03, 0xa1, 0x91
	opReg6, opReg7, opCallFrameCFA = 0x56, 0x57, 0x9c
	opReg0, opReg31                = 0x50, 0x6f
	langRust                       = 0x1c
)

// The versions of C and C++. Arrays of other languages may start at any index.
var cLanguages = []int64{0x01, 0x02, 0x04, 0x0c, 0x19, 0x1a, 0x1d, 0x21, 0x2a, 0x2b, 0x2c}

// ReadVariables reads every compilation unit. It returns nil if there is no DWARF.
func (m *Module) ReadVariables() *Variables {
	defer ignorePanic()
	data := m.dwarf()
	if data == nil || len(data.roots) == 0 {
		return nil
	}
	headers := data.units()
	addresses, units := m.debug.data(".debug_addr"), make([]*Variables, len(headers))
	parallel.For(len(headers), 1, func(int) func(int) {
		types := typeCache{}
		return func(i int) {
			units[i] = newVariables()
			(&unitScanner{Variables: units[i], data: data, types: types, addresses: addresses}).scan(headers[i])
		}
	})
	all := newVariables()
	all.HidesRecords = data.shared != nil
	for _, u := range units {
		for addr, f := range u.Functions {
			all.addFunction(addr, f)
		}
		maps.Copy(all.Globals, u.Globals)
		maps.Copy(all.RecordSizes, u.RecordSizes)
		all.HidesRecords = all.HidesRecords || u.HidesRecords
	}
	return all
}

func newVariables() *Variables {
	return &Variables{Functions: map[x86.Addr]*Function{}, Globals: map[x86.Addr]Variable{}, RecordSizes: map[int64]bool{}}
}

// addFunction forgets the variables at an address whose functions disagree. A linker folds identical code, and
// keeps one copy of an inline function, and nothing tells whose variables a call then has.
func (v *Variables) addFunction(addr x86.Addr, f *Function) {
	samePlace := func(a, b Variable) bool { return a.Offset == b.Offset && a.Type == b.Type }
	switch old := v.Functions[addr]; {
	case old == nil:
		v.Functions[addr] = f
	case old.Base != f.Base || old.Optimized != f.Optimized || !slices.EqualFunc(old.Locals, f.Locals, samePlace):
		v.Functions[addr] = &Function{Optimized: true}
	}
}

// A unitScanner reads one compilation unit.
type unitScanner struct {
	*Variables
	data      *DWARF
	root      *dwarf.Entry
	types     typeCache
	addresses []byte

	at        cursor
	toolchain Toolchain
	optimized bool
	isGNUC    bool // whose structures hold no types

	declared map[reference]Variable
	unplaced map[reference]Type
	names    map[reference]string   // of functions
	files    map[dwarf.Offset]*unit // by the root of a unit; only the names of its files are read
}

// A lexicalScope is what a variable inherits from the entries around it.
type lexicalScope struct {
	function           *Function
	owner              dwarf.Offset // the innermost function, inlined or not
	ownerKey           reference
	inlined, outermost bool
}

func (s *unitScanner) scan(header dwarfraw.Unit) {
	defer ignorePanic()
	s.at = cursor{
		unit: header, reader: dwarfraw.Reader{Data: s.data.info[:header.End], Pos: header.First},
		abbrevs: maps.Collect(dwarfraw.Abbrevs(s.data.abbrevs, header.Abbrevs)),
	}
	s.declared, s.unplaced, s.names, s.files = map[reference]Variable{}, map[reference]Type{}, map[reference]string{}, map[dwarf.Offset]*unit{}
	if s.at.next() && s.at.Children {
		s.root = s.data.At(s.at.offset)
		s.identifyCompiler()
		s.scanChildren(lexicalScope{})
	}
}

func (s *unitScanner) identifyCompiler() {
	producer := s.data.Text(s.root, dwarf.AttrProducer)
	language, _ := s.root.Val(dwarf.AttrLanguage).(int64)
	switch {
	case language == langRust:
		s.toolchain = Rustc
	case !slices.Contains(cLanguages, language):
	case strings.HasPrefix(producer, "GNU "):
		s.toolchain, s.isGNUC = GCC, strings.HasPrefix(producer, "GNU C") && !strings.HasPrefix(producer, "GNU C++")
	case strings.Contains(producer, "clang version"):
		s.toolchain = Clang
	}
	// gcc records its switches, of which the last -O counts. At link time it does not tell how each part was compiled.
	level := "-O0"
	for word := range strings.FieldsSeq(producer) {
		if strings.HasPrefix(word, "-O") {
			level = word
		}
	}
	s.optimized = s.toolchain != Clang && (level != "-O0" || !strings.Contains(producer, " -g") || strings.Contains(producer, "GIMPLE"))
}

// scanChildren reads up to the end of the current entry's children.
func (s *unitScanner) scanChildren(scope lexicalScope) {
	for at := &s.at; at.next(); {
		inner, descends := scope, true
		switch at.Tag {
		case dwarf.TagSubprogram:
			inner = lexicalScope{function: s.newFunction(), owner: at.offset, ownerKey: at.declaration(), outermost: true}
			if scope.function != nil && !at.has(dwarf.AttrDeclaration) && s.toolchain == GCC {
				scope.function.Base = OtherBase // a nested function reaches its parent's variables from one address
			}
			descends = inner.function != nil || !s.HidesRecords && !at.has(dwarf.AttrDeclaration) // it may declare a type
		case dwarf.TagInlinedSubroutine:
			inner.owner, inner.ownerKey, inner.inlined, inner.outermost = at.offset, at.declaration(), true, false
		case dwarf.TagLexDwarfBlock:
			inner.outermost = false
		case dwarf.TagNamespace:
			s.HidesRecords = true // libraries of C++ describe some classes only where they are compiled
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
			size := int64(at.field(dwarf.AttrByteSize).Value)
			s.RecordSizes[size], s.HidesRecords = true, s.HidesRecords || at.Tag == dwarf.TagClassType && size == 0
			inner, descends = lexicalScope{}, !s.HidesRecords && !s.isGNUC || s.toolchain == Rustc
		case dwarf.TagVariable, dwarf.TagFormalParameter:
			s.addVariable(scope)
			descends = false
		default:
			descends = false
		}
		if at.Children && descends {
			s.scanChildren(inner)
		} else if at.Children {
			at.skipChildren()
		}
	}
}

// newFunction returns nil for an entry that has no code.
func (s *unitScanner) newFunction() *Function {
	base := s.at.expression(dwarf.AttrFrameBase)
	if len(base) != 1 || s.toolchain == OtherToolchain {
		return nil
	}
	f := &Function{Toolchain: s.toolchain, Optimized: s.optimized}
	switch base[0] {
	case opCallFrameCFA:
		f.Base = CFA
	case opReg6:
		f.Base = RBP
	case opReg7:
		f.Base = RSP
	}
	// LLVM describes calls only where it optimises.
	const gnuAllCallSites = dwarf.Attr(0x2117)
	if s.toolchain == Clang && (s.at.has(dwarf.AttrCallAllCalls) || s.at.has(gnuAllCallSites)) {
		f.Optimized = true
	}
	ranges, _ := s.data.Ranges(s.data.At(s.at.offset))
	for _, r := range ranges {
		if addr := x86.Addr(r[0]); s.Functions[addr] != nil {
			s.Functions[addr] = &Function{Optimized: true}
		} else if addr != 0 {
			s.Functions[addr] = f
		}
	}
	return f
}

func (s *unitScanner) addVariable(scope lexicalScope) {
	location := s.at.expression(dwarf.AttrLocation)
	if addr, isGlobal := s.addressIn(location); isGlobal {
		s.Globals[addr] = s.describe(scope)
		return
	}
	f, isParameter, isPlaced := scope.function, s.at.Tag == dwarf.TagFormalParameter, s.at.has(dwarf.AttrLocation)
	inRegister := len(location) == 1 && opReg0 <= location[0] && location[0] <= opReg31
	if f != nil && s.toolchain == GCC && (isPlaced && location == nil || isParameter && inRegister) {
		f.Optimized = true // by a pragma or an attribute, if not by a switch: otherwise each variable stays in its slot
	}
	switch offset, isLocal := frameOffsetIn(location); {
	case f == nil:
	case isLocal:
		v := s.describe(scope)
		v.Offset, v.Parameter, v.Inlined, v.Outermost = offset, isParameter, scope.inlined, scope.outermost
		if f.Locals = append(f.Locals, v); v.Size == 0 && v.Shape == Record {
			f.Unplaced = append(f.Unplaced, 0)
		}
	case !isParameter:
		key := s.at.declaration()
		if own := s.at.field(dwarf.AttrType); own.Form != 0 {
			key = reference{own.Form, own.Value}
		}
		// One of unknown size that has a location is of variable length, and lies below the frame.
		if t := remember(s.unplaced, key, func() Type { return s.types.of(s.data, s.data.At(s.at.offset)) }); t.Shape == Array && (t.Size != 0 || !isPlaced) {
			f.Unplaced = append(f.Unplaced, t.Size)
		}
	}
}

// addressIn returns the address that is all of a location.
func (s *unitScanner) addressIn(location []byte) (addr x86.Addr, ok bool) {
	switch {
	case len(location) == 9 && location[0] == opAddr:
		return x86.Addr(binary.LittleEndian.Uint64(location[1:])), true
	case len(location) > 1 && location[0] == opAddrx:
		index, n := binary.Uvarint(location[1:])
		base, _ := s.root.Val(dwarf.AttrAddrBase).(int64)
		if at := uint64(base) + 8*index; 1+n == len(location) && at < uint64(max(len(s.addresses)-7, 0)) {
			return x86.Addr(binary.LittleEndian.Uint64(s.addresses[at:])), true
		}
	}
	return 0, false
}

// frameOffsetIn returns the offset from the frame's base that is all of a location.
func frameOffsetIn(location []byte) (offset int64, ok bool) {
	if len(location) < 2 || location[0] != opFbreg {
		return 0, false
	}
	bits, n := binary.Uvarint(location[1:])
	unused := max(64-7*n, 0)
	return int64(bits) << unused >> unused, 1+n == len(location)
}

func (s *unitScanner) describe(scope lexicalScope) Variable {
	v := remember(s.declared, s.at.declaration(), func() Variable { return s.readDeclaration(s.data.At(s.at.offset)) })
	if scope.owner != 0 {
		v.Function = remember(s.names, scope.ownerKey, func() string {
			_, name := s.data.namesOf(s.data.At(scope.owner))
			return name
		})
	}
	return v
}

func remember[T any](known map[reference]T, key reference, read func() T) T {
	v, isKnown := known[key]
	if !isKnown {
		v = read()
		known[key] = v
	}
	return v
}

func (s *unitScanner) readDeclaration(entry *dwarf.Entry) Variable {
	v := Variable{Type: s.types.of(s.data, entry)}
	for d, entry := range s.data.origins(entry) {
		v.Name = cmp.Or(v.Name, d.Text(entry, dwarf.AttrName))
		if line, known := entry.Val(dwarf.AttrDeclLine).(int64); known && v.Line == 0 {
			v.Line = int(line)
		}
		if file, known := entry.Val(dwarf.AttrDeclFile).(int64); known && v.File == "" && d == s.data {
			v.File = s.fileName(entry.Offset, file)
		}
	}
	return v
}

// fileName returns a file of the unit that holds an entry, which after link-time optimisation is another.
func (s *unitScanner) fileName(entry dwarf.Offset, number int64) string {
	root := lastAtMost(s.data.roots, uint64(entry), func(root *dwarf.Entry) uint64 { return uint64(root.Offset) })
	u := s.files[(*root).Offset]
	if u == nil {
		u = &unit{directory: s.data.Text(*root, dwarf.AttrCompDir)}
		if lines, err := s.data.LineReader(*root); err == nil && lines != nil {
			u.files = lines.Files()
		}
		s.files[(*root).Offset] = u
	}
	if uint64(number) >= uint64(len(u.files)) {
		return ""
	}
	return u.path(u.files[number])
}
