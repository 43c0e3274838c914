/* The limit for a GPU import: a bare loop that brings a file from the page cache to the device.
 * Each thread reads into one pinned buffer while its other one is copied. Prints the seconds of
 * each pass over the file. */
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define CHUNK_BYTES (4 << 20)

struct copier {
    pthread_t thread;
    int fd;
    atomic_llong *next_offset;
    cudaStream_t stream;
    void *pinned[2], *device;
};

static void require(bool ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "transfer: %s failed\n", what);
        exit(EXIT_FAILURE);
    }
}

#define CHECK(call) require((call) == cudaSuccess, #call)

static void *copy_chunks(void *context)
{
    struct copier *copier = context;
    for (int turn = 0;; turn = !turn) {
        ssize_t bytes = pread(copier->fd, copier->pinned[turn], CHUNK_BYTES,
                              atomic_fetch_add(copier->next_offset, CHUNK_BYTES));
        require(bytes >= 0, "reading");
        CHECK(cudaStreamSynchronize(copier->stream));
        if (bytes == 0) {
            return NULL;
        }
        CHECK(cudaMemcpyAsync(copier->device, copier->pinned[turn], (size_t)bytes,
                              cudaMemcpyHostToDevice, copier->stream));
    }
}

static double time_pass(struct copier *copiers, long threads)
{
    int64_t started_ns = clock_steady_ns();
    atomic_store(copiers->next_offset, 0);
    for (long i = 0; i < threads; i++) {
        require(pthread_create(&copiers[i].thread, NULL, copy_chunks, &copiers[i]) == 0,
                "starting a thread");
    }
    for (long i = 0; i < threads; i++) {
        pthread_join(copiers[i].thread, NULL);
    }
    return (double)(clock_steady_ns() - started_ns) / 1e9;
}

int main(int argc, char **argv)
{
    long threads = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (threads < 1) {
        fputs("Usage: transfer FILE THREADS PASSES\n", stderr);
        return EXIT_FAILURE;
    }
    int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    require(fd >= 0, "opening the file");
    atomic_llong next_offset;
    struct copier *copiers = memory_new((size_t)threads, sizeof *copiers);
    for (struct copier *copier = copiers; copier < copiers + threads; copier++) {
        *copier = (struct copier){.fd = fd, .next_offset = &next_offset};
        CHECK(cudaStreamCreateWithFlags(&copier->stream, cudaStreamNonBlocking));
        CHECK(cudaMallocHost(&copier->pinned[0], CHUNK_BYTES));
        CHECK(cudaMallocHost(&copier->pinned[1], CHUNK_BYTES));
        CHECK(cudaMalloc(&copier->device, CHUNK_BYTES));
    }
    for (long pass = strtol(argv[3], NULL, 10); pass > 0; pass--) {
        printf("%.4f\n", time_pass(copiers, threads));
    }
    free(copiers);
    return EXIT_SUCCESS;
}
