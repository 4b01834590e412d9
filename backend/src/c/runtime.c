/* The kernels of the emitted C. Each section starts with a line of four slashes and the name that it
 * defines, and uses only those above it. An emitted file gets the sections that it needs. */

//// LK_NOINLINE
/* Keeps a function's variables out of its caller's stack frame, and its arithmetic on its own side of a
 * change of floating-point environment. */
#if defined(__GNUC__) || defined(__clang__)
#define LK_NOINLINE __attribute__((noinline))
#elif defined(_MSC_VER)
#define LK_NOINLINE __declspec(noinline)
#else
#define LK_NOINLINE
#endif

//// lk_to_word
static inline uint64_t lk_to_word(double x) {
    uint64_t word;
    memcpy(&word, &x, sizeof word);
    return word;
}

//// lk_from_word
static inline double lk_from_word(uint64_t word) {
    double x;
    memcpy(&x, &word, sizeof x);
    return x;
}

//// lk_bits
/* Every NaN leaves the program as the same one. */
static inline uint64_t lk_bits(double x) {
    return x != x ? UINT64_C(0x7ff8000000000000) : lk_to_word(x);
}

//// lk_arithmetic_is_strict
/* Fails if the compiler fused, regrouped or simplified anyway, or the processor flushes tiny numbers or
 * rounds another way. Not every unsafe flag defines a macro, so this has to be tried. */
static LK_NOINLINE int lk_arithmetic_is_strict(void) {
    volatile double inputs[] = {1.0 + 0x1p-30, 1.0 - 0x1p-30, 1.0, 1e16, 5.0, -0.0, 0x1p-1022, 0x1p-60};
    const double above = inputs[0], below = inputs[1], one = inputs[2], large = inputs[3];
    const double five = inputs[4], zero = inputs[5], tiny = inputs[6], speck = inputs[7];
    volatile double results[] = {above * below - one, (one + large) - large, five / 3.0, zero + 0.0,
                                 tiny / 2.0,          one + speck,           one - speck};
    const double expected[] = {0.0, 0.0, 0x1.aaaaaaaaaaaabp+0, 0.0, 0x1p-1023, 1.0, 1.0};
    for (size_t i = 0; i < sizeof expected / sizeof expected[0]; i++) {
        const double result = results[i];
        if (memcmp(&result, &expected[i], sizeof result) != 0) return 0;
    }
    const double not_a_number = zero / inputs[5];
    return not_a_number != not_a_number;
}

//// lk_use_strict_arithmetic
/* Makes this thread round to nearest, keep tiny numbers and trap nothing, and returns whether that worked.
 * The thread's own environment must be saved first, and put back afterwards. */
static int lk_use_strict_arithmetic(void) {
    return fesetenv(FE_DFL_ENV) == 0 && lk_arithmetic_is_strict();
}

//// lk_allocate
static void *lk_allocate(size_t count, size_t size) {
    return count <= (size_t)PTRDIFF_MAX / size ? malloc(count * size) : NULL;
}

//// lk_parts
static inline size_t lk_parts(size_t rows, size_t rows_each) {
    return rows / rows_each + (rows % rows_each != 0);
}

//// lk_least
static inline size_t lk_least(size_t a, size_t b) {
    return a < b ? a : b;
}

//// lk_call
typedef struct {
    /* This is the environment that the calling thread came with. */
    fenv_t caller;
    /* Each thread has a work area of `work_elements` in here, for its tiles. */
    double *work;
    size_t work_elements;
} lk_call;

//// lk_sweep
#ifdef _OPENMP
#include <omp.h>
#endif

struct lk_frame;
typedef int lk_tile_function(struct lk_frame *s, double *work, size_t block, size_t first, size_t count);

/* A loop's rows are cut into blocks, which one thread takes whole, and its blocks into tiles. */
typedef struct {
    size_t rows, block_rows, tile_rows;
} lk_layout;

