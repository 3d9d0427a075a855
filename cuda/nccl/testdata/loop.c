// The yardstick of "halometer nccl --devices": a plain loop over the same calls.
// It reads lines "OPERATION BYTES ITERATIONS", where the operation is allreduce
// or sendrecv, and adds to each the median seconds of one call.
// usage: loop GPUS
#include <cuda_runtime.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MUST(call) ((call) ? fprintf(stderr, "%s failed\n", #call), exit(1) : (void)0)

enum { MOST_GPUS = 64, WARM = 5, SAMPLES = 21 };

static int gpus;
static ncclComm_t comms[MOST_GPUS];
static cudaStream_t streams[MOST_GPUS];
static void *inputs[MOST_GPUS], *outputs[MOST_GPUS];

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + 1e-9 * t.tv_nsec;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double sample(int ring, size_t bytes, int iterations) {
	int grouped = ring || gpus > 1;
	double start = now();
	for (int i = 0; i < iterations; i++) {
		if (grouped) MUST(ncclGroupStart());
		for (int g = 0; g < gpus; g++) {
			if (ring) {
				MUST(ncclSend(inputs[g], bytes, ncclUint8, (g + 1) % gpus, comms[g], streams[g]));
				MUST(ncclRecv(outputs[g], bytes, ncclUint8, (g + gpus - 1) % gpus, comms[g], streams[g]));
			} else {
				MUST(ncclAllReduce(inputs[g], outputs[g], bytes / 8, ncclFloat64, ncclSum, comms[g], streams[g]));
			}
		}
		if (grouped) MUST(ncclGroupEnd());
	}
	for (int g = 0; g < gpus; g++) MUST(cudaStreamSynchronize(streams[g]));
	return (now() - start) / iterations;
}

int main(int argc, char **argv) {
	MUST(argc != 2 || (gpus = atoi(argv[1])) < 1 || gpus > MOST_GPUS);
	MUST(ncclCommInitAll(comms, gpus, NULL));
	for (int g = 0; g < gpus; g++) MUST(cudaSetDevice(g) || cudaStreamCreateWithFlags(&streams[g], cudaStreamNonBlocking));

	char operation[16];
	size_t bytes;
	for (int iterations; scanf("%15s %zu %d", operation, &bytes, &iterations) == 3;) {
		for (int g = 0; g < gpus; g++) {
			MUST(cudaSetDevice(g) || cudaMalloc(&inputs[g], bytes) || cudaMalloc(&outputs[g], bytes));
			MUST(cudaMemsetAsync(inputs[g], 0x3f, bytes, streams[g]));
		}
		double seconds[WARM + SAMPLES];
		for (int s = 0; s < WARM + SAMPLES; s++) seconds[s] = sample(!strcmp(operation, "sendrecv"), bytes, iterations);
		qsort(seconds + WARM, SAMPLES, sizeof *seconds, ascending);
		printf("%s %zu %d %g\n", operation, bytes, iterations, seconds[WARM + SAMPLES / 2]);
		for (int g = 0; g < gpus; g++) MUST(cudaSetDevice(g) || cudaFree(inputs[g]) || cudaFree(outputs[g]));
	}
	for (int g = 0; g < gpus; g++) MUST(ncclCommDestroy(comms[g]));
}
