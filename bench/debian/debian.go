// Package debian fetches packages from the machine's mirror of Debian. It installs nothing, and gives apt a state of its own.
package debian

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"hoist/bench/process"
)

// Unpack unpacks binary packages of a suite into root.
func Unpack(suite, scratch, root string, packages ...string) error {
	if err := errors.Join(apt("deb", "Packages", suite, scratch, append([]string{"download"}, packages...)...), os.MkdirAll(root, 0o777)); err != nil {
		return err
	}
	archives, _ := filepath.Glob(filepath.Join(scratch, "*.deb"))
	for _, archive := range archives {
		if _, err := (process.Command{}).Output("dpkg-deb", "--extract", archive, root); err != nil {
			return err
		}
	}
	return os.RemoveAll(scratch)
}

// Source unpacks the source of a package of the machine's own release as the folder dir.
func Source(name, scratch, dir string) error {
	suite, err := process.Command{}.Output("sh", "-c", `. /etc/os-release; printf %s "$VERSION_CODENAME"`)
	if err != nil {
		return err
	}
	if err := apt("deb-src", "Sources", suite, scratch, "source", "--download-only", name); err != nil {
		return err
	}
	descriptions, _ := filepath.Glob(filepath.Join(scratch, "*.dsc"))
	if _, err := (process.Command{}).Output(append(append([]string{"dpkg-source", "--extract"}, descriptions...), dir)...); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
}

// apt fetches one of a suite's indexes, and then runs apt-get in the scratch folder.
func apt(kind, index, suite, scratch string, args ...string) error {
	mirror, err := findMirror()
	if err != nil {
		return err
	}
	sources := filepath.Join(scratch, "sources.list")
	source := fmt.Sprintf("%s [arch=amd64 target=%s signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n", kind, index, mirror, suite)
	if err := errors.Join(os.MkdirAll(filepath.Join(scratch, "lists/partial"), 0o777), os.WriteFile(sources, []byte(source), 0o666)); err != nil {
		return err
	}
	// The machine's hooks would refresh its own caches.
	settings := filepath.Join(scratch, "apt.conf")
	if err := os.WriteFile(settings, fmt.Appendf(nil, `#clear APT::Update;
		Dir::State %[1]q; Dir::State::Lists "lists"; Dir::State::Status "/dev/null"; Dir::Cache %[1]q;
		Dir::Etc::SourceList %[2]q; Dir::Etc::SourceParts "/dev/null"; APT::Default-Release "";
		`, scratch, sources), 0o666); err != nil {
		return err
	}
	for _, args := range [][]string{{"update", "--error-on=any"}, args} {
		if _, err := (process.Command{Dir: scratch}).Output(append([]string{"apt-get", "-qq", "-c", settings}, args...)...); err != nil {
			return err
		}
	}
	return nil
}

// findMirror returns where apt gets the machine's own release.
func findMirror() (string, error) {
	found, err := process.Command{}.Output("sh", "-c", `. /etc/os-release
		apt-get indextargets --format '$(REPO_URI)' 'Label: Debian'
		apt-get indextargets --format '$(REPO_URI)' --no-release-info "Release: $VERSION_CODENAME" 'Component: main'`)
	if mirrors := strings.Fields(found); len(mirrors) > 0 {
		return mirrors[0], nil
	}
	return "", errors.Join(errors.New("apt is configured with no mirror of Debian"), err)
}
