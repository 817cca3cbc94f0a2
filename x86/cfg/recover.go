package cfg

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"hoist/internal/parallel"
	"hoist/internal/spill"
	"hoist/x86"
	"hoist/x86/image"
)

// ErrTangled is returned if exploring functions keeps finding new entries into other functions,
// for more rounds than any real program needs.
var ErrTangled = errors.New("control flow between functions is too tangled to recover")

// MaxInsts limits how many instructions a sweep of the code may find, since they take the memory.
const MaxInsts = 1 << 27

// recovery is the state of one call of Recover. Parallel steps only read it, and each writes to
// its own region or unit.
type recovery struct {
	img         *image.Image
	scratch     *spill.File
	workers     []explorer
	evidence    byteMap[evidence]
	slots       map[x86.Addr]evidence // what is known of the functions behind GOT slots
	pointers    []pointer             // sorted by target once the regions are known
	tableStarts []x86.Addr            // likely starts of tables of offsets, sorted
	got         x86.Addr              // from which the large code model measures addresses; zero if it is not used
	ocaml       rangeSet
	stubs       []Stub
	regions     []*region  // sorted and disjoint
	starts      []x86.Addr // of the regions
	units       []*unit
}

// Recover finds the functions of an image and their control flow.
func Recover(img *image.Image) (*Program, error) { return RecoverInto(nil, img) }

// RecoverInto is Recover, but keeps the instructions in a scratch file, which must outlive the Program.
func RecoverInto(scratch *spill.File, img *image.Image) (*Program, error) {
	if hasTooManyInsts(img) {
		return nil, fmt.Errorf("%w: more than %d instructions", image.ErrTooLarge, MaxInsts)
	}
	r := &recovery{
		img: img, scratch: scratch, workers: make([]explorer, runtime.GOMAXPROCS(0)),
		evidence: newByteMap[evidence](img), slots: map[x86.Addr]evidence{}, got: findGOT(img),
	}
	r.noteSymbols()
	r.noteDataPointers()
	r.addRegions(r.managedRegions())
	r.addRegions(r.pltRegions())
	r.addRegions(r.unwoundRegions())
	r.skipV8()
	r.sweepRegions()
	r.addRegions(r.gapRegions())
	r.sortPointers()
	r.findTableStarts()
	r.ocaml = r.findOCamlCode()
	r.skipUnmovable()
	r.findNoReturn()
	r.formUnits()
	if err := r.exploreUnits(); err != nil {
		return nil, err
	}
	return r.program(), nil
}

// hasTooManyInsts counts instructions, and bytes that do not decode, without keeping any. It stops
// when the rest would fit at one byte each, which for most files is at once.
func hasTooManyInsts(img *image.Image) bool {
	var decoder x86.Decoder
	var count, bytesLeft int
	for _, span := range img.Code() {
		bytesLeft += int(span.Size())
	}
	for _, span := range img.Code() {
		for code := img.Bytes(span); len(code) > 0 && count <= MaxInsts && count+bytesLeft > MaxInsts; count++ {
			in, _ := decoder.Decode(code, 0)
			size := max(int(in.Len), 1)
			code, bytesLeft = code[size:], bytesLeft-size
		}
	}
	return count > MaxInsts
}

// parallel calls do for each number below n, with scratch space that no other goroutine is using.
func (r *recovery) parallel(n int, do func(e *explorer, i int)) {
	const batch = 16
	parallel.For(n, batch, func(worker int) func(int) {
		e := &r.workers[worker]
		e.recovery = r
		return func(i int) { do(e, i) }
	})
}

// unit is the regions of one function: its body and perhaps a cold part.
type unit struct {
	regions   []*region
	startKind EntryKind              // how control arrives at the start of the body
	arrivals  map[x86.Addr]EntryKind // how it arrives elsewhere from outside
	stale     bool                   // an arrival has come since the last exploration

	fn        *Func      // nil if skipped
	transfers []transfer // out of the function
	skip      Reason
}

// transfer is a way for control to reach an address from outside its function.
type transfer struct {
	to   x86.Addr
	kind EntryKind
	// tentative is set if the transfer may not be real, so that it is no proof of code.
	tentative bool
}

