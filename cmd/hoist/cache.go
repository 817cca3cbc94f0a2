package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"hoist/translate/cache"
)

func newCacheCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cache",
		Short:   "Show where translations are cached and how much space they take",
		Example: "  hoist cache\n  hoist cache clear\n  hoist cache limit 500",
		Args:    cobra.NoArgs,
		RunE:    onCache(showCache),
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "clear",
		Short:   "Delete every cached translation",
		Example: "  hoist cache clear",
		Args:    cobra.NoArgs,
		RunE:    onCache(func(store cache.Cache, _ io.Writer, _ []string) error { return store.Clear() }),
	}, &cobra.Command{
		Use:     "limit MEGABYTES",
		Short:   "Set the size above which the least recently used translations are deleted",
		Example: "  hoist cache limit 500",
		Args:    cobra.ExactArgs(1),
		RunE:    onCache(limitCache),
	})
	return cmd
}

func onCache(act func(store cache.Cache, out io.Writer, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		store, err := cache.Open()
		if err != nil {
			return err
		}
		return act(store, cmd.OutOrStdout(), args)
	}
}

func showCache(store cache.Cache, out io.Writer, _ []string) error {
	files, err := store.Files()
	var size int64
	for _, file := range files {
		size += file.Size
	}
	fmt.Fprintf(out, "%s: %d files, %d MB of at most %d MB\n", printable(store.Dir), len(files), size>>20, store.Limit()>>20)
	return err
}

func limitCache(store cache.Cache, _ io.Writer, args []string) error {
	megabytes, err := strconv.ParseUint(args[0], 10, 32)
	if err != nil {
		return fmt.Errorf("%q is not a number of megabytes", args[0])
	}
	return store.SetLimit(int64(megabytes) << 20)
}
