package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

const checkout = "../.."

func readPage(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(checkout, "docs", name))
	require.NoError(t, err)
	return string(text)
}

// blocksIn returns the contents of a page's code blocks in one language.
func blocksIn(page, language string) (blocks []string) {
	for _, found := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

// shownOutput matches the lines that a page shows, in order, with any others between them.
// Addresses and process ids may differ, and "..." stands for anything.
func shownOutput(shown string) string {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.ReplaceAll("\n"+shown, "\n...\n", "\n")[1:]), `\.\.\.`, ".*")
	pattern = regexp.MustCompile(`0x[0-9a-f]+`).ReplaceAllString(pattern, `0x[0-9a-f]+`)
	pattern = regexp.MustCompile(`==\d+==`).ReplaceAllString(pattern, `==\d+==`)
	return `(?m)^` + strings.ReplaceAll(pattern, "\n", `\n(?:.*\n)*?`)
}

// The console blocks of a page are one shell session. A command that shows no output must succeed.
func TestCommandsInTheDocs(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, name := range []string{"../README.md", "guide.md", "migrating.md", "commands.md", "calls.md", "plan.md", "variables.md", "fuzzing.md"} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir+"/examples", os.DirFS(checkout+"/examples")))
		steps := strings.Split("\n"+strings.Join(blocksIn(readPage(t, name), "console"), ""), "\n$ ")[1:]
		script := "cd " + dir + "; exec 2>&1\n"
		for _, step := range steps {
			command, _, _ := strings.Cut(step, "\n")
			script += command + "\nstatus=$?; printf '\\0%s\\0' $status; (exit $status)\n"
		}
		results := strings.Split(testprog.Run(t, "bash", "-c", script).Stdout, "\x00")
		require.Len(t, results, 2*len(steps)+1)
		for i, step := range steps {
			command, shown, _ := strings.Cut(strings.TrimSuffix(step, "\n")+"\n", "\n")
			if output, status := results[2*i], results[2*i+1]; shown == "" {
				assert.Equal(t, "0", status+output, "%s: %s", name, command)
			} else {
				assert.Regexp(t, shownOutput(shown), output, "%s: %s", name, command)
			}
		}
	}
}

func TestProgramsInTheDocs(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	page, source := readPage(t, "library.md"), filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, os.WriteFile(source, []byte(blocksIn(page, "go")[0]), 0o644))
	program := testprog.Build(t, "gcc", checkout+"/examples/overflow.c", "-O2")
	assert.Regexp(t, shownOutput(blocksIn(page, "text")[0]), testprog.Output(t, "go", "run", source, program))
}

func TestReferenceIsComplete(t *testing.T) {
	page := readPage(t, "commands.md")
	for _, cmd := range newRootCommand().Commands() {
		if cmd.Hidden {
			continue
		}
		assert.True(t, strings.Contains(page, "`hoist "+cmd.Name()+"`"), "docs/commands.md lacks %s", cmd.Name())
		assert.NotEmpty(t, cmd.Example, "help for %s", cmd.Name())
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if describedHere := strings.Contains(page, "\n## hoist "+cmd.Name()+"\n"); describedHere && !flag.Hidden {
				assert.True(t, strings.Contains(page, "`--"+flag.Name), "docs/commands.md lacks %s --%s", cmd.Name(), flag.Name)
			}
		})
	}
}

// Both ways to install, as the guide spells them, start from a clone and give a hoist that works for
// another user, with no home, once the clone is gone.
func TestInstalling(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	dir := t.TempDir()
	source, err := filepath.Abs(checkout)
	require.NoError(t, err)
	install := fmt.Sprintf(`cd %q
		git init -q --bare origin
		git -C %q --git-dir="$PWD/origin" --work-tree=. add .
		git --git-dir=origin --work-tree=. -c user.name=test -c user.email=test@localhost commit -qm snapshot
		git --git-dir=origin tag v1.2.3
		git clone -q "file://$PWD/origin" clone
		export GOBIN=$PWD/bin CGO_ENABLED=0 GOFLAGS=-trimpath
		(cd clone; %s)
		tar xf clone/dist/hoist-v1.2.3-linux-amd64.tar.gz --strip-components=1
		rm -rf clone origin
		gcc -O2 -g examples/overflow.c -o overflow
		mkdir -m 1777 tmp
		chmod a+rx . ..`, dir, source, strings.Join(blocksIn(readPage(t, "guide.md"), "sh"), ""))
	testprog.Output(t, "sh", "-ec", install)
	assert.FileExists(t, dir+"/docs/performance.svg")

	for _, hoist := range []string{"bin/hoist", "./hoist"} {
		cmd := exec.Command(hoist, "run", "./overflow")
		cmd.Dir, cmd.Env = dir, []string{"TMPDIR=" + dir + "/tmp"}
		if os.Geteuid() == 0 {
			const nobody = 65534
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		report, err := cmd.CombinedOutput()
		assert.EqualError(t, err, "exit status 1")
		assert.Contains(t, string(report), "overflow.c:13 in shout")
		assert.Contains(t, testprog.Output(t, filepath.Join(dir, hoist), "version"), "hoist v1.2.3 ")
	}
	completed := testprog.Output(t, "bash", "-c", "source "+dir+"/completions/hoist.bash; complete -p hoist; hoist __complete run --leak-check ''")
	assert.Contains(t, completed, "hoist\nno\nsummary\nfull\n")
}