/* Each tile is given to `compute`, and then to `finish`, if there is one. That takes the tiles of a block in order,
 * and reads only the first `kept` elements of what `compute` left in the work area. A loop with a `merge` goes in
 * rounds, and gives it all the rows of each, so that the next round can reuse the memory of their partial results. */
typedef struct {
    lk_tile_function *compute, *finish, *merge;
    size_t kept;
} lk_steps;

#define LK_ROUND_ROWS ((size_t)1 << 21)

/* A thread computes this many tiles before it waits for its turn to finish them. */
#define LK_BATCH_TILES 32

static int lk_sweep_block(struct lk_frame *s, double *work, const lk_steps *steps, const lk_layout *layout, size_t block) {
    const size_t end = lk_least(layout->rows, (block + 1) * layout->block_rows);
    int status = LANE_OK;
    for (size_t first = block * layout->block_rows; first < end && status == LANE_OK; first += layout->tile_rows) {
        const size_t count = lk_least(layout->tile_rows, end - first);
        status = steps->compute(s, work, block, first, count);
        if (status == LANE_OK && steps->finish != NULL) status = steps->finish(s, work, block, first, count);
    }
    return status;
}

#ifdef _OPENMP
/* Each tile's work area starts after what the tile before it keeps. */
static int lk_sweep_batch(struct lk_frame *s, double *work, lk_tile_function *function, size_t kept, const lk_layout *layout, size_t batch) {
    const size_t batch_rows = LK_BATCH_TILES * layout->tile_rows, end = lk_least(layout->rows, (batch + 1) * batch_rows);
    int status = LANE_OK;
    for (size_t first = batch * batch_rows; first < end && status == LANE_OK; first += layout->tile_rows, work += kept) {
        status = function(s, work, 0, first, lk_least(layout->tile_rows, end - first));
    }
    return status;
}

/* Which thread takes which block changes no bit. Threads share a lone block by computing batches of its tiles side
 * by side, and taking turns to finish them. */
static LK_NOINLINE int lk_sweep_shared(struct lk_frame *s, const lk_call *call, const lk_steps *steps, const lk_layout *layout, size_t first_block) {
    const size_t blocks = lk_parts(layout->rows, layout->block_rows);
    int status = LANE_OK;
    /* Threads that OpenMP starts here inherit this thread's environment and outlive the call, so they must
     * find the caller's. */
    fesetenv(&call->caller);
#pragma omp parallel reduction(max : status)
    {
        double *const work = call->work + (size_t)omp_get_thread_num() * call->work_elements;
        fenv_t own;
        const int is_saved = fegetenv(&own) == 0;
        status = is_saved && lk_use_strict_arithmetic() ? LANE_OK : LANE_UNSAFE_ARITHMETIC;
        if (blocks == 1 && steps->finish != NULL) {
            const size_t batches = lk_parts(layout->rows, LK_BATCH_TILES * layout->tile_rows);
#pragma omp for ordered schedule(static, 1) nowait
            for (size_t batch = 0; batch < batches; batch++) {
                if (status == LANE_OK) status = lk_sweep_batch(s, work, steps->compute, steps->kept, layout, batch);
#pragma omp ordered
                if (status == LANE_OK) status = lk_sweep_batch(s, work, steps->finish, steps->kept, layout, batch);
            }
        } else {
#pragma omp for schedule(static) nowait
            for (size_t block = first_block; block < blocks; block++) {
                if (status == LANE_OK) status = lk_sweep_block(s, work, steps, layout, block);
            }
        }
        if (is_saved) fesetenv(&own);
    }
    return lk_use_strict_arithmetic() ? status : LANE_UNSAFE_ARITHMETIC;
}
#endif

static int lk_sweep_round(struct lk_frame *s, const lk_call *call, const lk_steps *steps, const lk_layout *layout, size_t first_block, int is_shared) {
#ifdef _OPENMP
    if (is_shared) return lk_sweep_shared(s, call, steps, layout, first_block);
#endif
    (void)is_shared;
    int status = LANE_OK;
    for (size_t block = first_block; block * layout->block_rows < layout->rows && status == LANE_OK; block++) {
        status = lk_sweep_block(s, call->work, steps, layout, block);
    }
    return status;
}

