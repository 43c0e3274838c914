/* The aggregate kernel on 48-byte records, resident and from host memory, beside the device's copy
 * rate, the link's, and the baseline. Each result is checked against the CPU's. */
#include "base/clock.h"
#include "base/memory.h"
#include "baseline.h"
#include "cli/client/generator.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"
#include "kernels/device/lane.h"
#include "kernels/pool.h"
#include "model/cuts.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define RECORDS 50000000
#define BYTES ((size_t)RECORDS * F64_RECORD_BYTES)
#define PIECE_BYTES ((size_t)170000 * F64_RECORD_BYTES)
#define LANES 4
#define BARS_MAX 65536
#define RUNS 5

struct bench {
    struct driver *driver;
    struct pool *pool;
    void *stream;
    struct error err;
    struct lane *lanes[LANES];
    char *pinned, *resident, *spare;
    struct buffer pageable;
    struct grid grid;
    struct scan_job whole;
    struct device_job job;
    struct partials wanted, got;
};

static void require(const struct bench *bench, bool ok)
{
    if (!ok) {
        fprintf(stderr, "failed: %s\n", bench->err.text);
        exit(EXIT_FAILURE);
    }
}

static int compare_seconds(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_s(struct bench *bench, void (*work)(struct bench *bench), int runs)
{
    double seconds[RUNS];
    for (int i = 0; i < runs; i++) {
        int64_t started_ns = clock_steady_ns();
        work(bench);
        require(bench, bench->driver->wait(bench->stream, &bench->err));
        seconds[i] = (double)(clock_steady_ns() - started_ns) / 1e9;
    }
    qsort(seconds, (size_t)runs, sizeof *seconds, compare_seconds);
    return seconds[runs / 2];
}

static void *on_device(struct bench *bench, size_t bytes)
{
    void *memory = pool_take(bench->pool, MEMORY_DEVICE, bytes, &bench->err);
    require(bench,
            memory != NULL && bench->driver->clear(bench->stream, memory, bytes, &bench->err));
    return memory;
}

static void upload(struct bench *bench)
{
    require(bench, bench->driver->upload(bench->stream, bench->resident, bench->pinned, BYTES,
                                         &bench->err));
}

static void copy_on_device(struct bench *bench)
{
    require(bench, cudaMemcpy(bench->spare, bench->resident, BYTES, cudaMemcpyDeviceToDevice) ==
                           cudaSuccess &&
                       cudaDeviceSynchronize() == cudaSuccess);
}

static void fold_resident(struct bench *bench)
{
    require(bench, bench->driver->clear(bench->stream, bench->job.tally, sizeof *bench->job.tally,
                                        &bench->err) &&
                       bench->driver->launch(bench->stream, &bench->job, &bench->err));
}

static void collect_resident(struct bench *bench)
{
    struct partial *bars = memory_new(bench->wanted.count, sizeof *bars);
    require(bench, cudaMemcpy(bars, bench->job.bars, bench->wanted.count * sizeof *bars,
                              cudaMemcpyDeviceToHost) == cudaSuccess);
    partials_clear(&bench->got);
    for (size_t i = 0; i < bench->wanted.count; i++) {
        *partials_bar(&bench->got, 0, bars[i].cell) = bars[i].bar;
    }
    free(bars);
}

static void fold_from_host(struct bench *bench)
{
    struct scan_job jobs[LANES];
    struct scan_result result = {0};
    partials_clear(&bench->got);
    for (size_t piece = 0, pieces = (BYTES - 1) / PIECE_BYTES + 1; piece < pieces + LANES;
         piece++) {
        struct lane *lane = bench->lanes[piece % LANES];
        struct scan_job *job = &jobs[piece % LANES];
        require(bench,
                piece < LANES || lane->scan_finish(lane, job, &bench->got, &result, &bench->err));
        if (piece < pieces) {
            size_t offset = piece * PIECE_BYTES;
            *job = bench->whole;
            job->plan.first_rank += (int64_t)offset;
            job->text = (struct text){bench->pinned + offset, MIN(PIECE_BYTES, BYTES - offset)};
            require(bench, lane->scan_start(lane, job, &bench->err));
        }
    }
    scan_result_release(&result);
}

static void fold_baseline(struct bench *bench)
{
    uint32_t days = (uint32_t)bench->wanted.count;
    uint32_t *starts = memory_new(days + 1, sizeof *starts);
    double *bars = memory_new(days, 5 * sizeof *bars);
    for (uint32_t day = 0; day < days; day++) {
        starts[day + 1] = starts[day] + (uint32_t)bench->wanted.items[day].bar.count;
    }
    require(bench,
            baseline_fold((const double *)bench->pageable.data, starts, days, bars) == cudaSuccess);
    free(bars);
    free(starts);
}

static void check_bars(struct bench *bench)
{
    error_set(&bench->err, ERROR_DEVICE, "the bars are not the CPU's");
    for (size_t i = 0; i < bench->wanted.count; i++) {
        const struct bar *want = &bench->wanted.items[i].bar;
        const struct bar *got = partials_bar(&bench->got, 0, bench->wanted.items[i].cell);
        require(bench, got->count == want->count && got->open == want->open &&
                           got->high == want->high && got->low == want->low &&
                           got->close == want->close && got->volume.low == want->volume.low &&
                           fabs(got->notional / want->notional - 1) < 1e-9);
    }
}

static void make_records(struct bench *bench, int days)
{
    struct generator *tape = generator_create(&(struct generator_settings){
        STYLE_F64, 1, RECORDS, 1, .days = days, .session_us = DAY_NS / 1000});
    buffer_clear(&bench->pageable);
    for (int i = 0; i < 100; i++) {
        generator_write(tape, RECORDS / 100, 0, &bench->pageable);
    }
    generator_destroy(tape);
    memcpy(bench->pinned, bench->pageable.data, BYTES);

    struct lane *cpu = cpu_lane_create(cpu_best_path());
    partials_clear(&bench->wanted);
    require(bench, cpu->scan_finish(cpu, &bench->whole, &bench->wanted, &(struct scan_result){0},
                                    &bench->err));
    cpu->destroy(cpu);
}

static void measure(struct bench *bench, int days)
{
    make_records(bench, days);
    double link_s = median_s(bench, upload, RUNS);
    double copy_s = median_s(bench, copy_on_device, RUNS);
    double kernel_s = median_s(bench, fold_resident, RUNS);
    collect_resident(bench);
    check_bars(bench);
    double host_s = median_s(bench, fold_from_host, RUNS);
    check_bars(bench);
    double baseline_s = median_s(bench, fold_baseline, days < 100 ? 1 : 3);
    double gigabytes = (double)BYTES / 1e9;
    printf("| %d | %.0f | %.0f | %.0f%% | %.0f | %.0f%% of %.1f GB/s | %.0f |\n", days,
           gigabytes / kernel_s, 2 * gigabytes / copy_s, 100 * copy_s / 2 / kernel_s,
           RECORDS / host_s / 1e6, 100 * link_s / host_s, gigabytes / link_s,
           RECORDS / baseline_s / 1e6);
}

static void prepare(struct bench *bench)
{
    struct cuts *cuts = cuts_create();
    bench->grid = cuts_make_grid(cuts);
    free(cuts);
    require(bench, cuda_driver_create(0, &bench->driver, &bench->err) &&
                       bench->driver->stream_create(bench->driver, &bench->stream, &bench->err));
    bench->pool = pool_create(bench->driver);
    bench->pinned = pool_take(bench->pool, MEMORY_PINNED, BYTES, &bench->err);
    bench->resident = on_device(bench, BYTES);
    bench->spare = on_device(bench, BYTES);
    bench->whole = (struct scan_job){{SCAN_F64, .unit_digits = 9, .latest_ns = INT64_MAX,
                                      .first_rank = 1, .column[FIELD_SYMBOL] = -1},
                                     &bench->grid,
                                     {bench->pinned, BYTES}};
    bench->job = (struct device_job){
        INPUT_RECORDS,
        bench->whole.plan,
        bench->grid,
        bench->resident,
        RECORDS,
        .slots = on_device(bench, sizeof(struct device_slot[2 * BARS_MAX])),
        .used_slots = on_device(bench, sizeof(uint32_t[2 * BARS_MAX])),
        .bar_capacity = BARS_MAX,
        .tally = on_device(bench, sizeof(struct device_tally)),
        .bars = on_device(bench, sizeof(struct partial[BARS_MAX])),
        .handed_back = on_device(bench, sizeof(uint32_t[RECORDS])),
    };
    void *steps = on_device(bench, sizeof *bench->grid.steps);
    bench->job.grid.steps = steps;
    require(bench, bench->driver->upload(bench->stream, steps, bench->grid.steps,
                                         sizeof *bench->grid.steps, &bench->err));
    for (int i = 0; i < LANES; i++) {
        bench->lanes[i] = device_lane_create(bench->driver, bench->pool, PIECE_BYTES);
    }
}

int main(void)
{
    static struct bench bench;
    prepare(&bench);
    printf("## %s: 50 M records of 48 bytes\n\n"
           "| Days | Kernel, GB/s | Device copy, GB/s | Share | From pinned memory, M/s | Share of "
           "the link | Baseline, M/s |\n"
           "|---|---|---|---|---|---|---|\n",
           bench.driver->device_name);
    measure(&bench, 5);
    measure(&bench, 579);
    measure(&bench, 34722);
    return EXIT_SUCCESS;
}
