package translate

import (
	"slices"
	"sync"

	"github.com/ianlancetaylor/demangle"

	"hoist/abi"
	"hoist/memcheck/objects"
	"hoist/platform"
)

// readObjects starts to read the image's variables, which needs nothing of the steps that run meanwhile.
func (j *job) readObjects() error {
	j.objects = func() *objects.Map { return nil }
	if !j.options.NoChecks && !j.options.NoBounds && (j.role != Loader || platform.IsCLibrary(j.img)) {
		j.objects = sync.OnceValue(func() *objects.Map { return objects.Read(j.img) })
		go func() {
			defer func() { _ = recover() }() // the planner's call panics again
			j.objects()
		}()
	}
	return nil
}

// objectTables lists the objects for the runtime.
type objectTables struct {
	frames          []abi.Frame
	locals, globals []abi.Object
	data            abi.Table

	names   []byte
	offsets map[string]uint32 // in names
	lists   map[string]uint32 // where in locals the objects of a frame start, by their bytes
}

// listObjects appends to the names.
func (j *job) listObjects(fragments []placedFragment, names []byte) *objectTables {
	t, known := &objectTables{names: names, offsets: map[string]uint32{}, lists: map[string]uint32{}}, j.objects()
	if known == nil {
		return t
	}
	if j.flags |= abi.HasBounds; known.Source != objects.Stripped && (j.role == Program || !platform.IsSystemLibrary(j.img)) {
		j.flags |= abi.HasVariables
	}
	t.globals, t.data = t.named(&known.Globals), abi.Table{Addr: abi.Addr(known.Data.Start), Count: known.Data.Size()}
	for _, f := range fragments {
		if f.Name != "" || f.unit >= len(j.owners) {
			continue
		}
		if frame := j.outcomes[j.owners[f.unit].ID].frame; frame != nil {
			t.frames = append(t.frames, abi.Frame{
				Start: abi.Addr(f.addr), Size: f.Size, First: t.share(t.named(&frame.List)), Count: uint32(len(frame.Objects)),
				Depth: uint32(frame.Depth), Flags: frame.Flags,
			})
		}
	}
	return t
}

func (t *objectTables) named(l *objects.List) []abi.Object {
	const longestName = 10           // bits
	named := slices.Clone(l.Objects) // the list is a plan's
	for i, names := range l.Names {
		o := &named[i]
		o.Name, o.Function, o.File = t.name(demangle.Filter(names.Variable, demangle.MaxLength(longestName))), t.name(names.Function), t.name(names.File)
	}
	return named
}

func (t *objectTables) name(name string) uint32 {
	offset, known := t.offsets[name]
	if !known {
		offset, t.names = uint32(len(t.names)), append(append(t.names, name...), 0)
		t.offsets[name] = offset
	}
	return offset
}

// share returns where a list starts in locals. The frames of a stripped image have few different ones.
func (t *objectTables) share(list []abi.Object) uint32 {
	key := bytesOf(list)
	first, known := t.lists[string(key)]
	if !known {
		first, t.locals = uint32(len(t.locals)), append(t.locals, list...)
		t.lists[string(key)] = first
	}
	return first
}