/* Takes every tile through `steps`, on OpenMP's threads if the loop `is_shared`. */
static inline int lk_sweep(struct lk_frame *s, const lk_call *call, lk_steps steps, lk_layout layout, int is_shared) {
    if (steps.merge == NULL) return lk_sweep_round(s, call, &steps, &layout, 0, is_shared);
    const size_t rows = layout.rows;
    int status = LANE_OK;
    for (size_t first = 0; first < rows && status == LANE_OK; first += LK_ROUND_ROWS) {
        layout.rows = lk_least(rows, first + LK_ROUND_ROWS);
        status = lk_sweep_round(s, call, &steps, &layout, first / layout.block_rows, is_shared);
        if (status == LANE_OK) status = steps.merge(s, call->work, 0, first, layout.rows - first);
    }
    return status;
}

//// lk_thread_limit
static size_t lk_thread_limit(void) {
#ifdef _OPENMP
    return (size_t)omp_get_max_threads();
#else
    return 1;
#endif
}

//// lk_exchange
static inline void lk_exchange(double **a, double **b) {
    double *const first = *a;
    *a = *b;
    *b = first;
}

//// lk_span
/* The memory of an input or an output. */
typedef struct {
    const double *start;
    size_t count;
} lk_span;

static int lk_span_is_apart(const lk_span *spans, size_t count, size_t index) {
    const uintptr_t start = (uintptr_t)spans[index].start, end = start + spans[index].count * sizeof(double);
    for (size_t i = 0; i < count; i++) {
        const uintptr_t other = (uintptr_t)spans[i].start;
        if (i != index && other < end && start < other + spans[i].count * sizeof(double)) return 0;
    }
    return 1;
}

//// lk_deliver
/* `out` may be `x`, which is then written only if it has a NaN. */
static LK_NOINLINE void lk_deliver(double *out, const double *x, size_t count) {
    if (out != x) memmove(out, x, count * sizeof(double));
    /* Only the magnitude of a NaN carries into the sign. */
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i++) carries |= lk_to_word(fabs(out[i])) + ((UINT64_C(1) << 52) - 1);
    for (size_t i = 0; carries >> 63 != 0 && i < count; i++) {
        const uint64_t bits = lk_bits(out[i]);
        memcpy(&out[i], &bits, sizeof bits);
    }
}

//// lk_is_whole
static inline int lk_is_whole(double x) {
    return x - x == 0.0 && trunc(x) == x;
}

//// lk_is_index
static inline int lk_is_index(double x, size_t bound) {
    return x >= 0.0 && x < (double)bound && (double)(int64_t)x == x;
}

//// lk_min
/* Any NaN wins, and -0 is below +0. */
static inline double lk_min(double a, double b) {
    const double least = ((a != a) | (a < b)) ? a : b, tie = lk_from_word(lk_to_word(a) | lk_to_word(b));
    return a == b ? tie : least;
}

//// lk_max
/* Any NaN wins, and +0 is above -0. */
static inline double lk_max(double a, double b) {
    const double greatest = ((a != a) | (a > b)) ? a : b, tie = lk_from_word(lk_to_word(a) & lk_to_word(b));
    return a == b ? tie : greatest;
}

//// lk_offset
/* A shift as a whole number of rows. One past either end is as far as any. */
static inline int64_t lk_offset(double by, size_t rows) {
    return by > (double)rows ? (int64_t)rows : by < -(double)rows ? -(int64_t)rows : (int64_t)by;
}

//// lk_shifted
static inline double lk_shifted(const double *x, size_t rows, size_t i, int64_t by, double fill) {
    const uint64_t row = (uint64_t)i + (uint64_t)by;
    return row < rows ? x[row] : fill;
}

//// lk_integers
static inline double lk_integers(size_t i) {
    const double magnitude = (double)(i % 997 * 1021 + 1);
    return i % 2 == 0 ? magnitude : -magnitude;
}

