package ucx

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/halometer/halometer/fabric"
)

type adapter struct{ name, place, state, layer, rate, cpus string }

// fakeSysfs lays out adapters, and a GPU beside the second, as Linux does.
func fakeSysfs(t *testing.T, adapters ...adapter) string {
	root := t.TempDir()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(path, text string) {
		must(os.MkdirAll(filepath.Dir(path), 0o755))
		must(os.WriteFile(path, []byte(text+"\n"), 0o644))
	}
	for _, a := range adapters {
		dir, place := filepath.Join(root, "class/infiniband", a.name), filepath.Join(root, "devices", a.place)
		write(filepath.Join(dir, "ports/1/state"), a.state)
		write(filepath.Join(dir, "ports/1/link_layer"), a.layer)
		write(filepath.Join(dir, "ports/1/rate"), a.rate)
		write(filepath.Join(place, "local_cpus"), a.cpus)
		must(os.Symlink(place, filepath.Join(dir, "device")))
	}
	gpu := filepath.Join(root, "devices/pci0/switch1/gpu")
	must(os.MkdirAll(gpu, 0o755))
	must(os.MkdirAll(filepath.Join(root, "bus/pci/devices"), 0o755))
	must(os.Symlink(gpu, filepath.Join(root, "bus/pci/devices/0000:3b:00.0")))
	return root
}

func TestEachRankTakesTheNearestPort(t *testing.T) {
	const up, hdr, low, high = "4: ACTIVE", "200 Gb/sec (4X HDR)", "00000000,ffffffff", "ffffffff,00000000"
	root := fakeSysfs(t,
		adapter{"mlx5_0", "pci0/switch0/nic", up, "InfiniBand", hdr, low},
		adapter{"mlx5_1", "pci0/switch1/nic", up, "InfiniBand", hdr, low},
		adapter{"mlx5_2", "pci1/switch0/nic", "1: DOWN", "InfiniBand", hdr, high},
		adapter{"mlx5_3", "pci1/switch1/nic", up, "Ethernet", hdr, high},
		adapter{"mlx5_4", "pci1/switch2/nic", up, "InfiniBand", "56 Gb/sec (4X FDR)", high},
		adapter{"mlx5_5", "pci1/switch3/nic", up, "InfiniBand", hdr, high},
	)
	var members []fabric.Member
	for i, cpu := range []int{0, 40, 1, 41, 2, 0} {
		members = append(members, fabric.Member{Node: i / 5, Addr: netip.MustParseAddr("192.0.2.1"), NIC: "ib0", CPUs: []int{cpu}})
	}
	for rank, want := range []string{"mlx5_0", "mlx5_5", "mlx5_1", "mlx5_5", "mlx5_0", "mlx5_0"} {
		if got := netDevices(root, members, rank, ""); got != want+":1,ib0" {
			t.Errorf("rank %d takes %s, want %s", rank, got, want)
		}
	}
	if got := netDevices(root, members, 0, "0000:3b:00.0"); got != "mlx5_1:1,ib0" {
		t.Errorf("a rank with a GPU takes %s, not the port on its switch", got)
	}
	if got := netDevices(t.TempDir(), members, 0, ""); got != "ib0" {
		t.Errorf("with no adapter a rank takes %s", got)
	}
	members[0].Addr = netip.MustParseAddr("127.0.0.1")
	if got := netDevices(root, members[:1], 0, ""); got != "lo" {
		t.Errorf("a one-host job takes %s", got)
	}
}

func TestPathsNameEachTransportOnce(t *testing.T) {
	lanes := findResources(laneLine, `
#    lane[0]:  8:rc_mlx5/mlx5_0:1.0 md[4]  -> md[4]/ib/sysdev[255] rma_bw#0 am
#    lane[1]: 11:rc_mlx5/mlx5_0:1.1 md[4]  -> md[4]/ib/sysdev[255] rma_bw#1
#    lane[2]: 12:cuda_ipc/cuda.0 md[5]     -> md[5]/cuda_ipc/sysdev[255] rma_bw#2
#    lane[3]:  0:tcp/eth0.100.0 md[0]      -> md[0]/tcp/sysdev[255] wireup`)
	if len(lanes) != 4 || lanes[3].Device != "eth0.100" || slices.IndexFunc(lanes[1:], Resource.IsRDMA) != 0 || lanes[2].IsRDMA() {
		t.Fatalf("lanes %v", lanes)
	}
	if host, gpu := pathOf(lanes, false), pathOf(lanes, true); host != "ucx/rc_mlx5,tcp" || gpu != "ucx/rc_mlx5,cuda_ipc,tcp" {
		t.Errorf("paths %s and %s", host, gpu)
	}
}

func TestSettingsAreTheUsersOwn(t *testing.T) {
	t.Setenv("UCX_TLS", "tcp")
	t.Setenv("UCX_LOG_FILE", "stderr")
	if got := Settings(); !slices.Contains(got, "UCX_TLS=tcp") || slices.Contains(got, "UCX_LOG_FILE=stderr") {
		t.Errorf("settings %v", got)
	}
}
