package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"hoist/bench/replay"
	"hoist/translate"
	"hoist/translate/run"
	"hoist/x86/image"
)

// replay serves `hoist corpus INPUTS -- PROG ARGS`.
func (f *corpusFlags) replay(ctx context.Context, cmd *cobra.Command, folder string, command []string) error {
	for _, name := range []string{"tag", "shard", "baseline", "junit"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s does not apply to a folder of inputs", name)
		}
	}
	config := replay.Config{Command: command, Jobs: f.config.Jobs, Timeout: f.config.Timeout}
	if !cmd.Flags().Changed("timeout") {
		config.Timeout = time.Minute
	}
	program, err := run.LookPath(command[0])
	if err != nil {
		return err
	}
	if errno, failed := unix.Access(program, unix.X_OK).(unix.Errno); failed {
		return &run.StartError{Name: program, Err: errno}
	}
	if img, err := image.Open(program); err != nil || !translate.IsTranslation(img) {
		hoist, err := os.Executable()
		if err != nil {
			return err
		}
		config.Command = slices.Concat([]string{hoist, "run"}, strings.Fields(f.profile.String()), command)
	} else if f.profile.String() != "" {
		return errors.New(program + " is translated already, so translation flags do not apply")
	}
	result, err := replay.Run(ctx, folder, config)
	if err != nil {
		return err
	}
	if err := errors.Join(result.WriteText(cmd.OutOrStdout()), saveReport(f.toJSON, result.WriteJSON)); err != nil {
		return err
	}
	if result.Clean < result.Inputs {
		return finding{fmt.Errorf("%d of the inputs failed", result.Inputs-result.Clean)}
	}
	return nil
}
