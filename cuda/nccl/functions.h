// The functions of libnccl that we call, as F(result, name, parameters, arguments).
#define FUNCTIONS(F) \
	F(ncclResult_t, ncclGetVersion, (int *a), (a)) \
	F(const char *, ncclGetErrorString, (ncclResult_t a), (a)) \
	F(const char *, ncclGetLastError, (ncclComm_t a), (a)) \
	F(ncclResult_t, ncclGetUniqueId, (ncclUniqueId *a), (a)) \
	F(ncclResult_t, ncclCommInitRank, (ncclComm_t *a, int b, ncclUniqueId c, int d), (a, b, c, d)) \
	F(ncclResult_t, ncclCommInitAll, (ncclComm_t *a, int b, const int *c), (a, b, c)) \
	F(ncclResult_t, ncclCommGetAsyncError, (ncclComm_t a, ncclResult_t *b), (a, b)) \
	F(ncclResult_t, ncclCommAbort, (ncclComm_t a), (a)) \
	F(ncclResult_t, ncclCommDestroy, (ncclComm_t a), (a)) \
	F(ncclResult_t, ncclGroupStart, (void), ()) \
	F(ncclResult_t, ncclGroupEnd, (void), ()) \
	F(ncclResult_t, ncclAllReduce, (const void *a, void *b, size_t c, ncclDataType_t d, ncclRedOp_t e, ncclComm_t f, cudaStream_t g), (a, b, c, d, e, f, g)) \
	F(ncclResult_t, ncclReduceScatter, (const void *a, void *b, size_t c, ncclDataType_t d, ncclRedOp_t e, ncclComm_t f, cudaStream_t g), (a, b, c, d, e, f, g)) \
	F(ncclResult_t, ncclReduce, (const void *a, void *b, size_t c, ncclDataType_t d, ncclRedOp_t e, int f, ncclComm_t g, cudaStream_t h), (a, b, c, d, e, f, g, h)) \
	F(ncclResult_t, ncclBroadcast, (const void *a, void *b, size_t c, ncclDataType_t d, int e, ncclComm_t f, cudaStream_t g), (a, b, c, d, e, f, g)) \
	F(ncclResult_t, ncclAllGather, (const void *a, void *b, size_t c, ncclDataType_t d, ncclComm_t e, cudaStream_t f), (a, b, c, d, e, f)) \
	F(ncclResult_t, ncclSend, (const void *a, size_t b, ncclDataType_t c, int d, ncclComm_t e, cudaStream_t f), (a, b, c, d, e, f)) \
	F(ncclResult_t, ncclRecv, (void *a, size_t b, ncclDataType_t c, int d, ncclComm_t e, cudaStream_t f), (a, b, c, d, e, f))
