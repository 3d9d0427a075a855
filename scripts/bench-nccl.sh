#!/bin/bash
# Interleaves "halometer nccl" with a plain C loop over the same calls, and
# prints the medians over the rounds. Needs nvcc and NCCL's header.
# usage: bench-nccl.sh HALOMETER [GPUS [ROUNDS]]
set -euo pipefail
halometer=$1 gpus=${2:-1} rounds=${3:-9}
export NCCL_SOCKET_IFNAME=lo LC_ALL=C
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
"${NVCC:-nvcc}" -O2 -o "$work/loop" "$(dirname "$0")/../cuda/nccl/testdata/loop.c" -lnccl

for _ in $(seq "$rounds"); do
	"$halometer" nccl --devices "$(seq -s, 0 $((gpus - 1)))" --op allreduce,sendrecv --buffers out-of-place \
		--sizes 8,8KiB,128KiB,1MiB,16MiB,128MiB --samples 21 --format jsonl |
		sed -En 's/.*"case":"([a-z]+)".*"bytes":([0-9]+).*"median_s":([^,]+).*"iterations":([0-9]+).*/\1 \2 \4 \3/p' >"$work/ours"
	cut -d' ' -f1-3 "$work/ours" | "$work/loop" "$gpus" | grep -E '^(allreduce|sendrecv) ' | paste -d' ' "$work/ours" - >>"$work/both"
done

median() { awk "\$1 == \"$1\" && \$2 == $2 { print $3 }" "$work/both" | sort -g | sed -n "$(((rounds + 1) / 2))p"; }
printf '%-10s %10s %10s %10s %7s %9s\n' operation bytes "ours us" "C us" ratio "added us"
while read -r op bytes _; do
	printf '%-10s %10d %10.2f %10.2f %7.3f %9.2f\n' "$op" "$bytes" "$(median "$op" "$bytes" '$4 * 1e6')" "$(median "$op" "$bytes" '$8 * 1e6')" \
		"$(median "$op" "$bytes" '$4 / $8')" "$(median "$op" "$bytes" '($4 - $8) * 1e6')"
done <"$work/ours"
