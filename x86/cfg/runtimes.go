package cfg

import (
	"slices"

	"hoist/platform"
	"hoist/x86"
)

// This file skips the code that package platform says cannot move.

// managedRegions returns the text of a Go program, or of a library for Mono or Dart, as
// skipped regions. C code that the system's linker added for cgo lies outside it.
func (r *recovery) managedRegions() []*region {
	text, reason := r.img.Span(), ManagedCode
	if goText, isGo := platform.GoText(r.img); isGo {
		text, reason = goText, GoCode
	} else if !platform.IsManaged(r.img) {
		return nil
	}
	var regions []*region
	for _, code := range r.img.Code() {
		if span := overlap(code, text); span.Size() > 0 {
			regions = append(regions, &region{Range: span, skip: reason})
		}
	}
	return regions
}

// skipV8 skips V8's embedded builtins, of which a few may have a region already.
func (r *recovery) skipV8() {
	builtins := r.findV8Builtins()
	for _, reg := range r.regions {
		if reg.fde != nil && builtins.contains(reg.Start) {
			reg.skip = V8Builtins
		}
	}
	var regions []*region
	for _, gap := range r.gaps() {
		for _, span := range builtins {
			if span = overlap(span, gap); span.Size() > 0 {
				regions = append(regions, &region{Range: span, skip: V8Builtins})
			}
		}
	}
	r.addRegions(regions)
}

// findV8Builtins looks for a large stretch with little unwind data, into which no relocation points.
func (r *recovery) findV8Builtins() (found rangeSet) {
	for _, rest := range r.wideGaps() {
		for rest.Size() >= platform.MinV8Builtins {
			span := rest
			if i := slices.IndexFunc(r.evidence.in(rest)[1:], func(known evidence) bool { return known&pointed != 0 }); i >= 0 {
				span.End = rest.Start + 1 + x86.Addr(i)
			}
			if rest.Start = span.End; platform.IsV8Builtins(r.img.Bytes(span)) {
				found = append(found, span)
			}
		}
	}
	return found
}

// wideGaps returns the gaps of a page or more, and joins those that are less than a page apart.
func (r *recovery) wideGaps() (wide []Range) {
	const page = 4096
	for _, gap := range r.gaps() {
		switch last := len(wide) - 1; {
		case gap.Size() < page:
		case last >= 0 && gap.Start-wide[last].End < page:
			wide[last].End = gap.End
		default:
			wide = append(wide, gap)
		}
	}
	return wide
}

// findOCamlCode takes the bounds of each module from its symbols. Since they may be stripped, it
// adds every return address that a frame table describes.
func (r *recovery) findOCamlCode() rangeSet {
	if !platform.IsOCaml(r.img) {
		return nil
	}
	code := platform.OCamlModules(r.img)
	for _, p := range r.pointers {
		if platform.IsOCamlFrame(r.img, p.slot, p.target) {
			code = append(code, Range{Start: p.target - 1, End: p.target})
		}
	}
	return newRangeSet(code)
}