//// lk_random
/* Philox4x32-10. */
static inline double lk_random(uint64_t i, uint64_t stream) {
    uint32_t a = (uint32_t)(i / 2), b = (uint32_t)(i / 2 >> 32), c = 0, d = 0;
    uint32_t low_key = (uint32_t)stream, high_key = (uint32_t)(stream >> 32);
    for (int turn = 0; turn < 10; turn++) {
        const uint64_t first = UINT64_C(0xD2511F53) * a, second = UINT64_C(0xCD9E8D57) * c;
        a = (uint32_t)(second >> 32) ^ b ^ low_key;
        b = (uint32_t)second;
        c = (uint32_t)(first >> 32) ^ d ^ high_key;
        d = (uint32_t)first;
        low_key += UINT32_C(0x9E3779B9);
        high_key += UINT32_C(0xBB67AE85);
    }
    const uint64_t word = i % 2 == 0 ? (uint64_t)b << 32 | a : (uint64_t)d << 32 | c;
    return (double)(int64_t)(word >> 11) * 0x1p-53;
}

//// LANE_WORLD
#ifndef LANE_WORLD
#define LANE_WORLD 1
#endif

//// lk_cancelling
/* The test data of `indices` and `source(count:)`: pairs that nearly cancel, from xorshift64*. */
static void lk_cancelling(double *out, size_t rows, uint64_t seed) {
    uint64_t state = seed ^ UINT64_C(0x9E3779B97F4A7C15) * 3;
    for (size_t i = 0; i + 1 < rows; i += 2) {
        uint64_t draws[2];
        for (int draw = 0; draw < 2; draw++) {
            state ^= state >> 12;
            state ^= state << 25;
            state ^= state >> 27;
            draws[draw] = state * UINT64_C(0x2545F4914F6CDD1D);
        }
        const double mantissa = (double)((int64_t)(draws[0] >> 11) - (INT64_C(1) << 52)) * 0x1p-52;
        out[i] = ldexp(mantissa, (int)(draws[1] % 41) - 20);
        out[i + 1] = -out[i] + out[i] * 0x1p-30;
    }
    if (rows % 2 == 1) out[rows - 1] = 0x1p-10;
}

//// lk_fold_strict
static inline double lk_fold_strict(double total, const double *x, size_t count) {
    for (size_t i = 0; i < count; i++) total += x[i];
    return total;
}

//// lk_fold_free
static inline double lk_fold_free(const double *x, size_t count) {
    double lanes[16] = {0};
    size_t i = 0;
    for (; i + 16 <= count; i += 16) {
        for (size_t lane = 0; lane < 16; lane++) lanes[lane] += x[i + lane];
    }
    return lk_fold_strict(lk_fold_strict(0.0, lanes, 16), x + i, count - i);
}

//// lk_block_totals
/* The total of each block of 64, left to right. Eight blocks go side by side, to hide the adder's latency. */
static LK_NOINLINE void lk_block_totals(double *totals, const double *x, size_t count, const lk_streams *streams) {
    size_t first = 0;
    for (; first + 8 * 64 <= count; first += 8 * 64) {
        double lanes[8] = {0};
        for (size_t i = 0; i < 64; i += 8) {
            lk_streams_prefetch(streams, count + first + 8 * i);
            for (size_t lane = 0; lane < 8; lane++) lanes[lane] = lk_fold_strict(lanes[lane], &x[first + lane * 64 + i], 8);
        }
        memcpy(&totals[first / 64], lanes, sizeof lanes);
    }
    for (; first < count; first += 64) totals[first / 64] = lk_fold_strict(0.0, x + first, lk_least(64, count - first));
}

