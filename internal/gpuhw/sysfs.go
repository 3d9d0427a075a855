package gpuhw

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func place(sysfs, pci string) Hardware {
	h := Hardware{PCI: pci, NUMA: UnknownNode}
	dir, err := filepath.EvalSymlinks(filepath.Join(sysfs, "bus/pci/devices", pci))
	if err != nil {
		return h
	}
	h.NUMA, h.Cores = nodeOf(dir), attribute(dir, "local_cpulist")
	// Where there are RDMA adapters, the other interfaces are for management.
	if h.NICs = nearest(filepath.Join(sysfs, "class/infiniband"), dir); h.NICs == nil {
		h.NICs = nearest(filepath.Join(sysfs, "class/net"), dir)
	}
	return h
}

// attribute reads a sysfs file; one that is missing is empty.
func attribute(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text))
}

func nodeOf(device string) int {
	if node, err := strconv.Atoi(attribute(device, "numa_node")); err == nil {
		return node
	}
	return UnknownNode
}

// nearest lists the adapters of a class that share the most PCI bridges with
// a GPU, and among those the ones on its NUMA node.
func nearest(class, gpu string) (names []string) {
	adapters, _ := os.ReadDir(class)
	best := 0
	for _, adapter := range adapters {
		dir, err := filepath.EvalSymlinks(filepath.Join(class, adapter.Name(), "device"))
		if err != nil {
			continue // a virtual interface
		}
		score := 0
		for above := gpu; above != filepath.Dir(above); above = filepath.Dir(above) {
			if strings.HasPrefix(dir, above+"/") {
				score += 2
			}
		}
		if nodeOf(dir) == nodeOf(gpu) {
			score++
		}
		if score > best {
			best, names = score, nil
		}
		if score == best {
			names = append(names, adapter.Name())
		}
	}
	return names
}
