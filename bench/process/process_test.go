package process

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutcome(t *testing.T) {
	outcome, err := Command{Dir: "/usr", Env: []string{"WORD=one"}}.Run(t.Context(), "sh", "-c", "echo $WORD; pwd >&2; kill $$")
	require.NoError(t, err)
	assert.Equal(t, Outcome{"one\n", "/usr\n", 143}, outcome)
}

func TestLongOutputStillShowsADifference(t *testing.T) {
	long := func(last string) string {
		outcome, err := Command{}.Run(t.Context(), "sh", "-c", "head -c 9000000 /dev/zero; echo "+last)
		require.NoError(t, err)
		assert.Less(t, len(outcome.Stdout), 5<<20)
		return outcome.Stdout
	}
	assert.False(t, long("a") == long("b"))
}

func TestChildrenEndWithTheCommand(t *testing.T) {
	outcome, err := Command{}.Run(t.Context(), "sh", "-c", "sleep 1000 >/dev/null 2>&1 & echo $!")
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		status, err := os.ReadFile("/proc/" + strings.TrimSpace(outcome.Stdout) + "/status")
		return err != nil || strings.Contains(string(status), "zombie")
	}, time.Minute, time.Millisecond)

	_, err = Command{Timeout: time.Millisecond}.Run(t.Context(), "sleep", "1000")
	assert.Equal(t, TimeoutError(time.Millisecond), err)
}