func (r *recovery) newUnit(body *region) *unit {
	u := &unit{regions: []*region{body}, stale: true, skip: body.skip}
	body.unit = u
	r.units = append(r.units, u)
	return u
}

// exploreUnits explores every function, and again those into which another turns out to jump.
func (r *recovery) exploreUnits() error {
	const maxRounds, maxPasses, slack = 256, 8, 1 << 22
	budget := int64(maxPasses*len(r.evidence.bytes) + slack)
	pending := r.rootTransfers()
	for range maxRounds {
		r.deliver(pending)
		stale := slices.DeleteFunc(slices.Clone(r.units), func(u *unit) bool { return !u.stale })
		if len(stale) == 0 {
			return nil
		}
		for _, u := range stale {
			budget -= int64(u.size())
		}
		if budget < 0 {
			break
		}
		r.parallel(len(stale), func(e *explorer, i int) { e.explore(stale[i]) })
		pending = pending[:0]
		for _, u := range stale {
			pending = append(pending, u.transfers...)
		}
	}
	return ErrTangled
}

func (u *unit) size() (bytes uint64) {
	for _, reg := range u.regions {
		bytes += reg.Size()
	}
	return bytes
}

// deliver adds an entry at each transfer's destination, in a new function if need be.
func (r *recovery) deliver(transfers []transfer) {
	var unclaimed []x86.Addr
	for _, t := range transfers {
		if !t.tentative && r.regionAt(t.to) == nil {
			unclaimed = append(unclaimed, t.to)
		}
	}
	claimed := r.claim(unclaimed)
	r.addRegions(claimed)
	for _, reg := range claimed {
		reg.skip = r.unmovable(reg)
		r.newUnit(reg)
	}
	for _, t := range transfers {
		r.evidence.add(t.to, entered)
		if reg := r.regionAt(t.to); reg != nil && reg.unit != nil && reg.unit.skip == "" {
			reg.unit.receive(t)
		}
	}
}

func (u *unit) receive(t transfer) {
	switch {
	case t.to == u.regions[0].Start:
		u.startKind |= t.kind
	case !t.tentative || u.fn != nil && u.fn.InstAt(t.to) != NoInst:
		if u.arrivals == nil {
			u.arrivals = map[x86.Addr]EntryKind{}
		}
		u.stale = u.stale || u.arrivals[t.to]&t.kind != t.kind
		u.arrivals[t.to] |= t.kind
	}
}

// program gathers the result.
func (r *recovery) program() *Program {
	p := &Program{Image: r.img, Stubs: r.stubs}
	for _, u := range r.units {
		if u.fn != nil {
			p.Funcs = append(p.Funcs, u.fn)
		}
	}
	r.parallel(len(r.units), func(_ *explorer, i int) { r.describeStart(r.units[i]) })
	slices.SortFunc(p.Funcs, func(a, b *Func) int { return cmp.Compare(a.Entry, b.Entry) })
	for i, f := range p.Funcs {
		f.ID = FuncID(i)
		for _, part := range f.Parts {
			p.parts = append(p.parts, ownedPart{part.Range, f})
		}
	}
	slices.SortFunc(p.parts, func(a, b ownedPart) int { return cmp.Compare(a.Start, b.Start) })
	r.mapUses(p)
	return p
}

// describeStart names a function and gives the reasons for its first entry.
func (r *recovery) describeStart(u *unit) {
	if u.fn == nil {
		return
	}
	body, entry := u.regions[0], &u.fn.Entries[0]
	u.fn.Name = r.img.NameAt(body.Start)
	u.fn.NoReturn = r.evidence.has(body.Start, neverReturns)
	entry.Kind = entry.Kind&^CrossJump | u.startKind
	if r.evidence.has(body.Start, pointed|guessed) {
		entry.Kind |= Pointed
	}
	switch {
	case entry.Kind&(Named|Called|Loader) == 0 && startsInFrame(body.fde):
		entry.Kind = entry.Kind&^FuncStart | CrossJump
	case body.fde != nil:
		entry.Kind |= Unwound
	case entry.Kind == 0:
		entry.Kind = CrossJump
	}
	entry.Patchable = true
}
