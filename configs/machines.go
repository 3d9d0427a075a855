// Package configs holds the suites and machine models that are built into halometer.
package configs

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed machines/*.yaml
var machines embed.FS

// Machine returns the text of the built-in machine file of that name, in any
// case, and whether there is one.
func Machine(name string) ([]byte, bool) {
	text, err := machines.ReadFile("machines/" + strings.ToLower(name) + ".yaml")
	return text, err == nil
}

// MachineNames lists the built-in machines in alphabetical order.
func MachineNames() []string {
	files, _ := fs.ReadDir(machines, "machines") // the folder is embedded
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = strings.TrimSuffix(f.Name(), ".yaml")
	}
	return names
}
