// Command halometer measures and simulates 4D halo exchanges and collectives.
package main

import (
	"os"

	"github.com/halometer/halometer/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
