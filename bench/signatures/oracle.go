package main

import (
	"debug/dwarf"
	"fmt"
	"regexp"
	"slices"

	"hoist/callconv/signature"
	"hoist/x86/debuginfo"
)

// An exclusion is a reason to leave a function out of the score.
type exclusion uint8

const (
	included exclusion = iota
	assembly           // DWARF gives it no prototype
	clone              // the compiler changed the prototype that DWARF gives
)

// A prototype is what DWARF says about one function.
type prototype struct {
	name      string
	signature signature.Signature
	excluded  exclusion
}

const (
	languageAssembly = 0x8001
	conventionNoCall = 0x3 // clang's mark for a function whose parameters it changed
	tagParameterPack = dwarf.Tag(0x4108)
)

var cloneSuffix = regexp.MustCompile(`\.(isra|constprop|part|specialized|argprom)\b`)

// readPrototypes returns the functions that the DWARF of a binary describes, by entry address.
func readPrototypes(path string) (map[uint64]prototype, error) {
	module := debuginfo.Open(path, debuginfo.SystemDir)
	defer module.Close()
	if module.DWARF() == nil {
		return nil, fmt.Errorf("%s has no DWARF; install its debug package", path)
	}
	names := map[uint64][]string{}
	for _, symbol := range module.Functions() {
		if symbol.Value != 0 {
			names[symbol.Value] = append(names[symbol.Value], symbol.Name)
		}
	}
	read := debugInfo{files: map[*debuginfo.DWARF]*debugInfo{}}
	prototypes, err := collectPrototypes(read.of(module.DWARF()), names)
	describeThunks(prototypes, names)
	return prototypes, err
}

var thunkPrefix = regexp.MustCompile(`^_ZT(hn?\d+_|vn?\d+_n?\d+_)`)

// describeThunks gives each thunk the prototype of the method that it leads to. Clang lists a
// thunk with no parameters at all.
func describeThunks(prototypes map[uint64]prototype, names map[uint64][]string) {
	byName := map[string]prototype{}
	for address, p := range prototypes {
		for _, name := range names[address] {
			byName[name] = p
		}
	}
	for address, thunk := range prototypes {
		if method, ok := byName[thunkPrefix.ReplaceAllString(thunk.name, "_Z")]; ok && thunkPrefix.MatchString(thunk.name) {
			thunk.signature = method.signature
			prototypes[address] = thunk
		}
	}
}

func collectPrototypes(info *debugInfo, names map[uint64][]string) (map[uint64]prototype, error) {
	prototypes := map[uint64]prototype{}
	inAssembly := false
	for reader := info.data.Reader(); ; {
		raw, err := reader.Next()
		if raw == nil {
			return prototypes, err
		}
		if raw.Tag == dwarf.TagCompileUnit {
			inAssembly = raw.Val(dwarf.AttrLanguage) == int64(languageAssembly)
		}
		if raw.Tag != dwarf.TagSubprogram {
			continue
		}
		// A function with a cold part lists its entry's range first. A copy that the
		// linker discarded has an address where no symbol is.
		ranges, _ := info.data.Ranges(raw)
		if len(ranges) == 0 || names[ranges[0][0]] == nil {
			continue
		}
		address := ranges[0][0]
		if _, seen := prototypes[address]; seen {
			continue
		}
		function := info.intern(raw)
		p := prototype{name: names[address][0]}
		switch {
		case inAssembly:
			p.excluded = assembly
		case slices.ContainsFunc(names[address], cloneSuffix.MatchString),
			function.holder(dwarf.AttrCalling).number(dwarf.AttrCalling) == conventionNoCall:
			p.excluded = clone
		default:
			p.signature = signatureOf(function)
		}
		prototypes[address] = p
	}
}

func signatureOf(function *entry) (signature signature.Signature) {
	var hidden bool
	if signature.Results, hidden = classifyReturn(function.dataType()); hidden {
		signature.Params.Ints = 1
	}
	for _, param := range declaredParams(function) {
		addParam(&signature.Params, param.dataType())
	}
	for e := function; e != nil; e = e.origin() {
		signature.Variadic = signature.Variadic ||
			slices.ContainsFunc(e.children(), func(child *entry) bool { return child.Tag == dwarf.TagUnspecifiedParameters })
	}
	return signature
}

// declaredParams returns a function's parameters in source order, which only the abstract
// instance keeps. gcc's abstract constructors and destructors also list parameters that
// just some of their variants take.
func declaredParams(function *entry) []*entry {
	concrete := formalParams(function)
	abstract := formalParams(function.ref(dwarf.AttrAbstractOrigin))
	abstract = slices.DeleteFunc(abstract, func(param *entry) bool {
		name := param.name()
		return (name == "__in_chrg" || name == "__vtt_parm") &&
			!slices.ContainsFunc(concrete, func(c *entry) bool { return c.name() == name })
	})
	if len(abstract) == 0 {
		return concrete
	}
	return abstract
}

func formalParams(function *entry) (params []*entry) {
	for _, child := range function.children() {
		switch child.Tag {
		case dwarf.TagFormalParameter:
			params = append(params, child)
		case tagParameterPack:
			params = append(params, formalParams(child)...)
		}
	}
	return params
}
