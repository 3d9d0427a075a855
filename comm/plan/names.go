package plan

import (
	"fmt"
	"slices"
	"strings"
)

// parseName finds s, in any case, among the known names, or lists them.
func parseName[T ~string](what, s string, known []T) (T, error) {
	return parseExact(what, T(strings.ToLower(strings.TrimSpace(s))), known)
}

func parseExact[T ~string](what string, name T, known []T) (T, error) {
	if slices.Contains(known, name) {
		return name, nil
	}
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = string(k)
	}
	return "", fmt.Errorf("unknown %s %q: choose from %s", what, name, strings.Join(names, ", "))
}

// parseNumbered returns the constant that has the position of s among names.
func parseNumbered[T ~uint8](what, s string, names []string) (T, error) {
	name, err := parseName(what, s, names)
	return T(max(slices.Index(names, name), 0)), err
}

// nameOf is the inverse of parseNumbered.
func nameOf[T ~uint8](value T, names []string) string {
	if int(value) >= len(names) {
		return fmt.Sprint(uint8(value))
	}
	return names[value]
}
