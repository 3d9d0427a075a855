// The types and constants of libnccl that we use, under their own names.
// abi_test.go checks them against the real header.
#pragma once
#include <stddef.h>

typedef unsigned ncclResult_t;
typedef unsigned ncclDataType_t;
typedef unsigned ncclRedOp_t;
typedef struct ncclComm *ncclComm_t;
typedef struct CUstream_st *cudaStream_t;

typedef struct {
	char internal[128];
} ncclUniqueId;

enum {
	ncclSuccess = 0,
	ncclUint8 = 1,
	ncclInt64 = 4,
	ncclFloat32 = 7,
	ncclFloat64 = 8,
	ncclSum = 0,
	ncclMax = 2,
	ncclMin = 3,
};
