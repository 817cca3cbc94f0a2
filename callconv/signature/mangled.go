package signature

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// mangledParams returns the parameters that a C++ function is certain to have, given its name.
// Dynamic symbols survive stripping. A name does not tell a class from a namespace, nor how a
// class or an enumeration is passed, nor what is returned, so the real ones may be more.
func mangledParams(name string) (params Params, variadic bool) {
	const longest = 4096 // demangling can take more than linear time
	if !strings.HasPrefix(name, "_Z") || len(name) > longest {
		return params, false
	}
	tree, err := demangle.ToAST(name)
	typed, ok := tree.(*demangle.Typed)
	if err != nil || !ok {
		return params, false
	}
	signature := typed.Type
	if method, ok := signature.(*demangle.MethodWithQualifiers); ok {
		signature, params.Ints = method.Method, 1
	} else if needsObject(typed.Name) {
		params.Ints = 1
	}
	function, ok := signature.(*demangle.FunctionType)
	if !ok {
		return Params{}, false
	}
	for _, arg := range function.Args {
		params.addMangled(arg)
		builtin, ok := arg.(*demangle.BuiltinType)
		variadic = ok && builtin.Name == "..."
	}
	return params, variadic
}

func needsObject(name demangle.AST) bool {
	switch name := name.(type) {
	case *demangle.Constructor, *demangle.Destructor:
		return true
	case *demangle.Qualified:
		return needsObject(name.Name)
	case *demangle.Template:
		return needsObject(name.Name)
	}
	return false
}

func (p *Params) addMangled(arg demangle.AST) {
	next := &p.Ints
	switch arg := arg.(type) {
	case *demangle.PointerType, *demangle.ReferenceType, *demangle.RvalueReferenceType:
	case *demangle.BuiltinType:
		switch arg.Name {
		case "void", "...", "long double":
			return
		case "float", "double", "__float128":
			next = &p.Vectors
		}
	default:
		return
	}
	if next == &p.Ints && *next == MaxInts || *next == MaxVectors {
		next = &p.Stack
	}
	*next++
}
