package callconv_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/x86/cfg"
)

func find(t *testing.T, prog *cfg.Program, name string) *cfg.Func {
	t.Helper()
	f, err := prog.Find(name)
	require.NoError(t, err)
	return f
}

type expectation struct{ name, want string }

// expectations returns the matches in a fixture of a pattern that captures a name and a result.
func expectations(t *testing.T, path, pattern string) (all []expectation) {
	t.Helper()
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1) {
		all = append(all, expectation{match[1], match[2]})
	}
	require.NotEmpty(t, all)
	return all
}
