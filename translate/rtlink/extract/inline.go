package extract

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
)

// inlineDirective marks a function of a fast path. Wherever one marked function calls another, the
// call is inlined, whatever its size. That halves the instructions of malloc and free.
const inlineDirective = "//hoist:inline"

// inliningProfile returns a profile for the compiler in which each call in a marked function is hot.
// Go has no other way to ask for inlining past its budget.
func inliningProfile(sources []source) ([]byte, error) {
	var marked []string
	for _, s := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), s.path, s.text, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			fn, isFunc := decl.(*ast.FuncDecl)
			if isFunc && fn.Doc != nil && slices.ContainsFunc(fn.Doc.List, func(c *ast.Comment) bool { return c.Text == inlineDirective }) {
				marked = append(marked, s.pkg+"."+receiverOf(fn)+fn.Name.Name)
			}
		}
	}
	// A call is known by its line, counted from the start of the outermost function even when the
	// call lies in another file. So every line that a file could have is listed.
	const longestFile = 400
	profile := bytes.NewBufferString("GO PREPROFILE V1\n")
	for _, name := range marked {
		for line := -longestFile; line <= longestFile; line++ {
			fmt.Fprintf(profile, "%s\n%s\n%d 1\n", name, name, line)
		}
	}
	// The compiler takes the edges that exceed a share of the total weight, and ignores a profile where none does.
	fmt.Fprint(profile, "none\nnone\n0 1\n")
	return profile.Bytes(), nil
}

func receiverOf(fn *ast.FuncDecl) string {
	if fn.Recv == nil {
		return ""
	}
	if pointer, isPointer := fn.Recv.List[0].Type.(*ast.StarExpr); isPointer {
		return fmt.Sprintf("(*%s).", pointer.X)
	}
	return fmt.Sprintf("%s.", fn.Recv.List[0].Type)
}
