package corpus

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzManifest(f *testing.F) {
	f.Add("# note\ncase a quick status=3 timeout=2s\n  if x:\n\n    y\ncase b report=SEGV allow=unchecked\n\tcase 1 in\n")
	f.Fuzz(func(t *testing.T, text string) {
		cases, err := parseManifest("m", text)
		if err != nil {
			require.Regexp(t, `^m:[^\n]+$`, err.Error())
		}
		seen := map[string]bool{}
		for _, c := range cases {
			require.NotEmpty(t, c.name)
			require.NotEmpty(t, c.script)
			require.False(t, seen[c.name])
			seen[c.name] = true
		}
	})
}