//// lk_fold_tree
/* Adds neighbours and passes an odd last element up, until one is left. `work` holds half of x, and may be x. */
static inline double lk_fold_tree(double *work, const double *x, size_t count) {
    for (; count % 8 == 0; count /= 8, x = work) {
        for (size_t i = 0; i < count / 8; i++) {
            const double *const y = &x[8 * i];
            LK_PREFETCH(y, count);
            work[i] = ((y[0] + y[1]) + (y[2] + y[3])) + ((y[4] + y[5]) + (y[6] + y[7]));
        }
    }
    for (; count > 1; count = (count + 1) / 2, x = work) {
        for (size_t i = 0; i < count / 2; i++) work[i] = x[2 * i] + x[2 * i + 1];
        if (count % 2 == 1) work[count / 2] = x[count - 1];
    }
    return x[0];
}

//// lk_whole_sum
typedef struct {
    double total, magnitude;
} lk_whole_sum;

//// lk_whole_tile
/* An element that is not whole makes the magnitude NaN. */
static inline lk_whole_sum lk_whole_tile(const double *x, size_t count) {
    lk_whole_sum sum = {0.0, 0.0};
    for (size_t i = 0; i < count; i++) {
        sum.total += x[i];
        sum.magnitude += lk_is_whole(x[i]) ? fabs(x[i]) : (double)NAN;
    }
    return sum;
}

//// lk_whole_total
/* Returns whether the total is exact. */
static int lk_whole_total(double *out, const lk_whole_sum *parts, size_t count) {
    double total = 0.0, magnitude = 0.0;
    for (size_t i = 0; i < count; i++) {
        total += parts[i].total;
        magnitude += parts[i].magnitude;
    }
    *out = total;
    return magnitude < 0x1p53;
}

//// lk_true_sum
/* A sum without rounding: digits of 32 bits in units of 2^-1074, least significant first. */
typedef struct {
    int64_t digits[69];
    double non_finite;
    int32_t additions;
} lk_true_sum;

/* Leaves every digit in range but the last, which keeps the sign. */
static void lk_true_carry(lk_true_sum *sum) {
    for (size_t i = 0; i < 68; i++) {
        const int64_t low = (int64_t)((uint64_t)sum->digits[i] & 0xffffffff);
        sum->digits[i + 1] += (sum->digits[i] - low) / (INT64_C(1) << 32);
        sum->digits[i] = low;
    }
    sum->additions = 0;
}

static inline void lk_true_add(lk_true_sum *sum, double x) {
    const uint64_t bits = lk_bits(x), exponent = bits >> 52 & 0x7ff;
    if (exponent == 0x7ff) {
        sum->non_finite += x;
        return;
    }
    const uint64_t significand = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(exponent != 0) << 52;
    const uint64_t position = exponent - (exponent != 0), above = significand >> (32 - position % 32);
    const int64_t sign = bits >> 63 ? -1 : 1;
    sum->digits[position / 32] += sign * (int64_t)(significand << position % 32 & 0xffffffff);
    sum->digits[position / 32 + 1] += sign * (int64_t)(above & 0xffffffff);
    sum->digits[position / 32 + 2] += sign * (int64_t)(above >> 32);
    if (++sum->additions == 1 << 29) lk_true_carry(sum);
}

/* Merges every `stride`th of some sums, and rounds once, to nearest even. */
static LK_NOINLINE double lk_true_total(const lk_true_sum *parts, size_t count, size_t stride) {
    lk_true_sum sum = {{0}, 0.0, 0};
    for (size_t part = 0; part < count; part++) {
        for (size_t i = 0; i < 69; i++) sum.digits[i] += parts[part * stride].digits[i];
        sum.non_finite += parts[part * stride].non_finite;
        lk_true_carry(&sum);
    }
    if (sum.non_finite != 0.0) return sum.non_finite;
    const int negative = sum.digits[68] < 0;
    for (size_t i = 0; negative && i < 69; i++) sum.digits[i] = -sum.digits[i];
    lk_true_carry(&sum);
    /* The leading 62 bits or fewer. Those below them can only break a tie. */
    int lowest = 69 * 32;
    int64_t head = 0, sticky = 0;
    while (lowest > 0 && head == 0 && sum.digits[lowest / 32 - 1] == 0) lowest -= 32;
    for (; lowest > 0 && head >> 61 == 0; lowest--) head = head * 2 + (sum.digits[(lowest - 1) / 32] >> (lowest - 1) % 32 & 1);
    for (int i = 0; i < lowest / 32; i++) sticky |= sum.digits[i];
    if (lowest % 32 != 0) sticky |= sum.digits[lowest / 32] & ((INT64_C(1) << lowest % 32) - 1);
    const double magnitude = ldexp((double)(head | (sticky != 0)), lowest - 1074);
    return negative ? -magnitude : magnitude;
}

