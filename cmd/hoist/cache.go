package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"hoist/translate/cache"
)

func newCacheCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cache",
		Short:   "Show where translations are cached and how much space they take",
		Example: "  hoist cache\n  hoist cache clear",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, err := cache.Open()
			if err != nil {
				return err
			}
			files, err := store.Files()
			var size int64
			for _, file := range files {
				size += file.Size
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s: %d files, %d MB of at most %d MB\n", printable(store.Dir), len(files), size>>20, cache.SizeLimit>>20)
			return err
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "clear",
		Short: "Delete every cached translation",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			store, err := cache.Open()
			if err != nil {
				return err
			}
			return store.Clear()
		},
	})
	return cmd
}
