package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

const chartFile = "performance.svg"

// writeDocs puts text in one marked region of the performance page, and with the results, their chart.
func writeDocs(region, text string, r *results) error {
	folder := filepath.Join(firstLine("go", "list", "-m", "-f", "{{.Dir}}"), "docs")
	path := filepath.Join(folder, "performance.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if all := r.rows.inMean(); region == resultsRegion && len(all) > 0 {
		if err := renameio.WriteFile(filepath.Join(folder, chartFile), []byte(chart(all)), 0o644); err != nil {
			return err
		}
		text = fmt.Sprintf("![Run time over native, for each workload and tool](%s)\n\n%s", chartFile, text)
	}
	replaced, err := replaceRegion(string(page), region, text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return renameio.WriteFile(path, []byte(replaced), 0o644)
}

// The regions of the page.
const resultsRegion, passesRegion = "results", "passes"

func replaceRegion(page, region, text string) (string, error) {
	begin, end := "<!-- begin "+region+" -->\n", "<!-- end "+region+" -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("no region from %s to %s", strings.TrimSpace(begin), end)
	}
	return before + begin + "\n" + text + "\n" + end + after, nil
}