//// lk_true_tile
static inline double lk_true_tile_total(lk_lanes x) {
    double lanes[LK_LANES];
    LK_STORE(lanes, x);
    return lk_fold_strict(0.0, lanes, LK_LANES);
}

/* Adding and subtracting a power of two above the total magnitude rounds every element to a multiple of one unit.
 * Those multiples add up without error in any order, and what they leave, in `rests`, is about 40 bits smaller. */
static LK_NOINLINE void lk_true_tile(lk_true_sum *sum, double *rests, const double *x, size_t count) {
    for (; count % (2 * LK_LANES) != 0; count--) lk_true_add(sum, x[count - 1]);
    const lk_lanes zero = LK_SPLAT(0.0);
    lk_lanes magnitudes[2] = {zero, zero};
    for (size_t i = 0; i < count; i += 2 * LK_LANES) {
        for (size_t j = 0; j < 2; j++) magnitudes[j] += LK_ABS(LK_LOAD(&x[i + j * LK_LANES]));
    }
    for (int turn = 0; turn < 6; turn++, x = rests) {
        const double magnitude = lk_true_tile_total(magnitudes[0] + magnitudes[1]);
        if (magnitude == 0.0) return;
        if (!(magnitude < 0x1p1000)) break;
        const double power = lk_from_word(((lk_to_word(magnitude) >> 52) + 3) << 52);
        lk_lanes totals[2] = {zero, zero};
        magnitudes[0] = magnitudes[1] = zero;
        for (size_t i = 0; i < count; i += 2 * LK_LANES) {
            for (size_t j = 0; j < 2; j++) {
                LK_PREFETCH(&x[i + j * LK_LANES], count);
                const lk_lanes whole = LK_LOAD(&x[i + j * LK_LANES]), head = whole + power - power, rest = whole - head;
                LK_STORE(&rests[i + j * LK_LANES], rest);
                totals[j] += head;
                magnitudes[j] += LK_ABS(rest);
            }
        }
        lk_true_add(sum, lk_true_tile_total(totals[0] + totals[1]));
    }
    for (size_t i = 0; i < count; i++) lk_true_add(sum, x[i]);
}

//// lk_extreme
typedef struct {
    double value;
    size_t row;
} lk_extreme;

/* `sign` is 1 for the least and -1 for the greatest. Of equals, the earlier stays. */
static inline lk_extreme lk_extreme_pick(lk_extreme best, lk_extreme later, double sign) {
    return lk_bits(lk_min(sign * best.value, sign * later.value)) == lk_bits(sign * best.value) ? best : later;
}

static inline lk_extreme lk_extreme_tile(const double *x, size_t first, size_t count, double sign) {
    lk_extreme best = {x[0], first};
    for (size_t i = 1; i < count; i++) {
        if (!(sign * x[i] > sign * best.value)) best = lk_extreme_pick(best, (lk_extreme){x[i], first + i}, sign);
    }
    return best;
}

static lk_extreme lk_extreme_total(const lk_extreme *parts, size_t count, double sign) {
    lk_extreme best = parts[0];
    for (size_t i = 1; i < count; i++) best = lk_extreme_pick(best, parts[i], sign);
    return best;
}

//// lk_scan_strict
static inline double lk_scan_strict(double running, double *out, const double *x, size_t count) {
    for (size_t i = 0; i < count; i++) out[i] = running += x[i];
    return running;
}

