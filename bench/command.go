package bench

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode"
)

// A Command is a process to measure.
type Command struct {
	Argv  []string
	Env   []string // added to the caller's
	Input string   // the file that is its standard input, if any
}

// Bytes is an amount of memory.
type Bytes int64

// MB is 2^20 bytes.
const MB Bytes = 1 << 20

func (b Bytes) String() string { return fmt.Sprintf("%.1f MB", float64(b)/float64(MB)) }

// A Sample is one run of a command.
type Sample struct {
	Wall, CPU time.Duration
	Peak      Bytes // resident, in its largest process
	Status    int   // 128 plus the signal, if one killed it
	Output    [sha256.Size]byte
	Stderr    string // the last stderrLimit bytes
}

const stderrLimit = 1 << 20

// Run runs the command once. Its status, whatever it is, is not an error.
func (c Command) Run() (Sample, error) {
	stdin, err := os.Open(cmp.Or(c.Input, os.DevNull))
	if err != nil {
		return Sample{}, err
	}
	defer stdin.Close()
	if _, err := stdin.Seek(0, io.SeekStart); err != nil {
		return Sample{}, fmt.Errorf("%s can be read only once, and every run needs it: save it in a file", c.Input)
	}
	// Files rather than pipes, so that no reader competes with the command for a processor.
	var outputs [2]*os.File
	for i := range outputs {
		if outputs[i], err = scratchFile(); err != nil {
			return Sample{}, err
		}
		defer outputs[i].Close()
	}
	sample, err := measure(func() *exec.Cmd {
		cmd := exec.Command(c.Argv[0], c.Argv[1:]...)
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), c.Env...), stdin, outputs[0], outputs[1]
		return cmd
	})
	if err == nil {
		err = sample.readOutputs(outputs[0], outputs[1])
	}
	return sample, err
}

// Succeed is Run for a command that must exit with 0.
func (c Command) Succeed() (Sample, error) {
	sample, err := c.Run()
	if err == nil && sample.Status != 0 {
		err = fmt.Errorf("%v: exit status %d%s", c, sample.Status, sample.firstErrorLine())
	}
	return sample, err
}

// String spells the command for a shell.
func (c Command) String() string {
	var words []string
	for _, setting := range c.Env {
		name, value, _ := strings.Cut(setting, "=")
		words = append(words, name+"="+quote(value))
	}
	for _, word := range c.Argv {
		words = append(words, quote(word))
	}
	if c.Input != "" {
		words = append(words, "<", quote(c.Input))
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@%+=:,./-", r)
	}
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func scratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "hoist-bench")
	if err != nil {
		return nil, err
	}
	return file, syscall.Unlink(file.Name())
}

func (s *Sample) readOutputs(stdout, stderr *os.File) error {
	if _, err := stdout.Seek(0, io.SeekStart); err != nil {
		return err
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, stdout); err != nil {
		return err
	}
	digest.Sum(s.Output[:0])
	size, err := stderr.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.NewSectionReader(stderr, max(0, size-stderrLimit), stderrLimit))
	s.Stderr = string(text)
	return err
}

// firstErrorLine returns the first informative line of standard error, to end a message with.
func (s Sample) firstErrorLine() string {
	for line := range strings.Lines(s.Stderr) {
		if strings.Trim(line, "= \n") != "" {
			return fmt.Sprintf(": %.200s", strings.TrimSpace(line))
		}
	}
	return ""
}
