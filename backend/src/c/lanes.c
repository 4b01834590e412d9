/* SIMD registers and hints, for the speed that compilers do not reach by themselves. They follow the rules of
 * runtime.c. The operations are macros, since a compiler warns of a function that is not used. */

//// LK_LANES
/* `lk_lanes` is a SIMD register of LK_LANES numbers, or else one number. Code that is not optimised would keep
 * every register on the stack. */
#if !defined(__GNUC__) || !defined(__OPTIMIZE__)
#define LK_LANES 1
#elif defined(__AVX512F__)
#define LK_LANES 8
#elif defined(__AVX2__)
#define LK_LANES 4
#elif defined(__SSE4_1__) || defined(__aarch64__)
#define LK_LANES 2
#else
#define LK_LANES 1
#endif

#if LK_LANES > 1
typedef double lk_lanes __attribute__((vector_size(8 * LK_LANES)));
typedef uint64_t lk_words __attribute__((vector_size(8 * LK_LANES)));
typedef double lk_unaligned __attribute__((vector_size(8 * LK_LANES), aligned(8), may_alias));
#define LK_ABS(x) ((lk_lanes)((lk_words)(x) & (UINT64_MAX >> 1)))
#else
typedef double lk_lanes, lk_unaligned;
#define LK_ABS(x) fabs(x)
#endif
#define LK_LOAD(pointer) (*(const lk_unaligned *)(pointer))
#define LK_STORE(pointer, x) (*(lk_unaligned *)(pointer) = (x))
#define LK_SPLAT(x) ((x) - (lk_lanes){0})

//// lk_mask
/* `lk_mask` is the result of comparing two registers. */
#if LK_LANES >= 4
#include <immintrin.h>
#endif
#if LK_LANES == 8
typedef __mmask8 lk_mask;
#define LK_LESS(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ)
#define LK_LESS_EQUAL(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ)
#define LK_EQUAL(a, b) _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ)
#define LK_NONZERO(words) _mm512_test_epi64_mask((__m512i)(words), (__m512i)(words))
#define LK_BLEND(mask, then, otherwise) _mm512_mask_blend_pd(mask, otherwise, then)
#define LK_ANY(mask) ((mask) != 0)
#define LK_ALL(mask) ((mask) == 0xff)
#define LK_TRUNCATE(x) _mm512_roundscale_pd(x, _MM_FROUND_TO_ZERO)
#elif LK_LANES > 1
typedef lk_words lk_mask;
#define LK_LESS(a, b) ((lk_mask)((a) < (b)))
#define LK_LESS_EQUAL(a, b) ((lk_mask)((a) <= (b)))
#define LK_EQUAL(a, b) ((lk_mask)((a) == (b)))
#define LK_NONZERO(words) ((lk_mask)((words) != 0))
#define LK_BLEND(mask, then, otherwise) ((lk_lanes)(((mask) & (lk_words)(then)) | (~(mask) & (lk_words)(otherwise))))
#if LK_LANES == 4
#define LK_ANY(mask) (_mm256_movemask_pd((lk_lanes)(mask)) != 0)
#define LK_ALL(mask) (_mm256_movemask_pd((lk_lanes)(mask)) == 0xf)
#define LK_TRUNCATE(x) _mm256_round_pd(x, _MM_FROUND_TO_ZERO)
#else
#define LK_ANY(mask) (((mask)[0] | (mask)[1]) != 0)
#define LK_ALL(mask) (((mask)[0] & (mask)[1]) != 0)
#define LK_TRUNCATE(x) ((lk_lanes){trunc((x)[0]), trunc((x)[1])})
#endif
#endif

//// LK_SQRT
#if LK_LANES == 8
#define LK_SQRT(x) _mm512_sqrt_pd(x)
#elif LK_LANES == 4
#define LK_SQRT(x) _mm256_sqrt_pd(x)
#elif LK_LANES == 2
#define LK_SQRT(x) ((lk_lanes){sqrt((x)[0]), sqrt((x)[1])})
#endif
#if LK_LANES >= 4
#include <immintrin.h>
#endif

//// LK_PREFETCH
/* Asks for the memory some elements past a pointer, which need not exist. */
#if defined(__GNUC__)
#define LK_PREFETCH(pointer, ahead) __builtin_prefetch((const void *)((uintptr_t)(pointer) + (ahead) * sizeof(double)))
#else
#define LK_PREFETCH(pointer, ahead) ((void)(pointer), (void)(ahead))
#endif

//// lk_streams
/* Some of the columns that a loop reads row by row, from its current tile on. A kernel that reads little of them
 * prefetches their next tile as it goes, so that memory is never idle. */
typedef struct {
    size_t count;
    const double *columns[4];
} lk_streams;

/* Prefetches 64 rows. */
static inline void lk_streams_prefetch(const lk_streams *streams, size_t first) {
    for (size_t column = 0; column < streams->count; column++) {
        for (size_t row = 0; row < 64; row += 8) LK_PREFETCH(streams->columns[column], first + row);
    }
}

//// LK_EACH_ROW
/* Starts a loop in which no row reads what another writes. GCC would otherwise give up on many columns. */
#if defined(__GNUC__) && !defined(__clang__)
#define LK_EACH_ROW _Pragma("GCC ivdep") for
#else
#define LK_EACH_ROW for
#endif