//// lk_scan_blocks
/* Runs along each block of 64 from +0. */
static inline void lk_scan_blocks(double *totals, double *out, const double *x, size_t count) {
    for (size_t first = 0; first < count; first += 64) {
        totals[first / 64] = lk_scan_strict(0.0, out + first, x + first, lk_least(64, count - first));
    }
}

//// lk_scan_bases
/* Adds to each block of 64 in a tile the running total of the blocks before it. */
static inline void lk_scan_bases(const double *totals, double *out, size_t first, size_t end) {
    for (; first < end; first += 64) {
        const double base = first == 0 ? 0.0 : totals[first / 64 - 1];
        for (size_t i = first; i < lk_least(end, first + 64); i++) out[i] = base + out[i];
    }
}

//// lk_fnv
static uint32_t lk_fnv(const double *x, size_t count) {
    uint32_t hash = UINT32_C(0x811c9dc5);
    for (size_t i = 0; i < count; i++) {
        for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (uint32_t)(lk_bits(x[i]) >> shift & 0xff)) * UINT32_C(0x01000193);
    }
    return hash;
}

//// lk_blake3
static const uint32_t lk_blake3_start[8] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                                            0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};

static void lk_blake3_compress(uint32_t chain[8], uint32_t block[16], uint64_t counter, size_t bytes, uint32_t flags) {
    static const int shuffle[16] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
    uint32_t v[16] = {[12] = (uint32_t)counter, (uint32_t)(counter >> 32), (uint32_t)bytes, flags}, shuffled[16];
    memcpy(v, chain, 32);
    memcpy(v + 8, lk_blake3_start, 16);
    for (int turn = 0; turn < 7; turn++) {
        /* Four columns, then four diagonals, each mixed with two words. */
        for (int word = 0; word < 16; word++) {
            const int a = word / 2 % 4, slant = word / 8, wide = word % 2 ? 8 : 16, narrow = word % 2 ? 7 : 12;
            const int b = 4 + (a + slant) % 4, c = 8 + (a + 2 * slant) % 4, d = 12 + (a + 3 * slant) % 4;
            v[a] += v[b] + block[word];
            v[d] = (v[d] ^ v[a]) >> wide | (v[d] ^ v[a]) << (32 - wide);
            v[c] += v[d];
            v[b] = (v[b] ^ v[c]) >> narrow | (v[b] ^ v[c]) << (32 - narrow);
        }
        for (int word = 0; word < 16; word++) shuffled[word] = block[shuffle[word]];
        memcpy(block, shuffled, sizeof shuffled);
    }
    for (int word = 0; word < 8; word++) chain[word] = v[word] ^ v[word + 8];
}

/* The hash of a subtree whose first chunk is `chunk`. A chunk is 128 elements, and `root` is 8 at the top. */
static void lk_blake3_tree(uint32_t chain[8], const double *x, size_t count, uint64_t chunk, uint32_t root) {
    uint32_t block[16];
    memcpy(chain, lk_blake3_start, 32);
    if (count > 128) {
        size_t left = 128;
        while (2 * left < count) left *= 2;
        lk_blake3_tree(block, x, left, chunk, 0);
        lk_blake3_tree(block + 8, x + left, count - left, chunk + left / 128, 0);
        lk_blake3_compress(chain, block, 0, 64, 4 | root);
        return;
    }
    for (size_t first = 0; first < count; first += 8) {
        for (size_t word = 0; word < 16; word++) {
            block[word] = first + word / 2 < count ? (uint32_t)(lk_bits(x[first + word / 2]) >> word % 2 * 32) : 0;
        }
        const uint32_t flags = (first == 0 ? 1 : 0) | (first + 8 >= count ? 2 | root : 0);
        lk_blake3_compress(chain, block, chunk, 8 * lk_least(8, count - first), flags);
    }
}

static int lk_blake3_is(const double *x, size_t count, const uint32_t expected[8]) {
    uint32_t hash[8];
    lk_blake3_tree(hash, x, count, 0, 8);
    return memcmp(hash, expected, sizeof hash) == 0;
}
