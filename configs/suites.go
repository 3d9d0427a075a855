package configs

import (
	"embed"
	"strings"
)

//go:embed suites/*.yaml
var suites embed.FS

// Suites lists the names of the suites that are built in.
func Suites() []string {
	files, _ := suites.ReadDir("suites") // it is embedded, so it is there
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

// Suite returns the YAML of a suite that is built in.
func Suite(name string) (text []byte, ok bool) {
	text, err := suites.ReadFile("suites/" + name + ".yaml")
	return text, err == nil
}
