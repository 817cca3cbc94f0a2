package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Output runs a tool that must succeed.
func (c Command) Output(argv ...string) (string, error) {
	outcome, err := c.Run(context.Background(), argv...)
	if err == nil && outcome.Status != 0 {
		err = fmt.Errorf("status %d\n%s", outcome.Status, outcome.Stderr)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
	}
	return outcome.Stdout, nil
}

// FillOnce fills a folder, unless an earlier run came to its end.
func FillOnce(dir string, fill func() error) error {
	done := filepath.Join(dir, "fetched")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	return os.WriteFile(done, nil, 0o666)
}
