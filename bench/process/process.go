// Package process runs a command that may hang, flood its output or leave children behind, and
// gives how it ended.
package process

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A Command says how to run.
type Command struct {
	Dir     string
	Env     []string      // added to this process's environment
	Stdin   string        // a file to read, if any
	Timeout time.Duration // 0 for none
}

// An Outcome is how a command ended. Of a very long stream it holds the start and a digest of the rest.
type Outcome struct {
	Stdout, Stderr string
	Status         int // 128 plus the signal, if one killed it
}

// A TimeoutError says that a command was killed for running this long.
type TimeoutError time.Duration

func (e TimeoutError) Error() string { return "still running after " + time.Duration(e).String() }

// Run runs a command in a process group of its own, which it kills afterwards.
func (c Command) Run(ctx context.Context, argv ...string) (Outcome, error) {
	if c.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, TimeoutError(c.Timeout))
		defer cancel()
	}
	var stdout, stderr capture
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, append(os.Environ(), c.Env...), &stdout, &stderr
	if c.Stdin != "" {
		input, err := os.Open(c.Stdin)
		if err != nil {
			return Outcome{}, err
		}
		defer input.Close()
		cmd.Stdin = input
	}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Outcome{}, cmp.Or(context.Cause(ctx), err)
	}
	cmd.Cancel()
	return Outcome{stdout.String(), stderr.String(), Status(cmd.ProcessState.Sys().(syscall.WaitStatus))}, context.Cause(ctx)
}

// Status returns the exit status as a shell gives it.
func Status(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

type capture struct {
	start []byte
	rest  hash.Hash
}

func (c *capture) Write(p []byte) (int, error) {
	const limit = 4 << 20
	n := min(len(p), limit-len(c.start))
	if c.start = append(c.start, p[:n]...); n < len(p) {
		if c.rest == nil {
			c.rest = sha256.New()
		}
		c.rest.Write(p[n:])
	}
	return len(p), nil
}

func (c *capture) String() string {
	if c.rest == nil {
		return string(c.start)
	}
	return fmt.Sprintf("%s\n[and more, with SHA-256 %x]\n", c.start, c.rest.Sum(nil))
}
