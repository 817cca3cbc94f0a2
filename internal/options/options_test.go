package options

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/sys"
	"hoist/report"
)

func defaults() *Options {
	o := new(Options)
	o.Reset()
	return o
}

func logOf(o *Options) string {
	text := sys.NewText(make([]byte, sys.MaxPath))
	o.AppendLog(&text, o.Log, 42)
	return text.String()
}

func TestSeparatorsAndQuotes(t *testing.T) {
	o := defaults()
	_, problem := o.Parse(" exitcode=7,keep_going=yes:\tshow_leak_kinds='definite,possible'\nsuppressions=\"a b:c\" suppressions=d::")
	require.Empty(t, problem)
	assert.EqualValues(t, 7, o.ExitCode)
	assert.True(t, o.KeepGoing)
	assert.Equal(t, report.LeakKinds(1<<report.Definite|1<<report.Possible), o.ShownLeaks)
	assert.Equal(t, []string{"a b:c", "d"}, o.Suppressions())
}

func TestASanOptionsThatDoNotApplyArePassedOver(t *testing.T) {
	o := defaults()
	_, problem := o.ParseAs(ASan, "detect_stack_use_after_return=1:halt_on_error=0:suppressions=asan.txt:color=1:detect_leaks=true")
	require.Empty(t, problem)
	assert.True(t, o.ASan && o.KeepGoing)
	assert.Equal(t, FullLeaks, o.Leaks)
	assert.Empty(t, o.Suppressions())
}

func TestLogNames(t *testing.T) {
	for text, want := range map[string]string{
		"log_file=a.%p.%%p":            "a.42.%p",
		"directory=/d%p:log_file=%p":   "/d%p/42",
		"directory=/d:log_path='/x %'": "/x %.42",
	} {
		o := defaults()
		_, problem := o.Parse(text)
		require.Empty(t, problem)
		assert.Equal(t, want, logOf(o))
	}
}

func TestRefusalsNameTheOption(t *testing.T) {
	for _, text := range []string{
		"bogus=1", "quiet", "exitcode=256", "exitcode=", "exitcode=-1", "exitcode=18446744073709551617", "num_callers=0",
		"keep_going=maybe", "log_file=%q", "log_file=a%", "log_path=", "log_path='open", "redzone=4097", "track_origins=yes",
		"tool=massif", "gen_suppressions=yes", "show_leak_kinds=lost", "quarantine_size_mb=99999999", "format=xml",
	} {
		name, problem := defaults().Parse("quiet=1:" + text)
		want, _, _ := strings.Cut(text, "=")
		assert.Equal(t, want, name)
		assert.NotEmpty(t, problem, text)
	}
	_, problem := defaults().Parse(strings.Repeat("suppressions=a:", MaxSuppressionFiles+1))
	assert.NotEmpty(t, problem)
}

// The runtime has no bounds checks, so here, where there are, nothing may trip one.
func FuzzParse(f *testing.F) {
	f.Add("exitcode=3:log_file='a %p',suppressions=x show_leak_kinds=\"definite,indirect\" redzone=64 num_callers=12")
	f.Add("log_path=\"/tmp/x\":halt_on_error=0:directory=/:quarantine_size_mb=1:color=never")
	f.Fuzz(func(t *testing.T, text string) {
		defaults().ParseAs(ASan, text)
		if o := defaults(); second(o.Parse(text)) == "" {
			require.True(t, o.ExitCode <= 255 && o.Callers <= MaxCallers && o.Redzone <= MaxRedzone)
			if o.Log.Style == Pattern || o.Log.Style == Prefix {
				require.NotEmpty(t, logOf(o))
			}
		}
		if spelt := sys.NewText(make([]byte, len(text)+20)); Append(&spelt, "directory", text) {
			o := defaults()
			require.Empty(t, second(o.Parse(spelt.String())))
			require.Equal(t, text, o.Directory)
		}
	})
}

func second(_, problem string) string { return problem }
