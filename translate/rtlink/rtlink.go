// Package rtlink links the in-process runtime. It takes the compiled Go of package rt, which
// go generate keeps in runtime.json, adds thunks and the few routines that Go's compiler expects
// of its own runtime, and gives an image that runs at any page boundary.
package rtlink

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/translate/rtlink/extract"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/image"
	"hoist/x86/unwind"
)

//go:generate go run ./generate

//go:embed runtime.json
var compiled []byte

// Runtime is the linked runtime. Its addresses count from the start of Image.
type Runtime struct {
	Image     []byte // code and then constants, each a whole number of pages
	CodeSize  uint64
	Size      uint64     // with the zeroed pages of variables that must follow Image
	Pointers  []x86.Addr // the words of Image to which its address must be added before they are used
	Functions []Function
	Rules     []abi.RuntimeRule

	entries map[abi.Entry]x86.Addr
	leaves  map[abi.Entry]Leaf
}

// A Function names part of the image.
type Function struct {
	Name string
	image.Range
	Unwind *unwind.Fragment
}

// Addr returns the address to call for an entry.
func (r *Runtime) Addr(entry abi.Entry) x86.Addr { return r.entries[entry] }

// Leaf describes an entry that is called with no thunk.
func (r *Runtime) Leaf(entry abi.Entry) Leaf { return r.leaves[entry] }

// Load returns the runtime, which is linked on first use.
var Load = sync.OnceValues(func() (*Runtime, error) {
	var object extract.Object
	if err := json.Unmarshal(compiled, &object); err != nil {
		return nil, err
	}
	return link(&object)
})

const (
	textSection     = "text"
	constantSection = "constants"
	zeroedSection   = "zeroed"
	pageSize        = sys.PageSize
)

// A builder assembles the whole runtime as one object.
type builder struct {
	*asm.Assembler
	functions []string
	pointers  []asm.Label
}

// Data64 adds a constant that holds an address in the runtime, and so needs relocating.
func (b *builder) Data64(to asm.Expr) {
	b.pointers = append(b.pointers, b.Here())
	b.Assembler.Data64(to)
}

func (b *builder) symbol(name string) asm.Label { return b.Extern(asm.Named(name)) }

func (b *builder) function(name string) {
	b.Section(textSection)
	b.Align(32)
	b.Global(asm.Named(name))
	b.functions = append(b.functions, name)
}

func link(object *extract.Object) (*Runtime, error) {
	b := &builder{Assembler: asm.New(asm.Named("runtime"), textSection)}
	// Small variables lie together, so that a process writes to few pages.
	zeroedSize := func(s extract.Symbol) int {
		if s.Kind != extract.Zeroed {
			return 0
		}
		return bits.Len(uint(s.Size) / 256)
	}
	for _, symbol := range slices.SortedStableFunc(slices.Values(object.Symbols), func(x, y extract.Symbol) int { return zeroedSize(x) - zeroedSize(y) }) {
		if err := b.compiled(symbol); err != nil {
			return nil, fmt.Errorf("%s: %w", symbol.Name, err)
		}
	}
	b.supply(object)
	b.vdsoStubs()
	if err := b.thunks(object); err != nil {
		return nil, err
	}
	assembled, err := b.Finish()
	if err != nil {
		return nil, err
	}

	linker := asm.Link([]*asm.Object{assembled})
	r := &Runtime{entries: map[abi.Entry]x86.Addr{}, leaves: map[abi.Entry]Leaf{}}
	for _, section := range []string{textSection, constantSection, zeroedSection} {
		linker.Place(section, x86.Addr(r.Size))
		r.Size += roundUp(linker.Section(section).Size, pageSize)
	}
	r.CodeSize, r.Image = uint64(linker.Section(constantSection).Addr), make([]byte, linker.Section(zeroedSection).Addr)
	if err := linker.Resolve(); err != nil {
		return nil, err
	}
	if err := linker.Write(textSection, r.Image); err != nil {
		return nil, err
	}
	if err := linker.Write(constantSection, r.Image[r.CodeSize:]); err != nil {
		return nil, err
	}

	for _, at := range b.pointers {
		r.Pointers = append(r.Pointers, linker.Addr(0, b.Locate(at)))
	}
	end := x86.Addr(linker.Section(textSection).Size)
	var decoder x86.Decoder
	for _, name := range slices.Backward(b.functions) {
		start, _ := linker.Lookup(asm.Named(name))
		frame, err := r.describeFrame(&decoder, name, start, end)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		r.Functions = append(r.Functions, Function{name, image.Range{Start: start, End: end}, frame})
		end = start
	}
	slices.Reverse(r.Rules)
	for entry, kind := range conventions {
		if kind != leaf && kind != variable {
			r.entries[entry], _ = linker.Lookup(asm.Named(thunkName(entry)))
			continue
		}
		if r.entries[entry], _ = linker.Lookup(asm.Named(goName(entry))); kind == variable {
			continue
		}
		if r.leaves[entry], err = describeLeaf(object, goName(entry), x86.Vectors); err != nil {
			return nil, fmt.Errorf("%s cannot be called as a leaf: %w", goName(entry), err)
		}
	}
	return r, nil
}

func roundUp(n, unit uint64) uint64 { return uint64(sys.RoundUp(uintptr(n), uintptr(unit))) }

func (b *builder) compiled(symbol extract.Symbol) error {
	switch symbol.Kind {
	case extract.Code:
		b.function(symbol.Name)
		if slices.ContainsFunc(symbol.Relocs, func(r extract.Reloc) bool { return r.Target == rareMark }) {
			return b.straightened(symbol)
		}
		b.code(symbol.Data, 0, symbol.Relocs...)
		return nil
	case extract.Constant:
		b.Section(constantSection)
	case extract.Zeroed:
		b.Section(zeroedSection)
	}
	// A cache line for each large variable, so that threads share none by accident.
	if !strings.HasPrefix(symbol.Name, "go:string.") {
		b.AlignData(8)
	}
	if symbol.Size >= 32 && symbol.Kind == extract.Zeroed {
		b.AlignData(64)
	}
	b.Global(asm.Named(symbol.Name))
	if symbol.Kind == extract.Zeroed {
		b.Reserve(symbol.Size)
		return nil
	}
	data, done := append(symbol.Data, make([]byte, symbol.Size-len(symbol.Data))...), 0
	for _, r := range slices.SortedFunc(slices.Values(symbol.Relocs), func(x, y extract.Reloc) int { return x.Offset - y.Offset }) {
		b.Bytes(data[done:r.Offset])
		b.Data64(b.symbol(r.Target).Plus(r.Addend))
		done = r.Offset + r.Size
	}
	b.Bytes(data[done:])
	return nil
}

// code emits the bytes of a function from an offset on, with their relocations.
func (b *builder) code(data []byte, offset int, relocs ...extract.Reloc) {
	var fields []asm.Rel32
	for _, r := range relocs {
		fields = append(fields, asm.Rel32{Offset: r.Offset - offset, From: r.Offset - offset + r.Size, Target: b.symbol(r.Target).Plus(r.Addend)})
	}
	b.Code(data, fields...)
}
