/* The kernels of a fused loop that go by keys or indices: gathers and grouped sums. They follow the rules of
 * runtime.c. Each checks a whole tile in one loop that vectorises, and then follows it with no branches. */

//// lk_place
/* A place is an index plus 2^52, so its low bits are the index as an integer. */
static inline size_t lk_place_index(double place) {
    return (size_t)(lk_to_word(place) - lk_to_word(0x1p52));
}

/* Returns whether all are whole and below `bound`. */
static LK_NOINLINE int lk_places(double *restrict places, const double *indices, size_t count, size_t bound) {
    uint64_t faults = 0;
    for (size_t i = 0; i < count; i++) {
        const double place = indices[i] + 0x1p52;
        const uint64_t index = lk_to_word(place) - lk_to_word(0x1p52);
        /* The subtraction is exact, and leaves more than a sign only for a fraction or a number that is not finite. */
        const uint64_t fraction = lk_to_word(place - 0x1p52 - indices[i]) << 1;
        faults |= fraction | (index | ((uint64_t)bound - 1 - index)) >> 63;
        places[i] = place;
    }
    return faults == 0;
}

//// lk_tile_gather(
static LK_NOINLINE int lk_tile_gather(double *restrict out, const double *x, size_t rows, const double *indices, size_t count, const lk_streams *streams) {
    if (!lk_places(out, indices, count, rows)) return LANE_BAD_INDEX;
    size_t i = 0;
    for (; i + 64 <= count; i += 64) {
        lk_streams_prefetch(streams, count + i);
        for (size_t j = i; j < i + 64; j++) out[j] = x[lk_place_index(out[j])];
    }
    for (; i < count; i++) out[i] = x[lk_place_index(out[i])];
    return LANE_OK;
}

//// lk_tile_gather_or_fill
static LK_NOINLINE void lk_tile_gather_or_fill(double *restrict out, const double *x, size_t rows, const double *indices, size_t count, const lk_streams *streams, double fill) {
    if (lk_tile_gather(out, x, rows, indices, count, streams) == LANE_OK) return;
    for (size_t i = 0; i < count; i++) out[i] = lk_is_index(indices[i], rows) ? x[(int64_t)indices[i]] : fill;
}

//// lk_add_terms
static LK_NOINLINE void lk_add_terms(double *table, size_t groups, const double *places, const double *terms, size_t count, const lk_streams *streams) {
    const size_t cached_groups = 512 * 1024, lead = 64;
    size_t i = 0;
    if (groups > cached_groups) {
        for (size_t j = 0; j < lk_least(lead, count); j++) LK_PREFETCH(table, lk_place_index(places[j]));
        for (; i + lead < count; i++) {
            LK_PREFETCH(table, lk_place_index(places[i + lead]));
            table[lk_place_index(places[i])] += terms[i];
        }
    }
    for (; i + 64 <= count; i += 64) {
        lk_streams_prefetch(streams, count + i);
        for (size_t j = i; j < i + 64; j++) table[lk_place_index(places[j])] += terms[j];
    }
    for (; i < count; i++) table[lk_place_index(places[i])] += terms[i];
}

//// lk_add_true_terms
static LK_NOINLINE void lk_add_true_terms(lk_true_sum *table, const double *places, const double *terms, size_t count) {
    for (size_t i = 0; i < count; i++) lk_true_add(&table[lk_place_index(places[i])], terms[i]);
}

//// lk_keyed_block
static inline size_t lk_keyed_block(size_t groups, size_t rows_a_group) {
    return groups > 65536 / rows_a_group ? groups * rows_a_group : 65536;
}

//// lk_add_tables
/* `totals` is the first block's table. It started from +0, so it holds no -0 that adding it to +0 would change. */
static void lk_add_tables(double *totals, const double *tables, size_t count, size_t groups) {
    for (size_t table = 1; table < count; table++) {
        for (size_t group = 0; group < groups; group++) totals[group] += tables[table * groups + group];
    }
}
