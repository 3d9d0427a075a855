package bench

import "github.com/prometheus/procfs"

func cpuModel() string {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return ""
	}
	if cpus, _ := fs.CPUInfo(); len(cpus) > 0 {
		return cpus[0].ModelName
	}
	return ""
}
