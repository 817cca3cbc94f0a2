package platform

import (
	"regexp"
	"strings"

	"hoist/x86/image"
)

// SystemFolders returns the folders that are built into a loader, or into a static program's copy
// of one, in the order in which it tries them for a library that is nowhere else. glibc has them
// as consecutive strings that end in a slash.
func SystemFolders(loader *image.Image) (folders []string) {
	if IsMusl(loader) {
		return []string{"/lib", "/usr/local/lib", "/usr/lib"}
	}
	list := regexp.MustCompile(`(?:/[\w./+-]*lib[\w./+-]*/\x00)+`)
	for _, span := range loader.Data() {
		for _, found := range list.FindAll(loader.Bytes(span), -1) {
			if run := strings.Split(string(found), "/\x00"); len(run)-1 > len(folders) {
				folders = run[:len(run)-1]
			}
		}
	}
	if folders == nil {
		return []string{"/lib64", "/usr/lib64", "/lib", "/usr/lib"}
	}
	return folders
}
